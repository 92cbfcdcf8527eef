/* Sets up a runner's steps and their addresses, so that a run is a flat list of calls and commands.
 */

#include "runtime/runner.h"

#include <string.h>

#include "base/os/host.h"
#include "graph/setting.h"
#include "passes/lower/lower.h"
#include "runtime/in_place.h"

/* ---- Addresses ------------------------------------------------------------------------------- */

/* Every operand is resolved to an address ahead of the runs. An input's or an output's memory
 * becomes the home of a whole root, so that its views, and the values that alias it, move with it.
 * An output that is not the whole of a computed root is copied. */

static const acl_place *place_of(const acl_runner *runner, const acl_value *value)
{
    return &runner->plan.memory.places[value->id];
}

/* The inputs have places in the plan's arena, but no part in the workspace. */
static unsigned char *in_workspace(const acl_runner *runner, int64_t offset)
{
    return runner->machine->workspace + ACL_MAX(offset - runner->plan.memory.input_bytes, 0);
}

void *acl_own_output(const acl_runner *runner, size_t output)
{
    return in_workspace(runner, runner->plan.memory.output_offsets[output]);
}

void *acl_address_of(const acl_runner *runner, const acl_value *value)
{
    const acl_place *place = place_of(runner, value);
    const acl_value *root = place->root;
    if (acl_value_is_constant(root))
        return (void *)root->data;
    unsigned char *home = runner->homes[root->id];
    if (!home && root->kind == ACL_INPUT) /* the shape program has made it */
        home = (unsigned char *)runner->plan.checked->values.items[root->id]->data;
    return home ? home + (place->offset - place_of(runner, root)->offset)
                : in_workspace(runner, place->offset);
}

static acl_device_place device_place_of(const acl_runner *runner, const acl_value *value)
{
    const acl_place *place = place_of(runner, value);
    const acl_port *port = runner->port_of[place->root->id];
    return port && port->memory
               ? (acl_device_place){port->memory,
                                    place->offset - place_of(runner, place->root)->offset}
               : (acl_device_place){NULL, place->offset};
}

static void choose_homes(acl_runner *runner)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        runner->homes[place_of(runner, graph->outputs.items[i].value)->root->id] = NULL;
    for (size_t i = 0; i < graph->inputs.count; i++)
        runner->homes[graph->inputs.items[i].value->id] = (unsigned char *)runner->inputs[i];
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *value = graph->outputs.items[i].value;
        const acl_value *root = place_of(runner, value)->root;
        if (runner->outputs[i] && root->kind == ACL_RESULT && !root->varies &&
            acl_desc_bytes(&root->desc) == acl_desc_bytes(&value->desc))
            runner->homes[root->id] = runner->outputs[i];
    }
}

