/* The products of codes and bytes on x86, for either width, and with USES_VNNI or without. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_STRIPS_H
#define ACL_BACKENDS_CPU_ARCH_X86_STRIPS_H

#include "backends/cpu/arch/x86/vector.h"
#include "backends/cpu/ukernels/strips/common.h"

#define BLOCK_VECTORS 2
#define VECTORS_AT_ONCE 2

typedef vec_bits dots;

TEMPLATE vec_int spread_quad(const int8_t *a, size_t quad)
{
    int32_t bytes;
    memcpy(&bytes, a + quad * QUAD, sizeof bytes);
    return MM(set1_epi32)(bytes);
}

#ifdef USES_VNNI

#define BLOCK_INSTRUCTION "vpdpbusd"

TEMPLATE dots begin_dots(vec_bits start)
{
    return start;
}

/* Volatile, or the compiler finishes one sum after another, and holds all of B for that. */
TEMPLATE dots add_dots(int bits, dots sums, const vec_bytes *codes, const int8_t *a, size_t quad)
{
    (void)bits;
#if VECTOR_BITS == 256
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0"
                     : "+x"(sums)
                     : "x"(*codes), "x"(spread_quad(a, quad)));
#else
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(*codes), "v"(spread_quad(a, quad)));
#endif
    return sums;
}

TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
    (void)bits;
    (void)start;
    return sums;
}

#else

/* Sums of 4-bit codes fit 16 bits for a whole step. Those of 8-bit ones fit for one pair, once a
 * code's sign has moved to its factor. */
#define BLOCK_INSTRUCTION "vpmaddubsw"
#define TAKES_SIGNED_CODES
#define DOTS_DEPEND_ON_BITS
#define STARTS_LAST true

TEMPLATE dots begin_dots(vec_bits start)
{
    (void)start;
    return (dots){0};
}

TEMPLATE dots add_dots(int bits, dots sums, const vec_bytes *codes, const int8_t *a, size_t quad)
{
    const vec_int b = (vec_int)*codes, factors = spread_quad(a, quad);
    if (bits == 4)
        sums = (dots)MM(add_epi16)((vec_int)sums, MM(maddubs_epi16)(b, factors));
    else
        sums += (dots)MM(madd_epi16)(MM(maddubs_epi16)(MM(abs_epi8)(b), MM(sign_epi8)(factors, b)),
                                     MM(set1_epi16)(1));
    __asm__ volatile("" : "+x"(sums)); /* or the compiler holds products back, and spills */
    return sums;
}

TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
    return bits == 4 ? (vec_bits)MM(madd_epi16)((vec_int)sums, MM(set1_epi16)(1)) + start : sums;
}

#endif

#include "backends/cpu/ukernels/strips/blocks.h"

#endif
