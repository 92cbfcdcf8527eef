/* The weights and bias of a conv or fully_connected node, as integers. */

#ifndef QUANTIZE_WEIGHTS_H
#define QUANTIZE_WEIGHTS_H

#include "graph/graph.h"

typedef struct quantize_weights {
    acl_named_tensor weight; /* symmetric i8, with a scale for each output channel */
    acl_named_tensor bias;   /* i32 in steps of the input's scale times that; or f32 */
} quantize_weights;

/* The axis of a checked layer's input that holds its channels. */
int quantize_input_channel_axis(const acl_node *layer);

/* On an input with `input_means` in its channels, rounding the weights shifts each result. The bias
 * makes up for that, so there always is one. An i32 bias leaves room for any sum in 32 bits. */
quantize_weights quantize_layer(acl_arena *arena, const acl_node *layer, float input_scale,
                                const double *input_means, acl_type bias_type);

#endif
