/* The loops over operands that may repeat along a row, for any arithmetic. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_COMBINE_H
#define ACL_BACKENDS_CPU_UKERNELS_COMBINE_H

#include "backends/cpu/ukernels/common.h"

/* Whoever includes this file defines it. */
TEMPLATE vec combined(acl_binary_kind kind, vec a, vec b);

TEMPLATE void combine_row(acl_binary_kind kind, const scalar *a, bool a_repeats, const scalar *b,
                          bool b_repeats, scalar *y, size_t count)
{
    const vec first_a = vec_splat(*a), first_b = vec_splat(*b);
    for (size_t i = 0; i < count; i += LANES)
        vec_store(y + i, combined(kind, a_repeats ? first_a : vec_load(a + i),
                                  b_repeats ? first_b : vec_load(b + i)));
}

TEMPLATE vec operand_lanes(acl_strided x, size_t row, size_t column, size_t lanes)
{
    const scalar *from = (const scalar *)x.data + row * x.row_stride;
    return x.repeats ? vec_splat(*from) : load_lanes(from + column, lanes);
}

/* Whole vectors get a loop for each way of repeating, unless the arithmetic dwarfs the loads. */
TEMPLATE void combine(acl_binary_kind kind, acl_strided a, acl_strided b, scalar *y, size_t rows,
                      size_t columns)
{
    const bool is_plain = kind == ACL_BINARY_POW || (a.repeats && b.repeats);
    const size_t whole = is_plain ? 0 : columns - columns % LANES;
    for (size_t row = 0; row < rows; row++, y += columns) {
        const scalar *a_row = (const scalar *)a.data + row * a.row_stride;
        const scalar *b_row = (const scalar *)b.data + row * b.row_stride;
        if (a.repeats)
            combine_row(kind, a_row, true, b_row, false, y, whole);
        else if (b.repeats)
            combine_row(kind, a_row, false, b_row, true, y, whole);
        else
            combine_row(kind, a_row, false, b_row, false, y, whole);
        for (size_t i = whole; i < columns; i += LANES) {
            const size_t lanes = lanes_at(i, columns);
            const vec v =
                combined(kind, operand_lanes(a, row, i, lanes), operand_lanes(b, row, i, lanes));
            store_lanes(y + i, v, lanes);
        }
    }
}

#define BINARY_INSTANCE(kind)                                                                      \
    case kind:                                                                                     \
        combine(kind, a, b, y, rows, columns);                                                     \
        break

/* Whole vectors are stored, and each row overwrites what the one before spilt into it. */
static void spread(acl_strided x, void *result, size_t rows, size_t columns)
{
    const scalar *elements = x.data;
    scalar *y = result;
    if (x.repeats && columns <= LANES) {
        for (size_t row = 0; row < rows; row++)
            vec_store(y + row * columns, vec_splat(elements[row * x.row_stride]));
        return;
    }
    for (size_t row = 0; row < rows; row++, y += columns)
        for (size_t i = 0; i < columns; i += LANES)
            vec_store(y + i, operand_lanes(x, row, i, lanes_at(i, columns)));
}

#endif
