/* Sets up an executor's segments, reshapes it, and takes a run from end to end. */

#include "runtime/flow.h"

#include <string.h>

#include "base/os/host.h"
#include "runtime/in_place.h"

acl_slot *acl_flow_slot(acl_flow *flow, const acl_value *source)
{
    acl_slot **slot = &flow->slots[source->id];
    if (!*slot)
        *slot = ACL_NEW(flow->arena, acl_slot);
    return *slot;
}

/* ---- Segments -------------------------------------------------------------------------------- */

static bool is_single(const acl_flow *flow)
{
    return !flow->root->partition;
}

/* The segment whose shapes follow from the inputs' alone, or NULL. */
static acl_segment_state *first_segment(const acl_flow *flow)
{
    const acl_partition *partition = flow->root->partition;
    if (partition && !partition->starts_without_data)
        return NULL;
    return &flow->segments.items[partition ? partition->schedule.items[0].segment : 0];
}

static void note_reached(acl_flow *flow, acl_segment_state *segment)
{
    if (segment->is_reached)
        return;
    ACL_PUSH(flow->arena, flow->reached, segment);
    segment->is_reached = true;
    flow->compiler.changes++; /* a clone has compiled nothing, but its plan gains steps */
}

acl_runner *acl_flow_fit(acl_flow *flow, acl_segment_state *segment, acl_report *report)
{
    acl_runner *runner = acl_segment_fit(segment, &flow->compiler, report);
    if (!runner)
        return NULL;
    note_reached(flow, segment);
    for (size_t i = 0; i < segment->output_count; i++) {
        const acl_desc *desc = &runner->plan.graph->outputs.items[i].value->desc;
        const acl_update update = acl_update_behind(runner, i, !flow->watcher);
        acl_slot *slot = segment->outputs[i];
        acl_end *end = slot->output;
        void *place = end && is_single(flow) ? acl_own_output(runner, i) : NULL;
        if (end && !acl_size_output(flow, end, desc, place, report))
            return NULL;
        /* What a search has evaluated may point into an input. */
        if (!end && update.step && !update.step->backend->on_device && !runner->program->searches)
            acl_slot_make_room(&flow->buffers, slot, desc, segment->inputs[update.input]);
        if (end)
            acl_slot_lend(&flow->buffers, slot, desc, end->tensor->data);
        else if (update.step)
            acl_slot_extend(&flow->buffers, slot, desc, segment->inputs[update.input],
                            update.overwrites, update.step->backend->on_device);
        else
            acl_slot_reserve(&flow->buffers, slot, desc, slot->growth);
        acl_runner_aim_output(runner, i, slot->data == place ? NULL : slot->data);
    }
    for (size_t i = 0; i < segment->input_count; i++)
        acl_runner_aim_input(runner, i, segment->inputs[i]->data);
    const bool is_aimed =
        !runner->ports || acl_segment_aim_ports(segment, &flow->buffers, !flow->watcher, report);
    return is_aimed ? runner : NULL;
}

static void lend_inputs(acl_flow *flow)
{
    for (size_t i = 0; i < flow->ends.inputs.count; i++)
        acl_slot_lend(&flow->buffers, acl_flow_slot(flow, flow->source->inputs.items[i].value),
                      &flow->inputs[i].own.desc, flow->input_tensors[i].data);
    acl_name_state_extents(flow);
}

/* Does all that can be done for a run before it has data. */
static bool fit_to_inputs(acl_flow *flow, acl_report *report)
{
    acl_segment_state *first = first_segment(flow);
    lend_inputs(flow);
    return (!first || acl_flow_fit(flow, first, report)) &&
           (flow->has_late_outputs || acl_present(flow, report));
}

/* ---- Setting up ------------------------------------------------------------------------------ */

static void add_segment(acl_flow *flow, const acl_graph *source, acl_slot **outputs,
                        size_t output_count)
{
    acl_arena *arena = flow->arena;
    const size_t count = acl_graph_entry_count(source);
    const acl_segment_state segment = {source,       ACL_NEW_ARRAY(arena, acl_slot *, count),
                                       outputs,      count,
                                       output_count, ACL_NEW_ARRAY(arena, acl_given_value, count)};
    for (size_t i = 0; i < count; i++)
        segment.inputs[i] = acl_flow_slot(flow, acl_graph_entry(source, i));
    ACL_PUSH(arena, flow->segments, segment);
}

