/* Prepares Winograd's convolution: whether it pays, its tile, its blocks and its weights. */

#include <math.h>

#include "backends/cpu/winograd.h"

static size_t tile_count(const acl_window *window, int64_t m)
{
    return (size_t)(window->batch * acl_divide_up(window->axes[ACL_HEIGHT].output, m) *
                    acl_divide_up(window->axes[ACL_WIDTH].output, m));
}

/* The time that tiles of m by m would take on one core, in multiply-adds; m is 1 for the direct
 * product. Weights stream in from memory while the arithmetic goes on, so the two overlap
 * in part; and a product of under four rows waits on its own sums. */
static double cost_of(const acl_cpu_kernels *kernels, const acl_target *target,
                      const acl_conv_params *params, int m)
{
    const double transform_cost = 12; /* of one element of one point */
    const double points = (m + 2) * (m + 2), tiles = (double)tile_count(&params->window, m);
    const double channels = (double)params->window.channels;
    const double filters = (double)acl_padded(kernels, (size_t)params->filters);
    const double weights = points * channels * filters;
    const double core_bandwidth = fmin(target->memory_bandwidth, 16e9); /* what one can draw */
    const double fetch_cost = sizeof(float) * target->core_flops / 2 / core_bandwidth;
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

static acl_cpu_taps tiling_of(acl_arena *arena, acl_window window, int m)
{
    for (int i = ACL_HEIGHT; i <= ACL_WIDTH; i++) {
        window.axes[i].kernel = m + 2;
        window.axes[i].stride = m;
        window.axes[i].output = acl_divide_up(window.axes[i].output, m);
    }
    return acl_cpu_taps_of(arena, &window, sizeof(float), false);
}

/* A block uses each weight for two to four tiles of the matrix product: fewer would wait for the
 * weights, and more would push its points out of the cache. */
static void plan_blocks(acl_winograd_plan *plan, size_t threads)
{
    const size_t tile_rows = plan->kernels->tile_rows;
    plan->blocks = acl_pieces(acl_pieces(plan->tiles, 4 * tile_rows), threads) * threads;
    plan->shares_stages = threads > 1 && plan->tiles / plan->blocks < 2 * tile_rows;
    if (plan->shares_stages)
        plan->blocks = 1;
}

/* Returns its size. */
static size_t plan_scratch(acl_winograd_plan *plan, size_t threads)
{
    const size_t line = ACL_ALIGNMENT / sizeof(float); /* sets the points in different cache sets */
    const size_t tiles = acl_pieces(plan->tiles, plan->blocks);
    const size_t point_bytes = plan->points * sizeof(float);
    const size_t slabs_held = plan->shares_stages ? plan->slabs : 1;
    plan->input_stride = tiles * acl_padded(plan->kernels, plan->channels) + line;
    plan->sum_stride = tiles * acl_winograd_width(plan, 0) + line;
    plan->inputs_at = acl_cpu_reserve(&plan->block_bytes, plan->input_stride, point_bytes);
    plan->sums_at = acl_cpu_reserve(&plan->block_bytes, slabs_held * plan->sum_stride, point_bytes);
    plan->rows_at = acl_cpu_reserve(&plan->block_bytes, tiles, sizeof(float *));

    size_t bytes = 0;
    acl_cpu_reserve(&bytes, plan->shares_stages ? 1 : threads, plan->block_bytes);
    return bytes;
}

typedef struct packing {
    const acl_winograd_plan *plan;
    const float *weights;
    float *packed;
} packing;

static void pack_panels(const void *context, acl_range panels, int thread)
{
    (void)thread;
    enum { CHANNELS = 16 }; /* at a time */
    const packing *job = context;
    const acl_winograd_plan *plan = job->plan;
    const size_t panel = plan->kernels->tile_columns;
    acl_weight_layout layout = acl_conv_weight_layout(plan->params);
    float taps[9 * CHANNELS * ACL_WINOGRAD_SLAB];
    for (size_t filter = panels.begin * panel; filter < panels.end * panel; filter += panel) {
        const size_t columns = ACL_MIN(panel, plan->filters - filter);
        const size_t width = acl_padded(plan->kernels, columns), slab = filter / ACL_WINOGRAD_SLAB;
        float *packed = job->packed + acl_winograd_offset(plan, slab, 0) +
                        filter % ACL_WINOGRAD_SLAB * plan->channels;
        for (size_t channel = 0; channel < plan->channels; channel += CHANNELS) {
            layout.channels = ACL_MIN(CHANNELS, plan->channels - channel);
            acl_pack_panel(plan->kernels, &layout, job->weights + channel * layout.channel_stride,
                           filter, columns, taps);
            plan->transforms->weights(taps, layout.channels * width, packed + channel * width,
                                      acl_winograd_width(plan, slab) * plan->channels);
        }
    }
}

static const float *pack(const acl_workshop *workshop, const acl_winograd_plan *plan,
                         const float *weights)
{
    const size_t panel = plan->kernels->tile_columns;
    const size_t count = acl_padded(plan->kernels, plan->filters) * plan->channels;
    const packing job = {plan, weights,
                         acl_cpu_buffer(workshop->arena, count, plan->points * sizeof(float))};
    acl_cpu_share(workshop->pool, acl_pieces(plan->filters, panel),
                  (double)(panel * plan->points * plan->channels), pack_panels, &job);
    return job.packed;
}

acl_kernel acl_cpu_winograd(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const size_t threads = (size_t)workshop->target->threads;
    const int m = best_tile(kernels, workshop->target, params);
    acl_winograd_plan *plan = ACL_NEW(workshop->arena, acl_winograd_plan);
    *plan = (acl_winograd_plan){
        .kernels = kernels,
        .transforms = &kernels->winograd[m == 2 ? ACL_WINOGRAD_2 : ACL_WINOGRAD_4],
        .params = params,
        .tiling = tiling_of(workshop->arena, params->window, m),
        .m = (size_t)m,
        .points = (size_t)(m + 2) * (size_t)(m + 2),
        .tiles = tile_count(&params->window, m),
        .channels = (size_t)params->window.channels,
        .filters = (size_t)params->filters,
        .slabs = acl_pieces((size_t)params->filters, ACL_WINOGRAD_SLAB),
    };
    plan_blocks(plan, threads);
    plan->packed = pack(workshop, plan, acl_cpu_constant(node, ACL_CONV_WEIGHT));
    return (acl_kernel){
        .algorithm = m == 2 ? "winograd F(2,3)" : "winograd F(4,3)",
        .state = plan,
        .scratch_bytes = plan_scratch(plan, threads),
        .packed_operands = 1U << ACL_CONV_WEIGHT,
        .run = acl_winograd_run,
    };
}
