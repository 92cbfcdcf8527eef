/* Transposed convolution, as back ends and passes see it.
 *
 * Its operands are conv's, and its `params` are an acl_conv_params, with two differences:
 *
 * - On each axis of the window, input position i and tap k add to output position
 *   i * stride + k * dilation - pad_begin. `pad_end` is negative where the result runs on past the
 *   last tap.
 * - The weights' strides take a channel among all the channels, and a filter within its group. */

#ifndef ACL_OPS_NN_CONV_TRANSPOSE_H
#define ACL_OPS_NN_CONV_TRANSPOSE_H

#include "ops/nn/conv.h"

/* The taps of an axis that reach one output position are this far apart. */
int64_t acl_transposed_period(const acl_window_axis *axis);

#endif
