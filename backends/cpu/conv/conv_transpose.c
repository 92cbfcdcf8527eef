/* Transposed convolution, as ordinary convolutions with a stride of 1, whose pixels are then spread
 * to their places. So it has all of convolution's algorithms.
 *
 * The output positions that are a stride apart form a phase. Each phase meets only its own taps,
 * one in every `period`, so no product has an inserted zero in it. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/fused/layer.h"
#include "ops/common/rules.h"
#include "ops/nn/conv.h"
#include "ops/registry.h"

/* Neighbouring phases that one convolution makes, with a set of filters for each. */
typedef struct phase_set {
    int64_t count;
    acl_window_axis window; /* of the convolution */
    /* Its tap j is, for phase p, the original's tap last_tap + p - j * period. */
    int64_t last_tap, period;
    /* Its output q is, for phase p, the original's output origin + p + q * stride, if there is one.
     */
    int64_t origin;
} phase_set;

typedef ACL_LIST(phase_set) phase_sets;

/* How many of the positions origin + q * stride, for q below `count`, lie before `limit`. */
static int64_t positions_before(const acl_window_axis *axis, int64_t origin, int64_t count,
                                int64_t limit)
{
    const int64_t positions = acl_divide_up(ACL_MAX(limit - origin, 0), axis->stride);
    return ACL_MIN(positions, count);
}

/* The outputs of the convolution that the original has a place for. */
static acl_range kept_outputs(const acl_window_axis *axis, const phase_set *phases, int64_t phase)
{
    const int64_t origin = phases->origin + phase, count = phases->window.output;
    return (acl_range){(size_t)positions_before(axis, origin, count, 0),
                       (size_t)positions_before(axis, origin, count, axis->output)};
}

/* Phases that have no taps, or whose outputs are all cut off, are left out. `joins` allows counts
 * above 1. */
static phase_sets phases_of(acl_arena *arena, const acl_window_axis *axis, bool joins)
{
    const int64_t period = acl_transposed_period(axis), phases = ACL_MIN(period, axis->kernel);
    const int64_t dilation = period * axis->dilation / axis->stride;
    const int64_t longer = axis->kernel % period; /* so many phases have one tap more */
    phase_sets list = {0};
    for (int64_t first = 0, count; first < phases && axis->input > 0; first += count) {
        count = joins && axis->dilation == 1 ? (first < longer ? longer : phases) - first : 1;
        const int64_t taps = acl_divide_up(axis->kernel - first, period);
        const int64_t reach = (taps - 1) * dilation, whole = axis->input + reach;
        const int64_t origin = first * axis->dilation - axis->pad_begin;
        int64_t begin = positions_before(axis, origin + count - 1, whole, 0);
        int64_t end = positions_before(axis, origin, whole, axis->output);
        if (begin >= end)
            continue;

        /* A convolution's padding is never negative. */
        begin = ACL_MIN(begin, reach);
        end = ACL_MAX(end, axis->input);
        const acl_window_axis window = {
            .input = axis->input,
            .output = end - begin,
            .kernel = taps,
            .stride = 1,
            .dilation = taps > 1 ? dilation : 1,
            .pad_begin = reach - begin,
            .pad_end = end - axis->input,
        };
        ACL_PUSH(arena, list,
                 (phase_set){count, window, first + (taps - 1) * period, period,
                             origin + begin * axis->stride});
    }
    return list;
}

/* One convolution. Its filters are [phases of depth][of height][of width][the original's]. */
typedef struct piece {
    phase_set axes[ACL_WINDOW_AXES];
    acl_conv_params conv;
    const float *bias;
    acl_kernel kernel;
    /* With one tap it is a plain GEMM, each block of which is spread while it is in the cache. */
    const acl_layer *layer;
    size_t block_pixels, pointers_at, thread_bytes;
    uint64_t key; /* of the weights that it picks */
} piece;

