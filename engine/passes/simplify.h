/* Simplification: the same results from fewer steps. */

#ifndef ACL_PASSES_SIMPLIFY_H
#define ACL_PASSES_SIMPLIFY_H

#include "passes/editor.h"

/* Folds constants, applies the rules of rules.h, and drops what no output needs. */
void acl_simplify(acl_editor *editor);

#endif
