/* Outputs that the caller asks for, beside those that a graph declares. */

#ifndef ACL_PASSES_ADDED_OUTPUTS_H
#define ACL_PASSES_ADDED_OUTPUTS_H

#include "graph/graph.h"

/* `name` is a value's, or else a node's, which stands for its first result. It is copied. */
void acl_add_output(acl_graph *checked, const char *name, acl_report *report);

#endif
