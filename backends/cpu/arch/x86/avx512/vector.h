/* The vector layer of AVX-512. portable/vector.h says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_X86_AVX512_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_X86_AVX512_VECTOR_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define LANES 16
#define REGISTERS 32

typedef float vec __attribute__((vector_size(64)));
typedef int32_t vec_bits __attribute__((vector_size(64)));

static inline vec vec_splat(float x)
{
    return _mm512_set1_ps(x);
}

static inline vec vec_load(const float *from)
{
    return _mm512_loadu_ps(from);
}

static inline void vec_store(float *to, vec v)
{
    _mm512_storeu_ps(to, v);
}

static inline vec vec_load_part(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

static inline void vec_store_part(float *to, vec v, size_t count)
{
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
}

static inline vec vec_sqrt(vec x)
{
    return _mm512_sqrt_ps(x);
}

static inline vec_bits vec_load_u8(const uint8_t *from)
{
    return (vec_bits)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

#define VEC_CONVERTS_HALVES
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

static inline vec vec_add(vec a, vec b)
{
    return _mm512_add_ps(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return _mm512_sub_ps(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return _mm512_mul_ps(a, b);
}

static inline vec vec_div(vec a, vec b)
{
    return _mm512_div_ps(a, b);
}

static inline vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static inline vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
}

static inline vec vec_permute(vec v, vec_bits from)
{
    return _mm512_permutexvar_ps((__m512i)from, v);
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
