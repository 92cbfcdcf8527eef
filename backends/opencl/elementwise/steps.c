/* Hands the encodings of quantised tensors to kernels. */

#include "backends/opencl/elementwise/steps.h"

typedef struct outcome {
    acl_cl_rounding rule;
    int32_t bytes;
    float scale;
    int32_t recodes;
} outcome;

acl_cl_rounding acl_cl_rounding_of(acl_rounding rounding)
{
    return (acl_cl_rounding){rounding.zero_point, (float)(rounding.low - rounding.zero_point),
                             (float)(rounding.high - rounding.zero_point)};
}

void acl_cl_pass_encoding(acl_cl_launch *launch, const acl_desc *desc)
{
    const acl_cl_encoding passed = {desc->type, desc->quant.zero_points[0], desc->quant.scales[0]};
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
}

void acl_cl_pass_outcome(acl_cl_launch *launch, const acl_desc *x, const acl_desc *result,
                         acl_rounding rounding)
{
    const outcome passed = {acl_cl_rounding_of(rounding), (int32_t)acl_type_size(result->type),
                            result->quant.scales[0], !acl_same_encoding(x, result)};
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
}

void acl_cl_pass_ends(acl_cl_launch *launch, const acl_node *node, size_t operand,
                      acl_cl_buffer from, acl_cl_buffer to)
{
    const acl_desc *x = acl_node_input(node, operand), *result = acl_node_output(node, 0);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_encoding(launch, x);
    acl_cl_pass_outcome(launch, x, result, acl_plain_rounding(result));
    acl_cl_pass_buffer(launch, to);
}
