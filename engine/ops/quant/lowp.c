/* The low-precision product's arithmetic, as the reference back end runs it. */

#include "ops/quant/lowp.h"

#include "base/element.h"
#include "ops/math/matmul.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

const acl_lowp *acl_node_lowp(const acl_node *node)
{
    if (node->op == &acl_op_conv)
        return ((const acl_conv_params *)node->params)->lowp;
    if (node->op == &acl_op_fully_connected)
        return ((const acl_fully_connected_params *)node->params)->lowp;
    if (node->op == &acl_op_matmul || node->op == &acl_op_gemm_lowp)
        return ((const acl_matmul_params *)node->params)->lowp;
    return NULL;
}

/* An element of an operand that is an integer tensor; 0 if it is absent. */
static int64_t element_of(const acl_node *node, const acl_data *data, size_t operand, int64_t index)
{
    const acl_desc *desc = acl_node_input(node, operand);
    return desc ? acl_load_integer(desc->type, data->inputs[operand], index) : 0;
}

int32_t acl_lowp_load(const acl_node *node, const acl_data *data, int64_t index)
{
    return (int32_t)(element_of(node, data, ACL_LOWP_A, index) - acl_node_lowp(node)->a_zero_point -
                     element_of(node, data, ACL_LOWP_A_ZERO_POINT, 0));
}

int64_t acl_lowp_dot(const acl_node *node, const acl_data *data, const int32_t *a, int64_t column,
                     int64_t first, int64_t step)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *given = acl_node_input(node, ACL_LOWP_B_ZERO_POINT);
    const int64_t zero_point = given ? element_of(node, data, ACL_LOWP_B_ZERO_POINT,
                                                  acl_desc_count(given) > 1 ? column : 0)
                                     : lowp->b_zero_points[column];
    const acl_type type = acl_node_input(node, ACL_LOWP_B)->type;
    const void *b = data->inputs[ACL_LOWP_B];
    int64_t sum = 0;
    for (int64_t k = 0, at = first; k < lowp->depth; k++, at += step) {
        const int32_t stored = type == ACL_I8   ? ((const int8_t *)b)[at]
                               : type == ACL_U8 ? ((const uint8_t *)b)[at]
                                                : ((const int16_t *)b)[at];
        sum += a[k] * (stored - zero_point);
    }
    return sum;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void acl_lowp_finish(const acl_node *node, const acl_data *data, int64_t column, int64_t index,
                     int64_t sum)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *result = acl_node_output(node, 0);
    if (lowp->stage == ACL_LOWP_SUMS) {
        sum += element_of(node, data, ACL_LOWP_ADDEND, index);
        acl_store_integer(ACL_I32, data->outputs[0], index, sum);
    } else if (lowp->stage == ACL_LOWP_REQUANTISE) {
        sum = wrapping_sum(sum, element_of(node, data, ACL_LOWP_BIAS, column));
        const float steps = (float)sum * lowp->multipliers[column];
        acl_store_integer(result->type, data->outputs[0], index,
                          acl_round_steps(lowp->rounding, steps));
    } else {
        float real = (float)sum * lowp->multipliers[column];
        if (acl_node_value(node, ACL_LOWP_BIAS))
            real += ((const float *)data->inputs[ACL_LOWP_BIAS])[column];
        acl_store(result, data->outputs[0], index, acl_clamp(real, lowp->low, lowp->high));
    }
}
