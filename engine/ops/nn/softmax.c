/* softmax and log_softmax: scores to probabilities, along one axis. */

#include "ops/nn/norm.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The scores."},
    {0},
};

static const acl_operand scaled_operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "The scores."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "-1", "The axis along which the probabilities sum to 1; -1 is the last."},
    {"flatten", ACL_FLAG, 0, "false",
     "Whether all axes from `axis` on count as one, as in ONNX before opset 13."},
    {0},
};

int32_t acl_softmax_power(float scale, int32_t distance)
{
    return (int32_t)rint(0x1p30 * exp(-(double)scale * distance));
}

static bool infer_quantised(acl_node *node, acl_lines lines, acl_report *report)
{
    if (!acl_infer_encoding(node, report))
        return false;
    acl_quantised_softmax_params params = {
        .lines = lines,
        .multiplier = acl_multiplier(1, acl_node_output(node, 0)->quant.scales[0]),
    };
    for (size_t i = 0; i < ACL_COUNT(params.powers); i++)
        params.powers[i] = acl_softmax_power(acl_node_input(node, 0)->quant.scales[0], (int32_t)i);
    ACL_SET_PARAMS(node, params);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    int axis = acl_node_axis(node);
    acl_softmax_params params =
        acl_lines_across(x, axis, acl_node_flag(node, "flatten") ? x->rank : axis + 1);
    *acl_node_output(node, 0) = *x;
    if (acl_is_quantised(x))
        return infer_quantised(node, params, report);
    ACL_SET_PARAMS(node, params);
    return true;
}

static void reference_quantised(const acl_node *node, const acl_data *data)
{
    const acl_quantised_softmax_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const void *x = data->inputs[0];
    const float scale = desc->quant.scales[0];
    const int64_t step = params->lines.inner;

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        const int64_t first = acl_line_element(&params->lines, line, 0);
        const int64_t end = first + params->lines.extent * step;
        int32_t largest = INT32_MIN;
        for (int64_t i = first; i < end; i += step)
            largest = ACL_MAX(largest, acl_load_steps(desc, x, i));
        uint64_t sum = 0;
        for (int64_t i = first; i < end; i += step)
            sum += (uint64_t)acl_softmax_power(scale, largest - acl_load_steps(desc, x, i));
        const float share = params->multiplier / (float)sum;
        for (int64_t i = first; i < end; i += step) {
            const int32_t power = acl_softmax_power(scale, largest - acl_load_steps(desc, x, i));
            acl_store_steps(acl_node_output(node, 0), data->outputs[0], i, (float)power * share);
        }
    }
}

static void reference_floats(const acl_node *node, const acl_data *data)
{
    const acl_softmax_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const void *x = data->inputs[0];
    int64_t step = params->inner;

    for (int64_t line = 0; line < acl_line_count(params); line++) {
        int64_t first = acl_line_element(params, line, 0);
        int64_t end = first + params->extent * step;

        /* With the largest score taken away, no exponential overflows. */
        double largest = -INFINITY;
        for (int64_t i = first; i < end; i += step)
            largest = fmax(largest, acl_load(desc, x, i));
        double sum = 0;
        for (int64_t i = first; i < end; i += step)
            sum += exp(acl_load(desc, x, i) - largest);
        for (int64_t i = first; i < end; i += step) {
            double score = acl_load(desc, x, i) - largest;
            acl_store(desc, data->outputs[0], i,
                      node->op == &acl_op_softmax ? exp(score) / sum : score - log(sum));
        }
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    if (acl_is_quantised(acl_node_input(node, 0)))
        reference_quantised(node, data);
    else
        reference_floats(node, data);
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    if (!acl_node_flag(node, "flatten"))
        return acl_permute_axis(node, perm, rank);

    /* The axes that count as one may change places only with each other. */
    if (rank != acl_node_input(node, 0)->rank)
        return false;
    int axis = acl_node_axis(node);
    for (int i = axis; i < rank; i++)
        if (perm[i] < axis)
            return false;
    return true;
}

const acl_op acl_op_softmax = {
    .name = "softmax",
    .doc = "exp(x), divided by its sum along an axis.",
    .operands = scaled_operands,
    .attributes = attributes,
    .flags = ACL_OP_REQUANTISES | ACL_OP_LOSSY_IN_INT8 | ACL_OP_PROBABILITIES | ACL_OP_TAKES_MASK,
    .validate = acl_require_axis,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};

const acl_op acl_op_log_softmax = {
    .name = "log_softmax",
    .doc = "The logarithm of softmax, which stays finite where that would round to 0.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_TAKES_MASK,
    .validate = acl_require_axis,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};
