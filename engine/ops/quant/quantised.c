/* What all operators on quantised tensors share. */

#include "ops/quant/quantised.h"

#include "base/element.h"
#include "ops/common/rules.h"

static int32_t stored_bound(const acl_desc *result, float bound)
{
    int32_t element = 0;
    acl_store(result, &element, 0, bound);
    return (int32_t)acl_load_integer(result->type, &element, 0);
}

acl_rounding acl_rounding_of(const acl_desc *result, acl_activation clamp)
{
    return (acl_rounding){result->quant.zero_points[0], stored_bound(result, clamp.alpha),
                          stored_bound(result, clamp.beta)};
}

float acl_multiplier(float numerator, float denominator)
{
    return fminf(fmaxf(numerator / denominator, 0x1p-100F), 0x1p60F);
}

bool acl_require_one_scale(const acl_node *node, size_t operand, acl_report *report)
{
    const acl_desc *desc = acl_node_input(node, operand);
    if (!acl_is_quantised(desc))
        return true;
    if (desc->quant.count > 1)
        return acl_reject_operand(report, node, operand,
                                  "%s has %zu scales, but must have one; put a `requantize` "
                                  "before it",
                                  acl_operand_phrase(node, operand).text, desc->quant.count);
    if (acl_type_size(desc->type) > 2)
        return acl_reject_operand(report, node, operand,
                                  "%s is quantised, so it must have 8 or 16 bits; put a "
                                  "`requantize` or a `dequantize` before it",
                                  acl_operand_phrase(node, operand).text);
    return true;
}

bool acl_require_clamp(const acl_node *node, acl_report *report)
{
    if (acl_op_attribute(node->op, "activation") < 0 ||
        acl_activation_is_clamp(acl_node_activation(node)))
        return true;
    return acl_reject(report, node, "activation",
                      "on quantised tensors `activation` can only be relu, relu6 or clip; make "
                      "`%s` a node of its own",
                      acl_activation_words[acl_node_choice(node, "activation")]);
}

bool acl_choose_encoding(const acl_node *node, const acl_desc *fallback, acl_desc *result,
                         acl_report *report)
{
    const acl_desc *chosen = node->out && node->out->desc.quant.count ? &node->out->desc : fallback;
    if (!chosen)
        return acl_reject(report, node, "out",
                          "it needs the result's type and scale, as in "
                          "`out: {type: i8, scale: 0.05, zero_point: 0}`");
    if (chosen->quant.count > 1)
        return acl_reject(report, node, "out", "its result has one scale, but `out` gives %zu",
                          chosen->quant.count);
    if (acl_type_size(chosen->type) > 2)
        return acl_reject(report, node, "out",
                          "a quantised result has 8 or 16 bits, but `out` is %s",
                          acl_type_name(chosen->type));
    result->type = chosen->type;
    result->quant = chosen->quant;
    return true;
}

bool acl_infer_encoding(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    return !acl_is_quantised(x) || (acl_require_one_scale(node, 0, report) &&
                                    acl_choose_encoding(node, x, acl_node_output(node, 0), report));
}

int32_t acl_load_steps(const acl_desc *desc, const void *data, int64_t index)
{
    return (int32_t)acl_load_integer(desc->type, data, index) - desc->quant.zero_points[0];
}

void acl_store_steps(const acl_desc *desc, void *data, int64_t index, float steps)
{
    const acl_rounding rounding = {desc->quant.zero_points[0], (int32_t)acl_type_lowest(desc->type),
                                   (int32_t)acl_type_highest(desc->type)};
    acl_store_integer(desc->type, data, index, acl_round_steps(rounding, steps));
}

void acl_store_recoded(const acl_desc *x, int64_t stored, const acl_desc *result, void *data,
                       int64_t index)
{
    if (acl_same_encoding(x, result))
        acl_store_integer(result->type, data, index, stored);
    else
        acl_store(result, data, index,
                  (float)(stored - x->quant.zero_points[0]) * x->quant.scales[0]);
}
