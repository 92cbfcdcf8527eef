/* Tries each f16 node in f32, and adds casts where the two precisions meet. */

#include "passes/rewrite/widen.h"

#include "ops/registry.h"
#include "passes/rewrite/casts.h"

typedef struct widening {
    acl_editor *editor;
    const acl_selection *selection;
    acl_target plain;      /* without half arithmetic, which only the caller's wish brings in */
    acl_precisions *forms; /* of the values that were written as f16, by id */
} widening;

static bool is_widened(const widening *self, const acl_value *value)
{
    return value && self->forms[value->id].single == value;
}

static bool was_half(const widening *self, const acl_value *value)
{
    return value && (value->desc.type == ACL_F16 || is_widened(self, value));
}

static acl_value *add_cast(const widening *self, acl_value *value, acl_type type,
                           const acl_node *served)
{
    acl_editor *editor = self->editor;
    if (acl_value_is_constant(value))
        return acl_converted_constant(editor->graph, value, type, editor->dry);
    acl_node *cast = acl_append_cast(editor->graph, value, type, served, editor->report);
    cast->inputs.items[0].value = NULL; /* so that the editor counts it as a reader */
    acl_editor_set_operand(editor, cast, 0, value);
    cast->outputs.items[0]->fixed = value->fixed;
    return cast->outputs.items[0];
}

static acl_value *fetch(const widening *self, acl_value *value, bool wide, const acl_node *reader)
{
    if (!was_half(self, value))
        return value;
    acl_precisions *both = &self->forms[value->id];
    if (!both->single && !both->half)
        both->half = value;
    acl_value **wanted = wide ? &both->single : &both->half;
    if (!*wanted)
        *wanted = add_cast(self, value, wide ? ACL_F32 : ACL_F16, reader);
    return *wanted;
}

static const acl_declaration *widened_out(const acl_node *node)
{
    if (!node->out || node->out->desc.type != ACL_F16)
        return node->out;
    acl_declaration *out = acl_duplicate(node->arena, node->out, 1, sizeof *out);
    out->desc.type = ACL_F32;
    return out;
}

static bool is_valid_in_single(const widening *self, const acl_node *node)
{
    acl_graph *graph = self->editor->graph;
    acl_node *trial = acl_node_copy(graph, node);
    trial->out = widened_out(node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *operand = acl_node_value(node, i);
        acl_node_add_input(trial, was_half(self, operand)
                                      ? acl_retyped_stand_in(graph, operand, ACL_F32)
                                      : operand);
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        acl_node_add_result(graph, trial, node->outputs.items[i]->name);
    return acl_trial_works(trial, node);
}

/* A node that only moves data takes what is there: a table is widened after the look-up. */
static bool wants_single(const widening *self, const acl_node *node)
{
    if (acl_is_left_to_reference(node, self->selection))
        return false;
    bool has_halves = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (is_widened(self, acl_node_value(node, i)))
            return true;
        has_halves |= was_half(self, acl_node_value(node, i));
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        has_halves |= acl_node_output(node, i)->type == ACL_F16;
    return has_halves && self->selection->cpu->refusal(node, &self->plain);
}

static void widen_node(const widening *self, acl_node *node)
{
    const bool wide = wants_single(self, node) && is_valid_in_single(self, node);
    for (size_t i = 0; i < node->inputs.count; i++)
        acl_editor_set_operand(self->editor, node, i,
                               fetch(self, acl_node_value(node, i), wide, node));
    acl_graph_append(self->editor->graph, node);
    if (!wide)
        return;

    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_node_output(node, i)->type == ACL_F16)
            self->forms[node->outputs.items[i]->id].single = node->outputs.items[i];
    node->out = widened_out(node);
    acl_editor_check(self->editor, node);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_node_output(node, i)->type == ACL_F16) /* an attribute names its type */
            self->forms[node->outputs.items[i]->id].single = NULL;
}

/* A written cast keeps its result. Between f16 and any type but f32, it goes by way of f32. */
static void widen_cast(const widening *self, acl_node *cast)
{
    const acl_type to = acl_node_output(cast, 0)->type;
    acl_value *x = fetch(self, acl_node_value(cast, 0), to != ACL_F32, cast);
    if (to == ACL_F16 && x->desc.type != ACL_F32)
        x = add_cast(self, x, ACL_F32, cast);
    acl_editor_set_operand(self->editor, cast, 0, x);
    acl_graph_append(self->editor->graph, cast);
}

void acl_widen(acl_editor *editor, const acl_selection *selection)
{
    acl_graph *graph = editor->graph;
    widening self = {editor, selection, *selection->target,
                     ACL_NEW_ARRAY(graph->arena, acl_precisions, graph->values.count)};
    self.plain.features = 0;
    const acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i]->op == &acl_op_cast &&
            !acl_is_left_to_reference(nodes.items[i], selection))
            widen_cast(&self, nodes.items[i]);
        else
            widen_node(&self, nodes.items[i]);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value *shown = graph->outputs.items[i].value;
        acl_editor_set_output(editor, i, fetch(&self, shown, false, shown->producer));
    }
}