typedef struct transposed_plan {
    const acl_cpu_kernels *kernels;
    const acl_conv_params *params;
    ACL_LIST(const piece *) pieces;
    const float *bias;  /* zeros, if the node has none */
    bool has_unreached; /* pixels that no tap reaches */
    bool finishes;      /* the residual and the activation take a pass of their own */
    size_t scratch_at;  /* the convolutions' own, after a piece's result */
} transposed_plan;

typedef struct spreading {
    const transposed_plan *plan;
    const piece *piece;
    const acl_data *data;
} spreading;

enum { BLOCK_BYTES = 16384 };

/* The place of a piece's output in the result, which may be outside it. */
static int64_t place_of(const spreading *job, int axis, int64_t output, int64_t phase)
{
    return job->piece->axes[axis].origin + phase +
           output * job->plan->params->window.axes[axis].stride;
}

/* Spreads some pixels of a line, in all the phases of the width, to a line of the result. `from`
 * is the first of them. */
static void spread_line(const spreading *job, acl_range pixels, const float *from, float *to)
{
    const acl_window_axis *width = &job->plan->params->window.axes[ACL_WIDTH];
    const phase_set *phases = &job->piece->axes[ACL_WIDTH];
    const size_t filters = (size_t)job->plan->params->filters;
    const size_t from_stride = (size_t)job->piece->conv.filters;
    /* A pixel's phases are neighbours on both sides, and go together unless an edge cuts them. */
    const bool is_uncut = kept_outputs(width, phases, 0).begin <= pixels.begin &&
                          kept_outputs(width, phases, phases->count - 1).end >= pixels.end;
    const int64_t together = is_uncut ? phases->count : 1;
    for (int64_t phase = 0; phase < phases->count; phase += together) {
        const acl_range all = kept_outputs(width, phases, phase);
        const acl_range kept = {ACL_MAX(all.begin, pixels.begin), ACL_MIN(all.end, pixels.end)};
        if (kept.begin < kept.end)
            job->plan->kernels->copy_rows(
                from + (kept.begin - pixels.begin) * from_stride + (size_t)phase * filters,
                from_stride,
                to + (size_t)place_of(job, ACL_WIDTH, (int64_t)kept.begin, phase) * filters,
                (size_t)ACL_MIN(width->stride, width->output) * filters, kept.end - kept.begin,
                (size_t)together * filters);
    }
}

/* `made` is the first of the pixels. */
static void spread(const spreading *job, acl_range pixels, const float *made)
{
    const acl_conv_params *conv = &job->piece->conv, *params = job->plan->params;
    const acl_window_axis *axes = params->window.axes;
    const phase_set *phases = job->piece->axes;
    const size_t width = (size_t)conv->window.axes[ACL_WIDTH].output;
    for (size_t line = pixels.begin / width; line * width < pixels.end; line++) {
        const size_t first = ACL_MAX(pixels.begin, line * width);
        const acl_range within = {first - line * width, ACL_MIN(pixels.end - line * width, width)};
        const acl_pixel pixel = acl_pixel_at(&conv->window, line * width);
        const float *from = made + (first - pixels.begin) * (size_t)conv->filters;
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
            spread_line(job, within, from + phase * phases[ACL_WIDTH].count * params->filters,
                        (float *)job->data->outputs[0] +
                            to * axes[ACL_WIDTH].output * params->filters);
        }
    }
}

static void spread_pixels(const void *context, acl_range pixels, int thread)
{
    (void)thread;
    const spreading *job = context;
    const float *all = job->data->scratch;
    spread(job, pixels, all + pixels.begin * (size_t)job->piece->conv.filters);
}

