/* The normalisations that take their statistics from the tensor itself, as back ends see them. */

#ifndef ACL_OPS_NN_NORM_H
#define ACL_OPS_NN_NORM_H

#include "ops/common/broadcast.h"
#include "ops/common/lines.h"

/* The operands of layer_norm, rms_norm, group_norm and instance_norm. The weight and the bias may
 * be absent, and are f32 or f16 whatever x is. */
enum { ACL_AFFINE_X, ACL_AFFINE_WEIGHT, ACL_AFFINE_BIAS };

/* The results of layer_norm. The last two are f32, with an element for each row. */
enum { ACL_LAYER_NORM_Y, ACL_LAYER_NORM_MEAN, ACL_LAYER_NORM_INVERSE_DEVIATION };

/* layer_norm and rms_norm: each row of [rows, columns] is normalised. */
typedef struct acl_layer_norm_params {
    int64_t rows, columns;
    double epsilon;
    bool centres;       /* the mean is taken away; otherwise it counts as 0 */
    acl_broadcast walk; /* of the three operands, through the result */
} acl_layer_norm_params;

/* group_norm and instance_norm. The tensor is [batch, groups * group_size, pixels], or
 * channels-last [batch, pixels, groups * group_size]. */
typedef struct acl_group_norm_params {
    int64_t batch, groups, group_size, pixels;
    bool channels_last;
    bool per_group; /* the weight and the bias have an element for each group, not each channel */
    double epsilon;
} acl_group_norm_params;

typedef struct acl_lp_norm_params {
    acl_lines lines;
    int p;          /* 1 or 2 */
    double epsilon; /* the least divisor */
} acl_lp_norm_params;

/* x / (bias + scale * s) ^ beta, where s sums the squares from `before` channels back to `after`
 * channels on. The lines run along the channels, and neither reach is beyond their extent. */
typedef struct acl_lrn_params {
    acl_lines lines;
    int64_t before, after;
    double bias, scale, beta;
} acl_lrn_params;

#endif
