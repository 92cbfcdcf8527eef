/* Convolution: what is taken, and which algorithm a configuration names. */

#include "backends/opencl/conv/conv.h"

extern const acl_cl_algorithm acl_cl_algorithm_depthwise;

/* With one channel in all, the filters share their input, which suits a product better. */
static bool is_depthwise(const acl_node *node)
{
    const acl_conv_params *params = node->params;
    return params->groups > 1 && params->groups == params->window.channels;
}

acl_cl_product acl_cl_conv_product(const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const int64_t channels = params->window.channels / params->groups;
    const int64_t filters = params->filters / params->groups;
    return (acl_cl_product){
        .type = acl_node_output(node, 0)->type,
        .window = params->window,
        .groups = params->groups,
        .channels = channels,
        .filters = filters,
        .x_steps = {params->window.channels, channels},
        .y_steps = {params->filters, filters},
        .activation = params->activation,
        .x = acl_cl_operand(node, ACL_CONV_X),
        .bias = acl_cl_operand(node, ACL_CONV_BIAS),
        .residual = acl_cl_operand(node, ACL_CONV_RESIDUAL),
        .y = acl_cl_result(node, 0),
    };
}

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    if (is_depthwise(node))
        return acl_cl_algorithm_depthwise.refusal(node, gpu);
    const acl_cl_product product = acl_cl_conv_product(node);
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &product.window.axes[i];
        const int64_t padded = axis->pad_begin + axis->input + axis->pad_end;
        if (ACL_MAX(padded, ACL_MAX(axis->stride, axis->dilation)) >= ACL_CL_CONV_LIMIT)
            return "its window is too large for the device";
    }
    const double packed = (double)acl_cl_product_terms(&product) * (double)product.groups *
                          (double)acl_round_up(product.filters, 4);
    if (packed >= ACL_CL_CONV_LIMIT)
        return "its weights are too large for the device";
    return acl_cl_unless_floats(node, ACL_CONV_RESIDUAL + 1);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    if (is_depthwise(node))
        acl_cl_algorithm_depthwise.propose(node, gpu, proposals);
    else
        acl_cl_propose_conv(node, gpu, proposals);
}

static void compose_product(acl_cl_launch_plan *recipe, const acl_node *node)
{
    acl_cl_product product = acl_cl_conv_product(node);
    const acl_cl_conv_tiling tiling = acl_cl_conv_tiling_of(recipe->configuration);
    const int64_t pitch = acl_cl_packed_filters(&product, tiling);
    const int64_t count = acl_cl_packed_terms(&product, tiling) * product.groups * pitch;

    acl_cl_launch *pack =
        acl_cl_add_packing(recipe, "activation conv_common conv_passes", "conv_pack", &product);
    acl_cl_pass_int(pack, count);
    acl_cl_pass_int(pack, acl_cl_product_terms(&product));
    acl_cl_pass_int(pack, product.filters);
    acl_cl_pass_weight_strides(pack, node->params);
    acl_cl_pass_divisor(pack, pitch);
    acl_cl_pass_divisor(pack, product.groups);
    acl_cl_pass_divisor(pack, product.channels);
    acl_cl_spread(recipe, pack, count, 1, 1);

    acl_cl_add_product(recipe, &product);
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    if (is_depthwise(node))
        acl_cl_algorithm_depthwise.compose(recipe, node);
    else if (acl_cl_is_named(recipe->configuration, "winograd"))
        acl_cl_compose_winograd(recipe, node);
    else
        compose_product(recipe, node);
}

const acl_cl_algorithm acl_cl_algorithm_conv = {refusal, propose, compose};