static void aim_host_step(const acl_runner *runner, const acl_node *node, acl_step *step)
{
    const size_t scratch_bytes = runner->kernels.of[node->id].scratch_bytes;
    step->scratch =
        in_workspace(runner, acl_scratch_offset(&runner->plan.memory, node, scratch_bytes));
    for (size_t i = 0; i < node->inputs.count; i++)
        if (acl_node_value(node, i))
            step->inputs[i] = acl_address_of(runner, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        step->outputs[i] = acl_address_of(runner, node->outputs.items[i]);
}

static void aim_transfer(const acl_runner *runner, const acl_node *node, const acl_step *step)
{
    const acl_value *from = acl_node_value(node, 0), *to = node->outputs.items[0];
    runner->machine->driver->aim_copy(
        step->command, acl_address_of(runner, to->on_device ? from : to),
        place_of(runner, to->on_device ? to : from)->offset, (size_t)acl_desc_bytes(&to->desc));
}

static void *output_address(const acl_runner *runner, size_t index)
{
    return runner->outputs[index] ? runner->outputs[index] : acl_own_output(runner, index);
}

static bool is_at_an_end(const acl_runner *runner, const acl_value *value)
{
    const acl_value *root = value ? place_of(runner, value)->root : NULL;
    return root && (root->kind == ACL_INPUT || runner->homes[root->id]);
}

static bool meets_an_end(const acl_runner *runner, const acl_node *node)
{
    bool meets = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        meets |= is_at_an_end(runner, acl_node_value(node, i));
    for (size_t i = 0; i < node->outputs.count; i++)
        meets |= is_at_an_end(runner, node->outputs.items[i]);
    return meets;
}

static void aim_steps(acl_runner *runner)
{
    const acl_plan *plan = &runner->plan;
    const bool aims_all = runner->workspace != runner->machine->workspace;
    choose_homes(runner);
    for (size_t i = 0; i < plan->steps.count; i++) {
        acl_step *step = &runner->steps[i];
        if (aims_all)
            step->meets_an_end = meets_an_end(runner, plan->steps.items[i]);
        else if (!step->meets_an_end)
            continue;
        if (step->is_transfer)
            aim_transfer(runner, plan->steps.items[i], step);
        else if (!step->command)
            aim_host_step(runner, plan->steps.items[i], step);
    }
    for (size_t i = 0; i < plan->graph->outputs.count; i++) {
        const void *source = acl_address_of(runner, plan->graph->outputs.items[i].value);
        runner->output_sources[i] = source != output_address(runner, i) ? source : NULL;
    }
    runner->workspace = runner->machine->workspace;
    runner->has_moved = false;
}

/* ---- Setting up ------------------------------------------------------------------------------ */

static acl_command *record_copy(const acl_runner *runner, void *host, int64_t offset, size_t bytes,
                                bool to_device)
{
    const acl_machine *machine = runner->machine;
    return machine->driver->record_copy(runner->commands, machine->queue, host, offset, bytes,
                                        to_device);
}

static int64_t violation_offset(const acl_plan *plan, size_t check)
{
    return acl_round_up(plan->memory.device_bytes, ACL_DEVICE_ALIGNMENT) +
           (int64_t)check * ACL_ALIGNMENT;
}

/* Its operands, which may be absent, and then its results. */
static const acl_value *end_of(const acl_node *node, size_t index)
{
    return index < node->inputs.count ? acl_node_value(node, index)
                                      : node->outputs.items[index - node->inputs.count];
}

static acl_recording record_step(acl_arena *arena, const acl_runner *runner, const acl_node *node,
                                 size_t check, acl_report *report)
{
    const acl_driver *driver = runner->machine->driver;
    const acl_kernel *kernel = &runner->kernels.of[node->id];
    const size_t inputs = node->inputs.count, count = inputs + node->outputs.count;
    int64_t *offsets = ACL_NEW_ARRAY(arena, int64_t, count + 1);
    acl_device_place *places = ACL_NEW_ARRAY(arena, acl_device_place, count + 1);
    for (size_t i = 0; i < count; i++) {
        const acl_value *value = end_of(node, i);
        places[i].offset = offsets[i] = value ? place_of(runner, value)->offset : 0;
    }
    places[count].offset = offsets[count] = violation_offset(&runner->plan, check);
    return (acl_recording){
        driver->identify(kernel),
        driver->record(arena, runner->machine->queue, kernel, offsets, offsets + inputs, report),
        places};
}

static bool launches(const acl_runner *runner, size_t step)
{
    return runner->plan.steps.items[step]->backend->on_device && !runner->steps[step].is_transfer;
}

static bool is_recorded(const acl_runner *runner, const acl_node *node)
{
    return runner->recordings[node->id].kernel ==
           runner->machine->driver->identify(&runner->kernels.of[node->id]);
}

/* A decoder's reshape leaves most kernels as they were. */
static bool may_keep_recordings(const acl_runner *runner)
{
    if (runner->recorded_epoch != runner->machine->device_epoch)
        return false;
    int64_t lead = 0;
    for (size_t i = 0; i < runner->plan.steps.count; i++)
        if (launches(runner, i))
            lead += is_recorded(runner, runner->plan.steps.items[i]) ? 1 : -1;
    return lead > 0;
}

static bool record_steps(acl_runner *runner, acl_report *report)
{
    const acl_plan *plan = &runner->plan;
    const bool keeps = may_keep_recordings(runner);
    if (!keeps) {
        runner->recorded_epoch = 0;
        acl_arena_reset(runner->recorded);
        runner->recordings =
            ACL_NEW_ARRAY(runner->recorded, acl_recording, plan->graph->nodes.count);
    }
    for (size_t i = 0, check = 0; i < plan->steps.count; i++) {
        const acl_node *node = plan->steps.items[i];
        acl_step *step = &runner->steps[i];
        if (step->is_transfer) /* it is aimed later */
            step->command = record_copy(runner, NULL, 0, 0, step->uploads);
        if (!launches(runner, i))
            continue;
        const bool has_check = node->domain && acl_device_domain(node); /* whose place may change */
        step->may_have_moved = keeps && !has_check && is_recorded(runner, node);
        const acl_recording recording =
            step->may_have_moved ? runner->recordings[node->id]
                                 : record_step(keeps ? runner->commands : runner->recorded, runner,
                                               node, check, report);
        if (!recording.command)
            return false;
        if (!keeps)
            runner->recordings[node->id] = recording;
        step->command = recording.command;
        step->places = recording.places;
        check += has_check;
    }
    runner->recorded_epoch = runner->machine->device_epoch;
    return true;
}

static bool record_commands(acl_runner *runner, acl_report *report)
{
    const acl_plan *plan = &runner->plan;
    acl_arena *arena = runner->commands;
    acl_device_checks *checks = &runner->checks;
    runner->device_epoch = 0;
    runner->workspace = NULL;
    acl_arena_reset(arena);
    if (!record_steps(runner, report))
        return false;
    const int64_t offset = violation_offset(plan, 0);
    const size_t bytes = checks->count * ACL_ALIGNMENT;
    checks->violations = acl_allocate(arena, bytes, 1);
    checks->clear = record_copy(runner, acl_allocate(arena, bytes, 1), offset, bytes, true);
    checks->fetch = record_copy(runner, checks->violations, offset, bytes, false);
    runner->probe = record_copy(runner, NULL, 0, 0, false);
    runner->device_epoch = runner->machine->device_epoch;
    return true;
}

static int64_t work_of(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, 0);
    return node->multiply_adds
               ? node->multiply_adds
               : acl_desc_count(acl_node_output(node, 0)) + (x ? acl_desc_count(x) : 0);
}

