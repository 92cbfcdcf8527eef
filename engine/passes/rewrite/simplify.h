/* Simplification: the same results from fewer steps. */

#ifndef ACL_PASSES_REWRITE_SIMPLIFY_H
#define ACL_PASSES_REWRITE_SIMPLIFY_H

#include "passes/rewrite/rules.h"

/* Folds constants, applies the rules of rules.h, and drops what no output needs. */
void acl_simplify(acl_editor *editor);
/* The same with a choice of rules, in the order in which they are tried. */
void acl_simplify_by(acl_editor *editor, acl_rule *const *chosen, size_t count);

#endif
