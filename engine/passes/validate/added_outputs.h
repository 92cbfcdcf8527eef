/* Outputs that the caller asks for, beside those that a graph declares. */

#ifndef ACL_PASSES_VALIDATE_ADDED_OUTPUTS_H
#define ACL_PASSES_VALIDATE_ADDED_OUTPUTS_H

#include "graph/graph.h"

/* `name` is an alias, or else a value's own; an alias with no value is refused. The new output
 * bears a copy of it. Nothing is added if an output has that name already. */
void acl_add_output(acl_graph *checked, const char *name, acl_report *report);

#endif
