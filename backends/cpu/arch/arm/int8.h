/* The int8 output stages on NEON, for the GEMM and, where BLOCK is defined, for depthwise
 * convolution, which it then instantiates.
 *
 * Adding 1.5 * 2^23 rounds to an integer, which then stands in the float's low bits. ARMv7 has no
 * conversion that rounds to nearest, and later cores have fewer units for that than for adding. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_INT8_H
#define ACL_BACKENDS_CPU_ARCH_ARM_INT8_H

#include "backends/cpu/conv/depthwise_int8_ukernels.h"

/* What comes off those bits, to leave the rounded steps plus `lift`. */
TEMPLATE int32x4_t excess_over(int32_t lift)
{
    return vdupq_n_s32(0x4b400000 - lift);
}

TEMPLATE int16x4_t round_four(float32x4_t steps, int32x4_t excess)
{
    const int32x4_t bits = vreinterpretq_s32_f32(vaddq_f32(steps, vdupq_n_f32(0x1.8p23F)));
    return vqmovn_s32(vqsubq_s32(bits, excess));
}

/* Saturates at 0 and 255, however large the steps are. */
TEMPLATE uint8x8_t round_eight(float32x4_t first, float32x4_t second, int32x4_t excess)
{
    return vqmovun_s16(vcombine_s16(round_four(first, excess), round_four(second, excess)));
}

TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    const int32x4_t excess = excess_over(rounding.zero_point);
    const uint8x16_t bytes = vcombine_u8(round_eight(steps[0], steps[1], excess),
                                         round_eight(steps[2], steps[3], excess));
    return (vec_bytes)vminq_u8(vmaxq_u8(bytes, vdupq_n_u8((uint8_t)rounding.low)),
                               vdupq_n_u8((uint8_t)rounding.high));
}

#ifdef BLOCK

static size_t place(size_t channel)
{
    return channel;
}

TEMPLATE void store_block_sums(int32_t *to, const total sums[PARTS])
{
    UNROLLED (size_t i = 0; i < BLOCK / 4; i++)
        vst1q_s32(to + 4 * i, four_sums(sums, i));
}

typedef struct byte_range {
    int32x4_t excess;
    uint8x16_t range, low;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){excess_over(job->lift), vdupq_n_u8(job->range), vdupq_n_u8(job->low)};
}

TEMPLATE float32x4_t scale_four(const total sums[PARTS], size_t i, const float *multipliers)
{
    return vmulq_f32(vcvtq_f32_s32(four_sums(sums, i)), vld1q_f32(multipliers + 4 * i));
}

TEMPLATE uint8x8_t scale_eight(const total sums[PARTS], size_t i, const float *multipliers,
                               const byte_range *range)
{
    return round_eight(scale_four(sums, 2 * i, multipliers),
                       scale_four(sums, 2 * i + 1, multipliers), range->excess);
}

TEMPLATE uint8x16_t to_bytes(uint8x16_t lifted, const byte_range *range)
{
    return vaddq_u8(vminq_u8(lifted, range->range), range->low);
}

#if BLOCK == 16

TEMPLATE uint8x16_t scale(const total sums[PARTS], const float *multipliers,
                          const byte_range *range)
{
    return vcombine_u8(scale_eight(sums, 0, multipliers, range),
                       scale_eight(sums, 1, multipliers, range));
}

TEMPLATE void store_two(uint8_t *first, uint8_t *second, uint8x16_t a, uint8x16_t b,
                        const byte_range *range)
{
    vst1q_u8(first, to_bytes(a, range));
    vst1q_u8(second, to_bytes(b, range));
}

#else

TEMPLATE uint8x8_t scale(const total sums[PARTS], const float *multipliers, const byte_range *range)
{
    return scale_eight(sums, 0, multipliers, range);
}

TEMPLATE void store_two(uint8_t *first, uint8_t *second, uint8x8_t a, uint8x8_t b,
                        const byte_range *range)
{
    const uint8x16_t bytes = to_bytes(vcombine_u8(a, b), range);
    vst1_u8(first, vget_low_u8(bytes));
    vst1_u8(second, vget_high_u8(bytes));
}

#endif

#include "backends/cpu/ukernels/int8/depthwise.h"

#endif

#endif
