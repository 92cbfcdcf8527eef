/* The int8 primitives of x86, for either width, and with USES_VNNI or without. It instantiates the
 * GEMM and depthwise convolution. arch/portable/portable.c says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_INT8_H
#define ACL_BACKENDS_CPU_ARCH_X86_INT8_H

#include "backends/cpu/arch/x86/vector.h"

#if VECTOR_BITS == 256

static inline vec_shorts shorts_load_bytes(const uint8_t *from)
{
    return (vec_shorts)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
}

static inline void shorts_widen(vec_shorts v, vec_bits halves[2])
{
    halves[0] = (vec_bits)_mm256_cvtepu16_epi32(_mm256_castsi256_si128((__m256i)v));
    halves[1] = (vec_bits)_mm256_cvtepu16_epi32(_mm256_extracti128_si256((__m256i)v, 1));
}

static inline unsigned shorts_least(vec_shorts v)
{
    const __m128i half =
        _mm_min_epu16(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(half));
}

static inline vec_bytes bytes_load_row(const uint8_t *from)
{
    return (vec_bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from));
}

/* Packing works within each 128 bits, which leaves groups of four bytes out of order. */
static inline vec_bytes restore_order(vec_int packed)
{
    return (vec_bytes)_mm256_permutevar8x32_epi32(packed,
                                                  (vec_int)(vec_bits){0, 4, 1, 5, 2, 6, 3, 7});
}

#else

static inline vec_shorts shorts_load_bytes(const uint8_t *from)
{
    return (vec_shorts)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
}

static inline void shorts_widen(vec_shorts v, vec_bits halves[2])
{
    halves[0] = (vec_bits)_mm512_cvtepu16_epi32(_mm512_castsi512_si256((__m512i)v));
    halves[1] = (vec_bits)_mm512_cvtepu16_epi32(_mm512_extracti64x4_epi64((__m512i)v, 1));
}

static inline unsigned shorts_least(vec_shorts v)
{
    const __m256i half = _mm256_min_epu16(_mm512_castsi512_si256((__m512i)v),
                                          _mm512_extracti64x4_epi64((__m512i)v, 1));
    const __m128i quarter =
        _mm_min_epu16(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(quarter));
}

static inline vec_bytes bytes_load_row(const uint8_t *from)
{
    return (vec_bytes)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)from));
}

static inline vec_bytes restore_order(vec_int packed)
{
    const vec_bits order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vec_bytes)_mm512_permutexvar_epi32((vec_int)order, packed);
}

#endif

static inline vec_bytes bytes_max(vec_bytes a, vec_bytes b)
{
    return (vec_bytes)MM(max_epu8)((vec_int)a, (vec_int)b);
}

static inline vec_bytes bytes_min(vec_bytes a, vec_bytes b)
{
    return (vec_bytes)MM(min_epu8)((vec_int)a, (vec_int)b);
}

static inline vec_shorts shorts_min(vec_shorts a, vec_shorts b)
{
    return (vec_shorts)MM(min_epu16)((vec_int)a, (vec_int)b);
}

static inline vec vec_from_integers(vec_bits v)
{
    return MM(cvtepi32_ps)((vec_int)v);
}

static inline void bytes_load_widened(const uint8_t *from, vec_bits quarters[4])
{
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        quarters[i] = vec_load_u8(from + i * LANES);
}

/* Saturates. The steps are within the range of i32. */
static inline vec_bytes round_and_pack(vec a, vec b, vec c, vec d, int zero_point)
{
    const vec_int zero = MM(set1_epi16)((short)zero_point);
    const vec_int low =
        MM(adds_epi16)(MM(packs_epi32)(MM(cvtps_epi32)(a), MM(cvtps_epi32)(b)), zero);
    const vec_int high =
        MM(adds_epi16)(MM(packs_epi32)(MM(cvtps_epi32)(c), MM(cvtps_epi32)(d)), zero);
    return restore_order(MM(packus_epi16)(low, high));
}

/* What is too large for an i32 would become the lowest. */
static inline vec_bytes bytes_round(const vec steps[4], uint8_t zero_point)
{
    const vec most = vec_splat(256);
    return round_and_pack(vec_min(steps[0], most), vec_min(steps[1], most), vec_min(steps[2], most),
                          vec_min(steps[3], most), zero_point);
}

#define BYTES_LOOK_UP

/* A shuffle looks in a row of 16 bytes, and gives 0 for a negative index. In each half of the
 * table, a row is held XORed with the one before. An index that falls by 16 at each row then
 * gathers those up to its own, and all but that one cancel. */
typedef struct bytes_table {
    vec_bytes rows[16];
} bytes_table;

static inline void bytes_load_table(const uint8_t *table, bytes_table *loaded)
{
    vec_bytes previous = {0};
    for (size_t i = 0; i < 16; i++) {
        const vec_bytes row = bytes_load_row(table + 16 * i);
        loaded->rows[i] = i % 8 ? row ^ previous : row;
        previous = row;
    }
}

static inline vec_bytes bytes_look_up(const bytes_table *loaded, vec_bytes x)
{
    vec_bytes indices[2] = {x, x ^ 0x80};
    vec_bytes y = {0};
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++) {
        y ^= (vec_bytes)MM(shuffle_epi8)((vec_int)loaded->rows[i], (vec_int)indices[i / 8]);
        indices[i / 8] = (vec_bytes)MM(subs_epi8)((vec_int)indices[i / 8], MM(set1_epi8)(16));
    }
    return y;
}

