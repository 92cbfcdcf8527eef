/* The algorithms among which a convolution chooses. The choice never depends on the number of
 * threads, so that the results do not. */

#ifndef ACL_BACKENDS_CPU_CONV_CONV_H
#define ACL_BACKENDS_CPU_CONV_CONV_H

#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/gemm.h"
#include "ops/nn/conv.h"

/* With fewer channels, one tap is too short a run to be worth its pointers. */
enum { ACL_SHORT_RUN = 32 };

/* Taps are joined into runs if they have fewer channels than `short_run`. */
acl_gemm acl_gemm_of_conv(acl_arena *arena, const acl_node *node, int64_t short_run);

/* The weights, with a column for each filter. */
static inline acl_weight_layout acl_conv_weight_layout(const acl_conv_params *params)
{
    return (acl_weight_layout){
        .taps = acl_tap_count(&params->window),
        .channels = (size_t)(params->window.channels / params->groups),
        .tap_stride = (size_t)params->tap_stride,
        .channel_stride = (size_t)params->channel_stride,
        .column_stride = (size_t)params->filter_stride,
    };
}

static inline acl_epilogue acl_conv_epilogue(const acl_conv_params *params, const acl_data *data)
{
    return acl_cpu_epilogue(params->activation, data->inputs[ACL_CONV_BIAS],
                            data->inputs[ACL_CONV_RESIDUAL]);
}

/* For depthwise convolution, and for other groups that are too narrow to fill a panel. */
bool acl_cpu_depthwise_suits(const acl_cpu_kernels *kernels, const acl_conv_params *params);
acl_cpu_algorithm acl_cpu_depthwise;

/* Whether its sums would be too long for the f16 depthwise kernels, which have none in f32. */
bool acl_cpu_is_long_f16_depthwise(const acl_conv_params *params);

bool acl_cpu_depthwise_int8_suits(const acl_node *node);
acl_cpu_algorithm acl_cpu_depthwise_int8;

#endif
