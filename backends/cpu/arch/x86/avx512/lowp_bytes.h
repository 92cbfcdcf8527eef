/* round_to_bytes() for the 8-bit products on 512 bits. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX512_LOWP_BYTES_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX512_LOWP_BYTES_H

#include "backends/cpu/ukernels/int8/gemm_tile.h"

/* The packs saturate, so the clamp can wait until there are 64 results to a vector. They work
 * within each quarter, which the permutation undoes. */
TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    __m512i words[2];
    UNROLLED (size_t i = 0; i < 2; i++) {
        words[i] = _mm512_packs_epi32(_mm512_cvtps_epi32(steps[2 * i]),
                                      _mm512_cvtps_epi32(steps[2 * i + 1]));
        words[i] = _mm512_adds_epi16(words[i], _mm512_set1_epi16((short)rounding.zero_point));
    }
    __m512i bytes = _mm512_packus_epi16(words[0], words[1]);
    bytes = _mm512_max_epu8(bytes, _mm512_set1_epi8((char)rounding.low));
    bytes = _mm512_min_epu8(bytes, _mm512_set1_epi8((char)rounding.high));
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return (vec_bytes)_mm512_permutexvar_epi32(order, bytes);
}

#endif
