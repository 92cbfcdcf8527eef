/* Transposition and the other strided copies, of any type. */

#include "backends/opencl/movement/copy.h"
#include "ops/registry.h"
#include "ops/tensor/transpose.h"

/* As in kernels/strided.cl. */
enum { CELLS_PER_ITEM = 4, TILE_SIDE = 32 };

typedef struct table_axis {
    acl_cl_divisor extent;
    int32_t x_step, y_step, unused[2];
} table_axis;

typedef struct cell_copy {
    int64_t cell_bytes, count;
    acl_strided_params copy; /* in cells */
} cell_copy;

static cell_copy in_cells(const acl_strided_params *copy, acl_type type)
{
    const int64_t size = (int64_t)acl_type_size(type);
    const int last = copy->rank - 1;
    int64_t cell = copy->strides[last] == 1 ? ACL_CL_WIDEST_CELL : size;
    cell = acl_cl_cell_within(cell, copy->start * size);
    cell = acl_cl_cell_within(cell, copy->shape[last] * size);
    for (int i = 0; i < last; i++)
        cell = acl_cl_cell_within(cell, copy->strides[i] * size);

    const int64_t elements = cell / size;
    cell_copy cells = {cell, 1, {.start = copy->start / elements}};
    for (int i = 0; i < last; i++)
        acl_strided_add(&cells.copy, copy->shape[i], copy->strides[i] / elements);
    if (last == 0 || copy->shape[last] != elements)
        acl_strided_add(&cells.copy, copy->shape[last] / elements, copy->strides[last]);
    for (int i = 0; i < cells.copy.rank; i++)
        cells.count *= cells.copy.shape[i];
    return cells;
}

/* The axis along which the operand is dense, if tiles of it and the last are worth turning over;
 * or else -1. */
static int turning_axis(const cell_copy *cells)
{
    const acl_strided_params *copy = &cells->copy;
    const int last = copy->rank - 1;
    if (cells->cell_bytes == ACL_CL_WIDEST_CELL || copy->strides[last] <= 1 ||
        copy->shape[last] < TILE_SIDE / 2)
        return -1;
    for (int i = 0; i < last; i++)
        if (copy->strides[i] == 1 && copy->shape[i] >= TILE_SIDE / 2)
            return i;
    return -1;
}

/* The table has the axes from the last to the first, but with `second` in its second row. */
static acl_cl_launch *add_copy(acl_cl_launch_plan *recipe, const char *kernel, acl_cl_buffer from,
                               acl_cl_buffer to, const cell_copy *cells, int second)
{
    const acl_strided_params *copy = &cells->copy;
    table_axis *table = ACL_NEW_ARRAY(recipe->arena, table_axis, (size_t)copy->rank);
    int64_t y_step = 1;
    for (int i = copy->rank - 1, next = 2; i >= 0; y_step *= copy->shape[i--]) {
        const int row = i == copy->rank - 1 ? 0 : i == second ? 1 : next++;
        table[row] = (table_axis){acl_cl_divisor_of(copy->shape[i]), (int32_t)copy->strides[i],
                                  (int32_t)y_step};
    }
    acl_cl_launch *launch = acl_cl_add_cell_launch(recipe, "cell copy", kernel, cells->cell_bytes);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, table, (size_t)copy->rank * sizeof *table));
    acl_cl_pass_int(launch, copy->rank);
    acl_cl_pass_int(launch, copy->start);
    return launch;
}

acl_cl_launch *acl_cl_copy_strided(acl_cl_launch_plan *recipe, acl_cl_buffer from, acl_cl_buffer to,
                                   acl_type type, const acl_strided_params *copy)
{
    const cell_copy cells = in_cells(copy, type);
    acl_cl_launch *launch = add_copy(recipe, "copy_strided", from, to, &cells, cells.copy.rank - 2);
    acl_cl_pass_int(launch, cells.count);
    acl_cl_spread(recipe, launch, acl_divide_up(cells.count, CELLS_PER_ITEM), 1, 1);
    return launch;
}

acl_cl_buffer acl_cl_rearranged(acl_cl_launch_plan *recipe, size_t operand,
                                const acl_strided_params *copy)
{
    const acl_value *value = acl_node_value(recipe->node, operand);
    const int64_t bytes = acl_desc_bytes(&value->desc);
    const acl_cl_buffer from = acl_cl_operand(recipe->node, operand);
    if (bytes == 0)
        return from;
    const bool is_constant = acl_value_is_constant(value);
    const acl_cl_buffer to =
        is_constant ? acl_cl_constant(recipe, NULL, bytes) : acl_cl_scratch(recipe, bytes);
    acl_cl_copy_strided(recipe, from, to, value->desc.type, copy)->is_set_up = is_constant;
    return to;
}

static acl_strided_params copy_of(const acl_node *node)
{
    if (node->op != &acl_op_transpose)
        return *(const acl_strided_params *)node->params;
    const acl_transpose_params *params = node->params;
    acl_strided_params copy = {0};
    if (params->rank <= 1)
        acl_strided_add(&copy, acl_desc_count(acl_node_output(node, 0)), 1);
    for (int i = 0; params->rank > 1 && i < params->rank; i++)
        acl_strided_add(&copy, params->shape[i], params->strides[i]);
    return copy;
}

static void propose_turns(const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    for (size_t group = 256; group >= 64; group /= 2)
        if (group <= gpu->max_work_group)
            acl_cl_propose(proposals, "turned group=%zu", group);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_strided_params copy = copy_of(node);
    const cell_copy cells = in_cells(&copy, acl_node_output(node, 0)->type);
    const bool turns = turning_axis(&cells) >= 0;
    if (turns && gpu->local_is_fast)
        propose_turns(gpu, proposals);
    acl_cl_propose_groups(proposals, gpu, "strided");
    if (turns && !gpu->local_is_fast)
        propose_turns(gpu, proposals);
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_strided_params copy = copy_of(node);
    const acl_type type = acl_node_output(node, 0)->type;
    const acl_cl_buffer from = acl_cl_operand(node, 0), to = acl_cl_result(node, 0);
    if (!acl_cl_is_named(recipe->configuration, "turned")) {
        acl_cl_copy_strided(recipe, from, to, type, &copy);
        return;
    }
    const cell_copy cells = in_cells(&copy, type);
    const int dense = turning_axis(&cells);
    const int64_t rows = cells.copy.shape[cells.copy.rank - 1], columns = cells.copy.shape[dense];
    const int64_t row_tiles = acl_divide_up(rows, TILE_SIDE);
    const int64_t column_tiles = acl_divide_up(columns, TILE_SIDE);
    const size_t tiles = (size_t)(cells.count / (rows * columns) * row_tiles * column_tiles);
    const size_t group = (size_t)acl_cl_option(recipe->configuration, "group", TILE_SIDE);
    acl_cl_launch *launch = add_copy(recipe, "copy_turned", from, to, &cells, dense);
    acl_cl_pass_divisor(launch, row_tiles);
    acl_cl_pass_divisor(launch, column_tiles);
    acl_cl_tile(launch, (size_t[]){tiles, 1, 1}, (size_t[]){group, 1, 1});
}

const acl_cl_algorithm acl_cl_algorithm_strided = {NULL, propose, compose};
