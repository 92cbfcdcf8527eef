/* gemm_lowp, and matmul, fully_connected and conv on quantised tensors: chooses an algorithm. */

#include "backends/cpu/conv/depthwise_int8.h"
#include "backends/cpu/gemm/gemm_int8.h"
#include "backends/cpu/int8_operators.h"

static const char *refusal(const acl_node *node, const acl_target *target)
{
    const bool lacks_fp16 =
        (target->features & ACL_FEATURE_NEON) && !(target->features & ACL_FEATURE_FP16);
    if (acl_node_output(node, 0)->type == ACL_F16 && lacks_fp16)
        return "an f16 result needs a processor with fp16";
    return NULL;
}

static acl_kernel prepare_product(const acl_prepare_context *context, const acl_node *node,
                                  acl_gemm gemm)
{
    const acl_product product = acl_product_of(node, &gemm);
    if (product.a_size > 1 || !acl_lowp_fits_32_bits(product.lowp, 0))
        return acl_cpu_lowp_wide(context, &product);
    return acl_cpu_lowp_gemm(context, &product);
}

static acl_kernel prepare_conv(const acl_prepare_context *context, const acl_node *node)
{
    if (acl_cpu_quantised_depthwise_suits(node))
        return acl_cpu_quantised_depthwise(context, node);
    /* Rows are copied, so the longer their runs the better. */
    return prepare_product(context, node, acl_gemm_of_conv(context->arena, node, INT64_MAX));
}

static acl_kernel prepare_fully_connected(const acl_prepare_context *context, const acl_node *node)
{
    return prepare_product(context, node, acl_gemm_of_fully_connected(node));
}

static acl_kernel prepare_matmul(const acl_prepare_context *context, const acl_node *node)
{
    return prepare_product(context, node, acl_gemm_of_matmul(node));
}

const acl_cpu_quantised acl_cpu_quantised_conv = {refusal, prepare_conv};
const acl_cpu_quantised acl_cpu_quantised_fully_connected = {refusal, prepare_fully_connected};
const acl_cpu_quantised acl_cpu_quantised_matmul = {refusal, prepare_matmul};
