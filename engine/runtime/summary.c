/* Fills in a plan's inputs, node infos and step infos. */

#include "runtime/plan.h"

#include "graph/check.h"
#include "ops/registry.h"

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

void acl_plan_summarise(acl_plan *plan)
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
                    "its parts lie inside the whole: no data moves";
    }

    plan->step_infos = ACL_NEW_ARRAY(plan->arena, acl_step_info, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++)
        plan->step_infos[i] = describe_step(plan, plan->steps.items[i]);
}