static void list_steps(acl_runner *runner)
{
    acl_arena *arena = runner->shaped;
    const acl_plan *plan = &runner->plan;
    runner->steps = ACL_NEW_ARRAY(arena, acl_step, plan->steps.count);
    runner->checks = (acl_device_checks){
        .steps = ACL_NEW_ARRAY(arena, size_t, plan->uses_device ? plan->steps.count : 0)};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *node = plan->steps.items[i];
        const acl_kernel *kernel = &runner->kernels.of[node->id];
        void **addresses = ACL_NEW_ARRAY(arena, void *, node->outputs.count + node->inputs.count);
        runner->steps[i] = (acl_step){
            kernel->run,
            kernel->state,
            (const void **)addresses + node->outputs.count,
            addresses,
            .work = work_of(node),
            .is_transfer = node->op == &acl_op_transfer,
            .uploads = node->op == &acl_op_transfer && node->outputs.items[0]->on_device,
            .is_custom = node->op->flags & ACL_OP_CUSTOM,
            .has_domain = node->domain && acl_run_time_domain(node),
            .runs_once = node->outputs.items[0]->varies,
        };
        runner->lacks_instances |= runner->steps[i].is_custom;
        if (node->domain && acl_device_domain(node))
            runner->checks.steps[runner->checks.count++] = i;
    }
    runner->homes = ACL_NEW_ARRAY(arena, unsigned char *, plan->graph->values.count);
    runner->ports = NULL;
    runner->workspace = NULL;
    runner->device_epoch = 0;
    runner->has_run = false;
    runner->is_shaped = true;
}

