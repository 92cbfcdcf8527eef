/* Finds sizes for free extents at which a graph is valid, so that all of it can be checked. */

#ifndef ACL_PASSES_VALIDATE_TRIAL_EXTENTS_H
#define ACL_PASSES_VALIDATE_TRIAL_EXTENTS_H

#include "passes/validate/validate.h"

/* `given`, and `size` for each extent that has no default and is not a batch. */
acl_bindings acl_bind_free_extents(acl_arena *arena, const acl_graph *source,
                                   const acl_bindings *given, int64_t size);

/* The first of a few such sizes that the graph takes, beside the bindings of `given`; or 0, as an
 * error at every size may still depend on it. */
int64_t acl_find_trial_size(acl_arena *arena, const acl_graph *source, const acl_validation *given);

/* The bindings at that size. If there is none, just those of `given`. */
acl_bindings acl_trial_extents(acl_arena *arena, const acl_graph *source,
                               const acl_validation *given);

#endif
