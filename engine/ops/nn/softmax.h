/* softmax and log_softmax, as back ends see them. */

#ifndef ACL_OPS_NN_SOFTMAX_H
#define ACL_OPS_NN_SOFTMAX_H

#include "ops/common/lines.h"

/* The probabilities of each line sum to 1. */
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