static bool names_extents(const acl_graph *checked)
{
    for (size_t n = 0; n < checked->nodes.count; n++) {
        const acl_node *node = checked->nodes.items[n];
        for (size_t i = 0; node->written && node->op->attributes[i].name; i++)
            if (node->written->settings[i].extent_names)
                return true;
        if (node->out && acl_names_an_extent(node->out))
            return true;
    }
    return false;
}

acl_runner *acl_runner_create(acl_arena *arena, acl_machine *machine, acl_shared *shared,
                              const acl_program *program)
{
    const acl_graph *graph = program->plan->graph;
    acl_shared_hold(shared, arena);
    acl_runner *runner = ACL_NEW(arena, acl_runner);
    *runner = (acl_runner){
        arena,
        machine,
        shared,
        program,
        .names_extents = names_extents(program->plan->checked),
        .times = machine->profile ? ACL_NEW_ARRAY(arena, acl_step_time, graph->nodes.count) : NULL,
        .recorded = acl_arena_child(arena),
        .shaped = acl_arena_child(arena),
        .plan = *program->plan,
        .kernels = program->kernels,
        .commands = acl_arena_child(arena),
        .inputs = ACL_NEW_ARRAY(arena, const void *, graph->inputs.count),
        .outputs = ACL_NEW_ARRAY(arena, void *, graph->outputs.count),
        .output_sources = ACL_NEW_ARRAY(arena, const void *, graph->outputs.count),
    };
    list_steps(runner);
    return runner;
}

bool acl_runner_fits(const acl_runner *runner, const acl_given_value *given)
{
    const acl_graph *checked = runner->plan.checked;
    bool fits = runner->is_shaped && !runner->program->searches;
    for (size_t i = 0; fits && i < acl_graph_entry_count(checked); i++) {
        const acl_value *input = acl_graph_entry(checked, i);
        const size_t read = input->is_evaluated ? (size_t)acl_desc_bytes(&input->desc) : 0;
        fits = acl_same_shape(&input->desc, given[i].desc) &&
               acl_same_encoding(&input->desc, given[i].desc) &&
               (read == 0 || memcmp(input->data, given[i].data, read) == 0);
    }
    return fits;
}

bool acl_runner_reshape(acl_runner *runner, const acl_reshaping *reshaping)
{
    runner->is_shaped = false;
    if (!runner->reshaper)
        runner->reshaper = acl_reshaper_create(runner->arena, runner->program);
    acl_arena_reset(runner->commands);
    acl_arena_reset(runner->shaped);
    if (!acl_reshape(runner->shaped, runner->reshaper, reshaping, &runner->plan, &runner->kernels))
        return false;
    list_steps(runner);
    return true;
}

bool acl_runner_settle(acl_runner *runner, acl_report *report)
{
    acl_machine *machine = runner->machine;
    if (runner->lacks_instances && !acl_create_custom_steps(runner, report))
        return false;
    runner->lacks_instances = false;
    bool may_grow = false;
    for (size_t i = 0; i < runner->plan.graph->inputs.count; i++)
        may_grow |= runner->plan.graph->inputs.items[i].value->shape_varies;
    acl_machine_reserve(machine, acl_runner_bytes(runner), may_grow);
    if (machine->device && !runner->ports)
        acl_find_ports(runner);
    if (!runner->plan.uses_device)
        return true;
    return acl_machine_reserve_on_device(machine,
                                         violation_offset(&runner->plan, runner->checks.count),
                                         runner->kernels.device_scratch_bytes,
                                         runner->plan.checked->states.count > 0, report) &&
           (runner->device_epoch == machine->device_epoch || record_commands(runner, report));
}

/* ---- Running --------------------------------------------------------------------------------- */

static acl_step_time *time_of(const acl_runner *runner, size_t step)
{
    return &runner->times[runner->plan.steps.items[step]->id];
}

static void note_time(const acl_runner *runner, size_t step, double start, double milliseconds)
{
    acl_step_time *time = time_of(runner, step);
    if (time->run != runner->machine->runs + 1)
        *time = (acl_step_time){time->total, 0, start, .run = runner->machine->runs + 1};
    time->last += milliseconds;
    time->total += milliseconds;
}

