/* add, sub, mul, min and max on quantised tensors. binary.h states the arithmetic. */

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/quant/quantised.h"

static bool is_number(const acl_value *value)
{
    return value->kind == ACL_CONSTANT && acl_type_is_float(value->desc.type) &&
           acl_desc_count(&value->desc) == 1;
}

bool acl_quantised_binary_validate(const acl_node *node, acl_report *report)
{
    for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++) {
        if (!acl_is_quantised(acl_node_input(node, i)) && !is_number(acl_node_value(node, i)))
            return acl_reject_operand(report, node, i,
                                      "%s is quantised, but %s is not; `dequantize` the one, or "
                                      "`quantize` the other",
                                      acl_operand_phrase(node, 1 - i).text,
                                      acl_operand_phrase(node, i).text);
        if (!acl_require_one_scale(node, i, report))
            return false;
    }
    return acl_require_clamp(node, report);
}

bool acl_quantised_binary_infer(acl_node *node, acl_binary_params *params, acl_report *report)
{
    const acl_desc *a = acl_node_input(node, ACL_BINARY_A), *b = acl_node_input(node, ACL_BINARY_B);
    acl_desc *result = acl_node_output(node, 0);
    if (!acl_choose_encoding(node, acl_is_quantised(a) ? a : b, result, report))
        return false;
    params->has_number = !acl_is_quantised(a) || !acl_is_quantised(b);
    if (params->has_number)
        return true;

    params->rounding = acl_rounding_of(result, params->activation);
    for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++) {
        params->zero_points[i] = acl_node_input(node, i)->quant.zero_points[0];
        params->multipliers[i] = acl_step_ratio(acl_node_input(node, i), result);
    }
    if (params->kind == ACL_BINARY_MUL)
        params->multipliers[0] =
            acl_multiplier(a->quant.scales[0] * b->quant.scales[0], result->quant.scales[0]);
    return true;
}

static float steps_of(const acl_binary_params *params, float a, float b)
{
    if (params->kind == ACL_BINARY_MUL)
        return a * b * params->multipliers[0];
    const float left = a * params->multipliers[ACL_BINARY_A];
    const float right = b * params->multipliers[ACL_BINARY_B];
    switch (params->kind) {
    case ACL_BINARY_SUB:
        return left - right;
    case ACL_BINARY_MIN:
        return fminf(left, right);
    case ACL_BINARY_MAX:
        return fmaxf(left, right);
    default:
        return left + right;
    }
}

void acl_quantised_binary_reference(const acl_node *node, const acl_data *data)
{
    const acl_binary_params *params = node->params;
    for (int64_t i = 0; i < params->broadcast.count; i++) {
        float operands[2];
        for (size_t k = ACL_BINARY_A; k <= ACL_BINARY_B; k++)
            operands[k] = (float)acl_load_steps(acl_node_input(node, k), data->inputs[k],
                                                acl_broadcast_offset(&params->broadcast, k, i));
        const float steps = steps_of(params, operands[ACL_BINARY_A], operands[ACL_BINARY_B]);
        acl_store_integer(acl_node_output(node, 0)->type, data->outputs[0], i,
                          acl_round_steps(params->rounding, steps));
    }
}
