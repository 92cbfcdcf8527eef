/* The blocked GEMM driver, for every acl_gemm_config. Its loops, from the outside in:
 *
 *   a task           a rectangle of the result, for one thread
 *   a column block   panels of B that stay in the last-level cache, or in L2 if the task packs them
 *   a row block      rows of A that stay in L2; they are located, or packed, once
 *   a depth block    the whole depth, unless a single panel would crowd L2
 *   a span           one call of the micro-kernel, whose panels stay in L2 while it prefetches the
 *                    next span's
 *
 * A sum takes its terms in one fixed order, so no blocking changes its result. */

#include "backends/cpu/gemm/gemm.h"

#include "base/text.h"

/* The largest of the fewest equal pieces that are no larger than `most`. */
static size_t even_piece(size_t size, size_t most)
{
    return size > most ? acl_pieces(size, acl_pieces(size, most)) : size;
}

/* Takes the grid of tasks whose busiest thread is done first. Each task reads its own rows of A and
 * its own panels of B from afar, which favours square ones. */
void acl_gemm_choose_grid(acl_gemm_grid *grid, const acl_gemm_config *config, int threads)
{
    const size_t count = grid->count, tiles = acl_pieces(grid->rows, config->tile_rows);
    const size_t tasks = acl_cpu_task_count(threads, (double)count * grid->work);
    const size_t wanted = acl_pieces(tasks, count);
    grid->row_parts = grid->panel_parts = 1;
    double best = 0;
    for (size_t row_parts = 1; row_parts <= ACL_MIN(wanted, tiles); row_parts++) {
        const size_t panel_parts = ACL_MIN(wanted / row_parts, grid->panels);
        const double rows = (double)(acl_pieces(tiles, row_parts) * config->tile_rows);
        const double columns =
            (double)(acl_pieces(grid->panels, panel_parts) * config->tile_columns);
        const double turns = (double)acl_pieces(count * row_parts * panel_parts, (size_t)threads);
        /* The extra half turn is for threads that do not keep pace. */
        const double time = (turns + 0.5) * (rows * columns + grid->edge_cost * (rows + columns));
        if (row_parts == 1 || time <= best) {
            best = time;
            grid->row_parts = row_parts;
            grid->panel_parts = panel_parts;
        }
    }
}

static bool reads_packed_a(const acl_gemm_plan *plan)
{
    return plan->stages && (plan->stages->pack_a || plan->stages->has_packed_a);
}

static void plan_panels(acl_gemm_plan *plan)
{
    const acl_gemm *gemm = &plan->gemm;
    const acl_gemm_config *config = plan->config;
    plan->depth = gemm->weights.taps * gemm->weights.channels;
    const size_t packed_depth = acl_pieces(plan->depth, config->depth_group) * config->depth_group;
    plan->runs = gemm->indirection && !config->pack_a ? gemm->indirection->runs : 1;
    plan->run_length = packed_depth / plan->runs;
    plan->group_panels = acl_pieces(gemm->columns, config->tile_columns);
    plan->panels = gemm->groups * plan->group_panels;
    plan->padded_columns = acl_pieces(gemm->columns, config->lanes) * config->lanes;
    if (plan->column_bytes == 0)
        plan->column_bytes = config->header_bytes + packed_depth * acl_type_size(config->b_type);
    acl_cpu_reserve(&plan->matrix_bytes, gemm->groups * plan->padded_columns, plan->column_bytes);
    plan->matrices = acl_gemm_matrix(gemm, ACL_GEMM_B, acl_gemm_batch_count(gemm) - 1) + 1;
}

