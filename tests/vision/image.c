/* Reading and writing pictures. tests/peers holds the decoders against Pillow. */

#include <math.h>
#include <zlib.h>

#include "tests/support/files.h"
#include "tests/support/node.h"
#include "vision/codecs/codec.h"
#include "vision/results/result.h"

TestSuite(image, .init = files_begin, .fini = files_end);

#define ONES "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1"
#define ONE_CODE "\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

/* 3 x 2 pixels of level 128, since every coefficient is 0. EXIF says to turn it. */
#define JPEG(frame, size)                                                                          \
    BYTES("\xff\xd8\xff\xe1\0\36Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0"               \
          "\xff\xdb\0\103\0" ONES ONES ONES ONES "\xff" frame "\0\21\10" size                      \
          "\3\1\21\0\2\21\0\3\21\0"                                                                \
          "\xff\xc4\0\46\0" ONE_CODE "\20" ONE_CODE                                                \
          "\xff\xda\0\14\3\1\0\2\0\3\0\0\77\0\3\xff\xd9")

/* 1 x 2 pixels. */
#define BMP(height, compression)                                                                   \
    BYTES("BM\0\0\0\0\0\0\0\0\66\0\0\0\50\0\0\0\1\0\0\0" height "\1\0\30\0" compression            \
          "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3\2\1\0\6\5\4")

static acl_image *decode(acl_bytes file)
{
    return acl_image_decode(files_arena, "picture", file, files_report);
}

static void expect_pixels(acl_bytes file, int width, int channels, acl_bytes pixels)
{
    const acl_image *image = decode(file);
    cr_assert(image, "%s", files_messages());
    cr_expect_eq(image->width, width);
    cr_expect_eq(image->channels, channels);
    cr_assert_eq(image->stride * (size_t)image->height, pixels.size);
    cr_expect_arr_eq(image->pixels, pixels.data, pixels.size);
}

static acl_bytes png_of(const char *type, const void *data)
{
    acl_desc desc = test_desc(type);
    bool written = acl_png_write(files_arena, files_path(), &desc, data, files_report);
    return written ? files_written() : (acl_bytes){0};
}

Test(image, pnm_is_read_in_all_six_kinds)
{
    expect_pixels(BYTES("P1 # a comment\n3 1\n10 1"), 3, 1, BYTES("\0\xff\0"));
    expect_pixels(BYTES("P2 3 1 15 0 7 15"), 3, 1, BYTES("\0\x77\xff"));
    expect_pixels(BYTES("P3\r\n1 1\r\n255\r\n1 2 3\r\n"), 1, 3, BYTES("\1\2\3"));
    expect_pixels(BYTES("P4 2 2\n\x80\x40"), 2, 1, BYTES("\0\xff\xff\0"));
    expect_pixels(BYTES("P5 2 1 65535\n\x80\0\xff\xff"), 2, 1, BYTES("\x80\xff"));
    expect_pixels(BYTES("P6 1 1 255\n\n #"), 1, 3, BYTES("\n #"));
    expect_pixels(BYTES("P6 1 1 255\r\n\1\2\3"), 1, 3, BYTES("\1\2\3"));
}

Test(image, bmp_is_read_from_either_end)
{
    expect_pixels(BMP("\2\0\0\0", "\0"), 1, 3, BYTES("\4\5\6\1\2\3"));
    expect_pixels(BMP("\xfe\xff\xff\xff", "\0"), 1, 3, BYTES("\1\2\3\4\5\6"));
}

Test(image, jpeg_keeps_its_orientation_apart)
{
    const acl_image *image = decode(JPEG("\xc0", "\0\2\0\3"));
    cr_assert(image, "%s", files_messages());
    cr_expect(image->channels == 3 && image->orientation == 6);
    cr_expect_arr_eq(image->pixels + image->stride, "\x80\x80\x80", 3);
    int width, height;
    acl_image_size(image, true, &width, &height);
    cr_expect(width == 2 && height == 3);
    acl_image_size(image, false, &width, &height);
    cr_expect(width == 3 && height == 2);
}

static int exif_orientation(acl_bytes exif)
{
    return acl_orientation_of(exif, BYTES(""));
}

