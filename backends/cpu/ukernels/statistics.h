/* What is done with a fold: rescaling by it, finding where it lies, and weighing scores. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_STATISTICS_H
#define ACL_BACKENDS_CPU_UKERNELS_STATISTICS_H

#include "backends/cpu/ukernels/reduce.h"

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
    peaks = fold_lanes(ACL_FOLD_MAX, peaks);

    vec sums = vec_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        const vec weight = quick_exp_of_negative(vec_sub(vec_load(scores + i), peaks));
        vec_store(scores + i, weight);
        sums = vec_add(sums, weight);
    }
    return fold_lanes(ACL_FOLD_SUM, sums)[0];
}

#endif
