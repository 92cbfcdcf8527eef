/* The f32 micro-kernels, the int8 GEMM and int8 depthwise convolution, compiled for NEON. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/vector.h"

#ifdef __aarch64__
/* 6 by 16: 24 sums, 6 vectors of A and 2 of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#else
/* 4 by 8: 8 sums, 4 vectors of A and 2 of B, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#endif
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/f32.h"

/* The int8 GEMM has the tile of f32's. It multiplies i16, because two products of bytes can
 * overflow the 16 bits that they widen to. */
#define GEMM_INSTRUCTION "smlal"
#define DEPTH_GROUP 1
#define A_BITS 16
#define B_BITS 16

#include "backends/cpu/ukernels/int8/gemm.h"

/* One load brings this much of a row of A. A lane must be a constant, at any optimisation level. */
enum { STRETCH_OF_A = 4 };

#ifdef __aarch64__
/* Volatile, so that the loads stay where they are written. The factor must be in v0 to v15. */
#define ADD_HALF(instruction, half, number)                                                        \
    __asm__ volatile(instruction " %0.4s, %1." half ", %2.h[" #number "]"                          \
                     : "+w"(sums)                                                                  \
                     : "w"(b), "x"(a))
#define ADD_LOW(number) ADD_HALF("smlal", "4h", number)
#define ADD_HIGH(number) ADD_HALF("smlal2", "8h", number)
#else
#define ADD_HALF(half, number) (sums = (vec_sums)vmlal_lane_s16((int32x4_t)sums, half, a, number))
#define ADD_LOW(number) ADD_HALF(vget_low_s16(b), number)
#define ADD_HIGH(number) ADD_HALF(vget_high_s16(b), number)
#endif

#define ADD_LANE(number)                                                                           \
    if (lane == (number) && is_high)                                                               \
        ADD_HIGH(number);                                                                          \
    else if (lane == (number))                                                                     \
    ADD_LOW(number)

TEMPLATE vec_sums add_lane(vec_sums sums, int16x8_t b, bool is_high, int16x4_t a, int lane)
{
    ADD_LANE(0);
    ADD_LANE(1);
    ADD_LANE(2);
    ADD_LANE(3);
    return sums;
}

/* A vector of B is the columns of two sums, unless a row has only one left. */
TEMPLATE int16x8_t load_turn(int vectors, int turn, const b_element *b)
{
    const int turns_per_row = (vectors + 1) / 2, v = turn % turns_per_row * 2;
    b += (size_t)(turn / turns_per_row * vectors + v) * LANES;
    return v + 1 < vectors ? vld1q_s16(b) : vcombine_s16(vld1_s16(b), vdup_n_s16(0));
}

/* Some rows of B times as many lanes of each row of A. Each vector of B is loaded a turn early,
 * because the little cores run in order and would wait for it. */
TEMPLATE void add_rows(int rows, int vectors, int8_sums sums, const int16x4_t a[TILE_ROWS],
                       int lanes, const b_element *b)
{
    const int turns_per_row = (vectors + 1) / 2;
    int16x8_t next = load_turn(vectors, 0, b);
    UNROLLED (int turn = 0; turn < lanes * turns_per_row; turn++) {
        const int16x8_t held = next;
        if (turn + 1 < lanes * turns_per_row)
            next = load_turn(vectors, turn + 1, b);
        const int lane = turn / turns_per_row, v = turn % turns_per_row * 2;
        UNROLLED (int r = 0; r < rows; r++) {
            sums[r][v] = add_lane(sums[r][v], held, false, a[r], lane);
            if (v + 1 < vectors)
                sums[r][v + 1] = add_lane(sums[r][v + 1], held, true, a[r], lane);
        }
    }
}

TEMPLATE void accumulate_int8(int rows, int vectors, int8_sums sums, const a_element *a,
                              const b_element *b, size_t depth)
{
    const size_t width = (size_t)vectors * LANES;
    int16x4_t held[TILE_ROWS];
    size_t left = depth;
    for (; left >= STRETCH_OF_A; left -= STRETCH_OF_A, a += STRETCH_OF_A) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1_s16(a + r * depth);
        add_rows(rows, vectors, sums, held, STRETCH_OF_A, b);
        b += STRETCH_OF_A * width;
    }
    for (; left > 0; left--, a++, b += width) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1_dup_s16(a + r * depth);
        add_rows(rows, vectors, sums, held, 1, b);
    }
}

/* Depthwise convolution. A cell is one tap, as i16. */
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

TEMPLATE elements load_int16(const void *from)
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

#include "backends/cpu/arch/arm/int8.h"

const acl_cpu_isa acl_cpu_neon = {&f32_kernels, NULL, &int8_gemm, &int8_depthwise};
