/* The forward walk of QDQ fusion. A value's twin is a quantised tensor with the same numbers. Twins
 * start at quantize and dequantize, and pass through operators that only move elements. Afterwards
 * the nodes and values that nothing needs are removed. */

#include "passes/rewrite/qdq.h"

#include <string.h>

#include "base/element.h"
#include "graph/uses.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"
#include "passes/rewrite/editor.h"

enum { X, SCALE, ZERO_POINT };

/* Gives `value` its twin, and a node that makes it from that. */
static void set_twin(acl_qdq *self, acl_value *value, acl_value *twin, bool is_real,
                     acl_type real_type)
{
    acl_qdq_note *note = acl_qdq_note_of(self, value);
    note->twin = twin;
    note->is_real = is_real;
    note->real_type = real_type;
    acl_node *node = acl_qdq_emit(self, is_real ? &acl_op_dequantize : &acl_op_reinterpret, twin);
    acl_type type = is_real ? real_type : acl_qdq_encoding(self, twin)->type;
    if (type != ACL_F32)
        acl_import_out(node, &(acl_desc){.type = type});
    ACL_PUSH(node->arena, node->outputs, value);
}

static acl_type cast_target(const acl_node *cast)
{
    const acl_attribute *to = &cast->op->attributes[acl_op_attribute(cast->op, "to")];
    acl_type type = ACL_F32;
    if (acl_node_has(cast, "to"))
        acl_type_parse(to->words[acl_node_choice(cast, "to")], &type);
    return type;
}

/* The constant that holds the zero points, and their type. PyTorch writes a bias's as a
 * ConstantOfShape and a Cast. NULL if they are known only at run time. */
static const acl_value *find_zero_points(const acl_value *value, acl_type *type)
{
    const acl_node *cast = value->producer;
    if (cast && cast->op == &acl_op_cast)
        value = acl_node_value(cast, X);
    else
        cast = NULL;
    if (value->producer && value->producer->op == &acl_op_expand)
        value = acl_node_value(value->producer, X);
    *type = cast ? cast_target(cast) : value->desc.type;
    return value->data && acl_desc_is(&value->desc, ACL_INTEGER_TYPES) ? value : NULL;
}

/* Reads the constant scales and zero points of a quantize or a dequantize into `desc`, which has
 * the type to use if there are no zero points. Several scales need `x`, a constant, for a shape. */
static bool read_encoding(acl_arena *arena, const acl_node *node, const acl_value *x,
                          acl_desc *desc)
{
    const acl_value *scale = acl_node_value(node, SCALE);
    const acl_value *zero = acl_node_value(node, ZERO_POINT);
    if (!scale->data || !acl_type_is_float(scale->desc.type) || scale->desc.rank > 1 ||
        acl_node_has(node, "block_size"))
        return false;
    if (zero) {
        zero = find_zero_points(zero, &desc->type);
        if (!zero)
            return false;
    }
    int64_t count = acl_desc_count(&scale->desc);
    int64_t zero_count = zero ? acl_desc_count(&zero->desc) : 1;
    if (!acl_desc_is(desc, ACL_INTEGER_TYPES) || count == 0 ||
        (zero_count != 1 && zero_count != count))
        return false;

    if (x->data || x->lazy) {
        desc->rank = x->desc.rank;
        memcpy(desc->shape, x->desc.shape, sizeof desc->shape);
    }
    int64_t axis = count == 1 ? 0 : acl_node_int(node, "axis");
    axis += axis < 0 ? desc->rank : 0;
    if (count > 1 && (axis < 0 || axis >= desc->rank || desc->shape[axis] != count))
        return false;

    float *scales = ACL_NEW_ARRAY(arena, float, (size_t)count);
    int32_t *zero_points = ACL_NEW_ARRAY(arena, int32_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        int64_t point = zero ? acl_load_integer(zero->desc.type, zero->data, i % zero_count) : 0;
        scales[i] = (float)acl_load(&scale->desc, scale->data, i);
        zero_points[i] = (int32_t)point;
        if (!(scales[i] > 0) || isinf(scales[i]) || point != zero_points[i] ||
            point < acl_type_lowest(desc->type) || point > acl_type_highest(desc->type))
            return false;
    }
    desc->quant = (acl_quantisation){(size_t)count, scales, zero_points, (int)axis};
    return true;
}

