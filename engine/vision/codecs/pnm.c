/* The Netpbm formats P1 to P6: bitmaps, gray and colour, as text or as bytes. */

#include "vision/codecs/codec.h"

enum { MAX_SAMPLE = 65535 };

typedef struct scanner {
    const acl_image_reader *reader;
    const unsigned char *at, *end;
} scanner;

static bool is_blank(unsigned char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Up to the end of the line, if a comment starts here. */
static void skip_comment(scanner *scan)
{
    if (scan->at < scan->end && *scan->at == '#')
        while (scan->at < scan->end && *scan->at != '\n' && *scan->at != '\r')
            scan->at++;
}

/* A bitmap's samples need no blanks between them, so they are taken a digit at a time. */
static bool read_number(scanner *scan, bool one_digit, int64_t *number)
{
    for (skip_comment(scan); scan->at < scan->end && is_blank(*scan->at); skip_comment(scan))
        scan->at++;
    if (scan->at == scan->end)
        return acl_reader_cut_off(scan->reader);
    const unsigned char *start = scan->at, *end = one_digit ? start + 1 : scan->end;
    for (*number = 0; scan->at < end && *scan->at >= '0' && *scan->at <= '9'; scan->at++)
        *number = ACL_MIN(*number * 10 + (*scan->at - '0'), INT32_MAX);
    return scan->at > start || acl_reader_damaged(scan->reader, "a number is missing");
}

/* The byte for each sample up to `most`. In a bitmap, 1 is black. */
static const uint8_t *make_levels(acl_arena *arena, bool bitmap, int64_t most)
{
    uint8_t *levels = ACL_NEW_ARRAY(arena, uint8_t, (size_t)most + 1);
    for (int64_t sample = 0; sample <= most; sample++)
        levels[bitmap ? most - sample : sample] = (uint8_t)((sample * 255 + most / 2) / most);
    return levels;
}

static bool read_text(scanner *scan, bool bitmap, int64_t most, const uint8_t *levels,
                      uint8_t *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t sample = 0;
        if (!read_number(scan, bitmap, &sample))
            return false;
        if (sample > most)
            return acl_reader_damaged(scan->reader, "a sample is above the stated maximum");
        pixels[i] = levels[sample];
    }
    return true;
}

static void read_row(const unsigned char *row, int bits, int64_t most, const uint8_t *levels,
                     uint8_t *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t sample = bits == 8    ? row[i]
                         : bits == 16 ? row[2 * i] << 8 | row[2 * i + 1]
                                      : row[i / 8] >> (7 - i % 8) & 1;
        pixels[i] = levels[ACL_MIN(sample, most)];
    }
}

bool acl_pnm_decode(const acl_image_reader *reader)
{
    acl_image *image = reader->image;
    const unsigned char *bytes = reader->contents.data;
    scanner scan = {reader, bytes + 2, bytes + reader->contents.size};
    int kind = bytes[1] - '0';
    bool text = kind <= 3, bitmap = kind % 3 == 1;
    int64_t width = 0, height = 0, most = 1;
    if (!read_number(&scan, false, &width) || !read_number(&scan, false, &height) ||
        (!bitmap && !read_number(&scan, false, &most)) ||
        !acl_reader_set_size(reader, width, height))
        return false;
    if (most < 1 || most > MAX_SAMPLE)
        return acl_reader_damaged(reader, "its maximum is not from 1 to 65535");
    const int channels = kind % 3 == 0 ? 3 : 1;

    /* One blank ends the header. As text, a sample takes at least a byte. */
    skip_comment(&scan);
    int bits = text ? 8 : bitmap ? 1 : most > 255 ? 16 : 8;
    int64_t row_bytes = acl_divide_up(width * channels * bits, 8);
    if (scan.end - scan.at < 1 + row_bytes * height)
        return acl_reader_cut_off(reader);
    /* A header written in text mode ends in CR LF; the size tells that from a first pixel of 10. */
    if (scan.end - scan.at == 2 + row_bytes * height && scan.at[0] == '\r' && scan.at[1] == '\n')
        scan.at++;
    if (!is_blank(*scan.at++))
        return acl_reader_damaged(reader, "no blank follows its header");

    const uint8_t *levels = make_levels(image->arena, bitmap, most);
    uint8_t *pixels = acl_image_allocate(image, channels, channels);
    if (text)
        return read_text(&scan, bitmap, most, levels, pixels, image->stride * (size_t)height);
    for (size_t y = 0; y < (size_t)height; y++, scan.at += row_bytes)
        read_row(scan.at, bits, most, levels, pixels + y * image->stride, image->stride);
    return true;
}
