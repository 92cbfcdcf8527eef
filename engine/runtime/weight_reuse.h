/* Matches the steps of two programs by their constants, so that one may reuse the other's entries
 * in the weight cache. */

#ifndef ACL_RUNTIME_WEIGHT_REUSE_H
#define ACL_RUNTIME_WEIGHT_REUSE_H

#include "backend/weight_cache.h"

/* The steps of a program that have packed weights. It is empty when zeroed. */
typedef struct acl_packed_steps {
    acl_map steps; /* by the name of the first node that each stands for */
} acl_packed_steps;

/* A step, with the digests of its constants and its entries in the weight cache. */
typedef struct acl_packed_step acl_packed_step;

/* For a step whose constants have their data. */
acl_packed_step *acl_packed_step_create(acl_arena *arena, const acl_node *step);
/* The entries of the original's step with the same constants; none, if there is no such step.
 * Several threads may ask one original. */
acl_weight_entries acl_find_reusable_entries(acl_packed_step *packed,
                                             const acl_packed_steps *original, acl_pool *pool);
/* Once the step is prepared, and before its constants are retired. */
void acl_packed_steps_add(acl_packed_steps *packed_steps, acl_packed_step *packed,
                          acl_weight_entries entries, acl_pool *pool);

#endif
