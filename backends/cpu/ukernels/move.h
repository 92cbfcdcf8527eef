/* Copying, and transposition in blocks of LANES by LANES that are transposed in registers. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_MOVE_H
#define ACL_BACKENDS_CPU_UKERNELS_MOVE_H

#include "backends/cpu/ukernels/common.h"

enum { MOST_INTERLEAVED = 4 };

static void copy_rows(const void *x, size_t from_stride, void *y, size_t to_stride, size_t rows,
                      size_t columns)
{
    const scalar *from = x;
    scalar *to = y;
    const size_t rest = columns % LANES, whole = columns - rest;
    for (size_t row = 0; row < rows; row++, from += from_stride, to += to_stride) {
        for (size_t i = 0; i < whole; i += LANES)
            vec_store(to + i, vec_load(from + i));
        if (rest > 0)
            vec_store_part(to + whole, vec_load_part(from + whole, rest), rest);
    }
}

/* Writes `stored` elements of each of the result's rows, of which the first `rows` mean something.
 */
TEMPLATE void transpose_block(const scalar *x, size_t x_stride, scalar *y, size_t y_stride,
                              size_t rows, size_t columns, size_t stored)
{
    vec block[LANES];
    /* The pointers are hidden from the compiler, which would keep one for each row and spill. */
    UNROLLED (size_t i = 0; i < LANES; i++) {
        block[i] = i < rows ? load_lanes(x, columns) : vec_splat(0);
        x += i + 1 < rows ? x_stride : 0;
        __asm__("" : "+r"(x));
    }
    vec_transpose(block);
    UNROLLED (size_t i = 0; i < LANES; i++) {
        if (i < columns)
            store_lanes(y, block[i], stored);
        y += i + 1 < columns ? y_stride : 0;
        __asm__("" : "+r"(y));
    }
}

/* Deals a few rows of at least LANES columns into dense pixels, as in a channel shuffle. Each lane
 * of the result chooses among the rows, once each has been permuted to have its column there. */
TEMPLATE void interleave(const scalar *x, size_t x_stride, scalar *y, size_t rows, size_t columns)
{
    vec_bits column_of[MOST_INTERLEAVED];
    vec row_of[MOST_INTERLEAVED];
    UNROLLED (size_t i = 0; i < rows; i++) {
        column_of[i] = (vec_bits){0};
        row_of[i] = vec_splat(0);
        UNROLLED (size_t lane = 0; lane < LANES; lane++) {
            column_of[i][lane] = (int32_t)((i * LANES + lane) / rows);
            row_of[i][lane] = (scalar)((i * LANES + lane) % rows);
        }
    }
    for (size_t next = 0; next < columns; next += LANES) {
        const size_t column = ACL_MIN(next, columns - LANES); /* the last two may overlap */
        vec loaded[MOST_INTERLEAVED];
        UNROLLED (size_t row = 0; row < rows; row++)
            loaded[row] = vec_load(x + row * x_stride + column);
        UNROLLED (size_t i = 0; i < rows; i++) {
            vec pixels = vec_permute(loaded[0], column_of[i]);
            UNROLLED (size_t row = 1; row < rows; row++)
                pixels = vec_if_less(row_of[i], vec_splat((scalar)row), pixels,
                                     vec_permute(loaded[row], column_of[i]));
            vec_store(y + column * rows + i * LANES, pixels);
        }
    }
}

/* The other way round: dense pixels of a few columns, at least LANES of them, are dealt into rows.
 */
TEMPLATE void deinterleave(const scalar *x, scalar *y, size_t y_stride, size_t rows, size_t columns)
{
    vec_bits lane_of[MOST_INTERLEAVED];
    vec vector_of[MOST_INTERLEAVED];
    UNROLLED (size_t column = 0; column < columns; column++) {
        lane_of[column] = (vec_bits){0};
        vector_of[column] = vec_splat(0);
        UNROLLED (size_t lane = 0; lane < LANES; lane++) {
            lane_of[column][lane] = (int32_t)((lane * columns + column) % LANES);
            vector_of[column][lane] = (scalar)(int)((lane * columns + column) / LANES);
        }
    }
    for (size_t next = 0; next < rows; next += LANES) {
        const size_t row = ACL_MIN(next, rows - LANES);
        vec loaded[MOST_INTERLEAVED];
        UNROLLED (size_t i = 0; i < columns; i++)
            loaded[i] = vec_load(x + row * columns + i * LANES);
        UNROLLED (size_t column = 0; column < columns; column++) {
            vec line = vec_permute(loaded[0], lane_of[column]);
            UNROLLED (size_t i = 1; i < columns; i++)
                line = vec_if_less(vector_of[column], vec_splat((scalar)i), line,
                                   vec_permute(loaded[i], lane_of[column]));
            vec_store(y + column * y_stride + row, line);
        }
    }
}

