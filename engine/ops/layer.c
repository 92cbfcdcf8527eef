/* What conv and fully_connected share. */

#include "ops/layer.h"

#include "base/element.h"
#include "ops/rules.h"

acl_implied acl_layer_imply_bias(const acl_node *node, int64_t channels, acl_desc *desc)
{
    if (!acl_node_flag(node, "bias"))
        return ACL_NOT_NEEDED;
    acl_type type = acl_node_input(node, ACL_LAYER_X)->type;
    *desc = (acl_desc){.type = type, .rank = 1, .shape = {channels}};
    return ACL_IMPLIED;
}

bool acl_layer_validate(const acl_node *node, int64_t channels, const char *noun,
                        acl_report *report)
{
    if (acl_node_value(node, ACL_LAYER_BIAS) && !acl_node_flag(node, "bias"))
        return acl_reject(report, node, "bias",
                          "`bias` is false, but %s is given as the bias; remove one of them",
                          acl_operand_phrase(node, ACL_LAYER_BIAS).text);

    bool valid = acl_require_same_type(node, ACL_LAYER_WEIGHT, ACL_LAYER_X, report) &&
                 acl_require_same_type(node, ACL_LAYER_BIAS, ACL_LAYER_X, report) &&
                 acl_require_same_type(node, ACL_LAYER_RESIDUAL, ACL_LAYER_X, report);
    valid &= acl_require_vector(node, ACL_LAYER_BIAS, channels, noun, ACL_LAYER_WEIGHT, report);
    valid &= acl_activation_validate(node, report);
    return valid;
}

bool acl_layer_infer(acl_node *node, const acl_desc *result, int64_t depth, acl_report *report)
{
    if (!acl_require_fits(node, result, report))
        return false;
    const acl_desc *residual = acl_node_input(node, ACL_LAYER_RESIDUAL);
    if (residual && !acl_same_shape(residual, result))
        return acl_reject_operand(report, node, ACL_LAYER_RESIDUAL,
                                  "the residual %s must have the shape of the result, %s",
                                  acl_operand_phrase(node, ACL_LAYER_RESIDUAL).text,
                                  acl_desc_phrase(result).text);

    *acl_node_output(node, 0) = *result;
    node->multiply_adds = acl_capped_product(acl_desc_count(result), depth);
    node->scratch_bytes = depth * (int64_t)sizeof(double); /* the inputs of acl_layer_dot */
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
