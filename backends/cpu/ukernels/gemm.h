/* The matrix product. A strip of rows of A stays in L1 while its tile moves along the panels of B,
 * so that B is read, and the result written, in the order in which they lie.
 *
 * There is an instance for each smaller tile too, so that edges waste no work. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_GEMM_H
#define ACL_BACKENDS_CPU_UKERNELS_GEMM_H

#include "backends/cpu/ukernels/gemm_tile.h"
#include "backends/cpu/ukernels/move.h"

#ifndef VEC_HOLDS_HALVES
#include "backends/cpu/ukernels/activation.h"
#endif

_Static_assert((TILE_ROWS == 4 || TILE_ROWS == 6) && (TILE_VECTORS == 2 || TILE_VECTORS == 4),
               "another tile needs its instances in multiply_strip() and multiply()");

/* The last of a tile's vectors has `lanes` columns. */
typedef struct tile_shape {
    int rows, vectors;
    size_t lanes;
} tile_shape;

/* Where a tile is. */
typedef struct tile_place {
    const void *const *a;
    const scalar *b;
    size_t column, corner; /* the corner is an index into the result */
    prefetcher ahead;
} tile_place;

TEMPLATE size_t lanes_of(tile_shape tile, int vector)
{
    return vector + 1 < tile.vectors ? LANES : tile.lanes;
}

/* Asks for the lines in which the tile's rows end, which arrive while its sums are made. */
TEMPLATE void prefetch_tile(tile_shape tile, const scalar *corner, size_t stride)
{
    const scalar *last = corner + (tile.vectors - 1) * LANES + tile.lanes - 1;
    UNROLLED (int r = 0; r < tile.rows; r++, last += stride)
        UNROLLED (int v = 0; v < tile.vectors; v += CACHE_LINE / sizeof(vec))
            __builtin_prefetch(last - v * LANES);
}

TEMPLATE void start_tile(tile_shape tile, tile_row *sums, const acl_panel_product *product,
                         size_t column, size_t corner)
{
    if (__builtin_expect(product->resumes, 0)) {
        const scalar *c = (const scalar *)product->c + corner;
        UNROLLED (int r = 0; r < tile.rows; r++, c += product->c_stride)
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = load_lanes(c + v * LANES, lanes_of(tile, v));
        return;
    }
#ifdef __aarch64__ /* A load fills two sums, and unlike a copy it needs no pipe that multiplies.   \
                    */
    if (product->epilogue.bias && tile.lanes == LANES) {
        const scalar *bias = (const scalar *)product->epilogue.bias + column;
        UNROLLED (int r = 0; r < tile.rows; r++) {
            bias = afresh(bias);
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = vec_load(bias + v * LANES);
        }
        return;
    }
#endif
    UNROLLED (int v = 0; v < tile.vectors; v++) {
        const vec bias = load_bias(&product->epilogue, column + v * LANES, lanes_of(tile, v));
        UNROLLED (int r = 0; r < tile.rows; r++)
            sums[r][v] = bias;
    }
}

TEMPLATE void finish_tile(tile_shape tile, tile_row *sums, const acl_panel_product *product,
                          size_t corner)
{
    const acl_epilogue *epilogue = &product->epilogue;
    size_t stride = product->c_stride;
    /* Or the compiler would keep each row's address on the stack from the start of the tile. */
    __asm__("" : "+r"(stride));
    if (epilogue->residual) {
        const scalar *residual = afresh((const scalar *)epilogue->residual + corner);
        UNROLLED (int r = 0; r < tile.rows; r++, residual = afresh(residual + stride))
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] =
                    vec_add(sums[r][v], load_lanes(residual + v * LANES, lanes_of(tile, v)));
    }
    if (!(epilogue->low <= -INFINITY))
        UNROLLED (int r = 0; r < tile.rows; r++)
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = vec_max(vec_splat(epilogue->low), sums[r][v]);
    if (!(epilogue->high >= INFINITY))
        UNROLLED (int r = 0; r < tile.rows; r++)
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = vec_min(vec_splat(epilogue->high), sums[r][v]);
    scalar *c = afresh((scalar *)product->c + corner);
    UNROLLED (int r = 0; r < tile.rows; r++, c = afresh(c + stride))
        UNROLLED (int v = 0; v < tile.vectors; v++)
            store_lanes(c + v * LANES, sums[r][v], lanes_of(tile, v));
}

/* Moves `at` on to the next panel. */
TEMPLATE void multiply_tile(tile_shape tile, const acl_panel_product *product, tile_place *at)
{
    const scalar *residual = product->epilogue.residual;
    prefetch_tile(tile, (const scalar *)product->c + at->corner, product->c_stride);
    if (residual)
        prefetch_tile(tile, residual + at->corner, product->c_stride);

    tile_sums sums;
    start_tile(tile, sums, product, at->column, at->corner);
    at->b = add_products(tile.rows, tile.vectors, sums, product, at->a, at->b, &at->ahead);
    finish_tile(tile, sums, product, at->corner);
    at->column += TILE_COLUMNS;
    at->corner += TILE_COLUMNS;
}

#ifndef VEC_HOLDS_HALVES

/* A single row waits on memory, which gives more to several streams than to one. So it takes
 * STREAMS panels at once. The processor's own prefetching serves long panels best. */
