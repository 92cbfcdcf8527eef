/* Walks JPEG and BMP files before a library decodes them: for their size and orientation, and
 * for the faults that it would pass over in silence or could not name. */

#include <stdlib.h>
#include <string.h>

#include "vision/codecs/codec.h"

static acl_bytes join(acl_arena *arena, acl_bytes first, acl_bytes second)
{
    unsigned char *both = acl_allocate_buffer(arena, (uint64_t)first.size + second.size);
    memcpy(both, first.data, first.size);
    memcpy(both + first.size, second.data, second.size);
    return (acl_bytes){both, first.size + second.size};
}

/* JPEG's markers. */
enum {
    FIRST_FRAME = 0xc0,
    PROGRESSIVE_FRAME = 0xc2,
    HUFFMAN_TABLES = 0xc4,
    FIRST_ARITHMETIC_FRAME = 0xc9,
    LAST_FRAME = 0xcf,
    FIRST_RESTART = 0xd0,
    START_OF_IMAGE = 0xd8,
    END_OF_IMAGE = 0xd9,
    START_OF_SCAN = 0xda,
    METADATA_SEGMENT = 0xe1,
};

/* Real progressive files have about 10, and each costs a pass over the whole picture. */
enum { MAX_SCANS = 256 };

typedef struct jpeg_walk {
    int components, scans;
    bool has_tables; /* before the first scan */
    acl_bytes exif, xmp;
} jpeg_walk;

/* A file's start, and the typical Huffman tables of ITU-T T.81, K.3, which Motion JPEG frames leave
 * out. Each is its class and number, how many codes have each length, and their symbols. */
static const char start_with_tables[] =
    "\xff\xd8\xff\xc4\x01\xa2"
    /* Luma, DC */
    "\x00\x00\x01\x05\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00"
    "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b"
    /* Chroma, DC */
    "\x01\x00\x03\x01\x01\x01\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00"
    "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b"
    /* Luma, AC */
    "\x10\x00\x02\x01\x03\x03\x02\x04\x03\x05\x05\x04\x04\x00\x00\x01\x7d"
    "\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\x91\xa1"
    "\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0\x24\x33\x62\x72\x82\x09\x0a\x16\x17\x18\x19\x1a\x25\x26"
    "\x27\x28\x29\x2a\x34\x35\x36\x37\x38\x39\x3a\x43\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55\x56"
    "\x57\x58\x59\x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74\x75\x76\x77\x78\x79\x7a\x83\x84\x85"
    "\x86\x87\x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xaa"
    "\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2\xd3\xd4\xd5\xd6"
    "\xd7\xd8\xd9\xda\xe1\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf1\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9"
    "\xfa"
    /* Chroma, AC */
    "\x11\x00\x02\x01\x02\x04\x04\x03\x04\x07\x05\x04\x04\x00\x01\x02\x77"
    "\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14\x42"
    "\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0\x15\x62\x72\xd1\x0a\x16\x24\x34\xe1\x25\xf1\x17\x18\x19"
    "\x1a\x26\x27\x28\x29\x2a\x35\x36\x37\x38\x39\x3a\x43\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55"
    "\x56\x57\x58\x59\x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74\x75\x76\x77\x78\x79\x7a\x82\x83"
    "\x84\x85\x86\x87\x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3\xa4\xa5\xa6\xa7\xa8"
    "\xa9\xaa\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2\xd3\xd4"
    "\xd5\xd6\xd7\xd8\xd9\xda\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9"
    "\xfa";

/* Moves past the next marker that has a segment or ends the image. Returns 0 if there is none. */
static int next_marker(acl_bytes contents, size_t *at)
{
    while (contents.size - *at >= 2) {
        const unsigned char *found = memchr(contents.data + *at, 0xff, contents.size - *at - 1);
        if (!found)
            break;
        int marker = found[1];
        *at = (size_t)(found - contents.data) + 1;
        if (marker >= FIRST_FRAME && marker != 0xff &&
            (marker < FIRST_RESTART || marker > START_OF_IMAGE)) {
            ++*at;
            return marker;
        }
    }
    return 0;
}

static bool read_frame(const acl_image_reader *reader, int marker, acl_bytes frame, jpeg_walk *walk)
{
    if (marker >= FIRST_ARITHMETIC_FRAME)
        return acl_reader_unsupported(reader, "arithmetic coding");
    if (marker > PROGRESSIVE_FRAME)
        return acl_reader_unsupported(reader, "lossless or hierarchical coding");
    if (frame.size < 6 || walk->components > 0)
        return acl_reader_damaged(reader, "its frame header is wrong");
    if (frame.data[0] != 8)
        return acl_reader_unsupported(reader, "more than 8 bits a sample");
    walk->components = frame.data[5];
    return acl_reader_set_size(reader, acl_unsigned_at(frame.data + 3, 2, true),
                               acl_unsigned_at(frame.data + 1, 2, true));
}

static bool read_segment(const acl_image_reader *reader, int marker, acl_bytes segment,
                         jpeg_walk *walk)
{
    if (marker == HUFFMAN_TABLES) {
        walk->has_tables |= walk->scans == 0;
    } else if (marker <= LAST_FRAME) {
        return read_frame(reader, marker, segment, walk);
    } else if (marker == START_OF_SCAN) {
        if (++walk->scans > MAX_SCANS)
            return acl_reader_unsupported(reader, acl_phrase_of("over %d scans", MAX_SCANS).text);
    } else if (marker == METADATA_SEGMENT) {
        static const char exif[] = "Exif\0", xmp[] = "http://ns.adobe.com/xap/1.0/";
        if (!walk->exif.data && acl_skip_prefix(&segment, exif, sizeof exif))
            walk->exif = segment;
        else if (acl_skip_prefix(&segment, xmp, sizeof xmp))
            walk->xmp = segment;
    }
    return true;
}

