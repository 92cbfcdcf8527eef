/* The blocked matrix product. From the outside in:
 *
 *   a task           a rectangle of the result, for one thread
 *   a column block   panels of B that stay in the last cache, or in L2 if they are packed in the
 * run a row block      rows of A that stay in L2, found once a depth block    all the depth, unless
 * one panel would crowd L2 a span           panels that stay in L2 while the next span arrives: one
 * call of the micro-kernel
 *
 * A sum resumes from block to block in one fixed order, so no blocking changes its result. */

#include "backends/cpu/gemm/gemm_plan.h"

typedef struct panel {
    size_t group;
    size_t column, columns; /* in the result */
    size_t offset;          /* among the packed weights */
} panel;

/* The one past the last has an offset and a column too. */
static panel panel_at(const acl_gemm_plan *plan, size_t index)
{
    const size_t width = plan->kernels->tile_columns, columns = plan->gemm.columns;
    const size_t group =
        plan->gemm.groups > 1 || index == plan->panels ? index / plan->panels_per_group : 0;
    const size_t within = (index - group * plan->panels_per_group) * width;
    return (panel){group, group * columns + within, ACL_MIN(width, columns - within),
                   (group * plan->padded_columns + within) * plan->depth};
}

static void pack_panels(const acl_gemm_plan *plan, const void *b, size_t matrix, acl_range panels,
                        void *packed)
{
    b = acl_cpu_source(plan->kernels, b, matrix * plan->depth * plan->gemm.columns);
    const size_t start = panel_at(plan, panels.begin).offset;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const panel at = panel_at(plan, index);
        acl_pack_panel(plan->kernels, &plan->gemm.weights, b, at.column, at.columns,
                       acl_cpu_result(plan->kernels, packed, at.offset - start));
    }
}

/* One product of the batch, and what one thread has of it at hand. */
typedef struct gemm_block {
    const void *a;
    void *c;
    acl_epilogue epilogue;
    acl_range rows, panels;
    /* What follows these panels is most likely read next: more panels, or the next layer's. */
    bool moves_on;
    const void *packed; /* the first of `panels` */
    void *scratch;
} gemm_block;

static const void *const *locate_rows(const acl_gemm_plan *plan, const gemm_block *block)
{
    const void **pointers = acl_cpu_at(block->scratch, plan->pointers_at);
    if (plan->gemm.taps) {
        acl_cpu_taps_locate(plan->gemm.taps, block->a, block->rows, pointers,
                            acl_cpu_at(block->scratch, plan->spare_at));
        return pointers;
    }
    const size_t stride = plan->gemm.groups * plan->depth;
    for (size_t row = block->rows.begin; row < block->rows.end; row++)
        pointers[row - block->rows.begin] = acl_cpu_source(plan->kernels, block->a, row * stride);
    return pointers;
}

/* Takes every panel of the block through the depth that `product` covers, which starts at `k`. */
static void multiply_depth_block(const acl_gemm_plan *plan, const gemm_block *block,
                                 acl_panel_product product, size_t k)
{
    const size_t next_k = k + product.runs * product.run_length, a_offset = product.a_offset;
    const panel first = panel_at(plan, block->panels.begin);
    acl_epilogue epilogue = block->epilogue;
    if (next_k < plan->depth)
        epilogue = acl_cpu_epilogue(acl_activation_of(ACL_ACTIVATION_NONE), epilogue.bias, NULL);
    else if (!acl_activation_is_clamp(plan->gemm.activation) && !plan->kernels->single)
        product.curve = &plan->gemm.activation;
    product.resumes = k > 0;

    panel at = first;
    const void *b =
        acl_cpu_source(plan->kernels, block->packed, k * acl_padded(plan->kernels, first.columns));
    for (size_t index = block->panels.begin; index < block->panels.end;) {
        const size_t group_end = (at.group + 1) * plan->panels_per_group;
        index = ACL_MIN(index + plan->span_panels, ACL_MIN(group_end, block->panels.end));
        const bool is_last = index == block->panels.end;
        const bool returns = is_last && (next_k < plan->depth || !block->moves_on);
        const panel after = panel_at(plan, index), next = returns ? first : after;
        const size_t next_row = !is_last ? k : next_k < plan->depth ? next_k : 0;
        const size_t corner = block->rows.begin * product.c_stride + at.column;
        product.columns = after.column - at.column;
        product.a_offset = a_offset + at.group * plan->gemm.weights.channels;
        product.b = b;
        product.next_b = b = acl_cpu_source(plan->kernels, block->packed,
                                            next.offset - first.offset +
                                                next_row * acl_padded(plan->kernels, next.columns));
        product.c = acl_cpu_result(plan->kernels, block->c, corner);
        product.epilogue = acl_epilogue_at(plan->kernels, epilogue, corner, at.column);
        plan->kernels->multiply(&product);
        at = next;
    }
}

