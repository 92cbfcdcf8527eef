/* accumulate(), where a depth group fills one lane, and A's is broadcast to all lanes. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_BROADCAST_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_BROADCAST_H

#include "backends/cpu/ukernels/int8/gemm_tile.h"

_Static_assert(DEPTH_GROUP *A_BITS == 32, "a group must fill a lane");

/* For the instruction set to define: adds the dot product of each lane's groups to its sum. */
TEMPLATE vec_sums add_dots(vec_sums sums, vec_sums a, vec_sums b);

#if B_BITS == A_BITS
#define load_groups load_sums
#else
/* Likewise: widens the groups of one vector of columns. */
TEMPLATE vec_sums load_groups(const b_element *b);
#endif

TEMPLATE void accumulate(int rows, int vectors, tile_sums sums, const a_element *a,
                         const b_element *b, size_t depth)
{
    for (const a_element *end = a + depth; a != end; a += DEPTH_GROUP) {
        vec_sums held[TILE_VECTORS];
        UNROLLED (int v = 0; v < vectors; v++, b += (size_t)LANES * DEPTH_GROUP)
            held[v] = load_groups(b);
        UNROLLED (int r = 0; r < rows; r++) {
            uint32_t group;
            memcpy(&group, a + r * depth, sizeof group);
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = add_dots(sums[r][v], (vec_sums){0} + group, held[v]);
        }
    }
}

#endif
