/* Folds along a row and down columns, with FOLD_VECTORS independent results in registers. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_REDUCE_H
#define ACL_BACKENDS_CPU_UKERNELS_REDUCE_H

#include "backends/cpu/ukernels/math.h"

/* A lane takes in FOLD_RUN terms before it joins the total, so that a long sum loses few bits. */
enum { FOLD_VECTORS = 4, FOLD_RUN = 32, FOLD_WIDTH = FOLD_VECTORS * LANES };

TEMPLATE vec_bits lane_numbers(void)
{
    vec_bits numbers = {0};
    UNROLLED (int i = 0; i < LANES; i++)
        numbers[i] = i;
    return numbers;
}

TEMPLATE vec fold_join(acl_fold fold, vec so_far, vec term)
{
    if (fold == ACL_FOLD_MAX)
        return vec_max_or_nan(term, so_far);
    if (fold == ACL_FOLD_MIN)
        return negated(vec_max_or_nan(negated(term), negated(so_far)));
    return fold == ACL_FOLD_PRODUCT ? vec_mul(so_far, term) : vec_add(so_far, term);
}

TEMPLATE vec fold_in(acl_fold fold, vec so_far, vec x, vec centre)
{
    if (fold == ACL_FOLD_SUM)
        return vec_add(so_far, vec_sub(x, centre));
    if (fold == ACL_FOLD_MAGNITUDES)
        return vec_add(so_far, magnitude(x));
    if (fold == ACL_FOLD_SQUARES)
        return vec_fma(vec_sub(x, centre), vec_sub(x, centre), so_far);
    if (fold == ACL_FOLD_EXPONENTIALS)
        return vec_add(so_far, exp_of_negative(vec_sub(x, centre)));
    return fold_join(fold, so_far, x);
}

/* Leaves the fold of all lanes in each. */
TEMPLATE vec fold_lanes(acl_fold fold, vec v)
{
    UNROLLED (int level = 0; level < __builtin_ctz(LANES); level++)
        v = fold_join(fold, v, vec_permute(v, lane_numbers() ^ (1 << level)));
    return v;
}

TEMPLATE float fold_run(acl_fold fold, const float *x, size_t count, vec centre)
{
    vec parts[FOLD_VECTORS];
    UNROLLED (int v = 0; v < FOLD_VECTORS; v++)
        parts[v] = vec_splat(acl_fold_start(fold));
    size_t i = 0;
    for (; i + FOLD_WIDTH <= count; i += FOLD_WIDTH)
        UNROLLED (int v = 0; v < FOLD_VECTORS; v++)
            parts[v] = fold_in(fold, parts[v], vec_load(x + i + v * LANES), centre);
    for (; i + LANES <= count; i += LANES)
        parts[0] = fold_in(fold, parts[0], vec_load(x + i), centre);
    if (i < count) {
        const vec more = fold_in(fold, parts[1], vec_load_part(x + i, count - i), centre);
        parts[1] = IF_LANES(lane_numbers() < (int32_t)(count - i), more, parts[1]);
    }
    return fold_lanes(fold, fold_join(fold, fold_join(fold, parts[0], parts[1]),
                                      fold_join(fold, parts[2], parts[3])))[0];
}

TEMPLATE double fold_runs(acl_fold fold, const float *x, size_t count, float centre)
{
    double total = acl_fold_start(fold);
    for (size_t i = 0; i < count; i += FOLD_RUN * FOLD_WIDTH) {
        const size_t length = ACL_MIN(count - i, FOLD_RUN * FOLD_WIDTH);
        total = acl_fold_join(fold, total, fold_run(fold, x + i, length, vec_splat(centre)));
    }
    return total;
}

TEMPLATE void fold_vectors(acl_fold fold, int vectors, acl_strip run, size_t column, size_t lanes,
                           const float *centres, float *totals)
{
    vec parts[FOLD_VECTORS], centre[FOLD_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++) {
        parts[v] = vec_splat(acl_fold_start(fold));
        centre[v] = centres ? load_lanes(centres + column + v * LANES, lanes) : vec_splat(0);
    }
    for (size_t row = 0; row < run.rows; row++) {
        const float *x = run.x + row * run.stride + column;
        UNROLLED (int v = 0; v < vectors; v++)
            parts[v] = fold_in(fold, parts[v], load_lanes(x + v * LANES, lanes), centre[v]);
    }
    UNROLLED (int v = 0; v < vectors; v++) {
        float *total = totals + column + v * LANES;
        store_lanes(total, fold_join(fold, load_lanes(total, lanes), parts[v]), lanes);
    }
}

TEMPLATE void fold_strip(acl_fold fold, const acl_strip *strip, const float *centres, float *totals)
{
    for (size_t row = 0; row < strip->rows; row += FOLD_RUN) {
        const acl_strip run = {strip->x + row * strip->stride, ACL_MIN(strip->rows - row, FOLD_RUN),
                               strip->columns, strip->stride};
        size_t column = 0;
        for (; column + FOLD_WIDTH <= run.columns; column += FOLD_WIDTH)
            fold_vectors(fold, FOLD_VECTORS, run, column, LANES, centres, totals);
        for (; column < run.columns; column += LANES)
            fold_vectors(fold, 1, run, column, lanes_at(column, run.columns), centres, totals);
    }
}

static double fold_row(acl_fold fold, const float *x, size_t count, float centre)
{
    switch (fold) {
    case ACL_FOLD_MAX:
        return fold_runs(ACL_FOLD_MAX, x, count, centre);
    case ACL_FOLD_MIN:
        return fold_runs(ACL_FOLD_MIN, x, count, centre);
    case ACL_FOLD_PRODUCT:
        return fold_runs(ACL_FOLD_PRODUCT, x, count, centre);
    case ACL_FOLD_SUM:
        return fold_runs(ACL_FOLD_SUM, x, count, centre);
    case ACL_FOLD_MAGNITUDES:
        return fold_runs(ACL_FOLD_MAGNITUDES, x, count, centre);
    case ACL_FOLD_SQUARES:
        return fold_runs(ACL_FOLD_SQUARES, x, count, centre);
    default:
        return fold_runs(ACL_FOLD_EXPONENTIALS, x, count, centre);
    }
}

static void fold_columns(acl_fold fold, const acl_strip *strip, const float *centres, float *totals)
{
    if (fold == ACL_FOLD_MAX)
        fold_strip(ACL_FOLD_MAX, strip, centres, totals);
    else if (fold == ACL_FOLD_MIN)
        fold_strip(ACL_FOLD_MIN, strip, centres, totals);
    else if (fold == ACL_FOLD_PRODUCT)
        fold_strip(ACL_FOLD_PRODUCT, strip, centres, totals);
    else if (fold == ACL_FOLD_SUM)
        fold_strip(ACL_FOLD_SUM, strip, centres, totals);
    else if (fold == ACL_FOLD_MAGNITUDES)
        fold_strip(ACL_FOLD_MAGNITUDES, strip, centres, totals);
    else if (fold == ACL_FOLD_SQUARES)
        fold_strip(ACL_FOLD_SQUARES, strip, centres, totals);
    else
        fold_strip(ACL_FOLD_EXPONENTIALS, strip, centres, totals);
}

#endif
