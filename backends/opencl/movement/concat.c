/* concat and split, of any type, with a launch for every eight parts. */

#include "ops/tensor/concat.h"

#include "backends/opencl/movement/copy.h"
#include "ops/registry.h"

/* As in kernels/concat.cl. */
enum { PARTS = 8 };

typedef struct layout {
    acl_cl_divisor columns;
    int32_t ends[PARTS];
    int32_t count, row_cells, first, unused;
} layout;

/* For the parts from `first` on, which start at byte `start` of a row. Returns where they end. */
static int64_t add_parts(acl_cl_launch_plan *recipe, const acl_node *node, size_t first,
                         int64_t start)
{
    const acl_concat_params *params = node->params;
    const size_t count = ACL_MIN((size_t)PARTS, params->parts - first);
    int64_t cell = acl_cl_cell_within(ACL_CL_WIDEST_CELL, params->row_bytes);
    cell = acl_cl_cell_within(cell, start);
    for (size_t i = 0; i < count; i++)
        cell = acl_cl_cell_within(cell, params->part_bytes[first + i]);

    const bool joins = node->op == &acl_op_concat;
    acl_cl_launch *launch =
        acl_cl_add_cell_launch(recipe, "cell concat", joins ? "join_parts" : "split_parts", cell);
    acl_cl_pass_buffer(launch, joins ? acl_cl_result(node, 0) : acl_cl_operand(node, 0));
    layout parts = {.row_cells = (int32_t)(params->row_bytes / cell),
                    .first = (int32_t)(start / cell)};
    int64_t columns = 0;
    for (size_t i = 0; i < PARTS; i++) {
        acl_cl_buffer part = {ACL_CL_ABSENT};
        if (i < count && params->part_bytes[first + i] > 0) {
            part = joins ? acl_cl_operand(node, first + i) : acl_cl_result(node, first + i);
            columns += params->part_bytes[first + i] / cell;
        }
        acl_cl_pass_buffer(launch, part);
        parts.ends[i] = (int32_t)columns;
    }
    parts.columns = acl_cl_divisor_of(columns);
    parts.count = (int32_t)(params->rows * columns);
    acl_cl_pass_bytes(launch, &parts, sizeof parts);
    acl_cl_spread(recipe, launch, parts.count, 1, 1);
    return start + columns * cell;
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_concat_params *params = node->params;
    int64_t start = 0;
    for (size_t first = 0; first < params->parts; first += PARTS)
        start = add_parts(recipe, node, first, start);
}

const acl_cl_algorithm acl_cl_algorithm_concat = {NULL, NULL, compose};
