/* Which nodes the cpu computes in f16. */

#include "backends/cpu/f16.h"

#include "backends/cpu/conv/conv.h"
#include "ops/registry.h"

static const acl_op *const operators[] = {
    &acl_op_conv,
    &acl_op_fully_connected,
    &acl_op_matmul,
    &acl_op_avg_pool,
    &acl_op_global_avg_pool,
    &acl_op_max_pool,
    &acl_op_global_max_pool,
    &acl_op_add,
    &acl_op_sub,
    &acl_op_mul,
    &acl_op_div,
    &acl_op_min,
    &acl_op_max,
    &acl_op_prelu,
};

static bool has_kernel(const acl_node *node)
{
    for (size_t i = 0; i < ACL_COUNT(operators); i++)
        if (operators[i] == node->op)
            return true;
    acl_activation activation;
    return acl_node_is_activation(node, &activation);
}

static bool is_all_half(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_input(node, i) && acl_node_input(node, i)->type != ACL_F16)
            return false;
    return node->outputs.count == 1 && acl_node_output(node, 0)->type == ACL_F16;
}

/* The depthwise kernels have no sums in f32. */
static bool is_long_depthwise(const acl_node *node)
{
    static const acl_cpu_kernels eight_lanes = {.lanes = 8};
    const acl_conv_params *params = node->params;
    return node->op == &acl_op_conv && acl_cpu_depthwise_suits(&eight_lanes, params) &&
           acl_tap_count(&params->window) > ACL_SHORT_SUM;
}

bool acl_cpu_runs_in_half(const acl_node *node, const acl_target *target)
{
    return (target->features & ACL_FEATURE_FP16) && is_all_half(node) && has_kernel(node) &&
           !is_long_depthwise(node);
}

acl_cpu_kernels acl_cpu_half_table(const acl_cpu_kernels *single)
{
    acl_cpu_kernels kernels = {0};
#ifdef ACL_CPU_HAS_HALF /* other builds only make plans for such targets */
    acl_cpu_install_neon_half(&kernels);
#endif
    kernels.single = single;
    return kernels;
}

const acl_cpu_kernels *acl_cpu_half_kernels(acl_arena *arena, const acl_cpu_kernels *single)
{
    const acl_cpu_kernels kernels = acl_cpu_half_table(single);
    return acl_duplicate(arena, &kernels, 1, sizeof kernels);
}