static void add_segments(acl_flow *flow)
{
    const acl_graph *checked = flow->root->checked;
    const acl_partition *partition = flow->root->partition;
    const size_t count = acl_graph_exit_count(checked);
    flow->exits = ACL_NEW_ARRAY(flow->arena, acl_slot *, count);
    for (size_t i = 0; i < count; i++) {
        acl_slot *slot = flow->exits[i] =
            partition ? acl_flow_slot(flow, acl_graph_exit(checked, i)->written)
                      : ACL_NEW(flow->arena, acl_slot);
        if (i >= checked->outputs.count)
            slot->growth = ACL_GROWS_OFTEN;
        else if (!slot->output)
            slot->output = &flow->outputs[i];
    }
    if (!partition)
        add_segment(flow, flow->source, flow->exits, count);
    for (size_t s = 0; partition && s < partition->segments.count; s++) {
        const acl_graph *source = partition->segments.items[s];
        acl_slot **outputs = ACL_NEW_ARRAY(flow->arena, acl_slot *, source->outputs.count);
        for (size_t i = 0; i < source->outputs.count; i++)
            outputs[i] = acl_flow_slot(flow, source->outputs.items[i].value);
        add_segment(flow, source, outputs, source->outputs.count);
    }
}

/* Those that the first segment does not make get their shapes from a run. */
static void guess_outputs(acl_flow *flow)
{
    const acl_segment_state *first = first_segment(flow);
    for (size_t i = 0; i < flow->ends.outputs.count; i++) {
        acl_end *end = &flow->outputs[i];
        bool is_early = false;
        for (size_t k = 0; first && k < first->output_count; k++)
            is_early |= first->outputs[k]->output == end;
        end->tensor->is_sized_by_run = !is_early || flow->state_may_grow;
        flow->has_late_outputs |= !is_early;
        flow->must_present |=
            !is_early; /* validation has not, whatever shape it turns out to have */
        if (is_early)
            continue;
        const acl_desc guess = acl_flow_guess(flow, flow->ends.outputs.items[i].value->written);
        acl_size_output(flow, end, &guess, NULL, NULL);
    }
}

/* Without those of the state, which another executor's run may be changing. */
static acl_map copy_extents(const acl_flow *flow, const acl_map *extents)
{
    acl_arena *arena = flow->binding[0];
    acl_map copy = {0};
    for (size_t i = 0; i < extents->capacity; i++) {
        const acl_map_entry *entry = &extents->entries[i];
        if (entry->key && !acl_is_own_extent(flow, entry->key))
            acl_map_put(arena, &copy, acl_copy_string(arena, entry->key, strlen(entry->key)),
                        acl_duplicate(arena, entry->value, 1, sizeof(acl_dim)));
    }
    return copy;
}

static acl_flow *open_flow(acl_arena *arena, const acl_machine *like, const acl_graph *source,
                           acl_shared *shared, const acl_plan *root)
{
    acl_flow *flow = ACL_NEW(arena, acl_flow);
    *flow = (acl_flow){
        .arena = arena,
        .machine = {arena, .cache = like->cache, .model = like->model, .driver = like->driver,
                    .tuning = like->tuning ? acl_format(arena, "%s", like->tuning) : NULL,
                    .profile = like->profile, .times_transfers = like->profile, .seed = like->seed},
        .compiler = {&flow->machine, &flow->buffers, root->planning},
        .buffers = {arena, &flow->machine},
        .source = source,
        .shared = shared,
        .root = root,
        .slots =
            ACL_NEW_ARRAY(arena, acl_slot *,
                          root->partition ? root->partition->value_count : source->values.count),
        .presenting = acl_arena_child(arena),
        .state_descs = ACL_NEW_ARRAY(arena, acl_desc, source->states.count),
        .next_states = ACL_NEW_ARRAY(arena, acl_slot, source->states.count),
        .binding = {acl_arena_child(arena), acl_arena_child(arena)},
        .guessing = acl_arena_child(arena),
        .summarising = acl_arena_child(arena),
    };
    flow->machine.pool = acl_pool_create(arena, root->target.threads);
    if (root->partition) /* those are among its segments' outputs */
        flow->compiler.planning.added_output_count = 0;
    acl_open_ends(flow);
    add_segments(flow);
    acl_list_own_extents(flow);
    guess_outputs(flow);
    return flow;
}

