/* The int8 GEMM and depthwise convolution by SDOT. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/vector.h"

/* 6 by 16: 24 sums, 6 rows of A and 2 vectors of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define GEMM_INSTRUCTION "sdot"
#define DEPTH_GROUP 4
#define A_BITS 8
#define B_BITS 8

#include "backends/cpu/ukernels/int8/gemm.h"

/* Volatile, so that the loads stay where they are written. A lane must be a constant. */
#define ADD_LANE(number)                                                                           \
    if (lane == (number))                                                                          \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #number "]" : "+w"(sums) : "w"(b), "w"(a))

TEMPLATE vec_sums add_dots(vec_sums sums, int8x16_t b, int8x16_t a, int lane)
{
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
    return sums;
}

/* Some depth groups of B times as many lanes of each row of A. Each vector of B is loaded a turn
 * early, because the little cores run in order and would wait for it. */
TEMPLATE void add_groups(int rows, int vectors, int8_sums sums, const int8x16_t a[TILE_ROWS],
                         int groups, const b_element *b)
{
    int8x16_t next = vld1q_s8(b);
    UNROLLED (int turn = 0; turn < groups * vectors; turn++) {
        const int8x16_t held = next;
        if (turn + 1 < groups * vectors)
            next = vld1q_s8(b + (turn + 1) * sizeof(vec));
        const int v = turn % vectors;
        UNROLLED (int r = 0; r < rows; r++)
            sums[r][v] = add_dots(sums[r][v], held, a[r], turn / vectors);
    }
}

TEMPLATE void accumulate_int8(int rows, int vectors, int8_sums sums, const a_element *a,
                              const b_element *b, size_t depth)
{
    const size_t group_bytes = (size_t)vectors * sizeof(vec);
    int8x16_t held[TILE_ROWS];
    size_t left = depth;
    for (; left >= sizeof(vec); left -= sizeof(vec), a += sizeof(vec)) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1q_s8(a + r * depth);
        add_groups(rows, vectors, sums, held, LANES, b);
        b += LANES * group_bytes;
    }
    for (; left > 0; left -= DEPTH_GROUP, a += DEPTH_GROUP, b += group_bytes) {
        UNROLLED (int r = 0; r < rows; r++) {
            int32_t group;
            memcpy(&group, a + r * depth, sizeof group);
            held[r] = vreinterpretq_s8_s32(vdupq_n_s32(group));
        }
        add_groups(rows, vectors, sums, held, 1, b);
    }
}

/* Depthwise convolution. A cell is four taps, as i8. */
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

#include "backends/cpu/arch/arm/int8.h"

const acl_cpu_isa acl_cpu_dotprod = {.gemm_int8 = &int8_gemm, .depthwise_int8 = &int8_depthwise};
