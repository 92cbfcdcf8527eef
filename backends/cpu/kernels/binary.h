/* Arithmetic on two operands, either of which may repeat along a row. */

#ifndef ACL_CPU_KERNELS_BINARY_H
#define ACL_CPU_KERNELS_BINARY_H

#include "backends/cpu/kernels/common.h"

typedef vec vec_operation(vec a, vec b);

TEMPLATE void combine_row(vec_operation *operation, const float *a, bool a_repeats, const float *b,
                          bool b_repeats, float *y, size_t count)
{
    const vec first_a = vec_splat(*a), first_b = vec_splat(*b);
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vec_store(y + i, operation(a_repeats ? first_a : vec_load(a + i),
                                   b_repeats ? first_b : vec_load(b + i)));
    if (i < count)
        vec_store_part(y + i,
                       operation(a_repeats ? first_a : vec_load_part(a + i, count - i),
                                 b_repeats ? first_b : vec_load_part(b + i, count - i)),
                       count - i);
}

TEMPLATE void combine(vec_operation *operation, acl_strided a, acl_strided b, float *y, size_t rows,
                      size_t columns)
{
    for (size_t row = 0; row < rows; row++, y += columns) {
        const float *a_row = a.data + row * a.row_stride, *b_row = b.data + row * b.row_stride;
        if (a.repeats)
            combine_row(operation, a_row, true, b_row, b.repeats, y, columns);
        else if (b.repeats)
            combine_row(operation, a_row, false, b_row, true, y, columns);
        else
            combine_row(operation, a_row, false, b_row, false, y, columns);
    }
}

static void binary(acl_binary_kind kind, acl_strided a, acl_strided b, float *y, size_t rows,
                   size_t columns)
{
    switch (kind) {
    case ACL_BINARY_ADD:
        combine(vec_add, a, b, y, rows, columns);
        break;
    case ACL_BINARY_MUL:
        combine(vec_mul, a, b, y, rows, columns);
        break;
    default:
        break;
    }
}

#endif
