/* Walks PNG, JPEG and BMP files before a library decodes them: for their size and orientation, and
 * for the faults that it would pass over in silence or could not name. */

#include <stdlib.h>
#include <string.h>

#include "vision/codecs/codec.h"
#include "vision/codecs/stb.h"

bool acl_png_decode(const acl_decoder *decoder)
{
    /* A chunk is its length, its type, its data and a checksum. */
    enum { SIGNATURE_BYTES = 8, FRAME_BYTES = 12 };
    const unsigned char *bytes = decoder->contents.data;
    size_t size = decoder->contents.size;
    if (size < SIGNATURE_BYTES)
        return acl_decoder_cut_off(decoder);
    if (memcmp(bytes + 4, "\r\n\x1a\n", 4) != 0)
        return acl_decoder_damaged(decoder, "it was copied as text, and its line endings changed");

    for (size_t at = SIGNATURE_BYTES; size - at >= FRAME_BYTES;) {
        const unsigned char *type = bytes + at + 4;
        acl_bytes chunk = {type + 4, acl_unsigned_at(bytes + at, 4, true)};
        if (chunk.size > size - at - FRAME_BYTES)
            break;
        if (memcmp(type, "IHDR", 4) == 0 && chunk.size >= 8 &&
            !acl_decoder_set_size(decoder, acl_unsigned_at(chunk.data, 4, true),
                                  acl_unsigned_at(chunk.data + 4, 4, true)))
            return false;
        if (memcmp(type, "CgBI", 4) == 0)
            return acl_decoder_unsupported(decoder, "Apple's CgBI encoding");
        if (memcmp(type, "eXIf", 4) == 0)
            decoder->image->orientation = acl_exif_orientation(chunk);
        if (memcmp(type, "IEND", 4) == 0)
            return acl_stb_decode(decoder, 0);
        at += FRAME_BYTES + chunk.size;
    }
    return acl_decoder_cut_off(decoder);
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
    EXIF_SEGMENT = 0xe1,
};

/* Real progressive files have about 10, and each costs a pass over the whole picture. */
enum { MAX_SCANS = 256 };

typedef struct jpeg_walk {
    int components, scans;
    bool has_tables, has_exif;
} jpeg_walk;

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

static bool read_frame(const acl_decoder *decoder, int marker, acl_bytes frame, jpeg_walk *walk)
{
    if (marker >= FIRST_ARITHMETIC_FRAME)
        return acl_decoder_unsupported(decoder, "arithmetic coding");
    if (marker > PROGRESSIVE_FRAME)
        return acl_decoder_unsupported(decoder, "lossless or hierarchical coding");
    if (frame.size < 6 || walk->components > 0)
        return acl_decoder_damaged(decoder, "its frame header is wrong");
    if (frame.data[0] != 8)
        return acl_decoder_unsupported(decoder, "more than 8 bits a sample");
    walk->components = frame.data[5];
    return acl_decoder_set_size(decoder, acl_unsigned_at(frame.data + 3, 2, true),
                                acl_unsigned_at(frame.data + 1, 2, true));
}

static bool read_segment(const acl_decoder *decoder, int marker, acl_bytes segment, jpeg_walk *walk)
{
    if (marker == HUFFMAN_TABLES) {
        walk->has_tables = true;
    } else if (marker <= LAST_FRAME) {
        return read_frame(decoder, marker, segment, walk);
    } else if (marker == START_OF_SCAN) {
        if (!walk->has_tables)
            return acl_decoder_unsupported(decoder, "no Huffman tables (Motion JPEG frames)");
        if (++walk->scans > MAX_SCANS)
            return acl_decoder_unsupported(decoder, acl_phrase_of("over %d scans", MAX_SCANS).text);
    } else if (marker == EXIF_SEGMENT && !walk->has_exif && segment.size >= 4 &&
               memcmp(segment.data, "Exif", 4) == 0) {
        walk->has_exif = true;
        decoder->image->orientation = acl_exif_orientation(segment);
    }
    return true;
}

bool acl_jpeg_decode(const acl_decoder *decoder)
{
    acl_bytes contents = decoder->contents;
    jpeg_walk walk = {0};
    size_t at = 0;
    for (int marker; (marker = next_marker(contents, &at)) != END_OF_IMAGE;) {
        if (marker == 0 || contents.size - at < 2)
            return acl_decoder_cut_off(decoder);
        size_t length = acl_unsigned_at(contents.data + at, 2, true);
        if (length < 2)
            return acl_decoder_damaged(decoder, "a segment has no length");
        if (length > contents.size - at)
            return acl_decoder_cut_off(decoder);
        if (!read_segment(decoder, marker, (acl_bytes){contents.data + at + 2, length - 2}, &walk))
            return false;
        at += length;
    }
    if (walk.scans == 0)
        return acl_decoder_damaged(decoder, "it has no pixels");
    if (walk.components == 0)
        return acl_decoder_damaged(decoder, "it has no header");
    return acl_jpeg_decode_pixels(decoder, walk.components);
}

bool acl_bmp_decode(const acl_decoder *decoder)
{
    enum { LEAST_BYTES = 30, OS2_HEADER = 12, V3_HEADER = 56, BIT_FIELDS = 3 };
    const unsigned char *bytes = decoder->contents.data;
    size_t size = decoder->contents.size;
    if (size < LEAST_BYTES)
        return acl_decoder_cut_off(decoder);
    uint32_t start = acl_unsigned_at(bytes + 10, 4, false);
    uint32_t header = acl_unsigned_at(bytes + 14, 4, false);
    if (header < OS2_HEADER || start < header)
        return acl_decoder_damaged(decoder, "its header is wrong");
    if (start > size || size - 14 < header)
        return acl_decoder_cut_off(decoder);

    /* A negative height says that the top row comes first. */
    int field = header == OS2_HEADER ? 2 : 4;
    int64_t width = (int32_t)acl_unsigned_at(bytes + 18, field, false);
    int64_t height = llabs((int32_t)acl_unsigned_at(bytes + 18 + field, field, false));
    int64_t bits = acl_unsigned_at(bytes + 20 + 2 * field, 2, false);
    uint32_t compression = header >= 20 ? acl_unsigned_at(bytes + 30, 4, false) : 0;
    if (compression != 0 && compression != BIT_FIELDS)
        return acl_decoder_unsupported(decoder, "compression");
    /* stb_image takes these two, and misreads them. */
    if (header == OS2_HEADER && bits <= 8)
        return acl_decoder_unsupported(decoder, "an OS/2 palette");
    if (header == V3_HEADER && compression == BIT_FIELDS)
        return acl_decoder_unsupported(decoder, "bit fields in a 56-byte header");
    if (!acl_decoder_set_size(decoder, width, height))
        return false;

    /* Rows are padded to 4 bytes, but some programs leave the last one short. */
    int64_t row = acl_divide_up(width * bits, 8);
    if ((uint64_t)(acl_round_up(row, 4) * (height - 1) + row) > size - start)
        return acl_decoder_cut_off(decoder);
    return acl_stb_decode(decoder, 0);
}