static void plan_tasks(acl_gemm_plan *plan, int threads, bool tasks_pack_b)
{
    const acl_gemm *gemm = &plan->gemm;
    plan->group_parts = plan->config->pack_a ? gemm->groups : 1;
    const size_t groups = gemm->groups / plan->group_parts;

    /* The arithmetic, reading B, and writing the result. Integers take half as long. */
    const double rows = (double)gemm->rows, depth = (double)plan->depth;
    const double work = (double)groups * (double)plan->padded_columns *
                        (rows * depth / ACL_MULTIPLY_ADDS_PER_ELEMENT + depth + rows);
    plan->grid = (acl_gemm_grid){
        .count = plan->group_parts * acl_gemm_batch_count(gemm),
        .rows = gemm->rows,
        .panels = groups * plan->group_panels,
        .work = plan->config->sum_type == ACL_I32 ? work / 2 : work,
        .edge_cost = tasks_pack_b ? 16 : 8,
    };
    acl_gemm_choose_grid(&plan->grid, plan->config, threads);
}

/* A block that has been packed meets all the panels, one at a time, in their whole depth. */
static void plan_packed_blocks(acl_gemm_plan *plan, const acl_target *target)
{
    enum { MOST_TILES = 24 };
    const acl_gemm_config *config = plan->config;
    const size_t row_bytes = ACL_MAX(plan->run_length, 1) * acl_type_size(config->a_type);
    const size_t tiles = target->l2_bytes / 2 / row_bytes / config->tile_rows;
    plan->block_rows = ACL_MAX(ACL_MIN(tiles, MOST_TILES), 1) * config->tile_rows;
    plan->most_block_rows = plan->block_rows;
    plan->block_panels = plan->panels;
    plan->span_panels = plan->block_runs = 1;
    plan->block_run_length = plan->run_length;
}

static void plan_indirect_blocks(acl_gemm_plan *plan, const acl_target *target, bool tasks_pack_b)
{
    enum { LEAST_DEPTH = 128, LEAST_COLUMNS = 256, MOST_TILES = 40, MOST_POINTERS = 4096 };
    const size_t tile_rows = plan->config->tile_rows, width = plan->config->tile_columns;
    const size_t size = acl_type_size(plan->config->b_type), l2 = target->l2_bytes / size;
    /* Nothing hides the wait for a task's first span, so a large L2 does not make it longer. */
    const size_t span_size = plan->gemm.span_bytes ? plan->gemm.span_bytes / size
                                                   : ACL_MIN(l2 / 8, 2 * target->l1_bytes / size);
    const size_t depth = ACL_MAX(plan->depth, 1), run_length = ACL_MAX(plan->run_length, 1);

    /* A single tile uses each weight once, so it streams through whole panels. */
    const bool is_one_tile = plan->gemm.rows <= tile_rows;
    const size_t most_depth = is_one_tile || !plan->config->can_accumulate
                                  ? depth
                                  : ACL_MAX(span_size / width, LEAST_DEPTH);
    plan->block_runs = even_piece(plan->runs, ACL_MAX(most_depth / run_length, 1));
    plan->block_run_length = (size_t)acl_round_up((int64_t)even_piece(run_length, most_depth), 4);
    const size_t block_depth = ACL_MAX(plan->block_runs * plan->block_run_length, 1);

    const size_t panel_columns = ACL_MIN(width, plan->padded_columns);
    const size_t room = tasks_pack_b ? l2 / 2 : 8 * l2;
    const size_t columns =
        tasks_pack_b && is_one_tile ? width : ACL_MAX(room / depth, LEAST_COLUMNS);
    plan->block_panels = even_piece(plan->panels, columns / panel_columns);

    /* Parts of panels do not follow each other, so they go one at a time. */
    const size_t span = block_depth < depth ? 1 : ACL_MAX(span_size / width / depth, 1);
    plan->span_panels = even_piece(plan->block_panels, plan->gemm.rows == 1 ? SIZE_MAX : span);

    const size_t tiles = ACL_MIN(l2 / 2 / block_depth, MOST_POINTERS / plan->runs) / tile_rows;
    plan->block_rows = ACL_MAX(ACL_MIN(tiles, MOST_TILES), 1) * tile_rows;
    /* A short last block joins the one before it. */
    plan->most_block_rows = plan->block_rows + plan->block_rows / 2;

    acl_gemm_reserve_rows(plan, ACL_MIN(plan->most_block_rows, plan->gemm.rows),
                          &plan->thread_bytes);
    if (tasks_pack_b)
        plan->packed_b_at = acl_cpu_reserve(&plan->thread_bytes, plan->column_bytes,
                                            plan->block_panels * panel_columns);
}

