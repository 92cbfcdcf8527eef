/* Prepares Winograd's convolution: its blocks, its scratch and its weights. */

#include <string.h>

#include "backends/cpu/conv/winograd.h"

enum { STRIP_BYTES = 16384 };
/* Of filters, and of weights in each. It keeps the sizes of the plan far from overflowing. */
enum { MOST_WEIGHTS = 1 << 18 };

bool acl_cpu_winograd_suits(const acl_cpu_kernels *kernels, const acl_target *target,
                            const acl_node *node)
{
    const acl_conv_params *params = node->params;
    acl_winograd_form form;
    const double weights = (double)acl_tap_count(&params->window) * (double)params->window.channels;
    return params->window.spatial_rank <= 2 && params->groups == 1 && weights > 0 &&
           weights <= MOST_WEIGHTS && params->filters <= MOST_WEIGHTS &&
           acl_cpu_constant(node, ACL_CONV_WEIGHT) &&
           acl_winograd_choose(kernels, target, params, &form);
}

/* A block's points should stay in the second cache while the weights stream through it. But weights
 * that come from memory for each block need more tiles to cover their wait. */
static size_t block_tiles(const acl_winograd_plan *plan, const acl_target *target)
{
    const size_t rows = plan->kernels->tile_rows,
                 cache = target->l2_bytes / plan->kernels->element_bytes;
    if (plan->form.on_the_fly || plan->points * plan->depth > 8 * cache / plan->filters)
        return ACL_WINOGRAD_MOST_TILES;
    const size_t fitting = cache / 4 / plan->points / ACL_MAX(plan->depth, plan->filters);
    return ACL_MAX(ACL_MIN(fitting, ACL_WINOGRAD_MOST_TILES) / rows, 2) * rows;
}

/* How many pieces of about `size` there are in `count`. */
static size_t nearest_count(size_t count, size_t size)
{
    return ACL_MAX((count + (size - 1) / 2) / size, 1);
}

/* Threads take blocks of their own if there are enough tiles, and otherwise panels. */
static void plan_tasks(acl_winograd_plan *plan, const acl_target *target)
{
    const size_t threads = (size_t)target->threads;
    const acl_cpu_kernels *kernels = plan->kernels;
    plan->blocks = nearest_count(plan->tiles, block_tiles(plan, target));
    plan->panel_columns = kernels->tile_columns;
    plan->in_place = !plan->form.on_the_fly &&
                     (plan->blocks >= threads || plan->tiles >= 2 * kernels->tile_rows * threads);
    if (plan->in_place) {
        plan->blocks = nearest_count(plan->blocks, threads) * threads;
        plan->slab_columns = plan->filters;
        plan->slabs = 1;
        return;
    }
    /* On the fly, a row of points of a wider panel would not stay in the first cache. */
    if (plan->form.on_the_fly ||
        plan->blocks * acl_pieces(plan->filters, plan->panel_columns) < threads)
        plan->panel_columns = ACL_MIN(plan->panel_columns, ACL_MAX(16, 2 * kernels->lanes));
    plan->slab_columns = plan->panel_columns;
    plan->slabs = acl_pieces(plan->filters, plan->slab_columns);
    if (plan->blocks * plan->slabs < threads)
        plan->blocks = ACL_MAX(plan->blocks, ACL_MIN(threads / plan->slabs,
                                                     acl_pieces(plan->tiles, kernels->tile_rows)));
}

/* A strip has as many tiles as stay in the first cache. Returns the elements that it needs. */
static size_t plan_strips(acl_arena *arena, acl_winograd_plan *plan)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_winograd_kernels *down = plan->form.down.size, *across = plan->form.across.size;
    const size_t pixel = plan->form.across.phases * plan->channels;
    const size_t width = acl_padded(kernels, plan->slab_columns);
    const size_t sum_lines = down->outputs * across->points;
    plan->input_strip =
        ACL_MAX(2, STRIP_BYTES / kernels->element_bytes / pixel / (down->points * across->outputs));
    plan->output_strip = ACL_MAX(1, STRIP_BYTES / kernels->element_bytes / width / sum_lines);

    const size_t span = plan->input_strip * across->outputs + across->taps - 1;
    plan->strip_stride = acl_winograd_stride(kernels, span * pixel + kernels->lanes);
    plan->zeros = acl_allocate(arena, plan->strip_stride, kernels->element_bytes);
    return ACL_MAX(down->points * plan->strip_stride,
                   sum_lines * acl_winograd_stride(kernels, plan->output_strip * width));
}

