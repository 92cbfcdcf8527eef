/* Arithmetic on operands that may repeat along a row. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_BINARY_H
#define ACL_BACKENDS_CPU_UKERNELS_BINARY_H

#include "backends/cpu/ukernels/common.h"

#ifndef VEC_HOLDS_F16
#include "backends/cpu/ukernels/math.h"
#endif

TEMPLATE vec combined(acl_binary_kind kind, vec a, vec b)
{
    const vec zero = vec_splat(0);
    switch (kind) {
    case ACL_BINARY_ADD:
        return vec_add(a, b);
    case ACL_BINARY_MUL:
        return vec_mul(a, b);
    case ACL_BINARY_SUB:
        return vec_sub(a, b);
    case ACL_BINARY_DIV:
        return vec_div(a, b);
    case ACL_BINARY_MAX:
        return vec_max_or_nan(a, b);
    case ACL_BINARY_PRELU:
        return vec_if_less(a, zero, vec_mul(a, b), a);
#ifdef VEC_HOLDS_F16
    default:
        return vec_min(a, b);
#else
    case ACL_BINARY_MIN:
        return negated(vec_max_or_nan(negated(a), negated(b)));
    default:
        return power_of(a, b);
#endif
    }
}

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

static void binary(acl_binary_kind kind, acl_strided a, acl_strided b, void *y, size_t rows,
                   size_t columns)
{
    switch (kind) {
        BINARY_INSTANCE(ACL_BINARY_ADD);
        BINARY_INSTANCE(ACL_BINARY_MUL);
        BINARY_INSTANCE(ACL_BINARY_SUB);
        BINARY_INSTANCE(ACL_BINARY_DIV);
        BINARY_INSTANCE(ACL_BINARY_MIN);
        BINARY_INSTANCE(ACL_BINARY_MAX);
        BINARY_INSTANCE(ACL_BINARY_PRELU);
#ifndef VEC_HOLDS_F16
        BINARY_INSTANCE(ACL_BINARY_POW);
#endif
    default:
        break;
    }
}

#ifndef VEC_HOLDS_F16

/* The exponents that networks are fond of need no logarithm. */
TEMPLATE vec simple_power(vec x, float exponent)
{
    const vec square = vec_mul(x, x);
    if (exponent == 2 || exponent == 3 || exponent == 4)
        return exponent == 2 ? square : vec_mul(square, exponent == 3 ? x : square);
    if (exponent == -1)
        return vec_div(vec_splat(1), x);
    /* Unlike the root, the power drops the sign of -0 and of minus infinity. */
    const vec root = magnitude(IF_LANES(x == vec_splat(-INFINITY), x, vec_sqrt(x)));
    return exponent > 0 ? root : vec_div(vec_splat(1), root);
}

TEMPLATE bool raise_if(float simple, const float *x, float exponent, float *y, size_t count)
{
    if (exponent != simple)
        return false;
    for (size_t i = 0; i < count; i += LANES) {
        const size_t lanes = lanes_at(i, count);
        store_lanes(y + i, simple_power(load_lanes(x + i, lanes), simple), lanes);
    }
    return true;
}

static void raise_to_power(const float *x, float exponent, float *y, size_t count)
{
    if (raise_if(2, x, exponent, y, count) || raise_if(3, x, exponent, y, count) ||
        raise_if(4, x, exponent, y, count) || raise_if(-1, x, exponent, y, count) ||
        raise_if(0.5F, x, exponent, y, count) || raise_if(-0.5F, x, exponent, y, count))
        return;
    binary(ACL_BINARY_POW, (acl_strided){x}, (acl_strided){&exponent, 0, true}, y, 1, count);
}

#endif

#endif
