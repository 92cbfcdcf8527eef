/* Converts rows between the formats of frames. */

#ifndef ACL_VISION_FRAME_H
#define ACL_VISION_FRAME_H

#include "vision/image.h"

/* Of a converted NV12 pixel: red, green, blue and a byte to spare. */
enum { ACL_NV12_PIXEL_SIZE = 4 };

/* Converts `count` pixels of an NV12 frame from (x, y) on: rightwards, or else downwards. */
void acl_nv12_read(const acl_image *frame, int x, int y, int count, bool downwards, uint8_t *to);

/* The weights are those of a pixel's first three bytes, in 65536ths. */
static inline uint8_t acl_luma_of(const int32_t *weights, const uint8_t *pixel)
{
    int32_t sum = weights[0] * pixel[0] + weights[1] * pixel[1] + weights[2] * pixel[2];
    return (uint8_t)((sum + 32768) >> 16);
}

/* The same of `count` pixels that are `step` bytes apart. */
void acl_luma_of_row(const int32_t *weights, const uint8_t *from, ptrdiff_t step, int count,
                     uint8_t *to);

#endif
