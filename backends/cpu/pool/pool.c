/* Pooling: each output pixel is the maximum or mean of the part of its window that is inside.
 *
 * Where it can, pooling takes two passes of long vector loops: down the rows of the window into
 * a line that stays in the cache, and then along that line. A k by k window then takes 2k - 2 steps
 * in place of k * k. The line's padding repeats its edge pixels, which changes no maximum, or
 * is zeros for a mean. */

#include "ops/nn/pool.h"
#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/indirection.h"
#include "backends/cpu/pool/windows.h"
#include <string.h>

/* A mean of over MOST_TAPS takes more care over its sum. */
enum { LINE_ELEMENTS = 2048, LEAST_PIXELS = 4, MOST_TAPS = 64 };

typedef struct rows_plan {
    const acl_cpu_kernels *kernels;
    const acl_window *window;
    size_t pixels, stretches; /* an output row is cut into stretches of so many pixels */
    size_t line_bytes;
    acl_binary_kind kind; /* that joins two taps */
    bool counts_padding;
} rows_plan;

static bool is_separable(const acl_window_axis *axis)
{
    return axis->kernel > 1 && axis->dilation == 1 && axis->stride <= axis->kernel &&
           axis->kernel <= axis->input && axis->pad_begin < axis->kernel &&
           acl_tap_position(axis, axis->output - 1, 0) < axis->input;
}

static bool goes_by_rows(const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const acl_window_axis *depth = &window->axes[ACL_DEPTH], *width = &window->axes[ACL_WIDTH];
    return depth->input == 1 && depth->output == 1 && depth->pad_begin == 0 &&
           is_separable(&window->axes[ACL_HEIGHT]) && is_separable(width) &&
           width->output >= LEAST_PIXELS;
}

/* The maximum or the sum of `count` operands, each `step` elements after the last. */
static void join_taps(const rows_plan *plan, acl_strided x, size_t count, size_t step, void *y,
                      size_t rows, size_t columns)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    acl_strided so_far = x;
    if (count == 1)
        kernels->copy_rows(x.data, x.row_stride, y, columns, rows, columns);
    for (size_t i = 1; i < count; i++) {
        const acl_strided next = {acl_cpu_source(kernels, x.data, i * step), x.row_stride};
        kernels->binary(plan->kind, so_far, next, y, rows, columns);
        so_far = (acl_strided){y, columns};
    }
}

/* How many taps of an output along an axis count towards its mean. */
static int64_t counted_taps(const rows_plan *plan, const acl_window_axis *axis, size_t output)
{
    const int64_t first = acl_tap_position(axis, (int64_t)output, 0);
    const int64_t end =
        ACL_MIN(first + axis->kernel, axis->input + (plan->counts_padding ? axis->pad_end : 0));
    return end - (plan->counts_padding ? first : ACL_MAX(first, 0));
}

/* The same sum in one pass, and times a factor. */
static void add_taps(const rows_plan *plan, const float *x, size_t taps, size_t step, float factor,
                     float *y, size_t count)
{
    size_t offsets[MOST_TAPS];
    float weights[MOST_TAPS];
    for (size_t i = 0; i < taps; i++) {
        offsets[i] = i * step;
        weights[i] = factor;
    }
    plan->kernels->blend_runs(&(acl_blend){1, count, taps, offsets, weights}, x, y);
}

