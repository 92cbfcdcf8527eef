/* Hands the zero points and the output stage of a low-precision product to its kernels. */

#include "backends/opencl/elementwise/steps.h"
#include "backends/opencl/gemm/int8_gemm.h"
#include "base/element.h"

_Static_assert(ACL_LOWP_DEQUANTISE == 2, "kernels/lowp_stage.cl lists the stages");

enum { SIGNED_BYTES, UNSIGNED_BYTES, SHORTS };

typedef struct output_stage {
    int32_t kind, result_bytes, bias_bytes;
    acl_cl_rounding rule;
} output_stage;

int acl_cl_lowp_storage(const acl_node *node, size_t operand)
{
    const acl_type type = acl_node_input(node, operand)->type;
    return type == ACL_I8 ? SIGNED_BYTES : type == ACL_U8 ? UNSIGNED_BYTES : SHORTS;
}

bool acl_cl_lowp_is_wide(const acl_node *node)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    return acl_cl_lowp_storage(node, ACL_LOWP_A) == SHORTS ||
           (lowp->stage != ACL_LOWP_SUMS && lowp->largest_sum > INT32_MAX);
}

acl_cl_buffer acl_cl_lowp_zero_points(acl_cl_launch_plan *recipe, size_t operand)
{
    const acl_node *node = recipe->node;
    const bool is_a = operand == ACL_LOWP_A;
    const size_t keyed = is_a ? ACL_LOWP_A_ZERO_POINT : ACL_LOWP_B_ZERO_POINT;
    if (acl_node_value(node, keyed))
        return acl_cl_operand(node, keyed);
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_type type = acl_node_input(node, operand)->type;
    const int64_t count = is_a ? 1 : lowp->columns;
    void *stored = acl_allocate(recipe->arena, (size_t)count, acl_type_size(type));
    for (int64_t i = 0; i < count; i++)
        acl_store_integer(type, stored, i, is_a ? lowp->a_zero_point : lowp->b_zero_points[i]);
    return acl_cl_constant(recipe, stored, (size_t)count * acl_type_size(type));
}

int acl_cl_lowp_zero_point_step(const acl_node *node)
{
    const acl_desc *given = acl_node_input(node, ACL_LOWP_B_ZERO_POINT);
    return !given || acl_desc_count(given) > 1;
}

void acl_cl_pass_lowp_stage(acl_cl_launch_plan *recipe, acl_cl_launch *launch)
{
    const acl_node *node = recipe->node;
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *bias = acl_node_input(node, ACL_LOWP_BIAS);
    const output_stage stage = {
        .kind = lowp->stage,
        .result_bytes = (int32_t)acl_type_size(acl_node_output(node, 0)->type),
        .bias_bytes = bias ? (int32_t)acl_type_size(bias->type) : 0,
        .rule = lowp->stage == ACL_LOWP_REQUANTISE ? acl_cl_rounding_of(lowp->rounding)
                                                   : (acl_cl_rounding){0, lowp->low, lowp->high},
    };
    acl_cl_buffer multipliers = {ACL_CL_ABSENT};
    if (lowp->stage != ACL_LOWP_SUMS)
        multipliers =
            acl_cl_constant(recipe, lowp->multipliers, (size_t)lowp->columns * sizeof(float));
    acl_cl_pass_buffer(launch, multipliers);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_BIAS));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_LOWP_ADDEND));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_bytes(launch, &stage, sizeof stage);
}
