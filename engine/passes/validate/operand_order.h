/* Finds out whether a node that was refused has two of its operands the wrong way round. */

#ifndef ACL_PASSES_VALIDATE_OPERAND_ORDER_H
#define ACL_PASSES_VALIDATE_OPERAND_ORDER_H

#include "graph/graph.h"

/* If exchanging two of the first `given` operands would make the node valid, adds that to the
 * report's last error. The node's settings must be resolved, and those operands known. */
void acl_suggest_operand_order(const acl_node *node, size_t given, acl_report *report);

#endif
