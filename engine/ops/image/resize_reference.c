/* Resize's reference code, which works out one element at a time. */

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "ops/image/resize.h"
#include "ops/quant/quantised.h"

/* The sources of one element of the result, along every axis. */
typedef struct stencil {
    acl_resize_source *sources[ACL_MAX_RANK];
    bool extrapolates[ACL_MAX_RANK];
} stencil;

/* The input's index for one choice of a tap on each axis. Multiplies their weights into `weight`.
 */
static int64_t index_of(const acl_resize_params *params, const stencil *at, const int64_t *taps,
                        double *weight)
{
    int64_t index = 0;
    for (int axis = 0; axis < params->rank; axis++) {
        const acl_resize_source *source = &at->sources[axis][taps[axis]];
        index = index * params->axes[axis].input + source->position;
        *weight *= source->weight;
    }
    return index;
}

static double interpolate(const acl_node *node, const void *x, const stencil *at)
{
    const acl_resize_params *params = node->params;
    int64_t taps[ACL_MAX_RANK] = {0};
    double sum = 0;
    for (int axis = 0; axis >= 0;) {
        double weight = 1;
        int64_t index = index_of(params, at, taps, &weight);
        sum += weight * acl_load(acl_node_input(node, 0), x, index);
        for (axis = params->rank - 1; axis >= 0 && ++taps[axis] == params->axes[axis].taps; axis--)
            taps[axis] = 0;
    }
    return sum;
}

/* Sums over `axis` and those after it. `outer` is the input's index on the axes before. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the rank */
static float interpolate_steps(const acl_node *node, const void *x, const stencil *at, int axis,
                               int64_t outer)
{
    const acl_resize_params *params = node->params;
    if (axis >= params->rank)
        return (float)acl_load_steps(acl_node_input(node, 0), x, outer);
    float sum = 0;
    for (int64_t tap = 0; tap < params->axes[axis].taps; tap++) {
        const acl_resize_source *source = &at->sources[axis][tap];
        const int64_t index = outer * params->axes[axis].input + source->position;
        sum += (float)source->weight * interpolate_steps(node, x, at, axis + 1, index);
    }
    return sum;
}

static void store_quantised(const acl_node *node, const acl_data *data, const stencil *at,
                            bool copies, int64_t index)
{
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const float steps = interpolate_steps(node, data->inputs[0], at, 0, 0);
    if (copies)
        acl_store_recoded(x, (int64_t)steps + x->quant.zero_points[0], result, data->outputs[0],
                          index);
    else
        acl_store_steps(result, data->outputs[0], index,
                        isnan(steps) ? 0 : steps * acl_step_ratio(x, result));
}

static void store_element(const acl_node *node, const acl_data *data, const stencil *at,
                          int64_t index)
{
    const acl_resize_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    bool extrapolates = false, copies = true;
    for (int axis = 0; axis < params->rank; axis++) {
        extrapolates |= at->extrapolates[axis];
        copies &= params->axes[axis].taps == 1;
    }

    if (acl_is_quantised(result) && !extrapolates) {
        store_quantised(node, data, at, copies, index);
        return;
    }
    if (copies && !extrapolates) { /* a double would not hold every i64 */
        double weight = 1;
        size_t size = acl_type_size(result->type);
        size_t source = (size_t)index_of(params, at, (const int64_t[ACL_MAX_RANK]){0}, &weight);
        memcpy((char *)data->outputs[0] + (size_t)index * size,
               (const char *)data->inputs[0] + source * size, size);
        return;
    }
    double value = extrapolates ? params->extrapolation : interpolate(node, data->inputs[0], at);
    bool is_whole = acl_desc_is(result, ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL));
    acl_store(result, data->outputs[0], index, is_whole ? nearbyint(value) : value);
}

void acl_resize_reference(const acl_node *node, const acl_data *data)
{
    const acl_resize_params *params = node->params;
    stencil at = {.sources = {data->scratch}};
    for (int axis = 1; axis < params->rank; axis++)
        at.sources[axis] = at.sources[axis - 1] + params->axes[axis - 1].taps;

    int64_t place[ACL_MAX_RANK] = {0}, index = 0;
    for (int moved = 0; moved >= 0; index++) { /* the outermost axis whose place is new */
        for (int axis = moved; axis < params->rank; axis++)
            at.extrapolates[axis] =
                !acl_resize_sources(params, axis, place[axis], at.sources[axis]);
        store_element(node, data, &at, index);
        for (moved = params->rank - 1; moved >= 0 && ++place[moved] == params->axes[moved].output;
             moved--)
            place[moved] = 0;
    }
}
