/* Resizing. Where each result is a copy of one element it is a remap, of any type; otherwise the
 * axes that change are blended, two in a launch where their taps are few. */

#include "backends/opencl/movement/resize.h"

#include "backends/opencl/movement/remap.h"
#include "backends/opencl/pool/pixels.h"

enum { MOST_TERMS = 1 << 27 };

typedef struct term {
    int32_t position;
    float weight;
} term;

bool acl_cl_resize_only_copies(const acl_resize_params *params)
{
    for (int i = 0; i < params->rank; i++)
        if (params->axes[i].taps != 1)
            return false;
    return true;
}

const char *acl_cl_unless_resize_terms(const acl_resize_params *params)
{
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE)
        return "it does not crop while resizing";
    for (int i = 0; i < params->rank; i++)
        if (params->axes[i].taps > MOST_TERMS / ACL_MAX(params->axes[i].output, 1))
            return "its table of taps would be too large for the device";
    return NULL;
}

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const char *why = acl_cl_unless_resize_terms(node->params);
    return why || acl_cl_resize_only_copies(node->params) ? why : acl_cl_unless_floats(node, 1);
}

static void compose_copies(acl_cl_launch_plan *recipe, const acl_node *node)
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
        int32_t *offsets = acl_cl_remap_list(recipe, &remap, axis->output);
        for (int64_t index = 0; index < axis->output; index++) {
            acl_resize_source source;
            acl_resize_sources(params, i, index, &source);
            offsets[index] = (int32_t)(source.position * steps[i]);
        }
    }
    acl_cl_add_remap(recipe, &remap, acl_cl_result(node, 0));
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

void acl_cl_pass_resize_axis(acl_cl_launch_plan *recipe, acl_cl_launch *launch, int index)
{
    static const acl_resize_axis unit = {.input = 1, .output = 1, .taps = 1};
    static const term whole = {0, 1};
    const acl_resize_params *params = recipe->node->params;
    const acl_resize_axis *axis = index == ACL_CL_NO_AXIS ? &unit : &params->axes[index];
    const term *terms = index == ACL_CL_NO_AXIS ? &whole : terms_of(recipe->arena, params, index);
    const size_t bytes = (size_t)(axis->output * axis->taps) * sizeof *terms;
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, terms, bytes));
    acl_cl_pass_int(launch, axis->taps);
    acl_cl_pass_int(launch, axis->input);
    acl_cl_pass_divisor(launch, axis->output);
}

static void add_blend(acl_cl_launch_plan *recipe, acl_cl_buffer from, acl_cl_buffer to,
                      const acl_desc *result, int rows, int columns)
{
    const int64_t inner = acl_desc_span(result, columns + 1, result->rank);
    const int lanes = acl_cl_lanes_for(inner);
    acl_cl_launch *launch = acl_cl_add_pixel_launch(recipe, "window resize", "blend", lanes);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_int(launch, acl_desc_count(result) / lanes);
    acl_cl_pass_divisor(launch, inner / lanes);
    acl_cl_pass_divisor(launch, acl_desc_span(result, rows + 1, columns));
    acl_cl_pass_resize_axis(recipe, launch, rows);
    acl_cl_pass_resize_axis(recipe, launch, columns);
    acl_cl_spread(recipe, launch, acl_desc_count(result) / lanes, 1, 1);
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

static void compose_blends(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_resize_params *params = node->params;
    int axes[ACL_MAX_RANK];
    const int count = list_changing_axes(params, axes);
    acl_desc desc = *acl_node_input(node, 0);
    acl_cl_buffer from = acl_cl_operand(node, 0);
    for (int next = 0; next < count;) {
        const int one = axes[next++];
        int other = ACL_CL_NO_AXIS;
        desc.shape[one] = params->axes[one].output;
        if (next < count &&
            params->axes[one].taps * params->axes[axes[next]].taps <= ACL_CL_MOST_JOINT_TAPS) {
            other = axes[next++];
            desc.shape[other] = params->axes[other].output;
        }
        const acl_cl_buffer to =
            next == count ? acl_cl_result(node, 0) : acl_cl_scratch(recipe, acl_desc_bytes(&desc));
        add_blend(recipe, from, to, &desc, ACL_MIN(one, other), ACL_MAX(one, other));
        from = to;
    }
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    if (acl_cl_resize_only_copies(node->params))
        compose_copies(recipe, node);
    else
        compose_blends(recipe, node);
}

const acl_cl_algorithm acl_cl_algorithm_resize = {refusal, NULL, compose};
