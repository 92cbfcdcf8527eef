/* Nodes whose operators are not the engine's: a program has registered them, or they are refused.
 *
 * A reader makes such a node of whatever it cannot import, and reports nothing. Validation refuses
 * it once it is reached, so one in a branch that is never taken does no harm. */

#ifndef ACL_GRAPH_CUSTOM_H
#define ACL_GRAPH_CUSTOM_H

#include "graph/graph.h"

/* Each such node has an operator of its own, with ACL_OP_CUSTOM, and no settings. */
typedef struct acl_custom {
    acl_op op;
    const char *name_in_file; /* the node's, for messages; NULL if it is the graph's */
    const char *detail;       /* "opset 17", or NULL */
    const char *reason;       /* why it is refused; NULL if only nobody knows the operator */
    ACL_LIST(const acl_tensor *) attributes;
    const acl_custom_op *registered; /* NULL if it is refused */
} acl_custom;

/* What a graph file calls `custom`, and what each node's operator starts as. */
extern const acl_op acl_op_custom;

/* NULL for a node of one of the engine's operators. */
static inline acl_custom *acl_custom_of(const acl_node *node)
{
    return node->op && node->op->flags & ACL_OP_CUSTOM ? (acl_custom *)node->op : NULL;
}

static inline bool acl_node_is_refused(const acl_node *node)
{
    return acl_custom_of(node) && !acl_custom_of(node)->registered;
}

/* Gives a new node of a source graph its operator, under the name that would register it. The node
 * takes any operands and any number of results. The name is copied. */
acl_custom *acl_node_make_custom(acl_node *node, const char *op_name);

/* These copy all that they are given. */
void acl_custom_add_tensor(const acl_node *node, const char *name, const acl_desc *desc,
                           const void *data);
/* Text or other bytes. The texts of a list have a zero between each two. */
void acl_custom_add_bytes(const acl_node *node, const char *name, const void *bytes, size_t size);

/* What the callbacks of a checked node are given. */
typedef struct acl_custom_call {
    acl_custom_node node;
    acl_tensor *tensors; /* the inputs, and then the outputs */
    char message[1024];
} acl_custom_call;

/* Only constants have their data. It keeps no pointer into the node's descriptors. */
acl_custom_call *acl_custom_call_create(acl_arena *arena, const acl_node *node);
/* Calls a callback, if there is one, and reports its failure at the node. */
acl_status acl_custom_invoke(acl_status (*callback)(acl_custom_node *), acl_custom_call *call,
                             const acl_node *node, acl_report *report);

#endif
