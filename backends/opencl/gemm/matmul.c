/* fully_connected, matmul and gemm_lowp as float or int8 GEMMs, and transpose_1xw. */

#include "ops/math/matmul.h"
#include "backends/opencl/common/arguments.h"
#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/gemm/int8_gemm.h"
#include "graph/check.h"
#include "ops/common/movement.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "ops/tensor/transpose.h"
#include <math.h>

/* With one RHS for the whole batch, the batch is only more rows. */
static bool shares_rhs(const acl_matmul_params *params)
{
    return params->batch.rank == 1 && params->batch.strides[ACL_MATMUL_B][0] == 0;
}

/* Both operators start with their two sides. */
static acl_cl_gemm plain_gemm(const acl_node *node, int64_t m, int64_t n, int64_t k)
{
    return (acl_cl_gemm){
        .type = acl_node_output(node, 0)->type,
        .m = m,
        .n = n,
        .k = k,
        .batch = ACL_CL_NO_BATCH,
        .lhs = acl_cl_operand(node, 0),
        .rhs = acl_cl_operand(node, 1),
        .result = acl_cl_result(node, 0),
        .lhs_is_constant = acl_value_is_constant(acl_node_value(node, 0)),
        .rhs_is_constant = acl_value_is_constant(acl_node_value(node, 1)),
        .rhs_varies = acl_node_value(node, 1)->shape_varies,
        .alpha = 1,
        .beta = 1,
        .activation = {ACL_ACTIVATION_NONE, -INFINITY, INFINITY},
    };
}

static acl_cl_gemm of_fully_connected(const acl_node *node)
{
    const acl_fully_connected_params *params = node->params;
    acl_cl_gemm gemm = plain_gemm(node, params->rows, params->units, params->depth);
    gemm.rhs_is_n_by_k = params->unit_axis == 0;
    gemm.bias = acl_cl_operand(node, ACL_DENSE_BIAS);
    gemm.residual = acl_cl_operand(node, ACL_DENSE_RESIDUAL);
    gemm.activation = params->activation;
    return gemm;
}

static acl_cl_gemm of_matmul(const acl_node *node)
{
    const acl_matmul_params *params = node->params;
    acl_cl_gemm gemm = plain_gemm(node, params->rows, params->columns, params->depth);
    gemm.rhs_is_n_by_k = gemm.n == 1; /* a column is a row too, and is read faster as one */
    if (shares_rhs(params))
        gemm.m *= params->batch.count;
    else
        gemm.batch = params->batch;
    return gemm;
}

static acl_cl_gemm gemm_of(const acl_node *node)
{
    return node->op == &acl_op_matmul ? of_matmul(node) : of_fully_connected(node);
}

/* ---- f64 and plain integers, which have one kernel ---- */

static bool is_in_64_bits(const acl_node *node)
{
    return acl_cl_number_size(acl_node_output(node, 0)->type) == sizeof(int64_t);
}

static void compose_in_64_bits(acl_cl_launch_plan *plan, const acl_cl_gemm *gemm)
{
    enum { SIDE = 4 }; /* as in gemm_numbers.cl */
    acl_cl_launch *launch = acl_cl_add_number_launch(
        plan, "activation walk types number gemm_numbers", "gemm_numbers", gemm->type);
    acl_cl_pass_broadcast(launch, plan->node, &gemm->batch, ACL_MATMUL_A);
    acl_cl_pass_broadcast(launch, plan->node, &gemm->batch, ACL_MATMUL_B);
    acl_cl_pass_buffer(launch, gemm->bias);
    acl_cl_pass_buffer(launch, gemm->residual);
    acl_cl_pass_buffer(launch, gemm->result);
    ACL_CL_PASS_INTS(launch, gemm->m, gemm->n, gemm->k, gemm->batch.count);
    acl_cl_pass_int(launch, gemm->rhs_is_n_by_k);
    acl_cl_pass_activation(launch, gemm->activation);
    acl_cl_gemm_spread(plan, launch, 16, acl_divide_up(gemm->n, SIDE), acl_divide_up(gemm->m, SIDE),
                       gemm->batch.count);
}

