/* Finds the variant of a segment that takes its inputs, or else compiles one. */

#include "runtime/segment.h"

#include <string.h>

static void move_to_front(acl_segment_state *segment, size_t index)
{
    if (index == 0)
        return;
    acl_runner *chosen = segment->variants[index];
    acl_lock_sharing();
    for (; index > 0; index--)
        segment->variants[index] = segment->variants[index - 1];
    segment->variants[0] = chosen;
    acl_unlock_sharing();
}

static void drop_variant(acl_segment_state *segment, size_t index)
{
    acl_runner *dropped = segment->variants[index];
    if (dropped->machine->tenant == dropped)
        dropped->machine->tenant = NULL;
    acl_lock_sharing();
    for (segment->variant_count--; index < segment->variant_count; index++)
        segment->variants[index] = segment->variants[index + 1];
    acl_unlock_sharing();
    acl_arena_destroy(dropped->arena);
}

static void add_variant(acl_segment_state *segment, acl_runner *runner)
{
    if (segment->variant_count == ACL_MOST_VARIANTS)
        drop_variant(segment, ACL_MOST_VARIANTS - 1);
    acl_lock_sharing();
    segment->variants[segment->variant_count++] = runner;
    acl_unlock_sharing();
    move_to_front(segment, segment->variant_count - 1);
}

/* The runner's arena is made in `parent`, and outlives it only if all goes well. */
static bool prepare_in(acl_arena *parent, acl_segment_state *segment, acl_machine *machine,
                       acl_shared *shared, acl_plan *plan, acl_report *report)
{
    bool may_use_device = false;
    for (size_t i = 0; i < plan->graph->nodes.count; i++)
        may_use_device |= plan->graph->nodes.items[i]->outputs.items[0]->on_device;
    if (may_use_device) {
        if (!acl_machine_open_device(machine, &plan->target.gpu, NULL, NULL, report))
            return false;
        acl_shared_hold(machine->device_owner, shared->arena);
    }
    const acl_program *program =
        acl_program_prepare(plan, machine->cache, machine->pool, machine->device, report);
    if (!program)
        return false;
    acl_runner *runner = acl_runner_create(acl_arena_child(parent), machine, shared, program);
    acl_arena_move(runner->arena, machine->arena);
    add_variant(segment, runner);
    return true;
}

bool acl_segment_prepare(acl_segment_state *segment, acl_machine *machine, acl_shared *shared,
                         acl_plan *plan, acl_report *report)
{
    return prepare_in(machine->arena, segment, machine, shared, plan, report);
}

/* Programs that last though their executor drops them. */
typedef struct held_programs {
    size_t count;
    acl_shared *holders[ACL_MOST_VARIANTS];
    const acl_program *programs[ACL_MOST_VARIANTS];
} held_programs;

static void release_programs(void *resource)
{
    const held_programs *held = resource;
    for (size_t i = 0; i < held->count; i++)
        acl_shared_release(held->holders[i]);
}

void acl_segment_share(acl_segment_state *segment, acl_machine *machine,
                       const acl_segment_state *original)
{
    acl_arena *brief = acl_arena_child(machine->arena);
    held_programs *held = ACL_NEW(brief, held_programs);
    acl_arena_defer(brief, release_programs, held);
    acl_lock_sharing();
    for (; held->count < original->variant_count; held->count++) {
        const acl_runner *variant = original->variants[held->count];
        atomic_fetch_add(&variant->shared->owners, 1);
        held->holders[held->count] = variant->shared;
        held->programs[held->count] = variant->program;
    }
    acl_unlock_sharing();
    for (size_t i = held->count; i-- > 0;)
        add_variant(segment, acl_runner_create(acl_arena_child(machine->arena), machine,
                                               held->holders[i], held->programs[i]));
    acl_arena_destroy(brief);
    segment->extents_version = UINT64_MAX;
}

typedef struct compilation {
    acl_segment_state *segment;
    acl_compiler *compiler;
    acl_arena *brief;
    acl_report *report;
    bool has_succeeded;
} compilation;

static void compile_in_guard(void *context)
{
    compilation *self = context;
    acl_machine *machine = self->compiler->machine;
    acl_shared *shared = acl_shared_create_for(self->brief);
    acl_shared_hold(machine->model, shared->arena);
    acl_planning planning = self->compiler->planning;
    planning.validation.given = self->segment->given;
    planning.validation.extents = &self->compiler->extents;
    planning.validation.known_to_vary = &self->segment->known_to_vary;
    acl_plan *plan = acl_plan_build(shared->arena, self->segment->source, &planning, self->report);
    self->has_succeeded =
        plan->graph && prepare_in(self->brief, self->segment, machine, shared, plan, self->report);
}

/* Nothing is left of an attempt that fails, however it does. */
static bool compile(acl_segment_state *segment, acl_compiler *compiler, acl_report *report)
{
    for (size_t i = 0; i < segment->input_count; i++) /* any may turn out to give a shape */
        if (!acl_slot_fetch(compiler->buffers, segment->inputs[i], report))
            return false;
    compilation self = {segment, compiler, acl_arena_child(compiler->machine->arena), report};
    const bool has_finished = acl_guard(compile_in_guard, &self);
    acl_arena_destroy(self.brief);
    if (!has_finished)
        acl_out_of_memory();
    if (!self.has_succeeded && acl_report_errors(report) == 0)
        acl_report_error(report, (acl_location){.source = segment->source->source},
                         "the graph cannot run without its weights");
    return self.has_succeeded;
}

