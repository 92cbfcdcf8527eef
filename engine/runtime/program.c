/* Has each step's back end prepare it, in the order that needs the least memory. */

#include "runtime/program.h"

#include <stdlib.h>

#include "passes/transfer.h"
#include "runtime/constants.h"

/* Steps with fewer bytes of weights keep their order, which is roughly that of the file. */
enum { LEAST_SORTED_BYTES = 256 * 1024 };

typedef struct turn {
    size_t step;
    int64_t urgency;
} turn;

static int64_t urgency_of(const acl_node *step)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < step->inputs.count; i++)
        if (acl_node_value(step, i) && acl_value_is_constant(acl_node_value(step, i)))
            bytes = ACL_MAX(bytes, acl_desc_bytes(acl_node_input(step, i)));
    return step->backend->on_device ? INT64_MAX : ACL_MAX(bytes, LEAST_SORTED_BYTES);
}

static int compare_turns(const void *a, const void *b)
{
    const turn *first = a, *second = b;
    if (first->urgency != second->urgency)
        return first->urgency > second->urgency ? -1 : 1;
    return (first->step > second->step) - (first->step < second->step);
}

/* A layer's weights are held twice while it is packed. So the largest go first, when the least else
 * is in memory; and before them the device's, which leave nothing behind. */
static const turn *order_steps(const acl_plan *plan)
{
    turn *turns = ACL_NEW_ARRAY(plan->arena, turn, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++)
        turns[i] = (turn){i, urgency_of(plan->steps.items[i])};
    qsort(turns, plan->steps.count, sizeof *turns, compare_turns);
    return turns;
}

static bool prepare_step(acl_program *program, const acl_workshop *workshop, const acl_node *step,
                         acl_kernel *kernel)
{
    if (step->op == &acl_op_transfer)
        kernel->algorithm = step->outputs.items[0]->on_device ? "upload" : "download";
    else if (!step->backend->prepare(workshop, step, kernel))
        return false;
    size_t *scratch_bytes =
        step->backend->on_device ? &program->device_scratch_bytes : &program->host_scratch_bytes;
    *scratch_bytes = ACL_MAX(*scratch_bytes, kernel->scratch_bytes);
    return true;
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

    acl_arena *packed = acl_arena_child(plan->arena);
    /* Packing pads weights, and may transform them. What is never touched costs nothing. */
    acl_arena_expect(packed, plan->weight_bytes * 2);
    const acl_workshop workshop = {packed, &plan->target, pool, report, program->device};
    acl_constants *constants = acl_constants_open(plan->graph, packed, pool);
    const turn *turns = order_steps(plan);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[turns[i].step];
        acl_kernel *kernel = &program->kernels[turns[i].step];
        acl_constants_fetch(constants, step);
        if (!prepare_step(program, &workshop, step, kernel))
            return NULL;
        acl_constants_retire(constants, step, kernel);
        plan->step_infos[turns[i].step].algorithm = kernel->algorithm;
    }
    program->weight_bytes = acl_constants_close(constants) + acl_arena_bytes(packed);
    acl_arena_trim(packed);
    return program;
}
