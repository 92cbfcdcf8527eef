/* The cost model of blocks. Times are in multiply-adds. */

#include "backends/cpu/fused/inverted_residual_plan.h"

/* The time to bring an element from beyond L2, and that of a depthwise multiply-add. */
enum { FAR_ELEMENT = 8, DEPTHWISE_PRODUCT = 2 };
/* A band has a multiple of the rows that the depthwise kernels take together. */
enum { ROW_GROUP = 2 };
/* Channels: a whole number of any narrower panels, which then share each strip of the input. */
enum { LEAST_SLICE = 32 };

static double weight_count(const acl_conv_params *params)
{
    return (double)acl_window_taps(&params->window) * (double)params->window.channels *
           (double)params->filters;
}

/* The rows of the input under so many of the result. */
static size_t rows_under(const acl_window_axis *height, size_t rows)
{
    return (size_t)ACL_MIN(((int64_t)rows - 1) * height->stride + height->kernel, height->input);
}

/* A panel goes through its whole depth at once, and an image is a product of its own. So the panel
 * must stay near, and must meet enough pixels to be worth fetching again for the next image. */
bool acl_block_gains_by_expanding(const acl_cpu_kernels *kernels, const acl_target *target,
                                  const acl_conv_params *expansion)
{
    const double panel_bytes = weight_count(expansion) / (double)expansion->filters *
                               (double)(kernels->tile_columns * kernels->element_bytes);
    return panel_bytes <= (double)target->l2_bytes / 8 &&
           (expansion->window.batch == 1 ||
            acl_window_outputs(&expansion->window) >= 4 * (int64_t)kernels->tile_rows);
}

/* A task that projects has all the channels, so threads can only share rows, and each expands the
 * rows on its borders again. That pays if the depthwise result would not stay in L2, and the
 * weights do. */
bool acl_block_gains_by_projecting(const acl_cpu_kernels *kernels, const acl_target *target,
                                   const acl_block_nodes *nodes, const acl_conv_params *projection)
{
    const acl_conv_params *depthwise = nodes->depthwise->params;
    const acl_window_axis *height = &depthwise->window.axes[ACL_HEIGHT];
    const double l2 = (double)target->l2_bytes / (double)kernels->element_bytes;
    const double weights =
        weight_count(projection) + (nodes->expansion ? weight_count(nodes->expansion->params) : 0);
    if (weights > l2 / 4)
        return false;

    const int64_t parts = (target->threads - 1) / depthwise->window.batch + 1;
    const int64_t rows = height->output / parts;
    const int64_t border = nodes->expansion ? height->kernel - height->stride : 0;
    if (rows < ROW_GROUP || (parts > 1 && 6 * border > rows * height->stride))
        return false;
    return !nodes->expansion ||
           (double)acl_desc_count(acl_node_output(nodes->depthwise, 0)) > l2 / 2;
}

/* Of the largest task. */
static double task_time(const acl_block_nodes *nodes, const acl_block_cuts *cuts)
{
    const acl_conv_params *depthwise = nodes->depthwise->params;
    const acl_window_axis *axes = depthwise->window.axes;
    const size_t rows = acl_pieces((size_t)axes[ACL_HEIGHT].output, cuts->row_parts);
    const double inputs =
        (double)rows_under(&axes[ACL_HEIGHT], rows) * (double)axes[ACL_WIDTH].input;
    const double outputs = (double)rows * (double)axes[ACL_WIDTH].output;
    const double channels = (double)depthwise->filters *
                            (double)acl_pieces(cuts->slices, cuts->slice_parts) /
                            (double)cuts->slices;

    double time =
        outputs * channels * DEPTHWISE_PRODUCT * (double)acl_tap_count(&depthwise->window);
    if (nodes->expansion) {
        const double depth = weight_count(nodes->expansion->params) / (double)depthwise->filters;
        time += depth * (inputs * channels + FAR_ELEMENT * (inputs + channels));
    } else {
        time += FAR_ELEMENT * inputs * channels;
    }
    if (nodes->projection)
        time += weight_count(nodes->projection->params) * (outputs + FAR_ELEMENT);
    if (cuts->slice_parts > 1) /* the next step is likely to want the rows on another thread */
        time += FAR_ELEMENT * outputs * channels;
    return time;
}

