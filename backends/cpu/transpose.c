/* Transposition of any type, as a batch of matrices that each turn over, tile by tile.
 *
 * A matrix's rows run along the operand's last axis, and its columns along the result's. Where
 * those are one axis, it is a cell that moves whole, and the next two axes make the matrix. */

#include "ops/transpose.h"

#include <string.h>

#include "backends/cpu/algorithms.h"

/* A tile's side, in cells, and about how many bytes it holds if the matrix is thin. */
enum { SIDE = 64, TILE_BYTES = 16384 };

/* Strides are in cells. */
typedef struct axis {
    size_t extent, x_stride, y_stride;
} axis;

typedef struct transpose_plan {
    const acl_cpu_kernels *kernels;
    size_t cell_bytes;
    bool has_vector_cells; /* four bytes, and aligned to that */
    axis rows, columns;    /* of the operand: rows.y_stride and columns.x_stride are 1 */
    size_t tile_rows, tile_columns;
    int batch_rank;
    axis batch[ACL_MAX_RANK];
    size_t tiles;
} transpose_plan;

static inline __attribute__((always_inline)) void turn_cells(size_t cell_bytes, axis rows,
                                                             axis columns, const char *x, char *y)
{
    for (size_t column = 0; column < columns.extent; column++)
        for (size_t row = 0; row < rows.extent; row++)
            memcpy(y + (column * columns.y_stride + row) * cell_bytes,
                   x + (row * rows.x_stride + column) * cell_bytes, cell_bytes);
}

static void turn_tile(const transpose_plan *plan, axis rows, axis columns, const void *x, void *y)
{
    if (plan->has_vector_cells)
        plan->kernels->transpose(x, rows.x_stride, y, columns.y_stride, rows.extent,
                                 columns.extent);
    else if (plan->cell_bytes == 1)
        turn_cells(1, rows, columns, x, y);
    else if (plan->cell_bytes == 2)
        turn_cells(2, rows, columns, x, y);
    else if (plan->cell_bytes == 8)
        turn_cells(8, rows, columns, x, y);
    else
        turn_cells(plan->cell_bytes, rows, columns, x, y);
}

/* Where a tile starts, as its index is taken apart axis by axis. */
typedef struct cursor {
    size_t index, x, y;
} cursor;

/* Moves along an axis that is cut into steps, and returns what the tile has of it. */
static axis step_along(cursor *at, axis whole, size_t step)
{
    const size_t steps = acl_pieces(whole.extent, step), first = at->index % steps * step;
    at->index /= steps;
    at->x += first * whole.x_stride;
    at->y += first * whole.y_stride;
    whole.extent = ACL_MIN(step, whole.extent - first);
    return whole;
}

static void turn_tiles(const void *context, acl_range tiles, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const transpose_plan *plan = call->state;
    for (size_t tile = tiles.begin; tile < tiles.end; tile++) {
        cursor at = {tile};
        const axis rows = step_along(&at, plan->rows, plan->tile_rows);
        const axis columns = step_along(&at, plan->columns, plan->tile_columns);
        for (int i = 0; i < plan->batch_rank; i++)
            step_along(&at, plan->batch[i], 1);
        turn_tile(plan, rows, columns,
                  (const char *)call->data->inputs[0] + at.x * plan->cell_bytes,
                  (char *)call->data->outputs[0] + at.y * plan->cell_bytes);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const transpose_plan *plan = state;
    const double bytes = (double)(plan->tile_rows * plan->tile_columns * plan->cell_bytes);
    acl_cpu_share(pool, plan->tiles, bytes, turn_tiles, &(acl_cpu_call){plan, data});
}

static void plan_tiles(transpose_plan *plan)
{
    const size_t cells = ACL_MAX(TILE_BYTES / plan->cell_bytes, 1);
    const size_t rows = plan->rows.extent, columns = plan->columns.extent;
    plan->tile_rows = ACL_MIN(rows, ACL_MAX(cells / columns / SIDE, 1) * SIDE);
    plan->tile_columns = ACL_MIN(columns, ACL_MAX(cells / plan->tile_rows, 1));
    if (plan->tile_columns > SIDE && plan->tile_columns < columns)
        plan->tile_columns -= plan->tile_columns % SIDE;
    plan->tiles = acl_pieces(rows, plan->tile_rows) * acl_pieces(columns, plan->tile_columns);
    for (int i = 0; i < plan->batch_rank; i++)
        plan->tiles *= plan->batch[i].extent;
}

acl_kernel acl_cpu_transpose(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                             const acl_node *node)
{
    const acl_transpose_params *params = node->params;
    if (params->rank <= 1)
        return acl_cpu_copy(workshop, kernels, node);

    const bool keeps_last = params->strides[params->rank - 1] == 1;
    const size_t cell = keeps_last ? (size_t)params->shape[params->rank - 1] : 1;
    const int last = params->rank - (keeps_last ? 2 : 1);
    transpose_plan *plan = ACL_NEW(workshop->arena, transpose_plan);
    plan->kernels = kernels;
    plan->cell_bytes = cell * acl_type_size(acl_node_output(node, 0)->type);
    plan->has_vector_cells = cell == 1 && plan->cell_bytes == sizeof(float);

    size_t y_stride = 1;
    for (int i = last; i >= 0; i--) {
        const axis next = {(size_t)params->shape[i], (size_t)params->strides[i] / cell, y_stride};
        if (i == last)
            plan->rows = next;
        else if (next.x_stride == 1)
            plan->columns = next;
        else
            plan->batch[plan->batch_rank++] = next;
        y_stride *= next.extent;
    }
    plan_tiles(plan);
    return (acl_kernel){.algorithm = "blocked transpose", .state = plan, .run = run};
}