static acl_status judge(const acl_runner *runner, size_t step, acl_violation violation,
                        acl_report *report)
{
    if (violation.ordinal == 0)
        return ACL_OK;
    acl_reject_violation(runner->plan.steps.items[step], violation, report);
    return ACL_INVALID;
}

/* A port's memory may be another in each run, even under the same handle. */
static bool aim_command(acl_runner *runner, size_t index, acl_report *report)
{
    const acl_driver *driver = runner->machine->driver;
    acl_step *step = &runner->steps[index];
    const acl_node *node = runner->plan.steps.items[index];
    if (step->is_transfer) {
        const acl_value *own = step->uploads ? node->outputs.items[0] : acl_node_value(node, 0);
        const acl_device_place other = {step->port ? step->port->memory : NULL, step->port_offset};
        driver->divert_copy(step->command, device_place_of(runner, own), other);
        return true;
    }
    if (!step->meets_a_port && !step->may_have_moved)
        return true;
    const size_t count = node->inputs.count + node->outputs.count;
    bool has_moved = false;
    for (size_t i = 0; i < count; i++) {
        const acl_value *value = end_of(node, i);
        const acl_device_place was = step->places[i],
                               is = value ? device_place_of(runner, value) : was;
        has_moved |= is.memory || was.memory || is.offset != was.offset;
        step->places[i] = is;
    }
    step->may_have_moved = false;
    if (!has_moved ||
        driver->aim(step->command, step->places, step->places + node->inputs.count, report))
        return true;
    runner->device_epoch = runner->recorded_epoch = 0; /* `places` no longer tell what it has */
    return false;
}

static acl_status submit_step(acl_runner *runner, size_t index, acl_report *report)
{
    acl_device_checks *checks = &runner->checks;
    const acl_step *step = &runner->steps[index];
    const bool checks_there =
        step->has_domain && acl_device_domain(runner->plan.steps.items[index]);
    const bool draws = runner->plan.steps.items[index]->op->flags & ACL_OP_RANDOM;
    const bool must_clear = checks_there && !checks->are_pending && !checks->are_clear;
    const bool is_submitted =
        aim_command(runner, index, report) &&
        (!must_clear || runner->machine->driver->submit(checks->clear, report)) &&
        (!draws || runner->machine->driver->set_seed(step->command, runner->seed, report)) &&
        runner->machine->driver->submit(step->command, report);
    checks->are_pending = is_submitted && (checks->are_pending || checks_there);
    checks->are_clear &= !checks_there;
    runner->steps_taken = index + is_submitted;
    return is_submitted ? ACL_OK : ACL_DEVICE_ERROR;
}

/* A violation on the device stops nothing there, and comes to light here. */
static acl_status wait_for_device(acl_runner *runner, acl_report *report)
{
    acl_device_checks *checks = &runner->checks;
    const size_t count = checks->are_pending ? checks->count : 0;
    checks->are_pending = false;
    if ((count > 0 && !runner->machine->driver->submit(checks->fetch, report)) ||
        !acl_machine_wait(runner->machine, report))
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
    const acl_violation violation =
        acl_find_violation(node, acl_address_of(runner, operand), runner->machine->pool);
    const acl_status earlier = violation.ordinal > 0 && runner->plan.uses_device
                                   ? wait_for_device(runner, report)
                                   : ACL_OK;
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
    if (step->is_custom)
        return acl_run_custom_step(runner, index, report);
    const acl_data data = {step->inputs, step->outputs, step->scratch, runner->seed};
    step->run(step->state, &data, runner->machine->pool);
    runner->steps_taken = index + 1;
    return ACL_OK;
}

acl_status acl_runner_take_step(acl_runner *runner, size_t index, acl_report *report)
{
    const acl_status status = start_step(runner, index, report);
    return status == ACL_OK && runner->steps[index].command ? wait_for_device(runner, report)
                                                            : status;
}

/* What the device has left to do may wait for a later runner, if the host has no part in it. But a
 * loop must not get far ahead, or it could not be cancelled. */
