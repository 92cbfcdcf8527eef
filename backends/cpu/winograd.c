/* Winograd's convolution for 3 by 3 windows: a tile of m by m outputs takes (m + 2) squared
 * products for each channel and filter, in place of 9 m squared.
 *
 * A block of tiles is transformed into points. Then, for each slab of filters, each point is a
 * matrix product [tiles][channels] by [channels][slab], and the sums are transformed into outputs
 * while they are still in the cache. */

#include <math.h>

#include "backends/cpu/conv.h"

enum {
    MOST_POINTS = 36,
    SLAB = 64,       /* filters; a multiple of every panel */
    LINE = 16,       /* elements between points, so that they fall in different cache sets */
    PACKED_RUN = 16, /* channels whose weights are transformed at once */
};

typedef struct winograd_plan {
    const acl_cpu_kernels *kernels;
    const acl_winograd_kernels *transforms;
    const acl_conv_params *params;
    acl_taps tiling; /* a window whose output pixels are the tiles */
    size_t m, points, channels, filters;
    const float *packed; /* [slabs][points][panels][channels][panel's columns] */

    size_t tiles, blocks, block_tiles;
    /* Where the blocks are too few for the threads, each is shared by `filter_parts` tasks, and all
     * the input is transformed beforehand. */
    size_t filter_parts, part_filters;
    size_t input_stride, sum_stride; /* from point to point */
    size_t block_bytes;              /* of one block's transformed input */
    size_t threads_at, thread_bytes, sums_at, rows_at;
} winograd_plan;

static acl_range tiles_of(const winograd_plan *plan, size_t block)
{
    const size_t first = block * plan->block_tiles;
    return (acl_range){first, ACL_MIN(first + plan->block_tiles, plan->tiles)};
}

static void transform_tile(const winograd_plan *plan, const float *x, size_t tile, float *inputs)
{
    const float *pixels[MOST_POINTS];
    acl_taps_locate(&plan->tiling, x, (acl_range){tile, tile + 1}, pixels, NULL);
    inputs += tile % plan->block_tiles * acl_padded(plan->kernels, plan->channels);
    plan->transforms->input(pixels, plan->channels, inputs, plan->input_stride);
}

static void transform_beforehand(const void *context, acl_range tiles, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const winograd_plan *plan = call->state;
    for (size_t tile = tiles.begin; tile < tiles.end; tile++)
        transform_tile(
            plan, call->data->inputs[ACL_CONV_X], tile,
            acl_cpu_at(call->data->scratch, tile / plan->block_tiles * plan->block_bytes));
}

/* Where the weights start of the slab that has this first filter. */
static size_t slab_offset(const winograd_plan *plan, size_t filter)
{
    return filter * plan->points * plan->channels;
}

static size_t slab_width(const winograd_plan *plan, size_t filter)
{
    return acl_padded(plan->kernels, ACL_MIN(plan->part_filters, plan->filters - filter));
}

/* The weights are read in the order in which they lie. */
static void multiply_points(const winograd_plan *plan, const float *const *rows, size_t tiles,
                            size_t filter, float *sums)
{
    const size_t width = slab_width(plan, filter), panel = plan->kernels->tile_columns;
    acl_panel_product product = {
        .rows = tiles,
        .a = rows,
        .a_stride = 1,
        .runs = 1,
        .run_length = plan->channels,
        .next_b = plan->packed + slab_offset(plan, filter),
        .c_stride = width,
        .epilogue = {NULL, NULL, -INFINITY, INFINITY},
    };
    for (size_t point = 0; point < plan->points; point++) {
        for (size_t column = 0; column < width; column += panel) {
            product.columns = ACL_MIN(panel, width - column);
            product.a_offset = point * plan->input_stride;
            product.b = product.next_b;
            product.next_b += plan->channels * product.columns;
            product.c = sums + point * plan->sum_stride + column;
            plan->kernels->multiply(&product);
        }
    }
}

static void transform_sums(const winograd_plan *plan, const acl_data *data, acl_range tiles,
                           size_t filter, const float *sums)
{
    const size_t height = (size_t)plan->params->window.axes[ACL_HEIGHT].output;
    const size_t width = (size_t)plan->params->window.axes[ACL_WIDTH].output;
    const acl_epilogue epilogue = acl_conv_epilogue(plan->params, data);
    acl_winograd_tile tile = {
        .channels = ACL_MIN(plan->part_filters, plan->filters - filter),
        .row_stride = width * plan->filters,
        .column_stride = plan->filters,
    };
    acl_pixel place = acl_pixel_at(&plan->tiling.window, tiles.begin);
    for (size_t i = tiles.begin; i < tiles.end; i++, sums += slab_width(plan, filter)) {
        const size_t row = (size_t)place.at[ACL_HEIGHT] * plan->m;
        const size_t column = (size_t)place.at[ACL_WIDTH] * plan->m;
        const size_t corner = ((size_t)place.image * height + row) * tile.row_stride +
                              column * tile.column_stride + filter;
        tile.y = (float *)data->outputs[0] + corner;
        tile.rows = ACL_MIN(plan->m, height - row);
        tile.columns = ACL_MIN(plan->m, width - column);
        tile.epilogue = acl_epilogue_at(epilogue, corner, filter);
        plan->transforms->output(sums, plan->sum_stride, &tile);
        for (size_t r = 0; r < tile.rows; r++)
            acl_cpu_finish(plan->kernels, plan->params->activation, tile.y + r * tile.row_stride,
                           tile.columns, tile.channels, tile.column_stride);
        acl_pixel_advance(&plan->tiling.window, &place);
    }
}

