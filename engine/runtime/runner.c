/* Resolves every operand to an address once, so that a run is a flat list of calls. */

#include "runtime/runner.h"

#include <string.h>

static const void *address_of(const acl_plan *plan, unsigned char *memory, const acl_value *value)
{
    const acl_place *place = &plan->memory.places[value->id];
    return acl_value_is_constant(place->root) ? place->root->data : memory + place->offset;
}

static acl_data data_of(acl_arena *arena, const acl_plan *plan, unsigned char *memory,
                        const acl_node *node)
{
    const void **inputs = ACL_NEW_ARRAY(arena, const void *, node->inputs.count);
    void **outputs = ACL_NEW_ARRAY(arena, void *, node->outputs.count);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            inputs[i] = address_of(plan, memory, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        outputs[i] = memory + plan->memory.places[node->outputs.items[i]->id].offset;
    return (acl_data){inputs, outputs};
}

static void place_ends(acl_arena *arena, acl_runner *runner, unsigned char *memory)
{
    const acl_plan *plan = &runner->plan;
    const acl_graph *graph = plan->graph;
    runner->inputs = ACL_NEW_ARRAY(arena, acl_tensor, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_value *input = graph->inputs.items[i].value;
        void *data = memory + plan->memory.places[input->id].offset;
        runner->inputs[i] = acl_tensor_of(input->name, &input->desc, data);
        memset(data, 0, runner->inputs[i].bytes);
    }
    runner->outputs = ACL_NEW_ARRAY(arena, acl_tensor, graph->outputs.count);
    runner->output_sources = ACL_NEW_ARRAY(arena, const void *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        void *data = memory + plan->memory.output_offsets[i];
        const void *source = address_of(plan, memory, output->value);
        runner->outputs[i] = acl_tensor_of(output->name, &output->value->desc, data);
        runner->output_sources[i] = source != data ? source : NULL;
        memset(data, 0, runner->outputs[i].bytes);
    }
}

acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile)
{
    const acl_plan *plan = program->plan;
    size_t count = plan->steps.count;
    acl_runner *runner = ACL_NEW(arena, acl_runner);
    *runner = (acl_runner){.plan = *plan, .pool = pool, .profile = profile};
    runner->plan.arena = NULL;
    runner->plan.step_infos = acl_duplicate(arena, plan->step_infos, count, sizeof(acl_step_info));

    unsigned char *memory = acl_allocate_buffer(arena, (uint64_t)plan->memory.bytes);
    void *scratch = acl_allocate_buffer(arena, program->scratch_bytes);
    runner->steps = ACL_NEW_ARRAY(arena, acl_step, count);
    for (size_t i = 0; i < count; i++) {
        const acl_kernel *kernel = &program->kernels[i];
        acl_data data = data_of(arena, plan, memory, plan->steps.items[i]);
        data.scratch = scratch;
        runner->steps[i] = (acl_step){kernel->run, kernel->state, data};
    }
    place_ends(arena, runner, memory);
    return runner;
}

static void note_time(acl_runner *runner, size_t step, double milliseconds)
{
    double *mean = &runner->plan.step_infos[step].milliseconds;
    *mean += (milliseconds - *mean) / (double)(runner->runs + 1);
}

void acl_runner_run(acl_runner *runner)
{
    double start = acl_host_milliseconds(), mark = start;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        step->run(step->state, &step->data, runner->pool);
        if (runner->profile) {
            double now = acl_host_milliseconds();
            note_time(runner, i, now - mark);
            mark = now;
        }
    }
    for (size_t i = 0; i < runner->plan.graph->outputs.count; i++)
        if (runner->output_sources[i])
            memcpy(runner->outputs[i].data, runner->output_sources[i], runner->outputs[i].bytes);
    runner->milliseconds = acl_host_milliseconds() - start;
    runner->runs++;
}
