/* Tries each node in f16, and adds casts where the two precisions meet. */

#include "passes/precision.h"

#include <math.h>

#include "base/element.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "passes/checker.h"
#include "passes/editor.h"

/* An f32 value of the graph as it was, in each precision that it has been needed in. */
typedef struct forms {
    acl_value *single, *half;
} forms;

typedef struct halving {
    acl_graph *graph;
    const acl_selection *selection;
    bool dry;
    acl_report *report;
    forms *forms; /* by id; both are NULL for a value that has only been itself */
} halving;

static bool is_single(const acl_value *value)
{
    return value && value->desc.type == ACL_F32;
}

static acl_value *halve_constant(const halving *self, const acl_value *constant)
{
    acl_desc desc = constant->desc;
    desc.type = ACL_F16;
    acl_value *half = acl_graph_add_constant(self->graph, constant->name, &desc, NULL);
    if (constant->data && (!self->dry || acl_desc_count(&desc) <= ACL_SMALL_TENSOR)) {
        half->storage = acl_arena_child(self->graph->arena);
        void *data = acl_allocate_buffer(half->storage, (uint64_t)acl_desc_bytes(&desc));
        acl_convert(&constant->desc, constant->data, &desc, data);
        half->data = data;
    }
    return half;
}

static acl_value *add_cast(const halving *self, acl_value *value, acl_type type,
                           const acl_node *served)
{
    acl_node *node = acl_node_create(self->graph, &acl_op_cast, value->name, served->where);
    const acl_attribute *to = &acl_op_cast.attributes[acl_op_attribute(&acl_op_cast, "to")];
    acl_node_set_choice(node, "to", acl_attribute_choice(to, acl_type_name(type)));
    acl_editor_credit(node, served);
    node->serves = true;
    acl_node_add_input(node, value);
    acl_node_add_result(self->graph, node, value->name);
    acl_node_check(node, self->report);
    node->backend = acl_select_for(node, self->selection->device, self->selection);
    acl_graph_append(self->graph, node);
    return node->outputs.items[0];
}

static acl_value *fetch(const halving *self, acl_value *value, bool half, const acl_node *reader)
{
    if (!is_single(value))
        return value;
    forms *both = &self->forms[value->id];
    if (!both->single && !both->half)
        both->single = value;
    if (half && !both->half)
        both->half = acl_value_is_constant(value) ? halve_constant(self, value)
                                                  : add_cast(self, value, ACL_F16, reader);
    if (!half && !both->single)
        both->single = add_cast(self, both->half, ACL_F32, reader);
    return half ? both->half : both->single;
}

/* Scalars such as a mask's -1e9 or an epsilon of 1e-12 would become infinity or zero. */
static bool fits_in_halves(const acl_value *value)
{
    int64_t count = acl_desc_count(&value->desc);
    for (int64_t i = 0; value->data && count <= ACL_SMALL_TENSOR && i < count; i++) {
        float size = fabsf(((const float *)value->data)[i]);
        if ((size > 65504 && isfinite(size)) || (count == 1 && size > 0 && size < 0x1p-14F))
            return false;
    }
    return true;
}

/* The node with stand-ins for its operands and with results of its own, if it works in f16. */
static acl_node *try_in_half(const halving *self, const acl_node *node)
{
    acl_node *trial = acl_node_copy(self->graph, node);
    bool gains = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        acl_value *operand = acl_node_value(node, i);
        if (is_single(operand)) {
            if (!fits_in_halves(operand))
                return NULL;
            gains |= !acl_value_is_constant(operand);
            operand = acl_duplicate(self->graph->arena, operand, 1, sizeof *operand);
            operand->desc.type = ACL_F16;
            operand->data = NULL;
        }
        acl_node_add_input(trial, operand);
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        acl_node_add_result(self->graph, trial, node->outputs.items[i]->name);
    if (is_single(node->outputs.items[0]))
        trial->out = NULL;
    bool works = gains && acl_node_check(trial, NULL) &&
                 !(node->backend && node->backend->refusal(trial, self->selection->target));
    return works ? trial : NULL;
}

static bool wants_half(const halving *self, const acl_node *node)
{
    if (node->backend)
        return node->backend->on_device && node->op != &acl_op_cast;
    const forms *both = &self->forms[acl_node_value(node, 0)->id]; /* a view takes what is there */
    return both->half && !both->single;
}

static void halve_node(const halving *self, acl_node *node)
{
    acl_node *half = wants_half(self, node) ? try_in_half(self, node) : NULL;
    acl_node *kept = half ? half : node;
    for (size_t i = 0; i < node->inputs.count; i++)
        kept->inputs.items[i].value = fetch(self, acl_node_value(node, i), half, node);
    acl_graph_append(self->graph, kept);
    if (!half)
        return;
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *written = node->outputs.items[i];
        if (is_single(written) && acl_node_output(half, i)->type == ACL_F16)
            self->forms[written->id].half = half->outputs.items[i];
        else
            half->outputs.items[i] = written;
        written->producer = half;
    }
    acl_node_check(half, self->report);
}

void acl_halve_precision(acl_graph *graph, const acl_selection *selection, bool dry,
                         acl_report *report)
{
    const halving self = {graph, selection, dry, report,
                          ACL_NEW_ARRAY(graph->arena, forms, graph->values.count)};
    acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++)
        halve_node(&self, nodes.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value **shown = &graph->outputs.items[i].value;
        if ((*shown)->producer)
            *shown = fetch(&self, *shown, false, (*shown)->producer);
    }
}
