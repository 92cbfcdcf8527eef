/* Weighted sums of a few rows, or of a few elements of one row: the two halves of resizing. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_BLEND_H
#define ACL_BACKENDS_CPU_UKERNELS_BLEND_H

#include <string.h>

#include "backends/cpu/ukernels/common.h"

/* `taps` is a constant wherever it is up to 4, and the weights then stay in registers. */
TEMPLATE vec blend_vector(size_t taps, const float *x, const size_t *restrict offsets,
                          const float *restrict weights, size_t lanes)
{
    vec sum = vec_mul(load_lanes(x + offsets[0], lanes), vec_splat(weights[0]));
    _Pragma("GCC unroll 4") for (size_t tap = 1; tap < taps; tap++) sum =
        scale_add(load_lanes(x + offsets[tap], lanes), weights[tap], sum);
    return sum;
}

TEMPLATE void blend_all(size_t taps, acl_blend job, const float *x, float *restrict y)
{
    for (size_t row = 0; row < job.rows; row++, y += job.columns) {
        size_t offsets[4];
        float weights[4];
        const size_t *from = job.offsets + row * taps;
        const float *by = job.weights + row * taps;
        if (__builtin_constant_p(taps)) { /* copies, which no store to y can be taken to change */
            from = memcpy(offsets, from, taps * sizeof *from);
            by = memcpy(weights, by, taps * sizeof *by);
        }
        size_t i = 0;
        for (; i + LANES <= job.columns; i += LANES)
            vec_store(y + i, blend_vector(taps, x + i, from, by, LANES));
        if (i < job.columns)
            vec_store_part(y + i, blend_vector(taps, x + i, from, by, job.columns % LANES),
                           job.columns % LANES);
    }
}

static void blend_runs(const acl_blend *job, const float *x, float *y)
{
    if (job->taps == 1)
        blend_all(1, *job, x, y);
    else if (job->taps == 2)
        blend_all(2, *job, x, y);
    else if (job->taps == 3)
        blend_all(3, *job, x, y);
    else if (job->taps == 4)
        blend_all(4, *job, x, y);
    else
        blend_all(job->taps, *job, x, y);
}

/* The elements of x at `places`, which lie within `window` vectors; anywhere, if that is 0. */
TEMPLATE vec pick_lanes(int window, const float *x, const int32_t *places)
{
    if (window == 0) {
        vec picked = vec_splat(0);
        UNROLLED (int lane = 0; lane < LANES; lane++)
            picked[lane] = x[places[lane]];
        return picked;
    }
    vec_bits from;
    memcpy(&from, places, sizeof from);
    if (window == 1)
        return vec_permute(vec_load(x), from);
    const vec_bits is_high = from >= LANES;
    const vec_bits low = (vec_bits)vec_permute(vec_load(x), from & (LANES - 1));
    const vec_bits high = (vec_bits)vec_permute(vec_load(x + LANES), from & (LANES - 1));
    return (vec)((low & ~is_high) | (high & is_high));
}

TEMPLATE void blend_lanes_within(int window, acl_lane_blend job, const float *x, float *y)
{
    for (size_t i = 0; i < job.count; i += LANES) {
        vec sum = vec_splat(-0.0F); /* adding to it changes nothing, not even a zero's sign */
        for (size_t tap = 0; tap < job.taps; tap++, job.places += LANES, job.weights += LANES)
            sum = vec_fma(pick_lanes(window, x + *job.starts++, job.places), vec_load(job.weights),
                          sum);
        store_lanes(y + i, sum, lanes_at(i, job.count));
    }
}

static void blend_lanes(const acl_lane_blend *job, const float *x, float *y)
{
    if (job->window == 1)
        blend_lanes_within(1, *job, x, y);
    else if (job->window == 2)
        blend_lanes_within(2, *job, x, y);
    else
        blend_lanes_within(0, *job, x, y);
}

#endif
