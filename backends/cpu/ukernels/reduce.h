/* Reductions along a row and down columns, with REDUCE_VECTORS independent results in registers;
 * and what follows them: rescaling, arg max, and attention's softmax. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_REDUCE_H
#define ACL_BACKENDS_CPU_UKERNELS_REDUCE_H

#include "backends/cpu/ukernels/math.h"

/* A lane takes in REDUCE_RUN terms before it joins the total, so that a long sum loses few bits. */
enum { REDUCE_VECTORS = 4, REDUCE_RUN = 32, REDUCE_WIDTH = REDUCE_VECTORS * LANES };

TEMPLATE vec reduce_combine(acl_reduction reduction, vec so_far, vec term)
{
    if (reduction == ACL_REDUCTION_MAX)
        return vec_max_or_nan(term, so_far);
    if (reduction == ACL_REDUCTION_MIN)
        return negated(vec_max_or_nan(negated(term), negated(so_far)));
    return reduction == ACL_REDUCTION_PRODUCT ? vec_mul(so_far, term) : vec_add(so_far, term);
}

TEMPLATE vec reduce_in(acl_reduction reduction, vec so_far, vec x, vec centre)
{
    if (reduction == ACL_REDUCTION_SUM)
        return vec_add(so_far, vec_sub(x, centre));
    if (reduction == ACL_REDUCTION_SUM_ABS)
        return vec_add(so_far, magnitude(x));
    if (reduction == ACL_REDUCTION_SUM_SQUARES)
        return vec_fma(vec_sub(x, centre), vec_sub(x, centre), so_far);
    if (reduction == ACL_REDUCTION_SUM_EXP)
        return vec_add(so_far, exp_of_negative(vec_sub(x, centre)));
    return reduce_combine(reduction, so_far, x);
}

/* Leaves the reduction of all lanes in each. */
TEMPLATE vec reduce_lanes(acl_reduction reduction, vec v)
{
    UNROLLED (int level = 0; level < __builtin_ctz(LANES); level++)
        v = reduce_combine(reduction, v, vec_permute(v, lane_numbers() ^ (1 << level)));
    return v;
}

TEMPLATE float reduce_run(acl_reduction reduction, const float *x, size_t count, vec centre)
{
    vec parts[REDUCE_VECTORS];
    UNROLLED (int v = 0; v < REDUCE_VECTORS; v++)
        parts[v] = vec_splat(acl_reduction_identity(reduction));
    size_t i = 0;
    for (; i + REDUCE_WIDTH <= count; i += REDUCE_WIDTH)
        UNROLLED (int v = 0; v < REDUCE_VECTORS; v++)
            parts[v] = reduce_in(reduction, parts[v], vec_load(x + i + v * LANES), centre);
    for (; i + LANES <= count; i += LANES)
        parts[0] = reduce_in(reduction, parts[0], vec_load(x + i), centre);
    if (i < count) {
        const vec more = reduce_in(reduction, parts[1], vec_load_part(x + i, count - i), centre);
        parts[1] = IF_LANES(lane_numbers() < (int32_t)(count - i), more, parts[1]);
    }
    return reduce_lanes(reduction,
                        reduce_combine(reduction, reduce_combine(reduction, parts[0], parts[1]),
                                       reduce_combine(reduction, parts[2], parts[3])))[0];
}

TEMPLATE double reduce_runs(acl_reduction reduction, const float *x, size_t count, float centre)
{
    double total = acl_reduction_identity(reduction);
    for (size_t i = 0; i < count; i += REDUCE_RUN * REDUCE_WIDTH) {
        const size_t length = ACL_MIN(count - i, REDUCE_RUN * REDUCE_WIDTH);
        total = acl_reduction_combine(reduction, total,
                                      reduce_run(reduction, x + i, length, vec_splat(centre)));
    }
    return total;
}

