/* The int8 GEMM by SMMLA, which multiplies two rows by two columns, at a depth of 8. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/vector.h"

/* 6 by 16: 24 squares of sums, 3 pairs of rows and up to 5 pairs of columns, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define GEMM_INSTRUCTION "smmla"
#define DEPTH_GROUP 8
#define A_BITS 8
#define B_BITS 8
#define ARRANGES_A

#include "backends/cpu/ukernels/int8/gemm.h"

/* Each two rows become [depth / 8][2][8]; an odd one at the end stays as it is. Done in the tiles,
 * this would take an eighth of their time, and again for every panel. */
static void arrange_rows(const void *a, size_t rows, size_t depth, void *arranged)
{
    const int8_t *from = a;
    int8_t *to = arranged;
    for (size_t pair = 0; pair < rows / 2; pair++, from += 2 * depth) {
        for (size_t k = 0; k < depth; k += DEPTH_GROUP, to += sizeof(vec))
            vst1q_s8(to, vcombine_s8(vld1_s8(from + k), vld1_s8(from + depth + k)));
    }
    memcpy(to, from, rows % 2 * depth);
}

/* Turns two rows of four columns into two squares, and back. */
TEMPLATE void exchange_halves(vec_sums *first, vec_sums *second)
{
    const uint64x2_t a = (uint64x2_t)*first, b = (uint64x2_t)*second;
    *first = (vec_sums)vzip1q_u64(a, b);
    *second = (vec_sums)vzip2q_u64(a, b);
}

TEMPLATE void exchange_all(int pairs, int vectors, int8_sums sums)
{
    UNROLLED (size_t p = 0; p < (size_t)pairs; p++)
        UNROLLED (int v = 0; v < vectors; v++)
            exchange_halves(&sums[2 * p][v], &sums[2 * p + 1][v]);
}

/* `rows` is even, or 1. A lone row is paired with itself. */
TEMPLATE void accumulate_int8(int rows, int vectors, int8_sums sums, const a_element *a,
                              const b_element *b, size_t depth)
{
    const int pairs = (rows + 1) / 2;
    UNROLLED (int v = 0; v < vectors; v++)
        sums[1][v] = sums[rows > 1][v];
    exchange_all(pairs, vectors, sums);
    for (size_t k = 0; k < depth; k += DEPTH_GROUP) {
        int8x16_t held[TILE_ROWS / 2];
        UNROLLED (size_t p = 0; p < (size_t)pairs; p++)
            held[p] = rows > 1 ? vld1q_s8(a + 2 * (p * depth + k))
                               : vcombine_s8(vld1_s8(a + k), vld1_s8(a + k));
        UNROLLED (int square = 0; square < 2 * vectors; square++, b += sizeof(vec)) {
            const int8x16_t columns = vld1q_s8(b);
            UNROLLED (int p = 0; p < pairs; p++) {
                vec_sums *sum = &sums[2 * p + square % 2][square / 2];
                *sum = (vec_sums)vmmlaq_s32((int32x4_t)*sum, held[p], columns);
            }
        }
    }
    exchange_all(pairs, vectors, sums);
}

#include "backends/cpu/arch/arm/int8.h"

const acl_cpu_isa acl_cpu_i8mm = {.gemm_int8 = &int8_gemm};
