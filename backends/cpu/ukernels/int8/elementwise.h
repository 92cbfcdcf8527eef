/* Elementwise int8: arithmetic on two rows, tables, and conversion to and from f32. */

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

TEMPLATE vec_bytes combine_vector(acl_binary_kind kind, const acl_int8_arithmetic *how,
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

TEMPLATE void combine_as(acl_binary_kind kind, acl_int8_arithmetic how, const uint8_t *a,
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

static void combine_int8(const acl_int8_arithmetic *how, const uint8_t *a, const uint8_t *b,
                         uint8_t *y, size_t count)
{
    acl_int8_arithmetic signs = *how;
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

/* On the bits, as armv7 has no comparison of floats that the compiler may use. */
TEMPLATE vec_bits bits_unless_nan(vec x)
{
#ifdef __AVX512F__ /* or GCC would divide a second time, under the mask */
    __asm__("" : "+v"(x));
#endif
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

/* Compilers make one instruction of this. */
TEMPLATE vec_bits bits_max(vec_bits a, vec_bits b)
{
    int32_t left[LANES], right[LANES];
    memcpy(left, &a, sizeof a);
    memcpy(right, &b, sizeof b);
    for (size_t lane = 0; lane < LANES; lane++)
        left[lane] = ACL_MAX(left[lane], right[lane]);
    memcpy(&a, left, sizeof a);
    return a;
}

TEMPLATE void widen_bits(vec x, vec_bits *below, vec_bits *above)
{
    const vec_bits bits = bits_unless_nan(x);
    *below = bits_max(*below, bits ^ INT32_MIN);
    *above = bits_max(*above, bits);
}

/* The bits of floats that are not negative are in their order, and armv7 drops no subnormal there.
 */
static void widen_range(const float *x, size_t count, float range[2])
{
    enum { CHAINS = 4, STEP = CHAINS * LANES };
    vec_bits belows[CHAINS] = {{0}}, aboves[CHAINS] = {{0}}, below = {0}, above = {0};
    size_t i = 0;
    for (; i + STEP <= count; i += STEP)
        UNROLLED (size_t k = 0; k < CHAINS; k++)
            widen_bits(vec_load(x + i + k * LANES), &belows[k], &aboves[k]);
    UNROLLED (size_t k = 0; k < CHAINS; k++) {
        below = bits_max(below, belows[k]);
        above = bits_max(above, aboves[k]);
    }
    for (; i < count; i += LANES)
        widen_bits(load_lanes(x + i, lanes_at(i, count)), &below, &above);
    for (size_t lane = 0; lane < LANES; lane++) {
        range[0] = ACL_MIN(-((vec)below)[lane], range[0]);
        range[1] = ACL_MAX(((vec)above)[lane], range[1]);
    }
}

#endif