void acl_gemm_plan_blocks(acl_gemm_plan *plan, const acl_target *target, bool tasks_pack_b)
{
    acl_gemm *gemm = &plan->gemm;
    if (!plan->config) {
        plan->config = plan->kernels->gemm;
        plan->a_size = acl_type_size(plan->config->a_type);
        plan->b_size = acl_type_size(plan->config->b_type);
        plan->c_size = acl_type_size(plan->config->c_type);
    }
    plan_panels(plan);
    gemm->a_stride = gemm->a_stride ? gemm->a_stride : gemm->groups * plan->depth;
    gemm->c_stride = gemm->c_stride ? gemm->c_stride : gemm->groups * gemm->columns;
    plan_tasks(plan, target->threads, tasks_pack_b);
    if (reads_packed_a(plan))
        plan_packed_blocks(plan, target);
    else
        plan_indirect_blocks(plan, target, tasks_pack_b);
}

typedef struct panel {
    size_t group;
    size_t column, columns; /* in the result */
    size_t offset;          /* in bytes, within a matrix of packed B */
} panel;

/* The one past the last has an offset and a column too. */
static panel panel_at(const acl_gemm_plan *plan, size_t index)
{
    const size_t width = plan->config->tile_columns, columns = plan->gemm.columns;
    const size_t group =
        plan->gemm.groups > 1 || index == plan->panels ? index / plan->group_panels : 0;
    const size_t within = (index - group * plan->group_panels) * width;
    return (panel){group, group * columns + within, ACL_MIN(width, columns - within),
                   (group * plan->padded_columns + within) * plan->column_bytes};
}

void acl_gemm_pack_panels(const acl_gemm_job *job, size_t matrix, acl_range panels, void *packed)
{
    const acl_gemm_plan *plan = job->plan;
    const acl_weight_layout *layout = &plan->gemm.weights;
    const size_t first_offset = panel_at(plan, panels.begin).offset;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const panel at = panel_at(plan, index);
        const size_t start =
            matrix * plan->depth * plan->gemm.columns + at.column * layout->column_stride;
        const acl_gemm_columns columns = {
            plan->depth > 0 ? (const char *)job->b + start * plan->b_size : NULL, layout,
            at.columns};
        void *to = acl_cpu_at(packed, at.offset - first_offset);
        if (plan->stages)
            plan->stages->pack_b(job, columns, at.column, to);
        else
            plan->config->pack_b(&columns, to);
    }
}

typedef struct packing {
    const acl_gemm_job *job;
    char *packed;
} packing;

/* The panels are counted through all the matrices. */
static void pack_some(const void *context, acl_range panels, int thread)
{
    (void)thread;
    const packing *self = context;
    const acl_gemm_plan *plan = self->job->plan;
    for (size_t index = panels.begin; index < panels.end; index++) {
        const size_t matrix = index / plan->panels, within = index % plan->panels;
        const size_t offset = matrix * plan->matrix_bytes + panel_at(plan, within).offset;
        acl_gemm_pack_panels(self->job, matrix, (acl_range){within, within + 1},
                             self->packed + offset);
    }
}

void acl_gemm_pack(const acl_gemm_job *job, acl_pool *pool, void *packed)
{
    const acl_gemm_plan *plan = job->plan;
    const double work = 2.0 * (double)plan->depth * (double)plan->config->tile_columns;
    acl_cpu_share(pool, plan->matrices * plan->panels, work, pack_some, &(packing){job, packed});
}

