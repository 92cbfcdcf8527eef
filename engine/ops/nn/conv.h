/* Convolution, as back ends and passes see it: activation(conv(x, weight) + bias + residual). */

#ifndef ACL_OPS_NN_CONV_H
#define ACL_OPS_NN_CONV_H

#include "ops/common/window.h"
#include "ops/quant/lowp.h"

enum { ACL_CONV_X, ACL_CONV_WEIGHT, ACL_CONV_BIAS, ACL_CONV_RESIDUAL };

/* The choices of `weight_layout`: o is the filter, and i the channel within its group. */
enum { ACL_OIHW, ACL_OHWI, ACL_HWIO, ACL_IHWO };

typedef struct acl_conv_params {
    acl_window window;
    int64_t filters, groups;
    /* Whatever their layout, the weight of filter o, channel i of its group and tap t (counted
     * through depth, height and width) is at o * filter_stride + i * channel_stride +
     * t * tap_stride. */
    int64_t filter_stride, channel_stride, tap_stride;
    int filter_axis; /* of the weights */
    acl_activation activation;
    const acl_lowp *lowp; /* NULL for floats */
    /* 0, unless the result is some channels of a concat's: see `space_rows` in backend/backend.h.
     */
    int64_t spaced_stride;
} acl_conv_params;

/* The elements from one pixel of a channels-last result to the next. */
static inline size_t acl_conv_result_stride(const acl_conv_params *params)
{
    return (size_t)(params->spaced_stride ? params->spaced_stride : params->filters);
}

/* conv_transpose has the same operands and `params`, with two differences:
 *
 * - On each axis of the window, input position i and tap k add to output position
 *   i * stride + k * dilation - pad_begin. `pad_end` is negative where the result runs on past the
 *   last tap.
 * - The weights' strides take a channel among all the channels, and a filter within its group. */

/* The taps of an axis that reach one output position are this far apart. */
int64_t acl_transposed_period(const acl_window_axis *axis);

#endif
