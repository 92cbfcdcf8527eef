/* The vector layer of NEON, for aarch64 and armv7. portable/vector.h describes each function. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_VECTOR_H
#define ACL_BACKENDS_CPU_ARCH_ARM_VECTOR_H

#include <arm_neon.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#define LANES 4

typedef float32x4_t vec;
typedef int32x4_t vec_bits;
typedef uint8x16_t vec_bytes;
typedef uint16x8_t vec_shorts;

static inline vec vec_splat(float x)
{
    return vdupq_n_f32(x);
}

static inline vec vec_load(const float *from)
{
    return vld1q_f32(from);
}

static inline void vec_store(float *to, vec v)
{
    vst1q_f32(to, v);
}

static inline vec vec_load_part(const float *from, size_t count)
{
    float32x2_t zero = vdup_n_f32(0);
    if (count == 1)
        return vcombine_f32(vld1_lane_f32(from, zero, 0), zero);
    return vcombine_f32(vld1_f32(from), count == 2 ? zero : vld1_lane_f32(from + 2, zero, 0));
}

static inline void vec_store_part(float *to, vec v, size_t count)
{
    float32x2_t rest = vget_low_f32(v);
    if (count & 2) {
        vst1_f32(to, rest);
        rest = vget_high_f32(v);
        to += 2;
    }
    if (count & 1)
        vst1_lane_f32(to, rest, 0);
}

static inline vec vec_sqrt(vec x)
{
#ifdef __aarch64__
    return vsqrtq_f32(x);
#else
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

static inline vec_bits vec_load_u8(const uint8_t *from)
{
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vec_bits)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(bytes))));
}

#ifdef __aarch64__
#define VEC_CONVERTS_F16
static inline vec vec_load_f16(const uint16_t *from)
{
    return vcvt_f32_f16((float16x4_t)vld1_u16(from));
}

static inline void vec_store_f16(uint16_t *to, vec v)
{
    vst1_u16(to, (uint16x4_t)vcvt_f16_f32(v));
}
#endif

static inline vec_bits vec_load_u16(const uint16_t *from)
{
    return (vec_bits)vmovl_u16(vld1_u16(from));
}

static inline void vec_store_u8(uint8_t *to, vec_bits v)
{
    const uint16x4_t words = vmovn_u32((uint32x4_t)v);
    const uint32_t bytes = vget_lane_u32((uint32x2_t)vmovn_u16(vcombine_u16(words, words)), 0);
    memcpy(to, &bytes, sizeof bytes);
}

static inline void vec_store_u16(uint16_t *to, vec_bits v)
{
    vst1_u16(to, vmovn_u32((uint32x4_t)v));
}

static inline vec vec_add(vec a, vec b)
{
    return vaddq_f32(a, b);
}

static inline vec vec_sub(vec a, vec b)
{
    return vsubq_f32(a, b);
}

static inline vec vec_mul(vec a, vec b)
{
    return vmulq_f32(a, b);
}

static inline vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}

static inline vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

static inline vec vec_max_or_nan(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

/* On armv7 this goes lane by lane, which keeps it exact. */
static inline vec vec_div(vec a, vec b)
{
    return a / b;
}

static inline vec vec_if_less(vec a, vec b, vec yes, vec no)
{
    return vbslq_f32(vcltq_f32(a, b), yes, no);
}

static inline vec vec_add_pairs(vec a, vec b)
{
#ifdef __aarch64__
    return vpaddq_f32(a, b);
#else
    const float32x4x2_t parted = vuzpq_f32(a, b);
    return parted.val[0] + parted.val[1];
#endif
}

static inline void vec_transpose(vec rows[LANES])
{
    float32x4x2_t ac = vzipq_f32(rows[0], rows[2]);
    float32x4x2_t bd = vzipq_f32(rows[1], rows[3]);
    float32x4x2_t low = vzipq_f32(ac.val[0], bd.val[0]);
    float32x4x2_t high = vzipq_f32(ac.val[1], bd.val[1]);
    rows[0] = low.val[0];
    rows[1] = low.val[1];
    rows[2] = high.val[0];
    rows[3] = high.val[1];
}

#ifdef __aarch64__

#define REGISTERS 32
/* Given the intrinsic, GCC moves sums from register to register, and spills when all are in use. */
#define FMA_LANE(a, b, lane, c)                                                                    \
    __asm__("fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(c) : "w"(a), "w"(b))

static inline vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

/* vec_fma(), where it is written and into c's register. */
#define VEC_HAS_FMA_IN_ORDER
static inline vec vec_fma_in_order(vec a, vec b, vec c)
{
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
    return c;
}

static inline vec vec_permute(vec v, vec_bits from)
{
    vec_bits bytes = from * 0x04040404 + 0x03020100;
    return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)bytes);
}

#else

#define REGISTERS 16
#define FMA_LANE(a, b, lane, c)                                                                    \
    ((c) = vmlaq_lane_f32(c, a, (lane) < 2 ? vget_low_f32(b) : vget_high_f32(b), (lane) % 2))

static inline vec vec_fma(vec a, vec b, vec c)
{
    return vmlaq_f32(c, a, b);
}

static inline vec vec_permute(vec v, vec_bits from)
{
    return (vec){v[from[0]], v[from[1]], v[from[2]], v[from[3]]};
}

#endif

/* a * b[lane] + c, in one instruction. Only a layer that defines VEC_HAS_FMA_LANE has it. */
#define VEC_HAS_FMA_LANE
static inline __attribute__((always_inline)) vec vec_fma_lane(vec a, vec b, int lane, vec c)
{
    if (lane == 0)
        FMA_LANE(a, b, 0, c);
    if (lane == 1)
        FMA_LANE(a, b, 1, c);
    if (lane == 2)
        FMA_LANE(a, b, 2, c);
    if (lane == 3)
        FMA_LANE(a, b, 3, c);
    return c;
}

#endif
