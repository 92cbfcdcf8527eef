/* What conv and fully_connected share. */

#include "ops/nn/layer.h"

#include "base/element.h"
#include "ops/common/rules.h"

bool acl_layer_can_imply_weights(const acl_node *node, acl_report *report)
{
    return !acl_layer_is_lowp(node) ||
           acl_reject(report, node, NULL,
                      "%s holds integers, so the weights need a type and a scale of their own: "
                      "declare them under `constants`, and list them second in `in`",
                      acl_operand_phrase(node, ACL_LAYER_X).text);
}

acl_implied acl_layer_imply_bias(const acl_node *node, int64_t channels, acl_desc *desc)
{
    if (!acl_node_flag(node, "bias"))
        return ACL_NOT_NEEDED;
    acl_type type = acl_node_input(node, ACL_LAYER_X)->type;
    if (acl_layer_is_lowp(node)) {
        const acl_lowp_stage stage = acl_lowp_stage_of(node);
        if (stage == ACL_LOWP_SUMS)
            return ACL_NOT_NEEDED;
        type = stage == ACL_LOWP_REQUANTISE ? ACL_I32 : ACL_F32;
    }
    *desc = (acl_desc){.type = type, .rank = 1, .shape = {channels}};
    return ACL_IMPLIED;
}

bool acl_layer_require_plain(const acl_node *node, size_t operand, acl_report *report)
{
    return !acl_is_quantised(acl_node_input(node, operand)) ||
           acl_reject_operand(
               report, node, operand,
               "%s is quantised, but %s is not; put a `dequantize` after the one, or "
               "a `quantize` after the other",
               acl_operand_phrase(node, operand).text, acl_operand_phrase(node, ACL_LAYER_X).text);
}

static bool validate_float_operands(const acl_node *node, acl_report *report)
{
    for (size_t i = ACL_LAYER_WEIGHT; i < node->inputs.count; i++)
        if (!acl_layer_require_plain(node, i, report) ||
            !acl_require_same_type(node, i, ACL_LAYER_X, report))
            return false;
    return true;
}

bool acl_layer_validate(const acl_node *node, int axis, int64_t channels, const char *noun,
                        acl_report *report)
{
    if (!acl_require_flag_for(node, ACL_LAYER_BIAS, "bias", report))
        return false;
    if (acl_layer_is_lowp(node))
        return acl_activation_validate(node, report) &&
               acl_lowp_validate(node, axis, channels, noun, report);

    bool valid = validate_float_operands(node, report);
    valid &= acl_require_vector(node, ACL_LAYER_BIAS, channels, noun, ACL_LAYER_WEIGHT, report);
    valid &= acl_activation_validate(node, report);
    return valid;
}

bool acl_layer_require_addend(const acl_node *node, const acl_desc *result, acl_report *report)
{
    const acl_desc *addend = acl_node_input(node, ACL_LAYER_RESIDUAL);
    return !addend || acl_same_shape(addend, result) ||
           acl_reject_operand(report, node, ACL_LAYER_RESIDUAL,
                              "%s, the `%s`, must have the shape of the result, %s",
                              acl_operand_phrase(node, ACL_LAYER_RESIDUAL).text,
                              node->op->operands[ACL_LAYER_RESIDUAL].name,
                              acl_desc_phrase(result).text);
}

bool acl_layer_infer(acl_node *node, const acl_desc *result, int64_t depth, acl_report *report)
{
    if (!acl_require_fits(node, result, report) || !acl_layer_require_addend(node, result, report))
        return false;
    *acl_node_output(node, 0) = *result;
    node->multiply_adds = acl_capped_product(acl_desc_count(result), depth);
    node->scratch_bytes = depth * (int64_t)sizeof(double); /* the inputs of one sum */
    return true;
}

const char *acl_layer_order_hint(const acl_node *node)
{
    const acl_value *weight = acl_node_value(node, ACL_LAYER_WEIGHT);
    bool swapped = acl_node_value(node, ACL_LAYER_X)->kind == ACL_CONSTANT && weight &&
                   weight->kind != ACL_CONSTANT;
    return swapped ? "; are they swapped? In `in`, the input comes before the weights" : "";
}

double acl_layer_dot(const acl_node *node, const acl_data *data, const double *inputs,
                     int64_t depth, int64_t first, int64_t step)
{
    const acl_desc *desc = acl_node_input(node, ACL_LAYER_WEIGHT);
    const void *weights = data->inputs[ACL_LAYER_WEIGHT];
    double sum = 0;
    if (desc->type == ACL_F32) { /* the reference back end spends nearly all its time here */
        for (int64_t k = 0; k < depth; k++)
            sum += inputs[k] * ((const float *)weights)[first + k * step];
    } else {
        for (int64_t k = 0; k < depth; k++)
            sum += inputs[k] * acl_load(desc, weights, first + k * step);
    }
    return sum;
}

void acl_layer_finish(const acl_node *node, const acl_data *data, acl_activation activation,
                      int64_t channel, int64_t index, double sum)
{
    const acl_desc *bias = acl_node_input(node, ACL_LAYER_BIAS);
    const acl_desc *residual = acl_node_input(node, ACL_LAYER_RESIDUAL);
    if (bias)
        sum += acl_load(bias, data->inputs[ACL_LAYER_BIAS], channel);
    if (residual)
        sum += acl_load(residual, data->inputs[ACL_LAYER_RESIDUAL], index);
    acl_store(acl_node_output(node, 0), data->outputs[0], index, acl_activate(activation, sum));
}

void acl_layer_gather(const acl_node *node, const acl_data *data, int64_t k, int64_t index)
{
    const acl_desc *x = acl_node_input(node, ACL_LAYER_X);
    if (acl_type_is_float(x->type))
        ((double *)data->scratch)[k] = acl_load(x, data->inputs[ACL_LAYER_X], index);
    else
        ((int32_t *)data->scratch)[k] = acl_lowp_load(node, data, index);
}

void acl_layer_store(const acl_node *node, const acl_data *data, acl_activation activation,
                     int64_t channel, int64_t index, int64_t first, int64_t step)
{
    const int64_t depth = node->scratch_bytes / (int64_t)sizeof(double);
    if (acl_layer_is_lowp(node))
        acl_lowp_finish(node, data, channel, index,
                        acl_lowp_dot(node, data, data->scratch, channel, first, step));
    else
        acl_layer_finish(node, data, activation, channel, index,
                         acl_layer_dot(node, data, data->scratch, depth, first, step));
}
