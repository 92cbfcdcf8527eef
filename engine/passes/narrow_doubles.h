/* What an explicit precision does to a model that has doubles. */

#ifndef ACL_PASSES_NARROW_DOUBLES_H
#define ACL_PASSES_NARROW_DOUBLES_H

#include "graph/graph.h"

/* A copy of a source graph, in its arena, with f32 wherever that has f64. It is the graph itself if
 * there are no doubles, or if it has a `bitcast`, to which their bits may matter. */
acl_graph *acl_narrow_doubles(acl_graph *source);

#endif
