/* Max pooling in two passes of long vector loops: down the rows of the window into a line that
 * stays in the cache, and then along that line. A k by k window takes 2k - 2 steps in place of k *
 * k.
 *
 * The line's padding repeats its edge pixels, which changes no maximum. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/indirection.h"
#include "ops/nn/pool.h"

enum { LINE_ELEMENTS = 2048, LEAST_PIXELS = 4 };

typedef struct rows_plan {
    const acl_cpu_kernels *kernels;
    const acl_window *window;
    size_t pixels, stretches; /* an output row is cut into stretches of so many pixels */
    size_t line_bytes;
} rows_plan;

static bool is_separable(const acl_window_axis *axis)
{
    return axis->kernel > 1 && axis->dilation == 1 && axis->stride <= axis->kernel &&
           axis->kernel <= axis->input && axis->pad_begin < axis->kernel &&
           acl_tap_position(axis, axis->output - 1, 0) < axis->input;
}

bool acl_cpu_max_rows_suits(const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const acl_window_axis *depth = &window->axes[ACL_DEPTH], *width = &window->axes[ACL_WIDTH];
    return depth->input == 1 && depth->output == 1 && depth->pad_begin == 0 &&
           is_separable(&window->axes[ACL_HEIGHT]) && is_separable(width) &&
           width->output >= LEAST_PIXELS;
}

/* The maximum of `count` operands, each `step` elements after the last. */
static void take_maxima(const acl_cpu_kernels *kernels, acl_strided x, size_t count, size_t step,
                        void *y, size_t rows, size_t columns)
{
    acl_strided so_far = x;
    for (size_t i = count > 1; i < count; i++) {
        const acl_strided next = {acl_cpu_source(kernels, x.data, i * step), x.row_stride};
        kernels->binary(ACL_BINARY_MAX, so_far, next, y, rows, columns);
        so_far = (acl_strided){y, columns};
    }
}

static void pool_stretch(const rows_plan *plan, const acl_data *data, size_t item, char *line)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_window *window = plan->window;
    const acl_window_axis *height = &window->axes[ACL_HEIGHT], *width = &window->axes[ACL_WIDTH];
    const size_t channels = (size_t)window->channels, bytes = channels * kernels->element_bytes;
    const size_t row = item / plan->stretches, column = item % plan->stretches * plan->pixels;
    const size_t pixels = ACL_MIN(plan->pixels, (size_t)width->output - column);

    const int64_t above = acl_tap_position(height, (int64_t)row % height->output, 0);
    const int64_t top = ACL_MAX(above, 0), bottom = ACL_MIN(above + height->kernel, height->input);
    const int64_t begin = acl_tap_position(width, (int64_t)column, 0);
    const int64_t end = acl_tap_position(width, (int64_t)(column + pixels - 1), width->kernel);
    const int64_t left = ACL_MAX(begin, 0), right = ACL_MIN(end, width->input);
    const size_t first = (size_t)(left - begin), past = (size_t)(right - begin);

    const size_t corner = acl_input_index(window, (int64_t)row / height->output, 0, top, left);
    take_maxima(kernels, (acl_strided){acl_cpu_source(kernels, data->inputs[0], corner)},
                (size_t)(bottom - top), (size_t)width->input * channels, line + first * bytes, 1,
                (past - first) * channels);
    for (size_t i = 0; i < first; i++)
        memcpy(line + i * bytes, line + first * bytes, bytes);
    for (size_t i = past; i < (size_t)(end - begin); i++)
        memcpy(line + i * bytes, line + (past - 1) * bytes, bytes);
    take_maxima(kernels, (acl_strided){line, (size_t)width->stride * channels},
                (size_t)width->kernel, channels,
                acl_cpu_at(data->outputs[0], (row * (size_t)width->output + column) * bytes),
                pixels, channels);
}

static void pool_stretches(const void *context, acl_range items, int thread)
{
    const acl_cpu_call *call = context;
    const rows_plan *plan = call->state;
    char *line = acl_cpu_at(call->data->scratch, (size_t)thread * plan->line_bytes);
    for (size_t item = items.begin; item < items.end; item++)
        pool_stretch(plan, call->data, item, line);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const rows_plan *plan = state;
    const acl_window *window = plan->window;
    const size_t rows = acl_output_pixels(window) / (size_t)window->axes[ACL_WIDTH].output;
    const double work = (double)plan->line_bytes / sizeof(float) *
                        (double)(window->axes[ACL_HEIGHT].kernel + window->axes[ACL_WIDTH].kernel);
    acl_cpu_share(pool, rows * plan->stretches, work, pool_stretches, &(acl_cpu_call){plan, data});
}

acl_kernel acl_cpu_max_rows(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const acl_window_axis *width = &window->axes[ACL_WIDTH];
    const size_t channels = (size_t)window->channels, stride = (size_t)width->stride;
    const size_t kernel = (size_t)width->kernel, outputs = (size_t)width->output;
    rows_plan *plan = ACL_NEW(context->arena, rows_plan);
    /* Neighbouring stretches both make the part of the line that their windows share. */
    const size_t most = ACL_MAX(LINE_ELEMENTS / channels / stride, 2 * kernel);
    *plan = (rows_plan){kernels, window, acl_pieces(outputs, acl_pieces(outputs, most))};
    plan->stretches = acl_pieces(outputs, plan->pixels);
    acl_cpu_reserve(&plan->line_bytes, (plan->pixels - 1) * stride + kernel,
                    channels * kernels->element_bytes);
    acl_kernel result = {.algorithm = "maximum by rows", .state = plan, .run = run};
    acl_cpu_reserve(&result.scratch_bytes, (size_t)context->target->threads, plan->line_bytes);
    return result;
}
