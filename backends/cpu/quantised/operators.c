/* Finds the algorithm for a quantised node. */

#include "backends/cpu/quantised/operators.h"

#include "ops/lowp.h"
#include "ops/registry.h"

static const struct {
    const acl_op *op;
    const acl_cpu_quantised *algorithm;
} operators[] = {
#define ACL_QUANTISED(op, algorithm) {&acl_op_##op, &acl_cpu_quantised_##algorithm},
#include "backends/cpu/quantised/algorithms.def"
#undef ACL_QUANTISED
    {0},
};

const acl_cpu_quantised *acl_cpu_quantised_for(const acl_node *node)
{
    if (!(node->op->flags & ACL_OP_QUANTISED) && !acl_node_lowp(node) &&
        !acl_is_quantised(acl_node_input(node, 0)))
        return NULL;
    for (size_t i = 0; operators[i].op; i++)
        if (operators[i].op == node->op)
            return operators[i].algorithm;
    return NULL;
}
