/* round_to_bytes() for the 8-bit products on 256 bits. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX2_LOWP_BYTES_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX2_LOWP_BYTES_H

#include "backends/cpu/ukernels/int8/gemm_tile.h"

/* The packs saturate, so the clamp can wait until there are 32 results to a vector. They work
 * within each half, which the permutation undoes. */
TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    __m256i words[2];
    UNROLLED (size_t i = 0; i < 2; i++) {
        words[i] = _mm256_packs_epi32(_mm256_cvtps_epi32(steps[2 * i]),
                                      _mm256_cvtps_epi32(steps[2 * i + 1]));
        words[i] = _mm256_adds_epi16(words[i], _mm256_set1_epi16((short)rounding.zero_point));
    }
    __m256i bytes = _mm256_packus_epi16(words[0], words[1]);
    bytes = _mm256_max_epu8(bytes, _mm256_set1_epi8((char)rounding.low));
    bytes = _mm256_min_epu8(bytes, _mm256_set1_epi8((char)rounding.high));
    return (vec_bytes)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

#endif
