/* The fold's walk: twins start at quantize and dequantize, and follow whatever only moves data. */

#include "passes/rewrite/qdq.h"

#include <string.h>

#include "base/element.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

enum { X, SCALE, ZERO_POINT };

acl_value *acl_onnx_byte_twin(acl_onnx_folder *folder, const acl_value *value)
{
    const acl_onnx_note *note = value ? acl_onnx_note_of(folder, value) : NULL;
    bool suits =
        note && note->is_real && acl_is_quantised_byte(acl_onnx_encoding(folder, note->twin));
    return suits ? note->twin : NULL;
}

/* Gives `value` its twin, and a node that makes it from that. */
static void set_twin(acl_onnx_folder *folder, acl_value *value, acl_value *twin, bool is_real,
                     acl_type real_type)
{
    acl_onnx_note *note = acl_onnx_note_of(folder, value);
    note->twin = twin;
    note->is_real = is_real;
    note->real_type = real_type;
    acl_node *node =
        acl_onnx_emit(folder, is_real ? &acl_op_dequantize : &acl_op_reinterpret, twin);
    acl_type type = is_real ? real_type : acl_onnx_encoding(folder, twin)->type;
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

static bool fold_quantize(acl_onnx_folder *folder, const acl_node *node)
{
    acl_value *x = acl_node_value(node, X);
    acl_desc desc = {.type = node->out ? node->out->desc.type : ACL_U8};
    if (!read_encoding(folder->reader->arena, node, x, &desc) || acl_type_size(desc.type) > 2)
        return false;
    set_twin(folder, node->outputs.items[0], acl_onnx_quantised(folder, x, &desc), false, ACL_F32);
    return true;
}

static bool fold_dequantize(acl_onnx_folder *folder, const acl_node *node)
{
    acl_value *x = acl_node_value(node, X);
    acl_onnx_note *note = acl_onnx_note_of(folder, x);
    if (note->is_real)
        return false;
    acl_value *stored = note->twin ? note->twin : x;
    /* The type of a result is unknown, unless it has a twin; then the zero point must tell. */
    bool typed = note->twin || x->declared;
    acl_type type = note->twin ? acl_onnx_encoding(folder, stored)->type
                    : typed    ? x->desc.type
                               : ACL_F32;
    acl_desc desc = {.type = type};
    if (!read_encoding(folder->reader->arena, node, stored, &desc) || (typed && desc.type != type))
        return false;

    /* Floats must hold every step, or else quantising them again would not give the twin. */
    acl_type real_type = node->out ? node->out->desc.type : acl_node_input(node, SCALE)->type;
    bool is_bias = stored->data && desc.type == ACL_I32;
    if (!is_bias && acl_type_size(desc.type) * 2 > acl_type_size(real_type))
        return false;

    acl_value *twin = note->twin;
    if (!twin || !acl_same_encoding(acl_onnx_encoding(folder, twin), &desc))
        twin = stored->data
                   ? acl_onnx_new_constant(folder, &desc, stored->data, x)
                   : acl_onnx_encoded_result(
                         folder, acl_onnx_emit(folder, &acl_op_reinterpret, stored), &desc, x);
    if (!note->twin)
        note->twin = twin;
    set_twin(folder, node->outputs.items[0], twin, true, real_type);
    return true;
}

static bool has_word(const acl_node *node, const char *key, const char *word)
{
    const acl_attribute *attribute = &node->op->attributes[acl_op_attribute(node->op, key)];
    return acl_node_choice(node, key) == acl_attribute_choice(attribute, word);
}

bool acl_onnx_is_mover(const acl_node *node)
{
    static const acl_op *const movers[] = {
        &acl_op_depth_to_space,
        &acl_op_expand,
        &acl_op_flatten,
        &acl_op_gather,
        &acl_op_gather_elements,
        &acl_op_gather_nd,
        &acl_op_identity,
        &acl_op_reshape,
        &acl_op_slice,
        &acl_op_space_to_depth,
        &acl_op_split,
        &acl_op_squeeze,
        &acl_op_tile,
        &acl_op_transpose,
        &acl_op_unsqueeze,
        &acl_op_global_max_pool,
    };
    for (size_t i = 0; i < ACL_COUNT(movers); i++)
        if (node->op == movers[i])
            return true;
    if (node->op == &acl_op_resize)
        return has_word(node, "mode", "nearest") &&
               !has_word(node, "coordinates", "tf_crop_and_resize");
    return (node->op == &acl_op_max_pool && node->outputs.count == 1) ||
           (node->op == &acl_op_pad && node->inputs.count == 1);
}

acl_node *acl_onnx_emit_mover(acl_onnx_folder *folder, const acl_node *mover, acl_value *x)
{
    acl_node *node = acl_onnx_emit_like(folder, mover, x);
    for (size_t i = 1; i < mover->inputs.count && mover->op != &acl_op_pad; i++)
        acl_node_add_input(node, acl_node_value(mover, i));
    return node;
}

/* Padding of stored integers is a mover only if it is with the zero point. */
static bool pads_with(const acl_node *pad, int32_t zero_point)
{
    const acl_value *filler = acl_node_value(pad, 1);
    if (!has_word(pad, "mode", "constant"))
        return true;
    if (!filler)
        return zero_point == 0;
    return filler->data && acl_desc_count(&filler->desc) == 1 &&
           acl_load(&filler->desc, filler->data, 0) == zero_point;
}

static bool parts_are_alike(acl_onnx_folder *folder, const acl_node *concat)
{
    const acl_onnx_note *first = acl_onnx_note_of(folder, acl_node_value(concat, 0));
    for (size_t i = 1; i < concat->inputs.count; i++) {
        const acl_onnx_note *note = acl_onnx_note_of(folder, acl_node_value(concat, i));
        if (!note->twin || note->is_real != first->is_real || note->real_type != first->real_type ||
            !acl_same_encoding(acl_onnx_encoding(folder, note->twin),
                               acl_onnx_encoding(folder, first->twin)))
            return false;
    }
    return true;
}

static bool fold_mover(acl_onnx_folder *folder, acl_node *node)
{
    const acl_value *x = acl_node_value(node, X);
    const acl_onnx_note *note = x ? acl_onnx_note_of(folder, x) : NULL;
    if (!note || !note->twin)
        return false;
    if (node->op == &acl_op_shape || node->op == &acl_op_size) {
        node->inputs.items[X].value = note->twin;
        return false;
    }
    const acl_desc *encoding = acl_onnx_encoding(folder, note->twin);
    if (node->op == &acl_op_cast && !note->is_real && cast_target(node) == encoding->type) {
        set_twin(folder, node->outputs.items[0], note->twin, false, ACL_F32);
        return true;
    }
    if (encoding->quant.count != 1 || acl_type_size(encoding->type) > 2)
        return false;

    acl_node *moved;
    if (node->op == &acl_op_concat && parts_are_alike(folder, node)) {
        moved = acl_onnx_emit_like(folder, node, note->twin);
        for (size_t i = 1; i < node->inputs.count; i++)
            acl_node_add_input(moved, acl_onnx_note_of(folder, acl_node_value(node, i))->twin);
    } else if (node->op == &acl_op_pad && !note->is_real
                   ? pads_with(node, encoding->quant.zero_points[0])
                   : acl_onnx_is_mover(node)) {
        moved = acl_onnx_emit_mover(folder, node, note->twin);
    } else {
        return false;
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *result = node->outputs.items[i];
        set_twin(folder, result, acl_onnx_new_result(folder, moved, encoding, result),
                 note->is_real, note->real_type);
    }
    return true;
}

/* Whether new nodes have taken its place. */
static bool fold_node(acl_onnx_folder *folder, acl_node *node)
{
    if (node->op == &acl_op_quantize)
        return fold_quantize(folder, node);
    if (node->op == &acl_op_dequantize)
        return fold_dequantize(folder, node);
    return fold_mover(folder, node) || acl_onnx_fold_product(folder, node);
}

void acl_onnx_fold(acl_onnx_reader *reader)
{
    const acl_node_list *nodes = &reader->graph->nodes;
    acl_onnx_folder folder = {.reader = reader, .scratch = acl_arena_child(reader->arena)};
    acl_onnx_count_readers(&folder);
    for (size_t i = 0; i < nodes->count; i++)
        if (!fold_node(&folder, nodes->items[i]))
            ACL_PUSH(folder.scratch, folder.nodes, nodes->items[i]);
    acl_onnx_sweep(&folder);
    acl_arena_destroy(folder.scratch);
}
