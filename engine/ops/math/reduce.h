/* The reductions, as back ends see them. */

#ifndef ACL_OPS_MATH_REDUCE_H
#define ACL_OPS_MATH_REDUCE_H

#include "base/desc.h"

typedef enum acl_reduce_kind {
    ACL_REDUCE_SUM,
    ACL_REDUCE_MEAN,
    ACL_REDUCE_MAX,
    ACL_REDUCE_MIN,
    ACL_REDUCE_PROD,
    ACL_REDUCE_L1,
    ACL_REDUCE_L2,
    ACL_REDUCE_SUM_SQUARE,
} acl_reduce_kind;

/* Some of the operand's axes, outermost first. Those of extent 1 are dropped, and neighbours are
 * joined, so there may be none. */
typedef struct acl_reduce_axes {
    int rank;
    int64_t count; /* the product of `shape` */
    int64_t shape[ACL_MAX_RANK], strides[ACL_MAX_RANK];
} acl_reduce_axes;

/* Result i takes in the elements at acl_reduce_offset(kept, i) + acl_reduce_offset(reduced, j).
 * Quantised sums and means follow acl_mean_multiplier(); quantised extremes are those of the stored
 * integers, through acl_store_recoded(). */
typedef struct acl_reduce_params {
    acl_reduce_kind kind;
    acl_reduce_axes kept, reduced;
} acl_reduce_params;

static inline int64_t acl_reduce_offset(const acl_reduce_axes *axes, int64_t index)
{
    int64_t offset = 0;
    for (int axis = axes->rank - 1; axis > 0; axis--) {
        offset += index % axes->shape[axis] * axes->strides[axis];
        index /= axes->shape[axis];
    }
    return offset + index * axes->strides[0];
}

#endif
