/* Depthwise convolution with a sliding window. For one vector of channels, SLIDE_PIXELS sums and a
 * row of the kernel stay in registers, and each input is loaded once for all the sums it is in. */

#ifndef ACL_CPU_KERNELS_DEPTHWISE_H
#define ACL_CPU_KERNELS_DEPTHWISE_H

#include "backends/cpu/kernels/common.h"

enum { SLIDE_PIXELS = 8, WIDEST_SLIDE = 7 };

/* Up to SLIDE_PIXELS neighbouring outputs, and the input columns under them. */
typedef struct slide_block {
    size_t first_pixel, pixels;
    ptrdiff_t first_column; /* negative in the padding */
    uint32_t inside;        /* bit i: column first_column + i is in the picture, and needed */
} slide_block;

TEMPLATE void slide_vector(int width, int stride, const acl_sliding_row *row, slide_block block,
                           size_t channel, size_t lanes)
{
    const size_t channels = row->channels;
    const size_t padded_channels = (channels + LANES - 1) / LANES * LANES;
    vec sums[SLIDE_PIXELS];
    const vec bias = load_bias(&row->epilogue, channel, lanes);
    UNROLLED (int p = 0; p < SLIDE_PIXELS; p++)
        sums[p] = bias;

    for (size_t r = 0; r < row->row_count; r++) {
        const scalar *x = row->rows[r].x, *taps = row->rows[r].weights;
        vec weights[WIDEST_SLIDE];
        UNROLLED (int tap = 0; tap < width; tap++)
            weights[tap] = vec_load(taps + tap * padded_channels + channel);
        ptrdiff_t at = block.first_column * (ptrdiff_t)channels + (ptrdiff_t)channel;
        UNROLLED (int column = 0; column < (SLIDE_PIXELS - 1) * stride + width; column++) {
            if (__builtin_expect(block.inside >> column & 1, 1)) {
                const vec input = load_lanes(x + at, lanes);
                UNROLLED (int p = 0; p < SLIDE_PIXELS; p++) {
                    const int tap = column - p * stride;
                    if (tap >= 0 && tap < width)
                        sums[p] = vec_fma(input, weights[tap], sums[p]);
                }
            }
            at += (ptrdiff_t)channels;
        }
    }

    size_t index = block.first_pixel * channels + channel;
    UNROLLED (size_t p = 0; p < SLIDE_PIXELS; p++, index += channels)
        if (p < block.pixels)
            finish(&row->epilogue, sums[p], row->y, index, lanes);
}

TEMPLATE slide_block slide_block_at(int width, int stride, const acl_sliding_row *row, size_t pixel)
{
    slide_block block = {pixel, ACL_MIN(row->output_width - pixel, SLIDE_PIXELS)};
    block.first_column = (ptrdiff_t)pixel * stride - (ptrdiff_t)row->pad;
    const ptrdiff_t needed = ((ptrdiff_t)block.pixels - 1) * stride + width;
    const ptrdiff_t begin = ACL_MAX(-block.first_column, 0);
    const ptrdiff_t end = ACL_MIN(needed, (ptrdiff_t)row->input_width - block.first_column);
    block.inside = begin < end ? (1U << end) - (1U << begin) : 0;
    return block;
}

TEMPLATE void slide(int width, int stride, acl_sliding_row row)
{
    for (size_t pixel = 0; pixel < row.output_width; pixel += SLIDE_PIXELS) {
        const slide_block block = slide_block_at(width, stride, &row, pixel);
        size_t channel = 0;
        for (; channel + LANES <= row.channels; channel += LANES)
            slide_vector(width, stride, &row, block, channel, LANES);
        if (channel < row.channels)
            slide_vector(width, stride, &row, block, channel, row.channels % LANES);
    }
}

#define SLIDE_INSTANCE(width, stride)                                                              \
    static void slide_##width##_by_##stride(const acl_sliding_row *row)                            \
    {                                                                                              \
        slide(width, stride, *row);                                                                \
    }

SLIDE_INSTANCE(3, 1)
SLIDE_INSTANCE(3, 2)
SLIDE_INSTANCE(5, 1)
SLIDE_INSTANCE(5, 2)
SLIDE_INSTANCE(7, 1)
SLIDE_INSTANCE(7, 2)

#endif
