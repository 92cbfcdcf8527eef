/* To and from quantised numbers, as back ends see quantize, dequantize and dynamic_quantize. */

#ifndef ACL_OPS_QUANT_QUANTIZE_H
#define ACL_OPS_QUANT_QUANTIZE_H

#include "ops/quant/quantised.h"

/* Without a `scale` operand, the scales and zero points are those of the quantised tensor. With one
 * (f32 or f16), the integers are plain, and a zero point has their type and the scales' count. */
enum { ACL_QUANTIZE_X, ACL_QUANTIZE_SCALE, ACL_QUANTIZE_ZERO_POINT };
/* The results of dynamic_quantize, which has no params; the last two may be absent. */
enum { ACL_DYNAMIC_Y, ACL_DYNAMIC_SCALE, ACL_DYNAMIC_ZERO_POINT };

/* The tensor is [outer][extent][inner], with a scale for each index of the middle axis; under one
 * scale, `outer` and `extent` are 1. In blocks, the scales are [outer][extent / block][inner].
 * requantize has no params: it is dequantize to f32 and then quantize, by its two descriptors. */
typedef struct acl_quantize_params {
    int64_t outer, extent, inner;
    int64_t block; /* or 0 */
} acl_quantize_params;

/* How the scales of a quantised tensor lie along it. */
acl_quantize_params acl_scales_of(const acl_desc *quantised);

static inline int64_t acl_scale_index(const acl_quantize_params *params, int64_t element)
{
    const int64_t line = element / params->inner, along = line % params->extent;
    if (params->block == 0)
        return along;
    const int64_t blocks = acl_divide_up(params->extent, params->block);
    return (line / params->extent * blocks + along / params->block) * params->inner +
           element % params->inner;
}

/* x / scale in f32, rounded with ties to even, moved and saturated. NaN gives the zero point. */
int64_t acl_quantize(float x, float scale, int64_t zero_point, acl_type type);

static inline float acl_dequantize(int64_t stored, float scale, int64_t zero_point)
{
    return (float)(stored - zero_point) * scale;
}

/* The scale and u8 zero point that dynamic_quantize takes from the least and the greatest of the
 * elements and 0: (greatest - least) / 255 in f32, or 1 if that is 0; and -least, quantised. */
float acl_dynamic_scale(float least, float greatest, int32_t *zero_point);

#endif
