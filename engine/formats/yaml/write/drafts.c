/* Decides what each node can leave out: its weights, its `in` and its name.
 *
 * It knows no operator's rule for weights. It tries the attributes that a weight's extents suggest,
 * and keeps those from which the operator itself implies the very same tensors. */

#include <string.h>

#include "base/diagnostics/report.h"
#include "formats/yaml/write/writer.h"
#include "graph/result_keys.h"
#include "graph/uses.h"

typedef struct drafter {
    acl_yaml_writer *writer;
    acl_graph *copies;
    size_t *uses;        /* by the values' ids */
    acl_map checked;     /* nodes, by the name of their first result */
    acl_report *ignored; /* takes the complaints about wrong guesses */
} drafter;

static void mention(acl_yaml_writer *writer, const acl_value *value)
{
    if (value)
        writer->notes[value->id].mentioned = true;
}

static bool is_weight(const acl_op *op, size_t operand)
{
    return operand < acl_op_operand_count(op) && op->operands[operand].flags & ACL_WEIGHT;
}

/* Whether a flag of the operand's own name, such as `bias`, says that there is none. */
static bool is_switched_off(const acl_node *node, size_t operand)
{
    const char *name = node->op->operands[operand].name;
    int index = acl_op_attribute(node->op, name);
    return index >= 0 && node->op->attributes[index].kind == ACL_FLAG &&
           !node->settings[index].from && !acl_node_flag(node, name);
}

static bool is_unset(const acl_node *node, const char *name)
{
    return acl_op_attribute(node->op, name) >= 0 && !acl_node_has(node, name);
}

typedef struct guess {
    int64_t width; /* `filters` or `units` */
    acl_ints kernel;
} guess;

static void apply(acl_node *node, guess attempt)
{
    if (is_unset(node, "filters"))
        acl_node_set_int(node, "filters", attempt.width);
    if (is_unset(node, "units"))
        acl_node_set_int(node, "units", attempt.width);
    if (is_unset(node, "kernel") && attempt.kernel.count > 0)
        acl_node_set_ints(node, "kernel", attempt.kernel.items, attempt.kernel.count);
}

static bool implies_the_same(const drafter *self, const acl_node *checked, size_t first,
                             guess attempt)
{
    acl_node *trial = acl_node_copy(self->copies, checked);
    apply(trial, attempt);
    for (size_t i = 0; i < checked->inputs.count; i++) {
        const acl_desc *actual = acl_node_input(checked, i);
        if (i >= first) {
            acl_desc desc = {0};
            acl_implied implied = is_weight(trial->op, i)
                                      ? trial->op->imply(trial, i, &desc, self->ignored)
                                      : ACL_NOT_NEEDED;
            if (implied != (actual ? ACL_IMPLIED : ACL_NOT_NEEDED) ||
                (actual && !(acl_same_shape(&desc, actual) && acl_same_encoding(&desc, actual))))
                return false;
        }
        acl_node_add_input(trial, acl_node_value(checked, i));
    }
    return true;
}

static bool find_attributes(const drafter *self, const acl_yaml_draft *draft, size_t first)
{
    const acl_node *checked = draft->checked;
    const acl_desc *weight = acl_node_input(checked, first);
    int64_t groups =
        acl_op_attribute(checked->op, "groups") >= 0 ? acl_node_int(checked, "groups") : 1;
    size_t kernel_rank = (size_t)ACL_MAX(weight->rank - 2, 0);
    for (int axis = 0; axis < 2 * weight->rank; axis++) {
        int64_t width = weight->shape[axis % weight->rank] * (axis < weight->rank ? 1 : groups);
        for (int start = 2; start >= 0 && width > 0 && width <= INT32_MAX; start--) {
            guess attempt = {width, {weight->shape + start, kernel_rank}};
            if (implies_the_same(self, checked, first, attempt)) {
                apply(draft->node, attempt);
                return true;
            }
        }
    }
    return false;
}

static void add_implied(const drafter *self, acl_yaml_draft *draft, size_t operand,
                        acl_named_tensor tensor)
{
    tensor.name = draft->source->op->operands[operand].name;
    ACL_PUSH(self->writer->arena, draft->implied, tensor);
}

/* Whether the operand is a weight whose tensor nothing else needs. */
static bool is_own_weight(const drafter *self, const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    return value && is_weight(node->op, operand) && value->kind == ACL_CONSTANT &&
           !node->inputs.items[operand].adapts && self->uses[value->id] == 1 &&
           !(value->declared && value->declared->bits) &&
           acl_yaml_contents(self->writer->graph, value).data;
}

