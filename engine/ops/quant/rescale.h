/* What operators share whose result may have another scale than their operands. */

#ifndef ACL_OPS_QUANT_RESCALE_H
#define ACL_OPS_QUANT_RESCALE_H

#include "ops/quant/quantised.h"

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
