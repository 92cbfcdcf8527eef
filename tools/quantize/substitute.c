/* Puts block weights in the place of float ones, and drops what only those needed.
 *
 * The new graph shares its source's values, under the same ids, and the nodes that do not change.
 */

#include "formats/import.h"
#include "graph/result_keys.h"
#include "graph/uses.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "tools/quantize/blocks.h"

typedef struct substituter {
    acl_arena *arena;
    const quantize_choice *choice;
    const quantize_block_format *format;
    acl_graph *graph;
    acl_names names;
    size_t *uses;            /* by the ids of the source's values */
    bool *is_dropped;        /* likewise */
    acl_value **dequantised; /* by the ids of the weights */
    ACL_LIST(acl_named_tensor) stored;
} substituter;

static const quantize_weight *blocks_for(const substituter *self, const acl_node *written)
{
    const quantize_weight *weight = quantize_weight_of(self->choice, written);
    return weight && !weight->is_kept ? weight : NULL;
}

static size_t weight_operand(const acl_node *node)
{
    return node->op == &acl_op_gather ? 0 : ACL_LAYER_WEIGHT;
}

/* ---- What goes ------------------------------------------------------------------------------- */

static void release(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    substituter *self = context;
    if (!value || --self->uses[value->id] > 0)
        return;
    const acl_node *node = value->producer;
    self->is_dropped[value->id] = acl_value_is_constant(value);
    for (size_t i = 0; node && i < node->outputs.count; i++)
        if (self->uses[node->outputs.items[i]->id] > 0)
            return;
    if (!node || !self->choice->checked_values[value->id]->fixed)
        return;
    for (size_t i = 0; i < node->outputs.count; i++)
        self->is_dropped[node->outputs.items[i]->id] = true;
    acl_visit_node_uses(node, release, self);
}

static void hold(const substituter *self, const acl_value *value)
{
    if (value)
        self->uses[value->id]++;
}

static void drop_float_weights(substituter *self)
{
    const acl_graph *source = self->choice->source;
    for (size_t i = 0; i < source->states.count; i++)
        hold(self, source->states.items[i].initial);
    for (size_t i = 0; i < source->outputs.count; i++)
        if (source->outputs.items[i].presentation.spec)
            hold(self, source->outputs.items[i].presentation.spec->keys[ACL_KEY_ANCHORS].constant);
    for (size_t n = 0; n < self->choice->nodes.count; n++) {
        const acl_node *node = self->choice->nodes.items[n];
        if (blocks_for(self, node))
            release(self, acl_node_value(node, weight_operand(node)), node);
    }
}

/* ---- What stays ------------------------------------------------------------------------------ */

/* From the file; or else as validation made it up, which is then the result. */
static const void *keep_stored(substituter *self, const char *name, const acl_value *checked)
{
    const acl_weights *weights = self->choice->source->weights;
    const acl_named_tensor *stored = weights ? acl_map_get(&weights->by_name, name) : NULL;
    if (stored)
        ACL_PUSH(self->arena, self->stored, *stored);
    if (weights || !checked)
        return NULL;
    return acl_constant_data(self->arena, acl_duplicate(self->arena, checked, 1, sizeof *checked));
}

static void keep_values(substituter *self)
{
    const acl_graph *source = self->choice->source;
    for (size_t i = 0; i < source->values.count; i++) {
        acl_value *value = source->values.items[i];
        if (self->is_dropped[i]) {
            acl_graph_add_value(self->graph, ACL_RESULT, "", value->where);
            continue;
        }
        acl_names_reserve(self->arena, &self->names, value->name);
        if (acl_value_is_constant(value) && !acl_has_contents(value))
            value->data = keep_stored(self, value->name, self->choice->checked_values[i]);
        ACL_PUSH(self->arena, self->graph->values, value);
    }
}

