/* Quantised depthwise convolution by NEON's widening multiplications. A cell is one tap, as i16. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include <arm_neon.h>

#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "backends/cpu/ukernels/template.h"

#ifdef __aarch64__
#define BLOCK 16
#else
#define BLOCK 8
#endif
#define PARTS (BLOCK / 8)
#define CELL_TAPS 1
#define ELEMENT_BYTES 2

typedef int16x8_t cell;
typedef struct elements {
    cell parts[PARTS];
} elements;
typedef struct total {
    int32x4_t low, high;
} total;

TEMPLATE elements load_bytes(const uint8_t *from, uint8_t flip)
{
#if BLOCK == 16
    const uint8x16_t bytes = veorq_u8(vld1q_u8(from), vdupq_n_u8(flip));
    return (elements){{vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(bytes))),
                       vreinterpretq_s16_u16(vmovl_high_u8(bytes))}};
#else
    return (elements){{vreinterpretq_s16_u16(vmovl_u8(veor_u8(vld1_u8(from), vdup_n_u8(flip))))}};
#endif
}

TEMPLATE cell load_cell(const char *from)
{
    return vld1q_s16((const int16_t *)from);
}

TEMPLATE elements load_words(const void *from)
{
    elements words;
    UNROLLED (size_t part = 0; part < PARTS; part++)
        words.parts[part] = load_cell((const char *)from + part * sizeof(cell));
    return words;
}

TEMPLATE void store_cell(char *to, const elements taps[CELL_TAPS])
{
    UNROLLED (size_t part = 0; part < PARTS; part++)
        vst1q_s16((int16_t *)(to + part * sizeof(cell)), taps->parts[part]);
}

TEMPLATE total load_total(const char *from)
{
    return (total){vld1q_s32((const int32_t *)from), vld1q_s32((const int32_t *)from + 4)};
}

TEMPLATE total multiply_add(total sums, cell x, cell weights)
{
    sums.low = vmlal_s16(sums.low, vget_low_s16(x), vget_low_s16(weights));
#ifdef __aarch64__
    sums.high = vmlal_high_s16(sums.high, x, weights);
#else
    sums.high = vmlal_s16(sums.high, vget_high_s16(x), vget_high_s16(weights));
#endif
    return sums;
}

TEMPLATE int32x4_t four_sums(const total sums[PARTS], size_t i)
{
    return i % 2 ? sums[i / 2].high : sums[i / 2].low;
}

#define DEPTHWISE_KERNELS acl_cpu_depthwise_neon
#include "backends/cpu/arch/arm/int8.h"
