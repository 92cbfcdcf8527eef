/* Looks things up in an operator's tables and traits. */

#include "graph/op.h"

#include <string.h>

#include "graph/graph.h"

bool acl_node_selects(const acl_node *node)
{
    return (node->op->flags & ACL_OP_SELECTS) && (!node->op->selects || node->op->selects(node));
}

int acl_op_attribute(const acl_op *op, const char *name)
{
    for (int i = 0; op->attributes && op->attributes[i].name; i++)
        if (op->attributes[i].name[0] == name[0] && strcmp(op->attributes[i].name, name) == 0)
            return i;
    return -1;
}

size_t acl_op_attribute_count(const acl_op *op)
{
    size_t count = 0;
    while (op->attributes && op->attributes[count].name)
        count++;
    return count;
}

size_t acl_op_operand_count(const acl_op *op)
{
    size_t count = 0;
    while (op->operands && op->operands[count].name)
        count++;
    return count;
}

size_t acl_op_listed_operands(const acl_op *op)
{
    size_t count = acl_op_operand_count(op);
    while (count > 0 && (op->operands[count - 1].flags & ACL_KEYED))
        count--;
    return count;
}

const acl_operand *acl_op_operand(const acl_op *op, size_t index)
{
    size_t count = acl_op_operand_count(op);
    if (index < count)
        return &op->operands[index];
    return count && (op->operands[count - 1].flags & ACL_REPEATED) ? &op->operands[count - 1]
                                                                   : NULL;
}
