/* The vector layers of AVX2 with FMA, and of AVX-512. Whoever includes this defines VECTOR_BITS as
 * 256 or 512. portable/vector.h says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_X86_VECTOR_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

/* MM() and SI() name the intrinsics that both widths have. */
#if VECTOR_BITS == 256
#define LANES 8
#define REGISTERS 16
#define MM(name) _mm256_##name
#define SI(name) _mm256_##name##_si256
typedef __m256i vec_int;
#else
#define LANES 16
#define REGISTERS 32
#define MM(name) _mm512_##name
#define SI(name) _mm512_##name##_si512
typedef __m512i vec_int;
#endif
#define VEC_CONVERTS_F16

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t vec_bits __attribute__((vector_size(4 * LANES)));
typedef uint8_t vec_bytes __attribute__((vector_size(4 * LANES)));
typedef uint16_t vec_shorts __attribute__((vector_size(4 * LANES)));

static inline vec vec_splat(float x)
{
    return MM(set1_ps)(x);
}

static inline vec vec_load(const float *from)
{
    return MM(loadu_ps)(from);
}

static inline void vec_store(float *to, vec v)
{
    MM(storeu_ps)(to, v);
}

static inline vec vec_sqrt(vec x)
{
    return MM(sqrt_ps)(x);
}

static inline vec vec_add(vec a, vec b)
{
    return MM(add_ps)(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return MM(sub_ps)(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return MM(mul_ps)(a, b);
}

static inline vec vec_div(vec a, vec b)
{
    return MM(div_ps)(a, b);
}

static inline vec vec_fma(vec a, vec b, vec c)
{
    return MM(fmadd_ps)(a, b, c);
}

static inline vec vec_min(vec a, vec b)
{
    return MM(min_ps)(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return MM(max_ps)(a, b);
}

#if VECTOR_BITS == 256

/* Both go piece by piece: AMD's masked stores are slow, and its masked loads are allowed to fault
 * on the lanes that they skip. */
static inline __m128 load_up_to_three(const float *from, size_t count)
{
    if (count < 2)
        return count ? _mm_load_ss(from) : _mm_setzero_ps();
    __m128 pair = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)from));
    return count == 2 ? pair : _mm_movelh_ps(pair, _mm_load_ss(from + 2));
}

static inline vec vec_load_part(const float *from, size_t count)
{
    if (count < 4)
        return _mm256_set_m128(_mm_setzero_ps(), load_up_to_three(from, count));
    return _mm256_set_m128(load_up_to_three(from + 4, count - 4), _mm_loadu_ps(from));
}

static inline void vec_store_part(float *to, vec v, size_t count)
{
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(v, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storel_epi64((__m128i *)to, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1)
        _mm_store_ss(to, rest);
}

static inline vec_bits vec_load_u8(const uint8_t *from)
{
    return (vec_bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

static inline vec vec_load_f16(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

static inline void vec_store_f16(uint16_t *to, vec v)
{
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

static inline vec_bits vec_load_u16(const uint16_t *from)
{
    return (vec_bits)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
}

static inline __m128i narrow_to_u16(vec_bits v)
{
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)v),
                            _mm256_extracti128_si256((__m256i)v, 1));
}

static inline void vec_store_u8(uint8_t *to, vec_bits v)
{
    const __m128i words = narrow_to_u16(v);
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
}

static inline void vec_store_u16(uint16_t *to, vec_bits v)
{
    _mm_storeu_si128((__m128i *)to, narrow_to_u16(v));
}

/* The result takes c's register. Given the intrinsic, GCC moves sums from register to register, and
 * spills when all are in use. */
#define VEC_HAS_FMA_IN_PLACE
static inline vec vec_fma_in_place(vec a, vec b, vec c)
{
    __asm__("vfmadd231ps %1, %2, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

static inline vec vec_permute(vec v, vec_bits from)
{
    return _mm256_permutevar8x32_ps(v, (__m256i)from);
}

static inline vec vec_add_pairs(vec a, vec b)
{
    return (vec)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8);
}

/* Transposes the 4 by 4 blocks, and then swaps the two that are off the diagonal. */
static inline void vec_transpose(vec rows[LANES])
{
    vec blocks[LANES];
#pragma GCC unroll 2
    for (int i = 0; i < LANES; i += 4) {
        vec low_ab = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        vec high_ab = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        vec low_cd = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        vec high_cd = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        blocks[i] = _mm256_shuffle_ps(low_ab, low_cd, 0x44);
        blocks[i + 1] = _mm256_shuffle_ps(low_ab, low_cd, 0xee);
        blocks[i + 2] = _mm256_shuffle_ps(high_ab, high_cd, 0x44);
        blocks[i + 3] = _mm256_shuffle_ps(high_ab, high_cd, 0xee);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(blocks[i], blocks[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(blocks[i], blocks[i + 4], 0x31);
    }
}

#else

static inline vec vec_load_part(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

static inline void vec_store_part(float *to, vec v, size_t count)
{
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
}

static inline vec_bits vec_load_u8(const uint8_t *from)
{
    return (vec_bits)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

static inline vec vec_load_f16(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

static inline void vec_store_f16(uint16_t *to, vec v)
{
    _mm256_storeu_si256((__m256i *)to,
                        _mm512_maskz_cvtps_ph(UINT16_MAX, v, _MM_FROUND_TO_NEAREST_INT));
}

static inline vec_bits vec_load_u16(const uint16_t *from)
{
    return (vec_bits)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
}

static inline void vec_store_u8(uint8_t *to, vec_bits v)
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

static inline void vec_store_u16(uint16_t *to, vec_bits v)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16((__m512i)v));
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

/* x * 2^n */
#define VEC_HAS_SCALE
static inline vec vec_scale(vec x, vec n)
{
    return _mm512_scalef_ps(x, n);
}

static inline vec vec_permute(vec v, vec_bits from)
{
    return _mm512_permutexvar_ps((__m512i)from, v);
}

static inline vec vec_add_pairs(vec a, vec b)
{
    const vec_bits even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    return _mm512_permutex2var_ps(a, (__m512i)even, b) +
           _mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
}

/* Interleaving the upper rows with the lower ones, four times over, is a transposition. */
static inline void vec_transpose(vec rows[LANES])
{
    const vec_bits low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    const vec_bits high = low + 8;
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        vec mixed[LANES];
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            mixed[2 * i] = _mm512_permutex2var_ps(rows[i], (__m512i)low, rows[i + 8]);
            mixed[2 * i + 1] = _mm512_permutex2var_ps(rows[i], (__m512i)high, rows[i + 8]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

#endif

#endif