static void multiply_and_spread(const void *context, acl_range pixels, int thread)
{
    const spreading *job = context;
    const piece *part = job->piece;
    const acl_gemm_plan *plan = &part->layer->plan;
    float *made = acl_cpu_at(job->data->scratch, (size_t)thread * part->thread_bytes);
    acl_gemm_enter(plan->config);
    for (size_t first = pixels.begin; first < pixels.end; first += part->block_pixels) {
        const acl_range block = {first, ACL_MIN(first + part->block_pixels, pixels.end)};
        const acl_layer_part product = {
            .pointers = acl_gemm_locate_rows(plan, job->data->inputs[ACL_CONV_X], block,
                                             acl_cpu_at(made, part->pointers_at)),
            .pixels = block.end - block.begin,
            .columns = {0, plan->gemm.columns},
            .y = made,
            .y_stride = plan->gemm.columns,
        };
        acl_layer_multiply(part->layer, &product, plan->packed_b);
        spread(job, block, made);
    }
    acl_gemm_leave(plan->config);
}

static void run_piece(const spreading *job, acl_pool *pool)
{
    const piece *part = job->piece;
    const size_t pixels = acl_output_pixels(&part->conv.window);
    const double work = 2.0 * (double)part->conv.filters;
    if (part->layer) {
        const double products =
            (double)(part->layer->plan.depth * part->layer->plan.padded_columns);
        acl_cpu_share(pool, pixels, work + products / ACL_MULTIPLY_ADDS_PER_ELEMENT,
                      multiply_and_spread, job);
        return;
    }
    void *scratch = job->data->scratch;
    acl_cpu_run_synthetic(&part->kernel, job->data->inputs[ACL_CONV_X], part->bias, scratch,
                          acl_cpu_at(scratch, job->plan->scratch_at), pool);
    acl_cpu_share(pool, pixels, work, spread_pixels, job);
}

static void fill_with_bias(const acl_cpu_call *call, acl_range pixels)
{
    const transposed_plan *plan = call->state;
    const size_t filters = (size_t)plan->params->filters;
    plan->kernels->copy_rows(plan->bias, 0,
                             (float *)call->data->outputs[0] + pixels.begin * filters, filters,
                             pixels.end - pixels.begin, filters);
}

static void finish_pixels(const acl_cpu_call *call, acl_range pixels)
{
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
    if (plan->has_unreached)
        acl_cpu_run_loop(&(acl_cpu_loop){fill_with_bias, plan, pixels, filters}, data, pool);
    for (size_t i = 0; i < plan->pieces.count; i++)
        run_piece(&(spreading){plan, plan->pieces.items[i], data}, pool);
    if (plan->finishes)
        acl_cpu_run_loop(&(acl_cpu_loop){finish_pixels, plan, pixels, 3 * filters}, data, pool);
}

