/* Dense layers and tables whose weights stay narrow, in strips.
 *
 * A few rows wait on memory, so each goes through a GEMV that reads the strips as one stream. More
 * go through the blocked driver, and each of its panels is first widened into the cache: to floats
 * for the f32 micro-kernel, or to bytes where A may be quantised. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/gemm.h"
#include "backends/cpu/gemm/strip_ukernels.h"
#include "base/element.h"
#include "ops/nn/layer.h"
#include "ops/tensor/gather.h"

enum { MOST_GEMV_ROWS = 2 };

typedef struct packed_strips {
    acl_strip_layout layout;
    const char *strips;
} packed_strips;

static const packed_strips *pack(const acl_prepare_context *context, acl_value *weights,
                                 int unit_axis, acl_strip_layout layout)
{
    const acl_reservation entry =
        acl_packing_reserve(context, ACL_PACK_KEY("strips", 0), acl_strips_bytes(&layout));
    if (entry.is_new)
        acl_pack_strips(context, weights, unit_axis, &layout, entry.packed);
    return acl_duplicate(context->arena, &(packed_strips){layout, entry.packed}, 1,
                         sizeof(packed_strips));
}

typedef struct strip_plan {
    const packed_strips *b;
    const acl_cpu_kernels *kernels;
    const acl_block_kernels *blocks; /* NULL for float arithmetic */
    acl_activation activation;
    size_t rows;
    size_t height, tile_bytes; /* of A as it is prepared; there is none if the second is 0 */
    size_t tiles_at, thread_bytes, room_at;
    const acl_gemm_plan *gemm; /* NULL for a GEMV */
} strip_plan;

typedef struct strip_job {
    acl_gemm_job job; /* first, so that the stages can find the rest from it */
    const strip_plan *plan;
    char *tiles;
} strip_job;

static void prepare_tiles(const void *context, acl_range tiles, int thread)
{
    (void)thread;
    const strip_job *self = context;
    const strip_plan *plan = self->plan;
    const acl_strip_layout *layout = &plan->b->layout;
    const size_t padded = layout->steps * layout->step;
    for (size_t tile = tiles.begin; tile < tiles.end; tile++) {
        const size_t row = tile * plan->height;
        const float *x = (const float *)self->job.a + row * layout->depth;
        float *to = acl_cpu_at(self->tiles, tile * plan->tile_bytes);
        if (plan->blocks) {
            plan->blocks->quantise(layout, x, ACL_MIN(plan->rows - row, plan->height), plan->height,
                                   to);
            continue;
        }
        memcpy(to, x, layout->depth * sizeof *x);
        memset(to + layout->depth, 0, (padded - layout->depth) * sizeof *x);
        for (size_t i = 0; layout->has_zero_points && i < layout->steps; i++)
            to[padded + i] = (float)plan->kernels->statistics.reduce_row(
                ACL_REDUCTION_SUM, to + i * layout->step, layout->step, 0);
    }
}

static void multiply(const strip_job *self, void (*ukernel)(const acl_strip_product *),
                     acl_range rows, acl_range columns, void *scratch)
{
    const strip_plan *plan = self->plan;
    const acl_strip_layout *layout = &plan->b->layout;
    const size_t corner = rows.begin * layout->units + columns.begin;
    const acl_strip_product product = {
        layout,
        plan->b->strips + columns.begin / ACL_STRIP_UNITS * layout->strip_bytes,
        rows.end - rows.begin,
        columns.end - columns.begin,
        self->tiles + rows.begin / plan->height * plan->tile_bytes,
        (float *)self->job.c + corner,
        layout->units,
        acl_epilogue_at(plan->kernels, self->job.epilogue, corner, columns.begin),
        acl_cpu_at(scratch, plan->room_at),
    };
    ukernel(&product);
    acl_cpu_activate_results(plan->kernels, plan->activation, product.c, product.rows,
                             product.columns, product.c_stride);
}

/* Several rows take turns on a strip while it is in L1. */
static void stream_strips(const void *context, acl_range strips, int thread)
{
    const strip_job *self = context;
    const strip_plan *plan = self->plan;
    const size_t end = ACL_MIN(strips.end * ACL_STRIP_UNITS, plan->b->layout.units);
    const char *first = plan->b->strips + strips.begin * plan->b->layout.strip_bytes;
    for (size_t at = 0;
         at < ACL_MIN(ACL_STREAM_AHEAD, (strips.end - strips.begin) * plan->b->layout.strip_bytes);
         at += ACL_ALIGNMENT)
        __builtin_prefetch(first + at);
    const size_t span = plan->rows == 1 ? end : ACL_STRIP_UNITS;
    for (size_t column = strips.begin * ACL_STRIP_UNITS; column < end; column += span)
        for (size_t row = 0; row < plan->rows; row++)
            multiply(self, plan->blocks ? plan->blocks->gemv : plan->kernels->strips->gemv,
                     (acl_range){row, row + 1}, (acl_range){column, ACL_MIN(column + span, end)},
                     acl_cpu_at(self->job.scratch, (size_t)thread * plan->thread_bytes));
}