acl_reservation acl_gemm_reserve_b(const acl_prepare_context *context, const acl_gemm_plan *plan,
                                   uint64_t stage_key)
{
    const acl_gemm *gemm = &plan->gemm;
    const uint64_t key = ACL_HASH_WORDS(
        acl_cpu_pack_key(plan->config, gemm->weights, gemm->columns), gemm->groups, stage_key);
    return acl_cpu_reserve_packed(context, key, plan->matrices, plan->matrix_bytes);
}

void acl_gemm_pack_constant(const acl_prepare_context *context, const acl_node *node,
                            acl_gemm_plan *plan)
{
    const acl_reservation entry = acl_gemm_reserve_b(context, plan, 0);
    if (entry.is_new)
        acl_gemm_pack(&(acl_gemm_job){plan, .b = acl_cpu_constant(context, node, ACL_GEMM_B)},
                      context->pool, entry.packed);
    plan->packed_b = entry.packed;
}

size_t acl_gemm_reserve_rows(const acl_gemm_plan *plan, size_t rows, size_t *bytes)
{
    const size_t spare = plan->gemm.indirection ? plan->gemm.indirection->spare * plan->a_size : 0;
    return acl_cpu_reserve(bytes, rows, plan->runs * sizeof(void *) + spare);
}

const void *const *acl_gemm_locate_rows(const acl_gemm_plan *plan, const void *a, acl_range rows,
                                        void *room)
{
    const void **pointers = room;
    const size_t count = rows.end - rows.begin, step = plan->gemm.a_stride * plan->a_size;
    if (plan->gemm.indirection)
        acl_indirection_fill(plan->gemm.indirection, a, rows, pointers,
                             (void *)(pointers + count * plan->runs));
    else
        for (size_t i = 0; i < count; i++)
            pointers[i] = (const char *)a + (rows.begin + i) * step;
    return pointers;
}

/* Where a panel's row `k` is. Only panels without a header are cut into depth blocks. */
static size_t row_offset(const acl_gemm_plan *plan, panel at, size_t k)
{
    const size_t lanes = plan->config->lanes;
    return at.offset + k * ((at.columns + lanes - 1) & ~(lanes - 1)) * plan->b_size;
}

/* Takes every panel of the block through the depth that `args` covers, which starts at `k`. */
static void run_depth_block(const acl_gemm_block *block, acl_gemm_args args, size_t k)
{
    const acl_gemm_plan *plan = block->job->plan;
    const size_t next_k = k + args.runs * args.run_length, a_offset = args.a_offset;
    const bool is_whole = next_k == plan->runs * block->run_length;
    acl_epilogue epilogue = block->job->epilogue;
    if (!is_whole)
        epilogue = (acl_epilogue){epilogue.bias, NULL, -INFINITY, INFINITY};
    else if (!acl_activation_is_clamp(plan->gemm.activation) && plan->config->can_accumulate)
        args.activation = &plan->gemm.activation;
    args.accumulates = k > 0;

    /* Panels whose ends are left out do not follow each other. */
    const size_t span = block->run_length < plan->run_length ? 1 : plan->span_panels;
    const panel first = panel_at(plan, block->panels.begin);
    const char *packed = block->packed_b;
    args.next_b = packed + (row_offset(plan, first, k) - first.offset);
    panel at = first;
    for (size_t index = block->panels.begin; index < block->panels.end;) {
        const size_t group_end = (at.group + 1) * plan->group_panels;
        index = ACL_MIN(index + span, ACL_MIN(group_end, block->panels.end));
        const bool is_last = index == block->panels.end;
        const bool returns = is_last && !(is_whole && block->moves_on);
        const panel after = panel_at(plan, index), next = returns ? first : after;
        const size_t next_row = !is_last ? k : is_whole ? 0 : next_k;
        const size_t corner = block->c_start + block->rows.begin * plan->gemm.c_stride + at.column;
        args.columns = after.column - at.column;
        args.b = args.next_b;
        args.next_b = packed + (row_offset(plan, next, next_row) - first.offset);
        if (!reads_packed_a(plan)) {
            args.a_offset = a_offset + at.group * plan->gemm.weights.channels;
            args.c = acl_cpu_at(block->job->c, corner * plan->c_size);
            args.epilogue = acl_epilogue_at(plan->kernels, epilogue, corner, at.column);
        }
        if (plan->stages)
            plan->stages->ukernel(block, &args, at.column, corner);
        else
            plan->config->ukernel(&args);
        at = next;
    }
}