static void plan_scratch(acl_arena *arena, acl_winograd_plan *plan)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    const size_t tiles = acl_pieces(plan->tiles, plan->blocks), element = kernels->element_bytes;
    const size_t run = plan->form.across.phases * plan->channels;
    size_t *bytes = &plan->thread_bytes, parts = 1;
    plan->tile_stride = acl_padded(kernels, plan->depth - run + acl_padded(kernels, run));
    if (plan->form.on_the_fly) {
        const size_t chunk = ACL_MIN(ACL_WINOGRAD_CHUNK, plan->channels);
        parts = plan->depth / plan->channels * acl_pieces(plan->channels, chunk);
        plan->tile_stride = acl_padded(kernels, chunk);
        plan->weights_at =
            acl_cpu_reserve(bytes, acl_winograd_stride(kernels, chunk * plan->panel_columns),
                            plan->form.across.size->points * element);
    }
    plan->input_stride = acl_winograd_stride(kernels, tiles * plan->tile_stride);
    plan->sum_stride =
        acl_winograd_stride(kernels, tiles * acl_padded(kernels, plan->slab_columns));
    if (plan->in_place)
        plan->input_stride = plan->sum_stride = ACL_MAX(plan->input_stride, plan->sum_stride);

    plan->sums_at =
        acl_cpu_reserve(bytes, plan->sum_stride, (plan->in_place ? 1 : plan->points) * element);
    plan->inputs_at = acl_cpu_reserve(bytes, plan->input_stride, parts * plan->points * element);
    plan->strip_at = acl_cpu_reserve(bytes, plan_strips(arena, plan), element);
    plan->rows_at = acl_cpu_reserve(bytes, tiles, sizeof(void *));
    plan->held_at = acl_cpu_reserve(bytes, 1, sizeof(acl_winograd_held));
    plan->energies_at = acl_cpu_reserve(bytes, acl_winograd_energy_count(plan), sizeof(float));
    plan->methods_at = acl_cpu_reserve(
        bytes, tiles, plan->form.down.size->outputs * plan->form.across.size->outputs);
    plan->indirection_at = acl_cpu_reserve(bytes, acl_tap_count(&plan->params->window),
                                           ACL_WINOGRAD_MENDED_PIXELS * sizeof(void *));
}

void acl_winograd_weights(const acl_winograd_plan *plan, const void *taps, size_t count,
                          size_t phase, size_t row, void *to, size_t to_stride)
{
    const acl_winograd_axis *down = &plan->form.down, *across = &plan->form.across;
    const size_t phase_down = phase / across->phases, phase_across = phase % across->phases;
    const size_t points = down->size->points, first_pair = 1 - points % 2;
    acl_winograd_taps job = {
        .rows = 1,
        .columns = acl_winograd_phase_taps(across, phase_across),
        .row_stride = down->phases * across->kernel * count,
        .column_stride = across->phases * count,
        .count = count,
        .to = to,
        .to_stride = to_stride,
    };
    size_t first = (phase_down * across->kernel + phase_across) * count;
    if (row == points - 1) { /* the value at infinity is the last tap, as that at 0 is the first */
        first += (down->size->taps - 1) * job.row_stride;
    } else if (row >= first_pair) {
        const double a = acl_winograd_root((int)points, (int)(row - first_pair) / 2);
        job.at = (float)((row - first_pair) % 2 ? -a : a);
        job.rows = acl_winograd_phase_taps(down, phase_down);
    }
    job.from = acl_cpu_source(plan->kernels, taps, first);
    across->size->weights(&job);
}

/* Writes a chunk's share of [points][phases][channels][width]. */
static void store_points(const acl_winograd_plan *plan, const void *taps, size_t channels,
                         size_t width, void *panel)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    const acl_winograd_axis *down = &plan->form.down, *across = &plan->form.across;
    const size_t count = channels * width, stride = plan->depth * width;
    for (size_t phase = 0; phase < down->phases * across->phases; phase++) {
        for (size_t row = 0; row < down->size->points; row++) {
            void *to = acl_cpu_result(kernels, panel,
                                      row * across->size->points * stride +
                                          phase * plan->channels * width);
            if (row < acl_winograd_phase_points(down, phase / across->phases)) {
                acl_winograd_weights(plan, taps, count, phase, row, to, stride);
                continue;
            }
            for (size_t column = 0; column < across->size->points; column++)
                memset(acl_cpu_result(kernels, to, column * stride), 0,
                       count * kernels->element_bytes);
        }
    }
}

typedef struct packing {
    const acl_winograd_plan *plan;
    const void *weights;
    void *taps, *transformed;
} packing;

