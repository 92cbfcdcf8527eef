/* The path of a model: validate, widen, simplify, select, lay out, plan memory. */

#include "runtime/plan.h"

#include "graph/check.h"
#include "passes/join.h"
#include "passes/layout.h"
#include "passes/precision.h"
#include "passes/simplify.h"
#include "passes/tighten.h"
#include "passes/transfer.h"
#include "passes/widen.h"
#include "runtime/summary.h"

static const acl_graph *lower(acl_arena *arena, const acl_graph *checked,
                              const acl_planning *planning, acl_report *report)
{
    const acl_selection *selection = &planning->selection;
    bool dry = planning->validation.purpose != ACL_FOR_RUNNING;
    /* The reference runs the graph as it was written, so that it checks the passes too. */
    bool on_reference =
        selection->named && acl_same_word(selection->named, selection->reference->name);

    acl_editor editor = acl_editor_open(arena, checked, dry, report);
    if (!on_reference)
        acl_widen(&editor, selection);
    const bool simplifies = planning->simplify && !on_reference;
    if (simplifies)
        acl_simplify(&editor);
    acl_graph *graph = acl_editor_close(&editor);
    if (acl_report_errors(report) > 0 || !acl_select(graph, selection, report))
        return NULL;
    acl_lay_out(graph, selection, dry, report);
    if (simplifies && acl_report_errors(report) == 0)
        acl_fuse_again(graph, dry, report);
    if (acl_report_errors(report) == 0)
        acl_halve_precision(graph, selection, planning->half_precision, dry, report);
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
    plan->checked = acl_validate(arena, source, &planning->validation, report);
    if (acl_report_errors(report) == 0 && acl_graph_is_known(plan->checked))
        plan->graph = lower(arena, plan->checked, planning, report);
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
