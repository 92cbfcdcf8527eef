/* Rotary embedding, a run of rows at a time whose angles are evenly spaced. */

#include "ops/nn/rotary.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/typed_ukernels.h"

typedef struct rotary_plan {
    const acl_typed_kernels *kernels;
    const acl_rotary_params *params;
    size_t size; /* of an element */
} rotary_plan;

static void turn_rows(const acl_cpu_call *call, acl_range rows)
{
    const rotary_plan *plan = call->state;
    const acl_rotary_params *params = plan->params;
    const int last = params->rows.rank - 1;
    const size_t run = (size_t)params->rows.shape[last],
                 row_bytes = (size_t)params->size * plan->size;
    const void *const *inputs = call->data->inputs;
    for (size_t row = rows.begin; row < rows.end;) {
        const int64_t angles =
            acl_broadcast_offset(&params->rows, ACL_ROTARY_COSINES, (int64_t)row);
        const size_t at = (size_t)(angles * params->pairs) * plan->size;
        const acl_rotation job = {
            .x = (const char *)inputs[ACL_ROTARY_X] + row * row_bytes,
            .cosines = (const char *)inputs[ACL_ROTARY_COSINES] + at,
            .sines = (const char *)inputs[ACL_ROTARY_SINES] + at,
            .y = acl_cpu_at(call->data->outputs[0], row * row_bytes),
            .rows = ACL_MIN(rows.end - row, run - row % run),
            .size = (size_t)params->size,
            .pairs = (size_t)params->pairs,
            .angle_stride =
                (size_t)(params->rows.strides[ACL_ROTARY_COSINES][last] * params->pairs),
            .interleaved = params->interleaved,
        };
        plan->kernels->rotate(&job);
        row += job.rows;
    }
}

acl_kernel acl_cpu_rotary(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_rotary_params *params = node->params;
    const acl_type type = acl_node_input(node, ACL_ROTARY_X)->type;
    rotary_plan *plan = ACL_NEW(context->arena, rotary_plan);
    *plan = (rotary_plan){kernels->typed->of[type], params, acl_type_size(type)};
    return acl_cpu_loop_kernel(
        context, "turned pairs",
        (acl_cpu_loop){turn_rows, plan, (size_t)params->rows.count, 3 * (double)params->size});
}
