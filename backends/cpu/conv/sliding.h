/* A depthwise convolution whose window slides: any rectangle of its rows and channels, from an
 * input that is whole or is a ring of rows. */

#ifndef ACL_BACKENDS_CPU_CONV_SLIDING_H
#define ACL_BACKENDS_CPU_CONV_SLIDING_H

#include "backends/cpu/conv/conv.h"

typedef struct acl_sliding {
    const acl_cpu_kernels *kernels;
    const acl_conv_params *params;
    void (*slide)(const acl_sliding_rows *rows);
    const void *zeros; /* a row of padding */
} acl_sliding;

/* Of a convolution each of whose filters reads one channel. */
bool acl_can_slide(const acl_cpu_kernels *kernels, const acl_conv_params *params);

/* No part's `x_stride` will be larger than `most_stride`. */
acl_sliding acl_sliding_of(acl_arena *arena, const acl_cpu_kernels *kernels,
                           const acl_conv_params *params, size_t most_stride);

/* Writes a padded column of taps for each filter. */
void acl_sliding_pack(const acl_sliding *sliding, const void *weights, void *packed);

/* Cuts channels into slices of `width`, a whole number of vectors. Less than a vector cannot slide,
 * so such a remainder joins the last slice. */
static inline size_t acl_slice_count(const acl_cpu_kernels *kernels, size_t channels, size_t width)
{
    return (channels - kernels->lanes) / width + 1;
}

static inline acl_range acl_slice_channels(const acl_cpu_kernels *kernels, size_t channels,
                                           size_t width, acl_range slices)
{
    const size_t end = slices.end * width;
    return (acl_range){slices.begin * width, end + kernels->lanes > channels ? channels : end};
}

/* Rows of one image, and a slice of their channels. */
typedef struct acl_sliding_part {
    acl_range rows, channels;
    /* The slice's first channel in row `first_row` of the input. The rows after it follow round a
     * ring of `ring_rows`. */
    const void *x;
    size_t first_row, ring_rows, x_stride;
    const void *packed, *bias; /* of all the channels */
    const void *residual;      /* laid out as y is, or NULL */
    void *y;                   /* channel 0 of the first of `rows` */
} acl_sliding_part;

/* With the bias, the residual and any activation. */
void acl_slide(const acl_sliding *sliding, const acl_sliding_part *part);

#endif
