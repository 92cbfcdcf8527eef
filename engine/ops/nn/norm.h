/* The normalisations and softmax, as back ends and passes see them. */

#ifndef ACL_OPS_NN_NORM_H
#define ACL_OPS_NN_NORM_H

#include "ops/common/activation.h"
#include "ops/common/broadcast.h"
#include "ops/common/lines.h"

/* batch_norm is (x - running_mean) / sqrt(running_var + epsilon) * weight + bias. All five operands
 * are always there. Each of the last four is a vector of f32 or f16, whatever x is. */
enum { ACL_NORM_X, ACL_NORM_WEIGHT, ACL_NORM_BIAS, ACL_NORM_MEAN, ACL_NORM_VARIANCE };

/* The tensor is [outer, channels, inner]; channels-last, `inner` is 1. */
typedef struct acl_batch_norm_params {
    int64_t outer, channels, inner;
    int channel_axis; /* 1 for a vector, which is a batch with one channel */
    double epsilon;
    acl_activation activation;
} acl_batch_norm_params;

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

/* softmax and log_softmax: the probabilities of each line sum to 1. */
typedef acl_lines acl_softmax_params;

/* The `params` of a quantised softmax. An element that is d stored steps below the largest of its
 * line has the power e = acl_softmax_power(x's scale, d). A line's powers are summed exactly, in 64
 * bits, and the result's steps are f32(e) * (multiplier / f32(sum)), with acl_plain_rounding(). */
typedef struct acl_quantised_softmax_params {
    acl_lines lines;
    float multiplier;
    int32_t powers[256]; /* by d, which is all that an x of 8 bits needs */
} acl_quantised_softmax_params;

/* 2^30 * exp(-scale * distance), to the nearest integer. */
int32_t acl_softmax_power(float scale, int32_t distance);

#endif
