/* add_dots() on pairs of words, because AVX2's product of bytes saturates. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX2_LOWP_WORDS_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX2_LOWP_WORDS_H

#include "backends/cpu/ukernels/int8/gemm_broadcast.h"

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
    sums += (vec_sums)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    __asm__("" : "+x"(sums)); /* or the compiler holds products back, and spills */
    return sums;
}

#endif
