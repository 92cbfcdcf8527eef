/* Transposed convolution, as an ordinary convolution for each phase of the result (see phases.h),
 * whose pixels are then spread to their places. So it has all of convolution's algorithms. */

#include "backend/weight_cache.h"
#include "backends/cpu/algorithms.h"
#include "backends/cpu/conv/phases.h"
#include "backends/cpu/gemm/indirection.h"
#include "backends/cpu/synthetic_node.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

/* One convolution. Its filters are [phases of depth][of height][of width][the original's]. */
typedef struct piece {
    acl_phases axes[ACL_WINDOW_AXES];
    acl_conv_params conv;
    const float *bias;
    acl_kernel kernel;
} piece;

typedef struct transposed_plan {
    const acl_cpu_kernels *kernels;
    const acl_conv_params *params;
    ACL_LIST(const piece *) pieces;
    const float *bias; /* zeros, if the node has none */
    bool has_gaps;     /* pixels that no tap reaches */
    bool finishes;     /* the residual and the activation take a pass of their own */
    size_t scratch_at; /* the convolutions' own, after a piece's result */
} transposed_plan;

typedef struct spreading {
    const transposed_plan *plan;
    const piece *piece;
    const acl_data *data;
} spreading;

/* The place of a piece's output in the result, which may be outside it. */
static int64_t place_of(const spreading *job, int axis, int64_t output, int64_t phase)
{
    return job->piece->axes[axis].origin + phase +
           output * job->plan->params->window.axes[axis].stride;
}

/* Spreads a line of pixels, in all the phases of the width, to a line of the result. */
static void spread_line(const spreading *job, const float *from, float *to)
{
    const acl_window_axis *width = &job->plan->params->window.axes[ACL_WIDTH];
    const acl_phases *phases = &job->piece->axes[ACL_WIDTH];
    const size_t filters = (size_t)job->plan->params->filters;
    const size_t from_stride = (size_t)job->piece->conv.filters;
    for (int64_t phase = 0; phase < phases->count; phase++) {
        const acl_range kept = acl_phase_kept(width, phases, phase);
        if (kept.begin < kept.end)
            job->plan->kernels->copy_rows(
                from + kept.begin * from_stride + (size_t)phase * filters, from_stride,
                to + (size_t)place_of(job, ACL_WIDTH, (int64_t)kept.begin, phase) * filters,
                (size_t)ACL_MIN(width->stride, width->output) * filters, kept.end - kept.begin,
                filters);
    }
}

static void spread_lines(const void *context, acl_range lines, int thread)
{
    (void)thread;
    const spreading *job = context;
    const acl_conv_params *conv = &job->piece->conv, *params = job->plan->params;
    const acl_window_axis *axes = params->window.axes;
    const acl_phases *phases = job->piece->axes;
    const size_t width = (size_t)conv->window.axes[ACL_WIDTH].output;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const acl_pixel pixel = acl_pixel_at(&conv->window, line * width);
        const float *from =
            (const float *)job->data->scratch + line * width * (size_t)conv->filters;
        for (int64_t phase = 0; phase < phases[ACL_DEPTH].count * phases[ACL_HEIGHT].count;
             phase++) {
            const int64_t plane =
                place_of(job, ACL_DEPTH, pixel.at[ACL_DEPTH], phase / phases[ACL_HEIGHT].count);
            const int64_t row =
                place_of(job, ACL_HEIGHT, pixel.at[ACL_HEIGHT], phase % phases[ACL_HEIGHT].count);
            if (plane < 0 || plane >= axes[ACL_DEPTH].output || row < 0 ||
                row >= axes[ACL_HEIGHT].output)
                continue;
            const int64_t to =
                (pixel.image * axes[ACL_DEPTH].output + plane) * axes[ACL_HEIGHT].output + row;
            spread_line(job, from + phase * phases[ACL_WIDTH].count * params->filters,
                        (float *)job->data->outputs[0] +
                            to * axes[ACL_WIDTH].output * params->filters);
        }
    }
}

static void fill_with_bias(const void *context, acl_range pixels, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const transposed_plan *plan = call->state;
    const size_t filters = (size_t)plan->params->filters;
    plan->kernels->copy_rows(plan->bias, 0,
                             (float *)call->data->outputs[0] + pixels.begin * filters, filters,
                             pixels.end - pixels.begin, filters);
}

