/* Resizing, in stages that each see their input as [images][height][width][inner] and change the
 * height, the width or both. So a picture takes one stage, whether its channels are first or last.
 *
 * Blending down the height is the cheaper half, so the width is changed on whichever side has fewer
 * lines. When growing, each thread keeps the last few widened lines in a ring. */

#include "ops/image/resize.h"
#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "ops/quant/quantised.h"
#include "ops/quant/table.h"
#include <string.h>

/* The sources of a resized axis: a row for each output position, which holds `inner` elements. */
static acl_blend blend_of(acl_arena *arena, const acl_resize_params *params, int axis, size_t inner)
{
    const size_t rows = (size_t)params->axes[axis].output;
    const size_t taps = (size_t)ACL_MIN(params->axes[axis].taps, PTRDIFF_MAX);
    acl_resize_source *sources = ACL_NEW_ARRAY(arena, acl_resize_source, taps);
    size_t *offsets = acl_cpu_buffer(arena, rows, taps * sizeof *offsets);
    float *weights = acl_cpu_buffer(arena, rows, taps * sizeof *weights);
    for (size_t row = 0; row < rows; row++) {
        acl_resize_sources(params, axis, (int64_t)row, sources);
        for (size_t tap = 0; tap < taps; tap++) {
            offsets[row * taps + tap] = (size_t)sources[tap].position * inner;
            weights[row * taps + tap] = (float)sources[tap].weight;
        }
    }
    return (acl_blend){rows, inner, taps, offsets, weights};
}

/* The same sums lane by lane, over an input of `length` elements, which is at most INT32_MAX. */
static acl_lane_blend lane_blend_of(acl_arena *arena, const acl_blend *blend, size_t length,
                                    size_t lanes)
{
    const size_t count = blend->rows * blend->columns, taps = blend->taps;
    int32_t *places = acl_cpu_buffer(arena, count + lanes, taps * sizeof *places);
    float *weights = acl_cpu_buffer(arena, count + lanes, taps * sizeof *weights);
    const size_t picks = acl_pieces(count, lanes) * taps;
    int32_t *starts = acl_cpu_buffer(arena, picks, sizeof *starts);

    size_t widest = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        size_t lowest = length, highest = 0;
        for (size_t lane = 0; lane < lanes; lane++) {
            const size_t element = ACL_MIN(pick / taps * lanes + lane, count - 1);
            const size_t term = element / blend->columns * taps + pick % taps;
            const size_t place = blend->offsets[term] + element % blend->columns;
            places[pick * lanes + lane] = (int32_t)place;
            weights[pick * lanes + lane] = blend->weights[term];
            lowest = ACL_MIN(lowest, place);
            highest = ACL_MAX(highest, place);
        }
        starts[pick] = (int32_t)lowest;
        widest = ACL_MAX(widest, highest - lowest + 1);
    }

    size_t window = acl_pieces(widest, lanes);
    if (window > 2 || window * lanes > length)
        window = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        starts[pick] = ACL_MIN(starts[pick], (int32_t)(length - window * lanes));
        for (size_t lane = 0; lane < lanes; lane++)
            places[pick * lanes + lane] -= starts[pick];
    }
    return (acl_lane_blend){count, taps, (int)window, starts, places, weights};
}

/* With fewer elements in a pixel, a vector holds several pixels. */
enum { FEW_CHANNELS = 4 };
/* A lone axis is taken as the height if each of its positions holds this many elements. */
enum { LONG_LINE = 128 };

typedef struct stage {
    size_t images, height, new_height;
    size_t line, new_line;  /* in elements */
    acl_blend down, across; /* without taps if the axis stays; `down` counts in lines */
    acl_lane_blend narrow;  /* if it has taps, it stands in for `across` */
    size_t result_at;       /* in the scratch, for all stages but the last */
} stage;

typedef struct resize_plan {
    const acl_cpu_kernels *kernels;
    stage stages[ACL_MAX_RANK];
    size_t stage_count;
    size_t threads_at, thread_bytes;
    size_t offsets_at, held_at, lines_at; /* in each thread's scratch */
} resize_plan;

typedef struct resizing {
    const resize_plan *plan;
    const stage *stage;
    const float *x;
    float *y;
    void *scratch;
} resizing;

