/* The 8-bit product by NEON's widening multiplications. It multiplies words, because two products
 * of bytes can overflow the 16 bits that they widen to. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/neon/vector.h"

#ifdef __aarch64__
/* 6 by 16: 24 sums, 6 rows of A and 2 vectors of B, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#else
/* 4 by 8: 8 sums, 4 half vectors of A and a vector of B, in 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#endif
#define DEPTH_GROUP 1
#define A_BITS 16
#define B_BITS 16

#include "backends/cpu/neon/lowp_bytes.h"

/* One load brings this much of a row of A. A lane must be a constant, at any optimisation level. */
enum { STRETCH_OF_A = 4 };

#ifdef __aarch64__
#define ADD_HIGH vmlal_high_lane_s16
#else
#define ADD_HIGH(sums, b, a, lane) vmlal_lane_s16(sums, vget_high_s16(b), a, lane)
#endif

#define ADD_LANE(lane)                                                                             \
    (is_high ? ADD_HIGH((int32x4_t)sums, b, a, lane)                                               \
             : vmlal_lane_s16((int32x4_t)sums, vget_low_s16(b), a, lane))

TEMPLATE vec_sums add_products(vec_sums sums, int16x8_t b, bool is_high, int16x4_t a, int lane)
{
    return (vec_sums)(lane == 0   ? ADD_LANE(0)
                      : lane == 1 ? ADD_LANE(1)
                      : lane == 2 ? ADD_LANE(2)
                                  : ADD_LANE(3));
}

/* One row of B times one lane of each row of A. */
TEMPLATE void add_row(int rows, int vectors, tile_sums sums, const int16x4_t a[TILE_ROWS], int lane,
                      const b_element *b)
{
    UNROLLED (int v = 0; v < vectors; v += 2, b += (size_t)2 * LANES) {
        const bool has_two = v + 1 < vectors;
        const int16x8_t held = has_two ? vld1q_s16(b) : vcombine_s16(vld1_s16(b), vdup_n_s16(0));
        UNROLLED (int r = 0; r < rows; r++) {
            sums[r][v] = add_products(sums[r][v], held, false, a[r], lane);
            if (has_two)
                sums[r][v + 1] = add_products(sums[r][v + 1], held, true, a[r], lane);
        }
    }
}

TEMPLATE void accumulate(int rows, int vectors, tile_sums sums, const a_element *a,
                         const b_element *b, size_t depth)
{
    const size_t width = (size_t)vectors * LANES;
    int16x4_t held[TILE_ROWS];
    size_t left = depth;
    for (; left >= STRETCH_OF_A; left -= STRETCH_OF_A, a += STRETCH_OF_A) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1_s16(a + r * depth);
        UNROLLED (int lane = 0; lane < STRETCH_OF_A; lane++, b += width)
            add_row(rows, vectors, sums, held, lane, b);
    }
    for (; left > 0; left--, a++, b += width) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1_dup_s16(a + r * depth);
        add_row(rows, vectors, sums, held, 0, b);
    }
}

#include "backends/cpu/quantised/kernels/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_neon = LOWP_KERNELS("smlal");
