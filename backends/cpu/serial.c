/* Runs an operator's own code, where vectors and threads have little to add to it. */

#include "backends/cpu/algorithms.h"

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    (void)pool;
    const acl_node *node = state;
    node->op->reference(node, data);
}

acl_kernel acl_cpu_serial(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)context;
    (void)kernels;
    size_t scratch_bytes = 0;
    acl_cpu_reserve(&scratch_bytes, (size_t)ACL_MIN(node->scratch_bytes, (int64_t)PTRDIFF_MAX), 1);
    return (acl_kernel){
        .algorithm = "serial", .state = node, .scratch_bytes = scratch_bytes, .run = run};
}
