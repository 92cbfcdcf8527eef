/* The output stage of quantised depthwise convolution on NEON, for sums in BLOCK / 4 registers. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_INT8_H
#define ACL_BACKENDS_CPU_ARCH_ARM_INT8_H

#include "backends/cpu/arch/arm/neon/rounding.h"

static size_t place(size_t channel)
{
    return channel;
}

TEMPLATE void store_sums(int32_t *to, const total sums[PARTS])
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
