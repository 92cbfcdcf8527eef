/* Finds the nodes that are better run as one step. */

#include "backends/cpu/fused/groups.h"

#include "ops/math/reduce.h"
#include "ops/registry.h"

typedef struct finder {
    const acl_readers *readers;
    const acl_target *target;
    const acl_cpu_kernels *kernels;
} finder;

static bool is_plain(const finder *self, const acl_node *node, const acl_op *op)
{
    if (!node || node->op != op || node->outputs.count != 1 ||
        acl_desc_count(acl_node_input(node, 0)) == 0 ||
        acl_desc_count(acl_node_output(node, 0)) == 0)
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_input(node, i) && acl_node_input(node, i)->type != self->kernels->type)
            return false;
    return acl_node_output(node, 0)->type == self->kernels->type;
}

/* The params of a convolution whose weights and bias are constants; or NULL. */
static const acl_conv_params *fixed_conv(const finder *self, const acl_node *node)
{
    if (!is_plain(self, node, &acl_op_conv))
        return NULL;
    const acl_value *bias = acl_node_value(node, ACL_CONV_BIAS);
    const bool is_fixed = acl_value_is_constant(acl_node_value(node, ACL_CONV_WEIGHT)) &&
                          (!bias || acl_value_is_constant(bias));
    return is_fixed ? node->params : NULL;
}

static bool is_depthwise(const finder *self, const acl_node *node)
{
    const acl_conv_params *params = fixed_conv(self, node);
    return params && params->filters == params->groups && acl_can_slide(self->kernels, params) &&
           params->window.axes[ACL_HEIGHT].kernel > 1;
}

static bool is_projection(const finder *self, const acl_node *node)
{
    const acl_conv_params *params = fixed_conv(self, node);
    return params && params->groups == 1 && acl_is_pointwise(&params->window);
}

/* Fewer multiplications are worth more than any fusion. */
static bool may_be_for_winograd(const finder *self, const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    return window->channels >= 2 * (int64_t)self->kernels->lanes && axes[ACL_HEIGHT].kernel == 3 &&
           axes[ACL_WIDTH].kernel == 3 && axes[ACL_WIDTH].stride == 1;
}

/* Whether it is a GEMM that feeds a depthwise convolution alone, and is worth fusing. */
static bool is_expansion(const finder *self, const acl_node *node)
{
    const acl_conv_params *params = fixed_conv(self, node);
    if (!params || params->groups != 1 || acl_node_value(node, ACL_CONV_RESIDUAL) ||
        !is_depthwise(self, acl_sole_reader(self->readers, node)))
        return false;
    if (self->kernels->type == ACL_F32 && may_be_for_winograd(self, &params->window))
        return false;
    return acl_expansion_is_worth_fusing(self->kernels, self->target, params);
}

static bool is_channel_mean(const finder *self, const acl_node *node)
{
    if (is_plain(self, node, &acl_op_global_avg_pool))
        return true;
    if (!is_plain(self, node, &acl_op_reduce_mean))
        return false;
    const acl_reduce_axes *reduced = &((const acl_reduce_params *)node->params)->reduced;
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t channels = x->shape[x->rank - 1];
    return reduced->rank == 1 && reduced->strides[0] == channels &&
           reduced->count * channels * x->shape[0] == acl_desc_count(x);
}

/* A block gives the means beside the result itself, so that must have another reader. */
static const acl_node *mean_of(const finder *self, const acl_node *node)
{
    const size_t count = self->readers->of[node->outputs.items[0]->id].count;
    for (size_t i = 0; count > 1 && i < count; i++) {
        const acl_node *reader = acl_fusable_reader(self->readers, node, i);
        if (is_channel_mean(self, reader))
            return reader;
    }
    return NULL;
}

/* One that widens for the next depthwise convolution is left to that. */
static const acl_node *projection_of(const finder *self, const acl_inverted_residual *block)
{
    const acl_node *reader = acl_sole_reader(self->readers, block->depthwise);
    if (!is_projection(self, reader))
        return NULL;
    const acl_conv_params *params = reader->params;
    if (params->filters > params->window.channels && is_expansion(self, reader))
        return NULL;
    return acl_projection_is_worth_fusing(self->kernels, self->target, block, params) ? reader
                                                                                      : NULL;
}

static size_t find_inverted_residual(const finder *self, const acl_node *first,
                                     const acl_node **members)
{
    acl_inverted_residual block = {.depthwise = first};
    size_t count = 0;
    if (is_expansion(self, first)) {
        members[count++] = block.expansion = first;
        block.depthwise = acl_sole_reader(self->readers, first);
    } else if (!is_depthwise(self, first)) {
        return 0;
    }
    members[count++] = block.depthwise;
    const acl_node *mean = mean_of(self, block.depthwise);
    members[count] = mean ? mean : projection_of(self, &block);
    return members[count] ? count + 1 : count;
}

/* The gate goes into the weights, where those are fewer than the elements of an image, and no
 * activation stands between the two. */
static size_t find_squeeze_excite(const finder *self, const acl_node *first,
                                  const acl_node **members)
{
    const acl_node *reader = acl_sole_reader(self->readers, first);
    if (!is_plain(self, first, &acl_op_mul) || first->inputs.count != 2 ||
        acl_node_activation(first).kind != ACL_ACTIVATION_NONE || acl_gate_operand(first) < 0 ||
        !is_projection(self, reader))
        return 0;
    const acl_conv_params *params = reader->params;
    members[0] = first;
    members[1] = reader;
    return acl_window_outputs(&params->window) > params->filters ? 2 : 0;
}

static bool starts_squeeze_excite(const void *self, const acl_node *node)
{
    const acl_node *members[ACL_MOST_MEMBERS];
    return find_squeeze_excite(self, node, members) > 0;
}

size_t acl_cpu_find_group(const acl_cpu_kernels *kernels, const acl_node *first,
                          const acl_readers *readers, const acl_target *target,
                          const acl_node **members)
{
    const finder self = {readers, target, kernels};
    if (first->op == &acl_op_conv)
        return find_inverted_residual(&self, first, members);
    const size_t count = find_squeeze_excite(&self, first, members);
    return count ? count : acl_find_chain(first, readers, members, starts_squeeze_excite, &self);
}

bool acl_cpu_can_run_group(const acl_cpu_kernels *kernels, const acl_fused_group *group)
{
    if (acl_is_chain(group))
        return acl_can_run_chain(group);
    const finder self = {.kernels = kernels};
    bool can = true;
    for (size_t i = 0; can && i < group->count; i++) {
        const acl_node *member = group->members[i];
        if (member->op == &acl_op_mul)
            can = is_plain(&self, member, &acl_op_mul) && acl_gate_operand(member) >= 0;
        else if (member->op != &acl_op_conv)
            can = is_channel_mean(&self, member);
        else if (((const acl_conv_params *)member->params)->groups > 1)
            can = is_depthwise(&self, member);
        else
            can = i == 0 ? fixed_conv(&self, member) != NULL : is_projection(&self, member);
    }
    return can;
}

acl_kernel acl_cpu_fused_group(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    const acl_fused_group *group = node->params;
    if (acl_is_chain(group))
        return acl_cpu_chain(context, kernels, node);
    if (group->members[0]->op == &acl_op_mul)
        return acl_cpu_squeeze_excite(context, kernels, node);
    return acl_cpu_inverted_residual(context, kernels, node);
}