/* ---- Those, f32 and f16 ---- */

static const char *refusal(const acl_node *node)
{
    const acl_type type = acl_node_output(node, 0)->type;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i) && acl_node_input(node, i)->type != type)
            return "it needs the operands and the result to be of one type";
    return NULL;
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    if (acl_node_is_empty(node)) {
        acl_cl_propose(proposals, "empty");
        return;
    }
    const acl_cl_gemm gemm = gemm_of(node);
    if (is_in_64_bits(node))
        acl_cl_propose_groups(proposals, gpu, "plain");
    else
        acl_cl_gemm_propose(&gemm, gpu, proposals);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    acl_cl_gemm gemm = gemm_of(node);
    if (plan->is_general && gemm.rhs_varies && node->op == &acl_op_matmul)
        gemm.rhs_is_n_by_k = false; /* it may not stay a column */
    if (is_in_64_bits(node))
        compose_in_64_bits(plan, &gemm);
    else
        acl_cl_gemm_compose(plan, &gemm);
}

static void propose_spares(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                           acl_cl_proposals *proposals)
{
    const acl_cl_gemm gemm = gemm_of(node);
    if (!is_in_64_bits(node))
        acl_cl_gemm_propose_spares(&gemm, gpu, compiled, proposals);
}

ACL_CL_ALGORITHM_WITH_SPARES(matmul, refusal, propose, compose, propose_spares);

/* ---- int8 ---- */

static acl_cl_int8_gemm int8_matrices(int64_t rows, int64_t depth, int64_t columns)
{
    return (acl_cl_int8_gemm){
        .window = acl_cl_matrix_window(rows, depth),
        .channels = depth,
        .columns = columns,
        .groups = 1,
        .batch = ACL_CL_NO_BATCH,
        .b_strides = {.matrix = depth * columns, .channel = columns, .column = 1},
    };
}

static acl_cl_int8_gemm int8_gemm_of(const acl_node *node)
{
    if (node->op == &acl_op_fully_connected) {
        const acl_fully_connected_params *params = node->params;
        acl_cl_int8_gemm gemm = int8_matrices(params->rows, params->depth, params->units);
        gemm.b_strides.channel = params->depth_stride;
        gemm.b_strides.column = params->unit_stride;
        return gemm;
    }
    const acl_matmul_params *params = node->params;
    acl_cl_int8_gemm gemm = int8_matrices(params->rows, params->depth, params->columns);
    if (shares_rhs(params))
        gemm.window.batch *= params->batch.count;
    else
        gemm.batch = params->batch;
    return gemm;
}

static const char *int8_refusal(const acl_node *node)
{
    return acl_cl_int8_gemm_refusal(node, int8_gemm_of(node));
}

static void propose_int8(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    acl_cl_int8_gemm_propose(node, int8_gemm_of(node), gpu, proposals);
}

static void compose_int8(acl_cl_launch_plan *plan, const acl_node *node)
{
    acl_cl_int8_gemm_compose(plan, int8_gemm_of(node));
}

ACL_CL_ALGORITHM_WITH_SPARES(int8_matmul, int8_refusal, propose_int8, compose_int8,
                             acl_cl_int8_propose_spares);

/* ---- transpose_1xw ---- */

/* The RHS reshape, with blocks one deep and one to a strip. */
static void compose_1xw(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    const acl_cl_side side = {.matrices = 1, .lines = x->shape[1], .depth = x->shape[0]};
    const acl_cl_blocking blocking = {
        .lines = acl_1xw_block(x->type), .k0 = 1, .blocks_in_strip = 1};
    acl_cl_add_reshape(plan, acl_bits_type(x->type), side, blocking, acl_cl_operand(node, 0),
                       acl_cl_result(node, 0));
}

ACL_CL_ALGORITHM(transpose_1xw, NULL, NULL, compose_1xw);