static void multiply_block(const acl_gemm_plan *plan, const gemm_block *block)
{
    const void *const *pointers = locate_rows(plan, block);
    acl_panel_product product = {
        .rows = block->rows.end - block->rows.begin,
        .a_stride = plan->runs,
        .c_stride = acl_gemm_result_stride(&plan->gemm),
    };
    for (size_t run = 0; run < plan->runs; run += plan->block_runs) {
        product.a = pointers + run;
        product.runs = ACL_MIN(plan->block_runs, plan->runs - run);
        product.a_offset = 0;
        do { /* a product of no depth still has its epilogue */
            const size_t left = plan->run_length - product.a_offset;
            product.run_length = ACL_MIN(plan->block_run_length, left);
            multiply_depth_block(plan, block, product, run * plan->run_length + product.a_offset);
            product.a_offset += product.run_length;
        } while (product.a_offset < plan->run_length);
    }

    if (!plan->kernels->single)
        return;
    const size_t column = panel_at(plan, block->panels.begin).column;
    acl_cpu_finish(
        plan->kernels, plan->gemm.activation,
        acl_cpu_result(plan->kernels, block->c, block->rows.begin * product.c_stride + column),
        product.rows, panel_at(plan, block->panels.end).column - column, product.c_stride);
}

/* Which matrix of an operand goes into one product of the batch. */
static size_t matrix_of(const acl_gemm *gemm, size_t operand, size_t product)
{
    return gemm->batch ? (size_t)acl_broadcast_offset(gemm->batch, operand, (int64_t)product) : 0;
}

/* Parts of the rows are whole tiles. */
static acl_range rows_of(const acl_gemm_plan *plan, size_t part)
{
    const size_t tile = plan->kernels->tile_rows, rows = plan->gemm.rows;
    const acl_range tiles = acl_range_part((rows + tile - 1) / tile, plan->row_parts, part);
    return (acl_range){tiles.begin * tile, ACL_MIN(tiles.end * tile, rows)};
}

static void multiply_part(const acl_gemm_plan *plan, const acl_data *data, size_t part,
                          void *scratch)
{
    const acl_gemm *gemm = &plan->gemm;
    const size_t product = part / plan->panel_parts / plan->row_parts;
    const acl_range rows = rows_of(plan, part / plan->panel_parts % plan->row_parts);
    const acl_range panels =
        acl_range_part(plan->panels, plan->panel_parts, part % plan->panel_parts);
    const size_t a_matrix = matrix_of(gemm, ACL_GEMM_A, product);
    const size_t b_matrix = matrix_of(gemm, ACL_GEMM_B, product);
    gemm_block block = {
        .a = acl_cpu_source(plan->kernels, data->inputs[ACL_GEMM_A],
                            a_matrix * gemm->rows * plan->depth),
        .c = acl_cpu_result(plan->kernels, data->outputs[0], product * gemm->rows * gemm->columns),
        .epilogue = acl_cpu_epilogue(gemm->activation,
                                     plan->has_epilogue ? data->inputs[ACL_GEMM_BIAS] : NULL,
                                     plan->has_epilogue ? data->inputs[ACL_GEMM_RESIDUAL] : NULL),
        .scratch = scratch,
    };

    for (size_t first = panels.begin; first < panels.end; first = block.panels.end) {
        block.panels = (acl_range){first, ACL_MIN(first + plan->block_panels, panels.end)};
        if (plan->packed) {
            const size_t matrix = b_matrix * panel_at(plan, plan->panels).offset;
            block.packed =
                acl_cpu_source(plan->kernels, plan->packed, matrix + panel_at(plan, first).offset);
        } else {
            const void *b = data->inputs[ACL_GEMM_B];
            void *packed = acl_cpu_at(scratch, plan->packed_at);
            pack_panels(plan, b, b_matrix, block.panels, packed);
            block.packed = packed;
        }
        for (size_t row = rows.begin; row < rows.end; row = block.rows.end) {
            /* A short last block joins the one before it. */
            const bool is_last = rows.end - row <= plan->block_rows + plan->block_rows / 2;
            block.rows = (acl_range){row, is_last ? rows.end : row + plan->block_rows};
            block.moves_on = is_last && plan->packed;
            multiply_block(plan, &block);
        }
    }
}

