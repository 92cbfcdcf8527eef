/* Rules that make one product of the dense layers on one input. That reads the input, quantises it
 * and wakes the threads once for all. */

#include <string.h>

#include "ops/nn/attention.h"
#include "ops/nn/layer.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/match.h"

enum {
    MOST_SIBLINGS = 8,
    FEW_ROWS = 64,  /* over these, the copy that splits a merged result costs more than is saved */
    FARTHEST = 256, /* places between the first sibling and the last */
};

static const acl_fully_connected_params *params_of(const acl_node *layer)
{
    return layer->params;
}

static bool is_f32_constant(const acl_editor *editor, const acl_value *value)
{
    return acl_value_is_constant(value) && value->desc.type == ACL_F32 &&
           (editor->dry || acl_has_contents(value));
}

/* Weights that something else reads would be held twice. */
static bool may_merge(const acl_editor *editor, const acl_node *layer)
{
    if (!layer || layer->op != &acl_op_fully_connected)
        return false;
    const acl_value *weight = acl_node_value(layer, ACL_DENSE_WEIGHT);
    const acl_value *bias = acl_node_value(layer, ACL_DENSE_BIAS), *y = layer->outputs.items[0];
    return y->desc.type == ACL_F32 && !y->varies && !params_of(layer)->lowp &&
           !acl_node_value(layer, ACL_DENSE_RESIDUAL) && is_f32_constant(editor, weight) &&
           acl_desc_count(&weight->desc) > 0 && acl_editor_uses(editor, weight) == 1 &&
           acl_desc_bytes(&weight->desc) <= ACL_MAX_TENSOR_BYTES / MOST_SIBLINGS &&
           acl_desc_bytes(&y->desc) <= ACL_MAX_TENSOR_BYTES / MOST_SIBLINGS &&
           params_of(layer)->units <= INT32_MAX / MOST_SIBLINGS &&
           (!bias || is_f32_constant(editor, bias));
}

static bool are_siblings(const acl_editor *editor, const acl_node *a, const acl_node *b)
{
    return may_merge(editor, a) && may_merge(editor, b) && acl_same_placement(a, b) &&
           acl_node_value(a, ACL_DENSE_X) == acl_node_value(b, ACL_DENSE_X) &&
           params_of(a)->unit_axis == params_of(b)->unit_axis &&
           params_of(a)->may_quantise_x == params_of(b)->may_quantise_x &&
           acl_can_join(acl_node_value(a, ACL_DENSE_WEIGHT), acl_node_value(b, ACL_DENSE_WEIGHT),
                        params_of(a)->unit_axis);
}

static bool same_activation(acl_activation a, acl_activation b)
{
    return a.kind == b.kind && a.alpha == b.alpha && a.beta == b.beta;
}

static bool is_linear(const acl_node *layer)
{
    return params_of(layer)->activation.kind == ACL_ACTIVATION_NONE;
}

/* ---- Merging --------------------------------------------------------------------------------- */

static acl_value *zero_bias(acl_editor *editor, const acl_node *layer)
{
    const acl_desc desc = {ACL_F32, 1, {params_of(layer)->units}};
    void *data;
    acl_value *bias = acl_editor_constant(editor, layer->name, &desc, !editor->dry, &data);
    if (data)
        memset(data, 0, (size_t)acl_desc_bytes(&desc));
    return bias;
}

/* The layers' weights or biases, unit after unit. NULL if none of them has a bias. */
static acl_value *join_operands(acl_editor *editor, acl_node *const *layers, size_t count,
                                size_t operand)
{
    acl_value *parts[MOST_SIBLINGS];
    const acl_value *model = NULL;
    for (size_t i = count; i-- > 0;) {
        parts[i] = acl_node_value(layers[i], operand);
        model = parts[i] ? parts[i] : model;
    }
    if (!model)
        return NULL;
    const int axis = operand == ACL_DENSE_WEIGHT ? params_of(layers[0])->unit_axis : 0;
    acl_desc desc = model->desc;
    desc.shape[axis] = 0;
    for (size_t i = 0; i < count; i++) {
        parts[i] = parts[i] ? parts[i] : zero_bias(editor, layers[i]);
        desc.shape[axis] += params_of(layers[i])->units;
    }
    acl_value *whole = acl_graph_add_constant(editor->graph, model->name, &desc, NULL);
    acl_set_lazy_joined(editor->graph, whole, parts, count, axis, editor->dry);
    for (size_t i = 0; i < count && operand == ACL_DENSE_WEIGHT; i++)
        acl_release_constant(parts[i]);
    return whole;
}

/* One layer for them all, just before `next`. The caller then removes them. */
static acl_value *merge(acl_editor *editor, acl_node *next, acl_node *const *layers, size_t count,
                        acl_activation activation)
{
    acl_value *weight = join_operands(editor, layers, count, ACL_DENSE_WEIGHT);
    acl_value *bias = join_operands(editor, layers, count, ACL_DENSE_BIAS);
    acl_value *operands[] = {acl_node_value(layers[0], ACL_DENSE_X), weight, bias};
    acl_node *merged =
        acl_editor_insert(editor, next, &acl_op_fully_connected, operands, ACL_COUNT(operands));
    merged->name = layers[0]->name;
    merged->where = layers[0]->where;
    merged->origins.count = 0;
    for (size_t i = 0; i < count; i++)
        acl_editor_credit(merged, layers[i]);
    acl_node_set_flag(merged, "transposed", params_of(layers[0])->unit_axis == 1);
    acl_node_set_choice(merged, "arithmetic", acl_node_choice(layers[0], "arithmetic"));
    acl_node_set_activation(merged, activation);
    acl_editor_check(editor, merged);
    return merged->outputs.items[0];
}

