/* The 8-bit product by SDOT. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/neon/vector.h"

/* 6 by 16: 24 sums, 6 rows of A and 2 vectors of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define DEPTH_GROUP 4
#define A_BITS 8
#define B_BITS 8

#include "backends/cpu/neon/lowp_bytes.h"

/* A lane must be a constant, at any optimisation level. */
#define ADD_LANE(lane) vdotq_laneq_s32((int32x4_t)sums, b, a, lane)

TEMPLATE vec_sums add_dots(vec_sums sums, int8x16_t b, int8x16_t a, int lane)
{
    return (vec_sums)(lane == 0   ? ADD_LANE(0)
                      : lane == 1 ? ADD_LANE(1)
                      : lane == 2 ? ADD_LANE(2)
                                  : ADD_LANE(3));
}

/* One depth group of B times one lane of each row of A. */
TEMPLATE void add_group(int rows, int vectors, tile_sums sums, const int8x16_t a[TILE_ROWS],
                        int lane, const b_element *b)
{
    UNROLLED (int v = 0; v < vectors; v++, b += sizeof(vec)) {
        const int8x16_t held = vld1q_s8(b);
        UNROLLED (int r = 0; r < rows; r++)
            sums[r][v] = add_dots(sums[r][v], held, a[r], lane);
    }
}

TEMPLATE void accumulate(int rows, int vectors, tile_sums sums, const a_element *a,
                         const b_element *b, size_t depth)
{
    const size_t group_bytes = (size_t)vectors * sizeof(vec);
    int8x16_t held[TILE_ROWS];
    size_t left = depth;
    for (; left >= sizeof(vec); left -= sizeof(vec), a += sizeof(vec)) {
        UNROLLED (int r = 0; r < rows; r++)
            held[r] = vld1q_s8(a + r * depth);
        UNROLLED (int lane = 0; lane < LANES; lane++, b += group_bytes)
            add_group(rows, vectors, sums, held, lane, b);
    }
    for (; left > 0; left -= DEPTH_GROUP, a += DEPTH_GROUP, b += group_bytes) {
        UNROLLED (int r = 0; r < rows; r++) {
            int32_t group;
            memcpy(&group, a + r * depth, sizeof group);
            held[r] = vreinterpretq_s8_s32(vdupq_n_s32(group));
        }
        add_group(rows, vectors, sums, held, 0, b);
    }
}

#include "backends/cpu/quantised/kernels/gemm.h"

const acl_lowp_kernels acl_cpu_lowp_dotprod = LOWP_KERNELS("sdot");
