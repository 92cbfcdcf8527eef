/* Has each step's back end prepare it, and frees the constants that kernels have taken in. */

#include "runtime/program.h"

#include <limits.h>

#include "passes/transfer.h"

/* By the id of a value: how many operands and outputs read it. */
static size_t *count_readers(const acl_plan *plan)
{
    const acl_graph *graph = plan->graph;
    size_t *readers = ACL_NEW_ARRAY(plan->arena, size_t, graph->values.count);
    for (size_t i = 0; i < graph->nodes.count; i++)
        for (size_t k = 0; k < graph->nodes.items[i]->inputs.count; k++)
            if (acl_node_value(graph->nodes.items[i], k))
                readers[acl_node_value(graph->nodes.items[i], k)->id]++;
    for (size_t i = 0; i < graph->outputs.count; i++)
        readers[graph->outputs.items[i].value->id]++;
    return readers;
}

static void release_if_unread(acl_value *value, const size_t *readers)
{
    if (readers[value->id] > 0 || !value->storage)
        return;
    acl_arena_destroy(value->storage);
    value->storage = NULL;
    value->data = NULL;
}

static void release_packed(const acl_node *step, const acl_kernel *kernel, size_t *readers)
{
    for (size_t i = 0; i < ACL_MIN(step->inputs.count, sizeof(unsigned) * CHAR_BIT); i++) {
        acl_value *value = acl_node_value(step, i);
        if (value && (kernel->packed_operands >> i & 1)) {
            readers[value->id]--;
            release_if_unread(value, readers);
        }
    }
}

const acl_program *acl_program_prepare(acl_plan *plan, acl_pool *pool, const acl_driver *driver,
                                       const char *tuning, acl_report *report)
{
    acl_program *program = ACL_NEW(plan->arena, acl_program);
    program->plan = plan;
    program->kernels = ACL_NEW_ARRAY(plan->arena, acl_kernel, plan->steps.count);
    program->driver = driver;
    if (plan->uses_device) {
        program->device = driver->open(plan->arena, &plan->target.gpu, tuning, report);
        if (!program->device)
            return NULL;
    }

    size_t *readers = count_readers(plan);
    for (size_t i = 0; i < plan->graph->values.count; i++)
        release_if_unread(plan->graph->values.items[i], readers);

    acl_arena *packed = acl_arena_child(plan->arena);
    acl_arena_expect(packed, plan->weight_bytes);
    const acl_workshop workshop = {packed, &plan->target, pool, report, program->device};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[i];
        acl_kernel *kernel = &program->kernels[i];
        if (step->op == &acl_op_transfer)
            kernel->algorithm = step->outputs.items[0]->on_device ? "upload" : "download";
        else if (!step->backend->prepare(&workshop, step, kernel))
            return NULL;
        plan->step_infos[i].algorithm = kernel->algorithm;
        size_t *scratch_bytes = step->backend->on_device ? &program->device_scratch_bytes
                                                         : &program->host_scratch_bytes;
        *scratch_bytes = ACL_MAX(*scratch_bytes, kernel->scratch_bytes);
        release_packed(step, kernel, readers);
    }
    acl_arena_trim(packed);
    program->weight_bytes = acl_arena_bytes(packed);
    return program;
}
