/* Strips in float arithmetic: a GEMV that widens each weight in a register, and the widening of
 * whole panels. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_STRIPS_FLOATS_H
#define ACL_BACKENDS_CPU_UKERNELS_STRIPS_FLOATS_H

#include "backends/cpu/ukernels/strips/common.h"

/* A turn is 8 elements of the depth. A vector has CHAINS sums, so that none waits on itself. */
enum { TURN = 8, CHAINS = 4 / STRIP_VECTORS };

TEMPLATE size_t turn_bytes(acl_weight_format format)
{
    return TURN * ACL_STRIP_UNITS * (size_t)acl_format_bits(format) / 8;
}

/* Element k of a turn, for the units from `unit` on. A code comes less the middle one. */
TEMPLATE vec load_weights(acl_weight_format format, const char *turn, int k, size_t unit)
{
    if (!acl_format_has_codes(format))
        return load_floats(format, turn, (size_t)k * ACL_STRIP_UNITS + unit);
    const int bits = acl_format_bits(format), half = k / QUAD;
    vec_unsigned words;
    memcpy(&words, turn + (bits == 8 ? half * LINE : 0) + unit * QUAD, sizeof words);
    const int above = 32 - bits - 8 * (k % QUAD) - (bits == 4 ? 4 * half : 0);
    return from_integers((vec_bits)((words ^ (bits == 4 ? 0x88888888 : 0x80808080)) << above) >>
                         (32 - bits));
}

TEMPLATE void gemv_floats_as(acl_weight_format format, const acl_strip_product *job)
{
    const acl_strip_layout *layout = job->layout;
    const float *const end = (const float *)job->a + layout->steps * layout->step;
    const char *strip = job->strips;
    for (size_t column = 0; column < job->columns;
         column += ACL_STRIP_UNITS, strip += layout->strip_bytes) {
        vec sums[STRIP_VECTORS];
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            sums[v] = vec_splat(0);
        if (acl_format_has_codes(format))
            start_strip(job, strip, (const char *)end, sizeof(float), sums);
        const float *scales = job->room;
        const char *turn = strip + layout->weights_at;
        for (const float *a = job->a; a != end; scales += ACL_STRIP_UNITS) {
            vec parts[CHAINS][STRIP_VECTORS];
            UNROLLED (int i = 0; i < CHAINS * STRIP_VECTORS; i++)
                parts[i % CHAINS][i / CHAINS] = vec_splat(0);
            for (const float *stop = a + layout->step; a != stop;
                 a += TURN, turn += turn_bytes(format)) {
                UNROLLED (size_t at = 0; at < turn_bytes(format); at += LINE)
                    prefetch_stream(turn + at);
                UNROLLED (int k = 0; k < TURN; k++)
                    UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
                        parts[k % CHAINS][v] =
                            scale_add(load_weights(format, turn, k, (size_t)v * LANES), a[k],
                                      parts[k % CHAINS][v]);
            }
            UNROLLED (int v = 0; v < STRIP_VECTORS; v++) {
                UNROLLED (int chain = 1; chain < CHAINS; chain++)
                    parts[0][v] = vec_add(parts[0][v], parts[chain][v]);
                sums[v] = acl_format_has_codes(format)
                              ? vec_fma(parts[0][v], vec_load(scales + v * LANES), sums[v])
                              : vec_add(parts[0][v], sums[v]);
            }
        }
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            finish_vector(job, 0, column + (size_t)v * LANES, sums[v]);
    }
}

/* One vector of units. The span may begin and end within a turn. */
TEMPLATE void widen_vector(acl_weight_format format, const acl_strip_span *span, const char *strip,
                           size_t unit, float *to, size_t stride)
{
    const acl_strip_layout *layout = span->layout;
    const size_t first = span->first, end = first + span->depth;
    const size_t length = acl_format_has_codes(format) ? layout->block_steps * layout->step : end;
    const char *turn = strip + layout->weights_at + first / TURN * turn_bytes(format);
    for (size_t k = first - first % TURN, block = first / length; k < end; block++) {
        vec scale = vec_splat(1), zero = vec_splat(0);
        if (acl_format_has_codes(format))
            scale = load_floats(layout->scale_format, strip, block * ACL_STRIP_UNITS + unit);
        if (acl_format_has_codes(format) && layout->has_zero_points)
            zero = load_zero_points(layout, strip, block * ACL_STRIP_UNITS + unit);
        for (const size_t stop = ACL_MIN((block + 1) * length, end); k < stop;
             k += TURN, turn += turn_bytes(format)) {
            UNROLLED (size_t at = 0; at < turn_bytes(format); at += LINE)
                __builtin_prefetch(turn + at + layout->strip_bytes);
            UNROLLED (int i = 0; i < TURN; i++) {
                const vec weights = load_weights(format, turn, i, unit);
                const size_t row = k + (size_t)i - first;
                if (row < end - first)
                    vec_store(to + row * stride, acl_format_has_codes(format)
                                                     ? vec_mul(vec_sub(weights, zero), scale)
                                                     : weights);
            }
        }
    }
}

TEMPLATE void widen_as(acl_weight_format format, const acl_strip_span *span, float *panels)
{
    for (size_t first = 0; first < span->columns; first += span->panel_columns) {
        const size_t width = ACL_MIN(span->columns - first, span->panel_columns);
        for (size_t column = first; column < first + width; column += LANES)
            widen_vector(
                format, span, span->strips + column / ACL_STRIP_UNITS * span->layout->strip_bytes,
                column % ACL_STRIP_UNITS, panels + first * span->depth + column - first, width);
    }
}

#define BY_FORMAT(format, function, ...)                                                           \
    if ((format) == ACL_WEIGHTS_4BIT)                                                              \
        function(ACL_WEIGHTS_4BIT, __VA_ARGS__);                                                   \
    else if ((format) == ACL_WEIGHTS_8BIT)                                                         \
        function(ACL_WEIGHTS_8BIT, __VA_ARGS__);                                                   \
    else if ((format) == ACL_WEIGHTS_BF16)                                                         \
        function(ACL_WEIGHTS_BF16, __VA_ARGS__);                                                   \
    else if ((format) == ACL_WEIGHTS_F16)                                                          \
        function(ACL_WEIGHTS_F16, __VA_ARGS__);                                                    \
    else                                                                                           \
        function(ACL_WEIGHTS_F32, __VA_ARGS__)

static void gemv_floats(const acl_strip_product *job)
{
    BY_FORMAT(job->layout->format, gemv_floats_as, job);
}

static void widen_strips(const acl_strip_span *span, float *panels)
{
    BY_FORMAT(span->layout->format, widen_as, span, panels);
}

static const acl_strip_kernels strip_kernels = {gemv_floats, widen_strips};

#endif
