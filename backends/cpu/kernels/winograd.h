/* The transforms of Winograd's F(2, 3) and F(4, 3), on a vector of channels at a time.
 *
 * Each is a transform of one line, applied down the columns of a tile and then along its rows.
 * F(2, 3) evaluates at 0, 1, -1 and infinity. F(4, 3) evaluates at 0, +-sqrt(1/2), +-sqrt(2) and
 * infinity, whose powers stay nearer to 1, and so round less, than those of whole numbers. */

#ifndef ACL_CPU_KERNELS_WINOGRAD_H
#define ACL_CPU_KERNELS_WINOGRAD_H

#include "backends/cpu/kernels/common.h"

enum { MOST_POINTS = 6 };

#define ROOT_2 1.41421356F
#define ROOT_HALF 0.70710678F

/* Three taps to m + 2 points. */
TEMPLATE void weights_line(int m, const vec *g, vec *points)
{
    points[0] = g[0];
    points[m + 1] = g[2];
    if (m == 2) {
        const vec even = vec_mul(vec_add(g[0], g[2]), vec_splat(0.5F));
        points[1] = scale_add(g[1], 0.5F, even);
        points[2] = scale_add(g[1], -0.5F, even);
        return;
    }
    const vec near = vec_mul(scale_add(g[2], 0.5F, g[0]), vec_splat(-2.0F / 3));
    points[1] = scale_add(g[1], -ROOT_2 / 3, near);
    points[2] = scale_add(g[1], ROOT_2 / 3, near);
    const vec far = vec_mul(scale_add(g[2], 2, g[0]), vec_splat(1.0F / 6));
    points[3] = scale_add(g[1], ROOT_2 / 6, far);
    points[4] = scale_add(g[1], -ROOT_2 / 6, far);
}

/* m + 2 inputs to as many points. */
TEMPLATE void input_line(int m, const vec *d, vec *points)
{
    if (m == 2) {
        points[0] = vec_sub(d[0], d[2]);
        points[1] = vec_add(d[1], d[2]);
        points[2] = vec_sub(d[2], d[1]);
        points[3] = vec_sub(d[3], d[1]);
        return;
    }
    const vec near_even = scale_add(d[2], -2, d[4]), near_odd = scale_add(d[1], -2, d[3]);
    const vec far_even = scale_add(d[2], -0.5F, d[4]), far_odd = scale_add(d[1], -0.5F, d[3]);
    points[0] = scale_add(d[2], -2.5F, vec_add(d[0], d[4]));
    points[1] = scale_add(near_odd, ROOT_HALF, near_even);
    points[2] = scale_add(near_odd, -ROOT_HALF, near_even);
    points[3] = scale_add(far_odd, ROOT_2, far_even);
    points[4] = scale_add(far_odd, -ROOT_2, far_even);
    points[5] = scale_add(d[3], -2.5F, vec_add(d[1], d[5]));
}

/* m + 2 points to m outputs. */
TEMPLATE void output_line(int m, const vec *points, vec *y)
{
    const vec near_even = vec_add(points[1], points[2]), near_odd = vec_sub(points[1], points[2]);
    if (m == 2) {
        y[0] = vec_add(points[0], near_even);
        y[1] = vec_add(points[3], near_odd);
        return;
    }
    const vec far_even = vec_add(points[3], points[4]), far_odd = vec_sub(points[3], points[4]);
    y[0] = vec_add(vec_add(points[0], near_even), far_even);
    y[1] = scale_add(far_odd, ROOT_2, vec_mul(near_odd, vec_splat(ROOT_HALF)));
    y[2] = scale_add(far_even, 2, vec_mul(near_even, vec_splat(0.5F)));
    y[3] = scale_add(far_odd, 2 * ROOT_2, scale_add(near_odd, ROOT_HALF / 2, points[5]));
}

