/* The GEMM micro-kernel for floats. A tile of up to TILE_ROWS by TILE_VECTORS sums stays in
 * registers while elements of A, read in place, meet the rows of a packed panel of B. A strip of
 * rows of A stays in L1 while its tile moves along the panels, so that B is read, and the result
 * written, in the order in which they lie.
 *
 * There is an instance for each smaller tile too, so that edges waste no work. Every sum takes its
 * terms in the same order, whatever the size of its tile. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_GEMM_H
#define ACL_BACKENDS_CPU_UKERNELS_GEMM_H

#include <string.h>

#include "backends/cpu/ukernels/move.h"

#ifndef VEC_HOLDS_F16
#include "backends/cpu/ukernels/activation.h"
#endif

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

/* Adds the whole depth. f16 defines its own, which carries long sums on in f32. */
TEMPLATE const scalar *add_products(int rows, int vectors, tile_sums sums,
                                    const acl_gemm_args *args, const void *const *starts,
                                    const scalar *b, prefetcher *ahead);

#ifndef VEC_HOLDS_F16

TEMPLATE const scalar *add_products(int rows, int vectors, tile_sums sums,
                                    const acl_gemm_args *args, const void *const *starts,
                                    const scalar *b, prefetcher *ahead)
{
    const void *const *const end = starts + args->runs;
    do {
        const scalar *a[TILE_ROWS];
        find_run(rows, starts, args->a_stride, a);
        b = step_through(rows, vectors, sums, a, args->a_offset, args->run_length, b, ahead);
    } while (++starts != end);
    return b;
}

#endif

_Static_assert((TILE_ROWS == 4 || TILE_ROWS == 6) && (TILE_VECTORS == 2 || TILE_VECTORS == 4),
               "another tile needs its instances in gemm_strip() and gemm_ukernel()");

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

TEMPLATE void start_tile(tile_shape tile, tile_row *sums, const acl_gemm_args *args, size_t column,
                         size_t corner)
{
    if (__builtin_expect(args->accumulates, 0)) {
        const scalar *c = (const scalar *)args->c + corner;
        UNROLLED (int r = 0; r < tile.rows; r++, c += args->c_stride)
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = load_lanes(c + v * LANES, lanes_of(tile, v));
        return;
    }
#ifdef __aarch64__
    /* A load fills two sums, and unlike a copy it needs no pipe that multiplies. */
    if (args->epilogue.bias && tile.lanes == LANES) {
        const scalar *bias = (const scalar *)args->epilogue.bias + column;
        UNROLLED (int r = 0; r < tile.rows; r++) {
            bias = afresh(bias);
            UNROLLED (int v = 0; v < tile.vectors; v++)
                sums[r][v] = vec_load(bias + v * LANES);
        }
        return;
    }
#endif
    UNROLLED (int v = 0; v < tile.vectors; v++) {
        const vec bias = load_bias(&args->epilogue, column + v * LANES, lanes_of(tile, v));
        UNROLLED (int r = 0; r < tile.rows; r++)
            sums[r][v] = bias;
    }
}

TEMPLATE void finish_tile(tile_shape tile, tile_row *sums, const acl_gemm_args *args, size_t corner)
{
    const acl_epilogue *epilogue = &args->epilogue;
    size_t stride = args->c_stride;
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
    scalar *c = afresh((scalar *)args->c + corner);
    UNROLLED (int r = 0; r < tile.rows; r++, c = afresh(c + stride))
        UNROLLED (int v = 0; v < tile.vectors; v++)
            store_lanes(c + v * LANES, sums[r][v], lanes_of(tile, v));
}

/* Moves `at` on to the next panel. */
TEMPLATE void gemm_tile(tile_shape tile, const acl_gemm_args *args, tile_place *at)
{
    const scalar *residual = args->epilogue.residual;
    prefetch_tile(tile, (const scalar *)args->c + at->corner, args->c_stride);
    if (residual)
        prefetch_tile(tile, residual + at->corner, args->c_stride);

    tile_sums sums;
    start_tile(tile, sums, args, at->column, at->corner);
    at->b = add_products(tile.rows, tile.vectors, sums, args, at->a, at->b, &at->ahead);
    finish_tile(tile, sums, args, at->corner);
    at->column += TILE_COLUMNS;
    at->corner += TILE_COLUMNS;
}

#ifndef VEC_HOLDS_F16

/* A single row waits on memory, which gives more to several streams than to one. So it takes
 * STREAMS panels at once. The processor's own prefetching serves long panels best. */
static void gemv(const acl_gemm_args *args, tile_place *at)
{
    enum { STREAMS = 4, LONG_PANEL = 16384 / sizeof(scalar) };
    const tile_shape tile = {1, TILE_VECTORS, LANES};
    const size_t panel = args->runs * args->run_length * TILE_COLUMNS;
    while (at->column + STREAMS * TILE_COLUMNS <= args->columns) {
        tile_sums sums;
        UNROLLED (int p = 0; p < STREAMS; p++)
            start_tile(tile, sums + p, args, at->column + p * TILE_COLUMNS,
                       at->corner + p * TILE_COLUMNS);
        const scalar *b = at->b;
        for (size_t run = 0; run < args->runs; run++) {
            const scalar *a = (const scalar *)at->a[run] + args->a_offset;
            for (size_t k = 0; k < args->run_length; k++, b += TILE_COLUMNS) {
                if (panel < LONG_PANEL)
                    prefetch_lines((uintptr_t)b + STREAMS * panel * sizeof(scalar), STREAMS,
                                   panel * sizeof(scalar));
                UNROLLED (int p = 0; p < STREAMS; p++)
                    step_once(1, TILE_VECTORS, sums + p, &a, k, b + p * panel);
            }
        }
        UNROLLED (int p = 0; p < STREAMS; p++)
            finish_tile(tile, sums + p, args, at->corner + p * TILE_COLUMNS);
        at->b += STREAMS * panel;
        at->column += STREAMS * TILE_COLUMNS;
        at->corner += STREAMS * TILE_COLUMNS;
    }
}