/* Neighbouring pixels that count as many taps go together. */
static void average_line(const rows_plan *plan, const float *line, size_t row, acl_range columns,
                         float *y)
{
    const acl_window_axis *axes = plan->window->axes;
    const size_t channels = (size_t)plan->window->channels;
    const int64_t rows = counted_taps(plan, &axes[ACL_HEIGHT], row);
    for (size_t first = columns.begin, end; first < columns.end; first = end) {
        const int64_t taps = counted_taps(plan, &axes[ACL_WIDTH], first);
        for (end = first + 1;
             end < columns.end && counted_taps(plan, &axes[ACL_WIDTH], end) == taps;)
            end++;
        const float factor = 1 / (float)(rows * taps);
        const size_t kernel = (size_t)axes[ACL_WIDTH].kernel,
                     step = (size_t)axes[ACL_WIDTH].stride * channels;
        const float *x = line + (first - columns.begin) * step;
        float *means = y + (first - columns.begin) * channels;
        if (step == channels) {
            add_taps(plan, x, kernel, channels, factor, means, (end - first) * channels);
            continue;
        }
        join_taps(plan, (acl_strided){x, step}, kernel, channels, means, end - first, channels);
        plan->kernels->binary(ACL_BINARY_MUL, (acl_strided){means}, (acl_strided){&factor, 0, true},
                              means, 1, (end - first) * channels);
    }
}

static void pad_line(const rows_plan *plan, char *line, acl_range pixels, size_t edge)
{
    const size_t bytes = (size_t)plan->window->channels * plan->kernels->element_bytes;
    for (size_t i = pixels.begin; i < pixels.end; i++) {
        if (plan->kind == ACL_BINARY_MAX)
            memcpy(line + i * bytes, line + edge * bytes, bytes);
        else
            memset(line + i * bytes, 0, bytes);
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
    const void *x = acl_cpu_source(kernels, data->inputs[0], corner);
    const size_t rows = (size_t)(bottom - top), step = (size_t)width->input * channels;
    void *inside = line + first * bytes;
    if (plan->kind == ACL_BINARY_ADD)
        add_taps(plan, x, rows, step, 1, inside, (past - first) * channels);
    else
        join_taps(plan, (acl_strided){x}, rows, step, inside, 1, (past - first) * channels);
    pad_line(plan, line, (acl_range){0, first}, first);
    pad_line(plan, line, (acl_range){past, (size_t)(end - begin)}, past - 1);
    void *y = acl_cpu_at(data->outputs[0], (row * (size_t)width->output + column) * bytes);
    if (plan->kind == ACL_BINARY_ADD)
        average_line(plan, (const void *)line, row % (size_t)height->output,
                     (acl_range){column, column + pixels}, y);
    else
        join_taps(plan, (acl_strided){line, (size_t)width->stride * channels},
                  (size_t)width->kernel, channels, y, pixels, channels);
}

static void pool_stretches(const acl_cpu_call *call, acl_range items)
{
    for (size_t item = items.begin; item < items.end; item++)
        pool_stretch(call->state, call->data, item, call->scratch);
}

static acl_kernel pool_by_rows(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node, acl_binary_kind kind)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    const acl_window_axis *width = &window->axes[ACL_WIDTH];
    const size_t channels = (size_t)window->channels, stride = (size_t)width->stride;
    const size_t kernel = (size_t)width->kernel, outputs = (size_t)width->output;
    rows_plan *plan = ACL_NEW(context->arena, rows_plan);
    /* Neighbouring stretches both make the part of the line that their windows share. */
    const size_t most = ACL_MAX(LINE_ELEMENTS / channels / stride, 2 * kernel);
    *plan = (rows_plan){kernels, window, acl_pieces(outputs, acl_pieces(outputs, most))};
    plan->kind = kind;
    plan->counts_padding = ((const acl_pool_params *)node->params)->count_include_pad;
    plan->stretches = acl_pieces(outputs, plan->pixels);
    acl_cpu_reserve(&plan->line_bytes, (plan->pixels - 1) * stride + kernel,
                    channels * kernels->element_bytes);
    const double work = (double)plan->line_bytes / sizeof(float) *
                        (double)(window->axes[ACL_HEIGHT].kernel + width->kernel);
    const acl_cpu_loop loop = {pool_stretches, plan,
                               acl_output_pixels(window) / outputs * plan->stretches, work,
                               plan->line_bytes};
    return acl_cpu_loop_kernel(context, kind == ACL_BINARY_MAX ? "maximum by rows" : "mean by rows",
                               loop);
}

