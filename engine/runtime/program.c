/* Has each step's back end prepare it, in the order that needs the least memory. */

#include "runtime/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/os/file.h"
#include "passes/lazy_constant.h"
#include "passes/lower/transfer.h"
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

static bool prepare_step(acl_program *program, const acl_prepare_context *context,
                         const acl_node *step, acl_kernel *kernel)
{
    if (step->op == &acl_op_transfer)
        kernel->algorithm = step->outputs.items[0]->on_device ? "upload" : "download";
    else if (!step->backend->prepare(context, step, kernel))
        return false;
    size_t *scratch_bytes =
        step->backend->on_device ? &program->device_scratch_bytes : &program->host_scratch_bytes;
    *scratch_bytes = ACL_MAX(*scratch_bytes, kernel->scratch_bytes);
    return true;
}

/* The original's, if it is the same one: only within a context can buffers be shared. */
static acl_device *open_device(const acl_program *program, const acl_program *original,
                               const char *tuning, acl_report *report)
{
    const acl_plan *plan = program->plan;
    const acl_gpu *gpu = &plan->target.gpu;
    const acl_gpu *old = original && original->device ? &original->plan->target.gpu : NULL;
    if (old && old->index == gpu->index && strcmp(old->name, gpu->name) == 0)
        for (size_t i = 0; i < plan->steps.count; i++)
            if (plan->steps.items[i]->backend->share_device)
                return plan->steps.items[i]->backend->share_device(plan->arena, original->device,
                                                                   tuning, report);
    return program->driver->open(plan->arena, gpu, tuning, report);
}

const acl_program *acl_program_prepare(acl_plan *plan, const acl_program *original, acl_pool *pool,
                                       const acl_driver *driver, const char *tuning,
                                       acl_report *report)
{
    acl_program *program = ACL_NEW(plan->arena, acl_program);
    program->plan = plan;
    program->kernels = ACL_NEW_ARRAY(plan->arena, acl_kernel, plan->steps.count);
    program->driver = driver;
    if (plan->uses_device) {
        program->device = open_device(program, original, tuning, report);
        if (!program->device)
            return NULL;
    }

    acl_arena *kept = acl_arena_child(plan->arena);
    /* Packing pads weights, and may transform them. What is never touched costs nothing. */
    acl_weight_cache packs = acl_weight_cache_open(plan->arena, plan->weight_bytes * 2);
    const acl_prepare_context context = {kept,   &plan->target,   pool,
                                         report, program->device, &packs};
    const acl_estate inherited = original ? original->estate : (acl_estate){0};
    acl_constants *constants = acl_constants_open(plan->graph, kept, pool);
    const turn *turns = order_steps(plan);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[turns[i].step];
        acl_kernel *kernel = &program->kernels[turns[i].step];
        acl_constants_fetch(constants, step);
        acl_heir *heir = acl_heir_create(plan->arena, step, acl_materialise);
        acl_weight_cache_begin_step(&packs, acl_heir_inherit(heir, &inherited, pool));
        if (!prepare_step(program, &context, step, kernel))
            return NULL;
        acl_estate_add(&program->estate, heir, packs.made, pool);
        acl_constants_retire(constants, step, kernel);
        plan->step_infos[turns[i].step].algorithm = kernel->algorithm;
    }
    program->weight_bytes = acl_constants_close(constants) + acl_arena_bytes(kept) + packs.bytes;
    program->reused_bytes = packs.reused_bytes;
    acl_weight_cache_close(&packs);
    return acl_files_are_unchanged(plan->graph->files_arena, report) ? program : NULL;
}
