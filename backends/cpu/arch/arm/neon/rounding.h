/* The rounding rule on NEON.
 *
 * Adding 1.5 * 2^23 rounds to an integer, which then stands in the float's low bits. ARMv7 has no
 * conversion that rounds to nearest, and later cores have fewer units for that than for adding. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_NEON_ROUNDING_H
#define ACL_BACKENDS_CPU_ARCH_ARM_NEON_ROUNDING_H

#include <arm_neon.h>

#include "backends/cpu/ukernels/template.h"

/* What comes off those bits, to leave the rounded steps plus `lift`. */
TEMPLATE int32x4_t excess_over(int32_t lift)
{
    return vdupq_n_s32(0x4b400000 - lift);
}

TEMPLATE int16x4_t round_four(float32x4_t steps, int32x4_t excess)
{
    const int32x4_t bits = vreinterpretq_s32_f32(vaddq_f32(steps, vdupq_n_f32(0x1.8p23F)));
    return vqmovn_s32(vqsubq_s32(bits, excess));
}

/* Saturates at 0 and 255, however large the steps are. */
TEMPLATE uint8x8_t round_eight(float32x4_t first, float32x4_t second, int32x4_t excess)
{
    return vqmovun_s16(vcombine_s16(round_four(first, excess), round_four(second, excess)));
}

#endif
