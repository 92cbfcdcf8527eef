/* Resizing, as back ends see it. It is separable: along each axis, an output position is a weighted
 * sum of a fixed number of input positions, and the axes may be taken in any order.
 *
 * On quantised tensors the order is fixed. Elements become f32(q - zero_point), and weights f32.
 * The last axis is summed first and the first last, each sum from its first tap on, as in (w0 * v0
 * + w1 * v1) + w2 * v2. The result's steps are that times acl_step_ratio(). But if every axis has
 * one tap, elements are copied through acl_store_recoded(). */

#ifndef ACL_OPS_IMAGE_RESIZE_H
#define ACL_OPS_IMAGE_RESIZE_H

#include "graph/setting.h"

/* The choices of `mode`, which grid_sample shares. */
typedef enum acl_interpolation {
    ACL_INTERPOLATE_NEAREST,
    ACL_INTERPOLATE_LINEAR,
    ACL_INTERPOLATE_CUBIC,
} acl_interpolation;

extern const char *const acl_interpolation_words[];

/* The choices of `coordinates`. */
typedef enum acl_coordinates {
    ACL_HALF_PIXEL,
    ACL_HALF_PIXEL_SYMMETRIC,
    ACL_PYTORCH_HALF_PIXEL,
    ACL_ALIGN_CORNERS,
    ACL_ASYMMETRIC,
    ACL_TF_HALF_PIXEL_FOR_NN,
    ACL_TF_CROP_AND_RESIZE,
    ACL_TF_HALF_PIXEL_CORNERS,
} acl_coordinates;

/* The choices of `arithmetic`. */
typedef enum acl_resize_arithmetic {
    ACL_RESIZE_EXACT,
    ACL_RESIZE_F32,
    ACL_RESIZE_FIXED_POINT,
} acl_resize_arithmetic;

/* The choices of `rounding`. */
typedef enum acl_nearest_rounding {
    ACL_NEAREST_PREFER_FLOOR,
    ACL_NEAREST_PREFER_CEIL,
    ACL_NEAREST_FLOOR,
    ACL_NEAREST_CEIL,
} acl_nearest_rounding;

typedef struct acl_resize_axis {
    int64_t input, output;
    bool changes; /* if not, each output position is the same input position */
    int64_t taps; /* the input positions in each sum */

    /* The scale is to / from: a ratio, so that what is a whole position comes out as one. */
    double to, from;
    double roi_begin, roi_end;
} acl_resize_axis;

typedef struct acl_resize_params {
    int rank;
    acl_resize_axis axes[ACL_MAX_RANK];
    double extrapolation; /* the result wherever an axis has no sources */

    /* The rest is for acl_resize_sources(). */
    acl_interpolation mode;
    acl_coordinates coordinates;
    acl_nearest_rounding rounding;
    acl_resize_arithmetic arithmetic;
    bool antialias, exclude_outside, has_scales;
    double cubic_a;
} acl_resize_params;

/* One term of a sum. Its position is within the input, and at an edge several share one. */
typedef struct acl_resize_source {
    int64_t position;
    double weight;
} acl_resize_source;

/* Writes the axis's `taps` sources of an output position, in rising order. Returns false, having
 * written nothing, if the position is extrapolated; only ACL_TF_CROP_AND_RESIZE has such. */
bool acl_resize_sources(const acl_resize_params *params, int axis, int64_t position,
                        acl_resize_source *sources);

/* The weight of an element at some distance from a point, for the linear and cubic modes. */
double acl_interpolation_weight(acl_interpolation mode, double cubic_a, double distance);

#endif
