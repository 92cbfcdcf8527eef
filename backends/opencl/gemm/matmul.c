/* The operators that the GEMM family serves: fully_connected, matmul and transpose_1xw. */

#include <math.h>

#include "backends/opencl/gemm/gemm.h"
#include "graph/check.h"
#include "ops/math/matmul.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "ops/tensor/transpose.h"

static const acl_broadcast one_product = {.rank = 1, .count = 1, .shape = {1}};

/* Both operators start with their two sides. */
static acl_cl_gemm product_of(const acl_node *node, int64_t m, int64_t n, int64_t k)
{
    return (acl_cl_gemm){
        .type = acl_node_output(node, 0)->type,
        .m = m,
        .n = n,
        .k = k,
        .batch = one_product,
        .lhs = acl_cl_operand(node, 0),
        .rhs = acl_cl_operand(node, 1),
        .result = acl_cl_result(node, 0),
        .lhs_is_constant = acl_value_is_constant(acl_node_value(node, 0)),
        .rhs_is_constant = acl_value_is_constant(acl_node_value(node, 1)),
        .alpha = 1,
        .beta = 1,
        .activation = {ACL_ACTIVATION_NONE, -INFINITY, INFINITY},
    };
}

static acl_cl_gemm of_fully_connected(const acl_node *node)
{
    const acl_fully_connected_params *params = node->params;
    acl_cl_gemm gemm = product_of(node, params->rows, params->units, params->depth);
    gemm.rhs_is_n_by_k = params->unit_axis == 0;
    gemm.bias = acl_cl_operand(node, ACL_DENSE_BIAS);
    gemm.residual = acl_cl_operand(node, ACL_DENSE_RESIDUAL);
    gemm.activation = params->activation;
    return gemm;
}

static acl_cl_gemm of_matmul(const acl_node *node)
{
    const acl_matmul_params *params = node->params;
    acl_cl_gemm gemm = product_of(node, params->rows, params->columns, params->depth);
    gemm.rhs_is_n_by_k = gemm.n == 1; /* a column is a row too, and is read faster as one */
    if (params->batch.rank == 1 && params->batch.strides[ACL_MATMUL_B][0] == 0)
        gemm.m *= params->batch.count; /* one RHS for all: the batch is only more rows */
    else
        gemm.batch = params->batch;
    return gemm;
}

static acl_cl_gemm gemm_of(const acl_node *node)
{
    return node->op == &acl_op_matmul ? of_matmul(node) : of_fully_connected(node);
}

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    return acl_cl_unless_floats(node, node->inputs.count);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    if (acl_node_is_empty(node)) {
        acl_cl_propose(proposals, "empty");
        return;
    }
    const acl_cl_gemm gemm = gemm_of(node);
    acl_cl_gemm_propose(&gemm, gpu, proposals);
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_cl_gemm gemm = gemm_of(node);
    acl_cl_gemm_compose(recipe, &gemm);
}

const acl_cl_algorithm acl_cl_algorithm_gemm = {refusal, propose, compose};

/* The RHS reshape, with blocks one deep and one to a strip. */
static void compose_1xw(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    const acl_cl_side side = {.matrices = 1, .lines = x->shape[1], .depth = x->shape[0]};
    const acl_cl_blocking blocking = {
        .lines = acl_1xw_block(x->type), .k0 = 1, .blocks_in_strip = 1};
    acl_cl_add_reshape(recipe, x->type, side, blocking, acl_cl_operand(node, 0),
                       acl_cl_result(node, 0));
}

const acl_cl_algorithm acl_cl_algorithm_transpose_1xw = {NULL, NULL, compose_1xw};