static void leave_out_weights(const drafter *self, acl_yaml_draft *draft)
{
    const acl_node *source = draft->source;
    size_t first = draft->listed;
    while (first > 1 && is_own_weight(self, source, first - 1))
        first--;
    if (first == draft->listed || !draft->checked || !find_attributes(self, draft, first))
        return;
    for (size_t i = first; i < draft->listed; i++)
        add_implied(self, draft, i,
                    acl_yaml_contents(self->writer->graph, acl_node_value(source, i)));
    draft->listed = first;
}

/* The weights that the source itself left out. */
static void carry_weights(const drafter *self, acl_yaml_draft *draft)
{
    const acl_node *source = draft->source;
    const acl_weights *weights = self->writer->graph->weights;
    for (size_t i = source->inputs.count; weights && i < acl_op_operand_count(source->op); i++) {
        if (!is_weight(source->op, i) || is_switched_off(source, i))
            continue;
        const char *name =
            acl_format(self->writer->arena, "%s.%s", source->name, source->op->operands[i].name);
        const acl_named_tensor *tensor = acl_map_get(&weights->by_name, name);
        if (tensor)
            add_implied(self, draft, i, *tensor);
    }
}

/* Operands at the end that are skipped need no `~`, unless that would imply them. */
static size_t count_listed(const acl_node *node)
{
    size_t count = node->inputs.count;
    if (acl_op_listed_operands(node->op) < acl_op_operand_count(node->op))
        count = ACL_MIN(count, acl_op_listed_operands(node->op));
    while (count > 0 && !acl_node_value(node, count - 1) &&
           (!is_weight(node->op, count - 1) || is_switched_off(node, count - 1)))
        count--;
    return count;
}

static void draft_nodes(const drafter *self, const acl_node_list *nodes, const acl_value *previous)
{
    acl_yaml_writer *writer = self->writer;
    for (size_t n = 0; n < nodes->count; n++) {
        const acl_node *node = nodes->items[n];
        const acl_value *result = node->outputs.items[0];
        const acl_node *checked = acl_map_get(&self->checked, result->name);
        acl_yaml_draft *draft = ACL_NEW(writer->arena, acl_yaml_draft);
        *draft = (acl_yaml_draft){node, checked && checked->op == node->op ? checked : NULL,
                                  acl_node_copy(self->copies, node), count_listed(node)};
        writer->notes[result->id].draft = draft;
        writer->node_count++;

        leave_out_weights(self, draft);
        carry_weights(self, draft);
        draft->follows = draft->listed == 1 && previous && acl_node_value(node, 0) == previous;
        for (size_t i = draft->follows; i < node->inputs.count; i++)
            if (i < draft->listed || i >= acl_op_listed_operands(node->op))
                mention(writer, acl_node_value(node, i));
        for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
            const acl_branch *branch = node->settings[i].branch;
            mention(writer, node->settings[i].from);
            if (branch)
                draft_nodes(self, &branch->nodes, NULL);
            for (size_t r = 0; branch && r < branch->results.count; r++)
                mention(writer, branch->results.items[r]);
        }
        previous = node->outputs.count == 1 ? result : NULL;
    }
}

void acl_yaml_draft_graph(acl_yaml_writer *writer, const acl_graph *checked)
{
    const acl_graph *graph = writer->graph;
    drafter self = {writer, acl_graph_create(writer->arena, graph->source),
                    acl_count_uses(writer->arena, graph)};
    self.ignored = acl_report_in(writer->arena);
    for (size_t i = 0; checked && i < checked->nodes.count; i++) {
        acl_node *node = checked->nodes.items[i];
        if (node->outputs.count > 0 && node->outputs.items[0]->known)
            acl_map_put(writer->arena, &self.checked, node->outputs.items[0]->name, node);
    }

    for (size_t i = graph->outputs.count; i-- > 0;) {
        const acl_output *output = &graph->outputs.items[i];
        mention(writer, output->value);
        const acl_result_spec *spec = output->presentation.spec;
        const acl_value *anchors = spec ? spec->keys[ACL_KEY_ANCHORS].constant : NULL;
        mention(writer, anchors);
        if (anchors)
            self.uses[anchors->id]++;
        writer->notes[output->value->id].output = output->name;
    }
    for (size_t i = 0; i < graph->states.count; i++)
        mention(writer, graph->states.items[i].next);
    draft_nodes(&self, &graph->nodes,
                graph->inputs.count == 1 ? graph->inputs.items[0].value : NULL);
}