static void pack_panels(const void *context, acl_range panels, int thread)
{
    (void)thread;
    const packing *job = context;
    const acl_winograd_plan *plan = job->plan;
    const acl_cpu_kernels *kernels = plan->kernels;
    acl_weight_layout layout = acl_conv_weight_layout(plan->params);
    for (size_t index = panels.begin; index < panels.end; index++) {
        const size_t filter = index * plan->panel_columns;
        const size_t columns = ACL_MIN(plan->panel_columns, plan->filters - filter);
        const size_t width = acl_padded(kernels, columns);
        for (size_t channel = 0; channel < plan->channels; channel += plan->chunk) {
            layout.channels = ACL_MIN(plan->chunk, plan->channels - channel);
            void *taps = acl_cpu_result(kernels, job->taps,
                                        (filter * plan->channels + channel * width) * layout.taps);
            acl_pack_panel(kernels, &layout,
                           acl_cpu_source(kernels, job->weights, channel * layout.channel_stride),
                           filter, columns, taps);
            if (!plan->form.on_the_fly)
                store_points(plan, taps, layout.channels, width,
                             acl_cpu_result(kernels, job->transformed,
                                            filter * plan->points * plan->depth + channel * width));
        }
    }
}

static uint64_t axis_form(const acl_winograd_axis *axis)
{
    return ACL_PACK_KEY("axis", axis->size->outputs, axis->size->taps, axis->kernel, axis->phases);
}

/* On the fly, the taps are kept as they are, whatever the tiles. */
static uint64_t packed_form(const acl_winograd_plan *plan)
{
    const uint64_t taps = ACL_PACK_KEY(
        "winograd taps",
        acl_cpu_form(plan->kernels, acl_conv_weight_layout(plan->params), plan->filters),
        plan->panel_columns);
    if (plan->form.on_the_fly)
        return taps;
    return ACL_PACK_KEY("winograd points", taps, axis_form(&plan->form.down),
                        axis_form(&plan->form.across));
}

/* The taps follow the transformed weights, if those are stored. */
static void pack(const acl_prepare_context *context, acl_winograd_plan *plan, const void *weights)
{
    const acl_cpu_kernels *kernels = plan->kernels;
    const size_t columns = acl_padded(kernels, plan->filters);
    const size_t stored = plan->form.on_the_fly ? 0 : plan->points * plan->depth;
    const size_t column_size = stored + acl_tap_count(&plan->params->window) * plan->channels;
    const acl_reservation claim = acl_cpu_reserve_packed(context, packed_form(plan), columns,
                                                         column_size * kernels->element_bytes);
    const packing job = {plan, weights, acl_cpu_result(kernels, claim.packed, columns * stored),
                         claim.packed};
    plan->taps = job.taps;
    plan->transformed = job.transformed;
    if (claim.is_new)
        acl_cpu_share(context->pool, acl_pieces(plan->filters, plan->panel_columns),
                      2.0 * (double)plan->panel_columns * (double)column_size, pack_panels, &job);
}

static const char *name_of(acl_arena *arena, const acl_winograd_form *form)
{
    const acl_winograd_kernels *down = form->down.size, *across = form->across.size;
    const char *ending = form->on_the_fly ? " on the fly" : "";
    if (down == across)
        return acl_format(arena, "winograd F(%zu,%zu)%s", down->outputs, down->taps, ending);
    return acl_format(arena, "winograd F(%zux%zu,%zux%zu)%s", down->outputs, across->outputs,
                      down->taps, across->taps, ending);
}

acl_kernel acl_cpu_winograd(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const size_t threads = (size_t)context->target->threads;
    const size_t channels = (size_t)params->window.channels;
    acl_winograd_form form;
    acl_winograd_choose(kernels, context->target, params, &form);
    acl_winograd_plan *plan = ACL_NEW(context->arena, acl_winograd_plan);
    *plan = (acl_winograd_plan){
        .kernels = kernels,
        .params = params,
        .form = form,
        .points = form.down.size->points * form.across.size->points,
        .tiles = (size_t)params->window.batch * form.down.tiles * form.across.tiles,
        .channels = channels,
        .depth = form.down.phases * form.across.phases * channels,
        .filters = (size_t)params->filters,
        .chunk = kernels->single ? channels : ACL_WINOGRAD_CHUNK,
    };
    plan_tasks(plan, context->target);
    plan_scratch(context->arena, plan);
    pack(context, plan, acl_cpu_constant(node, ACL_CONV_WEIGHT));

    acl_kernel kernel = {
        .algorithm = name_of(context->arena, &form),
        .state = plan,
        .packed_operands = 1U << ACL_CONV_WEIGHT,
        .run = acl_winograd_run,
    };
    acl_cpu_reserve(&kernel.scratch_bytes, threads, plan->thread_bytes);
    return kernel;
}