typedef struct lesson {
    acl_segment_state *segment;
    acl_machine *machine;
    bool was_learnt;
} lesson;

static void take_lesson(void *context, const char *name)
{
    lesson *self = context;
    acl_map_put(self->machine->arena, &self->segment->known_to_vary, name, self->segment);
    self->was_learnt = true;
}

/* A variant that took a value for a constant gives way to the one that does not. */
static bool reshape_or_compile(acl_segment_state *segment, acl_compiler *compiler,
                               acl_report *report)
{
    acl_machine *machine = compiler->machine;
    const acl_runner *outdated[ACL_MOST_VARIANTS] = {0};
    for (size_t i = 0; i < segment->variant_count; i++) {
        lesson learnt = {segment, machine};
        const acl_reshaping reshaping = {segment->given,  &compiler->extents, machine->pool,
                                         machine->device, take_lesson,        &learnt};
        if (acl_runner_reshape(segment->variants[i], &reshaping)) {
            move_to_front(segment, i);
            return true;
        }
        outdated[i] = learnt.was_learnt ? segment->variants[i] : NULL;
    }
    if (!compile(segment, compiler, report))
        return false;
    for (size_t i = segment->variant_count; i-- > 1;)
        if (segment->variants[i] == outdated[i - 1])
            drop_variant(segment, i);
    return true;
}

static bool fetch_shape_inputs(const acl_segment_state *segment, const acl_compiler *compiler,
                               acl_report *report)
{
    for (size_t v = 0; compiler->machine->device && v < segment->variant_count; v++)
        for (size_t i = 0; i < segment->input_count; i++)
            if (acl_graph_entry(segment->variants[v]->program->plan->checked, i)->is_evaluated &&
                !acl_slot_fetch(compiler->buffers, segment->inputs[i], report))
                return false;
    return true;
}

static acl_runner *fit(acl_segment_state *segment, acl_compiler *compiler, acl_report *report)
{
    for (size_t i = 0; i < segment->input_count; i++) {
        const acl_slot *slot = segment->inputs[i];
        if (slot->is_sequence) {
            const acl_value *value = acl_graph_entry(segment->source, i);
            acl_report_error(report, value->where, "'%s' is a sequence, but it is read as a tensor",
                             value->name);
            return NULL;
        }
        segment->given[i] = (acl_given_value){&slot->desc, slot->data};
    }
    if (!fetch_shape_inputs(segment, compiler, report))
        return NULL;
    size_t found = 0;
    for (; found < segment->variant_count; found++) {
        const acl_runner *variant = segment->variants[found];
        const bool has_extents =
            found == 0 && segment->extents_version == compiler->extents_version;
        if ((has_extents || !variant->names_extents) && acl_runner_fits(variant, segment->given))
            break;
    }
    compiler->changes += found > 0 || segment->variant_count == 0;
    if (found < segment->variant_count)
        move_to_front(segment, found);
    else if (!reshape_or_compile(segment, compiler, report))
        return NULL;
    segment->extents_version = compiler->extents_version;
    return acl_runner_settle(segment->variants[0], report) ? segment->variants[0] : NULL;
}

/* All that is compiled from now on is for the host. Other segments keep what they have. */
static acl_runner *fit_on_host(acl_segment_state *segment, acl_compiler *compiler,
                               acl_report *report)
{
    acl_selection *selection = &compiler->planning.selection;
    acl_report_recovery(report, "the model goes on on the cpu, as the OpenCL device failed",
                        compiler->first_try);
    selection->named = selection->cpu->name;
    compiler->changes++;
    if (!compile(segment, compiler, report))
        return NULL;
    while (segment->variant_count > 1)
        drop_variant(segment, segment->variant_count - 1);
    segment->extents_version = compiler->extents_version;
    return acl_runner_settle(segment->variants[0], report) ? segment->variants[0] : NULL;
}

acl_runner *acl_segment_fit(acl_segment_state *segment, acl_compiler *compiler, acl_report *report)
{
    if (!compiler->first_try)
        return fit(segment, compiler, report);
    acl_report_clear(compiler->first_try);
    acl_runner *runner = fit(segment, compiler, compiler->first_try);
    if (!runner && acl_report_status(compiler->first_try) == ACL_DEVICE_ERROR)
        return fit_on_host(segment, compiler, report);
    acl_report_merge(report, compiler->first_try);
    return runner;
}

bool acl_segment_aim_ports(const acl_segment_state *segment, acl_buffers *buffers, bool may_stay,
                           acl_report *report)
{
    acl_port *port = segment->variants[0]->ports;
    for (size_t i = 0; i < segment->input_count; i++, port++) {
        port->memory = may_stay ? acl_slot_on_device(segment->inputs[i]) : NULL;
        if ((port->needs_host || !may_stay) && !acl_slot_fetch(buffers, segment->inputs[i], report))
            return false;
    }
    for (size_t i = 0; i < segment->output_count; i++, port++) {
        const acl_slot *slot = segment->outputs[i];
        const bool stays = may_stay && !port->needs_host && !slot->output;
        port->memory = stays ? acl_slot_move_to_device(buffers, slot, report) : NULL;
        if (stays && !port->memory)
            return false;
    }
    return true;
}
