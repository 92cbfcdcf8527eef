/* Concatenation, splitting and plain copying, of any type: bytes move between a whole and its
 * parts. A part that its producer wrote straight into the whole stays where it is.
 */

#include "ops/tensor/concat.h"

#include <string.h>

#include "backends/cpu/algorithms.h"

/* The threads share the whole in chunks of this many bytes, however it is cut into rows. */
enum { CHUNK = 4096 };

typedef struct concat_plan {
    acl_concat_params params;
    bool splits;
} concat_plan;

static size_t whole_bytes(const concat_plan *plan)
{
    return (size_t)(plan->params.rows * plan->params.row_bytes);
}

static void move_chunks(const void *context, acl_range chunks, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const concat_plan *plan = call->state;
    const void *const *inputs = call->data->inputs;
    void *const *outputs = call->data->outputs;
    const size_t row_bytes = (size_t)plan->params.row_bytes;
    const size_t begin = chunks.begin * CHUNK, end = ACL_MIN(chunks.end * CHUNK, whole_bytes(plan));

    for (size_t row = begin / row_bytes, start = row * row_bytes; start < end; row++) {
        for (size_t part = 0; part < plan->params.parts; part++) {
            const size_t size = (size_t)plan->params.part_bytes[part];
            const size_t first = ACL_MAX(start, begin), last = ACL_MIN(start + size, end);
            const size_t within = row * size + (first - start);
            if (first < last && plan->splits)
                memcpy((char *)outputs[part] + within, (const char *)inputs[0] + first,
                       last - first);
            else if (first < last && inputs[part] != (char *)outputs[0] + (start - row * row_bytes))
                memcpy((char *)outputs[0] + first, (const char *)inputs[part] + within,
                       last - first);
            start += size;
        }
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    acl_cpu_share(pool, acl_pieces(whole_bytes(state), CHUNK), 2.0 * CHUNK / sizeof(float),
                  move_chunks, &(acl_cpu_call){state, data});
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_concat_params *params,
                          bool splits)
{
    concat_plan *plan = ACL_NEW(context->arena, concat_plan);
    *plan = (concat_plan){*params, splits};
    return (acl_kernel){.algorithm = "copy", .state = plan, .run = run};
}

acl_kernel acl_cpu_concat(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    (void)kernels;
    return prepare(context, node->params, false);
}

acl_kernel acl_cpu_split(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    (void)kernels;
    return prepare(context, node->params, true);
}

acl_kernel acl_cpu_copy(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    (void)kernels;
    int64_t *bytes = ACL_NEW(context->arena, int64_t);
    *bytes = acl_desc_bytes(acl_node_output(node, 0));
    const acl_concat_params one_part = {.rows = 1, .row_bytes = *bytes, .parts = 1, bytes};
    return prepare(context, &one_part, false);
}