static bool fuse_quantize(acl_qdq *self, const acl_node *node)
{
    acl_value *x = acl_node_value(node, X);
    acl_desc desc = {.type = node->out ? node->out->desc.type : ACL_U8};
    if (!read_encoding(self->graph->arena, node, x, &desc) || acl_type_size(desc.type) > 2)
        return false;
    set_twin(self, node->outputs.items[0], acl_qdq_quantised(self, x, &desc, 0), false, ACL_F32);
    return true;
}

static bool fuse_dequantize(acl_qdq *self, const acl_node *node)
{
    acl_value *x = acl_node_value(node, X);
    acl_qdq_note *note = acl_qdq_note_of(self, x);
    if (note->is_real)
        return false;
    acl_value *stored = note->twin ? note->twin : x;
    /* The type of a result is unknown, unless it has a twin; then the zero point must tell. */
    bool typed = note->twin || x->declared;
    acl_type type = note->twin ? acl_qdq_encoding(self, stored)->type
                    : typed    ? x->desc.type
                               : ACL_F32;
    acl_desc desc = {.type = type};
    if (!read_encoding(self->graph->arena, node, stored, &desc) || (typed && desc.type != type))
        return false;

    /* Floats must hold every step, or else quantising them again would not give the twin. */
    acl_type real_type = node->out ? node->out->desc.type : acl_node_input(node, SCALE)->type;
    bool is_bias = stored->data && desc.type == ACL_I32;
    if (!is_bias && acl_type_size(desc.type) * 2 > acl_type_size(real_type))
        return false;

    acl_value *twin = note->twin;
    if (!twin || !acl_same_encoding(acl_qdq_encoding(self, twin), &desc))
        twin = acl_has_contents(stored)
                   ? acl_qdq_encoded_constant(self, stored, &desc, x)
                   : acl_qdq_encoded_result(self, acl_qdq_emit(self, &acl_op_reinterpret, stored),
                                            &desc, x);
    if (!note->twin)
        note->twin = twin;
    set_twin(self, node->outputs.items[0], twin, true, real_type);
    return true;
}

/* Padding of stored integers can use their twin only if it is with the zero point. */
static bool pads_with(const acl_node *pad, int32_t zero_point)
{
    const acl_value *filler = acl_node_value(pad, 1);
    if (!acl_node_says(pad, "mode", "constant"))
        return true;
    if (!filler)
        return zero_point == 0;
    return filler->data && acl_desc_count(&filler->desc) == 1 &&
           acl_load(&filler->desc, filler->data, 0) == zero_point;
}

static bool parts_are_alike(acl_qdq *self, const acl_node *concat)
{
    const acl_qdq_note *first = acl_qdq_note_of(self, acl_node_value(concat, 0));
    for (size_t i = 1; i < concat->inputs.count; i++) {
        const acl_qdq_note *note = acl_qdq_note_of(self, acl_node_value(concat, i));
        if (!note->twin || note->is_real != first->is_real || note->real_type != first->real_type ||
            !acl_same_encoding(acl_qdq_encoding(self, note->twin),
                               acl_qdq_encoding(self, first->twin)))
            return false;
    }
    return true;
}

static bool fuse_selection(acl_qdq *self, acl_node *node)
{
    const acl_value *x = acl_node_value(node, X);
    const acl_qdq_note *note = x ? acl_qdq_note_of(self, x) : NULL;
    if (!note || !note->twin)
        return false;
    if (node->op == &acl_op_shape || node->op == &acl_op_size) {
        node->inputs.items[X].value = note->twin;
        return false;
    }
    const acl_desc *encoding = acl_qdq_encoding(self, note->twin);
    if (node->op == &acl_op_cast && !note->is_real && cast_target(node) == encoding->type) {
        set_twin(self, node->outputs.items[0], note->twin, false, ACL_F32);
        return true;
    }
    if (encoding->quant.count != 1 || acl_type_size(encoding->type) > 2)
        return false;
    /* A back end gathers floats from 4 bits, but integers only from whole bytes. */
    if (node->op == &acl_op_gather && note->is_real && note->twin->lazy && encoding->rank == 2)
        return false;

    acl_node *moved;
    if (node->op == &acl_op_concat && parts_are_alike(self, node)) {
        moved = acl_qdq_emit_like(self, node, note->twin);
        for (size_t i = 1; i < node->inputs.count; i++)
            acl_node_add_input(moved, acl_qdq_note_of(self, acl_node_value(node, i))->twin);
    } else if (node->op == &acl_op_pad && !note->is_real
                   ? pads_with(node, encoding->quant.zero_points[0])
                   : acl_node_selects(node)) {
        moved = acl_qdq_emit_selection(self, node, note->twin);
    } else {
        return false;
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *result = node->outputs.items[i];
        set_twin(self, result, acl_qdq_new_result(self, moved, encoding, result), note->is_real,
                 note->real_type);
    }
    return true;
}

