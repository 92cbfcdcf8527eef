/* Runs each node with its operator's own reference code, on one thread. */

#include "backends/reference/reference.h"

/* Roughly: the code is scalar, and finds and converts each element by itself. */
#define MULTIPLY_ADDS_PER_SECOND 5e8
#define BYTES_PER_SECOND 5e8

static const char *refusal(const acl_node *node, const acl_target *target)
{
    (void)node;
    (void)target;
    return NULL;
}

static double cost(const acl_node *node, const acl_target *target)
{
    (void)target;
    return (double)node->multiply_adds / MULTIPLY_ADDS_PER_SECOND +
           acl_node_traffic(node) / BYTES_PER_SECOND;
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    (void)pool;
    const acl_node *node = state;
    node->op->reference(node, data);
}

static bool prepare(const acl_prepare_context *context, const acl_node *node, acl_kernel *kernel)
{
    if (node->scratch_bytes > PTRDIFF_MAX)
        return acl_reject_at(context->report, ACL_OUT_OF_MEMORY, node, node->where,
                             "needs more working memory than this machine can address");
    *kernel = (acl_kernel){
        .algorithm = "plain loops",
        .state = node,
        .scratch_bytes = (size_t)node->scratch_bytes,
        .run = run,
    };
    return true;
}

const acl_backend acl_backend_reference = {
    .name = "reference",
    .refusal = refusal,
    .cost = cost,
    .prepare = prepare,
};
