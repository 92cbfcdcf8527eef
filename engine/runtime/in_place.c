/* Finds the steps that may update a value in place, and undoes those of a run that fails. */

#include "runtime/in_place.h"

#include "graph/check.h"
#include "graph/uses.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/update_cache.h"

static bool is_host_update(const acl_node *node)
{
    return node->op == &acl_op_update_cache && !node->backend->on_device;
}

size_t *acl_count_uses_with_undo(acl_graph *graph, size_t states)
{
    for (size_t i = 0; states > 0 && i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (!is_host_update(node) || node->outputs.count > ACL_CACHE_REPLACED)
            continue;
        acl_value *replaced = acl_node_add_result(graph, node, node->name);
        replaced->varies = node->outputs.items[0]->varies;
        acl_node_check(node, NULL);
    }
    size_t *uses = acl_count_uses(graph->arena, graph);
    for (size_t i = 0; states > 0 && i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (!is_host_update(node))
            continue;
        uses[node->outputs.items[ACL_CACHE_REPLACED]->id]++;
        uses[acl_node_value(node, ACL_CACHE_POSITIONS)->id]++;
    }
    return uses;
}

/* The value that has all the same bytes and is no alias; or NULL. */
static const acl_value *whole_root(const acl_plan *plan, const acl_value *value)
{
    const acl_value *root = plan->memory.places[value->id].root;
    return acl_desc_bytes(&root->desc) == acl_desc_bytes(&value->desc) ? root : NULL;
}

static bool has_one_reader(const acl_plan *plan, const acl_value *value)
{
    while (plan->uses[value->id] == 1 && value->kind == ACL_RESULT)
        value = acl_node_value(value->producer, 0);
    return plan->uses[value->id] == 1;
}

static bool may_overwrite(const acl_plan *plan, const acl_node *node, size_t input)
{
    const acl_cache_params *params = node->params;
    return input >= plan->checked->inputs.count &&
           (params->outer == 1 || params->held == params->length) &&
           has_one_reader(plan, acl_node_value(node, ACL_CACHE_PAST));
}

acl_update acl_update_behind(const acl_plan *plan, const acl_value *output)
{
    const acl_value *root = whole_root(plan, output);
    const acl_node *node = root ? root->producer : NULL;
    if (!node || !node->backend || node->backend->on_device || node->outputs.items[0] != root)
        return (acl_update){0};
    const acl_concat_params *concat = node->params;
    const bool appends = node->op == &acl_op_concat && concat->rows == 1 && !concat->recodes;
    const acl_value *start =
        appends || is_host_update(node) ? whole_root(plan, acl_node_value(node, 0)) : NULL;
    for (size_t i = 0; start && i < plan->graph->inputs.count; i++)
        if (plan->graph->inputs.items[i].value == start &&
            (appends || may_overwrite(plan, node, i)))
            return (acl_update){node, i, !appends};
    return (acl_update){0};
}

void acl_undo_updates(acl_machine *machine)
{
    const acl_runner *runner = machine->undo;
    machine->undo = NULL;
    for (size_t i = runner ? runner->steps_taken : 0; i-- > 0;) {
        const acl_node *node = runner->plan.steps.items[i];
        const acl_step *step = &runner->steps[i];
        if (is_host_update(node) && node->outputs.count > ACL_CACHE_REPLACED &&
            step->inputs[ACL_CACHE_PAST] == step->outputs[ACL_CACHE_PRESENT])
            acl_cache_write(node, step->outputs[ACL_CACHE_REPLACED],
                            step->inputs[ACL_CACHE_POSITIONS], step->outputs[ACL_CACHE_PRESENT],
                            NULL);
    }
}
