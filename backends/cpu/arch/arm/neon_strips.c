/* The micro-kernels on strips, compiled for NEON. */

#include "backends/cpu/arch/arm/strips.h"
#include "backends/cpu/ukernels/strips/floats.h"

/* 2 by 16: 8 float sums, and pairs of integer ones for a vector or two at a time. */
#define BLOCK_INSTRUCTION "smlal"
#define BLOCK_ROWS 2
#define VECTORS_AT_ONCE (REGISTERS / 16)
#define QUADS_AT_ONCE 2
#define DOTS_DEPEND_ON_BITS
#define STARTS_LAST true

/* Each half has two columns. The products of 4-bit codes fit 16 bits for a whole step, so they keep
 * a lane for each element of a quad. Those of 8-bit ones fit for two quads, and are then widened.
 */
typedef struct dots {
    int32x4_t halves[2];
} dots;

TEMPLATE dots begin_dots(vec_bits start)
{
    (void)start;
    return (dots){0};
}

/* Adds the products of one half of two vectors of bytes, unless they are the first. */
TEMPLATE int16x8_t add_half(bool is_first, int16x8_t sums, int half, vec_bytes codes, int8x16_t a)
{
    const int8x16_t b = (int8x16_t)codes;
#ifdef __aarch64__
    if (half)
        return is_first ? vmull_high_s8(b, a) : vmlal_high_s8(sums, b, a);
#endif
    const int8x8_t x = half ? vget_high_s8(b) : vget_low_s8(b);
    return is_first ? vmull_s8(x, vget_low_s8(a)) : vmlal_s8(sums, x, vget_low_s8(a));
}

TEMPLATE int8x16_t spread_quad(const int8_t *a, size_t quad)
{
    int32_t factors;
    memcpy(&factors, a + quad * QUAD, sizeof factors);
    return (int8x16_t)vdupq_n_s32(factors);
}

TEMPLATE dots add_dots(int bits, dots sums, const vec_bytes *codes, const int8_t *a, size_t quad)
{
    UNROLLED (int half = 0; half < 2; half++) {
        int16x8_t products = (int16x8_t)sums.halves[half];
        UNROLLED (size_t i = 0; i < QUADS_AT_ONCE; i++)
            products = add_half(i == 0 && (bits == 8 || quad == 0), products, half, codes[i],
                                spread_quad(a, quad + i));
        sums.halves[half] = bits == 4 ? (int32x4_t)products
                            : quad    ? vpadalq_s16(sums.halves[half], products)
                                      : vpaddlq_s16(products);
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