/* The GEMM. Without VNNI it multiplies pairs of i16, because the product of bytes saturates. */
#ifdef USES_VNNI
#define GEMM_INSTRUCTION "vpdpbusd"
#define DEPTH_GROUP 4
#define A_BITS 8
#define A_IS_UNSIGNED
#else
#define GEMM_INSTRUCTION "vpmaddwd"
#define DEPTH_GROUP 2
#define A_BITS 16
#endif
#ifndef B_BITS
#define B_BITS A_BITS
#endif
#define BROADCASTS_A

#include "backends/cpu/ukernels/int8/gemm.h"

#if VECTOR_BITS == 256
#define VNNI(name) _mm256_##name##_avx_epi32
#else
#define VNNI(name) _mm512_##name##_epi32
#endif

TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b)
{
#ifdef USES_VNNI
    return (vec_sums)VNNI(dpbusd)((vec_int)sums, (vec_int)a, (vec_int)b);
#else
    sums += (vec_sums)MM(madd_epi16)((vec_int)a, (vec_int)b);
    __asm__("" : "+v"(sums)); /* or the compiler holds products back, and spills */
    return sums;
#endif
}

/* The packs saturate, so the clamp can wait until a vector is full of results. */
TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    const vec_bytes bytes =
        round_and_pack(steps[0], steps[1], steps[2], steps[3], rounding.zero_point);
    return bytes_min(bytes_max(bytes, (vec_bytes){0} + (uint8_t)rounding.low),
                     (vec_bytes){0} + (uint8_t)rounding.high);
}

/* Depthwise convolution. A cell holds two taps as i16, whose products never saturate. */
#define BLOCK (2 * LANES)
#define PARTS 2
#define CELL_TAPS 2
#define ELEMENT_BYTES 2

#include "backends/cpu/conv/depthwise_int8_ukernels.h"

typedef vec_int elements, cell, total;

/* Unpacking deals the channels to the two parts in fours, and packing puts them back. */
static size_t place(size_t channel)
{
    return channel / 4 % 2 * LANES + channel / 8 * 4 + channel % 4;
}

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    return (elements)shorts_load_bytes(from) ^ MM(set1_epi16)(flip);
}

TEMPLATE elements load_int16(const void *from)
{
    return SI(loadu)(from);
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    SI(storeu)((vec_int *)to, MM(unpacklo_epi16)(taps[0], taps[1]));
    SI(storeu)((vec_int *)to + 1, MM(unpackhi_epi16)(taps[0], taps[1]));
}

/* For AVX2 the compiler would load it again for each use, and loads are as scarce as
 * multiplications. */
TEMPLATE cell load_cell(const char *from)
{
    cell loaded = load_int16(from);
#if VECTOR_BITS == 256
    __asm__("" : "+x"(loaded));
#endif
    return loaded;
}

TEMPLATE total load_total(const char *from)
{
    return load_int16(from);
}

TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
#ifdef USES_VNNI
    return VNNI(dpwssd)(sums, x, weights);
#else
    sums = MM(add_epi32)(sums, MM(madd_epi16)(x, weights));
#if VECTOR_BITS == 256
    __asm__("" : "+x"(sums)); /* or the additions are reordered, and their operands spill */
#endif
    return sums;
#endif
}

typedef struct byte_range {
    vec_int lift, range, low;
} byte_range;

TEMPLATE byte_range byte_range_of(const acl_cell_window *job)
{
    return (byte_range){MM(set1_epi16)(job->lift), MM(set1_epi8)((char)job->range),
                        MM(set1_epi8)((char)job->low)};
}

TEMPLATE vec_int scale_part(total sums, const float *multipliers)
{
    return MM(cvtps_epi32)(MM(cvtepi32_ps)(sums) * MM(loadu_ps)(multipliers));
}

TEMPLATE vec_int scale(const total sums[PARTS], const float *multipliers, const byte_range *range)
{
    const vec_int steps = MM(packs_epi32)(scale_part(sums[0], multipliers),
                                          scale_part(sums[1], multipliers + BLOCK / PARTS));
    return MM(adds_epi16)(steps, range->lift);
}

#if VECTOR_BITS == 256

TEMPLATE void store_block_sums(int32_t *to, const total sums[PARTS])
{
    _mm256_storeu_si256((__m256i *)to, _mm256_permute2x128_si256(sums[0], sums[1], 0x20));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_permute2x128_si256(sums[0], sums[1], 0x31));
}

TEMPLATE void store_two(uint8_t *first, uint8_t *second, __m256i a, __m256i b,
                        const byte_range *range)
{
    const __m256i clamped = _mm256_min_epu8(_mm256_packus_epi16(a, b), range->range);
    const __m256i bytes = _mm256_permute4x64_epi64(_mm256_add_epi8(clamped, range->low), 0xd8);
    _mm_storeu_si128((__m128i *)first, _mm256_castsi256_si128(bytes));
    _mm_storeu_si128((__m128i *)second, _mm256_extracti128_si256(bytes, 1));
}

#else

TEMPLATE void store_block_sums(int32_t *to, const total sums[PARTS])
{
    const __m512i first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    const __m512i second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
    _mm512_storeu_si512(to, _mm512_permutex2var_epi64(sums[0], first, sums[1]));
    _mm512_storeu_si512(to + BLOCK / PARTS, _mm512_permutex2var_epi64(sums[0], second, sums[1]));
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

#endif

#include "backends/cpu/ukernels/int8/depthwise.h"

#endif
