/* Takes the sliding depthwise kernels over a part of an image. */

#include "backends/cpu/conv/sliding.h"

#include <math.h>

/* The kernel passes along a row once for each vector of channels. It gets so few columns at a time
 * that the cache lines of one pass are still in L1 for the next; and fewer where pixels are so many
 * bytes apart that they crowd into a few of its sets. */
enum { MOST_ROWS = 16, MOST_COLUMNS = 64, CROWDED_COLUMNS = 8, CROWDING_BYTES = 512 };
enum { MOST_LINES = MOST_ROWS * ACL_SLIDING_STRIDES + 2 * ACL_SLIDING_WIDTHS + 1 };

static bool is_flat(const acl_window *window)
{
    return window->axes[ACL_HEIGHT].kernel == 1;
}

bool acl_can_slide(const acl_cpu_kernels *kernels, const acl_conv_params *params)
{
    const acl_window_axis *axes = params->window.axes;
    const acl_window_axis *height = &axes[ACL_HEIGHT], *width = &axes[ACL_WIDTH];
    if (params->groups != params->window.channels || (size_t)params->filters < kernels->lanes ||
        axes[ACL_DEPTH].kernel != 1 || axes[ACL_DEPTH].pad_begin != 0 ||
        axes[ACL_DEPTH].input != 1 || axes[ACL_DEPTH].output != 1)
        return false;
    if (width->kernel % 2 == 0 || width->kernel < 3 || width->kernel / 2 > ACL_SLIDING_WIDTHS ||
        width->stride > ACL_SLIDING_STRIDES || width->dilation != 1)
        return false;
    return is_flat(&params->window) || (height->kernel == width->kernel &&
                                        height->stride == width->stride && height->dilation == 1);
}

acl_sliding acl_sliding_of(acl_arena *arena, const acl_cpu_kernels *kernels,
                           const acl_conv_params *params, size_t most_stride)
{
    const acl_window_axis *height = &params->window.axes[ACL_HEIGHT];
    const acl_window_axis *width = &params->window.axes[ACL_WIDTH];
    size_t zero_bytes = 0;
    if (height->pad_begin > 0 || height->pad_end > 0)
        acl_cpu_reserve(&zero_bytes, (size_t)width->input, most_stride * kernels->element_bytes);
    return (acl_sliding){kernels, params, kernels->slide[width->kernel / 2 - 1][width->stride - 1],
                         ACL_NEW_ARRAY(arena, char, zero_bytes)};
}

void acl_sliding_pack(const acl_sliding *sliding, const void *weights, void *packed)
{
    const acl_cpu_kernels *kernels = sliding->kernels;
    const acl_weight_layout layout = acl_conv_weight_layout(sliding->params);
    const size_t filters = (size_t)sliding->params->filters, lanes = kernels->lanes;
    for (size_t filter = 0; filter < filters; filter += lanes)
        acl_pack_panel(kernels, &layout, weights, ACL_MIN(filter, filters - lanes), lanes,
                       acl_cpu_result(kernels, packed, filter * layout.taps));
}

/* The rows of the input under `count` rows of the result, from `first` on. */
static void list_lines(const acl_sliding *sliding, const acl_sliding_part *part, size_t first,
                       size_t count, const void **lines)
{
    const acl_window_axis *axes = sliding->params->window.axes, *height = &axes[ACL_HEIGHT];
    const size_t line_size = (size_t)axes[ACL_WIDTH].input * part->x_stride;
    const int64_t begin = acl_tap_position(height, (int64_t)first, 0);
    const int64_t end = acl_tap_position(height, (int64_t)(first + count - 1), height->kernel);
    size_t slot = ((size_t)ACL_MAX(begin, 0) - part->first_row) % part->ring_rows;
    for (int64_t row = begin; row < end; row++) {
        if (!acl_is_inside(height, row)) {
            *lines++ = sliding->zeros;
            continue;
        }
        *lines++ = acl_cpu_source(sliding->kernels, part->x, slot * line_size);
        slot = slot + 1 < part->ring_rows ? slot + 1 : 0;
    }
}

static void slide_columns(const acl_sliding *sliding, acl_sliding_rows job)
{
    const acl_window_axis *width = &sliding->params->window.axes[ACL_WIDTH];
    const bool is_crowded = job.x_stride * sliding->kernels->element_bytes % CROWDING_BYTES == 0;
    const size_t columns = (size_t)width->output;
    const size_t pieces = acl_pieces(columns, is_crowded ? CROWDED_COLUMNS : MOST_COLUMNS);
    for (size_t piece = 0; piece < pieces; piece++) {
        const acl_range range = acl_range_part(columns, pieces, piece);
        job.output_width = range.end - range.begin;
        job.pad = (ptrdiff_t)-acl_tap_position(width, (int64_t)range.begin, 0);
        sliding->slide(&job);
        job.y = acl_cpu_result(sliding->kernels, job.y, job.output_width * job.y_stride);
    }
}

static void add_residual(const acl_sliding *sliding, const void *residual, void *y, size_t pixels,
                         size_t channels)
{
    const acl_cpu_kernels *kernels = sliding->kernels;
    const size_t stride = (size_t)sliding->params->filters;
    const size_t runs = channels == stride ? 1 : pixels, length = pixels / runs * channels;
    for (size_t run = 0; run < runs; run++) {
        void *sums = acl_cpu_result(kernels, y, run * stride);
        kernels->binary(ACL_BINARY_ADD, (acl_strided){sums},
                        (acl_strided){acl_cpu_source(kernels, residual, run * stride)}, sums, 1,
                        length);
        acl_cpu_activate(kernels, sliding->params->activation, sums, sums, length);
    }
}

void acl_slide(const acl_sliding *sliding, const acl_sliding_part *part)
{
    const acl_cpu_kernels *kernels = sliding->kernels;
    const acl_conv_params *params = sliding->params;
    const acl_window_axis *width = &params->window.axes[ACL_WIDTH];
    const bool clamps = !part->residual && acl_activation_is_clamp(params->activation);
    const size_t channel = part->channels.begin;
    const void *lines[MOST_LINES];
    acl_sliding_rows job = {
        .x = lines,
        .channels = part->channels.end - channel,
        .input_width = (size_t)width->input,
        .is_flat = is_flat(&params->window),
        .weights = acl_cpu_source(kernels, part->packed, channel * acl_tap_count(&params->window)),
        .bias = part->bias ? acl_cpu_source(kernels, part->bias, channel) : NULL,
        .low = clamps ? params->activation.alpha : -INFINITY,
        .high = clamps ? params->activation.beta : INFINITY,
        .x_stride = part->x_stride,
        .y_stride = (size_t)params->filters,
        .y_row_stride = (size_t)(width->output * params->filters),
    };
    /* A flat window may have any stride from row to row. */
    const size_t most_rows = job.is_flat ? 1 : MOST_ROWS;
    for (size_t row = part->rows.begin; row < part->rows.end; row += job.rows) {
        job.rows = ACL_MIN(part->rows.end - row, most_rows);
        const size_t corner = (row - part->rows.begin) * job.y_row_stride + channel;
        const size_t pixels = job.rows * (size_t)width->output;
        job.y = acl_cpu_result(kernels, part->y, corner);
        list_lines(sliding, part, row, job.rows, lines);
        slide_columns(sliding, job);
        if (part->residual)
            add_residual(sliding, acl_cpu_source(kernels, part->residual, corner), job.y, pixels,
                         job.channels);
        else
            acl_cpu_activate_results(kernels, params->activation, job.y, pixels, job.channels,
                                     job.y_stride);
    }
}
