/* Quantised depthwise convolution by SDOT. A cell is four taps, as i8. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include <arm_neon.h>

#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "backends/cpu/ukernels/template.h"

#define BLOCK 16
#define PARTS 4
#define CELL_TAPS 4
#define ELEMENT_BYTES 1

typedef uint8x16_t elements;
typedef int8x16_t cell;
typedef int32x4_t total;

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
    return veorq_u8(vld1q_u8(from), vdupq_n_u8(flip));
}

TEMPLATE void store_pairs(uint16_t *to, uint8x16_t first, uint8x16_t second)
{
    vst1q_u16(to, vzip1q_u16(vreinterpretq_u16_u8(first), vreinterpretq_u16_u8(second)));
    vst1q_u16(to + 8, vzip2q_u16(vreinterpretq_u16_u8(first), vreinterpretq_u16_u8(second)));
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    store_pairs((uint16_t *)to, vzip1q_u8(taps[0], taps[1]), vzip1q_u8(taps[2], taps[3]));
    store_pairs((uint16_t *)to + 16, vzip2q_u8(taps[0], taps[1]), vzip2q_u8(taps[2], taps[3]));
}

TEMPLATE cell load_cell(const char *from)
{
    return vld1q_s8((const int8_t *)from);
}

TEMPLATE total load_total(const char *from)
{
    return vld1q_s32((const int32_t *)from);
}

TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
    return vdotq_s32(sums, x, weights);
}

TEMPLATE int32x4_t four_sums(const total sums[PARTS], size_t i)
{
    return sums[i];
}

#define DEPTHWISE_KERNELS acl_cpu_depthwise_dotprod
#include "backends/cpu/arch/arm/int8.h"