static void convolve(const void *context, size_t task, int thread)
{
    const acl_cpu_call *call = context;
    const winograd_plan *plan = call->state;
    const bool is_shared = plan->filter_parts > 1;
    const size_t block = task / plan->filter_parts;
    const acl_range tiles = tiles_of(plan, block);
    void *own = acl_cpu_at(call->data->scratch, plan->threads_at + thread * plan->thread_bytes);
    float *inputs = is_shared ? acl_cpu_at(call->data->scratch, block * plan->block_bytes) : own;
    float *sums = acl_cpu_at(own, plan->sums_at);
    const float **rows = acl_cpu_at(own, plan->rows_at);

    for (size_t i = 0; i < tiles.end - tiles.begin; i++) {
        rows[i] = inputs + i * acl_padded(plan->kernels, plan->channels);
        if (!is_shared)
            transform_tile(plan, call->data->inputs[ACL_CONV_X], tiles.begin + i, inputs);
    }
    const acl_range slabs = acl_range_part(acl_pieces(plan->filters, plan->part_filters),
                                           plan->filter_parts, task % plan->filter_parts);
    for (size_t slab = slabs.begin; slab < slabs.end; slab++) {
        multiply_points(plan, rows, tiles.end - tiles.begin, slab * plan->part_filters, sums);
        transform_sums(plan, call->data, tiles, slab * plan->part_filters, sums);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const winograd_plan *plan = state;
    const acl_cpu_call call = {plan, data};
    if (plan->filter_parts > 1)
        acl_cpu_share(pool, plan->tiles, 4.0 * (double)(plan->points * plan->channels),
                      transform_beforehand, &call);
    acl_pool_run(pool, plan->blocks * plan->filter_parts, convolve, &call);
}

typedef struct packing {
    const winograd_plan *plan;
    const float *weights;
    float *packed;
} packing;

static void pack_panels(const void *context, acl_range panels, int thread)
{
    (void)thread;
    const packing *job = context;
    const winograd_plan *plan = job->plan;
    const size_t panel = plan->kernels->tile_columns;
    acl_weight_layout layout = acl_conv_weight_layout(plan->params);
    float taps[9 * PACKED_RUN * SLAB];
    for (size_t filter = panels.begin * panel; filter < panels.end * panel; filter += panel) {
        const size_t columns = ACL_MIN(panel, plan->filters - filter);
        const size_t width = acl_padded(plan->kernels, columns);
        const size_t slab = filter - filter % plan->part_filters;
        float *packed = job->packed + slab_offset(plan, slab) + (filter - slab) * plan->channels;
        for (size_t channel = 0; channel < plan->channels; channel += PACKED_RUN) {
            layout.channels = ACL_MIN(PACKED_RUN, plan->channels - channel);
            acl_pack_panel(plan->kernels, &layout, job->weights + channel * layout.channel_stride,
                           filter, columns, taps);
            plan->transforms->weights(taps, layout.channels * width, packed + channel * width,
                                      slab_width(plan, slab) * plan->channels);
        }
    }
}

static size_t tile_count(const acl_window *window, int64_t m)
{
    return (size_t)(window->batch * acl_divide_up(window->axes[ACL_HEIGHT].output, m) *
                    acl_divide_up(window->axes[ACL_WIDTH].output, m));
}

/* The time that tiles of m by m would take on one core, in multiply-adds; m is 1 for the direct
 * product. Weights stream in from memory while the arithmetic goes on. */
static double cost_of(const acl_cpu_kernels *kernels, const acl_target *target,
                      const acl_conv_params *params, int m)
{
    const double transform_cost = 12; /* of one element of one point */
    const double points = (m + 2) * (m + 2), tiles = (double)tile_count(&params->window, m);
    const double channels = (double)params->window.channels;
    const double filters = (double)acl_padded(kernels, (size_t)params->filters);
    const double weights = points * channels * filters;
    const double fetch_cost = sizeof(float) * target->core_flops / 2 / target->memory_bandwidth;
    const double products = weights * hypot(ACL_MAX(tiles, 4), fetch_cost);
    return m == 1 ? products : products + tiles * points * (channels + filters) * transform_cost;
}

static int best_tile(const acl_cpu_kernels *kernels, const acl_target *target,
                     const acl_conv_params *params)
{
    int best = 1;
    for (int m = 2; m <= 4; m += 2)
        if (cost_of(kernels, target, params, m) < cost_of(kernels, target, params, best))
            best = m;
    return best;
}

bool acl_cpu_winograd_suits(const acl_cpu_kernels *kernels, const acl_target *target,
                            const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const acl_window *window = &params->window;
    if (window->spatial_rank != 2 || params->groups != 1 ||
        window->channels < (int64_t)kernels->lanes || !acl_cpu_constant(node, ACL_CONV_WEIGHT))
        return false;
    for (int i = ACL_HEIGHT; i <= ACL_WIDTH; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1)
            return false;
    }
    return best_tile(kernels, target, params) > 1;
}

