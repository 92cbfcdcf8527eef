/* fully_connected, matmul and gemm_lowp, as GEMMs. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/gemm/gemm.h"
#include "ops/math/matmul.h"
#include "ops/nn/layer.h"

static acl_gemm gemm_of_fully_connected(const acl_node *node)
{
    const acl_fully_connected_params *params = node->params;
    return (acl_gemm){
        .rows = (size_t)params->rows,
        .groups = 1,
        .columns = (size_t)params->units,
        .weights = {.taps = 1,
                    .channels = (size_t)params->depth,
                    .channel_stride = (size_t)params->depth_stride,
                    .column_stride = (size_t)params->unit_stride},
        .activation = params->activation,
    };
}

static acl_gemm gemm_of_matmul(const acl_node *node)
{
    const acl_matmul_params *params = node->params;
    const acl_broadcast *batch = &params->batch;
    /* GEMMs that all share one B are one taller GEMM. */
    const bool shares_b = acl_broadcast_offset(batch, ACL_MATMUL_B, batch->count - 1) == 0;
    return (acl_gemm){
        .rows = (size_t)(shares_b ? batch->count * params->rows : params->rows),
        .groups = 1,
        .columns = (size_t)params->columns,
        .weights = {.taps = 1,
                    .channels = (size_t)params->depth,
                    .channel_stride = (size_t)params->columns,
                    .column_stride = 1},
        .batch = shares_b ? NULL : batch,
        .activation = acl_activation_of(ACL_ACTIVATION_NONE),
    };
}

acl_kernel acl_cpu_dense(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const acl_gemm gemm =
        node->op->flags & ACL_OP_LAYER ? gemm_of_fully_connected(node) : gemm_of_matmul(node);
    acl_kernel kernel;
    if (node->op->flags & ACL_OP_LAYER && acl_node_input(node, ACL_DENSE_X)->type == ACL_F32 &&
        acl_strips_prepare(context, kernels, node, &gemm, &kernel))
        return kernel;
    return acl_node_lowp(node) ? acl_gemm_int8_prepare(context, kernels, node, &gemm)
                               : acl_gemm_prepare(context, kernels, node, &gemm);
}
