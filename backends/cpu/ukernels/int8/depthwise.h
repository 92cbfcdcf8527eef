/* The micro-kernels of int8 depthwise convolution, over the primitives of an instruction set, which
 * arch/portable/portable.c describes. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_DEPTHWISE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_DEPTHWISE_H

#include "backends/cpu/conv/depthwise_int8_ukernels.h"

enum {
    CELL_BYTES = BLOCK * CELL_TAPS * ELEMENT_BYTES,
    PART_BYTES = CELL_BYTES / PARTS,
    MULTIPLIERS_AT = BLOCK * sizeof(int32_t),
    WEIGHTS_AT = MULTIPLIERS_AT + BLOCK * sizeof(float),
    TILE = 4,       /* pixels */
    MOST_CELLS = 5, /* in a row of a sliding window */
};

TEMPLATE size_t first_channel(const acl_channel_blocks *blocks, size_t block)
{
    return ACL_MIN(block * BLOCK, blocks->last_channel);
}

TEMPLATE elements load_elements(const uint8_t *from, uint8_t flip, bool are_int16)
{
#if ELEMENT_BYTES == 2
    if (are_int16)
        return load_int16(from);
#endif
    (void)are_int16;
    return load_bytes(from, flip);
}

TEMPLATE void spread_edge(const acl_spreading *job, const uint8_t *x, acl_range cells, char *line,
                          bool are_int16)
{
    for (size_t j = cells.begin; j < cells.end; j++) {
        elements taps[CELL_TAPS];
        UNROLLED (size_t t = 0; t < CELL_TAPS; t++) {
            const size_t pixel = (size_t)job->first + j * job->step + t * job->dilation;
            const uint8_t *from = pixel < job->width ? x + pixel * job->pixel_bytes : job->padding;
            taps[t] = load_elements(from, job->flip, are_int16);
        }
        store_cell(line + j * CELL_BYTES, taps);
    }
}

TEMPLATE void spread_cells(const acl_spreading *given, bool are_int16)
{
    const acl_spreading job = *given; /* a copy, which no store can change */
    const size_t step = job.step * job.pixel_bytes, gap = job.dilation * job.pixel_bytes;
    const size_t inner_at = ((size_t)job.first + job.inner.begin * job.step) * job.pixel_bytes;
    for (size_t block = 0; block < job.blocks.count; block++) {
        const uint8_t *x = job.x + (first_channel(&job.blocks, block) << are_int16);
        char *line = job.cells + block * job.blocks.line_bytes;
        spread_edge(&job, x, (acl_range){0, job.inner.begin}, line, are_int16);
        for (size_t j = job.inner.begin, at = inner_at; j < job.inner.end; j++, at += step) {
            elements taps[CELL_TAPS];
            UNROLLED (size_t t = 0; t < CELL_TAPS; t++)
                taps[t] = load_elements(x + at + t * gap, job.flip, are_int16);
            store_cell(line + j * CELL_BYTES, taps);
        }
        spread_edge(&job, x, (acl_range){job.inner.end, job.count}, line, are_int16);
    }
}

static void spread_int8(const acl_spreading *job)
{
    spread_cells(job, false);
}

#if ELEMENT_BYTES == 2
static void spread_int16(const acl_spreading *job)
{
    spread_cells(job, true);
}
#endif

/* Result p meets the cells p * advance + c * distance of each line, for c below `cells`. */
typedef struct geometry {
    size_t cells, distance, advance;
    bool slides; /* all three are constants */
} geometry;

TEMPLATE void add_part(total sums[TILE][PARTS], size_t pixels, size_t part, const char *line,
                       const char *weights, geometry window)
{
    cell factors[MOST_CELLS];
    UNROLLED (size_t c = 0; c < window.cells; c++)
        factors[c] = load_cell(weights + c * CELL_BYTES);
    if (!window.slides) {
        UNROLLED (size_t p = 0; p < pixels; p++)
            sums[p][part] = multiply_add(
                sums[p][part], load_cell(line + p * window.advance * CELL_BYTES), factors[0]);
        return;
    }
    const size_t last = (pixels - 1) * window.advance + (window.cells - 1) * window.distance;
    UNROLLED (size_t j = 0; j <= last; j++) {
        const cell x = load_cell(line + j * CELL_BYTES);
        UNROLLED (size_t c = 0; c < window.cells; c++) {
            const size_t start = j - c * window.distance, p = start / window.advance;
            if (j >= c * window.distance && start % window.advance == 0 && p < pixels)
                sums[p][part] = multiply_add(sums[p][part], x, factors[c]);
        }
    }
}

