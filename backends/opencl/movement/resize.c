/* Resizing, of floats and of quantised tensors. Where each result is a copy of one element it is a
 * remap, of any type; otherwise the axes that change are interpolated, two in a launch where their
 * taps are few. */

#include "ops/image/resize.h"
#include "backends/opencl/common/arguments.h"
#include "backends/opencl/movement/copy.h"

enum {
    MOST_TERMS = 1 << 27,
    MOST_BETWEEN_PASSES = 1 << 28,
    MOST_TAPS_IN_PASS = 16, /* of two axes in one launch */
    NO_AXIS = -1,           /* one of a single position */
};

typedef struct term {
    int32_t position;
    float weight;
} term;

static bool only_copies(const acl_resize_params *params)
{
    for (int i = 0; i < params->rank; i++)
        if (params->axes[i].taps != 1)
            return false;
    return true;
}

static const char *unless_terms_fit(const acl_resize_params *params)
{
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE)
        return "it does not crop while resizing";
    for (int i = 0; i < params->rank; i++)
        if (params->axes[i].taps > MOST_TERMS / ACL_MAX(params->axes[i].output, 1))
            return "its table of taps would be too large for the device";
    return NULL;
}

static const char *refusal(const acl_node *node)
{
    const char *why = unless_terms_fit(node->params);
    return why || only_copies(node->params) ? why : acl_cl_unless_floats(node, 1);
}

static void compose_copies(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_resize_params *params = node->params;
    int64_t steps[ACL_MAX_RANK];
    acl_desc_strides(acl_node_input(node, 0), steps);
    acl_cl_remap remap = {0};
    if (params->rank == 0)
        acl_cl_remap_step(&remap, 1, 1);
    for (int i = 0; i < params->rank; i++) {
        const acl_resize_axis *axis = &params->axes[i];
        if (!axis->changes) {
            acl_cl_remap_step(&remap, axis->output, steps[i]);
            continue;
        }
        int32_t *offsets = acl_cl_remap_list(plan, &remap, axis->output);
        for (int64_t index = 0; index < axis->output; index++) {
            acl_resize_source source;
            acl_resize_sources(params, i, index, &source);
            offsets[index] = (int32_t)(source.position * steps[i]);
        }
    }
    acl_cl_add_remap(plan, &remap, acl_cl_result(node, 0));
}

static const term *terms_of(acl_arena *arena, const acl_resize_params *params, int index)
{
    const acl_resize_axis *axis = &params->axes[index];
    acl_resize_source *sources = ACL_NEW_ARRAY(arena, acl_resize_source, (size_t)axis->taps);
    term *terms = ACL_NEW_ARRAY(arena, term, (size_t)(axis->output * axis->taps));
    for (int64_t position = 0; position < axis->output; position++) {
        acl_resize_sources(params, index, position, sources);
        for (int64_t tap = 0; tap < axis->taps; tap++)
            terms[position * axis->taps + tap] =
                (term){(int32_t)sources[tap].position, (float)sources[tap].weight};
    }
    return terms;
}

/* Four arguments: an axis's terms, its taps, and its extents before and after. */
static void pass_axis(acl_cl_launch_plan *plan, acl_cl_launch *launch, int index)
{
    static const acl_resize_axis unit = {.input = 1, .output = 1, .taps = 1};
    static const term whole = {0, 1};
    const acl_resize_params *params = plan->node->params;
    const acl_resize_axis *axis = index == NO_AXIS ? &unit : &params->axes[index];
    const term *terms = index == NO_AXIS ? &whole : terms_of(plan->arena, params, index);
    const size_t bytes = (size_t)(axis->output * axis->taps) * sizeof *terms;
    acl_cl_pass_buffer(launch, acl_cl_constant(plan, terms, bytes));
    acl_cl_pass_int(launch, axis->taps);
    acl_cl_pass_int(launch, axis->input);
    acl_cl_pass_divisor(launch, axis->output);
}

static void pass_axes(acl_cl_launch_plan *plan, acl_cl_launch *launch, const acl_desc *result,
                      int rows, int columns)
{
    acl_cl_pass_divisor(launch, acl_desc_span(result, rows + 1, columns));
    pass_axis(plan, launch, rows);
    pass_axis(plan, launch, columns);
}

static void add_interpolation(acl_cl_launch_plan *plan, acl_cl_buffer from, acl_cl_buffer to,
                              const acl_desc *result, int rows, int columns)
{
    const int64_t inner = acl_desc_span(result, columns + 1, result->rank);
    const int lanes = plan->is_general ? 1 : acl_cl_lanes_for(inner);
    acl_cl_launch *launch = acl_cl_add_pixel_launch(plan, "window resize", "interpolate", lanes);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_int(launch, acl_desc_count(result) / lanes);
    acl_cl_pass_divisor(launch, inner / lanes);
    pass_axes(plan, launch, result, rows, columns);
    acl_cl_spread(plan, launch, acl_desc_count(result) / lanes, 1, 1);
}

