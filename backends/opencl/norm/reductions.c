/* Operators that take statistics of lines: softmax, the normalisations, the reductions and
 * arg_max. */

#include "backends/opencl/norm/team.h"
#include "ops/math/reduce.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"

_Static_assert(ACL_REDUCE_SUM_SQUARE == 7, "kernels/team.cl lists the reductions");

static acl_cl_launch *add_launch(acl_cl_launch_plan *recipe, const char *kernel)
{
    return acl_cl_add_launch(recipe, "walk group_reduce reductions", kernel,
                             acl_node_input(recipe->node, 0)->type);
}

static const char *unless_floats(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    return acl_cl_unless_floats(node, node->inputs.count);
}

static void propose_softmax(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_cl_lines lines = acl_cl_lines_of(node->params);
    acl_cl_propose_teams(proposals, gpu, &lines, false);
}

static void compose_softmax(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_cl_lines lines = acl_cl_lines_of(node->params);
    acl_cl_launch *launch = add_launch(recipe, "softmax");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, node->op == &acl_op_log_softmax);
    acl_cl_spread_teams(launch, recipe->configuration, &lines);
}

/* What the four normalisations have in common. */
typedef struct norm {
    acl_cl_lines lines;
    acl_cl_walk weight, bias;
    bool centres;
    double epsilon;
} norm;

static norm norm_of_layers(const acl_layer_norm_params *params)
{
    const acl_broadcast *walk = &params->walk;
    return (norm){
        .lines = acl_cl_lines_of(&(acl_lines){params->rows, params->columns, 1}),
        .weight = acl_cl_walk_of(walk->rank, walk->shape, walk->strides[ACL_AFFINE_WEIGHT]),
        .bias = acl_cl_walk_of(walk->rank, walk->shape, walk->strides[ACL_AFFINE_BIAS]),
        .centres = params->centres,
        .epsilon = params->epsilon,
    };
}

/* In either layout the tensor is [batch, before, groups, size, after]. */
static norm norm_of_groups(const acl_group_norm_params *params)
{
    const int64_t before = params->channels_last ? params->pixels : 1;
    const int64_t after = params->channels_last ? 1 : params->pixels;
    const int64_t size = params->group_size, run = size * after, slab = params->groups * run;
    const acl_cl_walk affine =
        acl_cl_walk_of(4, (const int64_t[]){params->batch * before, params->groups, size, after},
                       (const int64_t[]){0, params->per_group ? 1 : size, !params->per_group, 0});
    return (norm){
        .lines.starts = acl_cl_walk_of(2, (const int64_t[]){params->batch, params->groups},
                                       (const int64_t[]){before * slab, run}),
        .lines.along =
            acl_cl_walk_of(2, (const int64_t[]){before, run}, (const int64_t[]){slab, 1}),
        .weight = affine,
        .bias = affine,
        .centres = true,
        .epsilon = params->epsilon,
    };
}

static norm norm_of(const acl_node *node)
{
    return node->op == &acl_op_layer_norm || node->op == &acl_op_rms_norm
               ? norm_of_layers(node->params)
               : norm_of_groups(node->params);
}

static void propose_norm(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const norm self = norm_of(node);
    acl_cl_propose_teams(proposals, gpu, &self.lines, false);
}

static void compose_norm(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const norm self = norm_of(node);
    acl_cl_launch *launch = add_launch(recipe, "standardise");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_X));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_WEIGHT));
    acl_cl_pass_walk(launch, self.weight);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_BIAS));
    acl_cl_pass_walk(launch, self.bias);
    for (size_t i = ACL_LAYER_NORM_Y; i <= ACL_LAYER_NORM_INVERSE_DEVIATION; i++)
        acl_cl_pass_buffer(launch, acl_cl_result(node, i));
    acl_cl_pass_int(launch, self.centres);
    acl_cl_pass_float(launch, self.epsilon);
    acl_cl_spread_teams(launch, recipe->configuration, &self.lines);
}

static void propose_reduce(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_cl_lines lines = acl_cl_reduced_lines(node->params);
    acl_cl_propose_teams(proposals, gpu, &lines, true);
}

static void join_parts(acl_cl_launch_plan *recipe, acl_cl_buffer partials, int parts)
{
    const acl_reduce_params *params = recipe->node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&(acl_lines){1, parts, params->kept.count});
    const acl_phrase uncut =
        acl_phrase_of("teams group=%d lanes=%d", acl_cl_option(recipe->configuration, "group", 1),
                      acl_cl_option(recipe->configuration, "lanes", 1));
    acl_cl_launch *launch = add_launch(recipe, "reduce_parts");
    acl_cl_pass_buffer(launch, partials);
    acl_cl_pass_buffer(launch, acl_cl_result(recipe->node, 0));
    acl_cl_pass_int(launch, params->kind);
    acl_cl_pass_int(launch, params->reduced.count);
    acl_cl_spread_teams(launch, uncut.text, &lines);
}

static void compose_reduce(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const acl_cl_lines lines = acl_cl_reduced_lines(params);
    const int parts = acl_cl_option(recipe->configuration, "parts", 1);
    const acl_cl_buffer partials =
        parts > 1 ? acl_cl_scratch(recipe, (size_t)(parts * params->kept.count) * sizeof(float))
                  : (acl_cl_buffer){ACL_CL_ABSENT};
    acl_cl_launch *launch = add_launch(recipe, "reduce");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_buffer(launch, partials);
    acl_cl_pass_int(launch, params->kind);
    acl_cl_spread_teams(launch, recipe->configuration, &lines);
    if (parts > 1)
        join_parts(recipe, partials, parts);
}

static const char *unless_of_floats(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    return acl_type_is_float(acl_node_input(node, 0)->type)
               ? NULL
               : "it has no integer kernel for this operator";
}

static void compose_arg_max(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&params->lines);
    acl_cl_launch *launch = add_launch(recipe, "arg_max");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_node_output(node, 0)->type == ACL_I64 ? 2 : 1);
    acl_cl_pass_int(launch, params->largest);
    acl_cl_pass_int(launch, params->last);
    acl_cl_spread_teams(launch, recipe->configuration, &lines);
}

const acl_cl_algorithm acl_cl_algorithm_softmax = {unless_floats, propose_softmax, compose_softmax};
const acl_cl_algorithm acl_cl_algorithm_norm = {unless_floats, propose_norm, compose_norm};
const acl_cl_algorithm acl_cl_algorithm_reduce = {unless_floats, propose_reduce, compose_reduce};
const acl_cl_algorithm acl_cl_algorithm_arg_max = {unless_of_floats, acl_cl_propose_arg_max,
                                                   compose_arg_max};