/* Takes the grid of tasks whose busiest thread is done first. */
static void cut_tasks(const acl_block_nodes *nodes, int threads, acl_block_cuts *cuts)
{
    const acl_window *window = &((const acl_conv_params *)nodes->depthwise->params)->window;
    const size_t images = (size_t)window->batch, rows = (size_t)window->axes[ACL_HEIGHT].output;
    const double work = (double)images * task_time(nodes, cuts) / ACL_MULTIPLY_ADDS_PER_ELEMENT;
    const size_t wanted = acl_pieces(acl_cpu_task_count(threads, work), images);
    double best = 0;
    acl_block_cuts tried = *cuts;
    for (tried.row_parts = 1; tried.row_parts <= ACL_MIN(wanted, rows); tried.row_parts++) {
        const size_t most = nodes->projection ? 1 : ACL_MIN(wanted / tried.row_parts, cuts->slices);
        for (tried.slice_parts = 1; tried.slice_parts <= most; tried.slice_parts++) {
            const size_t tasks = images * tried.row_parts * tried.slice_parts;
            /* The extra is for threads that do not keep pace. */
            const double time =
                ((double)acl_pieces(tasks, (size_t)threads) + 0.2) * task_time(nodes, &tried);
            if (best == 0 || time < best) {
                best = time;
                *cuts = tried;
            }
        }
    }
}

/* A slice's ring is to stay in L1, and a band that is to be projected or summed in L2. */
static bool band_fits(const acl_cpu_kernels *kernels, const acl_target *target,
                      const acl_block_nodes *nodes, const acl_block_cuts *cuts, size_t rows)
{
    const acl_conv_params *depthwise = nodes->depthwise->params;
    const acl_window_axis *axes = depthwise->window.axes;
    const double size = (double)kernels->element_bytes;
    const double ring = (double)rows_under(&axes[ACL_HEIGHT], rows) *
                        (double)axes[ACL_WIDTH].input * (double)cuts->slice_width * size;
    const double band = (double)rows * (double)axes[ACL_WIDTH].output * (double)depthwise->filters *
                        size / (double)cuts->slice_parts;
    if (nodes->expansion && ring > (double)target->l1_bytes)
        return false;
    return (nodes->expansion && !nodes->projection) || band <= (double)target->l2_bytes / 4;
}

acl_block_cuts acl_block_cuts_for(const acl_cpu_kernels *kernels, const acl_target *target,
                                  const acl_block_nodes *nodes)
{
    const acl_conv_params *depthwise = nodes->depthwise->params;
    const acl_window_axis *height = &depthwise->window.axes[ACL_HEIGHT];
    acl_block_cuts cuts = {.slice_width = ACL_MAX(kernels->tile_columns, LEAST_SLICE),
                           .row_parts = 1,
                           .slice_parts = 1};
    cuts.slices = acl_slice_count(kernels, (size_t)depthwise->filters, cuts.slice_width);
    cut_tasks(nodes, target->threads, &cuts);

    const size_t rows = acl_pieces((size_t)height->output, cuts.row_parts);
    size_t groups = 1;
    while (groups * ROW_GROUP < rows &&
           band_fits(kernels, target, nodes, &cuts, ACL_MIN((groups + 1) * ROW_GROUP, rows)))
        groups++;
    const size_t bands = ACL_MAX(acl_pieces(rows, groups * ROW_GROUP), 1);
    cuts.band_rows = ACL_MIN(acl_pieces(rows, bands * ROW_GROUP) * ROW_GROUP, rows);
    cuts.ring_rows = rows_under(height, cuts.band_rows);
    cuts.has_one_band = bands == 1;
    return cuts;
}
