/* The one rounding rule, and what all operators on quantised tensors share.
 *
 * Integers are summed exactly. Each conversion to f32, and each product or sum of f32, is rounded
 * once, to nearest: nothing is fused or reordered. That gives the result in steps of its scale,
 * which is rounded with ties to even, moved by the zero point, and clamped. Every back end gives
 * these same bits. */

#ifndef ACL_OPS_QUANT_QUANTISED_H
#define ACL_OPS_QUANT_QUANTISED_H

#include <math.h>

#include "ops/common/activation.h"

/* From steps to a stored integer. `low` and `high` are stored integers too. */
typedef struct acl_rounding {
    int32_t zero_point, low, high;
} acl_rounding;

/* For a result of 8 or 16 bits with one scale, that ends in an activation which is a clamp. */
acl_rounding acl_rounding_of(const acl_desc *result, acl_activation clamp);

/* `steps` is not NaN. */
static inline int32_t acl_round_steps(acl_rounding rounding, float steps)
{
    const float low = (float)(rounding.low - rounding.zero_point);
    const float high = (float)(rounding.high - rounding.zero_point);
    return (int32_t)rintf(steps < low ? low : steps > high ? high : steps) + rounding.zero_point;
}

/* `numerator` over `denominator` in f32, kept from 2^-100 to 2^60. That changes no result, and
 * keeps products with integers clear of infinity and of the subnormals that some hardware drops. */
float acl_multiplier(float numerator, float denominator);

static inline bool acl_is_quantised(const acl_desc *desc)
{
    return desc && desc->quant.count > 0;
}

/* Whether it is u8 or i8 with one scale. */
static inline bool acl_is_quantised_byte(const acl_desc *desc)
{
    return desc && desc->quant.count == 1 && acl_type_size(desc->type) == 1;
}

/* That an operand, if it is quantised, has 8 or 16 bits and one scale. */
bool acl_require_one_scale(const acl_node *node, size_t operand, acl_report *report);
/* That `activation`, if the operator has one, is a clamp, as a quantised result needs. */
bool acl_require_clamp(const acl_node *node, acl_report *report);
/* Gives `result` the type, scale and zero point in `out`, which must be of 8 or 16 bits with one
 * scale; or, if `out` has no scale, those of `fallback`. If that is NULL, `out` must have one. */
bool acl_choose_encoding(const acl_node *node, const acl_desc *fallback, acl_desc *result,
                         acl_report *report);

/* For inference, once the result has its shape. If the first operand is quantised, gives the result
 * the encoding in `out`, or else the operand's. Otherwise it does nothing. */
bool acl_infer_encoding(acl_node *node, acl_report *report);

/* From the steps of a quantised tensor to those of another. */
static inline float acl_step_ratio(const acl_desc *from, const acl_desc *to)
{
    return acl_multiplier(from->quant.scales[0], to->quant.scales[0]);
}

/* The mean of `count` elements of x, in the result's steps, is f32(their exact sum, each less the
 * zero point) times this. For the sum itself, `count` is 1. */
static inline float acl_mean_multiplier(const acl_desc *x, const acl_desc *result, double count)
{
    return acl_multiplier(x->quant.scales[0], result->quant.scales[0] * (float)count);
}

/* For a result that ends in no activation. */
static inline acl_rounding acl_plain_rounding(const acl_desc *result)
{
    return acl_rounding_of(result, acl_activation_of(ACL_ACTIVATION_NONE));
}

/* An element of a tensor with one scale, less its zero point. */
int32_t acl_load_steps(const acl_desc *desc, const void *data, int64_t index);
/* With acl_plain_rounding(). */
void acl_store_steps(const acl_desc *desc, void *data, int64_t index, float steps);

/* Stores in `result` what x's integer `stored` stands for: as it is if the two have one encoding,
 * and otherwise as `requantize` would. */
void acl_store_recoded(const acl_desc *x, int64_t stored, const acl_desc *result, void *data,
                       int64_t index);

#endif
