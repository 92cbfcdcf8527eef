/* Resizing quantised bytes, seen as [images][height][width][inner].
 *
 * The width is summed first, as ops/image/resize.h requires. Each thread keeps the last few widened
 * lines in a ring, as floats, and sums down the height straight into bytes. */

#include <string.h>

#include "backends/cpu/int8_operators.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/movement/resize_tables.h"
#include "ops/quant/quantised.h"
#include "ops/quant/table.h"

/* A lone axis is taken as the height if each of its positions holds this many elements. */
enum { LONG_LINE = 128 };

typedef struct resize_plan {
    const acl_byte_kernels *kernels;
    size_t images, height, new_height;
    size_t line, new_line;  /* in elements */
    acl_blend down, across; /* `across` has no taps if the width stays; `down` counts in lines */

    const uint8_t *table; /* for copies; or NULL */

    acl_coding from, to;
    float multiplier;
    size_t slot;                                   /* the floats in a line of the ring */
    size_t offsets_at, held_at, steps_at, ring_at; /* in each thread's scratch */
    size_t thread_bytes;
} resize_plan;

/* The input's line for a tap of one of the result's. Both are counted through the images. */
static size_t source_line(const resize_plan *plan, size_t line, size_t tap)
{
    return line / plan->new_height * plan->height +
           plan->down.offsets[line % plan->new_height * plan->down.taps + tap];
}

static void pick_pixels(const acl_blend *across, const uint8_t *x, uint8_t *y)
{
    const size_t *offsets = across->offsets, pixels = across->rows, size = across->columns;
    if (size == 1)
        for (size_t i = 0; i < pixels; i++)
            y[i] = x[offsets[i]];
    else
        for (size_t i = 0; i < pixels; i++)
            memcpy(y + i * size, x + offsets[i], size);
}

static void copy_lines(const void *context, acl_range lines, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const resize_plan *plan = call->state;
    const uint8_t *previous = NULL;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const uint8_t *x =
            (const uint8_t *)call->data->inputs[0] + source_line(plan, line, 0) * plan->line;
        uint8_t *y = acl_cpu_at(call->data->outputs[0], line * plan->new_line);
        if (x == previous) {
            memcpy(y, y - plan->new_line, plan->new_line);
            continue;
        }
        if (plan->across.taps > 0)
            pick_pixels(&plan->across, x, y);
        else
            memcpy(y, x, plan->line);
        if (plan->table)
            plan->kernels->look_up(plan->table, y, y, 0, 1, plan->new_line);
        previous = x;
    }
}

static void widen_line(const resize_plan *plan, const uint8_t *x, float *steps, float *y)
{
    const float one = 1, zero_point = plan->from.zero_point;
    const acl_scaling to_steps = {&one, &zero_point, false, plan->from.flip};
    memset(y + plan->new_line, 0, ACL_SLACK * sizeof *y);
    plan->kernels->dequantise(to_steps, x, plan->across.taps > 0 ? steps : y, plan->line);
    if (plan->across.taps > 0)
        plan->kernels->blend_steps(&plan->across, steps, y);
}

static void blend_lines(const void *context, acl_range lines, int thread)
{
    const acl_cpu_call *call = context;
    const resize_plan *plan = call->state;
    const size_t taps = plan->down.taps;
    void *scratch = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    size_t *offsets = acl_cpu_at(scratch, plan->offsets_at),
           *held = acl_cpu_at(scratch, plan->held_at);
    float *steps = acl_cpu_at(scratch, plan->steps_at), *ring = acl_cpu_at(scratch, plan->ring_at);
    memset(held, 0xff, taps * sizeof *held);
    memset(steps + plan->line, 0, ACL_SLACK * sizeof *steps);

    for (size_t line = lines.begin; line < lines.end; line++) {
        for (size_t tap = 0; tap < taps; tap++) {
            const size_t source = source_line(plan, line, tap), slot = source % taps;
            offsets[tap] = slot * plan->slot;
            if (held[slot] != source)
                widen_line(plan, (const uint8_t *)call->data->inputs[0] + source * plan->line,
                           steps, ring + offsets[tap]);
            held[slot] = source;
        }
        const acl_blend down = {1, plan->new_line, taps, offsets,
                                plan->down.weights + line % plan->new_height * taps};
        plan->kernels->blend_to_bytes(&down, ring, plan->multiplier, plan->to,
                                      acl_cpu_at(call->data->outputs[0], line * plan->new_line));
    }
}