static void transpose_blocks(const scalar *x, size_t x_stride, scalar *y, size_t y_stride,
                             size_t rows, size_t columns)
{
    size_t column = 0;
    /* A few planes to dense pixels: each store is a whole vector, whose excess the next overwrites.
     */
    if (rows < LANES && y_stride == rows)
        for (; column + 2 * LANES <= columns; column += LANES)
            transpose_block(x + column, x_stride, y + column * rows, rows, rows, LANES, LANES);

    for (; column < columns; column += LANES) {
        const size_t width = lanes_at(column, columns);
        for (size_t row = 0; row < rows; row += LANES) {
            const size_t height = lanes_at(row, rows);
            const scalar *from = x + row * x_stride + column;
            scalar *to = y + column * y_stride + row;
            if (width == LANES && height == LANES)
                transpose_block(from, x_stride, to, y_stride, LANES, LANES, LANES);
            else
                transpose_block(from, x_stride, to, y_stride, height, width, height);
        }
    }
}

/* Rows that are a multiple of CROWDING_BYTES apart share the same few sets of L1. */
enum {
    LINE_ELEMENTS = 64 / sizeof(scalar),
    CROWDING_BYTES = 2048,
    STAGED_ROWS = 128,
    FEW_ROWS = 64
};

/* Where the result's rows would evict each other, they are made in a buffer and written in runs. */
static void transpose_staged(const scalar *x, size_t x_stride, scalar *y, size_t y_stride,
                             size_t rows, size_t columns)
{
    enum { PITCH = STAGED_ROWS + LINE_ELEMENTS };
    _Alignas(ACL_ALIGNMENT) scalar staged[LINE_ELEMENTS * PITCH];
    for (size_t row = 0; row < rows; row += STAGED_ROWS) {
        const size_t height = ACL_MIN(rows - row, STAGED_ROWS);
        for (size_t column = 0; column < columns; column += LINE_ELEMENTS) {
            const size_t width = ACL_MIN(columns - column, LINE_ELEMENTS);
            transpose_blocks(x + row * x_stride + column, x_stride, staged, PITCH, height, width);
            copy_rows(staged, PITCH, y + column * y_stride + row, y_stride, width, height);
        }
    }
}

static void transpose(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns)
{
    /* Interleaving is quicker where the rows would fill at most half of a block. */
    const bool is_thin = 2 * rows <= LANES && y_stride == rows && columns >= LANES;
    const bool is_narrow = 2 * columns <= LANES && x_stride == columns && rows >= LANES;
    if (is_thin && rows == 2)
        interleave(x, x_stride, y, 2, columns);
    else if (is_thin && rows == 3)
        interleave(x, x_stride, y, 3, columns);
    else if (is_thin && rows == 4)
        interleave(x, x_stride, y, 4, columns);
    else if (is_narrow && columns == 2)
        deinterleave(x, y, y_stride, rows, 2);
    else if (is_narrow && columns == 3)
        deinterleave(x, y, y_stride, rows, 3);
    else if (is_narrow && columns == 4)
        deinterleave(x, y, y_stride, rows, 4);
    else if (y_stride * sizeof(scalar) % CROWDING_BYTES == 0 && columns >= LINE_ELEMENTS &&
             rows >= FEW_ROWS)
        transpose_staged(x, x_stride, y, y_stride, rows, columns);
    else if (y_stride <= FEW_ROWS && columns > FEW_ROWS) /* fewer, longer streams from x */
        for (size_t row = 0; row < rows; row += LINE_ELEMENTS)
            transpose_blocks((const scalar *)x + row * x_stride, x_stride, (scalar *)y + row,
                             y_stride, ACL_MIN(rows - row, LINE_ELEMENTS), columns);
    else
        transpose_blocks(x, x_stride, y, y_stride, rows, columns);
}

#endif
