/* Dense layers and tables whose weights stay narrow, in strips. One program has the kernels for
 * every number of rows, so a node needs no spares. */

#include "backends/opencl/gemm/strips.h"

#include "graph/check.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "ops/tensor/gather.h"

/* As in strips.cl. */
enum { LANES = ACL_STRIP_UNITS / 4, FLOAT_STEP = 8 };

typedef struct kernel_layout {
    acl_cl_divisor block_steps;
    int32_t scale_format, has_zero_points, steps, zero_points_at, weights_at, strip_bytes,
        unused[2];
} kernel_layout;

_Static_assert(ACL_WEIGHTS_4BIT == 4, "strips.cl lists the formats");

/* The kernels, by the rows of a work-item. */
static const struct tiling {
    const char *kernel;
    int rows, largest_group;
    bool has_slices;
} tilings[] = {
    {"strips_by_1", 1, 256, true}, {"strips_by_4", 4, 128, true}, {"strips_by_8", 8, 128, false}};

static bool is_table(const acl_node *node)
{
    return node->op == &acl_op_gather;
}

acl_value *acl_cl_strip_weights(const acl_node *node, int *unit_axis)
{
    *unit_axis = is_table(node) ? 0 : ((const acl_fully_connected_params *)node->params)->unit_axis;
    return acl_node_value(node, is_table(node) ? ACL_GATHER_X : ACL_DENSE_WEIGHT);
}

static bool may_read_strips(const acl_node *node)
{
    return (is_table(node) ? ((const acl_gather_params *)node->params)->axis == 0
                           : node->op == &acl_op_fully_connected) &&
           !acl_node_is_empty(node) && acl_node_output(node, 0)->type == ACL_F32;
}

uint64_t acl_cl_bytes_held(const acl_node *node, const acl_value *value)
{
    int unit_axis;
    if (!acl_blocks_of(value) || !may_read_strips(node) ||
        acl_cl_strip_weights(node, &unit_axis) != value || !acl_has_strip_blocks(value, unit_axis))
        return (uint64_t)acl_desc_bytes(&value->desc);
    /* For each 16 codes of 8 bits, a scale and a zero point. */
    const int64_t depth = acl_round_up(value->desc.shape[1 - unit_axis], ACL_LONGEST_STEP);
    return (uint64_t)acl_divide_up(value->desc.shape[unit_axis], ACL_STRIP_UNITS) *
           (uint64_t)(depth * (ACL_STRIP_UNITS + 5) + ACL_ALIGNMENT);
}

acl_strip_layout acl_cl_choose_strips(const acl_prepare_context *context, const acl_node *node)
{
    static const acl_strip_layout none;
    if (!may_read_strips(node))
        return none;
    int unit_axis;
    acl_value *weights = acl_cl_strip_weights(node, &unit_axis);
    const acl_value *x = is_table(node) ? NULL : acl_node_value(node, ACL_DENSE_X);
    if (!acl_has_contents(weights) || !acl_may_gain_by_strips(weights, unit_axis, x))
        return none;
    acl_prepare_context pooled = *context;
    pooled.pool = context->pool ? context->pool : acl_pool_create(context->arena, 1);
    const acl_strip_layout layout = acl_choose_strips(&pooled, weights, unit_axis);
    acl_packing_set_source(context->packing, node);
    return layout.format != ACL_WEIGHTS_F32 || weights->is_tied ? layout : none;
}

static bool quantises(const acl_node *node, const acl_strip_layout *layout)
{
    return !is_table(node) && acl_format_has_codes(layout->format) &&
           ((const acl_fully_connected_params *)node->params)->may_quantise_x;
}

/* Floats have no blocks, so their steps are short, and more slices can share the depth. */
static int64_t step_of(const acl_strip_layout *layout)
{
    return acl_format_has_codes(layout->format) ? (int64_t)layout->step : FLOAT_STEP;
}

static int64_t steps_of(const acl_strip_layout *layout)
{
    return acl_divide_up((int64_t)layout->depth, step_of(layout));
}

static int64_t lanes_of(const acl_strip_layout *layout)
{
    return acl_divide_up((int64_t)layout->units, ACL_STRIP_UNITS) * LANES;
}

/* ---- Configurations ---- */

