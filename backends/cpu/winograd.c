/* Runs Winograd's convolution: its three stages, and two ways to share them among the threads. */

#include "backends/cpu/winograd.h"

#include <math.h>

enum { MOST_POINTS = 36 };

typedef struct block {
    const acl_winograd_plan *plan;
    const acl_data *data;
    size_t first_tile, tiles;
    float *inputs, *sums;
    const void **rows; /* each tile's first point, among the inputs */
} block;

static block block_at(const acl_winograd_plan *plan, const acl_data *data, size_t index, int thread)
{
    const acl_range tiles = acl_range_part(plan->tiles, plan->blocks, index);
    void *scratch = acl_cpu_at(data->scratch, (size_t)thread * plan->block_bytes);
    return (block){
        .plan = plan,
        .data = data,
        .first_tile = tiles.begin,
        .tiles = tiles.end - tiles.begin,
        .inputs = acl_cpu_at(scratch, plan->inputs_at),
        .sums = acl_cpu_at(scratch, plan->sums_at),
        .rows = acl_cpu_at(scratch, plan->rows_at),
    };
}

static float *sums_of(const block *self, size_t slab)
{
    const acl_winograd_plan *plan = self->plan;
    return self->sums + (plan->shares_stages ? slab * plan->points * plan->sum_stride : 0);
}

/* The items are the block's tiles. */
static void transform_inputs(const void *context, acl_range items, int thread)
{
    (void)thread;
    const block *self = context;
    const acl_winograd_plan *plan = self->plan;
    for (size_t i = items.begin; i < items.end; i++) {
        const size_t tile = self->first_tile + i;
        const void *pixels[MOST_POINTS];
        float *row = self->inputs + i * acl_padded(plan->kernels, plan->channels);
        acl_cpu_taps_locate(&plan->tiling, self->data->inputs[ACL_CONV_X],
                            (acl_range){tile, tile + 1}, pixels, NULL);
        plan->transforms->input(pixels, plan->channels, row, plan->input_stride);
        self->rows[i] = row;
    }
}

/* The items are slabs and, within each, points: the order in which the weights lie. */
static void multiply_points(const void *context, acl_range items, int thread)
{
    (void)thread;
    const block *self = context;
    const acl_winograd_plan *plan = self->plan;
    acl_panel_product product = {
        .rows = self->tiles,
        .a = self->rows,
        .a_stride = 1,
        .runs = 1,
        .run_length = plan->channels,
        .epilogue = {NULL, NULL, -INFINITY, INFINITY},
    };
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t slab = item / plan->points, point = item % plan->points;
        const size_t width = acl_winograd_width(plan, slab);
        product.a_offset = point * plan->input_stride;
        product.next_b = plan->packed + acl_winograd_offset(plan, slab, point);
        product.c_stride = width;
        for (size_t column = 0; column < width; column += product.columns) {
            product.columns = ACL_MIN(plan->kernels->tile_columns, width - column);
            product.b = product.next_b;
            product.next_b =
                acl_cpu_source(plan->kernels, product.b, plan->channels * product.columns);
            product.c = sums_of(self, slab) + point * plan->sum_stride + column;
            plan->kernels->multiply(&product);
        }
    }
}

/* The items are slabs and, within each, the block's tiles. */
static void transform_sums(const void *context, acl_range items, int thread)
{
    (void)thread;
    const block *self = context;
    const acl_winograd_plan *plan = self->plan;
    const size_t height = (size_t)plan->params->window.axes[ACL_HEIGHT].output;
    const size_t width = (size_t)plan->params->window.axes[ACL_WIDTH].output;
    const size_t stride = acl_conv_result_stride(plan->params);
    const acl_epilogue epilogue = acl_conv_epilogue(plan->params, self->data);
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t slab = item / self->tiles, i = item % self->tiles;
        const acl_pixel place = acl_pixel_at(&plan->tiling.window, self->first_tile + i);
        const size_t row = (size_t)place.at[ACL_HEIGHT] * plan->m;
        const size_t column = (size_t)place.at[ACL_WIDTH] * plan->m;
        const size_t pixel = ((size_t)place.image * height + row) * width + column;
        const size_t filter = slab * ACL_WINOGRAD_SLAB, corner = pixel * stride + filter;
        const acl_winograd_tile tile = {
            .y = (float *)self->data->outputs[0] + corner,
            .rows = ACL_MIN(plan->m, height - row),
            .columns = ACL_MIN(plan->m, width - column),
            .channels = ACL_MIN(ACL_WINOGRAD_SLAB, plan->filters - filter),
            .row_stride = width * stride,
            .column_stride = stride,
            .epilogue = acl_epilogue_at(plan->kernels, epilogue, corner, filter),
        };
        plan->transforms->output(sums_of(self, slab) + i * acl_winograd_width(plan, slab),
                                 plan->sum_stride, &tile);
        for (size_t r = 0; r < tile.rows; r++)
            acl_cpu_finish(plan->kernels, plan->params->activation, tile.y + r * tile.row_stride,
                           tile.columns, tile.channels, tile.column_stride);
    }
}

static void convolve_blocks(const void *context, acl_range blocks, int thread)
{
    const acl_cpu_call *call = context;
    const acl_winograd_plan *plan = call->state;
    for (size_t index = blocks.begin; index < blocks.end; index++) {
        const block own = block_at(plan, call->data, index, thread);
        transform_inputs(&own, (acl_range){0, own.tiles}, thread);
        for (size_t slab = 0; slab < plan->slabs; slab++) {
            multiply_points(&own, (acl_range){slab * plan->points, (slab + 1) * plan->points},
                            thread);
            transform_sums(&own, (acl_range){slab * own.tiles, (slab + 1) * own.tiles}, thread);
        }
    }
}

void acl_winograd_run(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_winograd_plan *plan = state;
    const block all = block_at(plan, data, 0, 0);
    const double transform_work = 4 * (double)plan->points; /* for a tile's channel */
    const double product_work = (double)all.tiles * (double)plan->channels *
                                (double)acl_winograd_width(plan, 0) / ACL_MULTIPLY_ADDS_PER_ELEMENT;
    if (!plan->shares_stages) {
        acl_cpu_share(pool, plan->blocks, product_work * (double)(plan->slabs * plan->points),
                      convolve_blocks, &(acl_cpu_call){plan, data});
        return;
    }
    acl_cpu_share(pool, all.tiles, transform_work * (double)plan->channels, transform_inputs, &all);
    acl_cpu_share(pool, plan->slabs * plan->points, product_work, multiply_points, &all);
    acl_cpu_share(pool, plan->slabs * all.tiles, transform_work * ACL_WINOGRAD_SLAB, transform_sums,
                  &all);
}
