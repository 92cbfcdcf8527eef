/* range, as back ends see it. */

#ifndef ACL_OPS_TENSOR_SHAPE_H
#define ACL_OPS_TENSOR_SHAPE_H

#include "graph/graph.h"

/* Writes those elements of the result `y`. */
void acl_range_fill(const acl_node *node, void *y, int64_t begin, int64_t end);

#endif