static acl_status leave_device(acl_runner *runner, bool copies_with_host, acl_report *report)
{
    enum { MOST_UNAWAITED = 16 };
    acl_machine *machine = runner->machine;
    const bool must_wait = copies_with_host || runner->checks.are_pending || machine->profile ||
                           ++machine->unawaited >= MOST_UNAWAITED;
    return must_wait ? wait_for_device(runner, report) : ACL_OK;
}

/* The host waits for the device before a step of its own, and before an upload that follows a
 * download: a driver may read an upload's bytes as it is enqueued. To time a copy it waits around
 * that too, since the device's own clock needs a profiling queue, which hangs some drivers. */
static acl_status run_steps(acl_runner *runner, acl_report *report)
{
    acl_machine *machine = runner->machine;
    bool device_is_busy = false, copies_with_host = false, is_downloading = false;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        if (step->runs_once && runner->has_run)
            continue;
        const bool crosses = step->is_transfer && !(step->port && step->port->memory);
        const bool is_timed = machine->times_transfers && crosses;
        device_is_busy |= is_timed && machine->unawaited > 0;
        const bool is_queued = step->command && !is_timed;
        const bool stops = acl_machine_is_cancelled(machine, step->work);
        const bool waits = !is_queued || stops || (is_downloading && crosses && step->uploads);
        acl_status status = waits && device_is_busy ? wait_for_device(runner, report) : ACL_OK;
        is_downloading = !waits && (is_downloading || (crosses && !step->uploads));
        device_is_busy = is_queued;
        copies_with_host = is_queued && (copies_with_host || crosses);
        const double start = machine->profile || is_timed ? acl_host_milliseconds() : 0;
        if (status == ACL_OK)
            status = stops ? acl_report_cancelled(report)
                           : (is_timed ? acl_runner_take_step : start_step)(runner, i, report);
        if (status != ACL_OK)
            return status;
        if (is_timed)
            machine->transfer_milliseconds += acl_host_milliseconds() - start;
        if (machine->profile && step->command)
            time_of(runner, i)->submitted = start - machine->start;
        else if (machine->profile)
            note_time(runner, i, start - machine->start, acl_host_milliseconds() - start);
    }
    return device_is_busy ? leave_device(runner, copies_with_host, report) : ACL_OK;
}

/* The device has its own clock, so a start is reckoned from the submission, and kept in order. */
static void note_device_times(const acl_runner *runner)
{
    const acl_driver *driver = runner->machine->driver;
    double last_end = 0;
    for (size_t i = 0; i < runner->plan.steps.count; i++) {
        const acl_step *step = &runner->steps[i];
        acl_step_time *time = time_of(runner, i);
        if (step->runs_once && runner->has_run)
            continue;
        if (step->command)
            note_time(runner, i, time->submitted + driver->delay(step->command),
                      driver->milliseconds(step->command));
        time->last_start = ACL_MAX(time->last_start, last_end);
        last_end = time->last_start + time->last;
    }
}

void acl_runner_begin(acl_runner *runner)
{
    acl_machine *machine = runner->machine;
    if (machine->tenant != runner) /* another has written over what it left */
        runner->has_run = runner->checks.are_clear = false;
    machine->tenant = runner;
    machine->undo = runner->plan.checked->states.count > 0 ? runner : NULL;
    runner->steps_taken = 0;
    runner->seed = ACL_HASH_WORDS(machine->seed, machine->draws++);
    if (runner->has_moved || runner->workspace != machine->workspace)
        aim_steps(runner);
}

void acl_runner_end(acl_runner *runner)
{
    const acl_graph *graph = runner->plan.graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (runner->output_sources[i])
            memcpy(output_address(runner, i), runner->output_sources[i],
                   (size_t)acl_desc_bytes(&graph->outputs.items[i].value->desc));
    runner->has_run = true;
}

acl_status acl_runner_run(acl_runner *runner, acl_report *report)
{
    acl_runner_begin(runner);
    const acl_status status = run_steps(runner, report);
    if (status != ACL_OK)
        return status;
    if (runner->plan.uses_device && runner->machine->profile)
        note_device_times(runner);
    acl_runner_end(runner);
    return ACL_OK;
}
