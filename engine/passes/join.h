/* Makes the joints that back ends ask for; see graph/joint.h. */

#ifndef ACL_PASSES_JOIN_H
#define ACL_PASSES_JOIN_H

#include "graph/backend.h"

/* For a graph whose back ends, layouts and types are settled. */
void acl_join(acl_graph *graph, const acl_target *target);

#endif
