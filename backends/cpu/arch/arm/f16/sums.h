/* The sums of the matrix product in f16, for kernels/gemm_tile.h. They have three levels: short
 * sums in registers, middle sums of a few short ones, and totals in f32. Widening takes the
 * Neoverse N1 a sixth as long as a short sum, so only middle sums are widened. */

#ifndef ACL_BACKENDS_CPU_ARCH_ARM_F16_SUMS_H
#define ACL_BACKENDS_CPU_ARCH_ARM_F16_SUMS_H

#include "backends/cpu/f16.h"

enum { SHORT_SUMS_IN_MIDDLE = ACL_MIDDLE_SUM / ACL_SHORT_SUM };

/* The upper two levels, which stay in memory. */
typedef struct carried_sums {
    vec middles[TILE_ROWS * TILE_VECTORS];
    wide_vec totals[TILE_ROWS * TILE_VECTORS];
} carried_sums;

/* Empties the sums. `count` is how many carries there have been, this one included. */
TEMPLATE void carry(int rows, int vectors, tile_row *sums, carried_sums *upper, size_t count)
{
    vec *middles = afresh(upper->middles);
    wide_vec *totals = afresh(upper->totals);
    if (count % SHORT_SUMS_IN_MIDDLE == 1) {
        UNROLLED (int i = 0; i < rows * vectors; i++)
            middles[i] = sums[i / vectors][i % vectors];
    } else if (count % SHORT_SUMS_IN_MIDDLE != 0) {
        UNROLLED (int i = 0; i < rows * vectors; i++)
            middles[i] = vec_add(middles[i], sums[i / vectors][i % vectors]);
    } else {
        if (count == SHORT_SUMS_IN_MIDDLE)
            UNROLLED (int i = 0; i < rows * vectors; i++)
                totals[i] = (wide_vec){0};
        totals = afresh(totals);
        UNROLLED (int i = 0; i < rows * vectors; i++)
            totals[i] = wide_add(totals[i], vec_add(middles[i], sums[i / vectors][i % vectors]));
    }
    UNROLLED (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] = vec_splat(0);
}

/* Brings back what `count` carries took. */
TEMPLATE void collect(int rows, int vectors, tile_row *sums, carried_sums *upper, size_t count)
{
    vec *middles = afresh(upper->middles);
    wide_vec *totals = afresh(upper->totals);
    if (count % SHORT_SUMS_IN_MIDDLE != 0)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = vec_add(sums[r][v], middles[r * vectors + v]);
    if (count >= SHORT_SUMS_IN_MIDDLE)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = wide_round(wide_add(totals[r * vectors + v], sums[r][v]));
}

TEMPLATE const scalar *add_products(int rows, int vectors, tile_row *sums,
                                    const acl_panel_product *product, const void *const *starts,
                                    const scalar *b, prefetcher *ahead)
{
    carried_sums upper;
    const size_t end = product->a_offset + product->run_length;
    size_t carries = 0;
    for (size_t run = 0, taken = 0; run < product->runs; run++) {
        const scalar *a[TILE_ROWS];
        find_run(rows, starts + run, product->a_stride, a);
        for (size_t k = product->a_offset; k < end; k += ACL_SHORT_SUM) {
            const size_t length = ACL_MIN(end - k, ACL_SHORT_SUM);
            if (taken + length > ACL_SHORT_SUM) {
                carry(rows, vectors, sums, &upper, ++carries);
                taken = 0;
            }
            taken += length;
            b = step_through(rows, vectors, sums, a, k, length, b, ahead);
        }
    }
    collect(rows, vectors, sums, &upper, carries);
    return b;
}

#endif