static void blend_across(const resizing *job, const float *x, float *y)
{
    if (job->stage->narrow.taps > 0)
        job->plan->kernels->blend_lanes(&job->stage->narrow, x, y);
    else
        job->plan->kernels->blend_runs(&job->stage->across, x, y);
}

static bool has_ring(const stage *step)
{
    return step->down.taps > 1 && step->across.taps > 0 && step->new_height > step->height;
}

/* Makes one line of the result, counted through the images, from several of the input. */
static void blend_line(const resizing *job, size_t line, void *scratch)
{
    const stage *step = job->stage;
    const size_t taps = step->down.taps, first = line % step->new_height * taps;
    const size_t top = line / step->new_height * step->height;
    size_t *offsets = acl_cpu_at(scratch, job->plan->offsets_at);
    size_t *held = acl_cpu_at(scratch, job->plan->held_at);
    float *lines = acl_cpu_at(scratch, job->plan->lines_at), *y = job->y + line * step->new_line;
    acl_blend down = {1, step->line, taps, offsets, step->down.weights + first};

    if (!has_ring(step)) {
        for (size_t tap = 0; tap < taps; tap++)
            offsets[tap] = (top + step->down.offsets[first + tap]) * step->line;
        job->plan->kernels->blend_runs(&down, job->x, step->across.taps > 0 ? lines : y);
        if (step->across.taps > 0)
            blend_across(job, lines, y);
        return;
    }
    for (size_t tap = 0; tap < taps; tap++) {
        const size_t source = top + step->down.offsets[first + tap], slot = source % taps;
        offsets[tap] = slot * step->new_line;
        if (held[slot] != source)
            blend_across(job, job->x + source * step->line, lines + offsets[tap]);
        held[slot] = source;
    }
    down.columns = step->new_line;
    job->plan->kernels->blend_runs(&down, lines, y);
}

