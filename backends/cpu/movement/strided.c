/* Transposition and the strided copies, of any type, tile by tile.
 *
 * What is dense in both tensors is a cell that moves whole. A tile has three axes of cells: `rows`
 * is the result's last axis, `columns` the one along which the operand is dense, if there is one,
 * and `layers` the last of the rest. So a tile reads and writes whole cache lines. */

#include "ops/common/strided.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "backends/cpu/movement/cells.h"
#include "ops/tensor/transpose.h"

enum {
    SIDE = 64,     /* of a transposed tile, in cells */
    SHORT_RUN = 8, /* fewer cells than this are not worth a loop of their own */
};
enum { ROWS, COLUMNS, LAYERS, TILE_RANK };

typedef struct axis {
    size_t extent;
    size_t tile;              /* how much of it a tile has */
    ptrdiff_t x_step, y_step; /* in bytes */
} axis;

typedef struct strided_plan {
    const acl_cpu_kernels *kernels;
    const acl_int8_kernels *transposes_int8; /* if the tiles are matrices of bytes to transpose */
    size_t start, cell_bytes;
    bool transposes_f32; /* the tiles are matrices of four-byte elements to transpose */
    int rank;            /* at least TILE_RANK */
    axis axes[ACL_STRIDED_RANK];
    size_t tiles, tile_bytes;
} strided_plan;

static void move_layer(const strided_plan *plan, const axis *rows, const axis *columns,
                       const void *x, void *y)
{
    if (plan->transposes_f32) {
        plan->kernels->transpose(x, (size_t)rows->x_step / sizeof(float), y,
                                 (size_t)columns->y_step / sizeof(float), rows->extent,
                                 columns->extent);
        return;
    }
    if (plan->transposes_int8 &&
        plan->transposes_int8->transpose(x, (size_t)rows->x_step, y, (size_t)columns->y_step,
                                         rows->extent, columns->extent))
        return;
    const bool along_rows = rows->extent >= ACL_MIN(SHORT_RUN, columns->extent);
    const axis *inner = along_rows ? rows : columns, *outer = along_rows ? columns : rows;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)outer->extent; i++)
        acl_cpu_move_cells((char *)y + i * outer->y_step, inner->y_step,
                           (const char *)x + i * outer->x_step, inner->x_step, plan->cell_bytes,
                           inner->extent);
}

static void move_tile(const strided_plan *plan, size_t index, const char *x, char *y)
{
    axis tile[TILE_RANK] = {0};
    for (int i = 0; i < plan->rank; i++) {
        axis part = plan->axes[i];
        const size_t pieces = acl_pieces(part.extent, part.tile);
        const size_t first = index % pieces * part.tile;
        index /= pieces;
        x += (ptrdiff_t)first * part.x_step;
        y += (ptrdiff_t)first * part.y_step;
        part.extent = ACL_MIN(part.tile, part.extent - first);
        if (i < TILE_RANK)
            tile[i] = part;
    }
    for (ptrdiff_t i = 0; i < (ptrdiff_t)tile[LAYERS].extent; i++)
        move_layer(plan, &tile[ROWS], &tile[COLUMNS], x + i * tile[LAYERS].x_step,
                   y + i * tile[LAYERS].y_step);
}

static void move_tiles(const acl_cpu_call *call, acl_range tiles)
{
    const strided_plan *plan = call->state;
    for (size_t tile = tiles.begin; tile < tiles.end; tile++)
        move_tile(plan, tile, (const char *)call->data->inputs[0] + plan->start,
                  call->data->outputs[0]);
}

/* Lists the axes from the result's last to its first. A run too long for a tile is not made a cell,
 * so that the threads can share it. */
