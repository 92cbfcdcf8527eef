/* What the products of codes and bytes share on NEON. With USES_SDOT, those products too. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_STRIPS_H
#define ACL_BACKENDS_CPU_ARCH_ARM_STRIPS_H

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/vector.h"
#include "backends/cpu/ukernels/strips/common.h"

#define TAKES_SIGNED_CODES
#define BLOCK_VECTORS 4

#ifdef __aarch64__

#define SCALES_BY_FMA

static const float magic[LANES] = {0x1.8p23F, 0x1.8p23F, 0x1.8p23F, 0x1.8p23F};

/* Unlike a copy of a register, a load needs no pipe that multiplies. */
TEMPLATE vec load_afresh(const float *from)
{
    vec loaded;
    __asm__ volatile("ldr %q0, %1" : "=w"(loaded) : "m"(*(const float(*)[LANES])from));
    return loaded;
}

#endif

#ifdef USES_SDOT

typedef vec_bits dots;

TEMPLATE dots begin_dots(vec_bits start)
{
    return start;
}

/* Volatile, so that the loads stay where they are written. A lane must be a constant. */
#define ADD_QUAD(lane)                                                                             \
    if (quad % LANES == (lane))                                                                    \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sums) : "w"(*codes), "w"(quads))

TEMPLATE dots add_dots(int bits, dots sums, const vec_bytes *codes, const int8_t *a, size_t quad)
{
    (void)bits;
    const int8x16_t quads = vld1q_s8(a + quad / LANES * sizeof(vec));
    ADD_QUAD(0);
    ADD_QUAD(1);
    ADD_QUAD(2);
    ADD_QUAD(3);
    return sums;
}

TEMPLATE vec_bits end_dots(int bits, dots sums, vec_bits start)
{
    (void)bits;
    (void)start;
    return sums;
}

#endif

#endif
