/* where: each element comes from one of two tensors, as a third says. */

#include <string.h>

#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/registry.h"

#define CHOSEN_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

static const acl_operand operands[] = {
    {"condition", ACL_TYPE_BIT(ACL_BOOL), ACL_LAID_OUT, "All three broadcast as in NumPy."},
    {"a", CHOSEN_TYPES, ACL_LAID_OUT, "Taken where the condition holds."},
    {"b", CHOSEN_TYPES, ACL_LAID_OUT, "Taken elsewhere. It has the type of a."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    return acl_require_same_type(node, ACL_WHERE_B, ACL_WHERE_A, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_broadcast walk;
    if (!acl_infer_broadcast(node, acl_node_input(node, ACL_WHERE_A)->type, &walk, report))
        return false;
    ACL_SET_PARAMS(node, walk);
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_broadcast *walk = node->params;
    const size_t size = acl_type_size(acl_node_output(node, 0)->type);
    const uint8_t *conditions = data->inputs[ACL_WHERE_CONDITION];
    for (int64_t i = 0; i < walk->count; i++) {
        bool holds = conditions[acl_broadcast_offset(walk, ACL_WHERE_CONDITION, i)];
        size_t chosen = holds ? ACL_WHERE_A : ACL_WHERE_B;
        size_t index = (size_t)acl_broadcast_offset(walk, chosen, i);
        memcpy((char *)data->outputs[0] + (size_t)i * size,
               (const char *)data->inputs[chosen] + index * size, size);
    }
}

const acl_op acl_op_where = {
    .name = "where",
    .doc = "a where the condition holds, and b elsewhere.",
    .operands = operands,
    .flags = ACL_OP_ELEMENTWISE,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_any,
};