static void keep_implied_weights(substituter *self, const acl_node *node, const acl_node *written)
{
    const acl_node *checked = quantize_checked_node(self->choice, written);
    for (size_t i = node->inputs.count; i < acl_op_operand_count(written->op); i++) {
        const acl_value *implied = checked ? acl_node_value(checked, i) : NULL;
        if (!(written->op->operands[i].flags & ACL_WEIGHT) || (checked && !implied))
            continue;
        const char *name =
            acl_format(self->arena, "%s.%s", written->name, written->op->operands[i].name);
        const void *made_up = keep_stored(self, name, implied);
        if (implied && made_up)
            ACL_PUSH(self->arena, self->stored, (acl_named_tensor){name, implied->desc, made_up});
    }
}

/* ---- What comes ------------------------------------------------------------------------------ */

static const char *name_after(substituter *self, const char *stem, const char *ending)
{
    return acl_names_take(self->arena, &self->names,
                          acl_format(self->arena, "%s.%s", stem, ending));
}

static void add_part(substituter *self, acl_node *node, const quantize_weight *weight,
                     acl_named_tensor tensor, acl_type type, int64_t length)
{
    const acl_declaration declared = {node->where,
                                      true,
                                      true,
                                      {type, 2, {(int64_t)weight->matrix.rows, length}},
                                      .bits = type == ACL_I8 ? self->format->bits % 8 : 0};
    tensor.name = name_after(self, weight->name, tensor.name);
    ACL_PUSH(self->arena, self->stored, tensor);
    acl_node_add_input(node, acl_graph_declare_constant(self->graph, tensor.name, &declared, NULL));
}

/* It stands outside any branch, so that all its readers may share it. */
static acl_value *add_dequantize(substituter *self, const quantize_weight *weight)
{
    const acl_location where = {.source = self->graph->source};
    const quantize_blocks *blocks = &weight->blocks;
    const int64_t count = blocks->scales.desc.shape[1];
    acl_node *node =
        acl_node_create(self->graph, &acl_op_dequantize,
                        acl_names_take(self->arena, &self->names, weight->name), where);
    add_part(self, node, weight, blocks->codes, ACL_I8, (int64_t)weight->matrix.length);
    add_part(self, node, weight, blocks->scales, ACL_F32, count);
    if (blocks->zero_points.data)
        add_part(self, node, weight, blocks->zero_points, ACL_I8, count);
    acl_node_set_int(node, "block_size", self->format->block_size);
    acl_graph_append(self->graph, node);
    return acl_node_add_result(self->graph, node, node->name);
}

static acl_node *add_cast(substituter *self, acl_node_list *nodes, const acl_node *reader,
                          acl_value *operand, acl_type type)
{
    acl_node *cast = acl_node_create(self->graph, &acl_op_cast, reader->name, reader->where);
    acl_node_add_input(cast, operand);
    acl_node_set_choice(cast, "to", (int)type);
    ACL_PUSH(self->arena, *nodes, cast);
    return cast;
}

/* Block weights are f32, so a node of f16 comes between casts. */
static void add_between_casts(substituter *self, acl_node_list *nodes, acl_node *node)
{
    for (size_t i = 0; node->op != &acl_op_gather && i < node->inputs.count; i++) {
        acl_use *use = &node->inputs.items[i];
        if (i == ACL_LAYER_WEIGHT || !use->value || use->adapts)
            continue;
        acl_node *cast = add_cast(self, nodes, node, use->value, ACL_F32);
        cast->name = name_after(self, use->value->name, "f32");
        use->value = acl_node_add_result(self->graph, cast, cast->name);
    }
    acl_value *result = node->outputs.items[0];
    const acl_declaration *out = node->out;
    node->out = NULL;
    node->outputs.count = 0;
    acl_value *wide = acl_node_add_result(self->graph, node, name_after(self, result->name, "f32"));
    ACL_PUSH(self->arena, *nodes, node);
    acl_node *cast = add_cast(self, nodes, node, wide, ACL_F16);
    cast->out = out;
    ACL_PUSH(self->arena, cast->outputs, result);
}

