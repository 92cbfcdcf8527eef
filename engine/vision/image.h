/* Pictures: decoded from files, and written to them. */

#ifndef ACL_VISION_IMAGE_H
#define ACL_VISION_IMAGE_H

#include "base/desc.h"
#include "base/os/file.h"

/* Checked before anything is decoded. */
#define ACL_MAX_IMAGE_PIXELS (INT64_C(1) << 28)
#define ACL_MAX_IMAGE_SIDE (1 << 20)

struct acl_image {
    acl_arena *arena;  /* holds the picture and its pixels */
    int width, height; /* as stored */
    int channels;      /* 1: gray; 2: gray and alpha; 3: RGB; 4: RGBA */
    int pixel_size;    /* in bytes: `channels`, or 4 for RGB with a byte to spare */
    size_t stride;     /* bytes from one row to the next */
    const uint8_t *pixels;
    int orientation; /* EXIF's, from 1 to 8; it has not been applied */

    /* Only a caller's frame has these, so read one through rows.h or acl_image_copy_pixels(). */
    bool blue_first;
    const uint8_t *chroma; /* of NV12, which has 3 channels, and only its luma in `pixels` */
    size_t chroma_stride;
    acl_yuv_space space;
};

/* PNG, JPEG, BMP or PNM, told by content. The picture belongs to `arena`, and does not point into
 * `contents`. NULL after an error. */
acl_image *acl_image_decode(acl_arena *arena, const char *name, acl_bytes contents,
                            acl_report *report);

/* As it is shown if `oriented`, and otherwise as it is stored. */
void acl_image_size(const acl_image *image, bool oriented, int *width, int *height);

/* Gives an image whose size is set its channels, and room for its pixels with no gaps between rows.
 * Returns them, to be filled. */
uint8_t *acl_image_allocate(acl_image *image, int channels, int pixel_size);

/* A PNG file in the image's arena, from an image within the limits whose pixels have no spare byte.
 * It is empty if the encoder failed. */
acl_bytes acl_png_encode(const acl_image *image);

#endif