TEMPLATE void reduce_vectors(acl_reduction reduction, int vectors, acl_strip run, size_t column,
                             size_t lanes, const float *centres, float *totals)
{
    vec parts[REDUCE_VECTORS], centre[REDUCE_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++) {
        parts[v] = vec_splat(acl_reduction_identity(reduction));
        centre[v] = centres ? load_lanes(centres + column + v * LANES, lanes) : vec_splat(0);
    }
    for (size_t row = 0; row < run.rows; row++) {
        const float *x = run.x + row * run.stride + column;
        UNROLLED (int v = 0; v < vectors; v++)
            parts[v] = reduce_in(reduction, parts[v], load_lanes(x + v * LANES, lanes), centre[v]);
    }
    UNROLLED (int v = 0; v < vectors; v++) {
        float *total = totals + column + v * LANES;
        store_lanes(total, reduce_combine(reduction, load_lanes(total, lanes), parts[v]), lanes);
    }
}

TEMPLATE void reduce_strip(acl_reduction reduction, const acl_strip *strip, const float *centres,
                           float *totals)
{
    for (size_t row = 0; row < strip->rows; row += REDUCE_RUN) {
        const acl_strip run = {strip->x + row * strip->stride,
                               ACL_MIN(strip->rows - row, REDUCE_RUN), strip->columns,
                               strip->stride};
        size_t column = 0;
        for (; column + REDUCE_WIDTH <= run.columns; column += REDUCE_WIDTH)
            reduce_vectors(reduction, REDUCE_VECTORS, run, column, LANES, centres, totals);
        for (; column < run.columns; column += LANES)
            reduce_vectors(reduction, 1, run, column, lanes_at(column, run.columns), centres,
                           totals);
    }
}

static double reduce_row(acl_reduction reduction, const float *x, size_t count, float centre)
{
    switch (reduction) {
    case ACL_REDUCTION_MAX:
        return reduce_runs(ACL_REDUCTION_MAX, x, count, centre);
    case ACL_REDUCTION_MIN:
        return reduce_runs(ACL_REDUCTION_MIN, x, count, centre);
    case ACL_REDUCTION_PRODUCT:
        return reduce_runs(ACL_REDUCTION_PRODUCT, x, count, centre);
    case ACL_REDUCTION_SUM:
        return reduce_runs(ACL_REDUCTION_SUM, x, count, centre);
    case ACL_REDUCTION_SUM_ABS:
        return reduce_runs(ACL_REDUCTION_SUM_ABS, x, count, centre);
    case ACL_REDUCTION_SUM_SQUARES:
        return reduce_runs(ACL_REDUCTION_SUM_SQUARES, x, count, centre);
    default:
        return reduce_runs(ACL_REDUCTION_SUM_EXP, x, count, centre);
    }
}

static void reduce_columns(acl_reduction reduction, const acl_strip *strip, const float *centres,
                           float *totals)
{
    if (reduction == ACL_REDUCTION_MAX)
        reduce_strip(ACL_REDUCTION_MAX, strip, centres, totals);
    else if (reduction == ACL_REDUCTION_MIN)
        reduce_strip(ACL_REDUCTION_MIN, strip, centres, totals);
    else if (reduction == ACL_REDUCTION_PRODUCT)
        reduce_strip(ACL_REDUCTION_PRODUCT, strip, centres, totals);
    else if (reduction == ACL_REDUCTION_SUM)
        reduce_strip(ACL_REDUCTION_SUM, strip, centres, totals);
    else if (reduction == ACL_REDUCTION_SUM_ABS)
        reduce_strip(ACL_REDUCTION_SUM_ABS, strip, centres, totals);
    else if (reduction == ACL_REDUCTION_SUM_SQUARES)
        reduce_strip(ACL_REDUCTION_SUM_SQUARES, strip, centres, totals);
    else
        reduce_strip(ACL_REDUCTION_SUM_EXP, strip, centres, totals);
}

TEMPLATE void rescale_vector(const float *x, float *y, size_t i, size_t lanes, acl_rescaling by,
                             const float *weights, const float *biases)
{
    const vec centred = vec_sub(load_lanes(x + i, lanes), vec_splat(by.centre));
    vec result = scale_add(centred, by.scale, vec_splat(by.shift));
    if (weights && biases)
        result = vec_fma(result, load_lanes(weights + i, lanes), load_lanes(biases + i, lanes));
    else if (weights)
        result = vec_mul(result, load_lanes(weights + i, lanes));
    else if (biases)
        result = vec_add(result, load_lanes(biases + i, lanes));
    store_lanes(y + i, result, lanes);
}

