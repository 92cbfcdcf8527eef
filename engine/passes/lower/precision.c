/* Tries each node in f16, and adds casts where the two precisions meet. */

#include "passes/lower/precision.h"

#include <math.h>

#include "graph/check.h"
#include "ops/quant/lowp.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/casts.h"

typedef struct halving {
    acl_graph *graph;
    const acl_selection *selection;
    bool asked, dry;
    acl_report *report;
    acl_precisions *forms; /* by id */
    const bool *is_exact;  /* by id: quantised integers are made from it */
} halving;

static bool is_single(const acl_value *value)
{
    return value && value->desc.type == ACL_F32;
}

static bool is_on_device(const acl_node *node)
{
    return node && node->backend && node->backend->on_device;
}

static bool is_made_on_device(const acl_value *value)
{
    while (value->producer && !value->producer->backend) /* a view */
        value = acl_node_value(value->producer, 0);
    return is_on_device(value->producer);
}

static acl_value *add_cast(const halving *self, acl_value *value, acl_type type,
                           const acl_node *served)
{
    if (acl_value_is_constant(value))
        return acl_converted_constant(self->graph, value, type, self->dry);
    acl_node *node = acl_append_cast(self->graph, value, type, served, self->report);
    const bool by_device = is_on_device(served) || is_made_on_device(value);
    node->backend =
        acl_select_for(node, by_device ? self->selection->device : NULL, self->selection);
    return node->outputs.items[0];
}

static acl_value *fetch(const halving *self, acl_value *value, bool half, const acl_node *reader)
{
    if (!value)
        return NULL;
    acl_precisions *both = &self->forms[value->id];
    if (!is_single(value))
        return both->half ? both->half : value;
    if (!both->single && !both->half)
        both->single = value;
    if (half && !both->half)
        both->half = add_cast(self, value, ACL_F16, reader);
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
            operand = acl_retyped_stand_in(self->graph, operand, ACL_F16);
        }
        acl_node_add_input(trial, operand);
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        acl_node_add_result(self->graph, trial, node->outputs.items[i]->name);
    if (is_single(node->outputs.items[0]))
        trial->out = NULL;
    bool works = gains && acl_trial_works(trial, node) &&
                 !(node->backend && node->backend->refusal(trial, self->selection->target));
    return works ? trial : NULL;
}

static bool is_quantised(const acl_node *node)
{
    return (node->op->flags & ACL_OP_QUANTISED) || acl_node_lowp(node);
}

static bool must_be_exact(const bool *is_exact, const acl_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (is_exact[node->outputs.items[i]->id])
            return true;
    return is_quantised(node);
}

static const bool *find_exact_values(const acl_graph *graph)
{
    bool *is_exact = ACL_NEW_ARRAY(graph->arena, bool, graph->values.count);
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const acl_node *node = graph->nodes.items[i];
        if (!must_be_exact(is_exact, node))
            continue;
        for (size_t operand = 0; operand < node->inputs.count; operand++)
            if (acl_node_value(node, operand))
                is_exact[acl_node_value(node, operand)->id] = true;
    }
    return is_exact;
}

static bool was_written_in_half(const acl_node *node)
{
    const acl_node *written = node->origins.count > 0 ? node->origins.items[0] : NULL;
    return written && written->op != &acl_op_cast && acl_node_output(written, 0)->type == ACL_F16;
}

static bool reads_a_half(const halving *self, const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (is_single(value) && self->forms[value->id].half && !self->forms[value->id].single)
            return true;
    }
    return false;
}

/* On the cpu the products gain by halves. What lies between them, like a view anywhere, takes what
 * is there. */
static bool wants_half(const halving *self, const acl_node *node)
{
    if (!node->backend)
        return reads_a_half(self, node);
    if (node->op == &acl_op_cast || is_quantised(node))
        return false;
    const bool asked = self->asked && !must_be_exact(self->is_exact, node);
    if (node->backend->on_device)
        return asked || was_written_in_half(node);
    if (!asked || node->backend != self->selection->cpu ||
        !(self->selection->target->features & ACL_FEATURE_FP16))
        return false;
    return node->multiply_adds > 0 || reads_a_half(self, node);
}

/* A cast that widening added is left out if its halves are at hand, until a reader needs it. */
static bool skip_cast(const halving *self, const acl_node *node)
{
    if (node->op != &acl_op_cast || !node->serves)
        return false;
    acl_value *x = acl_node_value(node, 0), *half = self->forms[x->id].half;
    if (!half && x->desc.type == ACL_F16)
        half = x;
    self->forms[node->outputs.items[0]->id].half = half;
    return half != NULL;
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

static bool has_halves_on_device(const acl_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (is_on_device(graph->nodes.items[i]) && was_written_in_half(graph->nodes.items[i]))
            return true;
    return false;
}

void acl_narrow_to_f16(acl_graph *graph, const acl_selection *selection, bool asked, bool dry,
                       acl_value_map value_map, acl_report *report)
{
    if (!asked && !has_halves_on_device(graph))
        return;
    acl_precisions *forms = ACL_NEW_ARRAY(graph->arena, acl_precisions, graph->values.count);
    const halving self = {graph, selection, asked, dry, report, forms, find_exact_values(graph)};
    acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++)
        if (!skip_cast(&self, nodes.items[i]))
            halve_node(&self, nodes.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value **shown = &graph->outputs.items[i].value;
        if ((*shown)->producer)
            *shown = fetch(&self, *shown, false, (*shown)->producer);
    }
    for (size_t id = 0; id < value_map.count; id++) {
        const acl_value **holder = &value_map.of[id].value;
        const acl_precisions *both = &forms[(*holder)->id];
        if (both->half && both->single != *holder) /* it is made in halves */
            *holder = both->half;
    }
}
