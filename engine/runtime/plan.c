/* The path of a model up to its plan: validate, partition, widen, simplify, select, lay out, fuse,
 * plan memory. */

#include "runtime/plan.h"

#include "graph/check.h"
#include "passes/lower/lower.h"
#include "passes/rewrite/hoist.h"
#include "passes/rewrite/rules.h"
#include "passes/validate/validate.h"
#include "runtime/in_place.h"

/* What prepares and runs a graph counts in size_t and ptrdiff_t. A check allocates nothing, so it
 * answers alike on every machine. */
static bool is_addressable(const acl_planning *planning, int64_t bytes)
{
    return planning->validation.purpose != ACL_FOR_RUNNING || bytes <= PTRDIFF_MAX;
}

static bool values_are_addressable(const acl_graph *graph, const acl_planning *planning,
                                   acl_report *report)
{
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_value *value = graph->values.items[i];
        int64_t bytes = (int64_t)acl_type_size(value->desc.type);
        for (int axis = 0; axis < value->desc.rank; axis++)
            bytes *= ACL_MAX(value->desc.shape[axis], 1); /* an empty tensor has strides too */
        if (!is_addressable(planning, bytes))
            return acl_report_failure(report, ACL_UNSUPPORTED, value->where,
                                      "%s is over the limit of 2 GB for a 32-bit program; use "
                                      "smaller extents, or a 64-bit build",
                                      acl_value_phrase(value).text);
    }
    return true;
}

/* The reference runs the graph as it was written, so that it checks the passes too. */
static bool is_simplified(const acl_planning *planning)
{
    const acl_selection *selection = &planning->selection;
    return planning->simplify &&
           !(selection->named && acl_same_word(selection->named, selection->reference->name));
}

static acl_graph *lower(acl_plan *plan, const acl_graph *source, const acl_planning *planning,
                        acl_report *report)
{
    const acl_selection *selection = &planning->selection;
    bool dry = planning->validation.purpose != ACL_FOR_RUNNING;

    acl_editor editor = acl_editor_open(plan->arena, plan->checked, dry, report);
    static const acl_map nothing;
    const acl_map *known_to_vary = planning->validation.known_to_vary;
    editor.known_to_vary = known_to_vary ? known_to_vary : &nothing;
    acl_predicate_domains(&editor, planning->range_checks);
    acl_widen(&editor, selection);
    if (!values_are_addressable(editor.graph, planning, report))
        return NULL;
    const bool simplifies = is_simplified(planning);
    if (simplifies)
        acl_simplify(&editor);
    acl_graph *graph = acl_editor_close(&editor);
    for (size_t i = 0; i < graph->nodes.count; i++)
        acl_check_constant_domain(graph->nodes.items[i], report);
    if (acl_report_errors(report) > 0 || !acl_select(graph, selection, report))
        return NULL;
    const size_t count = plan->checked->values.count;
    plan->value_map = (acl_value_map){ACL_NEW_ARRAY(plan->arena, acl_mapped_value, count), count};
    acl_lay_out(graph, source, selection, dry, plan->value_map, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_after_layout(graph, dry, report);
    if (acl_report_errors(report) == 0)
        acl_narrow_to_f16(graph, selection, planning->half_precision, dry, plan->value_map, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_groups(graph, selection->target);
    if (simplifies && acl_report_errors(report) == 0)
        acl_zip_shuffles(graph, editor.known_to_vary, report);
    acl_find_tied_weights(graph);
    acl_add_transfers(graph, selection->device);
    if (acl_report_errors(report) == 0)
        acl_forbid_fallback(graph, selection, report);
    return acl_report_errors(report) == 0 ? graph : NULL;
}

bool acl_plan_steps(acl_arena *arena, acl_plan *plan, acl_report *report)
{
    const acl_graph *graph = plan->graph;
    if (PTRDIFF_MAX < ACL_MAX_TENSOR_BYTES &&
        !values_are_addressable(graph, &plan->planning, report))
        return false;
    plan->memory = acl_plan_memory(arena, graph, plan->uses, plan->checked->states.count);
    if (!is_addressable(&plan->planning, plan->memory.host_bytes))
        return acl_report_failure(
            report, ACL_UNSUPPORTED, (acl_location){graph->source},
            "the graph's values need %.0f bytes at once, over the limit of 2 GB for a 32-bit "
            "program; use smaller extents, or a 64-bit build",
            (double)plan->memory.host_bytes);
    plan->steps = (acl_node_list){ACL_NEW_ARRAY(arena, acl_node *, graph->nodes.count), 0,
                                  graph->nodes.count};
    plan->uses_device = false;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (!acl_node_is_step(node))
            continue;
        plan->steps.items[plan->steps.count++] = node;
        plan->uses_device |= node->backend->on_device;
    }
    return true;
}

/* Later compilations follow it, when the options that it came from are gone. */
static void keep_planning(acl_plan *plan, const acl_planning *planning)
{
    acl_planning *kept = &plan->planning;
    plan->target = *planning->selection.target;
    *kept = *planning;
    kept->validation.bindings = NULL;
    kept->selection.target = &plan->target;
    const char **names = ACL_NEW_ARRAY(plan->arena, const char *, planning->added_output_count);
    for (size_t i = 0; i < planning->added_output_count; i++)
        names[i] = acl_format(plan->arena, "%s", planning->added_outputs[i]);
    kept->added_outputs = names;
    if (kept->selection.named)
        kept->selection.named = acl_format(plan->arena, "%s", kept->selection.named);
}

static bool is_made_in(const acl_node_list *nodes, const acl_value *value)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == value->producer)
            return true;
    return value->kind != ACL_RESULT;
}

