/* Grid sample, as back ends see it. */

#ifndef ACL_OPS_IMAGE_GRID_SAMPLE_H
#define ACL_OPS_IMAGE_GRID_SAMPLE_H

#include "ops/image/resize.h"

enum { ACL_GRID_X, ACL_GRID_POINTS };

/* The choices of `padding`. */
typedef enum acl_grid_padding {
    ACL_GRID_ZEROS,
    ACL_GRID_BORDER,
    ACL_GRID_REFLECTION,
} acl_grid_padding;

/* Padding applies to each element that is read, not to the point. */
typedef struct acl_grid_sample_params {
    int spatial_rank;
    int64_t batch, channels, inputs, points; /* the last two in one image */
    acl_interpolation mode;
    acl_grid_padding padding;
    bool align_corners;
    bool in_f64; /* otherwise points are rounded to f32, which settles which of them are ties */
} acl_grid_sample_params;

/* The elements of one axis that a coordinate draws on, and how many. Zeros are left out. */
int acl_grid_neighbours(const acl_grid_sample_params *params, double coordinate, int64_t extent,
                        acl_resize_source items[4]);

#endif
