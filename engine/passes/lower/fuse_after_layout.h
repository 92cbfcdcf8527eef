/* Fusions that can be seen only once a graph is laid out. */

#ifndef ACL_PASSES_LOWER_FUSE_AFTER_LAYOUT_H
#define ACL_PASSES_LOWER_FUSE_AFTER_LAYOUT_H

#include "graph/graph.h"

/* Fuses layers with the nodes that a transpose, now cancelled, had parted them from. */
void acl_fuse_after_layout(acl_graph *graph, bool dry, acl_report *report);

/* Makes one `zip` of a concat of two, its channel shuffle, and the split or slices of that. No
 * later pass may check a node again. */
void acl_zip_shuffles(acl_graph *graph, acl_report *report);

#endif