static void multiply_bytes(const acl_gemm_block *block, acl_gemm_args *args, size_t column,
                           size_t corner)
{
    (void)corner;
    const strip_job *self = (const strip_job *)block->job;
    multiply(self, self->plan->blocks->gemm, block->rows,
             (acl_range){column, column + args->columns}, block->scratch);
}

static void multiply_floats(const acl_gemm_block *block, acl_gemm_args *args, size_t column,
                            size_t corner)
{
    (void)column;
    (void)corner;
    const strip_plan *plan = ((const strip_job *)block->job)->plan;
    const acl_gemm_config *config = plan->kernels->gemm;
    const acl_strip_span span = {&plan->b->layout,
                                 args->b,
                                 args->a_offset,
                                 args->run_length,
                                 acl_padded(plan->kernels, args->columns),
                                 config->tile_columns};
    float *panels = acl_cpu_at(block->scratch, plan->room_at);
    plan->kernels->strips->widen(&span, panels);
    acl_gemm_args widened = *args;
    widened.b = panels;
    config->ukernel(&widened);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const strip_plan *plan = state;
    const acl_strip_layout *layout = &plan->b->layout;
    const strip_job self = {
        {plan->gemm, data->inputs[ACL_DENSE_X], NULL, plan->b->strips, data->outputs[0],
         data->scratch,
         acl_cpu_epilogue(plan->activation, data->inputs[ACL_DENSE_BIAS],
                          data->inputs[ACL_DENSE_RESIDUAL])},
        plan,
        acl_cpu_at(data->scratch, plan->tiles_at),
    };
    if (plan->tile_bytes > 0)
        acl_cpu_share(pool, acl_pieces(plan->rows, plan->height),
                      ACL_LIGHT_WORK * (double)(plan->height * layout->depth), prepare_tiles,
                      &self);
    if (plan->gemm)
        acl_gemm_run(&self.job, pool);
    else
        acl_cpu_share(pool, acl_pieces(layout->units, ACL_STRIP_UNITS),
                      (double)(plan->rows * layout->strip_bytes) / 4, stream_strips, &self);
}

/* The driver counts a strip's bytes by its columns, and finds no rows in it. */
static void plan_gemm(const acl_prepare_context *context, strip_plan *plan, acl_gemm gemm)
{
    static const acl_gemm_stages floats = {.ukernel = multiply_floats},
                                 bytes = {.ukernel = multiply_bytes, .has_packed_a = true};
    const acl_strip_layout *layout = &plan->b->layout;
    const acl_block_kernels *blocks = plan->blocks;
    acl_gemm_config *config =
        acl_duplicate(context->arena, plan->kernels->gemm, 1, sizeof(acl_gemm_config));
    config->lanes = ACL_STRIP_UNITS;
    config->tile_columns = ACL_MAX(config->tile_columns, ACL_STRIP_UNITS);
    if (blocks)
        *config = (acl_gemm_config){blocks->instruction,
                                    ACL_I8,
                                    ACL_I8,
                                    ACL_I32,
                                    ACL_F32,
                                    blocks->tile_rows,
                                    blocks->tile_columns,
                                    .can_accumulate = true,
                                    .lanes = ACL_STRIP_UNITS,
                                    .depth_group = 1};
    gemm.span_bytes =
        context->target->l1_bytes * (gemm.rows <= 4 * ACL_MOST_BOUND_ROWS ? 1 : 4) / 2;
    acl_gemm_plan *driven = ACL_NEW(context->arena, acl_gemm_plan);
    *driven = (acl_gemm_plan){gemm,
                              plan->kernels,
                              config,
                              blocks ? &bytes : &floats,
                              .a_size = sizeof(float),
                              .c_size = sizeof(float),
                              .column_bytes = layout->strip_bytes / ACL_STRIP_UNITS};
    acl_gemm_plan_blocks(driven, context->target, false);
    const size_t columns = driven->span_panels * config->tile_columns;
    plan->room_at = blocks ? acl_cpu_reserve(&driven->thread_bytes, layout->steps * layout->step,
                                             columns * ACL_UNPACKED_BYTES)
                           : acl_cpu_reserve(&driven->thread_bytes, driven->block_run_length,
                                             columns * sizeof(float));
    plan->thread_bytes = driven->thread_bytes;
    plan->gemm = driven;
}