static void plan_axes(strided_plan *plan, const acl_strided_params *copy, size_t element_bytes)
{
    int last = copy->rank - 1;
    plan->start = (size_t)copy->start * element_bytes;
    plan->cell_bytes = element_bytes;
    if (copy->strides[last] == 1 && (size_t)copy->shape[last] * element_bytes <= ACL_COPY_BYTES)
        plan->cell_bytes *= (size_t)copy->shape[last--];

    ptrdiff_t y_step = (ptrdiff_t)plan->cell_bytes;
    for (int i = last; i >= 0; i--) {
        const ptrdiff_t x_step = (ptrdiff_t)copy->strides[i] * (ptrdiff_t)element_bytes;
        plan->axes[plan->rank++] = (axis){(size_t)copy->shape[i], 1, x_step, y_step};
        y_step *= (ptrdiff_t)copy->shape[i];
    }
    while (plan->rank < TILE_RANK)
        plan->axes[plan->rank++] = (axis){1, 1, 0, 0};
}

/* Makes `columns` the axis along which the operand is dense, if the rows jump about in it. */
static bool plan_transpose(strided_plan *plan)
{
    const ptrdiff_t cell_bytes = (ptrdiff_t)plan->cell_bytes;
    if (plan->axes[ROWS].x_step <= cell_bytes)
        return false;
    for (int i = COLUMNS; i < plan->rank; i++) {
        const axis dense = plan->axes[i];
        if (dense.x_step != cell_bytes)
            continue;
        for (int k = i; k > COLUMNS; k--)
            plan->axes[k] = plan->axes[k - 1];
        plan->axes[COLUMNS] = dense;
        return true;
    }
    return false;
}

static void plan_tiles(strided_plan *plan, bool turns)
{
    axis *rows = &plan->axes[ROWS], *columns = &plan->axes[COLUMNS], *layers = &plan->axes[LAYERS];
    /* The micro-kernel of f32 blocks for L1 itself, and gains by longer runs. */
    const size_t longer = !plan->transposes_f32                                 ? 1
                          : rows->extent <= SIDE && columns->extent > 64 * SIDE ? 16
                                                                                : 4;
    const size_t cells = longer * ACL_COPY_BYTES / plan->cell_bytes;
    const size_t most_rows =
        turns ? ACL_MAX(cells / columns->extent / SIDE, ACL_MIN(longer, 2)) * SIDE : cells;
    rows->tile = ACL_MIN(rows->extent, most_rows);
    columns->tile = ACL_MIN(columns->extent, ACL_MAX(cells / rows->tile, 1));
    if (columns->tile > SIDE && columns->tile < columns->extent)
        columns->tile -= columns->tile % SIDE;
    layers->tile = ACL_MIN(layers->extent, ACL_MAX(cells / (rows->tile * columns->tile), 1));

    plan->tile_bytes = rows->tile * columns->tile * layers->tile * plan->cell_bytes;
    plan->tiles = 1;
    for (int i = 0; i < plan->rank; i++)
        plan->tiles *= acl_pieces(plan->axes[i].extent, plan->axes[i].tile);
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node, const acl_strided_params *copy)
{
    const size_t element_bytes = acl_type_size(acl_node_output(node, 0)->type);
    strided_plan *plan = ACL_NEW(context->arena, strided_plan);
    plan->kernels = kernels;
    plan_axes(plan, copy, element_bytes);
    const bool turns = plan_transpose(plan);
    plan->transposes_f32 =
        turns && element_bytes == sizeof(float) && plan->cell_bytes == element_bytes;
    if (turns && plan->cell_bytes == 1)
        plan->transposes_int8 = kernels->int8;
    plan_tiles(plan, turns);
    return acl_cpu_loop_kernel(
        context, turns ? "blocked transpose" : "strided copy",
        (acl_cpu_loop){move_tiles, plan, plan->tiles, acl_copy_work(plan->tile_bytes)});
}

acl_kernel acl_cpu_strided(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    return prepare(context, kernels, node, node->params);
}

acl_kernel acl_cpu_transpose(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                             const acl_node *node)
{
    const acl_transpose_params *params = node->params;
    if (params->rank <= 1)
        return acl_cpu_copy(context, kernels, node);
    acl_strided_params copy = {0};
    for (int i = 0; i < params->rank; i++)
        acl_strided_add(&copy, params->shape[i], params->strides[i]);
    return prepare(context, kernels, node, &copy);
}