Test(image, xmp_that_is_cut_anywhere_means_upright)
{
    const acl_bytes xmp = BYTES("tiff:Orientation=\"tiff:Orientation>7");
    for (size_t size = 0; size <= xmp.size; size++)
        cr_expect_eq(acl_orientation_of(BYTES(""), files_copy(xmp.data, size)),
                     size < xmp.size ? 1 : 7);
}

Test(image, damaged_exif_means_upright)
{
    acl_bytes exif = BYTES("II*\0\10\0\0\0\xff\xff\22\1\3\0\1\0\0\0\10\0\0\0");
    cr_expect_eq(exif_orientation(exif), 8);
    for (size_t size = 0; size < exif.size; size++)
        cr_expect_eq(exif_orientation(files_copy(exif.data, size)), 1);
    cr_expect_eq(exif_orientation(BYTES("II*\0\xff\xff\xff\xff")), 1);
    cr_expect_eq(exif_orientation(BYTES("II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\11\0\0\0")), 1);
}

Test(image, tensors_are_written_as_png)
{
    expect_pixels(png_of("u8[1,3,1,2]", "\1\2\3\4\5\6"), 2, 3, BYTES("\1\3\5\2\4\6"));
    expect_pixels(png_of("u8[2,2,4]", "abcdefghijklmnop"), 2, 4, BYTES("abcdefghijklmnop"));
    expect_pixels(png_of("f32[2,2]", (float[]){NAN, -1, 0.2F, 1.3F}), 2, 1, BYTES("\0\0\63\xff"));
    expect_pixels(png_of("f32[1,1,2]", (float[]){1, 200}), 2, 1, BYTES("\1\310"));
    EXPECT_REFUSAL(png_of("u8[2,3,2,2]", "").size, "one picture");
    EXPECT_REFUSAL(png_of("f32[1,21,8,8]", "").size, ".npy");
}

Test(image, a_file_that_is_cut_anywhere_says_so)
{
    const acl_bytes files[] = {png_of("u8[2,2]", "abcd"), JPEG("\xc0", "\0\2\0\3"),
                               BMP("\2\0\0\0", "\0"), BYTES("P5 2 2 255\nabcd"),
                               BYTES("P2 2 1 9 1 2")};
    for (size_t i = 0; i < ACL_COUNT(files); i++)
        for (size_t size = 4; size < files[i].size; size++)
            EXPECT_REFUSAL(decode(files_copy(files[i].data, size)), "cut off");
}

Test(image, faults_are_named)
{
    EXPECT_REFUSAL(decode(BYTES("")), "empty");
    EXPECT_REFUSAL(decode(BYTES("RIFF\0\0\0\0WEBPVP8 ")), "WebP");
    EXPECT_REFUSAL(decode(BYTES("\0\0\0\30ftypheic\0\0\0\0")), "HEIC");
    EXPECT_REFUSAL(decode(BYTES("\x89PNG\n\x1a\n\0\0\0")), "line endings");
    EXPECT_REFUSAL(decode(JPEG("\xc9", "\0\2\0\3")), "arithmetic");
    EXPECT_REFUSAL(decode(JPEG("\xc0", "\xff\xff\xff\xff")), "65535 x 65535");
    EXPECT_REFUSAL(decode(BMP("\2\0\0\0", "\1")), "compression");
    EXPECT_REFUSAL(decode(BMP("\0\0\0\x80", "\0")), "limit");
    EXPECT_REFUSAL(decode(BYTES("P5 99999999999999999999999 1 255\n")), "limit");
    EXPECT_REFUSAL(decode(BYTES("P5 1 1 0\na")), "maximum");
    EXPECT_REFUSAL(decode(BYTES("P2 1 1 9 10")), "maximum");
}

/* Gives the chunk that starts at `chunk` the checksum of what it now holds. */
static void mend_checksum(unsigned char *chunk)
{
    const uint32_t size = acl_unsigned_at(chunk, 4, true);
    const uLong checksum = crc32(0, chunk + 4, size + 4);
    for (int i = 0; i < 4; i++)
        chunk[8 + size + 3 - i] = (unsigned char)(checksum >> 8 * i);
}

enum { HEADER_AT = 8, DATA_AT = 33, END_BYTES = 12 };

Test(image, a_png_whose_data_outgrows_its_header_is_refused)
{
    acl_bytes file = png_of("u8[1200,1200]", acl_allocate(files_arena, 1200, 1200));
    unsigned char *shrunk = acl_duplicate(files_arena, file.data, file.size, 1);
    shrunk[18] = shrunk[22] = 0;
    shrunk[19] = shrunk[23] = 1;
    mend_checksum(shrunk + HEADER_AT);
    EXPECT_REFUSAL(decode((acl_bytes){shrunk, file.size}), "Too much image data");
}