static acl_node *copy_of(const substituter *self, const acl_node *written, const acl_op *op)
{
    acl_node *node = op == written->op
                         ? acl_node_copy(self->graph, written)
                         : acl_node_create(self->graph, op, written->name, written->where);
    node->out = written->out;
    node->pin = written->pin;
    for (size_t i = 0; i < written->inputs.count; i++)
        ACL_PUSH(self->arena, node->inputs, written->inputs.items[i]);
    for (size_t i = 0; i < written->outputs.count; i++)
        ACL_PUSH(self->arena, node->outputs, written->outputs.items[i]);
    return node;
}

static acl_node *reader_of_blocks(substituter *self, const acl_node *written,
                                  const quantize_weight *weight)
{
    const bool is_layer = written->op != &acl_op_gather;
    acl_node *node = copy_of(self, written, is_layer ? &acl_op_fully_connected : written->op);
    if (written->op == &acl_op_matmul)
        acl_node_set_flag(node, "bias", false);
    if (is_layer) {
        acl_node_unset(node, "transposed");
        acl_node_set_word(node, "arithmetic",
                          self->format->keeps_float_arithmetic ? "float" : "int8");
    }
    if (node->inputs.count == weight_operand(node))
        acl_node_add_input(node, NULL);
    node->inputs.items[weight_operand(node)] = (acl_use){self->dequantised[weight->id]};
    return node;
}

static void add_nodes(substituter *self, const acl_node_list *from, acl_node_list *to)
{
    for (size_t n = 0; n < from->count; n++) {
        const acl_node *written = from->items[n];
        if (self->is_dropped[written->outputs.items[0]->id])
            continue;
        const quantize_weight *weight = blocks_for(self, written);
        acl_node *node =
            weight ? reader_of_blocks(self, written, weight) : copy_of(self, written, written->op);
        keep_implied_weights(self, node, written);
        for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
            const acl_branch *old = node->settings[i].branch;
            if (!old)
                continue;
            acl_branch *branch = acl_duplicate(self->arena, old, 1, sizeof *branch);
            branch->nodes = (acl_node_list){0};
            add_nodes(self, &old->nodes, &branch->nodes);
            node->settings[i].branch = branch;
        }
        const acl_node *checked = quantize_checked_node(self->choice, written);
        if (weight && checked && acl_node_output(checked, 0)->type == ACL_F16)
            add_between_casts(self, to, node);
        else
            ACL_PUSH(self->arena, *to, node);
    }
}

static const acl_weights *list_weights(const substituter *self)
{
    acl_weights *weights = ACL_NEW(self->arena, acl_weights);
    *weights = (acl_weights){"<new weights>", 0, self->stored.items};
    for (size_t i = 0; i < self->stored.count; i++) {
        if (acl_map_get(&weights->by_name, self->stored.items[i].name))
            continue;
        acl_named_tensor *tensor = &weights->tensors[weights->count++];
        *tensor = self->stored.items[i];
        acl_map_put(self->arena, &weights->by_name, tensor->name, tensor);
    }
    return weights;
}

acl_graph *quantize_substitute(acl_arena *arena, const quantize_choice *choice,
                               const quantize_block_format *format)
{
    const acl_graph *source = choice->source;
    substituter self = {arena,
                        choice,
                        format,
                        acl_graph_create(arena, source->source),
                        .uses = acl_count_uses(arena, source),
                        .is_dropped = ACL_NEW_ARRAY(arena, bool, source->values.count)};
    acl_graph *graph = self.graph;
    graph->inputs = source->inputs;
    graph->outputs = source->outputs;
    graph->states = source->states;
    graph->files_arena = choice->checked->files_arena;
    drop_float_weights(&self);
    keep_values(&self);

    self.dequantised = ACL_NEW_ARRAY(arena, acl_value *, choice->weights.count);
    for (size_t i = 0; i < choice->weights.count; i++)
        if (!choice->weights.items[i]->is_kept)
            self.dequantised[i] = add_dequantize(&self, choice->weights.items[i]);
    add_nodes(&self, &source->nodes, &graph->nodes);
    for (size_t n = 0; n < graph->nodes.count; n++)
        graph->nodes.items[n]->id = n;
    graph->weights = list_weights(&self);
    return graph;
}