/* The original's tap for a piece's tap and phase, each counted through all three axes. */
static int64_t original_tap(const acl_window *window, const piece *part, int64_t tap, int64_t phase)
{
    int64_t original = 0, step = 1;
    for (int axis = ACL_WIDTH; axis >= ACL_DEPTH; axis--) {
        const phase_set *along = &part->axes[axis];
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

/* Blocks of pixels each meet all the weights, which must then stay in L2. */
static bool goes_in_blocks(const acl_prepare_context *context, const acl_conv_params *conv)
{
    const double bytes = sizeof(float) * (double)conv->window.channels * (double)conv->filters;
    return conv->groups == 1 && acl_is_pointwise(&conv->window) &&
           bytes <= (double)context->target->l2_bytes / 4;
}

static void plan_blocks(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node, piece *part)
{
    acl_layer *layer = ACL_NEW(context->arena, acl_layer);
    *layer = (acl_layer){{acl_gemm_of_conv(context->arena, node, 0), kernels}, part->bias};
    acl_gemm_plan_blocks(&layer->plan, context->target, false);
    acl_gemm_pack_constant(context, node, &layer->plan);
    const size_t pixel_bytes = (size_t)part->conv.filters * sizeof(float);
    const size_t tile = kernels->gemm->tile_rows;
    part->layer = layer;
    part->block_pixels = acl_pieces(BLOCK_BYTES, tile * pixel_bytes) * tile;
    acl_cpu_reserve(&part->thread_bytes, part->block_pixels, pixel_bytes);
    part->pointers_at =
        acl_gemm_reserve_rows(&layer->plan, part->block_pixels, &part->thread_bytes);
    part->kernel =
        (acl_kernel){.algorithm = acl_gemm_name(context, &layer->plan),
                     .scratch_bytes = acl_cpu_thread_scratch(context, part->thread_bytes)};
}

static const piece *prepare_piece(const acl_prepare_context *context, const transposed_plan *plan,
                                  const float *weights, const phase_sets *lists, size_t index)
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

    for (const phase_set *along = part->axes; along < part->axes + ACL_WINDOW_AXES; along++)
        part->key = ACL_PACK_KEY("phases", part->key, along->last_tap, along->count, along->period,
                                 along->window.kernel);
    acl_packing_set_part(context->packing, part->key);
    acl_prepare_context own = *context;
    own.compiled = NULL;
    const transposed_plan *compiled = context->compiled ? context->compiled->state : NULL;
    for (size_t i = 0; compiled && i < compiled->pieces.count; i++)
        if (compiled->pieces.items[i]->key == part->key)
            own.compiled = &compiled->pieces.items[i]->kernel;

    acl_arena *temporary = weights ? acl_arena_child(context->arena) : NULL;
    const size_t count = acl_tap_count(&conv->window) * (size_t)conv->tap_stride;
    float *picked = weights ? acl_cpu_buffer(temporary, count, sizeof(float)) : NULL;
    if (weights)
        pick_weights(params, part, weights, picked);
    const acl_node *node = acl_cpu_synthetic_node(context->arena, &acl_op_conv, conv, picked);
    if (goes_in_blocks(context, conv))
        plan_blocks(&own, plan->kernels, node, part);
    else
        part->kernel = acl_cpu_conv(&own, plan->kernels, node);
    acl_arena_destroy(temporary);
    return part;
}

static bool leaves_unreached(const acl_window_axis *axis, const phase_sets *list)
{
    size_t reached = 0;
    for (size_t i = 0; i < list->count; i++) {
        for (int64_t phase = 0; phase < list->items[i].count; phase++) {
            const acl_range kept = kept_outputs(axis, &list->items[i], phase);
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
        elements = ACL_MAX(elements, part->layer ? 0 : count);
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
    const float *bias = acl_cpu_constant(context, node, ACL_CONV_BIAS);
    transposed_plan *plan = ACL_NEW(context->arena, transposed_plan);
    *plan = (transposed_plan){.kernels = kernels, .params = params};
    plan->bias = bias ? acl_duplicate(context->arena, bias, filters, sizeof(float))
                      : ACL_NEW_ARRAY(context->arena, float, filters);

    /* Joined phases fill panels that a few filters would leave half empty. But they all make the
     * outputs that any of them needs, and make the scratch larger. */
    const bool joins = params->groups == 1 && filters < 2 * kernels->gemm->tile_columns &&
                       filters % kernels->gemm->tile_columns != 0;
    phase_sets lists[ACL_WINDOW_AXES] = {0};
    size_t pieces = 1;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++) {
        if (params->window.channels > 0)
            lists[axis] = phases_of(context->arena, &params->window.axes[axis], joins);
        plan->has_unreached |= leaves_unreached(&params->window.axes[axis], &lists[axis]);
        pieces *= lists[axis].count;
    }
    plan->finishes = acl_node_value(node, ACL_CONV_RESIDUAL) ||
                     (plan->has_unreached && params->activation.kind != ACL_ACTIVATION_NONE);

    const float *weights =
        context->compiled ? NULL : acl_cpu_constant(context, node, ACL_CONV_WEIGHT);
    for (size_t i = 0; i < pieces; i++)
        ACL_PUSH(context->arena, plan->pieces, prepare_piece(context, plan, weights, lists, i));
    const size_t scratch_bytes = scratch_of(plan);
    return (acl_kernel){
        .algorithm = acl_cpu_name(context, "phases by %s",
                                  pieces ? plan->pieces.items[0]->kernel.algorithm : "bias alone"),
        .state = plan,
        .scratch_bytes = scratch_bytes,
        .packed_operands = 1U << ACL_CONV_WEIGHT,
        .run = run,
    };
}
