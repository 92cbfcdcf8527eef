/* gemm_lowp, and matmul, fully_connected and conv on quantised tensors: chooses an algorithm. */

#include "backends/cpu/quantised/depthwise.h"
#include "backends/cpu/quantised/operators.h"
#include "backends/cpu/quantised/product.h"

static const char *refusal(const acl_node *node, const acl_target *target)
{
    const bool lacks_fp16 = (target->isas & ACL_ISA_BIT(ACL_ISA_NEON)) &&
                            !(target->isas & ACL_ISA_BIT(ACL_ISA_DOTPROD));
    if (acl_node_output(node, 0)->type == ACL_F16 && lacks_fp16)
        return "an f16 result needs a processor with fp16";
    return NULL;
}

/* With a bias that comes at run time, each run finds out whether 32 bits will do. */
typedef struct either_width {
    const acl_node *node;
    acl_kernel narrow, wide;
} either_width;

static void run_either(const void *state, const acl_data *data, acl_pool *pool)
{
    const either_width *either = state;
    const bool fits = acl_lowp_fits_32_bits(either->node, data->inputs[ACL_LOWP_BIAS]);
    const acl_kernel *kernel = fits ? &either->narrow : &either->wide;
    kernel->run(kernel->state, data, pool);
}

static acl_kernel prepare_product(const acl_workshop *workshop, const acl_node *node, acl_gemm gemm)
{
    const acl_product product = acl_product_of(node, &gemm);
    const void *bias = acl_cpu_constant(node, ACL_LOWP_BIAS);
    if (product.a_size > 1 || !acl_lowp_fits_32_bits(node, bias))
        return acl_cpu_lowp_wide(workshop, &product);
    if (bias || !acl_node_value(node, ACL_LOWP_BIAS) || product.lowp->stage != ACL_LOWP_REQUANTISE)
        return acl_cpu_lowp_gemm(workshop, &product);

    either_width *either = ACL_NEW(workshop->arena, either_width);
    *either = (either_width){node, acl_cpu_lowp_gemm(workshop, &product),
                             acl_cpu_lowp_wide(workshop, &product)};
    return (acl_kernel){
        .algorithm = either->narrow.algorithm,
        .state = either,
        .scratch_bytes = ACL_MAX(either->narrow.scratch_bytes, either->wide.scratch_bytes),
        .run = run_either,
    };
}

static acl_kernel prepare_conv(const acl_workshop *workshop, const acl_node *node)
{
    if (acl_cpu_quantised_depthwise_suits(node))
        return acl_cpu_quantised_depthwise(workshop, node);
    /* Rows are copied, so the longer their runs the better. */
    return prepare_product(workshop, node, acl_gemm_of_conv(workshop->arena, node, INT64_MAX));
}

static acl_kernel prepare_fully_connected(const acl_workshop *workshop, const acl_node *node)
{
    return prepare_product(workshop, node, acl_gemm_of_fully_connected(node));
}

static acl_kernel prepare_matmul(const acl_workshop *workshop, const acl_node *node)
{
    return prepare_product(workshop, node, acl_gemm_of_matmul(node));
}

const acl_cpu_quantised acl_cpu_quantised_conv = {refusal, prepare_conv};
const acl_cpu_quantised acl_cpu_quantised_fully_connected = {refusal, prepare_fully_connected};
const acl_cpu_quantised acl_cpu_quantised_matmul = {refusal, prepare_matmul};