/* With the shapes of `shaped`, or else of the root. Inputs and outputs start as zeros. */
static bool start(acl_flow *flow, const acl_flow *shaped, acl_report *report)
{
    const acl_graph *checked = flow->root->checked;
    flow->compiler.extents =
        copy_extents(flow, shaped ? &shaped->compiler.extents : &checked->extents);
    flow->compiler.extents_version++;
    for (size_t i = 0; i < checked->inputs.count; i++) {
        acl_size_input(flow, i, &(shaped ? &shaped->ends : checked)->inputs.items[i].value->desc);
        memset(flow->input_tensors[i].data, 0, flow->input_tensors[i].bytes);
    }
    for (size_t i = 0; i < checked->states.count; i++)
        flow->state_descs[i] =
            shaped ? shaped->state_descs[i] : checked->states.items[i].value->desc;
    acl_flow_reset(flow);
    if (!fit_to_inputs(flow, report))
        return false;
    for (size_t i = 0; i < checked->outputs.count; i++)
        memset(flow->output_tensors[i].data, 0, flow->output_tensors[i].bytes);
    acl_flow_plan(flow);
    return true;
}

acl_flow *acl_flow_create(acl_arena *arena, const acl_machine *machine, const acl_graph *source,
                          acl_shared *shared, acl_plan *plan, const acl_flow *original,
                          acl_report *report)
{
    acl_flow *flow = open_flow(arena, machine, source, shared, plan);
    const bool may_share = original && acl_machine_has_device(&original->machine) &&
                           plan->target.gpu.name[0] && (plan->uses_device || plan->partition);
    if (may_share && !acl_machine_open_device(&flow->machine, &plan->target.gpu, &original->machine,
                                              &flow->machine.tuning, report))
        return NULL;
    if (is_single(flow) &&
        !acl_segment_prepare(flow->segments.items, &flow->machine, shared, plan, report))
        return NULL;
    return start(flow, NULL, report) ? flow : NULL;
}

void acl_flow_allow_fallback(acl_flow *flow)
{
    if (flow->root->target.gpu.name[0])
        flow->compiler.first_try = acl_report_in(flow->arena);
}

acl_flow *acl_flow_clone(acl_arena *arena, const acl_flow *original, acl_report *report)
{
    const acl_machine *machine = &original->machine;
    acl_shared_hold(original->shared, arena);
    acl_flow *flow = open_flow(arena, machine, original->source, original->shared, original->root);
    for (size_t i = 0; i < flow->segments.count; i++)
        acl_segment_share(&flow->segments.items[i], &flow->machine, &original->segments.items[i]);
    /* Only now, as the original may have opened it for one of those programs. */
    if (acl_machine_has_device(machine) &&
        !acl_machine_open_device(&flow->machine, &machine->gpu, machine, NULL, report))
        return NULL;
    if (original->compiler.first_try)
        acl_flow_allow_fallback(flow);
    if (!original->state_may_grow)
        return start(flow, original, report) ? flow : NULL;
    /* Inputs that suit a state which has grown may not suit a fresh one. */
    return start(flow, original, acl_report_in(arena)) || start(flow, NULL, report) ? flow : NULL;
}

/* ---- Reshaping ------------------------------------------------------------------------------- */

/* Exchanges the shapes of the inputs and the states, and the named extents, with these. */
static void exchange_shapes(acl_flow *flow, acl_desc *descs, acl_map *extents)
{
    const size_t inputs = flow->ends.inputs.count;
    const acl_map others = flow->compiler.extents;
    acl_arena *holder = flow->binding[0];
    flow->compiler.extents = *extents;
    *extents = others;
    flow->binding[0] = flow->binding[1];
    flow->binding[1] = holder;
    flow->compiler.extents_version++;
    for (size_t i = 0; i < flow->source->states.count; i++) {
        const acl_desc before = flow->state_descs[i];
        flow->state_descs[i] = descs[inputs + i];
        flow->must_reset |= !acl_same_shape(&before, &descs[inputs + i]);
        descs[inputs + i] = before;
    }
    if (flow->must_reset)
        acl_flow_reset(flow);
}