/* The same for linear layers that only `reader` reads, which are removed. */
static acl_value *merge_for(acl_editor *editor, acl_node *reader, acl_node *const *layers,
                            size_t count)
{
    acl_value *all = merge(editor, reader, layers, count, acl_activation_of(ACL_ACTIVATION_NONE));
    for (size_t i = 0; i < count; i++)
        acl_editor_remove(editor, layers[i]);
    return all;
}

/* ---- The rules ------------------------------------------------------------------------------- */

static bool is_gate(acl_activation activation)
{
    return activation.kind != ACL_ACTIVATION_CLIP &&
           same_activation(activation, acl_activation_of(activation.kind));
}

/* The gates and the values side by side, or NULL. */
static acl_value *gates_and_values(acl_editor *editor, acl_node *product, size_t side,
                                   acl_activation *gate)
{
    acl_node *sources[] = {acl_editor_sole_source(editor, product, side),
                           acl_editor_sole_source(editor, product, 1 - side)};
    if (are_siblings(editor, sources[0], sources[1])) {
        *gate = params_of(sources[0])->activation;
        return is_gate(*gate) && is_linear(sources[1]) ? merge_for(editor, product, sources, 2)
                                                       : NULL;
    }
    if (!sources[0] || !acl_node_is_activation(sources[0], gate) || !is_gate(*gate))
        return NULL;
    return acl_assume_whole(editor, acl_columns_of(sources[0], 0),
                            acl_columns_of(product, 1 - side));
}

bool acl_recognise_glu(acl_editor *editor, acl_node *node)
{
    if (!acl_is_plain(node, &acl_op_mul) || acl_node_output(node, 0)->type != ACL_F32 ||
        !acl_same_shape(acl_node_input(node, 0), acl_node_input(node, 1)))
        return false;
    for (size_t side = 0; side < 2; side++) {
        acl_activation gate;
        acl_value *both = gates_and_values(editor, node, side, &gate);
        if (!both)
            continue;
        acl_node *glu = acl_editor_collapse(editor, node, &acl_op_glu, &both, 1);
        acl_node_set_choice(glu, "gate", (int)gate.kind);
        acl_editor_check(editor, glu);
        return true;
    }
    return false;
}

bool acl_pack_heads(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_attention || acl_node_input(node, ACL_ATTENTION_QUERY)->rank != 3)
        return false;
    const acl_attention_params *params = node->params;
    acl_node *layers[ACL_ATTENTION_VALUE + 1];
    for (size_t i = 0; i < ACL_COUNT(layers); i++) {
        layers[i] = acl_editor_sole_source(editor, node, i);
        if (!are_siblings(editor, layers[0], layers[i]) || !is_linear(layers[i]))
            return false;
    }
    if (params->value_size != params->size)
        return false;
    acl_value *all = merge_for(editor, node, layers, ACL_COUNT(layers));
    for (size_t i = 0; i < ACL_COUNT(layers); i++)
        acl_editor_set_operand(editor, node, i, i == ACL_ATTENTION_QUERY ? all : NULL);
    if (params->sharing > 1)
        acl_node_set_int(node, "kv_heads", params->heads / params->sharing);
    acl_editor_check(editor, node);
    return true;
}

/* The search ends at any other product, so that no result is made long before it is wanted. */
static size_t find_siblings(const acl_editor *editor, acl_node *first, acl_node **found)
{
    const acl_node_list *nodes = &editor->graph->nodes;
    const size_t end = ACL_MIN(first->id + FARTHEST, nodes->count);
    size_t count = 0;
    for (size_t i = first->id; i < end && count < MOST_SIBLINGS; i++) {
        acl_node *node = nodes->items[i];
        if (are_siblings(editor, first, node) &&
            same_activation(params_of(first)->activation, params_of(node)->activation))
            found[count++] = node;
        else if (node && (node->op->flags & ACL_OP_GEMM) &&
                 acl_node_value(node, 0) != acl_node_value(first, 0))
            break;
    }
    return count;
}

/* The choice may not depend on free extents, or each variant would pack the weights in its way. */
bool acl_merge_siblings(acl_editor *editor, acl_node *node)
{
    if (!may_merge(editor, node))
        return false;
    const bool gains = acl_node_value(node, ACL_DENSE_X)->shape_varies ||
                       params_of(node)->rows <= FEW_ROWS ||
                       acl_blocks_of(acl_node_value(node, ACL_DENSE_WEIGHT));
    acl_node *layers[MOST_SIBLINGS];
    const size_t count = gains ? find_siblings(editor, node, layers) : 0;
    if (count < 2)
        return false;
    acl_value *all = merge(editor, node, layers, count, params_of(node)->activation);
    acl_node *split = acl_editor_replace(editor, node, &acl_op_split);
    split->serves = true;
    split->out = NULL;
    acl_editor_set_operand(editor, split, 0, all);
    int64_t sizes[MOST_SIBLINGS] = {params_of(node)->units};
    for (size_t i = 1; i < count; i++) {
        sizes[i] = params_of(layers[i])->units;
        layers[i]->outputs.items[0]->producer = split;
        ACL_PUSH(split->arena, split->outputs, layers[i]->outputs.items[0]);
        acl_editor_credit(split, layers[i]);
        acl_editor_remove(editor, layers[i]);
    }
    acl_node_set_int(split, "axis", -1);
    acl_node_set_ints(split, "sizes", sizes, count);
    acl_editor_check(editor, split);
    return true;
}