/* The sums of up to 4 pixels fill half the registers. `at` is their offset in each line. */
TEMPLATE void tile(const acl_cell_window *job, const char *packed, size_t at, size_t index,
                   size_t pixels, geometry window, const byte_range *range)
{
    total sums[TILE][PARTS];
    UNROLLED (size_t p = 0; p < pixels; p++)
        UNROLLED (size_t part = 0; part < PARTS; part++)
            sums[p][part] = load_total(packed + part * sizeof(total));

    const char *weights = packed + WEIGHTS_AT;
    size_t i = 0;
    do {
        const char *line = job->lines[i] + at;
        __asm__("" : "+r"(line)); /* or every offset from it takes a register of its own */
        UNROLLED (size_t part = 0; part < PARTS; part++)
            add_part(sums, pixels, part, line + part * PART_BYTES, weights + part * PART_BYTES,
                     window);
        weights += window.cells * CELL_BYTES;
    } while (++i < job->line_count);

    if (__builtin_expect(job->gives_sums, 0)) {
        UNROLLED (size_t p = 0; p < pixels; p++)
            store_block_sums((int32_t *)job->y + index + p * job->y_stride, sums[p]);
        return;
    }
    const float *multipliers = (const float *)(packed + MULTIPLIERS_AT);
    UNROLLED (size_t p = 0; p < pixels; p += 2) {
        const size_t next = ACL_MIN(p + 1, pixels - 1);
        uint8_t *y = (uint8_t *)job->y + index;
        store_two(y + p * job->y_stride, y + next * job->y_stride,
                  scale(sums[p], multipliers, range), scale(sums[next], multipliers, range), range);
    }
}

TEMPLATE void convolve(const acl_cell_window *given, geometry window)
{
    const acl_cell_window job = *given;
    const byte_range range = byte_range_of(&job);
    const size_t pixel_bytes = window.advance * CELL_BYTES;
    for (size_t block = job.first_block; block < job.blocks.count; block++) {
        const char *packed = job.packed + block * job.packed_bytes;
        size_t at = block * job.blocks.line_bytes, index = first_channel(&job.blocks, block);
        size_t left = job.pixels;
        for (; left >= TILE; left -= TILE, at += TILE * pixel_bytes, index += TILE * job.y_stride)
            tile(&job, packed, at, index, TILE, window, &range);
        if (left == 3)
            tile(&job, packed, at, index, 3, window, &range);
        else if (left == 2)
            tile(&job, packed, at, index, 2, window, &range);
        else if (left == 1)
            tile(&job, packed, at, index, 1, window, &range);
    }
}

/* With strides of 1 and 2, this is acl_cell_step() as a constant. */
TEMPLATE void slide_cells(const acl_cell_window *job, size_t kernel, size_t stride)
{
    const size_t step = CELL_TAPS == 1 ? 1 : stride;
    convolve(job, (geometry){(kernel + CELL_TAPS - 1) / CELL_TAPS, CELL_TAPS / step, stride / step,
                             true});
}

#define SLIDE_INT8_INSTANCE(width, stride)                                                         \
    static void slide_int8_##width##_by_##stride(const acl_cell_window *job)                       \
    {                                                                                              \
        slide_cells(job, width, stride);                                                           \
    }

SLIDE_INT8_INSTANCE(3, 1)
SLIDE_INT8_INSTANCE(3, 2)
SLIDE_INT8_INSTANCE(5, 1)
SLIDE_INT8_INSTANCE(5, 2)

static void general(const acl_cell_window *job)
{
    convolve(job, (geometry){.cells = 1, .advance = job->advance});
}

static const acl_depthwise_kernels int8_depthwise = {
    .block = BLOCK,
    .taps = CELL_TAPS,
    .element_bytes = ELEMENT_BYTES,
    .place = place,
    .spread_int8 = spread_int8,
#if ELEMENT_BYTES == 2
    .spread_int16 = spread_int16,
#endif
    .slide = {{slide_int8_3_by_1, slide_int8_3_by_2}, {slide_int8_5_by_1, slide_int8_5_by_2}},
    .general = general,
};

#endif