/* The first segment is tried on the new shapes before any input has given up its contents. */
static bool can_take(acl_flow *flow, const acl_desc *descs, acl_report *report)
{
    acl_segment_state *first = first_segment(flow);
    for (size_t i = 0; i < flow->ends.inputs.count; i++)
        acl_slot_lend(&flow->buffers, acl_flow_slot(flow, flow->source->inputs.items[i].value),
                      &descs[i], NULL);
    acl_name_state_extents(flow);
    return !first || acl_segment_fit(first, &flow->compiler, report);
}

typedef struct attempt {
    acl_flow *flow;
    acl_desc *descs;
    acl_map extents;
    acl_report *report;
    bool has_succeeded;
} attempt;

static void take_shapes(void *context)
{
    attempt *self = context;
    exchange_shapes(self->flow, self->descs, &self->extents);
    if (!can_take(self->flow, self->descs, self->report))
        return;
    for (size_t i = 0; i < self->flow->ends.inputs.count; i++)
        acl_size_input(self->flow, i, &self->descs[i]);
    self->has_succeeded = fit_to_inputs(self->flow, self->report);
}

bool acl_flow_reshape(acl_flow *flow, const acl_bindings *bindings, acl_report *report)
{
    const size_t inputs = flow->ends.inputs.count, count = acl_graph_entry_count(flow->source);
    acl_arena *arena = flow->binding[1];
    acl_arena_reset(arena);
    attempt self = {flow, ACL_NEW_ARRAY(arena, acl_desc, count), .report = report};
    acl_desc *before = ACL_NEW_ARRAY(arena, acl_desc, inputs);
    for (size_t i = 0; i < count; i++) {
        self.descs[i] = acl_graph_entry(flow->root->checked, i)->desc;
        if (i >= inputs)
            self.descs[i] = flow->state_descs[i - inputs];
        else
            before[i] = flow->ends.inputs.items[i].value->desc;
    }
    if (!acl_bind_shapes(arena, flow->source, bindings, &self.extents, self.descs, report) ||
        !acl_state_can_follow(flow, self.descs + inputs, report))
        return false;
    const bool has_finished = acl_guard(take_shapes, &self);
    if (self.has_succeeded)
        return true;

    exchange_shapes(flow, self.descs, &self.extents);
    for (size_t i = 0; i < inputs; i++)
        acl_size_input(flow, i, &before[i]);
    fit_to_inputs(flow, acl_report_in(arena));
    if (!has_finished)
        acl_out_of_memory();
    return false;
}

/* ---- Running --------------------------------------------------------------------------------- */

/* Those that no segment has made in their own memory. */
static bool copy_outputs(acl_flow *flow, acl_report *report)
{
    for (size_t i = 0; i < flow->ends.outputs.count; i++) {
        const acl_slot *slot = flow->exits[i];
        acl_end *end = &flow->outputs[i];
        if (slot->is_sequence)
            return acl_report_error(report, flow->ends.outputs.items[i].where,
                                    "output '%s' is a sequence; join it with `concat_sequence`",
                                    end->tensor->name);
        if (!acl_slot_fetch(&flow->buffers, slot, report) ||
            !acl_size_output(flow, end, &slot->desc, NULL, report))
            return false;
        if (slot->data != end->tensor->data && end->tensor->bytes > 0)
            memcpy(end->tensor->data, slot->data, end->tensor->bytes);
    }
    return true;
}

static bool run_to_the_end(acl_flow *flow, acl_report *report)
{
    acl_machine *machine = &flow->machine;
    atomic_store_explicit(&machine->is_cancelled, false, memory_order_relaxed);
    machine->start = acl_host_milliseconds();
    machine->transfer_milliseconds = 0;
    if (flow->must_reset)
        acl_flow_reset(flow);
    for (size_t i = 0; i < flow->ends.inputs.count; i++) /* a reshape may have run out of memory */
        if (!flow->inputs[i].own.data)
            acl_size_input(flow, i, &flow->ends.inputs.items[i].value->desc);
    lend_inputs(flow);
    if (!acl_ends_are_apart(flow, report))
        return false;
    const bool has_run = is_single(flow)
                             ? acl_run_segment(flow, flow->segments.items, report)
                             : acl_run_schedule(flow, &flow->root->partition->schedule, report) &&
                                   copy_outputs(flow, report);
    const bool has_ended = machine->unawaited == 0 || acl_machine_wait(machine, report);
    if (!has_run || !has_ended || !acl_present(flow, report) || !acl_advance_state(flow, report))
        return false;
    machine->undo = NULL;
    if (flow->watcher)
        return true;
    flow->milliseconds = acl_host_milliseconds() - machine->start - machine->transfer_milliseconds;
    machine->runs++;
    if (machine->profile)
        acl_flow_plan(flow);
    return true;
}