/* Whether new nodes have taken its place. */
static bool fuse_node(acl_qdq *self, acl_node *node)
{
    if (node->op == &acl_op_quantize)
        return fuse_quantize(self, node);
    if (node->op == &acl_op_dequantize)
        return fuse_dequantize(self, node);
    return fuse_selection(self, node) || acl_qdq_fuse_gemm(self, node) ||
           acl_qdq_fuse_transposed_weights(self, node);
}

/* ---- Cleaning up ----------------------------------------------------------------------------- */

/* Of inputs, parameters and results, even those that nothing uses stay in the graph. */
static void keep_results(acl_qdq *self, const acl_node_list *nodes)
{
    for (size_t n = 0; n < nodes->count; n++) {
        acl_node *node = nodes->items[n];
        for (size_t i = 0; i < node->outputs.count; i++) {
            acl_qdq_note_of(self, node->outputs.items[i])->live = true;
            node->outputs.items[i]->producer = node;
        }
        for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++) {
            const acl_branch *branch = node->settings[i].branch;
            for (size_t k = 0; branch && k < branch->parameters.count; k++)
                acl_qdq_note_of(self, branch->parameters.items[k])->live = true;
            if (branch)
                keep_results(self, &branch->nodes);
        }
    }
}

static void remove_dead_nodes(acl_qdq *self)
{
    acl_editor editor = acl_editor_resume(self->graph, false, NULL);
    acl_editor_remove_dead_nodes(&editor);
    const acl_graph *graph = acl_editor_close(&editor);
    for (size_t i = 0; i < graph->values.count; i++) {
        const acl_value *value = graph->values.items[i];
        acl_qdq_note_of(self, value)->live =
            value->kind == ACL_INPUT || acl_editor_uses(&editor, value) > 0;
    }
    keep_results(self, &graph->nodes);
}

static const char *name_for(acl_qdq *self, acl_names *names, const acl_qdq_note *note)
{
    acl_arena *arena = self->graph->arena;
    acl_qdq_note *owner = acl_qdq_note_of(self, note->namesake);
    if (!note->part && !owner->live && !owner->name_is_taken) {
        owner->name_is_taken = true;
        return note->namesake->name;
    }
    const char *part = note->part ? note->part : acl_type_name(note->encoding.type);
    return acl_names_take(arena, names, acl_format(arena, "%s.%s", note->namesake->name, part));
}

/* What stands for a value after the fusion, or NULL. Only stored integers are the same as their
 * twin: floats are of another type, or were never rounded. */
static const acl_value *survivor(acl_qdq *self, const acl_value *value)
{
    const acl_qdq_note *note = acl_qdq_note_of(self, value);
    if (note->live)
        return value;
    bool twin_survives = note->twin && !note->is_real && acl_qdq_note_of(self, note->twin)->live;
    return twin_survives ? note->twin : NULL;
}

static void remove_dead_values(acl_qdq *self, acl_names *names)
{
    acl_graph *graph = self->graph;
    for (size_t i = 0; i < graph->aliases.count; i++)
        if (graph->aliases.items[i].value)
            graph->aliases.items[i].value = survivor(self, graph->aliases.items[i].value);
    size_t kept = 0;
    for (size_t i = 0; i < graph->values.count; i++) {
        acl_value *value = graph->values.items[i];
        const acl_qdq_note *note = acl_qdq_note_of(self, value);
        if (!note->live)
            continue;
        if (note->namesake)
            value->name = name_for(self, names, note);
        graph->values.items[kept++] = value;
    }
    graph->values.count = kept;
    for (size_t i = 0; i < kept; i++) /* last, because notes are found by the old ids */
        graph->values.items[i]->id = i;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->name = graph->nodes.items[i]->outputs.items[0]->name;
}

void acl_fuse_qdq(acl_graph *source, acl_names *names)
{
    acl_qdq self = {source, acl_arena_child(source->arena)};
    const size_t *uses = acl_count_uses(self.scratch, source);
    for (size_t i = 0; i < source->values.count; i++)
        acl_qdq_note_of(&self, source->values.items[i])->readers = uses[i];
    const acl_node_list nodes = source->nodes;
    source->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++)
        if (!fuse_node(&self, nodes.items[i]))
            acl_graph_append(source, nodes.items[i]);
    remove_dead_nodes(&self);
    remove_dead_values(&self, names);
    acl_arena_destroy(self.scratch);
}
