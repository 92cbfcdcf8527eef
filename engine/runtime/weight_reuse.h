/* Which steps of two programs have the same constants, so that one may take the other's packs. */

#ifndef ACL_RUNTIME_WEIGHT_REUSE_H
#define ACL_RUNTIME_WEIGHT_REUSE_H

#include "backend/weight_cache.h"

/* The steps of a program that have packs. It is empty when zeroed. */
typedef struct acl_estate {
    acl_map steps; /* by the name of the first node that each stands for */
} acl_estate;

/* A step on its way into an estate. */
typedef struct acl_heir acl_heir;

/* Makes the data of a deferred constant again. */
typedef void acl_constant_writer(const acl_value *constant, acl_pool *pool, void *to);

/* For a step whose constants have their data. */
acl_heir *acl_heir_create(acl_arena *arena, const acl_node *step, acl_constant_writer *write);
/* The packs of the original's step with the same constants; none, if there is no such step. Several
 * threads may ask one original. */
acl_weight_entries acl_heir_inherit(acl_heir *heir, const acl_estate *original, acl_pool *pool);
/* Once the step is prepared, and before its constants are retired. */
void acl_estate_add(acl_estate *estate, acl_heir *heir, acl_weight_entries packs, acl_pool *pool);

#endif
