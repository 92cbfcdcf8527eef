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
    for (size_t row = 0; row < rows; row++, from += from_stride, to += to_stride)
        for (size_t i = 0; i < columns; i += LANES)
            store_lanes(to + i, load_lanes(from + i, lanes_at(i, columns)), lanes_at(i, columns));
}

/* Writes `stored` elements of each of the result's rows, of which the first `rows` mean something.
 */
TEMPLATE void transpose_block(const scalar *x, size_t x_stride, scalar *y, size_t y_stride,
                              size_t rows, size_t columns, size_t stored)
{
    vec block[LANES];
    UNROLLED (size_t i = 0; i < LANES; i++)
        block[i] = i < rows ? load_lanes(x + i * x_stride, columns) : vec_splat(0);
    vec_transpose(block);
    UNROLLED (size_t i = 0; i < LANES; i++)
        if (i < columns)
            store_lanes(y + i * y_stride, block[i], stored);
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

static void transpose(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns)
{
    /* Interleaving is quicker where the rows would fill at most half of a block. */
    const bool is_thin = 2 * rows <= LANES && y_stride == rows && columns >= LANES;
    if (is_thin && rows == 2)
        interleave(x, x_stride, y, 2, columns);
    else if (is_thin && rows == 3)
        interleave(x, x_stride, y, 3, columns);
    else if (is_thin && rows == 4)
        interleave(x, x_stride, y, 4, columns);
    else
        transpose_blocks(x, x_stride, y, y_stride, rows, columns);
}

#endif
