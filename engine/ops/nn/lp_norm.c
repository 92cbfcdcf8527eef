/* lp_norm: each line along an axis, divided by its length. */

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The vectors."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "-1", "The axis along which the vectors lie; -1 is the last."},
    {"p", ACL_INT, 0, "2", "1 for the sum of the magnitudes, or 2 for the Euclidean length."},
    {"epsilon", ACL_FLOAT, ACL_NOT_NEGATIVE, "0", "A norm below this is taken as this."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    int64_t p = acl_node_int(node, "p");
    if (p != 1 && p != 2)
        return acl_reject(report, node, "p", "`p` must be 1 or 2, not %" PRId64, p);
    return acl_require_axis(node, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, 0);
    acl_lp_norm_params params = {acl_lines_along(x, acl_node_axis(node)),
                                 (int)acl_node_int(node, "p"),
                                 (float)acl_node_float(node, "epsilon")};
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_lp_norm_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    int64_t step = params->lines.inner;

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        int64_t first = acl_line_element(&params->lines, line, 0);
        int64_t end = first + params->lines.extent * step;
        double sum = 0;
        for (int64_t i = first; i < end; i += step) {
            double x = acl_load(desc, data->inputs[0], i);
            sum += params->p == 1 ? fabs(x) : x * x;
        }
        double norm = params->p == 1 ? sum : sqrt(sum);
        if (norm < params->epsilon)
            norm = params->epsilon;
        for (int64_t i = first; i < end; i += step)
            acl_store(desc, data->outputs[0], i,
                      norm == 0 ? 0 : acl_load(desc, data->inputs[0], i) / norm);
    }
}

const acl_op acl_op_lp_norm = {
    .name = "lp_norm",
    .doc = "x, divided by its norm along an axis. A vector of zeros stays so.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_axis,
};