void acl_gemm_run_block(const acl_gemm_block *block)
{
    const acl_gemm_job *job = block->job;
    const acl_gemm_plan *plan = job->plan;
    acl_gemm_args args = {
        .rows = block->rows.end - block->rows.begin,
        .a_stride = plan->runs,
        .runs = plan->runs,
        .run_length = block->run_length,
        .c_stride = plan->gemm.c_stride,
    };
    if (reads_packed_a(plan)) {
        if (plan->stages->pack_a)
            plan->stages->pack_a(block, block->panels.begin / plan->group_panels, &args);
        run_depth_block(block, args, 0);
        return;
    }

    const void *const *pointers = acl_gemm_locate_rows(
        plan, (const char *)job->a + block->a_start * plan->a_size, block->rows, block->scratch);
    for (size_t run = 0; run < plan->runs; run += plan->block_runs) {
        args.a = pointers + run;
        args.runs = ACL_MIN(plan->block_runs, plan->runs - run);
        args.a_offset = 0;
        do { /* a GEMM of no depth still has its epilogue */
            args.run_length = ACL_MIN(plan->block_run_length, block->run_length - args.a_offset);
            run_depth_block(block, args, run * block->run_length + args.a_offset);
            args.a_offset += args.run_length;
        } while (args.a_offset < block->run_length);
    }
    if (plan->config->can_accumulate)
        return;
    const size_t column = panel_at(plan, block->panels.begin).column;
    const size_t corner = block->c_start + block->rows.begin * args.c_stride + column;
    acl_cpu_activate_results(plan->kernels, plan->gemm.activation,
                             acl_cpu_at(job->c, corner * plan->c_size), args.rows,
                             panel_at(plan, block->panels.end).column - column, args.c_stride);
}

/* Finds the block's panels in packed B, or else packs them into the thread's scratch. */
static const void *packed_panels(const acl_gemm_block *block, size_t matrix)
{
    const acl_gemm_plan *plan = block->job->plan;
    const size_t start = panel_at(plan, block->panels.begin).offset;
    if (block->job->packed_b)
        return (const char *)block->job->packed_b + matrix * plan->matrix_bytes + start;
    void *packed = acl_cpu_at(block->scratch, plan->packed_b_at);
    acl_gemm_pack_panels(block->job, matrix, block->panels, packed);
    return packed;
}