static void rescale_row(const float *x, float *y, size_t count, acl_rescaling by,
                        const float *weights, const float *biases)
{
    const size_t whole = count - count % LANES;
    size_t i = 0;
    /* The usual cases have loops without a branch. */
    if (weights && biases)
        for (; i < whole; i += LANES)
            rescale_vector(x, y, i, LANES, by, weights, biases);
    else if (!weights && !biases)
        for (; i < whole; i += LANES)
            rescale_vector(x, y, i, LANES, by, NULL, NULL);
    for (; i < count; i += LANES)
        rescale_vector(x, y, i, lanes_at(i, count), by, weights, biases);
}

TEMPLATE void rescale_lanes(const float *x, float *y, size_t i, size_t lanes, const float *centres,
                            const float *scales, const float *shifts)
{
    const vec centred = vec_sub(load_lanes(x + i, lanes), load_lanes(centres + i, lanes));
    store_lanes(y + i,
                vec_fma(centred, load_lanes(scales + i, lanes), load_lanes(shifts + i, lanes)),
                lanes);
}

static void rescale_columns(const acl_strip *strip, float *y, const float *centres,
                            const float *scales, const float *shifts)
{
    const acl_strip all = *strip;
    for (size_t row = 0; row < all.rows; row++) {
        const float *from = all.x + row * all.stride;
        float *to = y + row * all.stride;
        size_t i = 0;
        for (; i + LANES <= all.columns; i += LANES)
            rescale_lanes(from, to, i, LANES, centres, scales, shifts);
        if (i < all.columns)
            rescale_lanes(from, to, i, all.columns - i, centres, scales, shifts);
    }
}

TEMPLATE vec_bits choose_bits(vec_bits mask, vec_bits yes, vec_bits no)
{
    return (mask & yes) | (~mask & no);
}

/* Integers in the order of the floats, with both zeros alike and every NaN above all else. */
TEMPLATE vec_bits ranking_keys(vec x, float sign)
{
    const int32_t infinity = 0x7f800000, flip = sign < 0 ? -1 : 0;
    const vec_bits size = (vec_bits)x & INT32_MAX, negative = ((vec_bits)x >> 31) ^ flip;
    const vec_bits is_nan = size > infinity;
    return choose_bits(is_nan, is_nan & (infinity + 1), (size ^ negative) - negative);
}

static void find_peaks(const acl_strip *strip, float sign, bool last_wins, int32_t *winners)
{
    for (size_t column = 0; column < strip->columns; column += LANES) {
        const size_t lanes = lanes_at(column, strip->columns);
        const float *x = strip->x + column;
        vec_bits best = ranking_keys(load_lanes(x, lanes), sign), winner = {0}, place = {0};
        for (size_t row = 1; row < strip->rows; row++) {
            const vec_bits keys = ranking_keys(load_lanes(x + row * strip->stride, lanes), sign);
            const vec_bits wins = keys + (int32_t)last_wins > best;
            place += 1;
            best = choose_bits(wins, keys, best);
            winner = choose_bits(wins, place, winner);
        }
        for (size_t lane = 0; lane < lanes; lane++)
            winners[column + lane] = winner[lane];
    }
}

static float exponentiate(float *scores, size_t count)
{
    /* A NaN that this loses still reaches the sum. */
    vec peaks = vec_load(scores);
    for (size_t i = LANES; i < count; i += LANES)
        peaks = vec_max(peaks, vec_load(scores + i));
    peaks = reduce_lanes(ACL_REDUCTION_MAX, peaks);

    vec sums = vec_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        const vec weight = quick_exp_of_negative(vec_sub(vec_load(scores + i), peaks));
        vec_store(scores + i, weight);
        sums = vec_add(sums, weight);
    }
    return reduce_lanes(ACL_REDUCTION_SUM, sums)[0];
}

#endif