/* NULL if the f32 GEMM's own panels serve better. */
static const packed_strips *weights_of(const acl_prepare_context *context, const acl_node *node)
{
    const acl_kernel *compiled = context->compiled;
    if (compiled)
        return compiled->run == run ? ((const strip_plan *)compiled->state)->b : NULL;
    const acl_fully_connected_params *params = node->params;
    acl_value *weights = acl_node_value(node, ACL_DENSE_WEIGHT);
    if (!acl_may_gain_by_strips(weights, params->unit_axis, acl_node_value(node, ACL_DENSE_X)))
        return NULL;
    const acl_strip_layout layout = acl_choose_strips(context, weights, params->unit_axis);
    if (layout.format != ACL_WEIGHTS_F32 || weights->is_tied)
        return pack(context, weights, params->unit_axis, layout);
    acl_packing_set_source(context->packing, node);
    return NULL;
}

bool acl_strips_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node, const acl_gemm *gemm, acl_kernel *kernel)
{
    const packed_strips *b = weights_of(context, node);
    if (!b)
        return false;
    const acl_strip_layout *layout = &b->layout;
    const bool quantises = ((const acl_fully_connected_params *)node->params)->may_quantise_x &&
                           acl_format_has_codes(layout->format);
    strip_plan *plan = ACL_NEW(context->arena, strip_plan);
    *plan = (strip_plan){b,          kernels, quantises ? kernels->blocks : NULL, gemm->activation,
                         gemm->rows, 1};
    if (gemm->rows > MOST_GEMV_ROWS) {
        plan_gemm(context, plan, *gemm);
        plan->height = quantises ? plan->blocks->tile_rows : 1;
    } else {
        acl_cpu_reserve(&plan->thread_bytes, layout->steps, ACL_STRIP_UNITS * sizeof(float));
    }
    if (quantises || !plan->gemm)
        acl_cpu_reserve(&plan->tile_bytes, layout->steps,
                        quantises ? acl_step_bytes(layout->step, plan->height)
                                  : (layout->step + 1) * sizeof(float));

    *kernel = (acl_kernel){
        .algorithm =
            acl_cpu_name(context, "%s%s%s weights", quantises ? plan->blocks->instruction : "",
                         quantises ? " gemm on " : "gemm on ", acl_format_name(layout->format)),
        .state = plan,
        .scratch_bytes = acl_cpu_thread_scratch(context, plan->thread_bytes),
        .packed_operands = 1U << ACL_DENSE_WEIGHT,
        .run = run,
    };
    plan->tiles_at = acl_cpu_reserve(&kernel->scratch_bytes, acl_pieces(gemm->rows, plan->height),
                                     plan->tile_bytes);
    return true;
}

/* ---- Tables ---------------------------------------------------------------------------------- */

typedef struct table_plan {
    const packed_strips *table;
    acl_type index_type;
} table_plan;

static void look_up(const acl_cpu_call *call, acl_range picks)
{
    const table_plan *plan = call->state;
    const acl_strip_layout *layout = &plan->table->layout;
    for (size_t i = picks.begin; i < picks.end; i++) {
        const int64_t index =
            acl_load_integer(plan->index_type, call->data->inputs[ACL_GATHER_INDICES], (int64_t)i);
        acl_read_unit(layout, plan->table->strips,
                      (size_t)acl_index_place(index, (int64_t)layout->units),
                      (float *)call->data->outputs[0] + i * layout->depth);
    }
}

bool acl_cpu_gathers_from_strips(const acl_node *node)
{
    const acl_value *table = acl_node_value(node, ACL_GATHER_X);
    return ((const acl_gather_params *)node->params)->axis == 0 &&
           acl_may_gain_by_strips(table, 0, NULL);
}

acl_kernel acl_cpu_gather_from_strips(const acl_prepare_context *context,
                                      const acl_cpu_kernels *kernels, const acl_node *node)
{
    (void)kernels;
    acl_value *table = acl_node_value(node, ACL_GATHER_X);
    const acl_cpu_loop *kept = context->compiled ? context->compiled->state : NULL;
    const table_plan plan = {kept ? ((const table_plan *)kept->state)->table
                                  : pack(context, table, 0, acl_choose_strips(context, table, 0)),
                             acl_node_input(node, ACL_GATHER_INDICES)->type};
    acl_kernel kernel = acl_cpu_loop_kernel(
        context,
        acl_cpu_name(context, "rows of %s weights", acl_format_name(plan.table->layout.format)),
        (acl_cpu_loop){look_up, acl_duplicate(context->arena, &plan, 1, sizeof plan),
                       (size_t)((const acl_gather_params *)node->params)->picks,
                       ACL_HEAVY_WORK * 4.0 * (double)table->desc.shape[1]});
    kernel.packed_operands = 1U << ACL_GATHER_X;
    return kernel;
}
