/* Operators that reduce along lines of a tensor: softmax, the normalisations, the reductions and
 * arg_max. The work-items of a work-group share each line; see group_reduce.cl. */

#include <math.h>

#include "backends/opencl/common/arguments.h"
#include "ops/common/lines.h"
#include "ops/math/reduce.h"
#include "ops/nn/norm.h"
#include "ops/nn/pool.h"
#include "ops/registry.h"

/* ---- How many work-items share a line ---- */

enum {
    LARGEST_GROUP = 256,   /* as in group_reduce.cl */
    ITEMS_PER_UNIT = 1024, /* enough to hide the latency of memory */
    WHOLE_READ = 32,       /* work-items whose neighbouring loads merge into one */
    LEAST_COLUMNS = 8,     /* in a work-group: 32 bytes, the least that memory delivers */
    LONG_SHARE = 128,      /* elements to a work-item, past which a sum in f32 starts to drift */
    MOST_PARTS = 1024,
};

/* A line is the elements that are reduced to one value. */
typedef struct line_walks {
    acl_cl_walk starts; /* of the lines */
    acl_cl_walk along;  /* one line */
} line_walks;

static int64_t count_of(const acl_cl_walk *walk)
{
    int64_t count = 1;
    for (int axis = 0; axis < walk->rank; axis++)
        count *= walk->shape[axis];
    return count;
}

static bool are_columns(const line_walks *lines)
{
    return lines->starts.strides[lines->starts.rank - 1] == 1;
}

static line_walks lines_of(const acl_lines *lines)
{
    return (line_walks){
        acl_cl_walk_of(2, (const int64_t[]){lines->outer, lines->inner},
                       (const int64_t[]){lines->extent * lines->inner, 1}),
        acl_cl_walk_of(1, &lines->extent, &lines->inner),
    };
}

static line_walks reduced_lines(const acl_reduce_params *params)
{
    const acl_reduce_axes *kept = &params->kept, *reduced = &params->reduced;
    return (line_walks){acl_cl_walk_of(kept->rank, kept->shape, kept->strides),
                        acl_cl_walk_of(reduced->rank, reduced->shape, reduced->strides)};
}

static int64_t items_to_fill(const acl_gpu *gpu)
{
    return (int64_t)gpu->compute_units * (gpu->is_cpu ? 1 : ITEMS_PER_UNIT);
}

static int64_t lanes_for(const acl_gpu *gpu, const line_walks *lines, int64_t group)
{
    const int64_t count = count_of(&lines->starts), extent = count_of(&lines->along);
    const bool by_columns = are_columns(lines);
    const int64_t least = by_columns || !gpu->local_is_fast ? 1 : WHOLE_READ;
    const int64_t most = by_columns ? group / ACL_MIN(count, LEAST_COLUMNS) : group;
    int64_t lanes = 1;
    while (lanes * 2 <= most && lanes * 4 <= extent &&
           (lanes < least || count * lanes < items_to_fill(gpu) || extent > lanes * LONG_SHARE))
        lanes *= 2;
    return lanes;
}

/* A second launch pays only where the work-items' shares are long. */
static int64_t parts_for(const acl_gpu *gpu, const line_walks *lines, int64_t lanes)
{
    const int64_t share = count_of(&lines->along) / lanes;
    if (share <= LONG_SHARE)
        return 1;
    const int64_t to_fill = items_to_fill(gpu) / (count_of(&lines->starts) * lanes);
    return ACL_MIN(ACL_MAX(ACL_MIN(to_fill, share / 8), share / LONG_SHARE), MOST_PARTS);
}

/* "teams group=G lanes=L parts=P": in work-groups of G work-items, L share each line. Unless a line
 * `may_be_cut` among work-groups, P is 1. */
