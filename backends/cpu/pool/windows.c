/* Finds the part of each window of a pool that is inside the input. */

#include "backends/cpu/pool/windows.h"

#include "backends/cpu/gemm/indirection.h"

/* Where the pixels are few, as in a global pool, the threads share slices of this many channels. */
enum { FEW_PIXELS = 64, SLICE = 64 };

typedef struct pool_plan {
    const acl_pool_params *params;
    acl_pool_window_task *task;
    const void *state;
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
static void pool_items(const acl_cpu_call *call, acl_range items)
{
    const pool_plan *plan = call->state;
    const acl_window *window = &plan->params->window;
    const size_t channels = (size_t)window->channels, pixels = acl_output_pixels(window);
    acl_pool_place place = {.strides = {acl_input_index(window, 0, 1, 0, 0),
                                        acl_input_index(window, 0, 0, 1, 0), channels}};
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        place.strides[axis] *= (size_t)window->axes[axis].dilation;

    size_t index = items.begin % pixels, channel = items.begin / pixels * plan->slice;
    acl_pixel pixel = acl_pixel_at(window, index);
    reach reaches[ACL_WINDOW_AXES];
    for (size_t item = items.begin; item < items.end; item++) {
        const bool starts_row = item == items.begin || pixel.at[ACL_WIDTH] == 0;
        for (int axis = starts_row ? ACL_DEPTH : ACL_WIDTH; axis <= ACL_WIDTH; axis++) {
            reaches[axis] = reach_of(plan->params, axis, pixel.at[axis]);
            place.extents[axis] = (size_t)reaches[axis].inside;
        }
        place.from = channel + acl_input_index(window, pixel.image, reaches[0].first,
                                               reaches[1].first, reaches[2].first);
        place.channels = ACL_MIN(plan->slice, channels - channel);
        place.to = index * channels + channel;
        place.counted =
            (double)reaches[0].counted * (double)reaches[1].counted * (double)reaches[2].counted;
        plan->task(plan->state, call->data, &place);

        acl_pixel_advance(window, &pixel);
        if (++index == pixels) {
            index = 0;
            pixel.image = 0;
            channel += plan->slice;
        }
    }
}

acl_kernel acl_cpu_pool_windows(const acl_prepare_context *context, const acl_node *node,
                                const char *algorithm, acl_pool_window_task *task,
                                const void *state)
{
    const acl_pool_params *params = node->params;
    const size_t channels = (size_t)params->window.channels;
    const size_t slice = acl_output_pixels(&params->window) < FEW_PIXELS ? SLICE : channels;
    pool_plan *plan = ACL_NEW(context->arena, pool_plan);
    *plan = (pool_plan){params, task, state, slice, acl_pieces(channels, slice)};
    double work = (double)slice;
    for (int axis = 0; axis < ACL_WINDOW_AXES; axis++)
        work *= (double)params->window.axes[axis].kernel;
    return acl_cpu_loop_kernel(
        context, algorithm,
        (acl_cpu_loop){pool_items, plan, plan->slices * acl_output_pixels(&params->window), work});
}
