/* Takes a block of Winograd's tiles from the input to points, and from sums to the result. Both go
 * by strips of neighbouring tiles: down their columns, and then across their rows. */

#include <string.h>

#include "backends/cpu/conv/winograd.h"

typedef acl_winograd_strip strip;

/* Transforms one phase's rows of the input, which overlapping tiles share, and pads them. Returns
 * their peak. */
static float transform_inputs_down(const acl_winograd_block *self, const strip *at, size_t phase)
{
    const acl_winograd_plan *plan = self->plan;
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_window *window = &plan->params->window;
    const acl_window_axis *height = &window->axes[ACL_HEIGHT], *width = &window->axes[ACL_WIDTH];
    const acl_winograd_kernels *down = plan->variant.down.size, *across = plan->variant.across.size;
    const int64_t left = acl_tap_position(width, (int64_t)at->column, 0);
    const int64_t span = (int64_t)(at->tiles * across->outputs + across->taps - 1) * width->stride;
    const int64_t begin = ACL_MIN(ACL_MAX(-left, 0), span);
    const int64_t end = ACL_MAX(ACL_MIN(width->input - left, span), begin);

    acl_winograd_lines lines = {
        .to = acl_cpu_result(kernels, self->strip, (size_t)begin * plan->channels),
        .lines = 1,
        .count = (size_t)(end - begin) * plan->channels,
        .to_stride = plan->strip_stride,
    };
    for (size_t i = 0; i < down->points; i++) {
        const int64_t row = acl_tap_position(height, (int64_t)(at->row + i), (int64_t)phase);
        lines.from[i] = plan->zeros;
        if (acl_is_inside(height, row) && begin < end)
            lines.from[i] =
                acl_cpu_source(kernels, self->data->inputs[ACL_CONV_X],
                               acl_input_index(window, (int64_t)at->image, 0, row, left + begin));
    }
    const float peak = down->inputs_and_peak(&lines);

    const size_t pixel_bytes = plan->channels * kernels->element_bytes;
    for (size_t i = 0; end - begin < span && i < down->points; i++) {
        char *row = acl_cpu_result(kernels, self->strip, i * plan->strip_stride);
        memset(row, 0, (size_t)begin * pixel_bytes);
        memset(row + (size_t)end * pixel_bytes, 0, (size_t)(span - end) * pixel_bytes);
    }
    return peak;
}

/* Takes `count` elements of each pixel of the strip, from `from`, to the inputs at `to`. Whole
 * vectors go, and what is beyond the count lands on padding or on a phase that is still to come. */
static void transform_inputs_across(const acl_winograd_block *self, const strip *at, size_t from,
                                    size_t count, size_t to)
{
    const acl_winograd_plan *plan = self->plan;
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_winograd_kernels *across = plan->variant.across.size;
    const size_t pixel = plan->variant.across.phases * plan->channels;
    acl_winograd_lines lines = {
        .lines = at->tiles,
        .count = acl_padded(kernels, count),
        .from_step = across->outputs * pixel,
        .to_step = plan->tile_stride,
        .to_stride = plan->input_stride,
    };
    to += at->first * plan->tile_stride;
    for (size_t row = 0; row < plan->variant.down.size->points; row++, from += plan->strip_stride) {
        for (size_t i = 0; i < across->points; i++)
            lines.from[i] = acl_cpu_source(kernels, self->strip, from + i * pixel);
        lines.to =
            acl_cpu_result(kernels, self->inputs, to + row * across->points * plan->input_stride);
        across->inputs(&lines);
    }
}

static float transform_strip(const acl_winograd_block *self, const strip *at, size_t phase_down)
{
    const acl_winograd_plan *plan = self->plan;
    const size_t phases = plan->variant.across.phases, channels = plan->channels;
    const float peak = transform_inputs_down(self, at, phase_down);
    if (!plan->variant.on_the_fly) {
        transform_inputs_across(self, at, 0, phases * channels, phase_down * phases * channels);
        return peak;
    }
    for (size_t phase = 0; phase < phases; phase++)
        for (size_t channel = 0; channel < channels; channel += ACL_WINOGRAD_CHUNK)
            transform_inputs_across(self, at, phase * channels + channel,
                                    ACL_MIN(ACL_WINOGRAD_CHUNK, channels - channel),
                                    acl_winograd_chunk(plan, channel, phase_down * phases + phase));
    return peak;
}

float acl_winograd_inputs(const acl_winograd_block *self, const strip *at)
{
    double peak = 0;
    for (size_t phase = 0; phase < self->plan->variant.down.phases; phase++)
        peak = acl_reduction_combine(ACL_REDUCTION_MAX, peak, transform_strip(self, at, phase));
    return (float)peak;
}

float acl_winograd_peak(const acl_winograd_block *self, const strip *at)
{
    double peak = 0;
    for (size_t phase = 0; phase < self->plan->variant.down.phases; phase++)
        peak =
            acl_reduction_combine(ACL_REDUCTION_MAX, peak, transform_inputs_down(self, at, phase));
    return (float)peak;
}

static void transform_sums(const acl_winograd_block *self, const strip *at, size_t filter,
                           size_t filters)
{
    const acl_winograd_plan *plan = self->plan;
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_winograd_kernels *down = plan->variant.down.size, *across = plan->variant.across.size;
    const size_t padded = acl_padded(kernels, filters);
    const size_t stride = acl_winograd_stride(kernels, at->tiles * padded);
    acl_winograd_lines lines = {
        .to = self->strip,
        .lines = across->points,
        .count = at->tiles * padded,
        .from_step = plan->sum_stride,
        .to_step = stride,
        .to_stride = across->points * stride,
    };
    for (size_t i = 0; i < down->points; i++)
        lines.from[i] = acl_cpu_source(kernels, self->sums,
                                       i * across->points * plan->sum_stride + at->first * padded);
    down->sums(&lines);

    const size_t height = (size_t)plan->params->window.axes[ACL_HEIGHT].output;
    const size_t width = (size_t)plan->params->window.axes[ACL_WIDTH].output;
    const size_t pixel = (at->image * height + at->row) * width + at->column;
    const size_t pixel_stride = acl_conv_result_stride(plan->params);
    const size_t corner = pixel * pixel_stride + filter;
    const acl_winograd_outputs outputs = {
        .from = self->strip,
        .point_stride = stride,
        .y = acl_cpu_result(kernels, self->data->outputs[0], corner),
        .rows = ACL_MIN(down->outputs, height - at->row),
        .columns = ACL_MIN(at->tiles * across->outputs, width - at->column),
        .channels = filters,
        .row_stride = width * pixel_stride,
        .column_stride = pixel_stride,
        .epilogue =
            acl_epilogue_at(kernels, acl_conv_epilogue(plan->params, self->data), corner, filter),
    };
    across->finish(&outputs);
    for (size_t row = 0; row < outputs.rows; row++)
        acl_cpu_activate_results(kernels, plan->params->activation,
                                 acl_cpu_result(kernels, outputs.y, row * outputs.row_stride),
                                 outputs.columns, filters, outputs.column_stride);
}

void acl_winograd_results(const acl_winograd_block *self, size_t filter, size_t filters)
{
    for (size_t first = 0; first < self->tiles;) {
        const strip at = acl_winograd_strip_at(self, first, self->plan->output_strip);
        transform_sums(self, &at, filter, filters);
        first += at.tiles;
    }
}
