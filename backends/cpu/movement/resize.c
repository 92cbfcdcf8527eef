/* Resizing, in stages that each see their input as [images][height][width][inner] and change the
 * height, the width or both. So a picture takes one stage, whether its channels are first or last.
 *
 * Blending down the height is the cheaper half, so the width is changed on whichever side has fewer
 * lines. When growing, each thread keeps the last few widened lines in a ring. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/resize_tables.h"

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
        step.across = acl_blend_of(arena, params, *axis, inner);
        if (inner < FEW_CHANNELS && step.line <= INT32_MAX)
            step.narrow = acl_lane_blend_of(arena, &step.across, step.line, kernels->lanes);
    }
    if (is_pair || !has_width) {
        *axis -= is_pair;
        step.height = (size_t)params->axes[*axis].input;
        step.new_height = (size_t)params->axes[*axis].output;
        step.down = acl_blend_of(arena, params, *axis, 1);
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
