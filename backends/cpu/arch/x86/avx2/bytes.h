/* Vectors of bytes in AVX2. portable/bytes.h says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX2_BYTES_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX2_BYTES_H

#include "backends/cpu/arch/x86/vector.h"

typedef uint8_t vec_bytes __attribute__((vector_size(32)));
typedef uint16_t vec_shorts __attribute__((vector_size(32)));

static inline vec_bytes bytes_max(vec_bytes a, vec_bytes b)
{
    return (vec_bytes)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

static inline vec_bytes bytes_min(vec_bytes a, vec_bytes b)
{
    return (vec_bytes)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

static inline vec_shorts shorts_load_bytes(const uint8_t *from)
{
    return (vec_shorts)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
}

static inline void shorts_widen(vec_shorts v, vec_bits halves[2])
{
    halves[0] = (vec_bits)_mm256_cvtepu16_epi32(_mm256_castsi256_si128((__m256i)v));
    halves[1] = (vec_bits)_mm256_cvtepu16_epi32(_mm256_extracti128_si256((__m256i)v, 1));
}

static inline vec_shorts shorts_min(vec_shorts a, vec_shorts b)
{
    return (vec_shorts)_mm256_min_epu16((__m256i)a, (__m256i)b);
}

static inline unsigned shorts_least(vec_shorts v)
{
    const __m128i half =
        _mm_min_epu16(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(half));
}

static inline void bytes_load_widened(const uint8_t *from, vec_bits quarters[4])
{
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        quarters[i] =
            (vec_bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(from + i * LANES)));
}

static inline vec vec_from_integers(vec_bits v)
{
    return _mm256_cvtepi32_ps((__m256i)v);
}

/* What is too large for an i32 would become the lowest. */
static inline __m256i round_to_shorts(vec a, vec b, uint8_t zero_point)
{
    const vec most = vec_splat(256);
    const __m256i shorts = _mm256_packs_epi32(_mm256_cvtps_epi32(vec_min(a, most)),
                                              _mm256_cvtps_epi32(vec_min(b, most)));
    return _mm256_adds_epi16(shorts, _mm256_set1_epi16(zero_point));
}

/* Packing works within each 128 bits, which leaves groups of four bytes out of order. */
static inline vec_bytes bytes_round(const vec steps[4], uint8_t zero_point)
{
    const vec_bits order = {0, 4, 1, 5, 2, 6, 3, 7};
    const __m256i packed = _mm256_packus_epi16(round_to_shorts(steps[0], steps[1], zero_point),
                                               round_to_shorts(steps[2], steps[3], zero_point));
    return (vec_bytes)_mm256_permutevar8x32_epi32(packed, (__m256i)order);
}

static inline vec_bytes bytes_load_row(const uint8_t *from)
{
    return (vec_bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from));
}

static inline vec_bytes bytes_shuffle(vec_bytes row, vec_bytes indices)
{
    return (vec_bytes)_mm256_shuffle_epi8((__m256i)row, (__m256i)indices);
}

static inline vec_bytes bytes_fall_by_row(vec_bytes indices)
{
    return (vec_bytes)_mm256_subs_epi8((__m256i)indices, _mm256_set1_epi8(16));
}

#include "backends/cpu/ukernels/int8/shuffled_table.h"

#endif
