/* The matrix product: a tile of TILE_ROWS by TILE_VECTORS sums stays in registers while elements of
 * A, read where they lie, meet the rows of a packed panel of B.
 *
 * There is an instance for each smaller tile too, so that edges waste no work. Every sum takes its
 * terms in the same order in all of them. */

#ifndef ACL_CPU_KERNELS_GEMM_H
#define ACL_CPU_KERNELS_GEMM_H

#include "backends/cpu/kernels/move.h"

_Static_assert((TILE_ROWS == 4 || TILE_ROWS == 6) && (TILE_VECTORS == 2 || TILE_VECTORS == 4),
               "another tile needs its instances in multiply_panel() and its caller");

/* STEPS elements of A are 16 bytes. */
enum { TILE_COLUMNS = TILE_VECTORS * LANES, STEPS = 16 / sizeof(scalar), CACHE_LINE = 64 };

typedef vec tile_sums[TILE_ROWS][TILE_VECTORS];

/* Walks through the next panel at such a pace that it ends when this one is done. */
typedef struct prefetcher {
    uintptr_t address, pace;
} prefetcher;

TEMPLATE void prefetch_some(prefetcher *ahead)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr): it may pass the end of the weights. */
    UNROLLED (int line = 0; line < TILE_PREFETCHES; line++)
        __builtin_prefetch((const void *)(ahead->address + line * CACHE_LINE), 0, 2);
    /* NOLINTEND(performance-no-int-to-ptr) */
    ahead->address += ahead->pace;
}

