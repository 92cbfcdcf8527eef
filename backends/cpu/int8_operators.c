/* Finds the algorithm for a quantised node. */

#include "backends/cpu/int8_operators.h"

#include "ops/quant/lowp.h"
#include "ops/registry.h"

static const struct {
    const acl_op *op;
    const acl_cpu_quantised *algorithm;
} operators[] = {
#define ACL_QUANTISED(op, algorithm) {&acl_op_##op, &acl_cpu_quantised_##algorithm},
#include "backends/cpu/int8_operators.def"
#undef ACL_QUANTISED
    {0},
};

const acl_cpu_quantised *acl_cpu_quantised_for(const acl_node *node)
{
    const acl_cpu_quantised *algorithm = NULL;
    for (size_t i = 0; operators[i].op && !algorithm; i++)
        if (operators[i].op == node->op)
            algorithm = operators[i].algorithm;
    if (!algorithm)
        return NULL;
    const acl_desc *x = acl_node_input(node, 0);
    const bool is_quantised = node->op->flags & ACL_OP_QUANTISED || acl_node_lowp(node) ||
                              acl_is_quantised(x) || acl_is_quantised(acl_node_output(node, 0));
    return is_quantised || (algorithm->takes_plain_bytes && acl_type_size(x->type) == 1) ? algorithm
                                                                                         : NULL;
}