static const acl_partition *partition(const acl_plan *plan, const acl_graph *source,
                                      acl_report *report)
{
    const size_t count = acl_graph_exit_count(plan->checked);
    const acl_value **exits = ACL_NEW_ARRAY(plan->arena, const acl_value *, count);
    const acl_value *hidden = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const acl_value *value = acl_graph_exit(plan->checked, i);
        const bool is_added = i >= source->outputs.count && i < plan->checked->outputs.count;
        if (!is_added || (value->written && is_made_in(&source->nodes, value->written)))
            exits[kept++] = value->written;
        else
            hidden = value;
    }
    if (is_simplified(&plan->planning))
        source = acl_hoist_from_loops(plan->arena, source, plan->checked);
    const acl_partition *found = acl_partition_graph(plan->arena, source, exits, kept, report);
    if (found && hidden)
        acl_report_error(report, hidden->where,
                         "'%s' cannot be made an output, as it belongs to a branch, a loop or a "
                         "layer of a graph whose shapes depend on data",
                         hidden->name);
    return hidden ? NULL : found;
}

static bool has_its_inputs(const acl_graph *checked)
{
    for (size_t i = 0; i < acl_graph_entry_count(checked); i++)
        if (!acl_graph_entry(checked, i)->known)
            return false;
    return true;
}

/* A check of a segment may lack the data that would have chosen a branch. */
static bool can_be_lowered(const acl_graph *checked)
{
    for (size_t i = 0; i < checked->nodes.count; i++)
        if (checked->nodes.items[i]->op->flags & ACL_OP_CONTROL)
            return false;
    return acl_graph_is_known(checked);
}

acl_plan *acl_plan_build(acl_arena *arena, const acl_graph *source, const acl_planning *planning,
                         acl_report *report)
{
    acl_plan *plan = ACL_NEW(arena, acl_plan);
    plan->arena = arena;
    keep_planning(plan, planning);
    acl_graph *checked = acl_validate(arena, source, &planning->validation, report);
    for (size_t i = 0; i < planning->added_output_count; i++)
        acl_add_output(checked, planning->added_outputs[i], report);
    plan->checked = checked;
    if (acl_report_errors(report) == 0 && !planning->validation.given && has_its_inputs(checked))
        plan->partition = partition(plan, source, report);
    if (plan->partition || acl_report_errors(report) > 0 || !can_be_lowered(checked))
        return plan;
    acl_graph *lowered = lower(plan, source, &plan->planning, report);
    plan->graph = lowered;
    if (lowered)
        plan->uses = acl_count_uses_with_undo(lowered, checked->states.count);
    if (plan->graph && !acl_plan_steps(arena, plan, report))
        plan->graph = NULL;
    return plan;
}

/* NULL unless the whole graph's check knows all of its inputs. */
static const acl_given_value *trial_inputs(acl_arena *arena, const acl_graph *segment,
                                           const acl_value *const *checked)
{
    acl_given_value *given = ACL_NEW_ARRAY(arena, acl_given_value, segment->inputs.count);
    for (size_t i = 0; i < segment->inputs.count; i++) {
        const acl_value *value = checked[segment->inputs.items[i].value->id];
        if (!value || !value->known || value->is_sequence)
            return NULL;
        given[i] = (acl_given_value){&value->desc, value->data};
    }
    return given;
}

acl_plans acl_plan_parts(const acl_plan *plan, acl_report *report)
{
    acl_arena *arena = plan->arena;
    acl_plans parts = {0};
    if (plan->graph)
        ACL_PUSH(arena, parts, plan);
    if (!plan->partition)
        return parts;

    const size_t count = plan->partition->value_count;
    const acl_value **checked = ACL_NEW_ARRAY(arena, const acl_value *, count);
    for (size_t i = 0; i < plan->checked->values.count; i++)
        if (plan->checked->values.items[i]->written)
            checked[plan->checked->values.items[i]->written->id] = plan->checked->values.items[i];
    acl_planning planning = plan->planning;
    planning.added_output_count = 0;
    planning.validation.extents = &plan->checked->extents;
    for (size_t i = 0; i < plan->partition->segments.count; i++) {
        const acl_graph *segment = plan->partition->segments.items[i];
        planning.validation.given = trial_inputs(arena, segment, checked);
        if (!planning.validation.given)
            continue;
        acl_report *found = acl_report_in(arena);
        const acl_plan *part = acl_plan_build(arena, segment, &planning, found);
        if (part->graph)
            ACL_PUSH(arena, parts, part);
        else if (acl_report_status(found) == ACL_UNSUPPORTED)
            acl_report_merge(report, found);
    }
    return parts;
}