/* Adds element k of each row of A times one row of B. */
TEMPLATE void step_once(int rows, int vectors, tile_sums sums, const scalar *const *a, size_t k,
                        const scalar *b)
{
    vec held[TILE_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        held[v] = vec_load(b + v * LANES);
    UNROLLED (int r = 0; r < rows; r++)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] = scale_add(held[v], a[r][k], sums[r][v]);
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

TEMPLATE scalar *result_row(const acl_panel_product *product, size_t row)
{
    return (scalar *)product->c + row * product->c_stride;
}

TEMPLATE void start_tile(int rows, int vectors, tile_sums sums, const acl_panel_product *product,
                         size_t row)
{
    static const scalar no_bias[TILE_COLUMNS];
    const scalar *bias = product->epilogue.bias ? product->epilogue.bias : no_bias;
    const scalar *from = product->resumes ? result_row(product, row) : bias;
    const size_t stride = product->resumes ? product->c_stride : 0;
    UNROLLED (int r = 0; r < rows; r++, from += stride)
        UNROLLED (int v = 0; v < vectors; v++)
            sums[r][v] = vec_load(from + v * LANES);
}

TEMPLATE void finish_tile(int rows, int vectors, tile_sums sums, const acl_panel_product *product,
                          size_t row)
{
    const acl_epilogue *epilogue = &product->epilogue;
    const size_t stride = product->c_stride;
    if (epilogue->residual) {
        const scalar *residual = (const scalar *)epilogue->residual + row * stride;
        UNROLLED (int r = 0; r < rows; r++, residual += stride)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = vec_add(sums[r][v], vec_load(residual + v * LANES));
    }
    if (epilogue->low != -INFINITY || epilogue->high != INFINITY) {
        UNROLLED (int r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < vectors; v++)
                sums[r][v] = clamp(sums[r][v], epilogue->low, epilogue->high);
    }
    scalar *c = result_row(product, row);
    UNROLLED (int r = 0; r < rows; r++, c += stride)
        UNROLLED (int v = 0; v < vectors; v++)
            vec_store(c + v * LANES, sums[r][v]);
}

/* Adds `length` elements of each row of A, from `k` on. Returns the row of B that comes next. */
TEMPLATE const scalar *step_through(int rows, int vectors, tile_sums sums, const scalar *const *a,
                                    size_t k, size_t length, const scalar *b, prefetcher *ahead)
{
    const size_t end = k + length;
    for (const size_t stop = end - length % STEPS; k != stop; k += STEPS) {
        prefetch_some(ahead);
        step_often(rows, vectors, sums, a, k, b);
        b += STEPS * vectors * LANES;
    }
    for (; k != end; k++, b += vectors * LANES)
        step_once(rows, vectors, sums, a, k, b);
    return b;
}

TEMPLATE void find_run(int rows, const acl_panel_product *product, size_t row, size_t run,
                       const scalar **a)
{
    const void *const *starts = product->a + row * product->a_stride;
    UNROLLED (int r = 0; r < rows; r++)
        a[r] = starts[r * product->a_stride + run];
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
TEMPLATE void add_products(int rows, int vectors, tile_sums sums, const acl_panel_product *product,
                           size_t row, prefetcher *ahead)
{
    const bool is_long = product->runs * product->run_length > ACL_SHORT_SUM;
    wide_vec memory[TILE_ROWS * TILE_VECTORS], *totals = memory;
    __asm__("" : "+r"(totals)); /* or the compiler would look for registers for them */
    if (is_long)
        UNROLLED (int i = 0; i < rows * vectors; i++)
            totals[i] = (wide_vec){0};

    const scalar *b = product->b;
    const size_t end = product->a_offset + product->run_length;
    for (size_t run = 0, taken = 0; run < product->runs; run++) {
        const scalar *a[TILE_ROWS];
        find_run(rows, product, row, run, a);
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
}

#else

TEMPLATE void add_products(int rows, int vectors, tile_sums sums, const acl_panel_product *product,
                           size_t row, prefetcher *ahead)
{
    const scalar *b = product->b;
    for (size_t run = 0; run < product->runs; run++) {
        const scalar *a[TILE_ROWS];
        find_run(rows, product, row, run, a);
        b = step_through(rows, vectors, sums, a, product->a_offset, product->run_length, b, ahead);
    }
}

#endif

TEMPLATE void multiply_tile(int rows, int vectors, const acl_panel_product *product, size_t row,
                            prefetcher *ahead)
{
    tile_sums sums;
    start_tile(rows, vectors, sums, product, row);
    add_products(rows, vectors, sums, product, row, ahead);
    finish_tile(rows, vectors, sums, product, row);
}

/* The last tiles share their rows evenly, because one of few rows waits on its own sums. */
static inline size_t next_tile_rows(size_t left)
{
    if (left > 3 * TILE_ROWS)
        return TILE_ROWS;
    if (left > 2 * TILE_ROWS)
        return (left + 2) / 3;
    return left > TILE_ROWS ? (left + 1) / 2 : left;
}

TEMPLATE void multiply_panel(int vectors, const acl_panel_product *product)
{
    const unsigned tiles = (product->rows + TILE_ROWS - 1) / TILE_ROWS;
    const unsigned pace = (unsigned)(STEPS * vectors * sizeof(vec) + tiles - 1) / tiles;
    prefetcher ahead = {(uintptr_t)product->next_b, ACL_MIN(pace, TILE_PREFETCHES * CACHE_LINE)};

    for (size_t row = 0; row < product->rows;) {
        const size_t rows = next_tile_rows(product->rows - row);
        if (rows == TILE_ROWS)
            multiply_tile(TILE_ROWS, vectors, product, row, &ahead);
#if TILE_ROWS == 6
        else if (rows == 5)
            multiply_tile(5, vectors, product, row, &ahead);
        else if (rows == 4)
            multiply_tile(4, vectors, product, row, &ahead);
#endif
        else if (rows == 3)
            multiply_tile(3, vectors, product, row, &ahead);
        else if (rows == 2)
            multiply_tile(2, vectors, product, row, &ahead);
        else
            multiply_tile(1, vectors, product, row, &ahead);
        row += rows;
    }
}

static void multiply_whole_vectors(const acl_panel_product *product)
{
    if (product->columns <= LANES)
        multiply_panel(1, product);
#if TILE_VECTORS == 4
    else if (product->columns <= 2 * LANES)
        multiply_panel(2, product);
    else if (product->columns <= 3 * LANES)
        multiply_panel(3, product);
#endif
    else
        multiply_panel(TILE_VECTORS, product);
}

/* A panel that ends inside a vector goes through padded copies, so that no tile needs a mask. */
static __attribute__((noinline)) void multiply_ragged(const acl_panel_product *product)
{
    enum { ROWS = 3 * TILE_ROWS };
    const size_t columns = product->columns, stride = product->c_stride;
    const size_t padded = (columns + LANES - 1) / LANES * LANES;
    const scalar *const residuals = product->epilogue.residual;
    scalar c[ROWS * TILE_COLUMNS], residual[ROWS * TILE_COLUMNS], bias[TILE_COLUMNS] = {0};
    for (size_t row = 0; row < ACL_MIN(ROWS, product->rows); row++) {
        vec_store(c + (row + 1) * padded - LANES, vec_splat(0));
        vec_store(residual + (row + 1) * padded - LANES, vec_splat(0));
    }
    if (product->epilogue.bias)
        copy_rows(product->epilogue.bias, 0, bias, 0, 1, columns);

    acl_panel_product part = *product;
    part.c = c;
    part.c_stride = padded;
    part.epilogue.bias = bias;
    part.epilogue.residual = residuals ? residual : NULL;
    for (size_t row = 0; row < product->rows; row += ROWS) {
        part.rows = ACL_MIN(ROWS, product->rows - row);
        part.a = product->a + row * product->a_stride;
        if (product->resumes)
            copy_rows(result_row(product, row), stride, c, padded, part.rows, columns);
        if (residuals)
            copy_rows(residuals + row * stride, stride, residual, padded, part.rows, columns);
        multiply_whole_vectors(&part);
        copy_rows(c, padded, result_row(product, row), stride, part.rows, columns);
    }
}

static void multiply(const acl_panel_product *product)
{
    if (product->columns % LANES == 0)
        multiply_whole_vectors(product);
    else
        multiply_ragged(product);
}

#endif
