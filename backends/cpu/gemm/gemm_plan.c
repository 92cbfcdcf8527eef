/* How a matrix product is cut up: into tasks for the threads, and blocks for the caches. */

#include "backends/cpu/gemm/gemm_plan.h"

/* The largest of the fewest equal pieces that are no larger than `most`. */
static size_t even_piece(size_t size, size_t most)
{
    return size > most ? acl_pieces(size, acl_pieces(size, most)) : size;
}

/* Takes the grid of tasks whose busiest thread is done first. Each task reads its own rows of A and
 * its own panels of B from afar, which favours square ones. */
acl_task_grid acl_task_grid_for(const acl_tiling *tiling, int threads)
{
    const size_t products = tiling->products, tiles = acl_pieces(tiling->rows, tiling->tile_rows);
    const size_t tasks = acl_cpu_task_count(threads, (double)products * tiling->work);
    const size_t wanted = acl_pieces(tasks, products);
    acl_task_grid grid = {1, 1};
    double best = 0;
    for (size_t row_parts = 1; row_parts <= ACL_MIN(wanted, tiles); row_parts++) {
        const size_t panel_parts = ACL_MIN(wanted / row_parts, tiling->panels);
        const double rows = (double)(acl_pieces(tiles, row_parts) * tiling->tile_rows);
        const double columns =
            (double)(acl_pieces(tiling->panels, panel_parts) * tiling->tile_columns);
        const double turns =
            (double)acl_pieces(products * row_parts * panel_parts, (size_t)threads);
        /* The extra half turn is for threads that do not keep pace. */
        const double time = (turns + 0.5) * (rows * columns + tiling->edge_cost * (rows + columns));
        if (row_parts == 1 || time <= best) {
            best = time;
            grid = (acl_task_grid){row_parts, panel_parts};
        }
    }
    return grid;
}

static void plan_tasks(acl_gemm_plan *plan, int threads, bool is_prepacked)
{
    const acl_tiling tiling = {
        .products = plan->products,
        .rows = plan->gemm.rows,
        .panels = plan->panels,
        .tile_rows = plan->kernels->tile_rows,
        .tile_columns = plan->kernels->tile_columns,
        .work = plan->work,
        .edge_cost = is_prepacked ? 8 : 16,
    };
    const acl_task_grid grid = acl_task_grid_for(&tiling, threads);
    plan->row_parts = grid.row_parts;
    plan->panel_parts = grid.panel_parts;
}

static void plan_blocks(acl_gemm_plan *plan, const acl_target *target, bool is_prepacked)
{
    enum { LEAST_DEPTH = 128, LEAST_COLUMNS = 256, MOST_TILES = 40, MOST_POINTERS = 4096 };
    const size_t tile_rows = plan->kernels->tile_rows, width = plan->kernels->tile_columns;
    const size_t l2 = target->l2_bytes / plan->kernels->element_bytes;
    /* Nothing hides the wait for a task's first span, so a large L2 does not make it longer. */
    const size_t span_size = ACL_MIN(l2 / 8, 2 * target->l1_bytes / plan->kernels->element_bytes);
    const size_t depth = ACL_MAX(plan->depth, 1), run_length = ACL_MAX(plan->run_length, 1);

    /* A single tile uses each weight once, so it streams through whole panels. So do halves,
     * whose sums would be rounded between blocks. */
    const bool streams = plan->gemm.rows <= tile_rows || plan->kernels->single;
    const size_t most_depth = streams ? depth : ACL_MAX(span_size / width, LEAST_DEPTH);
    plan->block_runs = even_piece(plan->runs, ACL_MAX(most_depth / run_length, 1));
    plan->block_run_length = (size_t)acl_round_up((int64_t)even_piece(run_length, most_depth), 4);
    const size_t block_depth = plan->block_runs * plan->block_run_length;

    const bool is_packed_for_one_tile = !is_prepacked && plan->gemm.rows <= tile_rows;
    const size_t room = is_prepacked ? 8 * l2 : l2 / 2;
    const size_t columns = is_packed_for_one_tile ? width : ACL_MAX(room / depth, LEAST_COLUMNS);
    plan->block_panels = even_piece(plan->panels, columns / ACL_MIN(width, plan->padded_columns));

    /* Parts of panels do not follow each other, so they go one at a time. */
    const size_t span = block_depth < depth ? 1 : ACL_MAX(span_size / width / depth, 1);
    plan->span_panels = even_piece(plan->block_panels, plan->gemm.rows == 1 ? SIZE_MAX : span);

    const size_t tiles = ACL_MIN(l2 / 2 / block_depth, MOST_POINTERS / plan->runs) / tile_rows;
    plan->block_rows = ACL_MAX(ACL_MIN(tiles, MOST_TILES), 1) * tile_rows;
}

static void plan_scratch(acl_gemm_plan *plan, bool is_prepacked)
{
    const size_t rows = ACL_MIN(plan->block_rows + plan->block_rows / 2, plan->gemm.rows);
    const size_t spare = plan->gemm.taps ? plan->gemm.taps->spare : 0;
    const size_t width = ACL_MIN(plan->kernels->tile_columns, plan->padded_columns);
    const size_t packed_columns = is_prepacked ? 0 : plan->block_panels * width;
    size_t *bytes = &plan->thread_bytes;
    plan->pointers_at = acl_cpu_reserve(bytes, plan->runs, rows * sizeof(void *));
    plan->spare_at = acl_cpu_reserve(bytes, spare, rows * plan->kernels->element_bytes);
    plan->packed_at =
        acl_cpu_reserve(bytes, plan->depth, packed_columns * plan->kernels->element_bytes);
}

acl_gemm_plan acl_gemm_plan_of(const acl_gemm *gemm, const acl_cpu_kernels *kernels,
                               const acl_target *target, bool is_prepacked)
{
    acl_gemm_plan plan = {
        .gemm = *gemm,
        .kernels = kernels,
        .products = gemm->batch ? (size_t)gemm->batch->count : 1,
        .depth = gemm->weights.taps * gemm->weights.channels,
        .runs = gemm->taps ? gemm->taps->runs : 1,
        .panels_per_group = acl_pieces(gemm->columns, kernels->tile_columns),
        .padded_columns = acl_padded(kernels, gemm->columns),
    };
    plan.run_length = plan.depth / plan.runs;
    plan.panels = gemm->groups * plan.panels_per_group;

    /* The arithmetic, reading B, and writing the result. */
    const double rows = (double)gemm->rows, depth = (double)plan.depth;
    const double columns = (double)gemm->groups * (double)plan.padded_columns;
    plan.work = columns * (rows * depth / ACL_MULTIPLY_ADDS_PER_ELEMENT + depth + rows);

    plan_tasks(&plan, target->threads, is_prepacked);
    plan_blocks(&plan, target, is_prepacked);
    plan_scratch(&plan, is_prepacked);
    return plan;
}