static void multiply_parts(const void *context, acl_range parts, int thread)
{
    const acl_cpu_call *call = context;
    const acl_gemm_plan *plan = call->state;
    void *scratch = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    for (size_t part = parts.begin; part < parts.end; part++)
        multiply_part(plan, call->data, part, scratch);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const acl_gemm_plan *plan = state;
    const size_t parts = plan->row_parts * plan->panel_parts;
    acl_cpu_share(pool, plan->products * parts, plan->work / (double)parts, multiply_parts,
                  &(acl_cpu_call){plan, data});
}

typedef struct packing {
    const acl_gemm_plan *plan;
    const void *b;
    void *packed;
} packing;

/* The panels are counted through all the matrices. */
static void pack_some(const void *context, acl_range panels, int thread)
{
    (void)thread;
    const packing *job = context;
    const acl_gemm_plan *plan = job->plan;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const size_t matrix = index / plan->panels, within = index % plan->panels;
        const size_t offset =
            matrix * panel_at(plan, plan->panels).offset + panel_at(plan, within).offset;
        pack_panels(plan, job->b, matrix, (acl_range){within, within + 1},
                    acl_cpu_result(plan->kernels, job->packed, offset));
    }
}

static const void *pack_constant(const acl_prepare_context *context, const acl_gemm_plan *plan,
                                 const void *b)
{
    const acl_gemm *gemm = &plan->gemm;
    const size_t matrices = matrix_of(gemm, ACL_GEMM_B, plan->products - 1) + 1;
    size_t matrix_bytes = 0;
    acl_cpu_reserve(&matrix_bytes, gemm->groups * plan->depth,
                    plan->padded_columns * plan->kernels->element_bytes);
    const uint64_t form = ACL_PACK_KEY(
        "gemm", acl_cpu_form(plan->kernels, gemm->weights, gemm->columns), gemm->groups);
    const acl_reservation claim = acl_cpu_reserve_packed(context, form, matrices, matrix_bytes);
    const packing job = {plan, b, claim.packed};
    if (claim.is_new)
        acl_cpu_share(context->pool, matrices * plan->panels,
                      2.0 * (double)plan->depth * (double)plan->kernels->tile_columns, pack_some,
                      &job);
    return job.packed;
}

acl_kernel acl_gemm_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node, const acl_gemm *gemm)
{
    const void *b = acl_cpu_constant(node, ACL_GEMM_B);
    acl_gemm_plan *plan = ACL_NEW(context->arena, acl_gemm_plan);
    *plan = acl_gemm_plan_of(gemm, kernels, context->target, b != NULL);
    plan->has_epilogue = node->inputs.count > ACL_GEMM_RESIDUAL;
    plan->packed = b ? pack_constant(context, plan, b) : NULL;

    acl_kernel kernel = {
        .algorithm = acl_format(context->arena, "%sgemm %zux%zu", gemm->taps ? "indirect " : "",
                                kernels->tile_rows, kernels->tile_columns),
        .state = plan,
        .packed_operands = b ? 1U << ACL_GEMM_B : 0,
        .run = run,
    };
    acl_cpu_reserve(&kernel.scratch_bytes, (size_t)context->target->threads, plan->thread_bytes);
    return kernel;
}
