/* Sets up a runner's memory and steps, so that a run is a flat list of calls and commands. */

#include "runtime/runner.h"

#include <string.h>

#include "passes/transfer.h"
#include "runtime/addresses.h"

typedef struct builder {
    acl_arena *arena;
    const acl_program *program;
    acl_runner *runner;
    acl_report *report;
} builder;

static int64_t offset_of(const builder *self, const acl_value *value)
{
    return value ? self->program->plan->memory.places[value->id].offset : 0;
}

static acl_step host_step(const builder *self, const acl_node *node, const acl_kernel *kernel)
{
    return (acl_step){kernel->run, kernel->state,
                      ACL_NEW_ARRAY(self->arena, const void *, node->inputs.count),
                      ACL_NEW_ARRAY(self->arena, void *, node->outputs.count)};
}

/* It is aimed later. */
static acl_command *create_copy(const acl_runner *runner, bool to_device)
{
    return runner->driver->record_copy(runner->queue, NULL, 0, 0, to_device);
}

static acl_step transfer_step(const builder *self, const acl_node *node)
{
    return (acl_step){.command = create_copy(self->runner, node->outputs.items[0]->on_device),
                      .is_transfer = true};
}

static acl_step device_step(const builder *self, const acl_node *node, const acl_kernel *kernel)
{
    int64_t *inputs = ACL_NEW_ARRAY(self->arena, int64_t, node->inputs.count);
    int64_t *outputs = ACL_NEW_ARRAY(self->arena, int64_t, node->outputs.count);
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = offset_of(self, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        outputs[i] = offset_of(self, node->outputs.items[i]);
    return (acl_step){.command = self->program->driver->record(self->runner->queue, kernel, inputs,
                                                               outputs, self->report)};
}

static bool add_steps(const builder *self)
{
    const acl_node_list *nodes = &self->program->plan->steps;
    acl_step *steps = ACL_NEW_ARRAY(self->arena, acl_step, nodes->count);
    self->runner->steps = steps;
    for (size_t i = 0; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        const acl_kernel *kernel = &self->program->kernels[i];
        if (!node->backend->on_device)
            steps[i] = host_step(self, node, kernel);
        else if (node->op == &acl_op_transfer)
            steps[i] = transfer_step(self, node);
        else
            steps[i] = device_step(self, node, kernel);
        if (!steps[i].run && !steps[i].command)
            return false;
    }
    return true;
}

static acl_tensor zeroed_tensor(const char *name, const acl_value *value, void *data)
{
    const acl_tensor tensor = acl_tensor_of(name, &value->desc, data);
    memset(data, 0, tensor.bytes);
    return tensor;
}

static void place_ends(acl_arena *arena, acl_runner *runner)
{
    const acl_graph *graph = runner->plan.graph;
    runner->inputs = ACL_NEW_ARRAY(arena, acl_tensor, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_value *input = graph->inputs.items[i].value;
        runner->inputs[i] = zeroed_tensor(input->name, input, acl_own_input(runner, i));
    }
    runner->outputs = ACL_NEW_ARRAY(arena, acl_tensor, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        runner->outputs[i] = zeroed_tensor(output->name, output->value, acl_own_output(runner, i));
    }
    runner->output_sources = ACL_NEW_ARRAY(arena, const void *, graph->outputs.count);
    runner->homes = ACL_NEW_ARRAY(arena, unsigned char *, graph->values.count);
    runner->has_moved = true;
}

acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile, acl_report *report)
{
    const acl_plan *plan = program->plan;
    acl_runner *runner = ACL_NEW(arena, acl_runner);
    *runner =
        (acl_runner){.plan = *plan, .pool = pool, .driver = program->driver, .profile = profile};
    runner->plan.arena = NULL;
    runner->plan.step_infos =
        acl_duplicate(arena, plan->step_infos, plan->steps.count, sizeof(acl_step_info));
    acl_arena_expect(arena, acl_program_arena_bytes(program));
    runner->memory = acl_allocate_buffer(arena, (uint64_t)plan->memory.host_bytes);
    runner->scratch = acl_allocate_buffer(arena, program->host_scratch_bytes);
    if (program->device) {
        runner->queue =
            program->driver->create_queue(arena, program->device, plan->memory.device_bytes,
                                          program->device_scratch_bytes, profile, report);
        if (!runner->queue)
            return NULL;
        runner->probe = create_copy(runner, false);
    }
    place_ends(arena, runner);
    const builder self = {arena, program, runner, report};
    return add_steps(&self) && acl_settle_addresses(runner, report) ? runner : NULL;
}

static void note_time(acl_runner *runner, size_t step, double milliseconds)
{
    acl_step_info *info = &runner->plan.step_infos[step];
    info->last_milliseconds = milliseconds;
    info->mean_milliseconds +=
        (milliseconds - info->mean_milliseconds) / (double)(runner->runs + 1);
}

/* A step on the host ends here too. */
static bool start_step(const acl_runner *runner, size_t index, acl_report *report)
{
    const acl_step *step = &runner->steps[index];
    if (step->command)
        return runner->driver->submit(step->command, report);
    step->run(step->state, &(acl_data){step->inputs, step->outputs, runner->scratch}, runner->pool);
    return true;
}

bool acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report)
{
    return start_step(runner, index, report) &&
           (!runner->steps[index].command || runner->driver->wait(runner->queue, report));
}

/* The host waits for the device only before a step of its own, and at the end. */
static bool run_steps(acl_runner *runner, double origin, acl_report *report)
{
    bool device_is_busy = false;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const bool on_device = runner->steps[i].command;
        if (!on_device && device_is_busy && !runner->driver->wait(runner->queue, report))
            return false;
        device_is_busy = on_device;
        const double start = runner->profile ? acl_host_milliseconds() : origin;
        if (!start_step(runner, i, report))
            return false;
        runner->plan.step_infos[i].last_start_milliseconds = start - origin;
        if (runner->profile && !on_device)
            note_time(runner, i, acl_host_milliseconds() - start);
    }
    return !device_is_busy || runner->driver->wait(runner->queue, report);
}

/* The device has its own clock, so a start is reckoned from the submission, and kept in order. */
static void note_device_times(acl_runner *runner)
{
    double last_end = 0;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        acl_step_info *info = &runner->plan.step_infos[i];
        if (step->is_transfer)
            runner->milliseconds -= runner->driver->milliseconds(step->command);
        if (step->command && runner->profile) {
            note_time(runner, i, runner->driver->milliseconds(step->command));
            info->last_start_milliseconds += runner->driver->delay(step->command);
        }
        info->last_start_milliseconds = ACL_MAX(info->last_start_milliseconds, last_end);
        last_end = info->last_start_milliseconds + info->last_milliseconds;
    }
}

void acl_runner_copy_outputs(const acl_runner *runner)
{
    for (size_t i = 0; i < runner->plan.graph->outputs.count; i++)
        if (runner->output_sources[i])
            memcpy(runner->outputs[i].data, runner->output_sources[i], runner->outputs[i].bytes);
}

bool acl_runner_run(acl_runner *runner, acl_report *report)
{
    double start = acl_host_milliseconds();
    if (!acl_settle_addresses(runner, report) || !run_steps(runner, start, report))
        return false;
    acl_runner_copy_outputs(runner);
    runner->milliseconds = acl_host_milliseconds() - start;
    if (runner->queue)
        note_device_times(runner);
    runner->runs++;
    return true;
}
