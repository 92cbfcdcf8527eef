/* Resampling filters: which source pixels make each pixel of a resized row or column. */

#ifndef ACL_VISION_TAPS_H
#define ACL_VISION_TAPS_H

#include "vision/placement.h"

/* The bits after the point in each library's weights. */
enum { ACL_PILLOW_BITS = 22, ACL_OPENCV_BITS = 11 };

/* Pixel i is the sum over t below `width` of weights[i * width + t] times source pixel
 * `first + starts[i] + t`. Starts never fall. Edges are folded into the weights. */
typedef struct acl_taps {
    int count, width;
    int first, length; /* the source pixels that are read at all */
    int *starts;
    int32_t *weights; /* NULL for the nearest pixel, which is only copied */
} acl_taps;

/* For the shown part of an axis that has `size` pixels in the source. */
acl_taps acl_taps_of(acl_arena *arena, acl_filter filter, acl_like like, int size, acl_span span);

#endif