static void propose_lanes(acl_cl_proposals *proposals, const acl_gpu *gpu, const line_walks *lines,
                          bool may_be_cut)
{
    const int64_t largest = (int64_t)ACL_MIN(gpu->max_work_group, gpu->max_work_items[0]);
    const int64_t smallest = largest < 16 ? 1 : 16;
    if (count_of(&lines->starts) == 0) {
        acl_cl_propose(proposals, "teams group=1 lanes=1 parts=1");
        return;
    }
    for (int64_t group = LARGEST_GROUP; group >= smallest; group /= 4) {
        const int64_t best = lanes_for(gpu, lines, group);
        const int64_t choices[] = {best, best / 2, best * 2};
        for (size_t i = 0; i < ACL_COUNT(choices) && group <= largest; i++)
            if (choices[i] >= 1 && choices[i] <= group)
                acl_cl_propose(proposals, "teams group=%d lanes=%d parts=%d", (int)group,
                               (int)choices[i],
                               may_be_cut ? (int)parts_for(gpu, lines, choices[i]) : 1);
    }
}

/* Passes the kernel's LINES, and sets its work-groups as such a configuration says. */
static void spread_lines(acl_cl_launch *launch, const char *configuration, const line_walks *lines)
{
    const int group = acl_cl_option(configuration, "group", 1);
    const int lanes = acl_cl_option(configuration, "lanes", 1);
    const int parts = acl_cl_option(configuration, "parts", 1);
    const int64_t count = count_of(&lines->starts);
    acl_cl_pass_walk(launch, lines->starts);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_walk(launch, lines->along);
    acl_cl_pass_int(launch, count_of(&lines->along));
    acl_cl_pass_int(launch, lanes);
    acl_cl_pass_int(launch, are_columns(lines));
    acl_cl_tile(launch, group, 1, acl_divide_up(count, group / lanes), parts, 1);
}

/* ---- Floats and plain integers ---- */

_Static_assert(ACL_REDUCE_SUM_SQUARE == 7, "number.cl lists the reductions");

static const char sources[] = "walk types number group_reduce reductions";

static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_launch(plan, sources, kernel, acl_node_input(plan->node, 0)->type);
}

static acl_cl_launch *add_number_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_number_launch(plan, sources, kernel, acl_node_input(plan->node, 0)->type);
}

static void propose_softmax(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const line_walks lines = lines_of(node->params);
    propose_lanes(proposals, gpu, &lines, false);
}

static void compose_softmax(acl_cl_launch_plan *plan, const acl_node *node)
{
    const line_walks lines = lines_of(node->params);
    acl_cl_launch *launch = add_launch(plan, "softmax");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, node->op == &acl_op_log_softmax);
    spread_lines(launch, plan->configuration, &lines);
}

/* What the four normalisations have in common. */
typedef struct norm {
    line_walks lines;
    acl_cl_walk weight, bias;
    bool centres;
    double epsilon;
} norm;

static norm norm_of_layers(const acl_layer_norm_params *params)
{
    const acl_broadcast *walk = &params->walk;
    return (norm){
        .lines = lines_of(&(acl_lines){params->rows, params->columns, 1}),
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
    propose_lanes(proposals, gpu, &self.lines, false);
}

static void compose_norm(acl_cl_launch_plan *plan, const acl_node *node)
{
    const norm self = norm_of(node);
    acl_cl_launch *launch = add_launch(plan, "normalise");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_X));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_WEIGHT));
    acl_cl_pass_walk(launch, self.weight);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_AFFINE_BIAS));
    acl_cl_pass_walk(launch, self.bias);
    for (size_t i = ACL_LAYER_NORM_Y; i <= ACL_LAYER_NORM_INVERSE_DEVIATION; i++)
        acl_cl_pass_buffer(launch, acl_cl_result(node, i));
    acl_cl_pass_int(launch, self.centres);
    acl_cl_pass_real(launch, self.epsilon);
    spread_lines(launch, plan->configuration, &self.lines);
}

static void propose_lp_norm(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_lp_norm_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    propose_lanes(proposals, gpu, &lines, false);
}

