/* The operators that are low-precision products: conv, fully_connected, matmul and gemm_lowp. */

#include "backends/opencl/gemm/int8_gemm.h"
#include "graph/check.h"
#include "ops/math/matmul.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

static const acl_broadcast one_product = {.rank = 1, .count = 1, .shape = {1}};

/* Each row is an image of one pixel. */
static acl_cl_lowp of_matrices(int64_t rows, int64_t depth, int64_t columns)
{
    const acl_window_axis unit = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    return (acl_cl_lowp){
        .window = {.batch = rows, .channels = depth, .axes = {unit, unit, unit}},
        .channels = depth,
        .columns = columns,
        .groups = 1,
        .batch = one_product,
        .b_steps = {.matrix = depth * columns, .channel = columns, .column = 1},
    };
}

static acl_cl_lowp of_conv(const acl_conv_params *params)
{
    const int64_t filters = params->filters / params->groups;
    return (acl_cl_lowp){
        .window = params->window,
        .channels = params->window.channels / params->groups,
        .columns = filters,
        .groups = params->groups,
        .batch = one_product,
        .b_steps = {filters * params->filter_stride, params->tap_stride, params->channel_stride,
                    params->filter_stride},
    };
}

static acl_cl_lowp of_fully_connected(const acl_fully_connected_params *params)
{
    acl_cl_lowp product = of_matrices(params->rows, params->depth, params->units);
    product.b_steps.channel = params->depth_stride;
    product.b_steps.column = params->unit_stride;
    return product;
}

static acl_cl_lowp of_matmul(const acl_matmul_params *params)
{
    acl_cl_lowp product = of_matrices(params->rows, params->depth, params->columns);
    if (params->batch.rank == 1 && params->batch.strides[ACL_MATMUL_B][0] == 0)
        product.window.batch *= params->batch.count; /* one b for all: only more rows */
    else
        product.batch = params->batch;
    return product;
}

static acl_cl_lowp product_of(const acl_node *node)
{
    if (node->op == &acl_op_conv)
        return of_conv(node->params);
    return node->op == &acl_op_fully_connected ? of_fully_connected(node->params)
                                               : of_matmul(node->params);
}

static bool is_depthwise(const acl_node *node, const acl_cl_lowp *product)
{
    return product->groups > 1 && product->channels == 1 && !acl_cl_lowp_is_wide(node);
}

static const char *refusal(const acl_node *node, const acl_gpu *gpu)
{
    (void)gpu;
    const acl_cl_lowp product = product_of(node);
    return acl_cl_lowp_refusal(node, &product);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_cl_lowp product = product_of(node);
    if (acl_node_is_empty(node))
        acl_cl_propose(proposals, "empty");
    else if (is_depthwise(node, &product))
        acl_cl_algorithm_lowp_depthwise.propose(node, gpu, proposals);
    else
        acl_cl_lowp_propose(node, &product, gpu, proposals);
}

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_cl_lowp product = product_of(node);
    if (is_depthwise(node, &product))
        acl_cl_algorithm_lowp_depthwise.compose(recipe, node);
    else
        acl_cl_lowp_compose(recipe, &product);
}

const acl_cl_algorithm acl_cl_algorithm_lowp = {refusal, propose, compose};
