/* The inner loop of the matrix product: a tile of up to TILE_ROWS by TILE_VECTORS sums stays in
 * registers while elements of A, read where they lie, meet the rows of a packed panel of B. Every
 * sum takes its terms in the same order, whatever the size of its tile. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_GEMM_TILE_H
#define ACL_BACKENDS_CPU_UKERNELS_GEMM_TILE_H

#include "backends/cpu/ukernels/common.h"

/* STEPS elements of A are 16 bytes. */
enum { TILE_COLUMNS = TILE_VECTORS * LANES, STEPS = 16 / sizeof(scalar), CACHE_LINE = 64 };

typedef vec tile_row[TILE_VECTORS];
typedef tile_row tile_sums[TILE_ROWS];

/* The same address, of which the compiler then knows nothing. On aarch64, what is near it goes in
 * pairs of vectors, and is neither kept in registers nor copied between them. */
TEMPLATE void *afresh(const void *address)
{
#ifdef __aarch64__
    __asm__ volatile("" : "+r"(address));
#endif
    return (void *)address;
}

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

#ifdef VEC_HAS_FMA_LANE

/* The same for STEPS elements, `at` bytes into the rows: one load of each serves them all. */
TEMPLATE const scalar *step_by_lanes(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                     size_t at, const scalar *b)
{
    vec factors[TILE_ROWS];
    UNROLLED (int r = 0; r < rows; r++)
        factors[r] = vec_load((const scalar *)((const char *)a[r] + at));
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
    return b;
}

/* The same from `k` to `stop`. The count is in bytes, as a load of a vector takes no index in
 * elements, and is hidden, or the compiler would keep a second one. */
TEMPLATE const scalar *step_often(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                  size_t k, size_t stop, const scalar *b, prefetcher *ahead)
{
    size_t at = k * sizeof(scalar);
    const size_t end = stop * sizeof(scalar);
    /* A narrow tile takes two steps a turn, so that the loop costs it no more than a wide one. */
    if (rows == TILE_ROWS && 2 * vectors <= TILE_VECTORS) {
        for (const size_t last = end - (end - at) % (2 * sizeof(vec)); at != last;) {
            prefetch_some(ahead);
            b = step_by_lanes(rows, vectors, sums, a, at, b);
            at += sizeof(vec);
            __asm__("" : "+r"(at));
            b = step_by_lanes(rows, vectors, sums, a, at, b);
            at += sizeof(vec);
            __asm__("" : "+r"(at));
        }
    }
    for (; at != end; at += sizeof(vec)) {
        prefetch_some(ahead);
        b = step_by_lanes(rows, vectors, sums, a, at, b);
        __asm__("" : "+r"(at));
    }
    return b;
}

#else

/* The same from `k` to `stop`, STEPS at a time. */
TEMPLATE const scalar *step_often(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                  size_t k, size_t stop, const scalar *b, prefetcher *ahead)
{
    for (; k != stop; k += STEPS, b += STEPS * vectors * LANES) {
        __asm__("" : "+r"(k)); /* or the compiler would keep a counter for each row or step */
        prefetch_some(ahead);
        UNROLLED (int step = 0; step < STEPS; step++)
            step_once(rows, vectors, sums, a, k + step, b + step * vectors * LANES);
    }
    return b;
}

#endif

/* Adds `length` elements of each row of A, from `k` on. Returns the row of B that comes next. */
TEMPLATE const scalar *step_through(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                    size_t k, size_t length, const scalar *b, prefetcher *ahead)
{
    const size_t end = k + length, stop = end - length % STEPS;
    b = step_often(rows, vectors, sums, a, k, stop, b, ahead);
    for (k = stop; k != end; k++, b += vectors * LANES)
        step_once(rows, vectors, sums, a, k, b);
    return b;
}

TEMPLATE void find_run(int rows, const void *const *starts, size_t stride, const scalar **a)
{
    UNROLLED (int r = 0; r < rows; r++, starts += stride)
        a[r] = *starts;
}

#ifdef VEC_HOLDS_HALVES

#include "backends/cpu/arch/arm/f16/sums.h"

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
