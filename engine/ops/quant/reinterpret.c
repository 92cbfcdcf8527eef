/* reinterpret: the same stored integers, under another scale or under none. */

#include <string.h>

#include "ops/common/rules.h"
#include "ops/quant/quantize.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_INTEGER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    const acl_type type = acl_node_input(node, 0)->type;
    if (node->out && node->out->has_type && node->out->desc.type == type)
        return true;
    return acl_reject(report, node, "out",
                      "it needs `out` with the type of %s, and any scale, as in "
                      "`out: {type: %s, scale: 0.05}`",
                      acl_operand_phrase(node, 0).text, acl_type_name(type));
}

static bool infer(acl_node *node, acl_report *report)
{
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return acl_take_out_encoding(node, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    memcpy(data->outputs[0], data->inputs[0], (size_t)acl_desc_bytes(acl_node_output(node, 0)));
}

const acl_op acl_op_reinterpret = {
    .name = "reinterpret",
    .doc = "The same stored integers, under the scale and zero point of `out`; or plain, if it has "
           "none. It moves no data.",
    .operands = operands,
    .flags = ACL_OP_VIEW,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_out,
};
