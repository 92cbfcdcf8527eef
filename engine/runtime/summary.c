/* Describes a plan to the public: each node as it was written, and each step. */

#include "graph/check.h"
#include "ops/registry.h"
#include "runtime/plan.h"

acl_tensor acl_describe_input(const acl_value *input)
{
    acl_tensor tensor = acl_tensor_of(input->name, &input->desc, NULL);
    for (int axis = 0; input->declared && axis < tensor.rank; axis++)
        if (tensor.shape[axis] == ACL_FREE_EXTENT)
            tensor.extent_names[axis] = input->declared->extent_names[axis];
    return tensor;
}

/* NULL for what has no descriptor, or is a sequence. */
static const acl_tensor *describe_result(acl_arena *arena, const acl_value *value)
{
    if (!value->known || value->is_sequence)
        return NULL;
    acl_desc desc = value->desc;
    for (int axis = 0; value->extent_names && axis < desc.rank; axis++)
        desc.shape[axis] = value->extent_names[axis] ? ACL_FREE_EXTENT : desc.shape[axis];
    acl_tensor tensor = acl_tensor_of(value->name, &desc, NULL);
    for (int axis = 0; value->extent_names && axis < desc.rank; axis++)
        tensor.extent_names[axis] = value->extent_names[axis];
    return acl_duplicate(arena, &tensor, 1, sizeof tensor);
}

/* What is said of a node of a plan that no step stands for. */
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

typedef struct summariser {
    acl_arena *arena;
    const acl_graph *checked;
    acl_summary summary;
    acl_map by_name; /* of its first result: a node's info, if the plans are of segments */
} summariser;

static acl_node_info describe_node(summariser *self, const acl_node *node, bool *counted)
{
    const char **inputs = ACL_NEW_ARRAY(self->arena, const char *, node->inputs.count);
    const acl_tensor **results =
        ACL_NEW_ARRAY(self->arena, const acl_tensor *, node->outputs.count);
    acl_node_info info = {
        .name = node->name,
        .op = node->op ? node->op->name : "?",
        .line = node->where.line,
        .inputs = inputs,
        .result_count = node->outputs.count,
        .results = results,
        .multiply_adds = node->multiply_adds,
        .takes_mask = node->op && (node->op->flags & ACL_OP_TAKES_MASK),
    };
    if (node->op && (node->op->flags & ACL_OP_CONTROL))
        info.reason = "the executor runs it between segments";
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (value && !acl_value_is_constant(value)) {
            inputs[info.input_count++] = value->name;
        } else if (value && value->known && !counted[value->id]) {
            counted[value->id] = true;
            info.parameters += acl_desc_count(&value->desc);
            self->summary.weight_bytes += acl_constant_bytes(value);
        }
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        results[i] = describe_result(self->arena, node->outputs.items[i]);
    return info;
}

/* Of a node of a part's checked graph. One in a branch that the whole was not checked with has
 * none, and gets a spare one. */
static acl_node_info *info_of(summariser *self, const acl_plan *part, const acl_node *node)
{
    if (part->checked == self->checked)
        return &self->summary.nodes[node->id];
    acl_node_info *info = acl_map_get(&self->by_name, node->outputs.items[0]->name);
    return info ? info : ACL_NEW(self->arena, acl_node_info);
}

static void describe_step(summariser *self, const acl_plan *part, const acl_node *step)
{
    const char **names = ACL_NEW_ARRAY(self->arena, const char *, step->origins.count);
    for (size_t i = 0; i < step->origins.count; i++) {
        const acl_node *origin = step->origins.items[i];
        names[i] = origin->name;
        if (step->serves)
            continue;
        acl_node_info *info = info_of(self, part, origin);
        info->backend = step->backend->name;
        info->reason = i == 0 ? step->reason : acl_format(self->arena, "fused into '%s'", names[0]);
    }
    ACL_PUSH(self->arena, self->summary.steps,
             (acl_step_info){step->origins.count, names, step->backend->name,
                             .multiply_adds = step->multiply_adds});
}

static void describe_part(summariser *self, const acl_plan *part)
{
    const bool has_run = part->planning.validation.purpose == ACL_FOR_RUNNING;
    for (size_t i = 0; i < part->checked->nodes.count; i++) {
        const acl_node *node = part->checked->nodes.items[i];
        acl_node_info *info = info_of(self, part, node);
        info->reason = why_no_step(node);
        if (part->checked == self->checked || !has_run)
            continue;
        info->multiply_adds = node->multiply_adds;
        for (size_t k = 0; k < ACL_MIN(info->result_count, node->outputs.count); k++)
            ((const acl_tensor **)info->results)[k] =
                describe_result(self->arena, node->outputs.items[k]);
    }
    for (size_t i = 0; i < part->graph->nodes.count; i++) {
        const acl_node *node = part->graph->nodes.items[i];
        const bool is_told = node->is_aliased && !node->serves && node->op != &acl_op_transpose;
        for (size_t k = 0; is_told && k < node->origins.count; k++)
            info_of(self, part, node->origins.items[k])->reason =
                "its operands and results alias: no data moves";
    }
    for (size_t i = 0; i < part->steps.count; i++)
        describe_step(self, part, part->steps.items[i]);

    acl_summary *all = &self->summary;
    all->peak_bytes = ACL_MAX(all->peak_bytes, (uint64_t)part->memory.host_bytes);
    all->device_peak_bytes = ACL_MAX(all->device_peak_bytes, (uint64_t)part->memory.device_bytes);
    all->uses_device |= part->uses_device;
}

acl_summary acl_summarise(acl_arena *arena, const acl_graph *checked, acl_plans parts)
{
    summariser self = {arena, checked};
    self.summary.inputs = ACL_NEW_ARRAY(arena, acl_tensor, acl_graph_entry_count(checked));
    for (size_t i = 0; i < acl_graph_entry_count(checked); i++)
        self.summary.inputs[i] = acl_describe_input(acl_graph_entry(checked, i));

    const bool has_segments = parts.count > 0 && parts.items[0]->checked != checked;
    bool *counted = ACL_NEW_ARRAY(arena, bool, checked->values.count);
    self.summary.nodes = ACL_NEW_ARRAY(arena, acl_node_info, checked->nodes.count);
    for (size_t i = 0; i < checked->nodes.count; i++) {
        const acl_node *node = checked->nodes.items[i];
        self.summary.nodes[i] = describe_node(&self, node, counted);
        if (has_segments)
            acl_map_put(arena, &self.by_name, node->outputs.items[0]->name, &self.summary.nodes[i]);
    }
    for (size_t i = 0; i < parts.count; i++)
        describe_part(&self, parts.items[i]);
    return self.summary;
}
