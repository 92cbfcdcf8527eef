/* The inner loop of the matrix product: a tile of up to TILE_ROWS by TILE_VECTORS sums stays in
 * registers while elements of A, read where they lie, meet the rows of a packed panel of B. Every
 * sum takes its terms in the same order, whatever the size of its tile. */

#ifndef ACL_CPU_KERNELS_GEMM_TILE_H
#define ACL_CPU_KERNELS_GEMM_TILE_H

#include "backends/cpu/kernels/common.h"

/* STEPS elements of A are 16 bytes. */
enum { TILE_COLUMNS = TILE_VECTORS * LANES, STEPS = 16 / sizeof(scalar), CACHE_LINE = 64 };

typedef vec tile_row[TILE_VECTORS];
typedef tile_row tile_sums[TILE_ROWS];

/* Walks through the next panels at such a pace that it ends when these are done. */
typedef struct prefetcher {
    uintptr_t address, pace;
} prefetcher;

TEMPLATE void prefetch_lines(uintptr_t address, int lines, size_t stride)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr): it may pass the end of the weights. */
    UNROLLED (int line = 0; line < lines; line++)
        __builtin_prefetch((const void *)(address + line * stride), 0, 2);
    /* NOLINTEND(performance-no-int-to-ptr) */
}

TEMPLATE void prefetch_some(prefetcher *ahead)
{
    prefetch_lines(ahead->address, TILE_PREFETCHES, CACHE_LINE);
    ahead->address += ahead->pace;
}

TEMPLATE vec accumulate(vec a, scalar factor, vec sum)
{
#ifdef VEC_HAS_FMA_IN_PLACE
    return vec_fma_in_place(a, vec_splat(factor), sum);
#else
    return scale_add(a, factor, sum);
#endif
}

/* Adds element k of each row of A times one row of B. */
TEMPLATE void step_once(int rows, int vectors, tile_row *sums, const scalar *const *a, size_t k,
                        const scalar *b)
{
    vec held[TILE_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        held[v] = vec_load(b + v * LANES);
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] = accumulate(held[v], a[r][k], sums[r][v]);
}

/* The same for STEPS elements. Where a lane can be a factor, one load of each row serves them all.
 */
TEMPLATE void step_often(int rows, int vectors, tile_sums sums, const scalar *const *a, size_t k,
                         const scalar *b)
{
#ifdef VEC_HAS_FMA_LANE
    vec factors[TILE_ROWS];
    UNROLLED (int r = 0; r < rows; r++)
        factors[r] = vec_load(a[r] + k);
    UNROLLED (int step = 0; step < STEPS; step++, b += vectors * LANES) {
        /* B comes in pairs, which are one load each and leave room for the sums. */
        UNROLLED (int v = 0; v < TILE_VECTORS; v += 2) {
            if (v >= vectors)
                continue;
            const vec left = vec_load(b + v * LANES);
            const vec right = v + 1 < vectors ? vec_load(b + (v + 1) * LANES) : left;
            UNROLLED (int r = 0; r < rows; r++)
                sums[r][v] = vec_fma_lane(left, factors[r], step, sums[r][v]);
            if (v + 1 < vectors)
                UNROLLED (int r = 0; r < rows; r++)
                    sums[r][v + 1] = vec_fma_lane(right, factors[r], step, sums[r][v + 1]);
        }
    }
#else
    UNROLLED (int step = 0; step < STEPS; step++)
        step_once(rows, vectors, sums, a, k + step, b + step * vectors * LANES);
#endif
}

/* Adds `length` elements of each row of A, from `k` on. Returns the row of B that comes next. */
TEMPLATE const scalar *step_through(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                    size_t k, size_t length, const scalar *b, prefetcher *ahead)
{
    const size_t end = k + length;
    for (const size_t stop = end - length % STEPS; k != stop; k += STEPS) {
        __asm__("" : "+r"(k)); /* or the compiler would keep a counter for each row or step */
        prefetch_some(ahead);
        step_often(rows, vectors, sums, a, k, b);
        b += STEPS * vectors * LANES;
    }
    for (; k != end; k++, b += vectors * LANES)
        step_once(rows, vectors, sums, a, k, b);
    return b;
}

TEMPLATE void find_run(int rows, const void *const *starts, size_t stride, const scalar **a)
{
    UNROLLED (int r = 0; r < rows; r++, starts += stride)
        a[r] = *starts;
}

#ifdef VEC_HOLDS_HALVES

/* Empties the sums into totals in f32, which stay in memory. */
TEMPLATE void carry(int rows, int vectors, tile_sums sums, wide_vec *totals)
{
    UNROLLED (int r = 0; r < rows; r++) {
        UNROLLED (int v = 0; v < vectors; v++, totals++) {
            *totals = wide_add(*totals, sums[r][v]);
            sums[r][v] = vec_splat(0);
        }
    }
}

/* No sum in a register takes more than ACL_SHORT_SUM products. */
TEMPLATE const scalar *add_products(int rows, int vectors, tile_sums sums,
                                    const acl_panel_product *product, const void *const *starts,
                                    const scalar *b, prefetcher *ahead)
{
    const bool is_long = product->runs * product->run_length > ACL_SHORT_SUM;
    wide_vec memory[TILE_ROWS * TILE_VECTORS], *totals = memory;
    __asm__("" : "+r"(totals)); /* or the compiler would look for registers for them */
    if (is_long)
        UNROLLED (int i = 0; i < rows * vectors; i++)
            totals[i] = (wide_vec){0};

    const size_t end = product->a_offset + product->run_length;
    for (size_t run = 0, taken = 0; run < product->runs; run++) {
        const scalar *a[TILE_ROWS];
        find_run(rows, starts + run, product->a_stride, a);
        for (size_t k = product->a_offset; k < end; k += ACL_SHORT_SUM) {
            const size_t length = ACL_MIN(end - k, ACL_SHORT_SUM);
            if (taken + length > ACL_SHORT_SUM) {
                carry(rows, vectors, sums, totals);
                taken = 0;
            }
            taken += length;
            b = step_through(rows, vectors, sums, a, k, length, b, ahead);
        }
    }
    if (is_long)
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = wide_round(wide_add(totals[r * vectors + v], sums[r][v]));
    return b;
}

#else

TEMPLATE const scalar *add_products(int rows, int vectors, tile_sums sums,
                                    const acl_panel_product *product, const void *const *starts,
                                    const scalar *b, prefetcher *ahead)
{
    const void *const *const end = starts + product->runs;
    do {
        const scalar *a[TILE_ROWS];
        find_run(rows, starts, product->a_stride, a);
        b = step_through(rows, vectors, sums, a, product->a_offset, product->run_length, b, ahead);
    } while (++starts != end);
    return b;
}

#endif

#endif
