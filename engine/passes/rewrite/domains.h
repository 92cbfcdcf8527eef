/* Settles when the domains of operands are checked; see graph/domain.h. */

#ifndef ACL_PASSES_REWRITE_DOMAINS_H
#define ACL_PASSES_REWRITE_DOMAINS_H

#include "passes/rewrite/editor.h"

/* Keeps a node from failing a run that has no use for its results: because nothing reads them, or
 * because a `where` with one condition takes its other arm. Unless `enabled`, no node fails one. */
void acl_predicate_domains(acl_editor *editor, bool enabled);

/* Checks the domain of a node, if it has one for an operand that is a constant. */
bool acl_check_constant_domain(const acl_node *node, acl_report *report);

#endif
