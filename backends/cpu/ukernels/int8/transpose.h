/* Transposes bytes, 16 to a vector on every instruction set.
 *
 * A perfect shuffle interleaves the first half of some vectors with the second. On
 * a matrix of 2^k rows, k shuffles are a transposition; so are k undone, if it has 2^k columns. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_TRANSPOSE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_TRANSPOSE_H

#include "backends/cpu/ukernels/int8/common.h"

enum { SIDE = 16 };

typedef uint8_t sixteen __attribute__((vector_size(SIDE)));

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (sixteen){__VA_ARGS__})
#endif

TEMPLATE void perfect_shuffle(sixteen *pack, size_t count)
{
    sixteen was[SIDE];
    UNROLLED (size_t i = 0; i < count; i++)
        was[i] = pack[i];
    UNROLLED (size_t i = 0; i < count / 2; i++) {
        const sixteen a = was[i], b = was[count / 2 + i];
        pack[2 * i] = SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        pack[2 * i + 1] =
            SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
}

TEMPLATE void undo_shuffle(sixteen *pack, size_t count)
{
    sixteen was[SIDE];
    UNROLLED (size_t i = 0; i < count; i++)
        was[i] = pack[i];
    UNROLLED (size_t i = 0; i < count / 2; i++) {
        const sixteen a = was[2 * i], b = was[2 * i + 1];
        pack[i] = SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        pack[count / 2 + i] =
            SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
    }
}

/* Where vector `index` of a block starts. Rows shorter than a vector lie side by side. */
TEMPLATE size_t vector_place(size_t index, size_t length, size_t stride)
{
    return length < SIDE ? index * SIDE : index * SIDE / length * stride + index * SIDE % length;
}

TEMPLATE void transpose_int8_block(const uint8_t *x, size_t x_stride, uint8_t *y, size_t y_stride,
                                   size_t height, size_t width)
{
    const size_t count = height * width / SIDE;
    const bool undoes = height == 3 || width == 2 || width == 4;
    const int rounds = __builtin_ctzl(undoes ? width : height);
    sixteen pack[SIDE];
    UNROLLED (size_t i = 0; i < count; i++)
        memcpy(&pack[i], x + vector_place(i, width, x_stride), SIDE);
    UNROLLED (int round = 0; round < rounds; round++) {
        if (undoes)
            undo_shuffle(pack, count);
        else
            perfect_shuffle(pack, count);
    }
    UNROLLED (size_t i = 0; i < count; i++)
        memcpy(y + vector_place(i, height, y_stride), &pack[i], SIDE);
}

typedef struct transposition {
    const uint8_t *x;
    uint8_t *y;
    size_t x_stride, y_stride, rows, columns;
} transposition;

/* If blocks of this size suit the matrix. The last on each axis may overlap the one before. */
TEMPLATE bool transpose_by(transposition m, size_t height, size_t width)
{
    const bool rows_fit =
        height < SIDE ? m.rows == height && m.y_stride == height : m.rows >= height;
    const bool columns_fit =
        width < SIDE ? m.columns == width && m.x_stride == width : m.columns >= width;
    if (!rows_fit || !columns_fit)
        return false;
    for (size_t left = 0; left < m.columns; left += width) {
        for (size_t top = 0; top < m.rows; top += height) {
            const size_t row = ACL_MIN(top, m.rows - height),
                         column = ACL_MIN(left, m.columns - width);
            transpose_int8_block(m.x + row * m.x_stride + column, m.x_stride,
                                 m.y + column * m.y_stride + row, m.y_stride, height, width);
        }
    }
    return true;
}

static bool transpose_int8(const uint8_t *x, size_t x_stride, uint8_t *y, size_t y_stride,
                           size_t rows, size_t columns)
{
    const transposition m = {x, y, x_stride, y_stride, rows, columns};
    return transpose_by(m, 2, 16) || transpose_by(m, 3, 32) || transpose_by(m, 4, 16) ||
           transpose_by(m, 16, 2) || transpose_by(m, 32, 3) || transpose_by(m, 16, 4) ||
           transpose_by(m, 16, 16);
}

#endif
