/* Values that lie inside others, so that no step has to copy them. */

#ifndef ACL_RUNTIME_MEMORY_ALIASING_H
#define ACL_RUNTIME_MEMORY_ALIASING_H

#include "runtime/memory/memory.h"

/* Gives each value its root, and its offset within that. A concat, split or slice that is left with
 * nothing to move loses its back end, as a view has none. */
acl_place *acl_alias_values(acl_arena *arena, const acl_graph *graph);

#endif
