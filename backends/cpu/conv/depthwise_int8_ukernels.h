/* The micro-kernels of quantised depthwise convolution.
 *
 * A dot-product instruction adds up neighbouring elements of a register, but a window's taps are a
 * pixel apart. So each input row is first spread into cells: for each of a block of channels, the
 * elements under a few neighbouring taps, side by side. One multiplication then does all those
 * taps, and each cell serves every window that meets it. */

#ifndef ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_UKERNELS_H
#define ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_UKERNELS_H

#include "backends/cpu/work.h"

enum { ACL_DEPTHWISE_MAX_BLOCK = 32 };

/* Some blocks of channels. The last one starts at `last_channel`, and so may overlap another. */
typedef struct acl_channel_blocks {
    size_t count, last_channel;
    size_t line_bytes; /* from the cells of one block to those of the next */
} acl_channel_blocks;

/* Tap t of cell j is pixel first + j * step + t * dilation. */
typedef struct acl_spreading {
    acl_channel_blocks blocks;
    const uint8_t *x;       /* the row */
    const uint8_t *padding; /* a block of zero points */
    size_t pixel_bytes, width;
    ptrdiff_t first;
    size_t step, dilation, count;
    acl_range inner; /* the cells that meet no padding */
    uint8_t flip;    /* bytes are XORed with it, to get the signedness that cells have */
    char *cells;
} acl_spreading;

/* A strip of a row of results. */
typedef struct acl_cell_window {
    acl_channel_blocks blocks;
    size_t first_block;       /* those before it are left out */
    const char *const *lines; /* of cells: one for each row of the window, or for each cell */
    size_t line_count;
    size_t advance; /* cells from one result to the next */
    /* For each block: i32 biases, f32 multipliers, and a cell of weights for each of the window's.
     */
    const char *packed;
    size_t packed_bytes; /* of a block */
    void *y;
    size_t pixels, y_stride; /* in elements */
    bool gives_sums;         /* as i32; otherwise bytes */
    /* A byte is min(max(steps + lift, 0), range) + low. Steps must be within 2^30. */
    int16_t lift;
    uint8_t range, low;
} acl_cell_window;

typedef void acl_cell_kernel(const acl_cell_window *job);

typedef struct acl_depthwise_kernels {
    size_t block;         /* channels */
    size_t taps;          /* in a cell */
    size_t element_bytes; /* 1: cells are signed. 2: they hold unsigned bytes, or i16. */
    /* Where a channel of a block is, in cells, biases and multipliers. */
    size_t (*place)(size_t channel);
    void (*spread_int8)(const acl_spreading *job);
    void (*spread_int16)(const acl_spreading *job); /* NULL if elements have 1 byte */
    /* For undilated windows 3 and 5 wide, at strides 1 and 2. They take a line for each row. */
    acl_cell_kernel *slide[2][2];
    acl_cell_kernel *general; /* takes a line for each cell */
} acl_depthwise_kernels;

/* Cells start this many pixels apart: as far as lets every window start on one. */
static inline size_t acl_cell_step(size_t taps, size_t kernel, size_t stride, size_t dilation)
{
    if (kernel <= taps)
        return stride;
    size_t step = stride;
    for (size_t other = taps * dilation; other;) {
        const size_t rest = step % other;
        step = other;
        other = rest;
    }
    return step;
}

#endif