static void resize_lines(const void *context, acl_range lines, int thread)
{
    const resizing *job = context;
    const stage *step = job->stage;
    void *scratch = acl_cpu_at(job->scratch, (size_t)thread * job->plan->thread_bytes);
    memset(acl_cpu_at(scratch, job->plan->held_at), 0xff, step->down.taps * sizeof(size_t));

    for (size_t line = lines.begin, previous = SIZE_MAX; line < lines.end; line++) {
        if (step->down.taps > 1) {
            blend_line(job, line, scratch);
            continue;
        }
        const size_t source = step->down.taps == 0
                                  ? line
                                  : line / step->new_height * step->height +
                                        step->down.offsets[line % step->new_height];
        float *y = job->y + line * step->new_line;
        if (step->across.taps == 0)
            memcpy(y, job->x + source * step->line, step->line * sizeof *y);
        else if (source == previous)
            memcpy(y, y - step->new_line, step->new_line * sizeof *y);
        else
            blend_across(job, job->x + source * step->line, y);
        previous = source;
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const resize_plan *plan = state;
    resizing job = {plan, .x = data->inputs[0],
                    .scratch = acl_cpu_at(data->scratch, plan->threads_at)};
    for (size_t i = 0; i < plan->stage_count; i++, job.x = job.y) {
        const stage *step = job.stage = &plan->stages[i];
        job.y = i + 1 < plan->stage_count ? acl_cpu_at(data->scratch, step->result_at)
                                          : data->outputs[0];
        const double work = (double)ACL_MAX(step->line, step->new_line) *
                            (double)(1 + ACL_MAX(step->down.taps, step->across.taps));
        acl_cpu_share(pool, step->images * step->new_height, work, resize_lines, &job);
    }
}

/* The product of the extents from axis `first` up to, but not including, axis `end`. */
static size_t span_of(const acl_resize_params *params, int first, int end, bool of_output)
{
    size_t span = 1;
    for (int i = first; i < end; i++)
        span *= (size_t)(of_output ? params->axes[i].output : params->axes[i].input);
    return span;
}

/* The stage that changes `*axis` and perhaps the one before it, when the later axes are done. It
 * leaves `*axis` at the first that it changes. */
static stage stage_at(acl_arena *arena, const acl_cpu_kernels *kernels,
                      const acl_resize_params *params, int *axis)
{
    const size_t inner = span_of(params, *axis + 1, params->rank, true);
    const acl_resize_axis *width = &params->axes[*axis];
    const bool is_pair = *axis > 0 && params->axes[*axis - 1].changes;
    stage step = {.height = 1, .new_height = 1, .line = inner, .new_line = inner};
    const bool has_width = is_pair || inner < LONG_LINE;
    if (has_width) {
        size_t bytes = 0;
        acl_cpu_reserve(&bytes, inner, (size_t)width->output * sizeof(float));
        step.line *= (size_t)width->input;
        step.new_line *= (size_t)width->output;
        step.across = blend_of(arena, params, *axis, inner);
        if (inner < FEW_CHANNELS && step.line <= INT32_MAX)
            step.narrow = lane_blend_of(arena, &step.across, step.line, kernels->lanes);
    }
    if (is_pair || !has_width) {
        *axis -= is_pair;
        step.height = (size_t)params->axes[*axis].input;
        step.new_height = (size_t)params->axes[*axis].output;
        step.down = blend_of(arena, params, *axis, 1);
    }
    step.images = span_of(params, 0, *axis, false);
    return step;
}

static size_t plan_threads(resize_plan *plan, size_t bytes, int threads)
{
    size_t taps = 1, line_bytes = 0;
    for (size_t i = 0; i < plan->stage_count; i++) {
        const stage *step = &plan->stages[i];
        size_t needed = 0;
        if (has_ring(step))
            acl_cpu_reserve(&needed, step->new_line, step->down.taps * sizeof(float));
        else if (step->down.taps > 1 && step->across.taps > 0)
            acl_cpu_reserve(&needed, step->line, sizeof(float));
        taps = ACL_MAX(taps, step->down.taps);
        line_bytes = ACL_MAX(line_bytes, needed);
    }
    plan->offsets_at = acl_cpu_reserve(&plan->thread_bytes, taps, sizeof(size_t));
    plan->held_at = acl_cpu_reserve(&plan->thread_bytes, taps, sizeof(size_t));
    plan->lines_at = acl_cpu_reserve(&plan->thread_bytes, line_bytes, 1);
    plan->threads_at = acl_cpu_reserve(&bytes, (size_t)threads, plan->thread_bytes);
    return bytes;
}

acl_kernel acl_cpu_resize(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_resize_params *params = node->params;
    resize_plan *plan = ACL_NEW(context->arena, resize_plan);
    plan->kernels = kernels;
    size_t bytes = 0;
    for (int axis = params->rank - 1; axis >= 0; axis--) {
        if (!params->axes[axis].changes)
            continue;
        if (plan->stage_count > 0) { /* that one is not the last */
            stage *before = &plan->stages[plan->stage_count - 1];
            size_t image = 0;
            acl_cpu_reserve(&image, before->new_height, before->new_line * sizeof(float));
            before->result_at = acl_cpu_reserve(&bytes, before->images, image);
        }
        plan->stages[plan->stage_count++] = stage_at(context->arena, kernels, params, &axis);
    }
    if (plan->stage_count == 0)
        return acl_cpu_copy(context, kernels, node);
    return (acl_kernel){
        .algorithm = plan->stages[0].narrow.taps > 0 ? "blend of lanes" : "blend of pixels",
        .state = plan,
        .scratch_bytes = plan_threads(plan, bytes, context->target->threads),
        .run = run,
    };
}

/* In int8 there is one stage. The width is summed first, as ops/image/resize.h requires. Each
 * thread keeps the last few widened lines in a ring, as floats, and sums down the height straight
 * into bytes. */

typedef struct int8_plan {
    const acl_int8_kernels *kernels;
    size_t images, height, new_height;
    size_t line, new_line;  /* in elements */
    acl_blend down, across; /* `across` has no taps if the width stays; `down` counts in lines */

    const uint8_t *table; /* for copies; or NULL */

    acl_coding from, to;
    float multiplier;
    size_t slot;                                   /* the floats in a line of the ring */
    size_t offsets_at, held_at, steps_at, ring_at; /* in each thread's scratch */
} int8_plan;

/* The input's line for a tap of one of the result's. Both are counted through the images. */
static size_t source_line(const int8_plan *plan, size_t line, size_t tap)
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

static void copy_lines(const acl_cpu_call *call, acl_range lines)
{
    const int8_plan *plan = call->state;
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

static void widen_line(const int8_plan *plan, const uint8_t *x, float *steps, float *y)
{
    const float one = 1, zero_point = plan->from.zero_point;
    const acl_scaling to_steps = {&one, &zero_point, false, plan->from.flip};
    memset(y + plan->new_line, 0, ACL_SLACK * sizeof *y);
    plan->kernels->dequantise(to_steps, x, plan->across.taps > 0 ? steps : y, plan->line);
    if (plan->across.taps > 0)
        plan->kernels->blend_steps(&plan->across, steps, y);
}

static void blend_lines(const acl_cpu_call *call, acl_range lines)
{
    const int8_plan *plan = call->state;
    const size_t taps = plan->down.taps;
    void *scratch = call->scratch;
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

/* The last axis that changes, or else the first. */
static int last_changed(const acl_resize_params *params)
{
    int axis = params->rank - 1;
    while (axis > 0 && !params->axes[axis].changes)
        axis--;
    return axis;
}

static void plan_axes(int8_plan *plan, acl_arena *arena, const acl_node *node)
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
        plan->across = blend_of(arena, params, last, inner);
    plan->images = (size_t)acl_desc_span(x, 0, has_height ? height : within_line);
    plan->height = has_height ? (size_t)x->shape[height] : 1;
    plan->new_height = has_height ? (size_t)y->shape[height] : 1;
    plan->down =
        has_height ? blend_of(arena, params, height, 1) : (acl_blend){1, 1, 1, &first_line, &whole};
}

static acl_kernel prepare_int8(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0), *y = acl_node_output(node, 0);
    int8_plan *plan = ACL_NEW(context->arena, int8_plan);
    plan->kernels = kernels->int8;
    plan_axes(plan, context->arena, node);
    acl_cpu_loop loop = {copy_lines, plan, plan->images * plan->new_height,
                         (double)ACL_MAX(plan->line, plan->new_line)};
    if (plan->down.taps == 1 && plan->across.taps <= 1) {
        plan->table = acl_is_quantised(x) ? acl_recoding_table(context->arena, x, y) : NULL;
        return acl_cpu_loop_kernel(context, "copy of pixels", loop);
    }

    plan->from = acl_coding_of(x);
    plan->to = acl_coding_of(y);
    plan->multiplier = acl_step_ratio(x, y);
    size_t slot_bytes = 0, *bytes = &loop.thread_bytes;
    acl_cpu_reserve(&slot_bytes, plan->new_line + ACL_SLACK, sizeof(float));
    plan->slot = slot_bytes / sizeof(float);
    plan->offsets_at = acl_cpu_reserve(bytes, plan->down.taps, sizeof(size_t));
    plan->held_at = acl_cpu_reserve(bytes, plan->down.taps, sizeof(size_t));
    plan->steps_at = acl_cpu_reserve(bytes, plan->line + ACL_SLACK, sizeof(float));
    plan->ring_at = acl_cpu_reserve(bytes, plan->down.taps, slot_bytes);
    loop.task = blend_lines;
    return acl_cpu_loop_kernel(context, "blend of bytes", loop);
}

static const char *refuse_int8(const acl_node *node)
{
    const acl_resize_params *params = node->params;
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE)
        return "it has no kernel for `tf_crop_and_resize`";
    for (int axis = 0; axis < last_changed(params) - 1; axis++)
        if (params->axes[axis].changes)
            return "it resizes quantised tensors along one axis, or two that are neighbours";
    if (params->mode == ACL_INTERPOLATE_CUBIC && fabs(params->cubic_a) > 1000)
        return "its sums could overflow with such a `cubic_a`";
    if (!acl_is_quantised(acl_node_input(node, 0)) && params->mode != ACL_INTERPOLATE_NEAREST)
        return "it resizes plain bytes only to the nearest";
    return acl_cpu_unless_int8(node);
}

const acl_cpu_quantised acl_cpu_int8_resize = {refuse_int8, prepare_int8, true};
