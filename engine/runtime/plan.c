/* The path of a model up to its plan: validate, widen, simplify, select, lay out, fuse, plan
 * memory.
 */

#include "runtime/plan.h"

#include "graph/check.h"
#include "ops/registry.h"
#include "passes/lower/lower.h"
#include "passes/rewrite/rules.h"
#include "passes/validate/validate.h"

/* ---- Describing a plan to the public --------------------------------------------------------- */

acl_tensor acl_describe_input(const acl_value *input)
{
    acl_tensor tensor = acl_tensor_of(input->name, &input->desc, NULL);
    for (int axis = 0; input->declared && axis < tensor.rank; axis++)
        if (tensor.shape[axis] == ACL_FREE_EXTENT)
            tensor.extent_names[axis] = input->declared->extent_names[axis];
    return tensor;
}

/* What is said of a node that no step stands for. */
static const char *why_no_step(const acl_node *node)
{
    if (node->outputs.items[0]->fixed)
        return "it depends only on shapes and constants";
    if (node->op && (node->op->flags & ACL_OP_VIEW))
        return "a view: no data moves";
    if (acl_node_is_empty(node))
        return "its result is empty";
    return node->op == &acl_op_transpose ? "a change of layout that moves no data of its own"
                                         : "no output needs it";
}

static acl_node_info describe_node(acl_plan *plan, const acl_node *node, bool *counted)
{
    const char **inputs = ACL_NEW_ARRAY(plan->arena, const char *, node->inputs.count);
    const acl_tensor **results =
        ACL_NEW_ARRAY(plan->arena, const acl_tensor *, node->outputs.count);
    acl_node_info info = {
        .name = node->name,
        .op = node->op ? node->op->name : "?",
        .line = node->where.line,
        .inputs = inputs,
        .result_count = node->outputs.count,
        .results = results,
        .multiply_adds = node->multiply_adds,
        .reason = plan->graph ? why_no_step(node) : NULL,
        .takes_mask = node->op && (node->op->flags & ACL_OP_TAKES_MASK),
    };
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (value && !acl_value_is_constant(value)) {
            inputs[info.input_count++] = value->name;
        } else if (value && value->known && !counted[value->id]) {
            counted[value->id] = true;
            info.parameters += acl_desc_count(&value->desc);
            plan->weight_bytes += (uint64_t)acl_desc_bytes(&value->desc);
        }
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *value = node->outputs.items[i];
        if (value->known) {
            acl_tensor tensor = acl_tensor_of(value->name, &value->desc, NULL);
            results[i] = acl_duplicate(plan->arena, &tensor, 1, sizeof tensor);
        }
    }
    return info;
}

static acl_step_info describe_step(acl_plan *plan, const acl_node *step)
{
    const char **names = ACL_NEW_ARRAY(plan->arena, const char *, step->origins.count);
    for (size_t i = 0; i < step->origins.count; i++) {
        const acl_node *origin = step->origins.items[i];
        names[i] = origin->name;
        if (step->serves)
            continue;
        acl_node_info *info = &plan->node_infos[origin->id];
        info->backend = step->backend->name;
        info->reason = i == 0 ? step->reason : acl_format(plan->arena, "fused into '%s'", names[0]);
    }
    return (acl_step_info){
        .node_count = step->origins.count,
        .nodes = names,
        .backend = step->backend->name,
        .multiply_adds = step->multiply_adds,
    };
}

static void summarise(acl_plan *plan)
{
    const acl_graph *checked = plan->checked;
    plan->inputs = ACL_NEW_ARRAY(plan->arena, acl_tensor, checked->inputs.count);
    for (size_t i = 0; i < checked->inputs.count; i++)
        plan->inputs[i] = acl_describe_input(checked->inputs.items[i].value);

    bool *counted = ACL_NEW_ARRAY(plan->arena, bool, checked->values.count);
    plan->node_infos = ACL_NEW_ARRAY(plan->arena, acl_node_info, checked->nodes.count);
    for (size_t i = 0; i < checked->nodes.count; i++)
        plan->node_infos[i] = describe_node(plan, checked->nodes.items[i], counted);

    for (size_t i = 0; plan->graph && i < plan->graph->nodes.count; i++) {
        const acl_node *node = plan->graph->nodes.items[i];
        for (size_t k = 0; !node->backend && !node->serves && k < node->origins.count; k++)
            if (!(node->op->flags & ACL_OP_VIEW))
                plan->node_infos[node->origins.items[k]->id].reason =
                    "its operands and results alias: no data moves";
    }

    plan->step_infos = ACL_NEW_ARRAY(plan->arena, acl_step_info, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++)
        plan->step_infos[i] = describe_step(plan, plan->steps.items[i]);
}

/* ---- The passes, in order -------------------------------------------------------------------- */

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
    summarise(plan);
    return plan;
}