static acl_taps tiling_of(acl_arena *arena, acl_window window, int m)
{
    for (int i = ACL_HEIGHT; i <= ACL_WIDTH; i++) {
        window.axes[i].kernel = m + 2;
        window.axes[i].stride = m;
        window.axes[i].output = acl_divide_up(window.axes[i].output, m);
    }
    return acl_taps_of(arena, &window, false);
}

static void plan_tasks(winograd_plan *plan, const acl_target *target)
{
    const size_t tile_rows = plan->kernels->tile_rows, threads = (size_t)target->threads;
    size_t most = 4 * tile_rows;
    plan->blocks = acl_pieces(plan->tiles, most);
    plan->block_tiles = acl_pieces(plan->tiles, plan->blocks);
    plan->blocks = acl_pieces(plan->tiles, plan->block_tiles);
    plan->part_filters = SLAB;
    plan->filter_parts = 1;
    if (threads > 1 && plan->blocks < 3 * threads) {
        const size_t wanted = acl_pieces(4 * threads, plan->blocks);
        while (plan->part_filters > plan->kernels->tile_columns &&
               acl_pieces(plan->filters, plan->part_filters) < wanted)
            plan->part_filters /= 2;
        plan->filter_parts = ACL_MIN(wanted, acl_pieces(plan->filters, plan->part_filters));
    }
}

/* Returns its size. */
static size_t plan_scratch(winograd_plan *plan, int threads)
{
    const bool is_shared = plan->filter_parts > 1;
    const size_t point_bytes = plan->points * sizeof(float);
    plan->input_stride = plan->block_tiles * acl_padded(plan->kernels, plan->channels) + LINE;
    plan->sum_stride = plan->block_tiles * slab_width(plan, 0) + LINE;
    acl_cpu_reserve(&plan->block_bytes, plan->input_stride, point_bytes);

    acl_cpu_reserve(&plan->thread_bytes, is_shared ? 0 : 1, plan->block_bytes);
    plan->sums_at = acl_cpu_reserve(&plan->thread_bytes, plan->sum_stride, point_bytes);
    plan->rows_at = acl_cpu_reserve(&plan->thread_bytes, plan->block_tiles, sizeof(float *));

    size_t bytes = 0;
    acl_cpu_reserve(&bytes, is_shared ? plan->blocks : 0, plan->block_bytes);
    plan->threads_at = acl_cpu_reserve(&bytes, (size_t)threads, plan->thread_bytes);
    return bytes;
}

acl_kernel acl_cpu_winograd(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const int m = best_tile(kernels, workshop->target, params);
    winograd_plan *plan = ACL_NEW(workshop->arena, winograd_plan);
    *plan = (winograd_plan){
        .kernels = kernels,
        .transforms = &kernels->winograd[m == 2 ? ACL_WINOGRAD_2 : ACL_WINOGRAD_4],
        .params = params,
        .tiling = tiling_of(workshop->arena, params->window, m),
        .m = (size_t)m,
        .points = (size_t)((m + 2) * (m + 2)),
        .channels = (size_t)params->window.channels,
        .filters = (size_t)params->filters,
        .tiles = tile_count(&params->window, m),
    };
    plan_tasks(plan, workshop->target);

    const packing job = {plan, acl_cpu_constant(node, ACL_CONV_WEIGHT),
                         acl_cpu_buffer(workshop->arena,
                                        acl_padded(kernels, plan->filters) * plan->channels,
                                        plan->points * sizeof(float))};
    acl_cpu_share(workshop->pool, acl_pieces(plan->filters, kernels->tile_columns),
                  (double)slab_offset(plan, kernels->tile_columns), pack_panels, &job);
    plan->packed = job.packed;

    return (acl_kernel){
        .algorithm = m == 2 ? "winograd F(2,3)" : "winograd F(4,3)",
        .state = plan,
        .scratch_bytes = plan_scratch(plan, workshop->target->threads),
        .packed_operands = 1U << ACL_CONV_WEIGHT,
        .run = run,
    };
}
