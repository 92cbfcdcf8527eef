/* prelu: a leaky relu whose slopes were learnt. */

#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/registry.h"

enum { X = ACL_BINARY_A, WEIGHT = ACL_BINARY_B };

static const acl_operand operands[] = {
    {"x", ACL_NUMBER_TYPES, ACL_LAID_OUT, "Of any shape."},
    {"weight", ACL_NUMBER_TYPES, ACL_WEIGHT | ACL_STORED_FLAT | ACL_LAID_OUT,
     "The slopes, which broadcast to x as in NumPy. Left out, it is a vector with a slope for each "
     "channel (axis 1), as in PyTorch."},
    {0},
};

static const acl_attribute attributes[] = {
    {"shared", ACL_FLAG, 0, "false", "Whether one slope serves all channels."},
    {0},
};

/* [channels, 1, ...], which lines up with axis 1. */
static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    (void)operand;
    (void)report;
    const acl_desc *x = acl_node_input(node, X);
    *desc = (acl_desc){.type = x->type, .rank = x->rank > 1 ? x->rank - 1 : x->rank};
    for (int axis = 0; axis < desc->rank; axis++)
        desc->shape[axis] = 1;
    if (x->rank > 1 && !acl_node_flag(node, "shared"))
        desc->shape[0] = x->shape[1];
    return ACL_IMPLIED;
}

static bool validate(const acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, X), *weight = acl_node_input(node, WEIGHT);
    if (acl_node_flag(node, "shared") && acl_desc_count(weight) != 1)
        return acl_reject(report, node, "shared", "`shared` means 1 slope, but `weight` is %s",
                          acl_operand_phrase(node, WEIGHT).text);
    acl_desc both = *x;
    int64_t clash[2];
    if (!acl_broadcast_shape(&both, weight, clash) || !acl_same_shape(&both, x))
        return acl_reject_operand(report, node, WEIGHT,
                                  "%s does not broadcast to %s: lined up from the last axis, its "
                                  "extents must be equal or 1, as in [channels, 1, 1] for images",
                                  acl_operand_phrase(node, WEIGHT).text,
                                  acl_operand_phrase(node, X).text);
    return acl_binary_validate(node, report);
}

ACL_BINARY_OPERATOR(prelu, ACL_BINARY_PRELU, 0, "x, or weight * x below zero.",
                    .operands = operands, .attributes = attributes, .imply = imply,
                    .validate = validate);
