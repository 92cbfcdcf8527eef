/* Finds the inputs and outputs that may stay on the device and the steps that may update a value in
 * place, and undoes those of a run that fails. */

#include "runtime/in_place.h"

#include "graph/check.h"
#include "graph/uses.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/update_cache.h"

/* ---- Ports ----------------------------------------------------------------------------------- */

static const acl_place *place_of(const acl_runner *runner, const acl_value *value)
{
    return &runner->plan.memory.places[value->id];
}

static void need_on_host(const acl_runner *runner, acl_port **by_root, const acl_value *value)
{
    acl_port *port = value ? by_root[place_of(runner, value)->root->id] : NULL;
    if (port)
        port->needs_host = true;
}

/* For a transfer between `value`, on the device, and the port's `end`. The first to ask gets a
 * root. */
static void give_root(acl_runner *runner, acl_port *port, const acl_value *value,
                      const acl_value *end)
{
    const acl_value *root = place_of(runner, value)->root;
    const bool is_own = end->kind == ACL_INPUT ? root == value : !port->needs_host;
    if (!is_own || port->root || runner->port_of[root->id] || root->kind != ACL_RESULT ||
        root->varies || acl_desc_bytes(&root->desc) != acl_desc_bytes(&end->desc))
        return;
    port->root = root;
    runner->port_of[root->id] = port;
}

static bool meets_a_port(const acl_runner *runner, const acl_node *node)
{
    bool meets = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        meets |= acl_node_value(node, i) &&
                 runner->port_of[place_of(runner, acl_node_value(node, i))->root->id];
    for (size_t i = 0; i < node->outputs.count; i++)
        meets |= runner->port_of[place_of(runner, node->outputs.items[i])->root->id] != NULL;
    return meets;
}

void acl_find_ports(acl_runner *runner)
{
    const acl_plan *plan = &runner->plan;
    const acl_graph *graph = plan->graph;
    const size_t inputs = graph->inputs.count;
    acl_port *ports = ACL_NEW_ARRAY(runner->shaped, acl_port, inputs + graph->outputs.count);
    acl_port **by_root = ACL_NEW_ARRAY(runner->shaped, acl_port *, graph->values.count);
    runner->port_of = ACL_NEW_ARRAY(runner->shaped, const acl_port *, graph->values.count);
    for (size_t i = 0; i < inputs; i++)
        by_root[graph->inputs.items[i].value->id] = &ports[i];
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_value *value = graph->outputs.items[i].value;
        const bool is_downloaded = value->producer && value->producer->op == &acl_op_transfer &&
                                   place_of(runner, value)->root == value && !value->varies &&
                                   plan->uses[value->id] == 1 && acl_desc_count(&value->desc) > 0;
        ports[inputs + i].needs_host = !is_downloaded;
        if (is_downloaded)
            by_root[value->id] = &ports[inputs + i];
        else
            need_on_host(runner, by_root, value);
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *node = plan->steps.items[i];
        acl_step *step = &runner->steps[i];
        need_on_host(runner, by_root, node->checked_input);
        for (size_t k = 0; !node->backend->on_device && k < node->inputs.count; k++)
            need_on_host(runner, by_root, acl_node_value(node, k));
        if (!step->is_transfer)
            continue;
        const acl_value *to = node->outputs.items[0];
        const acl_place *place = place_of(runner, to->on_device ? acl_node_value(node, 0) : to);
        acl_port *port = by_root[place->root->id];
        if (port)
            give_root(runner, port, to->on_device ? to : acl_node_value(node, 0), place->root);
        step->port = port;
        step->port_offset = place->offset - place_of(runner, place->root)->offset;
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *node = plan->steps.items[i];
        runner->steps[i].meets_a_port = node->backend->on_device && meets_a_port(runner, node);
    }
    runner->ports = ports;
}

/* ---- Updates --------------------------------------------------------------------------------- */

static bool is_update(const acl_node *node)
{
    return node->op == &acl_op_update_cache;
}

