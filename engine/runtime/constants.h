/* The constants of a plan while it is prepared: each is in memory only while a step needs it. */

#ifndef ACL_RUNTIME_CONSTANTS_H
#define ACL_RUNTIME_CONSTANTS_H

#include "backend/backend.h"

typedef struct acl_constants acl_constants;

/* Frees what no node reads. `kept` is where the constants go that runs read as they are. */
acl_constants *acl_constants_open(const acl_graph *graph, acl_arena *kept, acl_pool *pool);
/* Gives each of a step's constants its data. */
void acl_constants_fetch(acl_constants *self, const acl_node *step);
/* Frees those that the kernel has taken in, unless something else reads them. */
void acl_constants_retire(acl_constants *self, const acl_node *step, const acl_kernel *kernel);
/* Gives data to all that runs will read. Returns the size of those that are not in `kept`. */
uint64_t acl_constants_close(acl_constants *self);

#endif
