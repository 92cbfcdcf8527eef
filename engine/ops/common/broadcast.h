/* NumPy's broadcasting, reduced to as few axes as possible. */

#ifndef ACL_OPS_COMMON_BROADCAST_H
#define ACL_OPS_COMMON_BROADCAST_H

#include "base/desc.h"

#define ACL_BROADCAST_OPERANDS 3

/* A walk through a dense result. Axes of extent 1 are dropped, and neighbours are merged wherever
 * every operand allows: operands of one shape have one axis, and a bias on channels-last has two.
 */
typedef struct acl_broadcast {
    int rank;      /* at least 1 */
    int64_t count; /* the product of `shape` */
    int64_t shape[ACL_MAX_RANK];
    /* In elements, and 0 where the operand is repeated. On the last axis they are 0 or 1. */
    int64_t strides[ACL_BROADCAST_OPERANDS][ACL_MAX_RANK];
} acl_broadcast;

/* Widens the shape of `result` to take in that of `operand`. Returns false if they clash, with the
 * two extents in `clash`. */
bool acl_broadcast_shape(acl_desc *result, const acl_desc *operand, int64_t clash[2]);
/* Whether `operand` broadcasts to the shape of `whole`, without widening it. */
bool acl_broadcasts_to(const acl_desc *operand, const acl_desc *whole);

/* For operands that broadcast to `result`, which is within the limits. */
acl_broadcast acl_broadcast_of(const acl_desc *result, const acl_desc *const *operands,
                               size_t count);

/* Where element `index` of a dense walk through `shape` lies, in a tensor with those strides. */
static inline int64_t acl_strided_offset(int rank, const int64_t *shape, const int64_t *strides,
                                         int64_t index)
{
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; axis--) {
        offset += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return offset + index * strides[0];
}

/* The element of an operand that goes into element `index` of the result. */
static inline int64_t acl_broadcast_offset(const acl_broadcast *walk, size_t operand, int64_t index)
{
    return acl_strided_offset(walk->rank, walk->shape, walk->strides[operand], index);
}

#endif
