/* gather, of any type: each index picks a cell, which is all the axes after `axis`. */

#include "ops/tensor/gather.h"

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"

typedef struct gather_plan {
    size_t outer, extent, picks, cell_bytes;
    size_t pieces; /* of a cell, which the threads share if it is long */
    bool has_wide_indices;
} gather_plan;

TEMPLATE size_t place_of(const gather_plan *plan, const void *indices, size_t pick)
{
    const int64_t index = plan->has_wide_indices ? ((const int64_t *)indices)[pick]
                                                 : ((const int32_t *)indices)[pick];
    return (size_t)acl_index_place(index, (int64_t)plan->extent);
}

/* The plan comes by value, so that no store to the result can seem to change it. */
TEMPLATE void pick_cells(gather_plan plan, const acl_data *data, acl_range cells, size_t bytes)
{
    const void *indices = data->inputs[ACL_GATHER_INDICES];
    const char *x = data->inputs[ACL_GATHER_X];
    x += cells.begin / plan.picks * plan.extent * bytes;
    char *y = data->outputs[0];
    for (size_t cell = cells.begin, pick = cell % plan.picks; cell < cells.end; cell++) {
        memcpy(y + cell * bytes, x + place_of(&plan, indices, pick) * bytes, bytes);
        if (++pick == plan.picks) {
            pick = 0;
            x += plan.extent * bytes;
        }
    }
}

static void move_short_cells(const acl_cpu_call *call, acl_range cells)
{
    const gather_plan *plan = call->state;
    if (plan->cell_bytes == 1)
        pick_cells(*plan, call->data, cells, 1);
    else if (plan->cell_bytes == 2)
        pick_cells(*plan, call->data, cells, 2);
    else if (plan->cell_bytes == 4)
        pick_cells(*plan, call->data, cells, 4);
    else if (plan->cell_bytes == 8)
        pick_cells(*plan, call->data, cells, 8);
    else
        pick_cells(*plan, call->data, cells, plan->cell_bytes);
}

static void move_pieces(const acl_cpu_call *call, acl_range pieces)
{
    const gather_plan *plan = call->state;
    const void *const *inputs = call->data->inputs;
    for (size_t piece = pieces.begin; piece < pieces.end; piece++) {
        const size_t cell = piece / plan->pieces, skipped = piece % plan->pieces * ACL_COPY_BYTES;
        const size_t source = cell / plan->picks * plan->extent +
                              place_of(plan, inputs[ACL_GATHER_INDICES], cell % plan->picks);
        memcpy((char *)call->data->outputs[0] + cell * plan->cell_bytes + skipped,
               (const char *)inputs[ACL_GATHER_X] + source * plan->cell_bytes + skipped,
               ACL_MIN(plan->cell_bytes - skipped, ACL_COPY_BYTES));
    }
}

acl_kernel acl_cpu_gather(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    if (acl_cpu_gathers_from_strips(node))
        return acl_cpu_gather_from_strips(context, kernels, node);
    const acl_gather_params *params = node->params;
    const size_t cell_bytes = (size_t)params->inner * acl_type_size(acl_node_output(node, 0)->type);
    gather_plan *plan = ACL_NEW(context->arena, gather_plan);
    *plan = (gather_plan){
        .outer = (size_t)params->outer,
        .extent = (size_t)params->extent,
        .picks = (size_t)params->picks,
        .cell_bytes = cell_bytes,
        .pieces = acl_pieces(cell_bytes, ACL_COPY_BYTES),
        .has_wide_indices = acl_node_input(node, ACL_GATHER_INDICES)->type == ACL_I64,
    };
    const acl_cpu_loop loop = {plan->pieces > 1 ? move_pieces : move_short_cells, plan,
                               plan->outer * plan->picks * plan->pieces,
                               1 + acl_copy_work(cell_bytes / plan->pieces)};
    return acl_cpu_loop_kernel(context, plan->pieces > 1 ? "gathered pieces" : "gathered cells",
                               loop);
}
