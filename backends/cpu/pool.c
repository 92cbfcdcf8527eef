/* Pooling: each output pixel is the maximum or mean of the part of its window that is inside. */

#include "ops/pool.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/taps.h"

/* Where the pixels are few, as in a global pool, the threads share slices of this many channels. */
enum { FEW_PIXELS = 64, SLICE = 64 };

typedef struct pool_plan {
    const acl_cpu_kernels *kernels;
    const acl_pool_params *params;
    bool is_max;
    size_t slice, slices;
} pool_plan;

/* The taps of one output along one axis. */
typedef struct reach {
    int64_t first; /* the position of the first that is inside */
    int64_t inside, counted;
} reach;

static int64_t taps_before(const acl_window_axis *axis, int64_t start, int64_t position)
{
    const int64_t distance = ACL_MAX(position - start, 0);
    const int64_t taps = axis->dilation == 1 ? distance : acl_divide_up(distance, axis->dilation);
    return ACL_MIN(taps, axis->kernel);
}

static reach reach_of(const acl_pool_params *params, int index, int64_t output)
{
    const acl_window_axis *axis = &params->window.axes[index];
    const int64_t start = acl_tap_position(axis, output, 0), skipped = taps_before(axis, start, 0);
    const int64_t inside = taps_before(axis, start, axis->input) - skipped;
    return (reach){
        .first = inside > 0 ? start + skipped * axis->dilation : 0,
        .inside = inside,
        .counted = params->count_include_pad ? taps_before(axis, start, axis->input + axis->pad_end)
                                             : inside,
    };
}

/* The items are slices, and within each the pixels. */
static void pool_items(const void *context, acl_range items, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const pool_plan *plan = call->state;
    const acl_window *window = &plan->params->window;
    const size_t channels = (size_t)window->channels, pixels = acl_output_pixels(window);
    acl_box box = {.strides = {acl_input_index(window, 0, 1, 0, 0),
                               acl_input_index(window, 0, 0, 1, 0), channels}};
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        box.strides[axis] *= (size_t)window->axes[axis].dilation;

    size_t index = items.begin % pixels, channel = items.begin / pixels * plan->slice;
    acl_pixel pixel = acl_pixel_at(window, index);
    reach reaches[ACL_WINDOW_AXES];
    for (size_t item = items.begin; item < items.end; item++) {
        const bool starts_row = item == items.begin || pixel.at[ACL_WIDTH] == 0;
        for (int axis = starts_row ? ACL_DEPTH : ACL_WIDTH; axis <= ACL_WIDTH; axis++) {
            reaches[axis] = reach_of(plan->params, axis, pixel.at[axis]);
            box.extents[axis] = (size_t)reaches[axis].inside;
        }
        const size_t corner = acl_input_index(window, pixel.image, reaches[0].first,
                                              reaches[1].first, reaches[2].first);
        box.x = acl_cpu_source(plan->kernels, call->data->inputs[0], corner + channel);
        box.channels = ACL_MIN(plan->slice, channels - channel);
        void *y = acl_cpu_result(plan->kernels, call->data->outputs[0], index * channels + channel);
        if (plan->is_max) {
            plan->kernels->box_max(&box, y);
        } else {
            const float divisor =
                (float)reaches[0].counted * (float)reaches[1].counted * (float)reaches[2].counted;
            plan->kernels->box_mean(&box, ACL_MAX(divisor, 1), y);
        }

        acl_pixel_advance(window, &pixel);
        if (++index == pixels) {
            index = 0;
            pixel.image = 0;
            channel += plan->slice;
        }
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const pool_plan *plan = state;
    const acl_window *window = &plan->params->window;
    double work = (double)plan->slice;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        work *= (double)window->axes[axis].kernel;
    acl_cpu_share(pool, plan->slices * acl_output_pixels(window), work, pool_items,
                  &(acl_cpu_call){plan, data});
}

static acl_kernel prepare(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                          const acl_node *node, bool is_max)
{
    const acl_pool_params *params = node->params;
    const size_t channels = (size_t)params->window.channels;
    const size_t slice = acl_output_pixels(&params->window) < FEW_PIXELS ? SLICE : channels;
    pool_plan *plan = ACL_NEW(workshop->arena, pool_plan);
    *plan = (pool_plan){kernels, params, is_max, slice, acl_pieces(channels, slice)};
    return (acl_kernel){
        .algorithm = is_max ? "box maximum" : "box mean", .state = plan, .run = run};
}

acl_kernel acl_cpu_max_pool(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    return prepare(workshop, kernels, node, true);
}

acl_kernel acl_cpu_avg_pool(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    return prepare(workshop, kernels, node, false);
}
