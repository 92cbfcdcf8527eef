/* Adds a transfer wherever a value is read on the other side from the one that made it. */

#include "passes/lower/lower.h"

#include "graph/domain.h"
#include "ops/common/rules.h"
#include "passes/rewrite/editor.h"
#include "passes/work.h"

const acl_op acl_op_transfer = {.name = "transfer", .infer = acl_infer_same};

typedef struct crossings {
    acl_graph *graph;
    const acl_backend *device;
    acl_value **copies; /* by a value's id: itself on the other side, once it is there */
} crossings;

static acl_value *bring(crossings *self, acl_value *value, bool to_device, const acl_node *served)
{
    if (!value || value->on_device == to_device || acl_value_is_constant(value))
        return value;
    if (self->copies[value->id])
        return self->copies[value->id];
    acl_node *node = acl_node_create(self->graph, &acl_op_transfer, value->name, served->where);
    acl_editor_credit(node, served);
    node->serves = true;
    node->backend = self->device;
    acl_node_add_input(node, value);
    acl_value *copy = acl_node_add_result(self->graph, node, value->name);
    copy->known = true;
    copy->desc = value->desc;
    copy->varies = value->varies;
    copy->on_device = to_device;
    acl_graph_append(self->graph, node);
    return self->copies[value->id] = copy;
}

/* The input whose bytes a value has, by way of views and transfers; or NULL. */
static const acl_value *input_behind(const acl_value *value)
{
    while (value->producer &&
           (value->producer->op == &acl_op_transfer || (value->producer->op->flags & ACL_OP_VIEW)))
        value = acl_node_value(value->producer, 0);
    return value->kind == ACL_INPUT ? value : NULL;
}

/* Whether its results change at a reshape, and only then. */
static bool reads_only_shapes_and_constants(const acl_node *node)
{
    bool varies = node->outputs.items[0]->varies;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && !operand->varies && !operand->fixed && !acl_value_is_constant(operand))
            return false;
        varies |= operand && operand->varies;
    }
    return varies && !(node->op->flags & ACL_OP_RANDOM);
}

void acl_add_transfers(acl_graph *graph, const acl_backend *device)
{
    crossings self = {graph, device, ACL_NEW_ARRAY(graph->arena, acl_value *, graph->values.count)};
    acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++) {
        acl_node *node = nodes.items[i];
        bool on_device =
            node->backend ? node->backend->on_device : acl_node_value(node, 0)->on_device;
        for (size_t k = 0; k < node->inputs.count; k++)
            node->inputs.items[k].value = bring(&self, acl_node_value(node, k), on_device, node);
        const bool is_fixed = reads_only_shapes_and_constants(node);
        const bool varies = is_fixed && !acl_fills_an_output(graph, node);
        for (size_t k = 0; k < node->outputs.count; k++) {
            node->outputs.items[k]->on_device = on_device;
            node->outputs.items[k]->fixed |= is_fixed;
            node->outputs.items[k]->varies = varies;
        }
        if (on_device && acl_run_time_domain(node))
            node->checked_input = input_behind(acl_node_value(node, node->domain->operand));
        acl_graph_append(graph, node);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value **shown = &graph->outputs.items[i].value;
        *shown = bring(&self, *shown, false, (*shown)->producer);
    }
}
