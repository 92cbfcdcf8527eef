/* Convolution: chooses an algorithm. The general one is a matrix product whose rows are the output
 * pixels, and which reads the input where it lies. */

#include "backends/cpu/conv.h"

#include "backends/cpu/gemm.h"

/* With fewer channels, one tap is too short a run to be worth its pointers. */
enum { SHORT_RUN = 32 };

/* Whether each output pixel sees just the input pixel in its own place. */
static bool is_pointwise(const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel != 1 || axis->stride != 1 || axis->pad_begin != 0 || axis->pad_end != 0)
            return false;
    }
    return true;
}

static acl_kernel as_gemm(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    acl_gemm gemm = {
        .rows = acl_output_pixels(window),
        .groups = (size_t)params->groups,
        .columns = (size_t)(params->filters / params->groups),
        .weights = acl_conv_weight_layout(params),
        .activation = params->activation,
    };
    if (!is_pointwise(window) && window->channels > 0) {
        const bool joined = params->groups == 1 && window->axes[ACL_WIDTH].dilation == 1 &&
                            window->channels < SHORT_RUN;
        const acl_cpu_taps taps = acl_cpu_taps_of(workshop->arena, window, joined);
        gemm.taps = acl_duplicate(workshop->arena, &taps, 1, sizeof taps);
    }
    return acl_gemm_prepare(workshop, kernels, node, &gemm);
}

acl_kernel acl_cpu_conv(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    if (acl_cpu_depthwise_suits(kernels, node->params))
        return acl_cpu_depthwise(workshop, kernels, node);
    if (acl_cpu_winograd_suits(kernels, workshop->target, node))
        return acl_cpu_winograd(workshop, kernels, node);
    return as_gemm(workshop, kernels, node);
}
