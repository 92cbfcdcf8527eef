/* Widening: a model that is written in f16 is simplified, placed and laid out in f32. */

#ifndef ACL_PASSES_REWRITE_WIDEN_H
#define ACL_PASSES_REWRITE_WIDEN_H

#include "passes/lower/select.h"
#include "passes/rewrite/editor.h"

/* Rewrites a graph from which no node has been removed. Inputs and outputs keep their types, and
 * so do the results of written casts. The casts that it adds serve their neighbours. */
void acl_widen(acl_editor *editor, const acl_selection *selection);

#endif
