/* Statistics of the lines of a quantised tensor: reductions, global pools, softmax and arg_max. */

#include "backends/opencl/elementwise/steps.h"
#include "backends/opencl/norm/team.h"
#include "ops/math/reduce.h"
#include "ops/nn/norm.h"
#include "ops/nn/pool.h"
#include "ops/registry.h"

typedef struct reduction {
    acl_reduce_kind kind;
    acl_cl_lines lines;
    int64_t extent;
} reduction;

static acl_cl_launch *add_launch(acl_cl_launch_plan *recipe, const char *kernel)
{
    return acl_cl_add_launch(recipe, ACL_CL_STEPS "group_reduce quantised_reductions", kernel,
                             ACL_F32);
}

static reduction reduction_of(const acl_node *node)
{
    if (node->op == &acl_op_global_avg_pool || node->op == &acl_op_global_max_pool) {
        const acl_window *window = &((const acl_pool_params *)node->params)->window;
        const acl_lines images = {window->batch, acl_window_inputs(window), window->channels};
        return (reduction){node->op == &acl_op_global_avg_pool ? ACL_REDUCE_MEAN : ACL_REDUCE_MAX,
                           acl_cl_lines_of(&images), images.extent};
    }
    const acl_reduce_params *params = node->params;
    return (reduction){params->kind, acl_cl_reduced_lines(params), params->reduced.count};
}

static void propose_reduce(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const reduction self = reduction_of(node);
    acl_cl_propose_teams(proposals, gpu, &self.lines, false);
}

static void compose_reduce(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const reduction self = reduction_of(node);
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t highest = acl_type_highest(x->type) - x->quant.zero_points[0];
    const double count = self.kind == ACL_REDUCE_MEAN ? (double)self.extent : 1;
    acl_cl_launch *launch = add_launch(recipe, "reduce_steps");
    acl_cl_pass_ends(launch, node, 0, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_int(launch, self.kind);
    acl_cl_pass_int(launch, self.kind == ACL_REDUCE_MAX   ? acl_cl_lowest_steps(x)
                            : self.kind == ACL_REDUCE_MIN ? highest
                                                          : 0);
    acl_cl_pass_float(launch, acl_mean_multiplier(x, acl_node_output(node, 0), count));
    acl_cl_spread_teams(launch, recipe->configuration, &self.lines);
}

static void propose_softmax(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_quantised_softmax_params *params = node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&params->lines);
    acl_cl_propose_teams(proposals, gpu, &lines, false);
}

static void compose_softmax(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_quantised_softmax_params *params = node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&params->lines);
    const acl_desc *x = acl_node_input(node, 0);
    const size_t distances = (size_t)(acl_type_highest(x->type) - acl_type_lowest(x->type) + 1);
    int32_t *powers = ACL_NEW_ARRAY(recipe->arena, int32_t, distances);
    for (size_t i = 0; i < distances; i++)
        powers[i] = acl_softmax_power(x->quant.scales[0], (int32_t)i);
    acl_cl_launch *launch = add_launch(recipe, "softmax_steps");
    acl_cl_pass_ends(launch, node, 0, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, powers, distances * sizeof *powers));
    acl_cl_pass_float(launch, params->multiplier);
    acl_cl_spread_teams(launch, recipe->configuration, &lines);
}

static void compose_arg_max(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&params->lines);
    acl_cl_launch *launch = add_launch(recipe, "arg_max_steps");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_encoding(launch, acl_node_input(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_node_output(node, 0)->type);
    acl_cl_pass_int(launch, params->largest);
    acl_cl_pass_int(launch, params->last);
    acl_cl_spread_teams(launch, recipe->configuration, &lines);
}

const acl_cl_algorithm acl_cl_algorithm_quantised_reduce = {NULL, propose_reduce, compose_reduce};
const acl_cl_algorithm acl_cl_algorithm_quantised_softmax = {NULL, propose_softmax,
                                                             compose_softmax};
const acl_cl_algorithm acl_cl_algorithm_quantised_arg_max = {NULL, acl_cl_propose_arg_max,
                                                             compose_arg_max};