static void try_to_run(void *context)
{
    attempt *self = context;
    self->has_succeeded = run_to_the_end(self->flow, self->report);
}

bool acl_flow_run(acl_flow *flow, acl_report *report)
{
    attempt self = {flow, .report = report};
    const bool has_finished = acl_guard(try_to_run, &self);
    if (!acl_undo_updates(&flow->machine, report)) {
        flow->must_reset = true;
        acl_report_failure(
            report, ACL_DEVICE_ERROR, ACL_NOWHERE,
            "the state starts again, as the device could not undo this run's updates");
    }
    if (!has_finished)
        acl_out_of_memory();
    return self.has_succeeded;
}

/* ---- Describing it --------------------------------------------------------------------------- */

static const acl_runner *runner_of(const acl_segment_state *segment)
{
    return segment->variant_count > 0 && segment->variants[0]->is_shaped ? segment->variants[0]
                                                                         : NULL;
}

static void summarise(acl_flow *flow)
{
    acl_arena *arena = flow->summarising;
    flow->summarised = 0;
    flow->plan = (acl_plan){.target = flow->root->target, .checked = flow->root->checked};
    acl_arena_reset(arena);
    acl_plans parts = {0};
    for (size_t i = 0; i < flow->reached.count; i++)
        if (runner_of(flow->reached.items[i]))
            ACL_PUSH(arena, parts, &runner_of(flow->reached.items[i])->plan);
    if (is_single(flow) && parts.count > 0)
        flow->plan = *parts.items[0];
    flow->plan.arena = NULL;
    const acl_summary summary = acl_summarise(arena, flow->plan.checked, parts);
    for (size_t i = 0; i < flow->ends.inputs.count; i++) {
        summary.inputs[i] = flow->input_tensors[i];
        summary.inputs[i].data = NULL;
    }
    flow->plan.summary = summary;
    flow->summarised = flow->compiler.changes + 1;
}

const acl_plan *acl_flow_plan(acl_flow *flow)
{
    const acl_machine *machine = &flow->machine;
    if (flow->summarised != flow->compiler.changes + 1)
        summarise(flow);
    else if (!machine->profile)
        return &flow->plan;
    acl_step_info *info = flow->plan.summary.steps.items;
    for (size_t s = 0; s < flow->reached.count; s++) {
        const acl_runner *runner = runner_of(flow->reached.items[s]);
        for (size_t i = 0; runner && i < runner->plan.steps.count; i++, info++) {
            const size_t id = runner->plan.steps.items[i]->id;
            const acl_step_time time = runner->times ? runner->times[id] : (acl_step_time){0};
            const bool is_of_last_run = time.run == machine->runs;
            info->algorithm = runner->kernels.of[id].algorithm;
            info->mean_milliseconds = time.total / (double)ACL_MAX(machine->runs, 1U);
            info->last_milliseconds = is_of_last_run ? time.last : 0;
            info->last_start_milliseconds = is_of_last_run ? time.last_start : 0;
        }
    }
    return &flow->plan;
}

/* Of each segment, the variant that was used last: the others have much the same weights. */
uint64_t acl_flow_weight_bytes(const acl_flow *flow)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < flow->segments.count; i++)
        if (flow->segments.items[i].variant_count > 0)
            bytes += flow->segments.items[i].variants[0]->program->weight_bytes;
    return bytes;
}

uint64_t acl_flow_reused_bytes(const acl_flow *flow)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < flow->segments.count; i++)
        if (flow->segments.items[i].variant_count > 0)
            bytes += flow->segments.items[i].variants[0]->program->reused_bytes;
    return bytes;
}

uint64_t acl_flow_arena_bytes(const acl_flow *flow)
{
    return flow->machine.workspace_bytes + flow->buffers.bytes;
}