Test(image, a_png_with_any_bit_flipped_is_refused)
{
    const acl_bytes file = png_of("u8[2,5]", "abcdefghij");
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        unsigned char *flipped = acl_duplicate(files_arena, file.data, file.size, 1);
        flipped[bit / 8] ^= 1 << bit % 8;
        cr_expect_null(decode((acl_bytes){flipped, file.size}), "bit %zu", bit);
    }
}

Test(image, a_png_that_was_damaged_before_its_chunks_were_summed_is_refused)
{
    const acl_bytes file = png_of("u8[2,5]", "abcdefghij");
    for (size_t at = DATA_AT + 8; at < file.size - END_BYTES - 4; at++) {
        unsigned char *flipped = acl_duplicate(files_arena, file.data, file.size, 1);
        flipped[at] ^= 1;
        mend_checksum(flipped + DATA_AT);
        EXPECT_REFUSAL(decode((acl_bytes){flipped, file.size}), "damaged");
    }
}

static unsigned char *put_chunk(unsigned char *at, const char *type, const void *data, size_t size)
{
    for (int i = 0; i < 4; i++)
        at[i] = (unsigned char)(size >> (24 - 8 * i));
    memcpy(at + 4, type, 4);
    memcpy(at + 8, data, size);
    mend_checksum(at);
    return at + size + 12;
}

/* A gray picture of 250 x 4 pixels, with at most `piece` bytes of the data in each IDAT chunk. */
static acl_bytes png_around(const unsigned char *data, size_t size, size_t piece)
{
    unsigned char *file = acl_allocate(files_arena, size + 4, 16);
    memcpy(file, "\x89PNG\r\n\x1a\n", HEADER_AT);
    unsigned char *end = put_chunk(file + HEADER_AT, "IHDR", "\0\0\0\xfa\0\0\0\4\10\0\0\0\0", 13);
    for (size_t at = 0; at < size; at += piece)
        end = put_chunk(end, "IDAT", data + at, ACL_MIN(piece, size - at));
    return (acl_bytes){file, (size_t)(put_chunk(end, "IEND", "", 0) - file)};
}

/* The last two rows repeat the first two, from 502 bytes back. */
static uint8_t gray_levels[4][250];

static size_t compress_gray_levels(unsigned char *data, uLongf room)
{
    unsigned char rows[4][251] = {0};
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 250; x++)
            rows[y][1 + x] = gray_levels[y][x] = (uint8_t)(y % 2 ? 255 - x : x);
    cr_assert_eq(compress(data, &room, rows[0], sizeof rows), Z_OK);
    return room;
}

static void expect_gray_levels(acl_bytes file)
{
    expect_pixels(file, 250, 1, (acl_bytes){gray_levels[0], sizeof gray_levels});
}

Test(image, a_png_whose_zlib_header_understates_its_window_is_read)
{
    unsigned char data[2048];
    const size_t size = compress_gray_levels(data, sizeof data);
    data[0] = 0x08; /* 256 bytes */
    data[1] = 0x1d;
    expect_gray_levels(png_around(data, size, size));
}

Test(image, the_adler_checksum_of_a_png_is_right_or_absent_however_it_is_split)
{
    unsigned char data[2048];
    const size_t size = compress_gray_levels(data, sizeof data);
    const size_t pieces[] = {1, 2, 3, 7, size - 4, size - 1, size};
    for (size_t i = 0; i < ACL_COUNT(pieces); i++) {
        expect_gray_levels(png_around(data, size, pieces[i]));
        expect_gray_levels(png_around(data, size - 4, pieces[i]));
        data[size - 1] ^= 1;
        cr_expect_null(decode(png_around(data, size, pieces[i])), "%zu", pieces[i]);
        data[size - 1] ^= 1;
        for (size_t lost = 5; lost < 12; lost++)
            cr_expect_null(decode(png_around(data, size - lost, pieces[i])), "%zu", lost);
    }
    const acl_bytes unsummed = png_around(data, size - 4, size);
    ((unsigned char *)unsummed.data)[unsummed.size - 1] ^= 1;
    cr_expect_null(decode(unsummed));
}