static void multiply_row(const acl_panel_product *product, tile_place *at)
{
    enum { STREAMS = 4, LONG_PANEL = 16384 / sizeof(scalar) };
    const tile_shape tile = {1, TILE_VECTORS, LANES};
    const size_t panel = product->runs * product->run_length * TILE_COLUMNS;
    while (at->column + STREAMS * TILE_COLUMNS <= product->columns) {
        tile_sums sums;
        UNROLLED (int p = 0; p < STREAMS; p++)
            start_tile(tile, sums + p, product, at->column + p * TILE_COLUMNS,
                       at->corner + p * TILE_COLUMNS);
        const scalar *b = at->b;
        for (size_t run = 0; run < product->runs; run++) {
            const scalar *a = (const scalar *)at->a[run] + product->a_offset;
            for (size_t k = 0; k < product->run_length; k++, b += TILE_COLUMNS) {
                if (panel < LONG_PANEL)
                    prefetch_lines((uintptr_t)b + STREAMS * panel * sizeof(scalar), STREAMS,
                                   panel * sizeof(scalar));
                UNROLLED (int p = 0; p < STREAMS; p++)
                    step_once(1, TILE_VECTORS, sums + p, &a, k, b + p * panel);
            }
        }
        UNROLLED (int p = 0; p < STREAMS; p++)
            finish_tile(tile, sums + p, product, at->corner + p * TILE_COLUMNS);
        at->b += STREAMS * panel;
        at->column += STREAMS * TILE_COLUMNS;
        at->corner += STREAMS * TILE_COLUMNS;
    }
}

#endif

TEMPLATE void multiply_strip(int rows, const acl_panel_product *product, size_t row,
                             prefetcher *ahead)
{
    const size_t corner = row * product->c_stride;
    tile_place at = {product->a + row * product->a_stride, product->b, 0, corner, *ahead};
#ifndef VEC_HOLDS_HALVES
    if (rows == 1)
        multiply_row(product, &at);
#endif
    while (at.column + TILE_COLUMNS <= product->columns)
        multiply_tile((tile_shape){rows, TILE_VECTORS, LANES}, product, &at);

    const size_t left = product->columns - at.column, lanes = (left - 1) % LANES + 1;
    if (left > (TILE_VECTORS - 1) * LANES)
        multiply_tile((tile_shape){rows, TILE_VECTORS, lanes}, product, &at);
#if TILE_VECTORS == 4
    else if (left > 2 * LANES)
        multiply_tile((tile_shape){rows, 3, lanes}, product, &at);
    else if (left > LANES)
        multiply_tile((tile_shape){rows, 2, lanes}, product, &at);
#endif
    else if (left > 0)
        multiply_tile((tile_shape){rows, 1, lanes}, product, &at);
    *ahead = at.ahead;

#ifndef VEC_HOLDS_HALVES
    if (product->curve) {
        scalar *c = (scalar *)product->c + corner;
        activate(*product->curve, c, c, rows, product->columns, product->c_stride);
    }
#endif
}

/* Each height is a function of its own, which leaves the registers to its loops. */
#define STRIPS_INSTANCE(rows)                                                                      \
    static void multiply_strips_of_##rows(const acl_panel_product *product, size_t row,            \
                                          size_t end, prefetcher *ahead)                           \
    {                                                                                              \
        for (; row < end; row += (rows))                                                           \
            multiply_strip(rows, product, row, ahead);                                             \
    }

STRIPS_INSTANCE(1)
STRIPS_INSTANCE(2)
STRIPS_INSTANCE(3)
STRIPS_INSTANCE(4)
#if TILE_ROWS == 6
STRIPS_INSTANCE(5)
STRIPS_INSTANCE(6)
#endif

static void multiply(const acl_panel_product *product)
{
    static void (*const instances[])(const acl_panel_product *, size_t, size_t, prefetcher *) = {
        multiply_strips_of_1,
        multiply_strips_of_2,
        multiply_strips_of_3,
        multiply_strips_of_4,
#if TILE_ROWS == 6
        multiply_strips_of_5,
        multiply_strips_of_6,
#endif
    };
    const unsigned rows = (unsigned)product->rows, strips = (rows + TILE_ROWS - 1) / TILE_ROWS;
    if (strips == 0)
        return;
    const unsigned width = (unsigned)ACL_MIN(product->columns + LANES - 1, TILE_COLUMNS) / LANES;
    const unsigned pace = (unsigned)(STEPS * width * sizeof(vec) + strips - 1) / strips;
    prefetcher ahead = {(uintptr_t)product->next_b, ACL_MIN(pace, TILE_PREFETCHES * CACHE_LINE)};

    if (product->epilogue.bias)
        for (size_t i = 0; i < product->columns; i += CACHE_LINE / sizeof(scalar))
            __builtin_prefetch((const scalar *)product->epilogue.bias + i);

    /* The strips share the rows evenly, because one of few rows waits on its own sums. */
    const unsigned height = (rows + strips - 1) / strips;
    const unsigned tall_rows = (rows - strips * (height - 1)) * height;
    instances[height - 1](product, 0, tall_rows, &ahead);
    if (tall_rows < rows)
        instances[height - 2](product, tall_rows, rows, &ahead);
}

#endif
