/* The path of a model: validate, widen, simplify, select, lay out, plan memory. */

#include "runtime/plan.h"

#include "graph/check.h"
#include "passes/lower/lower.h"
#include "passes/lower/transfer.h"
#include "passes/rewrite/rules.h"
#include "passes/validate/validate.h"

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

static const acl_graph *lower(acl_plan *plan, const acl_planning *planning, acl_report *report)
{
    const acl_selection *selection = &planning->selection;
    bool dry = planning->validation.purpose != ACL_FOR_RUNNING;
    /* The reference runs the graph as it was written, so that it checks the passes too. */
    bool on_reference =
        selection->named && acl_same_word(selection->named, selection->reference->name);

    acl_editor editor = acl_editor_open(plan->arena, plan->checked, dry, report);
    acl_predicate_domains(&editor, planning->range_checks);
    acl_widen(&editor, selection);
    if (!values_are_addressable(editor.graph, planning, report))
        return NULL;
    const bool simplifies = planning->simplify && !on_reference;
    if (simplifies)
        acl_simplify(&editor);
    acl_graph *graph = acl_editor_close(&editor);
    for (size_t i = 0; i < graph->nodes.count; i++)
        acl_check_constant_domain(graph->nodes.items[i], report);
    if (acl_report_errors(report) > 0 || !acl_select(graph, selection, report))
        return NULL;
    const size_t count = plan->checked->values.count;
    plan->value_map = (acl_value_map){ACL_NEW_ARRAY(plan->arena, acl_mapped_value, count), count};
    acl_lay_out(graph, selection, dry, plan->value_map, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_after_layout(graph, dry, report);
    if (acl_report_errors(report) == 0)
        acl_narrow_to_f16(graph, selection, planning->half_precision, dry, plan->value_map, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_groups(graph, selection->target);
    if (simplifies && acl_report_errors(report) == 0)
        acl_zip_shuffles(graph, report);
    acl_add_transfers(graph, selection->device);
    return acl_report_errors(report) == 0 ? graph : NULL;
}

acl_plan *acl_plan_build(acl_arena *arena, const acl_graph *source, const acl_planning *planning,
                         acl_report *report)
{
    acl_plan *plan = ACL_NEW(arena, acl_plan);
    plan->arena = arena;
    plan->target = *planning->selection.target;
    acl_graph *checked = acl_validate(arena, source, &planning->validation, report);
    for (size_t i = 0; i < planning->added_output_count; i++)
        acl_add_output(checked, planning->added_outputs[i], report);
    plan->checked = checked;
    if (acl_report_errors(report) == 0 && acl_graph_is_known(plan->checked))
        plan->graph = lower(plan, planning, report);
    if (plan->graph)
        plan->memory = acl_plan_memory(arena, plan->graph);
    if (!is_addressable(planning, plan->memory.host_bytes)) {
        acl_report_failure(report, ACL_UNSUPPORTED, (acl_location){source->source},
                           "the graph's values need %.0f bytes at once, over the limit of 2 GB for "
                           "a 32-bit program; use smaller extents, or a 64-bit build",
                           (double)plan->memory.host_bytes);
        plan->graph = NULL;
    }
    if (plan->graph) {
        for (size_t i = 0; i < plan->graph->nodes.count; i++) {
            acl_node *node = plan->graph->nodes.items[i];
            if (!node->backend || acl_node_is_empty(node))
                continue;
            ACL_PUSH(arena, plan->steps, node);
            plan->uses_device |= node->backend->on_device;
        }
    }
    acl_plan_summarise(plan);
    return plan;
}
