/* Makes the joints that back ends ask for; see backend/fused_group.h. */

#ifndef ACL_PASSES_LOWER_FUSE_GROUPS_H
#define ACL_PASSES_LOWER_FUSE_GROUPS_H

#include "backend/backend.h"

/* For a graph whose back ends, layouts and types are settled. */
void acl_fuse_groups(acl_graph *graph, const acl_target *target);

#endif
