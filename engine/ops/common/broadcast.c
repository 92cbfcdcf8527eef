/* NumPy's broadcasting. */

#include "ops/common/broadcast.h"

/* The extent at `axis` once the tensor is widened to `rank` with leading extents of 1. */
static int64_t widened_extent(const acl_desc *desc, int rank, int axis)
{
    int own_axis = axis - (rank - desc->rank);
    return own_axis < 0 ? 1 : desc->shape[own_axis];
}

bool acl_broadcast_shape(acl_desc *result, const acl_desc *operand, int64_t clash[2])
{
    const acl_desc before = *result;
    result->rank = ACL_MAX(before.rank, operand->rank);
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        clash[0] = widened_extent(&before, result->rank, axis);
        clash[1] = widened_extent(operand, result->rank, axis);
        if (clash[0] != clash[1] && clash[0] != 1 && clash[1] != 1)
            return false;
        result->shape[axis] = clash[0] == 1 ? clash[1] : clash[0];
    }
    return true;
}

bool acl_broadcasts_to(const acl_desc *operand, const acl_desc *whole)
{
    acl_desc both = *whole;
    int64_t clash[2];
    return acl_broadcast_shape(&both, operand, clash) && acl_same_shape(&both, whole);
}

static int64_t widened_stride(const acl_desc *desc, int rank, int axis)
{
    if (widened_extent(desc, rank, axis) == 1)
        return 0;
    return acl_desc_span(desc, axis - (rank - desc->rank) + 1, desc->rank);
}

acl_broadcast acl_broadcast_of(const acl_desc *result, const acl_desc *const *operands,
                               size_t count)
{
    acl_broadcast walk = {.count = acl_desc_count(result), .shape = {1}};
    for (int axis = 0; axis < result->rank; axis++) {
        int64_t extent = result->shape[axis];
        if (extent == 1)
            continue;

        /* An axis merges with the last if a step along that is a whole sweep along this. */
        int64_t strides[ACL_BROADCAST_OPERANDS];
        bool merges = walk.rank > 0;
        for (size_t i = 0; i < count; i++) {
            strides[i] = widened_stride(operands[i], result->rank, axis);
            merges = merges && walk.strides[i][walk.rank - 1] == strides[i] * extent;
        }
        if (merges)
            walk.shape[walk.rank - 1] *= extent;
        else
            walk.shape[walk.rank++] = extent;
        for (size_t i = 0; i < count; i++)
            walk.strides[i][walk.rank - 1] = strides[i];
    }
    walk.rank = ACL_MAX(walk.rank, 1);
    return walk;
}