static void finish_pixels(const void *context, acl_range pixels, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const transposed_plan *plan = call->state;
    const size_t filters = (size_t)plan->params->filters, first = pixels.begin * filters;
    const size_t count = (pixels.end - pixels.begin) * filters;
    const float *residual = call->data->inputs[ACL_CONV_RESIDUAL];
    float *y = (float *)call->data->outputs[0] + first;
    if (residual)
        plan->kernels->binary(ACL_BINARY_ADD, (acl_strided){y}, (acl_strided){residual + first}, y,
                              1, count);
    if (plan->params->activation.kind != ACL_ACTIVATION_NONE)
        plan->kernels->activate(plan->params->activation, y, y, 1, count, 0);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const transposed_plan *plan = state;
    const size_t pixels = acl_output_pixels(&plan->params->window);
    const double filters = (double)plan->params->filters;
    if (plan->has_gaps)
        acl_cpu_share(pool, pixels, filters, fill_with_bias, &(acl_cpu_call){plan, data});
    for (size_t i = 0; i < plan->pieces.count; i++) {
        const piece *part = plan->pieces.items[i];
        const size_t width = (size_t)part->conv.window.axes[ACL_WIDTH].output;
        acl_cpu_run_synthetic(&part->kernel, data->inputs[ACL_CONV_X], part->bias, data->scratch,
                              acl_cpu_at(data->scratch, plan->scratch_at), pool);
        acl_cpu_share(pool, acl_output_pixels(&part->conv.window) / width,
                      2.0 * (double)width * (double)part->conv.filters, spread_lines,
                      &(spreading){plan, part, data});
    }
    if (plan->finishes)
        acl_cpu_share(pool, pixels, 3 * filters, finish_pixels, &(acl_cpu_call){plan, data});
}

/* The original's tap for a piece's tap and phase, each counted through all three axes. */
static int64_t original_tap(const acl_window *window, const piece *part, int64_t tap, int64_t phase)
{
    int64_t original = 0, step = 1;
    for (int axis = ACL_WIDTH; axis >= ACL_DEPTH; axis--) {
        const acl_phases *along = &part->axes[axis];
        original += step * (along->last_tap + phase % along->count -
                            tap % along->window.kernel * along->period);
        step *= window->axes[axis].kernel;
        tap /= along->window.kernel;
        phase /= along->count;
    }
    return original;
}

/* Writes [taps][a group's channels][filters]. */
static void pick_weights(const acl_conv_params *params, const piece *part, const float *weights,
                         float *picked)
{
    const int64_t channels = params->window.channels / params->groups;
    const int64_t filters = params->filters / params->groups;
    const int64_t phases = part->conv.filters / params->filters;
    for (int64_t tap = 0; tap < acl_window_taps(&part->conv.window); tap++) {
        for (int64_t phase = 0; phase < phases; phase++) {
            const int64_t original = original_tap(&params->window, part, tap, phase);
            for (int64_t channel = 0; channel < params->window.channels; channel++) {
                const float *from =
                    weights + original * params->tap_stride + channel * params->channel_stride;
                float *to = picked + (tap * channels + channel % channels) * part->conv.filters +
                            phase * params->filters + channel / channels * filters;
                for (int64_t filter = 0; filter < filters; filter++)
                    to[filter] = from[filter * params->filter_stride];
            }
        }
    }
}

