/* Sets up a runner's memory and steps, so that a run is a flat list of calls and commands. */

#include "runtime/runner.h"

#include <string.h>

#include "passes/lower/lower.h"

/* ---- Addresses ------------------------------------------------------------------------------- */

/* Every operand is resolved to an address ahead of the runs. A caller's buffer becomes the home of
 * a whole root, so that its views, and the values that alias it, move with it. An output that is
 * not the whole of a computed root is copied. */

static const acl_place *place_of(const acl_runner *runner, const acl_value *value)
{
    return &runner->plan.memory.places[value->id];
}

void *acl_own_input(const acl_runner *runner, size_t input)
{
    return runner->memory + place_of(runner, runner->plan.graph->inputs.items[input].value)->offset;
}

void *acl_own_output(const acl_runner *runner, size_t output)
{
    return runner->memory + runner->plan.memory.output_offsets[output];
}

void *acl_address_of(const acl_runner *runner, const acl_value *value)
{
    const acl_place *place = place_of(runner, value);
    if (acl_value_is_constant(place->root))
        return (void *)place->root->data;
    unsigned char *home = runner->homes[place->root->id];
    return home ? home + (place->offset - place_of(runner, place->root)->offset)
                : runner->memory + place->offset;
}

static bool is_apart(const acl_tensor *output, const char *kind, const acl_tensor *other,
                     acl_report *report)
{
    const uintptr_t a = (uintptr_t)output->data, b = (uintptr_t)other->data;
    return output == other || ACL_MAX(a, b) >= ACL_MIN(a + output->bytes, b + other->bytes) ||
           acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                              "the buffer of output '%s' overlaps that of %s '%s'; give each "
                              "output memory of its own",
                              output->name, kind, other->name);
}

/* This waits for a run, because buffers that change places overlap in the meantime. */
static bool outputs_are_apart(const acl_runner *runner, acl_report *report)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_tensor *output = &runner->outputs[i];
        for (size_t k = 0; k < graph->inputs.count; k++)
            if (!is_apart(output, "input", &runner->inputs[k], report))
                return false;
        for (size_t k = 0; output->data != acl_own_output(runner, i) && k < graph->outputs.count;
             k++)
            if (!is_apart(output, "output", &runner->outputs[k], report))
                return false;
    }
    return true;
}

static void choose_homes(acl_runner *runner)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        runner->homes[place_of(runner, graph->outputs.items[i].value)->root->id] = NULL;
    for (size_t i = 0; i < graph->inputs.count; i++)
        runner->homes[graph->inputs.items[i].value->id] = runner->inputs[i].data;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *root = place_of(runner, graph->outputs.items[i].value)->root;
        const acl_tensor *output = &runner->outputs[i];
        if (output->data != acl_own_output(runner, i) && root->kind == ACL_RESULT &&
            acl_desc_bytes(&root->desc) == (int64_t)output->bytes)
            runner->homes[root->id] = output->data;
    }
}

static void aim_host_step(const acl_runner *runner, const acl_node *node, const acl_step *step)
{
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            step->inputs[i] = acl_address_of(runner, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        step->outputs[i] = acl_address_of(runner, node->outputs.items[i]);
}

static void aim_transfer(const acl_runner *runner, const acl_node *node, const acl_step *step)
{
    const acl_value *from = acl_node_value(node, 0), *to = node->outputs.items[0];
    runner->driver->aim_copy(step->command, acl_address_of(runner, to->on_device ? from : to),
                             place_of(runner, to->on_device ? to : from)->offset,
                             (size_t)acl_desc_bytes(&to->desc));
}

bool acl_settle_addresses(acl_runner *runner, acl_report *report)
{
    if (!runner->has_moved)
        return true;
    if (!outputs_are_apart(runner, report))
        return false;
    choose_homes(runner);
    const acl_plan *plan = &runner->plan;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        if (step->is_transfer)
            aim_transfer(runner, plan->steps.items[i], step);
        else if (!step->command)
            aim_host_step(runner, plan->steps.items[i], step);
    }
    for (size_t i = 0; i < plan->graph->outputs.count; i++) {
        const void *source = acl_address_of(runner, plan->graph->outputs.items[i].value);
        runner->output_sources[i] = source != runner->outputs[i].data ? source : NULL;
    }
    runner->has_moved = false;
    return true;
}

/* ---- Setting up ------------------------------------------------------------------------------ */

/* It is aimed later. */
static acl_command *create_copy(const acl_runner *runner, bool to_device)
{
    return runner->driver->record_copy(runner->queue, NULL, 0, 0, to_device);
}

static int64_t violation_offset(const acl_plan *plan, size_t check)
{
    return acl_round_up(plan->memory.device_bytes, ACL_DEVICE_ALIGNMENT) +
           (int64_t)check * ACL_ALIGNMENT;
}