/* Those that shrink come first, so that nothing in between is larger than both ends. */
static int list_changing_axes(const acl_resize_params *params, int axes[ACL_MAX_RANK])
{
    int count = 0;
    for (int grows = 0; grows <= 1; grows++)
        for (int i = 0; i < params->rank; i++)
            if (params->axes[i].changes &&
                (params->axes[i].output > params->axes[i].input) == grows)
                axes[count++] = i;
    return count;
}

static void compose_interpolation(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_resize_params *params = node->params;
    int axes[ACL_MAX_RANK];
    const int count = list_changing_axes(params, axes);
    acl_desc desc = *acl_node_input(node, 0);
    acl_cl_buffer from = acl_cl_operand(node, 0);
    for (int next = 0; next < count;) {
        const int one = axes[next++];
        int other = NO_AXIS;
        desc.shape[one] = params->axes[one].output;
        if (next < count &&
            params->axes[one].taps * params->axes[axes[next]].taps <= MOST_TAPS_IN_PASS) {
            other = axes[next++];
            desc.shape[other] = params->axes[other].output;
        }
        const acl_cl_buffer to =
            next == count ? acl_cl_result(node, 0) : acl_cl_scratch(plan, acl_desc_bytes(&desc));
        add_interpolation(plan, from, to, &desc, ACL_MIN(one, other), ACL_MAX(one, other));
        from = to;
    }
}

/* A linear or cubic resize only copies at some sizes, so its general form names both programs. */
static bool add_empty_remap(acl_cl_launch_plan *plan)
{
    const acl_resize_params *params = plan->node->params;
    if (!plan->is_general || params->mode == ACL_INTERPOLATE_NEAREST)
        return false;
    acl_cl_remap nothing = {0};
    acl_cl_remap_step(&nothing, 0, 1);
    acl_cl_add_remap(plan, &nothing, acl_cl_result(plan->node, 0));
    return true;
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    if (add_empty_remap(plan) && !acl_cl_unless_floats(node, 1))
        acl_cl_add_pixel_launch(plan, "window resize", "interpolate", 1);
    if (only_copies(node->params))
        compose_copies(plan, node);
    else
        compose_interpolation(plan, node);
}

ACL_CL_ALGORITHM(resize, refusal, NULL, compose);

/* ---- Quantised ---- */

/* As in quantised_resize.cl. */
enum { KEEP_FLOATS, ROUND, RECODE };

static const char quantised_sources[] = ACL_CL_QUANTISED "window quantised_resize";

static const char *quantised_refusal(const acl_node *node)
{
    const acl_resize_params *params = node->params;
    double count = (double)acl_desc_count(acl_node_input(node, 0));
    for (int i = params->rank - 1; i > 0 && count > 0; i--) {
        count *= (double)params->axes[i].output / (double)params->axes[i].input;
        if (count > MOST_BETWEEN_PASSES)
            return "what lies between its passes would be too large for the device";
    }
    return unless_terms_fit(params);
}

static int changing_axis_before(const acl_resize_params *params, int end)
{
    for (int i = end - 1; i >= 0; i--)
        if (params->axes[i].changes)
            return i;
    return NO_AXIS;
}

/* The rounding rule has the last axis summed first. */
static void compose_quantised(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_resize_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const bool copies = only_copies(params);
    if (add_empty_remap(plan))
        acl_cl_add_quantised_pixel_launch(plan, quantised_sources, "interpolate_quantised",
                                          acl_cl_operand(node, 0), acl_cl_result(node, 0),
                                          &(acl_desc){.rank = 1}, 1);
    if (copies && acl_same_encoding(x, result)) {
        compose_copies(plan, node);
        return;
    }
    acl_desc made = *x;
    acl_cl_buffer from = acl_cl_operand(node, 0);
    int next = changing_axis_before(params, params->rank);
    do {
        const int columns = next;
        int rows = changing_axis_before(params, columns);
        if (rows != NO_AXIS &&
            params->axes[rows].taps * params->axes[columns].taps > MOST_TAPS_IN_PASS)
            rows = NO_AXIS;
        const int first = rows == NO_AXIS ? columns : rows;
        for (int i = ACL_MAX(first, 0); i <= columns; i++)
            made.shape[i] = params->axes[i].output;
        next = changing_axis_before(params, first);

        const bool is_last = next == NO_AXIS;
        const acl_cl_buffer to = is_last
                                     ? acl_cl_result(node, 0)
                                     : acl_cl_scratch(plan, acl_desc_count(&made) * sizeof(float));
        acl_cl_launch *launch = acl_cl_add_quantised_pixel_launch(
            plan, quantised_sources, "interpolate_quantised", from, to, &made,
            acl_desc_span(&made, columns + 1, made.rank));
        pass_axes(plan, launch, &made, rows, columns);
        acl_cl_pass_int(launch, from.kind == ACL_CL_SCRATCH);
        acl_cl_pass_int(launch, !is_last ? KEEP_FLOATS : copies ? RECODE : ROUND);
        acl_cl_pass_float(launch, acl_step_ratio(x, result));
        from = to;
    } while (next != NO_AXIS);
}

ACL_CL_ALGORITHM(quantised_resize, quantised_refusal, NULL, compose_quantised);
