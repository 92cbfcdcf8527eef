/* Simplifies walks, and hands them to kernels. */

#include "backends/opencl/common/arguments.h"

/* The `walk` of kernels/walk.cl. */
typedef struct kernel_walk {
    int32_t inner_axes, outer_stride, step, in_fours;
    acl_cl_divisor extents[ACL_MAX_RANK - 1];
    int32_t strides[ACL_MAX_RANK];
} kernel_walk;

_Static_assert(ACL_MAX_RANK == 8, "kernels/walk.cl has room for 7 inner axes");

/* Axes of extent 1 are dropped and neighbours are joined, since each costs a division. */
acl_cl_walk acl_cl_walk_of(int rank, const int64_t *shape, const int64_t *strides)
{
    acl_cl_walk walk = {.shape = {1}};
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 1)
            continue;
        if (walk.rank > 0 && walk.strides[walk.rank - 1] == strides[axis] * shape[axis])
            walk.shape[walk.rank - 1] *= shape[axis];
        else
            walk.shape[walk.rank++] = shape[axis];
        walk.strides[walk.rank - 1] = strides[axis];
    }
    walk.rank = ACL_MAX(walk.rank, 1);
    return walk;
}

void acl_cl_pass_walk(acl_cl_launch *launch, acl_cl_walk walk)
{
    const int last = walk.rank - 1;
    kernel_walk packed = {
        .inner_axes = last,
        .outer_stride = (int32_t)walk.strides[0],
        .step = (int32_t)walk.strides[last],
        .in_fours = last == 0 || walk.shape[last] % 4 == 0,
    };
    for (int i = 0; i < last; i++) {
        packed.extents[i] = acl_cl_divisor_of(walk.shape[last - i]);
        packed.strides[i] = (int32_t)walk.strides[last - i];
    }
    acl_cl_pass_bytes(launch, &packed, sizeof packed);
}

void acl_cl_pass_broadcast(acl_cl_launch *launch, const acl_node *node,
                           const acl_broadcast *broadcast, size_t operand)
{
    acl_cl_pass_buffer(launch, acl_cl_operand(node, operand));
    acl_cl_pass_walk(
        launch, acl_cl_walk_of(broadcast->rank, broadcast->shape, broadcast->strides[operand]));
}

void acl_cl_spread_fours(const acl_cl_launch_plan *recipe, acl_cl_launch *launch)
{
    const int64_t count = acl_desc_count(acl_node_output(recipe->node, 0));
    acl_cl_pass_buffer(launch, acl_cl_result(recipe->node, 0));
    acl_cl_pass_int(launch, count);
    acl_cl_spread(recipe, launch, acl_divide_up(count, 4), 1, 1);
}