static acl_pool_window window_of(const acl_cpu_kernels *kernels, const acl_data *data,
                                 const acl_pool_place *place)
{
    return (acl_pool_window){acl_cpu_source(kernels, data->inputs[0], place->from),
                             {place->extents[0], place->extents[1], place->extents[2]},
                             {place->strides[0], place->strides[1], place->strides[2]},
                             place->channels};
}

static void take_maximum(const void *state, const acl_data *data, const acl_pool_place *place)
{
    const acl_cpu_kernels *kernels = state;
    const acl_pool_window window = window_of(kernels, data, place);
    kernels->window_max(&window, acl_cpu_result(kernels, data->outputs[0], place->to));
}

static void take_mean(const void *state, const acl_data *data, const acl_pool_place *place)
{
    const acl_cpu_kernels *kernels = state;
    const acl_pool_window window = window_of(kernels, data, place);
    kernels->window_mean(&window, (float)ACL_MAX(place->counted, 1),
                         acl_cpu_result(kernels, data->outputs[0], place->to));
}

/* The first of equal maxima wins, as does the first NaN. An index counts channels-first. */
static void find_maximum(const void *state, const acl_data *data, const acl_pool_place *place)
{
    const acl_window *window = &((const acl_pool_params *)state)->window;
    const size_t channels = (size_t)window->channels, inputs = (size_t)acl_window_inputs(window);
    float *y = (float *)data->outputs[ACL_POOL_VALUES] + place->to;
    int64_t *indices = (int64_t *)data->outputs[ACL_POOL_INDICES] + place->to;
    const size_t taps = place->extents[0] * place->extents[1] * place->extents[2];
    for (size_t i = 0; i < place->channels; i++) {
        y[i] = -INFINITY;
        indices[i] = -1;
    }
    for (size_t tap = 0; tap < taps; tap++) {
        const size_t line = tap / place->extents[2];
        const size_t from = place->from + line / place->extents[1] * place->strides[0] +
                            line % place->extents[1] * place->strides[1] +
                            tap % place->extents[2] * place->strides[2];
        const size_t pixel = from / channels;
        const float *x = (const float *)data->inputs[0] + from;
        int64_t index =
            (int64_t)((pixel / inputs * channels + from % channels) * inputs + pixel % inputs);
        for (size_t i = 0; i < place->channels; i++, index += (int64_t)inputs) {
            const bool wins = (tap == 0) | (!(x[i] <= y[i]) & !isnan(y[i]));
            const float values[] = {y[i], x[i]}; /* so that no branch depends on the data */
            y[i] = values[wins];
            indices[i] += (index - indices[i]) & -(int64_t)wins;
        }
    }
}

typedef struct norm_plan {
    const acl_cpu_kernels *kernels;
    bool squares;
} norm_plan;

static void take_norm(const void *state, const acl_data *data, const acl_pool_place *place)
{
    const norm_plan *plan = state;
    float *y = (float *)data->outputs[0] + place->to;
    memset(y, 0, place->channels * sizeof *y);
    for (size_t plane = 0; plane < place->extents[0]; plane++) {
        for (size_t row = 0; row < place->extents[1]; row++) {
            const float *x = (const float *)data->inputs[0] + place->from +
                             plane * place->strides[0] + row * place->strides[1];
            plan->kernels->statistics.reduce_columns(
                plan->squares ? ACL_REDUCTION_SUM_SQUARES : ACL_REDUCTION_SUM_ABS,
                &(acl_strip){x, place->extents[2], place->channels, place->strides[2]}, NULL, y);
        }
    }
    if (plan->squares)
        plan->kernels->unary((acl_unary_params){ACL_UNARY_SQRT}, y, y, place->channels);
}

acl_kernel acl_cpu_lp_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const norm_plan plan = {kernels, ((const acl_pool_params *)node->params)->power == 2};
    return acl_cpu_pool_windows(context, node, "box norm", take_norm,
                                acl_duplicate(context->arena, &plan, 1, sizeof plan));
}