static acl_command *record_step(acl_arena *arena, const acl_runner *runner, const acl_node *node,
                                const acl_kernel *kernel, size_t check, acl_report *report)
{
    int64_t *inputs = ACL_NEW_ARRAY(arena, int64_t, node->inputs.count);
    int64_t *outputs = ACL_NEW_ARRAY(arena, int64_t, node->outputs.count + 1);
    outputs[node->outputs.count] = violation_offset(&runner->plan, check);
    for (size_t i = 0; i < node->inputs.count; i++)
        inputs[i] = acl_node_value(node, i) ? place_of(runner, acl_node_value(node, i))->offset : 0;
    for (size_t i = 0; i < node->outputs.count; i++)
        outputs[i] = place_of(runner, node->outputs.items[i])->offset;
    return runner->driver->record(runner->queue, kernel, inputs, outputs, report);
}

static bool add_steps(acl_arena *arena, acl_runner *runner, const acl_kernel *kernels,
                      acl_report *report)
{
    const acl_node_list *nodes = &runner->plan.steps;
    runner->steps = ACL_NEW_ARRAY(arena, acl_step, nodes->count);
    for (size_t i = 0, check = 0; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        acl_step *step = &runner->steps[i];
        if (!node->backend->on_device)
            *step = (acl_step){kernels[i].run, kernels[i].state,
                               ACL_NEW_ARRAY(arena, const void *, node->inputs.count),
                               ACL_NEW_ARRAY(arena, void *, node->outputs.count)};
        else if (node->op == &acl_op_transfer)
            step->command = create_copy(runner, node->outputs.items[0]->on_device);
        else
            step->command = record_step(arena, runner, node, &kernels[i], check, report);
        step->is_transfer = node->op == &acl_op_transfer;
        step->has_domain = acl_run_time_domain(node);
        check += acl_device_domain(node) != NULL;
        if (!step->run && !step->command)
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

static bool open_queue(acl_arena *arena, acl_runner *runner, const acl_program *program,
                       acl_report *report)
{
    const acl_plan *plan = program->plan;
    const acl_driver *driver = program->driver;
    acl_device_checks *checks = &runner->checks;
    checks->steps = ACL_NEW_ARRAY(arena, size_t, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (acl_device_domain(plan->steps.items[i]))
            checks->steps[checks->count++] = i;
    runner->queue =
        driver->create_queue(arena, program->device, violation_offset(plan, checks->count),
                             program->device_scratch_bytes, runner->profile, report);
    if (!runner->queue)
        return false;

    const int64_t offset = violation_offset(plan, 0);
    const size_t bytes = checks->count * ACL_ALIGNMENT;
    checks->violations = acl_allocate(arena, bytes, 1);
    checks->clear =
        driver->record_copy(runner->queue, acl_allocate(arena, bytes, 1), offset, bytes, true);
    checks->fetch = driver->record_copy(runner->queue, checks->violations, offset, bytes, false);
    runner->probe = create_copy(runner, false);
    return true;
}

acl_runner *acl_runner_create(acl_arena *arena, const acl_program *program, acl_pool *pool,
                              bool profile, acl_report *report)
{
    const acl_plan *plan = program->plan;
    acl_runner *runner = ACL_NEW(arena, acl_runner);
    *runner = (acl_runner){.plan = *plan,
                           .pool = pool,
                           .driver = program->driver,
                           .profile = profile,
                           .times_transfers = profile};
    runner->plan.arena = NULL;
    runner->plan.step_infos =
        acl_duplicate(arena, plan->step_infos, plan->steps.count, sizeof(acl_step_info));
    acl_arena_expect(arena, acl_program_arena_bytes(program));
    runner->memory = acl_allocate_buffer(arena, (uint64_t)plan->memory.host_bytes);
    runner->scratch = acl_allocate_buffer(arena, program->host_scratch_bytes);
    if (program->device && !open_queue(arena, runner, program, report))
        return NULL;
    place_ends(arena, runner);
    const bool is_ready =
        add_steps(arena, runner, program->kernels, report) && acl_settle_addresses(runner, report);
    return is_ready ? runner : NULL;
}

/* ---- Running --------------------------------------------------------------------------------- */

static void note_time(acl_runner *runner, size_t step, double milliseconds)
{
    acl_step_info *info = &runner->plan.step_infos[step];
    info->last_milliseconds = milliseconds;
    info->mean_milliseconds +=
        (milliseconds - info->mean_milliseconds) / (double)(runner->runs + 1);
}

static acl_status judge(const acl_runner *runner, size_t step, acl_violation violation,
                        acl_report *report)
{
    if (violation.ordinal == 0)
        return ACL_OK;
    acl_reject_violation(runner->plan.steps.items[step], violation, report);
    return ACL_INVALID;
}

static acl_status submit_step(acl_runner *runner, size_t index, acl_report *report)
{
    acl_device_checks *checks = &runner->checks;
    const acl_step *step = &runner->steps[index];
    const bool checks_there =
        step->has_domain && acl_device_domain(runner->plan.steps.items[index]);
    const bool must_clear = checks_there && !checks->are_pending && !checks->are_clear;
    const bool is_submitted = (!must_clear || runner->driver->submit(checks->clear, report)) &&
                              runner->driver->submit(step->command, report);
    checks->are_pending = is_submitted && (checks->are_pending || checks_there);
    checks->are_clear &= !checks_there;
    return is_submitted ? ACL_OK : ACL_DEVICE_ERROR;
}

/* A violation on the device stops nothing there, and comes to light here. */
static acl_status wait_for_device(acl_runner *runner, acl_report *report)
{
    acl_device_checks *checks = &runner->checks;
    const size_t count = checks->are_pending ? checks->count : 0;
    checks->are_pending = false;
    if ((count > 0 && !runner->driver->submit(checks->fetch, report)) ||
        !runner->driver->wait(runner->queue, report))
        return ACL_DEVICE_ERROR;
    acl_status status = ACL_OK;
    for (size_t i = 0; i < count && status == ACL_OK; i++) {
        acl_violation violation;
        memcpy(&violation, checks->violations + i * ACL_ALIGNMENT, sizeof violation);
        status = judge(runner, checks->steps[i], violation, report);
    }
    checks->are_clear |= count > 0 && status == ACL_OK;
    return status;
}

/* A violation on the device is the earlier one, and nothing may be left running there. */
static acl_status check_on_host(acl_runner *runner, size_t index, acl_report *report)
{
    const acl_node *node = runner->plan.steps.items[index];
    if (acl_device_domain(node))
        return ACL_OK;
    const acl_value *operand =
        node->checked_input ? node->checked_input : acl_node_value(node, node->domain->operand);
    const acl_violation violation = acl_find_violation(node, acl_address_of(runner, operand));
    const acl_status earlier =
        violation.ordinal > 0 && runner->queue ? wait_for_device(runner, report) : ACL_OK;
    return earlier == ACL_OK ? judge(runner, index, violation, report) : earlier;
}

/* A step on the host ends here too. */
static acl_status start_step(acl_runner *runner, size_t index, acl_report *report)
{
    const acl_step *step = &runner->steps[index];
    const acl_status status = step->has_domain ? check_on_host(runner, index, report) : ACL_OK;
    if (status != ACL_OK)
        return status;
    if (step->command)
        return submit_step(runner, index, report);
    step->run(step->state, &(acl_data){step->inputs, step->outputs, runner->scratch}, runner->pool);
    return ACL_OK;
}

acl_status acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report)
{
    const acl_status status = start_step(runner, index, report);
    return status == ACL_OK && runner->steps[index].command ? wait_for_device(runner, report)
                                                            : status;
}

/* The host waits for the device before a step of its own, and at the end. To time a copy it waits
 * around that too, since the device's own clock needs a profiling queue, which hangs some drivers.
 */
static acl_status run_steps(acl_runner *runner, double origin, acl_report *report)
{
    bool device_is_busy = false;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const bool on_device = runner->steps[i].command;
        const bool is_timed = runner->times_transfers && runner->steps[i].is_transfer;
        const bool is_queued = on_device && !is_timed;
        acl_status status = !is_queued && device_is_busy ? wait_for_device(runner, report) : ACL_OK;
        device_is_busy = is_queued;
        const double start = runner->profile || is_timed ? acl_host_milliseconds() : origin;
        if (status == ACL_OK)
            status = (is_timed ? acl_runner_take_step : start_step)(runner, i, report);
        if (status != ACL_OK)
            return status;
        if (is_timed)
            runner->transfer_milliseconds += acl_host_milliseconds() - start;
        runner->plan.step_infos[i].last_start_milliseconds = runner->profile ? start - origin : 0;
        if (runner->profile && !on_device)
            note_time(runner, i, acl_host_milliseconds() - start);
    }
    return device_is_busy ? wait_for_device(runner, report) : ACL_OK;
}

/* The device has its own clock, so a start is reckoned from the submission, and kept in order. */
static void note_device_times(acl_runner *runner)
{
    double last_end = 0;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        acl_step_info *info = &runner->plan.step_infos[i];
        if (step->command) {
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

acl_status acl_runner_run(acl_runner *runner, acl_report *report)
{
    const double start = acl_host_milliseconds();
    if (!acl_settle_addresses(runner, report))
        return ACL_BAD_ARGUMENT;
    runner->transfer_milliseconds = 0;
    const acl_status status = run_steps(runner, start, report);
    if (status != ACL_OK)
        return status;
    acl_runner_copy_outputs(runner);
    runner->milliseconds = acl_host_milliseconds() - start - runner->transfer_milliseconds;
    if (runner->queue && runner->profile)
        note_device_times(runner);
    runner->runs++;
    return ACL_OK;
}
