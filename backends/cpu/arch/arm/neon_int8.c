/* The other int8 micro-kernels, compiled for NEON; unlike neon.c, with the usual scheduling.
 * arch/portable/portable.c says what each function does. */

#include "backends/cpu/arch/arm/vector.h"

static inline vec_bytes bytes_max(vec_bytes a, vec_bytes b)
{
    return vmaxq_u8(a, b);
}

static inline vec_bytes bytes_min(vec_bytes a, vec_bytes b)
{
    return vminq_u8(a, b);
}

static inline vec_shorts shorts_load_bytes(const uint8_t *from)
{
    return vmovl_u8(vld1_u8(from));
}

static inline void shorts_widen(vec_shorts v, vec_bits halves[2])
{
    halves[0] = vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(v)));
    halves[1] = vreinterpretq_s32_u32(vmovl_u16(vget_high_u16(v)));
}

static inline vec_shorts shorts_min(vec_shorts a, vec_shorts b)
{
    return vminq_u16(a, b);
}

static inline unsigned shorts_least(vec_shorts v)
{
#ifdef __aarch64__
    return vminvq_u16(v);
#else
    uint16x4_t least = vmin_u16(vget_low_u16(v), vget_high_u16(v));
    least = vpmin_u16(least, least);
    return vget_lane_u16(vpmin_u16(least, least), 0);
#endif
}

static inline void bytes_load_widened(const uint8_t *from, vec_bits quarters[4])
{
    const uint8x16_t v = vld1q_u8(from);
    shorts_widen(vmovl_u8(vget_low_u8(v)), quarters);
    shorts_widen(vmovl_u8(vget_high_u8(v)), quarters + 2);
}

static inline vec vec_from_integers(vec_bits v)
{
    return vcvtq_f32_s32(v);
}

static inline int16x4_t round_to_shorts(vec x)
{
#ifdef __aarch64__
    return vqmovn_s32(vcvtnq_s32_f32(x));
#else
    /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. What is too large for that is
     * still far out on its own side. */
    const vec shift = vec_splat(0x1.8p23F);
    return vqmovn_s32(
        vqsubq_s32(vreinterpretq_s32_f32(vaddq_f32(x, shift)), vreinterpretq_s32_f32(shift)));
#endif
}

static inline vec_bytes bytes_round(const vec steps[4], uint8_t zero_point)
{
    const int16x8_t zero = vdupq_n_s16(zero_point);
    const int16x8_t low = vcombine_s16(round_to_shorts(steps[0]), round_to_shorts(steps[1]));
    const int16x8_t high = vcombine_s16(round_to_shorts(steps[2]), round_to_shorts(steps[3]));
    return vcombine_u8(vqmovun_s16(vqaddq_s16(low, zero)), vqmovun_s16(vqaddq_s16(high, zero)));
}

/* The table would take all of armv7's registers. */
#ifdef __aarch64__
#define BYTES_LOOK_UP

typedef struct bytes_table {
    uint8x16x4_t quarters[4];
} bytes_table;

static inline void bytes_load_table(const uint8_t *table, bytes_table *loaded)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        loaded->quarters[i] = vld1q_u8_x4(table + 64 * i);
}

static inline vec_bytes bytes_look_up(const bytes_table *loaded, vec_bytes x)
{
    vec_bytes y = vqtbl4q_u8(loaded->quarters[0], x);
    y = vqtbx4q_u8(y, loaded->quarters[1], x ^ 0x40);
    y = vqtbx4q_u8(y, loaded->quarters[2], x ^ 0x80);
    return vqtbx4q_u8(y, loaded->quarters[3], x ^ 0xc0);
}
#endif

#include "backends/cpu/ukernels/int8/all.h"

const acl_cpu_isa acl_cpu_neon_int8 = {.int8 = &int8_kernels};
