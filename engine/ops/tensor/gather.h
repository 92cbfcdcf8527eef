/* The operators that take indices, as back ends see them. */

#ifndef ACL_OPS_TENSOR_GATHER_H
#define ACL_OPS_TENSOR_GATHER_H

#include "ops/common/strided.h"
#include "ops/math/binary.h"

enum { ACL_GATHER_X, ACL_GATHER_INDICES, ACL_SCATTER_UPDATES };

/* Of gather: x is [outer][extent][inner], and the result [outer][picks][inner]. */
typedef struct acl_gather_params {
    int axis;
    int64_t outer, extent, picks, inner;
} acl_gather_params;

/* Of gather_nd and scatter_nd: x is [batches][extents...][inner], the indices are
 * [batches][picks][depth], and the result or the updates [batches][picks][inner]. */
typedef struct acl_tuple_params {
    int64_t batches, picks, inner;
    int depth;
    int64_t extents[ACL_MAX_RANK];
} acl_tuple_params;

/* Of gather_elements and scatter_elements. `walk` goes through x in the shape of the indices, but
 * stands still on the axis that they are for. That has `extent` places, `stride` apart. */
typedef struct acl_element_params {
    acl_strided_params walk;
    int64_t extent, stride;
} acl_element_params;

/* The choices of a scatter's `reduction`. */
typedef enum acl_scatter_reduction {
    ACL_SCATTER_NONE,
    ACL_SCATTER_ADD,
    ACL_SCATTER_MUL,
    ACL_SCATTER_MAX,
    ACL_SCATTER_MIN,
    ACL_SCATTER_MEAN,
} acl_scatter_reduction;

/* What combines an element with an update, where they are combined. */
static inline acl_binary_kind acl_scatter_step(acl_scatter_reduction reduction)
{
    static const acl_binary_kind kinds[ACL_SCATTER_MEAN + 1] = {[ACL_SCATTER_ADD] = ACL_BINARY_ADD,
                                                                [ACL_SCATTER_MUL] = ACL_BINARY_MUL,
                                                                [ACL_SCATTER_MAX] = ACL_BINARY_MAX,
                                                                [ACL_SCATTER_MIN] = ACL_BINARY_MIN};
    return kinds[reduction];
}

/* A negative index counts from the end. One that is out of range, which only a run without checks
 * lets through, is taken as the nearer end. */
static inline int64_t acl_index_place(int64_t index, int64_t extent)
{
    return index < 0 ? ACL_MAX(index + extent, 0) : ACL_MIN(index, extent - 1);
}

#endif