/* Tasks are counted through the batch, the group parts, the row parts and the panel parts. */
static void run_task(const acl_gemm_job *job, size_t task, void *scratch)
{
    const acl_gemm_plan *plan = job->plan;
    const acl_gemm *gemm = &plan->gemm;
    const acl_gemm_grid *grid = &plan->grid;
    const size_t band = task / grid->panel_parts, index = band / grid->row_parts;
    const size_t item = index / plan->group_parts,
                 skipped = index % plan->group_parts * grid->panels;
    const size_t tile = plan->config->tile_rows;
    const acl_range tiles =
        acl_range_part(acl_pieces(gemm->rows, tile), grid->row_parts, band % grid->row_parts);
    const acl_range panels =
        acl_range_part(grid->panels, grid->panel_parts, task % grid->panel_parts);
    const size_t end_row = ACL_MIN(tiles.end * tile, gemm->rows), end_panel = skipped + panels.end;
    acl_gemm_block block = {
        .job = job,
        .run_length = plan->run_length,
        .scratch = scratch,
        .a_start = acl_gemm_matrix(gemm, ACL_GEMM_A, item) * gemm->rows * plan->depth,
        .c_start = item * gemm->rows * gemm->columns,
    };
    for (size_t first = skipped + panels.begin; first < end_panel; first = block.panels.end) {
        block.panels = (acl_range){first, ACL_MIN(first + plan->block_panels, end_panel)};
        block.packed_b = packed_panels(&block, acl_gemm_matrix(gemm, ACL_GEMM_B, item));
        for (size_t row = tiles.begin * tile; row < end_row; row = block.rows.end) {
            const bool is_last = end_row - row <= plan->most_block_rows;
            block.rows = (acl_range){row, is_last ? end_row : row + plan->block_rows};
            block.moves_on = is_last && job->packed_b;
            acl_gemm_run_block(&block);
        }
    }
}

static void run_tasks(const void *context, acl_range tasks, int thread)
{
    const acl_gemm_job *job = context;
    acl_gemm_enter(job->plan->config);
    for (size_t task = tasks.begin; task < tasks.end; task++)
        run_task(job, task, acl_cpu_at(job->scratch, (size_t)thread * job->plan->thread_bytes));
    acl_gemm_leave(job->plan->config);
}

void acl_gemm_run(const acl_gemm_job *job, acl_pool *pool)
{
    const acl_gemm_grid *grid = &job->plan->grid;
    const size_t parts = grid->row_parts * grid->panel_parts;
    acl_cpu_share(pool, grid->count * parts, grid->work / (double)parts, run_tasks, job);
}

const char *acl_gemm_name(const acl_prepare_context *context, const acl_gemm_plan *plan)
{
    const acl_gemm_config *config = plan->config;
    const char *kind = config->instruction      ? config->instruction
                       : plan->gemm.indirection ? "indirect"
                                                : "";
    return acl_cpu_name(context, "%s%sgemm %zux%zu", kind, kind[0] ? " " : "", config->tile_rows,
                        config->tile_columns);
}

typedef struct float_plan {
    acl_gemm_plan gemm;
    bool has_epilogue;
} float_plan;

static void run_floats(const void *state, const acl_data *data, acl_pool *pool)
{
    const float_plan *plan = state;
    const void *const *inputs = data->inputs;
    const acl_gemm_job job = {
        .plan = &plan->gemm,
        .a = inputs[ACL_GEMM_A],
        .b = inputs[ACL_GEMM_B],
        .packed_b = plan->gemm.packed_b,
        .c = data->outputs[0],
        .scratch = data->scratch,
        .epilogue = acl_cpu_epilogue(plan->gemm.gemm.activation,
                                     plan->has_epilogue ? inputs[ACL_GEMM_BIAS] : NULL,
                                     plan->has_epilogue ? inputs[ACL_GEMM_RESIDUAL] : NULL),
    };
    acl_gemm_run(&job, pool);
}

acl_kernel acl_gemm_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node, const acl_gemm *gemm)
{
    const bool is_constant = acl_cpu_is_constant(node, ACL_GEMM_B);
    float_plan *whole = ACL_NEW(context->arena, float_plan);
    *whole = (float_plan){{*gemm, kernels}, node->inputs.count > ACL_GEMM_RESIDUAL};
    acl_gemm_plan *plan = &whole->gemm;
    acl_gemm_plan_blocks(plan, context->target, !is_constant);
    if (is_constant)
        acl_gemm_pack_constant(context, node, plan);
    return (acl_kernel){
        .algorithm = acl_gemm_name(context, plan),
        .state = whole,
        .scratch_bytes = acl_cpu_thread_scratch(context, plan->thread_bytes),
        .packed_operands = is_constant ? 1U << ACL_GEMM_B : 0,
        .run = run_floats,
    };
}