typedef struct choice {
    const struct tiling *tiling;
    int slices, group;
    bool is_fused; /* a GEMV quantises its row itself, which saves a launch */
} choice;

/* Slices make up for too few work-items to hide the latency of memory. */
static choice guess(const acl_node *node, const acl_strip_layout *layout, const acl_gpu *gpu)
{
    const int64_t rows = ((const acl_fully_connected_params *)node->params)->rows;
    const int64_t enough =
        gpu->is_cpu ? 1 : gpu->compute_units * (gpu->local_is_fast && rows > 1 ? 1024 : 256);
    const bool is_tall = gpu->local_is_fast && rows > 4 && !quantises(node, layout) &&
                         2 * lanes_of(layout) * acl_divide_up(rows, 8) >= enough;
    choice best = {&tilings[rows == 1 ? 0 : is_tall ? 2 : 1], 1, 64};
    const int most = (int)ACL_MIN(gpu->max_work_group, (size_t)best.tiling->largest_group);
    const int64_t items = lanes_of(layout) * acl_divide_up(rows, best.tiling->rows);
    while (best.tiling->has_slices && items * best.slices < enough &&
           best.slices < steps_of(layout) && 2 * best.slices * LANES <= most)
        best.slices *= 2;
    for (best.group = ACL_MAX(best.group, best.slices * LANES); best.group > ACL_MAX(most, LANES);)
        best.group /= 2;
    /* Each work-item then spends about three operations on an element, for four products. */
    best.is_fused = rows == 1 && quantises(node, layout) &&
                    3.0 * (double)lanes_of(layout) * (double)layout->depth <
                        0.25 * gpu->flops * gpu->launch_seconds;
    return best;
}

static bool is_same(choice a, choice b)
{
    return a.tiling == b.tiling && a.slices == b.slices && a.group == b.group &&
           a.is_fused == b.is_fused;
}

static const char *name_of(acl_arena *arena, const acl_node *node, const acl_strip_layout *layout)
{
    return acl_cl_append(arena, quantises(node, layout) ? "strip_dots" : "strips", " ", "bits",
                         (uint64_t)acl_format_bits(layout->format));
}

static void propose_choice(const char *name, choice chosen, acl_cl_proposals *proposals)
{
    acl_arena *arena = proposals->arena;
    const char *text = acl_cl_append(arena, name, " ", "rows", (uint64_t)chosen.tiling->rows);
    text = acl_cl_append(arena, text, " ", "slices", (uint64_t)chosen.slices);
    text = acl_cl_append(arena, text, " ", "group", (uint64_t)chosen.group);
    ACL_PUSH(arena, proposals->list, chosen.is_fused ? ACL_CL_JOIN(arena, text, " fused=1") : text);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_strip_layout *layout = &proposals->strips;
    const char *name = name_of(proposals->arena, node, layout);
    if (is_table(node)) {
        acl_cl_propose_groups(proposals, gpu, name);
        return;
    }
    const int64_t rows = ((const acl_fully_connected_params *)node->params)->rows;
    const choice best = guess(node, layout, gpu);
    propose_choice(name, best, proposals);
    for (size_t i = 0; i < ACL_COUNT(tilings) && proposals->kept.count == 0; i++) {
        choice other = {&tilings[i]};
        const int most = (int)ACL_MIN(gpu->max_work_group, (size_t)other.tiling->largest_group);
        if (other.tiling->rows == 1 ? rows > 2 : other.tiling->rows >= 4 * rows)
            continue;
        for (other.slices = 1; other.slices < 2 * steps_of(layout); other.slices *= 2) {
            for (other.group = ACL_MAX(other.slices * LANES, 32); other.group <= most;
                 other.group *= 2)
                for (int fused = 0; fused <= (i == 0 && quantises(node, layout)); fused++) {
                    other.is_fused = fused;
                    if (!is_same(other, best))
                        propose_choice(name, other, proposals);
                }
            if (!other.tiling->has_slices)
                break;
        }
    }
}

/* ---- Launches ---- */