bool acl_jpeg_decode(const acl_image_reader *reader)
{
    acl_bytes contents = reader->contents;
    jpeg_walk walk = {0};
    size_t at = 0;
    for (int marker; (marker = next_marker(contents, &at)) != END_OF_IMAGE;) {
        if (marker == 0 || contents.size - at < 2)
            return acl_reader_cut_off(reader);
        size_t length = acl_unsigned_at(contents.data + at, 2, true);
        if (length < 2)
            return acl_reader_damaged(reader, "a segment has no length");
        if (length > contents.size - at)
            return acl_reader_cut_off(reader);
        if (!read_segment(reader, marker, (acl_bytes){contents.data + at + 2, length - 2}, &walk))
            return false;
        at += length;
    }
    if (walk.scans == 0)
        return acl_reader_damaged(reader, "it has no pixels");
    if (walk.components == 0)
        return acl_reader_damaged(reader, "it has no header");
    reader->image->orientation = acl_orientation_of(walk.exif, walk.xmp);
    if (walk.has_tables)
        return acl_jpeg_decode_pixels(reader, walk.components);

    enum { MARKER_BYTES = 2 };
    acl_arena *scratch = acl_arena_child(reader->image->arena);
    const acl_bytes start = {(const unsigned char *)start_with_tables,
                             sizeof start_with_tables - 1};
    acl_image_reader mended = *reader;
    mended.contents = join(scratch, start,
                           (acl_bytes){contents.data + MARKER_BYTES, contents.size - MARKER_BYTES});
    const bool decoded = acl_jpeg_decode_pixels(&mended, walk.components);
    acl_arena_destroy(scratch);
    return decoded;
}

enum { FILE_HEADER = 14, PIXELS_AT = 10 };

/* stb_image takes all that lies before a BMP file's pixels for its palette. So it is given a copy
 * whose pixels are at `wanted`, just after a whole palette. */
static bool decode_with_pixels_at(const acl_image_reader *reader, size_t start, size_t wanted)
{
    const acl_bytes file = reader->contents;
    if (start == wanted)
        return acl_stb_decode(reader, 0);
    acl_arena *scratch = acl_arena_child(reader->image->arena);
    unsigned char *headers = acl_allocate(scratch, wanted, 1);
    memcpy(headers, file.data, ACL_MIN(start, wanted));
    for (int i = 0; i < 4; i++)
        headers[PIXELS_AT + i] = (unsigned char)(wanted >> 8 * i);
    acl_image_reader mended = *reader;
    mended.contents = join(scratch, (acl_bytes){headers, wanted},
                           (acl_bytes){file.data + start, file.size - start});
    const bool decoded = acl_stb_decode(&mended, 0);
    acl_arena_destroy(scratch);
    return decoded;
}

bool acl_bmp_decode(const acl_image_reader *reader)
{
    enum { LEAST_BYTES = 30, OS2_HEADER = 12, INFO_HEADER = 40, V3_HEADER = 56, BIT_FIELDS = 3 };
    const unsigned char *bytes = reader->contents.data;
    size_t size = reader->contents.size;
    if (size < LEAST_BYTES)
        return acl_reader_cut_off(reader);
    uint32_t start = acl_unsigned_at(bytes + PIXELS_AT, 4, false);
    uint32_t header = acl_unsigned_at(bytes + 14, 4, false);
    if (header < OS2_HEADER || start < header)
        return acl_reader_damaged(reader, "its header is wrong");
    if (start > size || size - FILE_HEADER < header)
        return acl_reader_cut_off(reader);

    /* A negative height says that the top row comes first. */
    int field = header == OS2_HEADER ? 2 : 4;
    int64_t width = (int32_t)acl_unsigned_at(bytes + 18, field, false);
    int64_t height = llabs((int32_t)acl_unsigned_at(bytes + 18 + field, field, false));
    int64_t bits = acl_unsigned_at(bytes + 20 + 2 * field, 2, false);
    uint32_t compression = header >= 20 ? acl_unsigned_at(bytes + 30, 4, false) : 0;
    if (compression != 0 && compression != BIT_FIELDS)
        return acl_reader_unsupported(reader, "compression");
    /* stb_image takes these two, and misreads them. */
    if (header == OS2_HEADER && bits <= 8)
        return acl_reader_unsupported(reader, "an OS/2 palette");
    if (header == V3_HEADER && compression == BIT_FIELDS)
        return acl_reader_unsupported(reader, "bit fields in a 56-byte header");
    if (!acl_reader_set_size(reader, width, height))
        return false;

    /* Rows are padded to 4 bytes, but some programs leave the last one short. */
    int64_t row = acl_divide_up(width * bits, 8);
    if ((uint64_t)(acl_round_up(row, 4) * (height - 1) + row) > size - start)
        return acl_reader_cut_off(reader);

    const size_t masks = header == INFO_HEADER && compression == BIT_FIELDS ? 3 * 4 : 0;
    const size_t palette = bits <= 8 ? (size_t)4 << bits : 0,
                 headers = FILE_HEADER + header + masks;
    if (start < headers + (palette ? 4 : 0))
        return acl_reader_damaged(reader, "its header is wrong");
    return decode_with_pixels_at(reader, start, headers + palette);
}
