/* The vector layer of AVX2 with FMA. portable/vector.h says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_X86_VECTOR_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define LANES 8
#define REGISTERS 16

typedef float vec __attribute__((vector_size(32)));
typedef int32_t vec_bits __attribute__((vector_size(32)));

static inline vec vec_splat(float x)
{
    return _mm256_set1_ps(x);
}

static inline vec vec_load(const float *from)
{
    return _mm256_loadu_ps(from);
}

static inline void vec_store(float *to, vec v)
{
    _mm256_storeu_ps(to, v);
}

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

static inline vec vec_sqrt(vec x)
{
    return _mm256_sqrt_ps(x);
}

static inline vec_bits vec_load_u8(const uint8_t *from)
{
    return (vec_bits)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

#ifdef __F16C__
#define VEC_CONVERTS_HALVES
static inline vec vec_load_f16(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

static inline void vec_store_f16(uint16_t *to, vec v)
{
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
#endif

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

static inline vec vec_add(vec a, vec b)
{
    return _mm256_add_ps(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return _mm256_sub_ps(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return _mm256_mul_ps(a, b);
}

static inline vec vec_div(vec a, vec b)
{
    return _mm256_div_ps(a, b);
}

static inline vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

/* The result takes c's register. Given the intrinsic, GCC moves sums from register to register, and
 * spills when all are in use. */
#define VEC_HAS_FMA_IN_PLACE
static inline vec vec_fma_in_place(vec a, vec b, vec c)
{
    __asm__("vfmadd231ps %1, %2, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

static inline vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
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

#endif
