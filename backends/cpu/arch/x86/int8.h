/* The primitives of quantised depthwise convolution on 256 bits. A cell holds two taps as i16,
 * whose products never saturate. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_INT8_H
#define ACL_BACKENDS_CPU_ARCH_X86_INT8_H

#include <immintrin.h>

#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "backends/cpu/ukernels/template.h"

#define BLOCK 16
#define PARTS 2
#define CELL_TAPS 2
#define ELEMENT_BYTES 2

typedef __m256i elements, cell, total;

/* Unpacking deals the channels to the two parts in fours, and packing puts them back. */
static size_t place(size_t channel)
{
    return channel / 4 % 2 * 8 + channel / 8 * 4 + channel % 4;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from)) ^ _mm256_set1_epi16(flip);
}

TEMPLATE elements load_words(const void *from)
{
    return _mm256_loadu_si256(from);
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    _mm256_storeu_si256((__m256i *)to, _mm256_unpacklo_epi16(taps[0], taps[1]));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_unpackhi_epi16(taps[0], taps[1]));
}

/* The compiler would load it again for each use, and loads are as scarce as multiplications. */
TEMPLATE cell load_cell(const char *from)
{
    cell loaded = load_words(from);
    __asm__("" : "+x"(loaded));
    return loaded;
}

TEMPLATE total load_total(const char *from)
{
    return load_words(from);
}

TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
#ifdef DEPTHWISE_USES_VNNI
    return _mm256_dpwssd_avx_epi32(sums, x, weights);
#else
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(x, weights));
    __asm__("" : "+x"(sums)); /* or the additions are reordered, and their operands spill */
    return sums;
#endif
}

TEMPLATE void store_sums(int32_t *to, const total sums[PARTS])
{
    _mm256_storeu_si256((__m256i *)to, _mm256_permute2x128_si256(sums[0], sums[1], 0x20));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_permute2x128_si256(sums[0], sums[1], 0x31));
}

typedef struct byte_range {
    __m256i lift, range, low;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){_mm256_set1_epi16(job->lift), _mm256_set1_epi8((char)job->range),
                        _mm256_set1_epi8((char)job->low)};
}

TEMPLATE __m256i scale_part(total sums, const float *multipliers)
{
    return _mm256_cvtps_epi32(_mm256_cvtepi32_ps(sums) * _mm256_loadu_ps(multipliers));
}

TEMPLATE __m256i scale(const total sums[PARTS], const float *multipliers, const byte_range *range)
{
    const __m256i steps = _mm256_packs_epi32(scale_part(sums[0], multipliers),
                                             scale_part(sums[1], multipliers + BLOCK / PARTS));
    return _mm256_adds_epi16(steps, range->lift);
}

TEMPLATE void store_two(uint8_t *first, uint8_t *second, __m256i a, __m256i b,
                        const byte_range *range)
{
    const __m256i clamped = _mm256_min_epu8(_mm256_packus_epi16(a, b), range->range);
    const __m256i bytes = _mm256_permute4x64_epi64(_mm256_add_epi8(clamped, range->low), 0xd8);
    _mm_storeu_si128((__m128i *)first, _mm256_castsi256_si128(bytes));
    _mm_storeu_si128((__m128i *)second, _mm256_extracti128_si256(bytes, 1));
}

#include "backends/cpu/ukernels/int8/depthwise.h"

#endif