static const piece *prepare_piece(const acl_prepare_context *context, const transposed_plan *plan,
                                  const float *weights, const acl_phases_list *lists, size_t index)
{
    const acl_conv_params *params = plan->params;
    piece *part = ACL_NEW(context->arena, piece);
    acl_conv_params *conv = &part->conv;
    *conv = *params;
    for (int axis = ACL_WIDTH; axis >= ACL_DEPTH; index /= lists[axis--].count) {
        part->axes[axis] = lists[axis].items[index % lists[axis].count];
        conv->window.axes[axis] = part->axes[axis].window;
        conv->filters *= part->axes[axis].count;
    }
    conv->filter_stride = 1;
    conv->channel_stride = conv->filters;
    conv->tap_stride = params->window.channels / params->groups * conv->filters;
    if (plan->finishes)
        conv->activation = acl_activation_of(ACL_ACTIVATION_NONE);

    const size_t filters = (size_t)params->filters;
    float *bias = acl_cpu_buffer(context->arena, (size_t)conv->filters, sizeof(float));
    plan->kernels->copy_rows(plan->bias, 0, bias, filters, (size_t)conv->filters / filters,
                             filters);
    part->bias = bias;

    acl_arena *brief = acl_arena_child(context->arena);
    float *picked = acl_cpu_buffer(brief, acl_tap_count(&conv->window) * (size_t)conv->tap_stride,
                                   sizeof(float));
    pick_weights(params, part, weights, picked);
    uint64_t form = 0;
    for (const acl_phases *along = part->axes; along < part->axes + ACL_WINDOW_AXES; along++)
        form = ACL_PACK_KEY("phases", form, along->last_tap, along->count, along->period,
                            along->window.kernel);
    acl_weight_cache_set_part(context->weight_cache, form);
    part->kernel = acl_cpu_conv(context, plan->kernels,
                                acl_cpu_synthetic_node(context->arena, &acl_op_conv, conv, picked));
    acl_arena_destroy(brief);
    return part;
}

static bool leaves_gaps(const acl_window_axis *axis, const acl_phases_list *list)
{
    size_t reached = 0;
    for (size_t i = 0; i < list->count; i++) {
        for (int64_t phase = 0; phase < list->items[i].count; phase++) {
            const acl_range kept = acl_phase_kept(axis, &list->items[i], phase);
            reached += kept.end - kept.begin;
        }
    }
    return reached < (size_t)axis->output;
}

static size_t scratch_of(transposed_plan *plan)
{
    int64_t elements = 0;
    size_t own = 0, bytes = 0;
    for (size_t i = 0; i < plan->pieces.count; i++) {
        const piece *part = plan->pieces.items[i];
        int64_t count = acl_capped_product(part->conv.window.batch, part->conv.filters);
        for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
            count = acl_capped_product(count, part->conv.window.axes[axis].output);
        elements = ACL_MAX(elements, count);
        own = ACL_MAX(own, part->kernel.scratch_bytes);
    }
    acl_cpu_reserve(&bytes, (size_t)ACL_MIN(elements, PTRDIFF_MAX), sizeof(float));
    plan->scratch_at = acl_cpu_reserve(&bytes, own, 1);
    return bytes;
}

acl_kernel acl_cpu_conv_transpose(const acl_prepare_context *context,
                                  const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const size_t filters = (size_t)params->filters;
    const float *bias = acl_cpu_constant(node, ACL_CONV_BIAS);
    transposed_plan *plan = ACL_NEW(context->arena, transposed_plan);
    *plan = (transposed_plan){.kernels = kernels, .params = params};
    plan->bias = bias ? acl_duplicate(context->arena, bias, filters, sizeof(float))
                      : ACL_NEW_ARRAY(context->arena, float, filters);

    /* Joined phases fill panels that a few filters would leave half empty. But they all make the
     * outputs that any of them needs, and make the scratch larger. */
    const bool joins = params->groups == 1 && filters < 2 * kernels->tile_columns &&
                       filters % kernels->tile_columns != 0;
    acl_phases_list lists[ACL_WINDOW_AXES] = {0};
    size_t pieces = 1;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++) {
        if (params->window.channels > 0)
            lists[axis] = acl_phases_of(context->arena, &params->window.axes[axis], joins);
        plan->has_gaps |= leaves_gaps(&params->window.axes[axis], &lists[axis]);
        pieces *= lists[axis].count;
    }
    plan->finishes = acl_node_value(node, ACL_CONV_RESIDUAL) ||
                     (plan->has_gaps && params->activation.kind != ACL_ACTIVATION_NONE);

    const float *weights = acl_cpu_constant(node, ACL_CONV_WEIGHT);
    for (size_t i = 0; i < pieces; i++)
        ACL_PUSH(context->arena, plan->pieces, prepare_piece(context, plan, weights, lists, i));
    const size_t scratch_bytes = scratch_of(plan);
    return (acl_kernel){
        .algorithm = acl_format(context->arena, "phases by %s",
                                pieces ? plan->pieces.items[0]->kernel.algorithm : "bias alone"),
        .state = plan,
        .scratch_bytes = scratch_bytes,
        .packed_operands = 1U << ACL_CONV_WEIGHT | (bias ? 1U << ACL_CONV_BIAS : 0),
        .run = run,
    };
}
