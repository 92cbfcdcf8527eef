/* Softmax in three passes: the maximum, the exponentials with their sum, and the division. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_SOFTMAX_H
#define ACL_BACKENDS_CPU_UKERNELS_SOFTMAX_H

#include "backends/cpu/ukernels/reduce.h"

/* The lanes past `count` hold minus infinity, which wins no maximum and adds to no sum. */
TEMPLATE vec load_scores(const float *x, size_t count)
{
    static const float index[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_if_less(vec_load(index), vec_splat((float)count), vec_load_part(x, count),
                       vec_splat(-INFINITY));
}

/* Kahan's sum: over a long axis, small terms are not lost beside a large one. */
typedef struct careful_sum {
    vec total, excess;
} careful_sum;

TEMPLATE void add_carefully(careful_sum *sum, vec term)
{
    const vec corrected = vec_sub(term, sum->excess);
    const vec total = vec_add(sum->total, corrected);
    sum->excess = vec_sub(vec_sub(total, sum->total), corrected);
    sum->total = total;
}

/* Along a row, this many terms are added plainly before they join the careful sum, which is slow.
 */
enum { PLAIN_TERMS = 8 };

static void softmax_row(const float *x, float *y, size_t count)
{
    const vec peak = vec_splat(reduce_run(ACL_REDUCTION_MAX, x, count, vec_splat(0)));
    const size_t rest = count % LANES, whole = count - rest;
    careful_sum sums = {vec_splat(0), vec_splat(0)};
    for (size_t first = 0; first < whole; first += PLAIN_TERMS * LANES) {
        vec run = vec_splat(0);
        for (size_t i = first; i < ACL_MIN(first + PLAIN_TERMS * LANES, whole); i += LANES) {
            /* NOLINTBEGIN(performance-no-int-to-ptr): the next row, if there is one. */
            __builtin_prefetch((const void *)((uintptr_t)(x + i) + count * sizeof *x));
            __builtin_prefetch((const void *)((uintptr_t)(y + i) + count * sizeof *y));
            /* NOLINTEND(performance-no-int-to-ptr) */
            const vec e = exp_of_negative(vec_sub(vec_load(x + i), peak));
            vec_store(y + i, e);
            run = vec_add(run, e);
        }
        add_carefully(&sums, run);
    }
    const vec last =
        rest ? exp_of_negative(vec_sub(load_scores(x + whole, rest), peak)) : vec_splat(0);
    add_carefully(&sums, last);

    const vec scale = vec_div(vec_splat(1), reduce_lanes(ACL_REDUCTION_SUM, sums.total));
    for (size_t i = 0; i < whole; i += LANES)
        vec_store(y + i, vec_mul(vec_load(y + i), scale));
    if (rest)
        vec_store_part(y + whole, vec_mul(last, scale), rest);
}

/* Down each column, with a column in each lane. */
static void softmax_columns(const float *x, float *y, size_t rows, size_t columns, size_t stride)
{
    for (size_t column = 0; column < columns; column += LANES) {
        const size_t lanes = lanes_at(column, columns), end = column + rows * stride;
        vec peaks = vec_splat(-INFINITY);
        for (size_t i = column; i != end; i += stride)
            peaks = vec_max(peaks, load_lanes(x + i, lanes));

        careful_sum sums = {vec_splat(0), vec_splat(0)};
        for (size_t i = column; i != end; i += stride) {
            const vec e = exp_of_negative(vec_sub(load_lanes(x + i, lanes), peaks));
            store_lanes(y + i, e, lanes);
            add_carefully(&sums, e);
        }

        const vec scale = vec_div(vec_splat(1), sums.total);
        for (size_t i = column; i != end; i += stride)
            store_lanes(y + i, vec_mul(load_lanes(y + i, lanes), scale), lanes);
    }
}

#endif