static void compose_lp_norm(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_lp_norm_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    acl_cl_launch *launch = add_launch(plan, "lp_norm");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, params->p);
    acl_cl_pass_real(launch, params->epsilon);
    spread_lines(launch, plan->configuration, &lines);
}

static void compose_lrn(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_lrn_params *params = node->params;
    const int64_t count = acl_desc_count(acl_node_output(node, 0));
    acl_cl_launch *launch = add_launch(plan, "lrn");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->lines.inner);
    acl_cl_pass_divisor(launch, params->lines.extent);
    acl_cl_pass_int(launch, params->before);
    acl_cl_pass_int(launch, params->after);
    acl_cl_pass_real(launch, params->bias);
    acl_cl_pass_real(launch, params->scale);
    acl_cl_pass_real(launch, params->beta);
    acl_cl_spread(plan, launch, count, 1, 1);
}

static const char *unless_reducible(const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    return params->kind == ACL_REDUCE_L2 ? acl_cl_unless_all_reals(node) : NULL;
}

/* The kind of reduction, and then its identity. */
static void pass_reduction(acl_cl_launch *launch, const acl_node *node)
{
    const acl_reduce_kind kind = ((const acl_reduce_params *)node->params)->kind;
    acl_cl_pass_int(launch, kind);
    acl_cl_pass_number(launch, acl_node_input(node, 0)->type,
                       kind == ACL_REDUCE_MAX   ? -INFINITY
                       : kind == ACL_REDUCE_MIN ? INFINITY
                                                : (double)(kind == ACL_REDUCE_PROD));
}

static void propose_reduce(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const line_walks lines = reduced_lines(node->params);
    propose_lanes(proposals, gpu, &lines, true);
}

static void add_final_reduction(acl_cl_launch_plan *plan, acl_cl_buffer partials, int parts)
{
    const acl_reduce_params *params = plan->node->params;
    const line_walks lines = lines_of(&(acl_lines){1, parts, params->kept.count});
    const acl_phrase uncut =
        acl_phrase_of("teams group=%d lanes=%d", acl_cl_option(plan->configuration, "group", 1),
                      acl_cl_option(plan->configuration, "lanes", 1));
    acl_cl_launch *launch = add_number_launch(plan, "reduce_parts");
    acl_cl_pass_buffer(launch, partials);
    acl_cl_pass_buffer(launch, acl_cl_result(plan->node, 0));
    pass_reduction(launch, plan->node);
    acl_cl_pass_int(launch, params->reduced.count);
    spread_lines(launch, uncut.text, &lines);
}

static void compose_reduce(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const line_walks lines = reduced_lines(params);
    const int parts = acl_cl_option(plan->configuration, "parts", 1);
    const size_t size = acl_cl_number_size(acl_node_input(node, 0)->type);
    const acl_cl_buffer partials =
        parts > 1 ? acl_cl_scratch(plan, (size_t)(parts * params->kept.count) * size)
                  : (acl_cl_buffer){ACL_CL_ABSENT};
    acl_cl_launch *launch = add_number_launch(plan, "reduce");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_buffer(launch, partials);
    pass_reduction(launch, plan->node);
    spread_lines(launch, plan->configuration, &lines);
    if (parts > 1)
        add_final_reduction(plan, partials, parts);
}

static void propose_arg_max(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_arg_max_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    propose_lanes(proposals, gpu, &lines, false);
}

static void compose_arg_max(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    acl_cl_launch *launch = add_number_launch(plan, "arg_max");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, acl_node_output(node, 0)->type);
    acl_cl_pass_int(launch, params->largest);
    acl_cl_pass_int(launch, params->last);
    spread_lines(launch, plan->configuration, &lines);
}

ACL_CL_ALGORITHM(softmax, acl_cl_unless_all_reals, propose_softmax, compose_softmax);
ACL_CL_ALGORITHM(norm, acl_cl_unless_all_reals, propose_norm, compose_norm);
ACL_CL_ALGORITHM(lp_norm, acl_cl_unless_all_reals, propose_lp_norm, compose_lp_norm);
ACL_CL_ALGORITHM(lrn, acl_cl_unless_all_reals, NULL, compose_lrn);
ACL_CL_ALGORITHM(reduce, unless_reducible, propose_reduce, compose_reduce);
ACL_CL_ALGORITHM(arg_max, NULL, propose_arg_max, compose_arg_max);

