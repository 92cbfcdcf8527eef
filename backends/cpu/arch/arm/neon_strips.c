/* The micro-kernels on strips, compiled for NEON. */

#include "backends/cpu/arch/arm/strips.h"
#include "backends/cpu/ukernels/strips/floats.h"

/* 2 by 16: 8 float sums, and 8 pairs of integer ones at once or in turn. */
#define BLOCK_INSTRUCTION "smlal"
#define BLOCK_ROWS 2
#define VECTORS_AT_ONCE (REGISTERS / 8)
#define DOTS_DEPEND_ON_BITS

/* Each half has two columns. The products of 4-bit codes fit 16 bits for a whole step, so they keep
 * a lane for each element of a quad. Those of 8-bit ones are added in pairs as they come. */
typedef struct dots {
    int32x4_t halves[2];
} dots;

TEMPLATE dots begin_dots(int bits, vec_bits start)
{
    (void)bits;
    (void)start;
    return (dots){0};
}

TEMPLATE dots add_dots(int bits, dots sums, vec_bytes codes, const int8_t *a, size_t quad)
{
    const int8x16_t factors = (int8x16_t)vld1q_dup_s32((const int32_t *)a + quad),
                    b = (int8x16_t)codes;
    UNROLLED (int half = 0; half < 2; half++) {
        const int8x8_t x = half ? vget_high_s8(b) : vget_low_s8(b);
        const int8x8_t y = half ? vget_high_s8(factors) : vget_low_s8(factors);
        if (bits == 8)
            sums.halves[half] =
                quad ? vpadalq_s16(sums.halves[half], vmull_s8(x, y)) : vpaddlq_s16(vmull_s8(x, y));
        else
            sums.halves[half] =
                (int32x4_t)(quad ? vmlal_s8((int16x8_t)sums.halves[half], x, y) : vmull_s8(x, y));
        __asm__ volatile("" : "+w"(sums.halves[half])); /* or the compiler reorders, and spills */
    }
    return sums;
}

/* Two lanes of 16 bits still fit one. */
TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
    const int32x4_t low = sums.halves[0], high = sums.halves[1];
#ifdef __aarch64__
    return bits == 4 ? vpadalq_s16(start, vpaddq_s16((int16x8_t)low, (int16x8_t)high))
                     : vpaddq_s32(low, high) + start;
#else
    const int32x4_t first = bits == 4 ? vpaddlq_s16((int16x8_t)low) : low;
    const int32x4_t second = bits == 4 ? vpaddlq_s16((int16x8_t)high) : high;
    return vcombine_s32(vpadd_s32(vget_low_s32(first), vget_high_s32(first)),
                        vpadd_s32(vget_low_s32(second), vget_high_s32(second))) +
           start;
#endif
}

#include "backends/cpu/ukernels/strips/blocks.h"

const acl_cpu_isa acl_cpu_neon_strips = {.strips = &strip_kernels, .blocks = &block_kernels};