static bool only_copies(const resize_plan *plan)
{
    return plan->down.taps == 1 && plan->across.taps <= 1;
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const resize_plan *plan = state;
    acl_cpu_share(pool, plan->images * plan->new_height,
                  (double)ACL_MAX(plan->line, plan->new_line),
                  only_copies(plan) ? copy_lines : blend_lines, &(acl_cpu_call){plan, data});
}

/* The last axis that changes, or else the first. */
static int last_changed(const acl_resize_params *params)
{
    int axis = params->rank - 1;
    while (axis > 0 && !params->axes[axis].changes)
        axis--;
    return axis;
}

static void plan_axes(resize_plan *plan, acl_arena *arena, const acl_node *node)
{
    static const size_t first_line = 0;
    static const float whole = 1;
    const acl_resize_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *y = acl_node_output(node, 0);
    const int last = last_changed(params);
    const size_t inner = (size_t)acl_desc_span(x, last + 1, x->rank);
    const bool is_pair = last > 0 && params->axes[last - 1].changes;
    const bool has_width = is_pair || inner < LONG_LINE, has_height = is_pair || !has_width;
    const int within_line = has_width ? last : last + 1, height = within_line - 1;

    plan->line = (size_t)acl_desc_span(x, within_line, x->rank);
    plan->new_line = (size_t)acl_desc_span(y, within_line, y->rank);
    if (has_width)
        plan->across = acl_blend_of(arena, params, last, inner);
    plan->images = (size_t)acl_desc_span(x, 0, has_height ? height : within_line);
    plan->height = has_height ? (size_t)x->shape[height] : 1;
    plan->new_height = has_height ? (size_t)y->shape[height] : 1;
    plan->down = has_height ? acl_blend_of(arena, params, height, 1)
                            : (acl_blend){1, 1, 1, &first_line, &whole};
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0), *y = acl_node_output(node, 0);
    resize_plan *plan = ACL_NEW(context->arena, resize_plan);
    plan->kernels = acl_cpu_byte_kernels(context);
    plan_axes(plan, context->arena, node);
    if (only_copies(plan)) {
        plan->table = acl_recoding_table(context->arena, x, y);
        return (acl_kernel){.algorithm = "copy of pixels", .state = plan, .run = run};
    }

    plan->from = acl_coding_of(x);
    plan->to = acl_coding_of(y);
    plan->multiplier = acl_step_ratio(x, y);
    size_t slot_bytes = 0, *bytes = &plan->thread_bytes;
    acl_cpu_reserve(&slot_bytes, plan->new_line + ACL_SLACK, sizeof(float));
    plan->slot = slot_bytes / sizeof(float);
    plan->offsets_at = acl_cpu_reserve(bytes, plan->down.taps, sizeof(size_t));
    plan->held_at = acl_cpu_reserve(bytes, plan->down.taps, sizeof(size_t));
    plan->steps_at = acl_cpu_reserve(bytes, plan->line + ACL_SLACK, sizeof(float));
    plan->ring_at = acl_cpu_reserve(bytes, plan->down.taps, slot_bytes);
    acl_kernel kernel = {.algorithm = "blend of bytes", .state = plan, .run = run};
    acl_cpu_reserve(&kernel.scratch_bytes, (size_t)context->target->threads, *bytes);
    return kernel;
}

static const char *refusal(const acl_node *node, const acl_target *target)
{
    const acl_resize_params *params = node->params;
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE)
        return "it has no kernel for `tf_crop_and_resize`";
    for (int axis = 0; axis < last_changed(params) - 1; axis++)
        if (params->axes[axis].changes)
            return "it resizes quantised tensors along one axis, or two that are neighbours";
    if (params->mode == ACL_INTERPOLATE_CUBIC && fabs(params->cubic_a) > 1000)
        return "its sums could overflow with such a `cubic_a`";
    return acl_cpu_unless_bytes(node, target);
}

const acl_cpu_quantised acl_cpu_quantised_resize = {refusal, prepare};
