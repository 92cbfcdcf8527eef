/* What the micro-kernels on strips share. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_STRIPS_COMMON_H
#define ACL_BACKENDS_CPU_UKERNELS_STRIPS_COMMON_H

#include <string.h>

#include "backends/cpu/gemm/strip_ukernels.h"
#include "backends/cpu/ukernels/half.h"

enum { STRIP_VECTORS = ACL_STRIP_UNITS / LANES, LINE = 64, QUAD = 4 };

/* One stream that is asked for well ahead gets the most from memory. Weights are read once, so they
 * need not push the step's other data out of the outer caches. But that hint halves the rate on
 * Intel's servers, so only AMD's processors get it. */
TEMPLATE void prefetch_stream(const void *now)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may pass the end of the weights. */
    const void *ahead = (const void *)((uintptr_t)now + ACL_STREAM_AHEAD);
#ifdef __x86_64__
    if (__builtin_cpu_is("amd")) {
        __builtin_prefetch(ahead, 0, 0);
        return;
    }
#endif
    __builtin_prefetch(ahead, 0, 2);
}

TEMPLATE vec load_floats(acl_weight_format format, const char *floats, size_t index)
{
    if (format == ACL_WEIGHTS_F32)
        return vec_load((const float *)floats + index);
    if (format == ACL_WEIGHTS_F16)
        return vec_load_f16((const uint16_t *)floats + index);
    return (vec)((vec_unsigned)vec_load_u16((const uint16_t *)floats + index) << 16);
}

/* `index` is among the strip's [blocks][16]. */
TEMPLATE vec load_zero_points(const acl_strip_layout *layout, const char *strip, size_t index)
{
    const vec_bits bytes = vec_load_u8((const uint8_t *)strip + layout->zero_points_at + index);
    return from_integers((bytes ^ 128) - 128);
}

/* Writes the strip's scales for each step, `stride` floats apart. */
TEMPLATE void widen_scales_from(acl_weight_format format, const acl_strip_layout *layout,
                                const char *strip, float *scales, size_t stride)
{
    const size_t block_steps = layout->block_steps;
    for (size_t left = layout->steps, within = 0; left > 0; left--, scales += stride) {
        prefetch_stream(strip);
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            vec_store(scales + v * LANES, load_floats(format, strip, (size_t)v * LANES));
        within = within + 1 == block_steps ? 0 : within + 1;
        strip += within ? 0 : ACL_STRIP_UNITS * acl_format_bits(format) / 8;
    }
}

static void widen_scales(const acl_strip_layout *layout, const char *strip, float *scales,
                         size_t stride)
{
    if (layout->scale_format == ACL_WEIGHTS_BF16)
        widen_scales_from(ACL_WEIGHTS_BF16, layout, strip, scales, stride);
    else if (layout->scale_format == ACL_WEIGHTS_F16)
        widen_scales_from(ACL_WEIGHTS_F16, layout, strip, scales, stride);
    else
        widen_scales_from(ACL_WEIGHTS_F32, layout, strip, scales, stride);
}

/* The start of a GEMV on one strip: writes its scales into the job's room, and takes off `sums`
 * what the zero points come to. `totals` are the sums of A's steps, `stride` bytes apart. */
TEMPLATE void start_strip(const acl_strip_product *job, const char *strip, const char *totals,
                          size_t stride, vec sums[STRIP_VECTORS])
{
    const acl_strip_layout *layout = job->layout;
    const float *scales = job->room;
    widen_scales(layout, strip, job->room, ACL_STRIP_UNITS);
    for (size_t step = 0, at = 0; layout->has_zero_points && step < layout->steps;
         at += ACL_STRIP_UNITS, scales += layout->block_steps * ACL_STRIP_UNITS) {
        float total = 0;
        for (const size_t end = ACL_MIN(step + layout->block_steps, layout->steps); step < end;
             step++)
            total -= *(const float *)(totals + step * stride);
        prefetch_stream(strip + layout->zero_points_at + at);
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            sums[v] = scale_add(vec_mul(load_zero_points(layout, strip, at + (size_t)v * LANES),
                                        vec_load(scales + v * LANES)),
                                total, sums[v]);
    }
}

/* Takes a vector of sums through the epilogue, unless it is past the last column. */
TEMPLATE void finish_vector(const acl_strip_product *job, size_t row, size_t column, vec sum)
{
    if (column >= job->columns)
        return;
    const size_t lanes = lanes_at(column, job->columns);
    finish(&job->epilogue, vec_add(sum, load_bias(&job->epilogue, column, lanes)), job->c,
           row * job->c_stride + column, lanes);
}

#endif
