/* Finds the nodes that are better run as one step. */

#include "backends/cpu/fused/groups.h"

#include "backends/cpu/f16.h"
#include "backends/cpu/fused/inverted_residual_plan.h"
#include "ops/math/reduce.h"
#include "ops/registry.h"

typedef struct finder {
    const acl_readers *readers;
    const acl_target *target;
    const acl_cpu_kernels *kernels;
    acl_type type;
} finder;

static bool is_plain(const finder *self, const acl_node *node, const acl_op *op)
{
    if (!node || node->op != op || node->outputs.count != 1 ||
        acl_desc_count(acl_node_input(node, 0)) == 0 ||
        acl_desc_count(acl_node_output(node, 0)) == 0)
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_input(node, i) && acl_node_input(node, i)->type != self->type)
            return false;
    return acl_node_output(node, 0)->type == self->type;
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

/* Fewer multiplications are worth more than any joint. */
static bool may_be_for_winograd(const finder *self, const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    return window->channels >= 2 * (int64_t)self->kernels->lanes && axes[ACL_HEIGHT].kernel == 3 &&
           axes[ACL_WIDTH].kernel == 3 && axes[ACL_WIDTH].stride == 1;
}

/* Whether it is a matrix product that feeds a depthwise convolution alone, and is worth joining. */
static bool is_expansion(const finder *self, const acl_node *node)
{
    const acl_conv_params *params = fixed_conv(self, node);
    if (!params || params->groups != 1 || acl_node_value(node, ACL_CONV_RESIDUAL) ||
        !is_depthwise(self, acl_sole_reader(self->readers, node)))
        return false;
    if (self->type == ACL_F32 && may_be_for_winograd(self, &params->window))
        return false;
    return acl_block_gains_by_expanding(self->kernels, self->target, params);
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
static const acl_node *projection_of(const finder *self, const acl_block_nodes *block)
{
    const acl_node *reader = acl_sole_reader(self->readers, block->depthwise);
    if (!is_projection(self, reader))
        return NULL;
    const acl_conv_params *params = reader->params;
    if (params->filters > params->window.channels && is_expansion(self, reader))
        return NULL;
    return acl_block_gains_by_projecting(self->kernels, self->target, block, params) ? reader
                                                                                     : NULL;
}

static size_t find_block(const finder *self, const acl_node *first, const acl_node **members)
{
    acl_block_nodes block = {.depthwise = first};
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

static bool is_gate(const acl_desc *gate, const acl_desc *x)
{
    const int last = x->rank - 1;
    return gate->rank == x->rank && x->rank > 2 && gate->shape[0] == x->shape[0] &&
           gate->shape[last] == x->shape[last] &&
           acl_desc_count(gate) == x->shape[0] * x->shape[last];
}

int acl_gate_operand(const acl_node *multiplication)
{
    const acl_desc *a = acl_node_input(multiplication, 0), *b = acl_node_input(multiplication, 1);
    return is_gate(b, a) ? 1 : is_gate(a, b) ? 0 : -1;
}

/* The gate goes into the weights, where those are fewer than the elements of an image, and no
 * activation stands between the two. */
static size_t find_gated_projection(const finder *self, const acl_node *first,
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

/* Even filling a table runs its instructions, so plans for other hardware have this one's tiles.
 * Asking the processor is slow in a virtual machine. */
static acl_features features_at_hand(void)
{
    static _Atomic acl_features known;
    if (!known)
        known = acl_host_features();
    return known;
}

size_t acl_cpu_find_group(const acl_node *first, const acl_readers *readers,
                          const acl_target *target, const acl_node **members)
{
    const acl_type type = acl_node_output(first, 0)->type;
    if ((first->op != &acl_op_conv && first->op != &acl_op_mul) ||
        (type != ACL_F32 && !acl_cpu_runs_in_half(first, target)))
        return 0;
    const acl_cpu_kernels single = acl_cpu_kernels_for(target->features & features_at_hand());
    const acl_cpu_kernels half = acl_cpu_half_table(&single);
    const finder self = {readers, target, type == ACL_F32 ? &single : &half, type};
    if (self.kernels->lanes == 0) /* this build only makes plans for the target */
        return 0;
    return first->op == &acl_op_mul ? find_gated_projection(&self, first, members)
                                    : find_block(&self, first, members);
}

acl_kernel acl_cpu_fused_group(const acl_prepare_context *context, const acl_node *node)
{
    const acl_fused_group *joint = node->params;
    const bool is_half = acl_node_output(node, 0)->type == ACL_F16;
    acl_cpu_kernels *single = ACL_NEW(context->arena, acl_cpu_kernels);
    *single = acl_cpu_kernels_for(context->target->features);
    acl_cpu_algorithm *prepare =
        joint->members[0]->op == &acl_op_mul ? acl_cpu_gated_projection : acl_cpu_block;
    acl_kernel kernel =
        prepare(context, is_half ? acl_cpu_half_kernels(context->arena, single) : single, node);
    if (is_half)
        kernel.algorithm = acl_format(context->arena, "f16 %s", kernel.algorithm);
    return kernel;
}
