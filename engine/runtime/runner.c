/* Resolves every operand to an address once, so that a run is a flat list of calls and commands. */

#include "runtime/runner.h"

#include <string.h>

#include "passes/transfer.h"

typedef struct builder {
    acl_arena *arena;
    const acl_program *program;
    acl_runner *runner;
    unsigned char *memory;
    void *scratch;
    acl_report *report;
} builder;

static int64_t offset_of(const builder *self, const acl_value *value)
{
    return value ? self->program->plan->memory.places[value->id].offset : 0;
}

/* Of a value on the host. */
static void *address_of(const builder *self, const acl_value *value)
{
    const acl_value *root = self->program->plan->memory.places[value->id].root;
    return acl_value_is_constant(root) ? (void *)root->data : self->memory + offset_of(self, value);
}

static acl_step host_step(const builder *self, const acl_node *node, const acl_kernel *kernel)
{
    const void **inputs = ACL_NEW_ARRAY(self->arena, const void *, node->inputs.count);
    void **outputs = ACL_NEW_ARRAY(self->arena, void *, node->outputs.count);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            inputs[i] = address_of(self, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        outputs[i] = address_of(self, node->outputs.items[i]);
    return (acl_step){kernel->run, kernel->state, {inputs, outputs, self->scratch}};
}

static acl_step transfer_step(const builder *self, const acl_node *node)
{
    const acl_value *from = acl_node_value(node, 0), *to = node->outputs.items[0];
    acl_command *copy = self->program->driver->record_copy(
        self->runner->queue, address_of(self, to->on_device ? from : to),
        offset_of(self, to->on_device ? to : from), (size_t)acl_desc_bytes(&to->desc),
        to->on_device);
    return (acl_step){.command = copy, .is_transfer = true};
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

static void place_ends(const builder *self)
{
    acl_runner *runner = self->runner;
    const acl_graph *graph = runner->plan.graph;
    runner->inputs = ACL_NEW_ARRAY(self->arena, acl_tensor, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_value *input = graph->inputs.items[i].value;
        void *data = self->memory + offset_of(self, input);
        runner->inputs[i] = acl_tensor_of(input->name, &input->desc, data);
        memset(data, 0, runner->inputs[i].bytes);
    }
    runner->outputs = ACL_NEW_ARRAY(self->arena, acl_tensor, graph->outputs.count);
    runner->output_sources = ACL_NEW_ARRAY(self->arena, const void *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        void *data = self->memory + runner->plan.memory.output_offsets[i];
        const void *source = address_of(self, output->value);
        runner->outputs[i] = acl_tensor_of(output->name, &output->value->desc, data);
        runner->output_sources[i] = source != data ? source : NULL;
        memset(data, 0, runner->outputs[i].bytes);
    }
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
    const builder self = {arena,
                          program,
                          runner,
                          acl_allocate_buffer(arena, (uint64_t)plan->memory.host_bytes),
                          acl_allocate_buffer(arena, program->host_scratch_bytes),
                          report};
    if (program->device) {
        runner->queue =
            program->driver->create_queue(arena, program->device, plan->memory.device_bytes,
                                          program->device_scratch_bytes, profile, report);
        if (!runner->queue)
            return NULL;
    }
    place_ends(&self);
    return add_steps(&self) ? runner : NULL;
}

static void note_time(acl_runner *runner, size_t step, double milliseconds)
{
    double *mean = &runner->plan.step_infos[step].milliseconds;
    *mean += (milliseconds - *mean) / (double)(runner->runs + 1);
}

static void run_on_host(acl_runner *runner, size_t index)
{
    const acl_step *step = &runner->steps[index];
    double start = runner->profile ? acl_host_milliseconds() : 0;
    step->run(step->state, &step->data, runner->pool);
    if (runner->profile)
        note_time(runner, index, acl_host_milliseconds() - start);
}

/* The host waits for the device only before a step of its own, and at the end. */
static bool run_steps(acl_runner *runner, acl_report *report)
{
    bool device_is_busy = false;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        acl_command *command = runner->steps[i].command;
        if (command ? !runner->driver->submit(command, report)
                    : device_is_busy && !runner->driver->wait(runner->queue, report))
            return false;
        device_is_busy = command;
        if (!command)
            run_on_host(runner, i);
    }
    return !device_is_busy || runner->driver->wait(runner->queue, report);
}

static void note_device_times(acl_runner *runner)
{
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        if (step->is_transfer)
            runner->milliseconds -= runner->driver->milliseconds(step->command);
        if (step->command && runner->profile)
            note_time(runner, i, runner->driver->milliseconds(step->command));
    }
}

bool acl_runner_run(acl_runner *runner, acl_report *report)
{
    double start = acl_host_milliseconds();
    if (!run_steps(runner, report))
        return false;
    for (size_t i = 0; i < runner->plan.graph->outputs.count; i++)
        if (runner->output_sources[i])
            memcpy(runner->outputs[i].data, runner->output_sources[i], runner->outputs[i].bytes);
    runner->milliseconds = acl_host_milliseconds() - start;
    if (runner->queue)
        note_device_times(runner);
    runner->runs++;
    return true;
}