TEMPLATE void transform_weights(int m, const float *taps, size_t count, float *points,
                                size_t point_stride)
{
    for (size_t i = 0; i < count; i += LANES) {
        vec columns[3][MOST_POINTS], line[3], transformed[MOST_POINTS];
        UNROLLED (int column = 0; column < 3; column++) {
            UNROLLED (int row = 0; row < 3; row++)
                line[row] = vec_load(taps + (row * 3 + column) * count + i);
            weights_line(m, line, columns[column]);
        }
        float *to = points + i;
        UNROLLED (int row = 0; row < m + 2; row++) {
            UNROLLED (int column = 0; column < 3; column++)
                line[column] = columns[column][row];
            weights_line(m, line, transformed);
            UNROLLED (int column = 0; column < m + 2; column++, to += point_stride)
                vec_store(to, transformed[column]);
        }
    }
}

/* The points have room for whole vectors. */
TEMPLATE void transform_input(int m, const void *const *pixels, size_t channel, size_t lanes,
                              float *points, size_t point_stride)
{
    vec columns[MOST_POINTS][MOST_POINTS], line[MOST_POINTS], transformed[MOST_POINTS];
    for (int column = 0; column < m + 2; column++) {
        UNROLLED (int row = 0; row < m + 2; row++)
            line[row] = load_lanes((const float *)pixels[row * (m + 2) + column] + channel, lanes);
        input_line(m, line, columns[column]);
    }
    for (int row = 0; row < m + 2; row++) {
        UNROLLED (int column = 0; column < m + 2; column++)
            line[column] = columns[column][row];
        input_line(m, line, transformed);
        UNROLLED (int column = 0; column < m + 2; column++)
            vec_store(points + (row * (m + 2) + column) * point_stride + channel,
                      transformed[column]);
    }
}

TEMPLATE void transform_output(int m, const float *points, size_t point_stride,
                               const acl_winograd_tile *tile, size_t channel, size_t lanes)
{
    vec columns[MOST_POINTS][MOST_POINTS], line[MOST_POINTS], outputs[MOST_POINTS];
    for (int column = 0; column < m + 2; column++) {
        UNROLLED (int row = 0; row < m + 2; row++)
            line[row] = vec_load(points + (row * (m + 2) + column) * point_stride + channel);
        output_line(m, line, columns[column]);
    }
    const vec bias = load_bias(&tile->epilogue, channel, lanes);
    for (size_t row = 0; row < tile->rows; row++) {
        UNROLLED (int column = 0; column < m + 2; column++)
            line[column] = columns[column][row];
        output_line(m, line, outputs);
        UNROLLED (int column = 0; column < m; column++)
            if ((size_t)column < tile->columns)
                finish(&tile->epilogue, vec_add(outputs[column], bias), tile->y,
                       row * tile->row_stride + column * tile->column_stride + channel, lanes);
    }
}

TEMPLATE void transform_inputs(int m, const void *const *pixels, size_t channels, float *points,
                               size_t point_stride)
{
    size_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES)
        transform_input(m, pixels, channel, LANES, points, point_stride);
    if (channel < channels)
        transform_input(m, pixels, channel, channels % LANES, points, point_stride);
}

TEMPLATE void transform_outputs(int m, const float *points, size_t point_stride,
                                acl_winograd_tile tile)
{
    size_t channel = 0;
    for (; channel + LANES <= tile.channels; channel += LANES)
        transform_output(m, points, point_stride, &tile, channel, LANES);
    if (channel < tile.channels)
        transform_output(m, points, point_stride, &tile, channel, tile.channels % LANES);
}

#define WINOGRAD_INSTANCE(m)                                                                       \
    static void winograd_##m##_weights(const float *taps, size_t count, float *points,             \
                                       size_t point_stride)                                        \
    {                                                                                              \
        transform_weights(m, taps, count, points, point_stride);                                   \
    }                                                                                              \
    static void winograd_##m##_input(const void *const *pixels, size_t channels, float *points,    \
                                     size_t point_stride)                                          \
    {                                                                                              \
        transform_inputs(m, pixels, channels, points, point_stride);                               \
    }                                                                                              \
    static void winograd_##m##_output(const float *points, size_t point_stride,                    \
                                      const acl_winograd_tile *tile)                               \
    {                                                                                              \
        transform_outputs(m, points, point_stride, *tile);                                         \
    }

WINOGRAD_INSTANCE(2)
WINOGRAD_INSTANCE(4)

#endif
