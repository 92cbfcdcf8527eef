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
    int16x8_t narrow[2];
    int32x4_t wide[2];
} dots;

TEMPLATE dots begin_dots(vec_bits start)
{
    (void)start;
    return (dots){0};
}

/* Adds the products of one half of two vectors of bytes, unless they are the first. */
TEMPLATE int16x8_t add_half(bool is_first, int16x8_t sums, int half, vec_bytes codes, int8x16_t a)
{
#ifdef __aarch64__ /* volatile, or the compiler finishes one sum after another, and spills */
    if (is_first && half)
        __asm__ volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(sums) : "w"(codes), "w"(a));
    else if (is_first)
        __asm__ volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(sums) : "w"(codes), "w"(a));
    else if (half)
        __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(sums) : "w"(codes), "w"(a));
    else
        __asm__ volatile("smlal %0.8h, %1.8b, %2.8b" : "+w"(sums) : "w"(codes), "w"(a));
    return sums;
#else
    const int8x8_t x = half ? vget_high_s8((int8x16_t)codes) : vget_low_s8((int8x16_t)codes);
    return is_first ? vmull_s8(x, vget_low_s8(a)) : vmlal_s8(sums, x, vget_low_s8(a));
#endif
}

TEMPLATE int32x4_t add_pairs(bool is_first, int32x4_t sums, int16x8_t products)
{
#ifdef __aarch64__ /* likewise */
    if (is_first)
        __asm__ volatile("saddlp %0.4s, %1.8h" : "=w"(sums) : "w"(products));
    else
        __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(sums) : "w"(products));
    return sums;
#else
    return is_first ? vpaddlq_s16(products) : vpadalq_s16(sums, products);
#endif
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
        UNROLLED (size_t i = 0; i < QUADS_AT_ONCE; i++)
            sums.narrow[half] = add_half(i == 0 && (bits == 8 || quad == 0), sums.narrow[half],
                                         half, codes[i], spread_quad(a, quad + i));
        if (bits == 8)
            sums.wide[half] = add_pairs(quad == 0, sums.wide[half], sums.narrow[half]);
    }
    return sums;
}

/* Two lanes of 16 bits still fit one. */
TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
#ifdef __aarch64__
    return bits == 4 ? vpadalq_s16(start, vpaddq_s16(sums.narrow[0], sums.narrow[1]))
                     : vpaddq_s32(sums.wide[0], sums.wide[1]) + start;
#else
    int32x2_t pairs[2];
    UNROLLED (int half = 0; half < 2; half++) {
        const int32x4_t wide = bits == 4 ? vpaddlq_s16(sums.narrow[half]) : sums.wide[half];
        pairs[half] = vpadd_s32(vget_low_s32(wide), vget_high_s32(wide));
    }
    return vcombine_s32(pairs[0], pairs[1]) + start;
#endif
}

#include "backends/cpu/ukernels/strips/blocks.h"

const acl_cpu_isa acl_cpu_neon_strips = {.strips = &strip_kernels, .blocks = &block_kernels};
