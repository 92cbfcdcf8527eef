/* From floats to quantised bytes, and back. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_CONVERT_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_CONVERT_H

#include "backends/cpu/ukernels/int8/common.h"

/* On the bits, as armv7 has no comparison of floats that the compiler may use. */
TEMPLATE vec_bits bits_unless_nan(vec x)
{
    return (vec_bits)x & (((vec_bits)x & INT32_MAX) <= 0x7f800000);
}

/* Each lane's zero point must be added after rounding, or an odd one would turn the ties. */
TEMPLATE vec_bytes quantise_varying(acl_scaling scaling, size_t index, const float *x)
{
    const vec shift = vec_splat(0x1.8p23F);
    vec steps[4];
    UNROLLED (size_t i = 0; i < 4; i++) {
        const size_t at = index + i * LANES;
        const vec quotient =
            (vec)bits_unless_nan(vec_div(vec_load(x + i * LANES), vec_load(scaling.scales + at)));
        steps[i] =
            vec_add(vec_sub(vec_add(quotient, shift), shift), vec_load(scaling.zero_points + at));
    }
    return encode(steps, (acl_coding){scaling.flip});
}

TEMPLATE vec_bytes quantise_evenly(float scale, acl_coding coding, const float *x)
{
    vec steps[4];
    UNROLLED (size_t i = 0; i < 4; i++)
        steps[i] = (vec)bits_unless_nan(vec_div(vec_load(x + i * LANES), vec_splat(scale)));
    return encode(steps, coding);
}

static void quantise(acl_scaling scaling, const float *x, uint8_t *y, size_t count)
{
    const float scale = scaling.scales[0];
    const acl_coding coding = {scaling.flip, (uint8_t)scaling.zero_points[0]};
    float spare[BYTES];
    for (size_t i = 0; i < count; i += BYTES) {
        const float *from = x + i;
        if (count - i < BYTES)
            from = memcpy(memset(spare, 0, sizeof spare), from, (count - i) * sizeof *x);
        bytes_store(y + i,
                    scaling.varies ? quantise_varying(scaling, i, from)
                                   : quantise_evenly(scale, coding, from),
                    count - i);
    }
}

TEMPLATE void dequantise_as(bool varies, acl_scaling scaling, const uint8_t *x, float *y,
                            size_t count)
{
    const vec scale = vec_splat(scaling.scales[0]), zero_point = vec_splat(scaling.zero_points[0]);
    for (size_t first = 0; first < count; first += BYTES) {
        uint8_t spare[BYTES];
        float rest[BYTES], *to = count - first < BYTES ? rest : y + first;
        vec_bits widened[4];
        bytes_load_widened(readable(x + first, count - first, spare), widened);
        UNROLLED (size_t i = 0; i < 4; i++) {
            const size_t at = first + i * LANES;
            const vec steps = steps_of(widened[i], scaling.flip,
                                       varies ? vec_load(scaling.zero_points + at) : zero_point);
            vec_store(to + i * LANES,
                      vec_mul(steps, varies ? vec_load(scaling.scales + at) : scale));
        }
        if (to == rest)
            memcpy(y + first, rest, (count - first) * sizeof *y);
    }
}

static void dequantise(acl_scaling scaling, const uint8_t *x, float *y, size_t count)
{
    if (scaling.varies)
        dequantise_as(true, scaling, x, y, count);
    else
        dequantise_as(false, scaling, x, y, count);
}

TEMPLATE vec_bits bits_max(vec_bits a, vec_bits b)
{
    return (a & (a > b)) | (b & (a <= b));
}

/* The bits of floats that are not negative are in their order, and armv7 drops no subnormal there.
 */
static void widen_range(const float *x, size_t count, float range[2])
{
    vec_bits below = {0}, above = {0};
    for (size_t i = 0; i < count; i += LANES) {
        const vec_bits bits = bits_unless_nan(load_lanes(x + i, lanes_at(i, count)));
        below = bits_max(below, bits ^ INT32_MIN);
        above = bits_max(above, bits);
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        range[0] = ACL_MIN(-((vec)below)[lane], range[0]);
        range[1] = ACL_MAX(((vec)above)[lane], range[1]);
    }
}

#endif
