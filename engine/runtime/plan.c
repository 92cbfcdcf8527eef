/* The path of a model: validate, widen, simplify, select, lay out, plan memory. */

#include "runtime/plan.h"

#include "graph/check.h"
#include "passes/added_outputs.h"
#include "passes/join.h"
#include "passes/layout.h"
#include "passes/precision.h"
#include "passes/simplify.h"
#include "passes/tighten.h"
#include "passes/transfer.h"
#include "passes/widen.h"
#include "runtime/summary.h"

static const acl_graph *lower(acl_plan *plan, const acl_planning *planning, acl_report *report)
{
    const acl_selection *selection = &planning->selection;
    bool dry = planning->validation.purpose != ACL_FOR_RUNNING;
    /* The reference runs the graph as it was written, so that it checks the passes too. */
    bool on_reference =
        selection->named && acl_same_word(selection->named, selection->reference->name);

    acl_editor editor = acl_editor_open(plan->arena, plan->checked, dry, report);
    if (!on_reference)
        acl_widen(&editor, selection);
    const bool simplifies = planning->simplify && !on_reference;
    if (simplifies)
        acl_simplify(&editor);
    acl_graph *graph = acl_editor_close(&editor);
    if (acl_report_errors(report) > 0 || !acl_select(graph, selection, report))
        return NULL;
    const size_t count = plan->checked->values.count;
    plan->whereabouts = (acl_whereabouts){ACL_NEW_ARRAY(plan->arena, acl_holder, count), count};
    acl_lay_out(graph, selection, dry, plan->whereabouts, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_again(graph, dry, report);
    if (acl_report_errors(report) == 0)
        acl_halve_precision(graph, selection, planning->half_precision, dry, plan->whereabouts,
                            report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_join(graph, selection->target);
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
    if (plan->graph) {
        plan->memory = acl_plan_memory(arena, plan->graph);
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
