/* Where each value of a checked graph is to be found in the graph that runs.
 *
 * An edit never changes what a value means: a fused node takes over the result of its last part.
 * Only laying out and narrowing put other values in its place, and they say so here. */

#ifndef ACL_PASSES_LOWER_VALUE_MAP_H
#define ACL_PASSES_LOWER_VALUE_MAP_H

#include "graph/graph.h"

typedef struct acl_mapped_value {
    /* It has the same elements, perhaps in the other float type. If it was fused away, it is the
     * result of no node in the graph. */
    const acl_value *value;
    int axes[ACL_MAX_RANK]; /* its axis i is axis axes[i] of the value as it was written */
} acl_mapped_value;

typedef struct acl_value_map {
    acl_mapped_value *of; /* by the id of the checked value */
    size_t count;
} acl_value_map;

#endif