static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    const acl_strip_layout *layout = &plan->strips;
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, "activation gemm_common int8_dots strips", kernel, ACL_F32);
    acl_cl_define(launch, "FORMAT", layout->format);
    acl_cl_define(launch, "STEP", step_of(layout));
    acl_cl_define(launch, "WHOLE_STEPS", (int64_t)layout->depth % step_of(layout) == 0);
    acl_cl_define(launch, "QUANTISES", quantises(plan->node, layout));
    acl_cl_roll_on_processors(plan, launch);
    return launch;
}

static void pass_strips(acl_cl_launch_plan *plan, acl_cl_launch *launch, int64_t rows)
{
    const acl_strip_layout *layout = &plan->strips;
    const kernel_layout passed = {acl_cl_divisor_of((int64_t)layout->block_steps),
                                  layout->scale_format,
                                  layout->has_zero_points,
                                  (int32_t)steps_of(layout),
                                  (int32_t)layout->zero_points_at,
                                  (int32_t)layout->weights_at,
                                  (int32_t)layout->strip_bytes};
    acl_cl_pass_buffer(launch, acl_cl_strips(plan));
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
    acl_cl_pass_int(launch, rows);
    acl_cl_pass_int(launch, (int64_t)layout->units);
    acl_cl_pass_int(launch, (int64_t)layout->depth);
}

static void compose_table(acl_cl_launch_plan *plan, const acl_node *node)
{
    const int64_t picks = ((const acl_gather_params *)node->params)->picks;
    acl_cl_launch *launch = add_launch(plan, "look_up_rows");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GATHER_INDICES));
    acl_cl_pass_int(launch, acl_node_input(node, ACL_GATHER_INDICES)->type == ACL_I64);
    pass_strips(plan, launch, picks);
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_spread(plan, launch, acl_divide_up((int64_t)plan->strips.depth, 4), picks, 1);
}

static acl_cl_buffer quantised_rows(acl_cl_launch_plan *plan, int64_t rows)
{
    const acl_strip_layout *layout = &plan->strips;
    const acl_cl_buffer bytes = acl_cl_scratch(
        plan, (uint64_t)rows * layout->steps * (layout->step + sizeof(float) + sizeof(int32_t)));
    acl_cl_launch *launch = add_launch(plan, "quantise_rows");
    acl_cl_pass_buffer(launch, acl_cl_operand(plan->node, ACL_DENSE_X));
    acl_cl_pass_buffer(launch, bytes);
    acl_cl_pass_int(launch, rows);
    acl_cl_pass_int(launch, (int64_t)layout->depth);
    acl_cl_pass_int(launch, steps_of(layout));
    acl_cl_spread(plan, launch, steps_of(layout), rows, 1);
    return bytes;
}

static void compose_layer(acl_cl_launch_plan *plan, const acl_node *node)
{
    enum { WARP = 32 };
    const acl_fully_connected_params *params = node->params;
    const char *configuration = plan->configuration;
    const struct tiling *tiling = &tilings[acl_cl_option(configuration, "rows", 1) / 4];
    const int64_t slices = acl_cl_option(configuration, "slices", 1);
    const int64_t group = acl_cl_option(configuration, "group", LANES);
    const acl_cl_buffer bytes =
        quantises(node, &plan->strips) && !acl_cl_option(configuration, "fused", 0)
            ? quantised_rows(plan, params->rows)
            : (acl_cl_buffer){ACL_CL_ABSENT};
    acl_cl_launch *launch = add_launch(plan, tiling->kernel);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_DENSE_X));
    acl_cl_pass_buffer(launch, bytes);
    pass_strips(plan, launch, params->rows);
    acl_cl_pass_int(launch, slices);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_DENSE_BIAS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_DENSE_RESIDUAL));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_activation(launch, params->activation);
    /* The tiles of a work-group read the same weights. */
    const int64_t tiles = acl_divide_up(params->rows, tiling->rows);
    int64_t width = group;
    while (width > ACL_MAX(slices * LANES, WARP) && 2 * (group / width) <= tiles)
        width /= 2;
    acl_cl_tile(launch, width, group / width,
                acl_divide_up(lanes_of(&plan->strips) * slices, width),
                acl_divide_up(tiles, group / width), 1);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    (is_table(node) ? compose_table : compose_layer)(plan, node);
}

ACL_CL_ALGORITHM(strips, NULL, propose, compose);
