/* The weighted sums of a quantised resize. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_BLEND_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_BLEND_H

#include "backends/cpu/ukernels/int8/common.h"

TEMPLATE vec weighted_sum(const float *x, const size_t *offsets, const float *weights, size_t taps)
{
    vec sum = vec_mul(vec_splat(weights[0]), vec_load(x + offsets[0]));
    for (size_t tap = 1; tap < taps; tap++)
        sum = vec_add(sum, vec_mul(vec_splat(weights[tap]), vec_load(x + offsets[tap])));
    return sum;
}

/* What a row's last vector has in excess, the next row overwrites. */
TEMPLATE void blend_steps_with(acl_blend blend, size_t taps, const float *x, float *restrict y)
{
    for (size_t row = 0; row < blend.rows; row++)
        for (size_t i = 0; i < blend.columns; i += LANES)
            vec_store(y + row * blend.columns + i, weighted_sum(x + i, blend.offsets + row * taps,
                                                                blend.weights + row * taps, taps));
}

static void blend_steps(const acl_blend *blend, const float *x, float *y)
{
    if (blend->taps == 2)
        blend_steps_with(*blend, 2, x, y);
    else
        blend_steps_with(*blend, blend->taps, x, y);
}

TEMPLATE void blend_to_bytes_with(acl_blend blend, size_t taps, const float *x, float multiplier,
                                  acl_coding coding, uint8_t *y)
{
    for (size_t first = 0; first < blend.columns; first += BYTES) {
        vec steps[4];
        UNROLLED (size_t i = 0; i < 4; i++)
            steps[i] =
                vec_mul(weighted_sum(x + first + i * LANES, blend.offsets, blend.weights, taps),
                        vec_splat(multiplier));
        bytes_store(y + first, encode(steps, coding), blend.columns - first);
    }
}

static void blend_to_bytes(const acl_blend *blend, const float *x, float multiplier,
                           acl_coding coding, uint8_t *y)
{
    if (blend->taps != 2) {
        blend_to_bytes_with(*blend, blend->taps, x, multiplier, coding, y);
        return;
    }
    /* Copies that no store of bytes can alias, and so stay in registers. */
    const size_t offsets[] = {blend->offsets[0], blend->offsets[1]};
    const float weights[] = {blend->weights[0], blend->weights[1]};
    blend_to_bytes_with((acl_blend){1, blend->columns, 2, offsets, weights}, 2, x, multiplier,
                        coding, y);
}

#endif
