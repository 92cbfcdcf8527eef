/* Convolution: chooses an algorithm. The general one is a matrix product whose rows are the output
 * pixels, and which reads the input where it lies. */

#include "backends/cpu/conv/conv.h"

#include "backends/cpu/gemm/gemm.h"

bool acl_is_pointwise(const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel != 1 || axis->stride != 1 || axis->pad_begin != 0 || axis->pad_end != 0)
            return false;
    }
    return true;
}

acl_gemm acl_gemm_of_conv(acl_arena *arena, const acl_node *node, int64_t short_run)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    acl_gemm gemm = {
        .rows = acl_output_pixels(window),
        .groups = (size_t)params->groups,
        .columns = (size_t)(params->filters / params->groups),
        .weights = acl_conv_weight_layout(params),
        .activation = params->activation,
        .spaced_stride = (size_t)params->spaced_stride,
    };
    if (!acl_is_pointwise(window) && window->channels > 0) {
        const bool joined = params->groups == 1 && window->axes[ACL_WIDTH].dilation == 1 &&
                            window->channels < short_run;
        const size_t element_bytes = acl_type_size(acl_node_input(node, ACL_CONV_X)->type);
        const acl_cpu_taps taps = acl_cpu_taps_of(arena, window, element_bytes, joined);
        gemm.taps = acl_duplicate(arena, &taps, 1, sizeof taps);
    }
    return gemm;
}

acl_kernel acl_cpu_conv(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    if (acl_cpu_depthwise_suits(kernels, node->params))
        return acl_cpu_depthwise(context, kernels, node);
    if (acl_cpu_winograd_suits(kernels, context->target, node))
        return acl_cpu_winograd(context, kernels, node);
    const acl_gemm gemm = acl_gemm_of_conv(context->arena, node, ACL_SHORT_RUN);
    return acl_gemm_prepare(context, kernels, node, &gemm);
}
