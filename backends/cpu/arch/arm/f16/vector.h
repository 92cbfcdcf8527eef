/* The vector layer of ARMv8.2's half arithmetic. portable/vector.h says what each function does. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_F16_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_ARM_F16_VECTOR_H

#include <arm_neon.h>
#include <stddef.h>
#include <string.h>

#define LANES 8
#define REGISTERS 32
#define VEC_HOLDS_HALVES

typedef float16_t scalar;
typedef float16x8_t vec;
typedef int16x8_t vec_bits;

static inline vec vec_splat(scalar x)
{
    return vdupq_n_f16(x);
}

static inline vec vec_load(const scalar *from)
{
    return vld1q_f16(from);
}

static inline void vec_store(scalar *to, vec v)
{
    vst1q_f16(to, v);
}

/* Parts go through two words, the last elements first, so that nothing spills to the stack. */
static inline vec vec_load_part(const scalar *from, size_t count)
{
    uint64_t first = 0, rest = 0;
    if (count & 1) {
        uint16_t one;
        memcpy(&one, from + count - 1, sizeof one);
        rest = one;
    }
    if (count & 2) {
        uint32_t two;
        memcpy(&two, from + (count & 4), sizeof two);
        rest = rest << 32 | two;
    }
    if (count & 4)
        memcpy(&first, from, sizeof first);
    return (vec)(count & 4 ? (uint64x2_t){first, rest} : (uint64x2_t){rest, 0});
}

static inline void vec_store_part(scalar *to, vec v, size_t count)
{
    uint64_t rest = ((uint64x2_t)v)[0];
    if (count & 4) {
        memcpy(to, &rest, 4 * sizeof *to);
        rest = ((uint64x2_t)v)[1];
        to += 4;
    }
    if (count & 2) {
        memcpy(to, &rest, 2 * sizeof *to);
        rest >>= 32;
        to += 2;
    }
    if (count & 1)
        memcpy(to, &rest, sizeof *to);
}

static inline vec vec_add(vec a, vec b)
{
    return vaddq_f16(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return vsubq_f16(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return vmulq_f16(a, b);
}

static inline vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f16(c, a, b);
}

/* As in neon/vector.h. */
#define VEC_HAS_FMA_IN_ORDER
static inline vec vec_fma_in_order(vec a, vec b, vec c)
{
    __asm__ volatile("fmla %0.8h, %1.8h, %2.8h" : "+w"(c) : "w"(a), "w"(b));
    return c;
}

static inline vec vec_min(vec a, vec b)
{
    return vminq_f16(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return vmaxq_f16(a, b);
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return vmaxq_f16(a, b);
}

static inline vec vec_div(vec a, vec b)
{
    return vdivq_f16(a, b);
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return vbslq_f16(vcltq_f16(a, b), yes, no);
}

static inline vec vec_permute(vec v, vec_bits from)
{
    vec_bits bytes = from * 0x0202 + 0x0100;
    return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)bytes);
}

/* Three perfect shuffles of the rows. */
static inline void vec_transpose(vec rows[LANES])
{
    _Pragma("GCC unroll 3") for (int round = 0; round < 3; round++)
    {
        vec zipped[LANES];
        _Pragma("GCC unroll 4") for (size_t i = 0; i < LANES / 2; i++)
        {
            zipped[2 * i] = vzip1q_f16(rows[i], rows[i + LANES / 2]);
            zipped[2 * i + 1] = vzip2q_f16(rows[i], rows[i + LANES / 2]);
        }
        _Pragma("GCC unroll 8") for (size_t i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}

/* The lanes of a vector as f32, for sums that grow long. */
typedef struct wide_vec {
    float32x4_t low, high;
} wide_vec;

static inline wide_vec wide_add(wide_vec total, vec v)
{
    return (wide_vec){vaddq_f32(total.low, vcvt_f32_f16(vget_low_f16(v))),
                      vaddq_f32(total.high, vcvt_high_f32_f16(v))};
}

static inline vec wide_round(wide_vec total)
{
    return vcvt_high_f16_f32(vcvt_f16_f32(total.low), total.high);
}

/* In assembly for the reason that neon/vector.h gives. The factor must be in v0 to v15. */
#define FMA_LANE(number)                                                                           \
    if (lane == (number))                                                                          \
    __asm__("fmla %0.8h, %1.8h, %2.h[" #number "]" : "+w"(c) : "w"(a), "x"(b))

#define VEC_HAS_FMA_LANE
static inline __attribute__((always_inline)) vec vec_fma_lane(vec a, vec b, int lane, vec c)
{
    FMA_LANE(0);
    FMA_LANE(1);
    FMA_LANE(2);
    FMA_LANE(3);
    FMA_LANE(4);
    FMA_LANE(5);
    FMA_LANE(6);
    FMA_LANE(7);
    return c;
}

#endif
