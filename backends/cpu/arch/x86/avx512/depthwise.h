/* The primitives of quantised depthwise convolution on 512 bits. A cell holds two taps as i16,
 * whose products never saturate. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX512_DEPTHWISE_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX512_DEPTHWISE_H

#include <immintrin.h>

#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "backends/cpu/ukernels/template.h"

#define BLOCK 32
#define PARTS 2
#define CELL_TAPS 2
#define ELEMENT_BYTES 2

typedef __m512i elements, cell, total;

/* Unpacking deals the channels to the two parts in fours, and packing puts them back. */
static size_t place(size_t channel)
{
    return channel / 4 % 2 * 16 + channel / 8 * 4 + channel % 4;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    return _mm512_xor_si512(_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from)),
                            _mm512_set1_epi16(flip));
}

TEMPLATE elements load_words(const void *from)
{
    return _mm512_loadu_si512(from);
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    _mm512_storeu_si512(to, _mm512_unpacklo_epi16(taps[0], taps[1]));
    _mm512_storeu_si512(to + sizeof(cell), _mm512_unpackhi_epi16(taps[0], taps[1]));
}

TEMPLATE cell load_cell(const char *from)
{
    return load_words(from);
}

TEMPLATE total load_total(const char *from)
{
    return load_words(from);
}

TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
#ifdef DEPTHWISE_USES_VNNI
    return _mm512_dpwssd_epi32(sums, x, weights);
#else
    return _mm512_add_epi32(sums, _mm512_madd_epi16(x, weights));
#endif
}

TEMPLATE void store_sums(int32_t *to, const total sums[PARTS])
{
    const __m512i first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    const __m512i second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
    _mm512_storeu_si512(to, _mm512_permutex2var_epi64(sums[0], first, sums[1]));
    _mm512_storeu_si512(to + BLOCK / PARTS, _mm512_permutex2var_epi64(sums[0], second, sums[1]));
}

typedef struct byte_range {
    __m512i lift, range, low;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){_mm512_set1_epi16(job->lift), _mm512_set1_epi8((char)job->range),
                        _mm512_set1_epi8((char)job->low)};
}

TEMPLATE __m512i scale_part(total sums, const float *multipliers)
{
    return _mm512_cvtps_epi32(
        _mm512_mul_ps(_mm512_cvtepi32_ps(sums), _mm512_loadu_ps(multipliers)));
}

TEMPLATE __m512i scale(const total sums[PARTS], const float *multipliers, const byte_range *range)
{
    const __m512i steps = _mm512_packs_epi32(scale_part(sums[0], multipliers),
                                             scale_part(sums[1], multipliers + BLOCK / PARTS));
    return _mm512_adds_epi16(steps, range->lift);
}

TEMPLATE void store_two(uint8_t *first, uint8_t *second, __m512i a, __m512i b,
                        const byte_range *range)
{
    const __m512i clamped = _mm512_min_epu8(_mm512_packus_epi16(a, b), range->range);
    const __m512i bytes = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                                   _mm512_add_epi8(clamped, range->low));
    _mm256_storeu_si256((__m256i *)first, _mm512_castsi512_si256(bytes));
    _mm256_storeu_si256((__m256i *)second, _mm512_extracti64x4_epi64(bytes, 1));
}

#include "backends/cpu/ukernels/int8/depthwise.h"

#endif
