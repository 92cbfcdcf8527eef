/* Softmax: scores to probabilities, along one axis. */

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
    {"axis", ACL_INT, 0, "-1", "The axis along which the result sums to 1; -1 is the last."},
    {0},
};

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    int axis = acl_node_axis(node);
    acl_softmax_params params = {
        .outer = acl_desc_span(x, 0, axis),
        .extent = x->shape[axis],
        .inner = acl_desc_span(x, axis + 1, x->rank),
    };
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

    for (int64_t run = 0; run < params->outer * params->inner; run++) {
        int64_t first = run / step * params->extent * step + run % step;
        int64_t end = first + params->extent * step;

        /* With the largest score taken away, no exponential overflows. */
        double largest = -INFINITY;
        for (int64_t i = first; i < end; i += step)
            largest = fmax(largest, acl_load(desc, x, i));
        double sum = 0;
        for (int64_t i = first; i < end; i += step)
            sum += exp(acl_load(desc, x, i) - largest);
        for (int64_t i = first; i < end; i += step)
            acl_store(desc, data->outputs[0], i, exp(acl_load(desc, x, i) - largest) / sum);
    }
}

const acl_op acl_op_softmax = {
    .name = "softmax",
    .doc = "exp(x), divided by its sum along an axis.",
    .operands = operands,
    .attributes = attributes,
    .validate = acl_require_axis,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_axis,
};