acl_kernel acl_cpu_max_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    if (acl_node_output(node, ACL_POOL_INDICES))
        return acl_cpu_pool_windows(context, node, "box maximum with indices", find_maximum,
                                    node->params);
    if (goes_by_rows(node))
        return pool_by_rows(context, kernels, node, ACL_BINARY_MAX);
    return acl_cpu_pool_windows(context, node, "box maximum", take_maximum, kernels);
}

/* A large global mean sums runs of pixels, and then those sums. So each thread reads the pixels
 * that it made, where slices of channels would have it read them all. */
enum { RUN_PIXELS = 64, LEAST_RUNS = 8 };

typedef struct runs_plan {
    const acl_cpu_kernels *kernels;
    size_t images, pixels, runs, channels; /* the pixels and the runs are those of one image */
} runs_plan;

static void add_pixels(const runs_plan *plan, const float *x, size_t count, size_t divisor,
                       float *y)
{
    const acl_pool_window window = {x, {1, 1, count}, {0, 0, plan->channels}, plan->channels};
    plan->kernels->window_mean(&window, (float)divisor, y);
}

static void sum_runs(const acl_cpu_call *call, acl_range runs)
{
    const runs_plan *plan = call->state;
    const float *x = call->data->inputs[0];
    for (size_t run = runs.begin; run < runs.end; run++) {
        const size_t first = run % plan->runs * RUN_PIXELS;
        add_pixels(plan, x + (run / plan->runs * plan->pixels + first) * plan->channels,
                   ACL_MIN(RUN_PIXELS, plan->pixels - first), 1,
                   (float *)call->data->scratch + run * plan->channels);
    }
}

static void average_runs(const acl_cpu_call *call, acl_range images)
{
    const runs_plan *plan = call->state;
    const float *sums = call->data->scratch;
    for (size_t image = images.begin; image < images.end; image++)
        add_pixels(plan, sums + image * plan->runs * plan->channels, plan->runs, plan->pixels,
                   (float *)call->data->outputs[0] + image * plan->channels);
}

static void run_in_runs(const void *state, const acl_data *data, acl_pool *pool)
{
    const runs_plan *plan = state;
    const double channels = (double)plan->channels;
    acl_cpu_run_loop(
        &(acl_cpu_loop){sum_runs, plan, plan->images * plan->runs, RUN_PIXELS * channels}, data,
        pool);
    acl_cpu_run_loop(
        &(acl_cpu_loop){average_runs, plan, plan->images, (double)plan->runs * channels}, data,
        pool);
}

static bool is_large_and_global(const acl_window *window)
{
    for (const acl_window_axis *axis = window->axes; axis < window->axes + ACL_WINDOW_AXES; axis++)
        if (axis->kernel != axis->input || axis->pad_begin > 0 || axis->pad_end > 0 ||
            axis->output != 1 || axis->dilation != 1)
            return false;
    return acl_tap_count(window) >= LEAST_RUNS * RUN_PIXELS;
}

acl_kernel acl_cpu_avg_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    const acl_window *window = &((const acl_pool_params *)node->params)->window;
    if (kernels->type == ACL_F32 && goes_by_rows(node) && acl_tap_count(window) <= MOST_TAPS)
        return pool_by_rows(context, kernels, node, ACL_BINARY_ADD);
    if (kernels->type != ACL_F32 || !is_large_and_global(window))
        return acl_cpu_pool_windows(context, node, "box mean", take_mean, kernels);
    const size_t pixels = acl_tap_count(window);
    runs_plan *plan = ACL_NEW(context->arena, runs_plan);
    *plan = (runs_plan){kernels, (size_t)window->batch, pixels, acl_pieces(pixels, RUN_PIXELS),
                        (size_t)window->channels};
    acl_kernel kernel = {.algorithm = "mean in runs", .state = plan, .run = run_in_runs};
    acl_cpu_reserve(&kernel.scratch_bytes, plan->images * plan->runs,
                    plan->channels * sizeof(float));
    return kernel;
}
