/* The output stages of the 8-bit product, for sums that are in memory. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_FINISH_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_FINISH_H

#include "backends/cpu/ukernels/int8/gemm_tile.h"

/* `count` elements of four bytes, or zeros if there are none to load. */
TEMPLATE vec_sums load_optional(const void *from, size_t index, size_t count)
{
    vec_sums v = {0};
    if (from && count == LANES)
        return load_sums((const uint32_t *)from + index);
    if (from)
        memcpy(&v, (const uint32_t *)from + index, count * sizeof(uint32_t));
    return v;
}

/* Stores the low `size` bytes of each of `count` lanes. */
TEMPLATE void store_narrowed(void *to, size_t size, vec_bits v, size_t count)
{
    uint16_t spare[2 * LANES];
    void *whole = count == LANES ? to : spare;
    if (size == 1)
        vec_store_u8(whole, v & UINT8_MAX);
    else if (size == 2)
        vec_store_u16(whole, v & UINT16_MAX);
    else
        store_sums(whole, (vec_sums)v);
    if (count != LANES)
        memcpy(to, spare, count * size);
}

/* f32(sums + bias), which may have 33 bits. Its two halves are exact, so it is rounded only once.
 */
TEMPLATE vec float_of_sum(vec_bits sums, vec_bits bias)
{
    const vec upper = __builtin_convertvector((sums >> 16) + (bias >> 16), vec);
    const vec lower = __builtin_convertvector((sums & UINT16_MAX) + (bias & UINT16_MAX), vec);
    return scale_add(upper, 0x1p16F, lower);
}

TEMPLATE void finish_stage(acl_lowp_stage stage, size_t size, acl_lowp_sums job)
{
    const acl_lowp lowp = *job.lowp;
    for (size_t column = 0; column < job.columns; column += LANES) {
        const size_t count = lanes_at(column, job.columns);
        const vec multipliers =
            (vec)load_optional(lowp.multipliers, job.first_column + column, count);
        const vec_sums bias = load_optional(job.bias, job.first_column + column, count);
        for (size_t row = 0; row < job.rows; row++) {
            const size_t index = row * job.y_stride + column;
            const vec_sums sums = load_sums(job.sums + row * job.sums_stride + column);
            vec_bits result;
            if (stage == ACL_LOWP_SUMS)
                result = (vec_bits)(sums + load_optional(job.addend, index, count));
            else if (stage == ACL_LOWP_REQUANTISE)
                result =
                    round_steps(vec_mul(float_of_sum((vec_bits)sums, (vec_bits)bias), multipliers),
                                lowp.rounding);
            else
                result = (vec_bits)clamp(vec_add(scale_sums(sums, multipliers), (vec)bias),
                                         lowp.low, lowp.high);
            store_narrowed(acl_cpu_at(job.y, index * size), size, result, count);
        }
    }
}

static void finish_sums(const acl_lowp_sums *sums)
{
    if (sums->lowp->stage == ACL_LOWP_SUMS)
        finish_stage(ACL_LOWP_SUMS, sizeof(int32_t), *sums);
    else if (sums->lowp->stage == ACL_LOWP_DEQUANTISE)
        finish_stage(ACL_LOWP_DEQUANTISE, sizeof(float), *sums);
    else if (sums->type == ACL_U8 || sums->type == ACL_I8)
        finish_stage(ACL_LOWP_REQUANTISE, sizeof(int8_t), *sums);
    else
        finish_stage(ACL_LOWP_REQUANTISE, sizeof(int16_t), *sums);
}

#endif
