/* softmax and log_softmax: scores to probabilities, along one axis. */

#include "ops/softmax.h"

#include <math.h>

#include "base/element.h"
#include "ops/permute.h"
#include "ops/registry.h"
#include "ops/rules.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The scores."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "-1", "The axis along which the probabilities sum to 1; -1 is the last."},
    {"flatten", ACL_FLAG, 0, "false",
     "Whether all axes from `axis` on count as one, as in ONNX before opset 13."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    int axis = acl_node_axis(node);
    acl_softmax_params params =
        acl_lines_across(x, axis, acl_node_flag(node, "flatten") ? x->rank : axis + 1);
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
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
    .operands = operands,
    .attributes = attributes,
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
    .validate = acl_require_axis,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};
