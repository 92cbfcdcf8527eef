/* Arithmetic on two rows of quantised bytes, and tables. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_ELEMENTWISE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_ELEMENTWISE_H

#include "backends/cpu/ukernels/int8/common.h"

TEMPLATE vec combine_steps(acl_binary_kind kind, vec a, vec b, const float multipliers[2])
{
    if (kind == ACL_BINARY_MUL)
        return vec_mul(vec_mul(a, b), vec_splat(multipliers[0]));
    const vec left = vec_mul(a, vec_splat(multipliers[0]));
    const vec right = vec_mul(b, vec_splat(multipliers[1]));
    return kind == ACL_BINARY_MIN   ? vec_min(left, right)
           : kind == ACL_BINARY_MAX ? vec_max(left, right)
                                    : vec_add(left, right);
}

TEMPLATE vec_bytes combine_vector(acl_binary_kind kind, const acl_byte_arithmetic *how,
                                  const uint8_t *a, const uint8_t *b)
{
    vec left[4], right[4];
    load_steps(a, how->a, left);
    load_steps(b, how->b, right);
    UNROLLED (size_t i = 0; i < 4; i++)
        left[i] = combine_steps(kind, left[i], right[i], how->multipliers);
    const vec_bytes raised =
        bytes_max(bytes_round(left, how->y.zero_point), bytes_splat(how->y.low));
    return bytes_min(raised, bytes_splat(how->y.high)) ^ how->y.flip;
}

TEMPLATE void combine_as(acl_binary_kind kind, acl_byte_arithmetic how, const uint8_t *a,
                         const uint8_t *b, uint8_t *y, size_t count)
{
    size_t i = 0;
    for (; i + BYTES <= count; i += BYTES)
        bytes_store(y + i, combine_vector(kind, &how, a + i, b + i), BYTES);
    if (i < count) {
        uint8_t spare_a[BYTES], spare_b[BYTES];
        const size_t left = count - i;
        bytes_store(y + i,
                    combine_vector(kind, &how, readable(a + i, left, spare_a),
                                   readable(b + i, left, spare_b)),
                    left);
    }
}

static void combine(const acl_byte_arithmetic *how, const uint8_t *a, const uint8_t *b, uint8_t *y,
                    size_t count)
{
    acl_byte_arithmetic signs = *how;
    if (how->kind == ACL_BINARY_SUB)
        signs.multipliers[1] = -signs.multipliers[1];

    if (how->kind == ACL_BINARY_MUL)
        combine_as(ACL_BINARY_MUL, signs, a, b, y, count);
    else if (how->kind == ACL_BINARY_MIN)
        combine_as(ACL_BINARY_MIN, signs, a, b, y, count);
    else if (how->kind == ACL_BINARY_MAX)
        combine_as(ACL_BINARY_MAX, signs, a, b, y, count);
    else
        combine_as(ACL_BINARY_ADD, signs, a, b, y, count);
}

static void look_up(const uint8_t *table, const uint8_t *x, uint8_t *y, size_t y_stride,
                    size_t rows, size_t columns)
{
#ifdef BYTES_LOOK_UP
    if (columns >= BYTES) {
        bytes_table loaded;
        bytes_load_table(table, &loaded);
        for (size_t row = 0; row < rows; row++, x += columns, y += y_stride) {
            /* The last vector may overlap the one before, so it is read before that is written. */
            const vec_bytes last = bytes_load(x + columns - BYTES);
            for (size_t i = 0; i + BYTES < columns; i += BYTES)
                bytes_store(y + i, bytes_look_up(&loaded, bytes_load(x + i)), BYTES);
            bytes_store(y + columns - BYTES, bytes_look_up(&loaded, last), BYTES);
        }
        return;
    }
#endif
    for (size_t row = 0; row < rows; row++, x += columns, y += y_stride)
#pragma GCC unroll 4
        for (size_t i = 0; i < columns; i++)
            y[i] = table[x[i]];
}

#endif
