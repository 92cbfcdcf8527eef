/* glu: a gated linear unit, on a gate and a value that lie side by side. */

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0, "[..., 2 * units]: the gates, and then the values."},
    {0},
};

static const acl_attribute attributes[] = {
    {"gate", ACL_CHOICE, 0, "silu",
     "The activation of the gates, with its default arguments: `silu` for SwiGLU, `gelu` for "
     "GeGLU.",
     acl_activation_words},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    return acl_require_rank(node, 0, 1, ACL_MAX_RANK, report) &&
           (x->shape[x->rank - 1] % 2 == 0 ||
            acl_reject_operand(report, node, 0,
                               "the last axis of %s must hold as many gates as values",
                               acl_operand_phrase(node, 0).text));
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_activation gate = acl_activation_of(acl_node_choice(node, "gate"));
    ACL_SET_PARAMS(node, gate);
    acl_infer_same(node, report);
    acl_desc *y = acl_node_output(node, 0);
    y->shape[y->rank - 1] /= 2;
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc *y = acl_node_output(node, 0);
    const int64_t units = y->shape[y->rank - 1];
    for (int64_t i = 0, count = acl_desc_count(y); i < count; i++) {
        const int64_t at = i + i / units * units;
        const double gate =
            acl_activate(*(const acl_activation *)node->params, acl_load(y, data->inputs[0], at));
        acl_store(y, data->outputs[0], i, gate * acl_load(y, data->inputs[0], at + units));
    }
}

/* Its `params` are the gate's acl_activation. */
const acl_op acl_op_glu = {
    .name = "glu",
    .doc =
        "gate(the first half of the last axis) * the second half. PyTorch's `glu` has the halves "
        "the other way round.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
