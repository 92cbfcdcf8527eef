/* trilu, of any type: each row is a run that is copied, and one that is filled. */

#include "ops/tensor/trilu.h"

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"

static void make_rows(const acl_cpu_call *call, acl_range rows)
{
    const acl_node *node = call->state;
    const acl_trilu_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t height = desc->shape[desc->rank - 2], width = desc->shape[desc->rank - 1];
    const int64_t diagonal = ACL_MIN(ACL_MAX(params->diagonal, -height), width);
    const size_t size = acl_type_size(desc->type), columns = (size_t)width;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const int64_t border = (int64_t)row % height + diagonal + !params->upper;
        const size_t left = (size_t)ACL_MIN(ACL_MAX(border, 0), width), right = columns - left;
        const size_t kept = params->upper ? left * size : 0,
                     filled = params->upper ? 0 : left * size;
        const char *x = (const char *)call->data->inputs[0] + row * columns * size;
        char *y = acl_cpu_at(call->data->outputs[0], row * columns * size);
        memcpy(y + kept, x + kept, (params->upper ? right : left) * size);
        acl_cpu_fill_cells(y + filled, &params->zero, size, params->upper ? left : right);
    }
}

acl_kernel acl_cpu_trilu(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    (void)kernels;
    const acl_desc *x = acl_node_input(node, 0);
    const size_t row_bytes = (size_t)x->shape[x->rank - 1] * acl_type_size(x->type);
    return acl_cpu_loop_kernel(context, "copied rows",
                               (acl_cpu_loop){make_rows, node,
                                              (size_t)acl_desc_span(x, 0, x->rank - 1),
                                              16 + acl_copy_work(row_bytes)});
}
