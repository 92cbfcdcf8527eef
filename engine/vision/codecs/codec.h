/* What the readers of picture formats share. */

#ifndef ACL_VISION_CODEC_H
#define ACL_VISION_CODEC_H

#include "vision/image.h"

/* A file that is being decoded. */
typedef struct acl_image_reader {
    const char *name;
    const char *format; /* "PNG" */
    acl_bytes contents;
    acl_image *image;
    acl_report *report;
} acl_image_reader;

/* Each fills in the image, from contents that start as its format does. */
bool acl_png_decode(const acl_image_reader *reader);
bool acl_jpeg_decode(const acl_image_reader *reader);
bool acl_bmp_decode(const acl_image_reader *reader);
bool acl_pnm_decode(const acl_image_reader *reader);

/* Gives pixels to an image whose size is set: by libjpeg, or in a build without it by stb_image. */
bool acl_jpeg_decode_pixels(const acl_image_reader *reader, int components);

/* Gives pixels to an image whose size is set, by stb_image: with `channels` channels, or 0
 * for the file's own. */
bool acl_stb_decode(const acl_image_reader *reader, int channels);

/* Gives the image its size, if that is within the limits. */
bool acl_reader_set_size(const acl_image_reader *reader, int64_t width, int64_t height);

/* These report an error, and return false. */
bool acl_reader_cut_off(const acl_image_reader *reader);
bool acl_reader_damaged(const acl_image_reader *reader, const char *cause);
bool acl_reader_unsupported(const acl_image_reader *reader, const char *feature);

/* The orientation in EXIF data, with or without its "Exif" prefix; or if that has none, in an XMP
 * packet. Either may be empty. 1 if there is no valid one. */
int acl_orientation_of(acl_bytes exif, acl_bytes xmp);

/* Moves past `prefix`, if the bytes start with it. */
bool acl_skip_prefix(acl_bytes *bytes, const char *prefix, size_t size);

/* An unsigned number of up to 4 bytes. */
static inline uint32_t acl_unsigned_at(const unsigned char *bytes, int size, bool big_endian)
{
    uint32_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[big_endian ? i : size - 1 - i];
    return number;
}

#endif