#endif

TEMPLATE void gemm_strip(int rows, const acl_gemm_args *args, size_t row, prefetcher *ahead)
{
    const size_t corner = row * args->c_stride;
    tile_place at = {args->a + row * args->a_stride, args->b, 0, corner, *ahead};
#ifndef VEC_HOLDS_F16
    if (rows == 1)
        gemv(args, &at);
#endif
    while (at.column + TILE_COLUMNS <= args->columns)
        gemm_tile((tile_shape){rows, TILE_VECTORS, LANES}, args, &at);

    const size_t left = args->columns - at.column, lanes = (left - 1) % LANES + 1;
    if (left > (TILE_VECTORS - 1) * LANES)
        gemm_tile((tile_shape){rows, TILE_VECTORS, lanes}, args, &at);
#if TILE_VECTORS == 4
    else if (left > 2 * LANES)
        gemm_tile((tile_shape){rows, 3, lanes}, args, &at);
    else if (left > LANES)
        gemm_tile((tile_shape){rows, 2, lanes}, args, &at);
#endif
    else if (left > 0)
        gemm_tile((tile_shape){rows, 1, lanes}, args, &at);
    *ahead = at.ahead;

#ifndef VEC_HOLDS_F16
    if (args->activation) {
        scalar *c = (scalar *)args->c + corner;
        activate(*args->activation, c, c, rows, args->columns, args->c_stride);
    }
#endif
}

/* Each height is a function of its own, which leaves the registers to its loops. */
#define STRIPS_INSTANCE(rows)                                                                      \
    static void gemm_strips_of_##rows(const acl_gemm_args *args, size_t row, size_t end,           \
                                      prefetcher *ahead)                                           \
    {                                                                                              \
        for (; row < end; row += (rows))                                                           \
            gemm_strip(rows, args, row, ahead);                                                    \
    }

STRIPS_INSTANCE(1)
STRIPS_INSTANCE(2)
STRIPS_INSTANCE(3)
STRIPS_INSTANCE(4)
#if TILE_ROWS == 6
STRIPS_INSTANCE(5)
STRIPS_INSTANCE(6)
#endif

static void gemm_ukernel(const acl_gemm_args *args)
{
    static void (*const instances[])(const acl_gemm_args *, size_t, size_t, prefetcher *) = {
        gemm_strips_of_1,
        gemm_strips_of_2,
        gemm_strips_of_3,
        gemm_strips_of_4,
#if TILE_ROWS == 6
        gemm_strips_of_5,
        gemm_strips_of_6,
#endif
    };
    const unsigned rows = (unsigned)args->rows, strips = (rows + TILE_ROWS - 1) / TILE_ROWS;
    if (strips == 0)
        return;
    const unsigned width = (unsigned)ACL_MIN(args->columns + LANES - 1, TILE_COLUMNS) / LANES;
    const unsigned pace = (unsigned)(STEPS * width * sizeof(vec) + strips - 1) / strips;
    prefetcher ahead = {(uintptr_t)args->next_b, ACL_MIN(pace, TILE_PREFETCHES * CACHE_LINE)};

    if (args->epilogue.bias)
        for (size_t i = 0; i < args->columns; i += CACHE_LINE / sizeof(scalar))
            __builtin_prefetch((const scalar *)args->epilogue.bias + i);

    /* The strips share the rows evenly, because one of few rows waits on its own sums. */
    const unsigned height = (rows + strips - 1) / strips;
    const unsigned tall_rows = (rows - strips * (height - 1)) * height;
    instances[height - 1](args, 0, tall_rows, &ahead);
    if (tall_rows < rows)
        instances[height - 2](args, tall_rows, rows, &ahead);
}

static void pack_b(const acl_gemm_columns *columns, void *packed)
{
    const acl_weight_layout *layout = columns->layout;
    const scalar *b = columns->b;
    scalar *panel = packed;
    const size_t count = columns->count, width = (count + LANES - 1) / LANES * LANES;
    const size_t tap_size = layout->channels * width;
    if (tap_size == 0)
        return;
    if (count < width)
        memset(panel, 0, layout->taps * tap_size * sizeof(scalar));

    if (layout->column_stride == 1)
        for (size_t tap = 0; tap < layout->taps; tap++)
            copy_rows(b + tap * layout->tap_stride, layout->channel_stride, panel + tap * tap_size,
                      width, layout->channels, count);
    else if (layout->channel_stride == 1)
        for (size_t tap = 0; tap < layout->taps; tap++)
            transpose(b + tap * layout->tap_stride, layout->column_stride, panel + tap * tap_size,
                      width, count, layout->channels);
    else
        for (size_t channel = 0; channel < layout->channels; channel++)
            transpose(b + channel * layout->channel_stride, layout->column_stride,
                      panel + channel * width, tap_size, count, layout->taps);
}

static const acl_gemm_config float_gemm = {
    .a_type = SCALAR_TYPE,
    .b_type = SCALAR_TYPE,
    .sum_type = SCALAR_TYPE,
    .c_type = SCALAR_TYPE,
    .tile_rows = TILE_ROWS,
    .tile_columns = TILE_COLUMNS,
    .can_accumulate = sizeof(scalar) == 4, /* f16 would round its totals between blocks */
    .lanes = LANES,
    .depth_group = 1,
    .pack_b = pack_b,
    .ukernel = gemm_ukernel,
};

#endif
