/* The strided copy, as back ends see it: the `params` of slice, expand, tile, depth_to_space,
 * space_to_depth and channel_shuffle. */

#ifndef ACL_OPS_COMMON_STRIDED_H
#define ACL_OPS_COMMON_STRIDED_H

#include "graph/graph.h"

/* tile makes two axes of each. */
#define ACL_STRIDED_RANK (2 * ACL_MAX_RANK)

/* The result is written densely, as if it had `shape`. Its element (i, j, ...) is element
 * start + i * strides[0] + j * strides[1] + ... of the first operand. Axes of extent 1 are dropped,
 * and neighbours are merged wherever they can be. */
typedef struct acl_strided_params {
    int rank; /* at least 1 */
    int64_t start;
    int64_t shape[ACL_STRIDED_RANK];
    int64_t strides[ACL_STRIDED_RANK]; /* 0 repeats, and a negative one runs backwards */
} acl_strided_params;

/* Adds an axis after those that a copy has. */
static inline void acl_strided_add(acl_strided_params *copy, int64_t extent, int64_t stride)
{
    copy->shape[copy->rank] = extent;
    copy->strides[copy->rank++] = stride;
}

/* Appends an axis to a walk of `rank` axes, and returns the new rank. An axis of extent 1 is
 * dropped, and one that continues the axis before it is merged with that. */
int acl_append_axis(int rank, int64_t *shape, int64_t *strides, int64_t extent, int64_t stride);

/* Ends inference: checks and sets the result, and makes the simplest form of `copy` the params. */
bool acl_strided_infer(acl_node *node, const acl_desc *result, const acl_strided_params *copy,
                       acl_report *report);
void acl_strided_reference(const acl_node *node, const acl_data *data);

#endif