size_t *acl_count_uses_with_undo(acl_graph *graph, size_t states)
{
    for (size_t i = 0; states > 0 && i < graph->nodes.count; i++) {
        acl_node *node = graph->nodes.items[i];
        if (!is_update(node) || node->outputs.count > ACL_CACHE_REPLACED)
            continue;
        acl_value *replaced = acl_node_add_result(graph, node, node->name);
        replaced->varies = node->outputs.items[0]->varies;
        replaced->on_device = node->backend->on_device;
        acl_node_check(node, NULL);
    }
    size_t *uses = acl_count_uses(graph->arena, graph);
    for (size_t i = 0; states > 0 && i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        if (!is_update(node))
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

/* On the host: what has all the bytes of a node's first operand, by way of views and an upload. */
static const acl_value *start_of(const acl_plan *plan, const acl_node *node)
{
    const acl_value *value = acl_node_value(node, 0);
    for (; value->on_device; value = acl_node_value(value->producer, 0)) {
        const acl_node *maker = value->producer;
        if (maker->op != &acl_op_transfer && !(maker->op->flags & ACL_OP_VIEW) &&
            !(maker->op == &acl_op_transpose && maker->is_aliased))
            return NULL;
    }
    return whole_root(plan, value);
}

acl_update acl_update_behind(const acl_runner *runner, size_t output, bool may_stay)
{
    const acl_plan *plan = &runner->plan;
    const acl_port *port =
        runner->ports && may_stay ? &runner->ports[plan->graph->inputs.count + output] : NULL;
    const bool on_device = port && port->root && !port->needs_host;
    const acl_value *root =
        on_device ? port->root : whole_root(plan, plan->graph->outputs.items[output].value);
    const acl_node *node = root ? root->producer : NULL;
    if (!node || !node->backend || node->backend->on_device != on_device ||
        node->outputs.items[0] != root)
        return (acl_update){0};
    const acl_concat_params *concat = node->params;
    const bool appends = node->op == &acl_op_concat && concat->rows == 1 && !concat->recodes;
    const acl_value *start = appends || is_update(node) ? start_of(plan, node) : NULL;
    for (size_t i = 0; start && i < plan->graph->inputs.count; i++)
        if (plan->graph->inputs.items[i].value == start &&
            (appends || (may_overwrite(plan, node, i) && (!on_device || runner->ports[i].root))))
            return (acl_update){node, i, !appends};
    return (acl_update){0};
}

/* It runs again, with what it replaced as its tokens. */
static bool undo_on_device(acl_runner *runner, const acl_node *node, const acl_step *step,
                           acl_report *report)
{
    const acl_driver *driver = runner->machine->driver;
    acl_device_place *inputs = step->places, *outputs = inputs + node->inputs.count;
    if (!inputs[ACL_CACHE_PAST].memory ||
        inputs[ACL_CACHE_PAST].memory != outputs[ACL_CACHE_PRESENT].memory)
        return true;
    inputs[ACL_CACHE_TOKENS] = outputs[ACL_CACHE_REPLACED];
    runner->checks.are_clear = false;
    return driver->aim(step->command, inputs, outputs, report) &&
           driver->submit(step->command, report) && acl_machine_wait(runner->machine, report);
}

bool acl_undo_updates(acl_machine *machine, acl_report *report)
{
    acl_runner *runner = machine->undo;
    machine->undo = NULL;
    for (size_t i = runner ? runner->steps_taken : 0; i-- > 0;) {
        const acl_node *node = runner->plan.steps.items[i];
        const acl_step *step = &runner->steps[i];
        if (!is_update(node) || node->outputs.count <= ACL_CACHE_REPLACED)
            continue;
        if (step->command && !undo_on_device(runner, node, step, report))
            return false;
        if (!step->command && step->inputs[ACL_CACHE_PAST] == step->outputs[ACL_CACHE_PRESENT])
            acl_cache_write(node, step->outputs[ACL_CACHE_REPLACED],
                            step->inputs[ACL_CACHE_POSITIONS], step->outputs[ACL_CACHE_PRESENT],
                            NULL);
    }
    return true;
}
