/* round_to_bytes() for the 8-bit products on NEON. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_NEON_LOWP_BYTES_H
#define ACL_BACKENDS_CPU_ARCH_ARM_NEON_LOWP_BYTES_H

#include "backends/cpu/arch/arm/neon/rounding.h"
#include "backends/cpu/ukernels/int8/gemm_tile.h"

TEMPLATE vec_bytes round_to_bytes(const vec steps[4], acl_rounding rounding)
{
    const int32x4_t excess = excess_over(rounding.zero_point);
    const uint8x16_t bytes = vcombine_u8(round_eight(steps[0], steps[1], excess),
                                         round_eight(steps[2], steps[3], excess));
    return (vec_bytes)vminq_u8(vmaxq_u8(bytes, vdupq_n_u8((uint8_t)rounding.low)),
                               vdupq_n_u8((uint8_t)rounding.high));
}

#endif