/* ---- Quantised tensors, and their global pooling ---- */

typedef struct reduction {
    acl_reduce_kind kind;
    line_walks lines;
    int64_t extent;
} reduction;

static acl_cl_launch *add_quantised_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    acl_cl_launch *launch = acl_cl_add_launch(
        plan, ACL_CL_QUANTISED "number group_reduce quantised_reductions", kernel, ACL_F32);
    acl_cl_define(launch, "IS_INTEGER", true);
    return launch;
}

static reduction reduction_of(const acl_node *node)
{
    if (node->op == &acl_op_global_avg_pool || node->op == &acl_op_global_max_pool) {
        const acl_window *window = &((const acl_pool_params *)node->params)->window;
        const acl_lines images = {window->batch, acl_window_inputs(window), window->channels};
        return (reduction){node->op == &acl_op_global_avg_pool ? ACL_REDUCE_MEAN : ACL_REDUCE_MAX,
                           lines_of(&images), images.extent};
    }
    const acl_reduce_params *params = node->params;
    return (reduction){params->kind, reduced_lines(params), params->reduced.count};
}

static void propose_quantised_reduce(const acl_node *node, const acl_gpu *gpu,
                                     acl_cl_proposals *proposals)
{
    const reduction self = reduction_of(node);
    propose_lanes(proposals, gpu, &self.lines, false);
}

static void compose_quantised_reduce(acl_cl_launch_plan *plan, const acl_node *node)
{
    const reduction self = reduction_of(node);
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t highest = acl_type_highest(x->type) - x->quant.zero_points[0];
    const double count = self.kind == ACL_REDUCE_MEAN ? (double)self.extent : 1;
    acl_cl_launch *launch = add_quantised_launch(plan, "reduce_quantised");
    acl_cl_pass_quantised_io(launch, node, 0, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_int(launch, self.kind);
    acl_cl_pass_int(launch, self.kind == ACL_REDUCE_MAX   ? acl_cl_lowest_steps(x)
                            : self.kind == ACL_REDUCE_MIN ? highest
                                                          : 0);
    acl_cl_pass_float(launch, acl_mean_multiplier(x, acl_node_output(node, 0), count));
    spread_lines(launch, plan->configuration, &self.lines);
}

static void propose_quantised_softmax(const acl_node *node, const acl_gpu *gpu,
                                      acl_cl_proposals *proposals)
{
    const acl_quantised_softmax_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    propose_lanes(proposals, gpu, &lines, false);
}

static void compose_quantised_softmax(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_quantised_softmax_params *params = node->params;
    const line_walks lines = lines_of(&params->lines);
    const acl_desc *x = acl_node_input(node, 0);
    const size_t distances = (size_t)(acl_type_highest(x->type) - acl_type_lowest(x->type) + 1);
    int32_t *powers = ACL_NEW_ARRAY(plan->arena, int32_t, distances);
    for (size_t i = 0; i < distances; i++)
        powers[i] = acl_softmax_power(x->quant.scales[0], (int32_t)i);
    acl_cl_launch *launch = add_quantised_launch(plan, "softmax_quantised");
    acl_cl_pass_quantised_io(launch, node, 0, acl_cl_operand(node, 0), acl_cl_result(node, 0));
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, powers, distances * sizeof *powers));
    acl_cl_pass_float(launch, params->multiplier);
    spread_lines(launch, plan->configuration, &lines);
}

ACL_CL_ALGORITHM(quantised_reduce, NULL, propose_quantised_reduce, compose_quantised_reduce);
ACL_CL_ALGORITHM(quantised_softmax, NULL, propose_quantised_softmax, compose_quantised_softmax);
