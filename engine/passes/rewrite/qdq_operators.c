/* Folds a quantize into the operator before it. Rounding keeps the order of numbers, so the
 * quantize may first pass back through movers and clamps without changing a bit. */

#include <math.h>
#include <string.h>

#include "base/element.h"
#include "passes/rewrite/qdq.h"
#include "ops/common/activation.h"
#include "ops/registry.h"

/* How many nodes a quantize passes back through, which bounds the recursion. */
#define FARTHEST 16

/* The node that gives `value`, if that is its only result and has only one reader. */
static const acl_node *sole_source(acl_onnx_folder *folder, const acl_value *value)
{
    const acl_node *node = value->producer;
    bool sole = node && node->outputs.count == 1 && acl_onnx_note_of(folder, value)->readers == 1;
    return sole ? node : NULL;
}

static bool is_arithmetic(const acl_op *op)
{
    return op == &acl_op_add || op == &acl_op_sub || op == &acl_op_mul || op == &acl_op_min ||
           op == &acl_op_max;
}

/* Whether it is an operator whose `out` chooses the encoding, and all its operands have twins. */
static bool runs_on_twins(acl_onnx_folder *folder, const acl_node *node)
{
    static const char *const names[] = {
        "abs",
        "avg_pool",
        "ceil",
        "celu",
        "clip",
        "concat",
        "cos",
        "elu",
        "erf",
        "exp",
        "floor",
        "gelu",
        "global_avg_pool",
        "hard_sigmoid",
        "hard_swish",
        "leaky_relu",
        "log",
        "mish",
        "neg",
        "reciprocal",
        "reduce_max",
        "reduce_mean",
        "reduce_min",
        "reduce_sum",
        "relu",
        "resize",
        "round",
        "selu",
        "sigmoid",
        "sign",
        "silu",
        "sin",
        "softmax",
        "softplus",
        "softsign",
        "sqrt",
        "tanh",
    };
    bool suits = is_arithmetic(node->op);
    for (size_t i = 0; i < ACL_COUNT(names) && !suits; i++)
        suits = strcmp(node->op->name, names[i]) == 0;
    for (size_t i = 0; i < node->inputs.count && suits; i++)
        suits = acl_onnx_byte_twin(folder, acl_node_value(node, i));
    return suits && node->inputs.count > 0 && (node->op != &acl_op_clip || node->inputs.count == 1);
}

static bool read_clamp(const acl_node *node, acl_activation *clamp)
{
    if (node->op == &acl_op_relu) {
        *clamp = acl_activation_of(ACL_ACTIVATION_RELU);
        return true;
    }
    if (node->op != &acl_op_clip || node->inputs.count != 1)
        return false;
    *clamp = (acl_activation){
        ACL_ACTIVATION_CLIP,
        acl_node_has(node, "min") ? (float)acl_node_float(node, "min") : -INFINITY,
        acl_node_has(node, "max") ? (float)acl_node_float(node, "max") : INFINITY,
    };
    if (clamp->alpha == 0 && clamp->beta == 6)
        clamp->kind = ACL_ACTIVATION_RELU6;
    return clamp->alpha <= clamp->beta;
}

/* Whether quantising `value` earlier would meet integers. */
static bool leads_to_integers(acl_onnx_folder *folder, const acl_value *value, int distance)
{
    const acl_onnx_note *note = acl_onnx_note_of(folder, value);
    const acl_node *node = sole_source(folder, value);
    if (note->is_real)
        return true;
    if (!node || distance >= FARTHEST)
        return false;
    if (note->product || runs_on_twins(folder, node))
        return true;
    for (size_t i = 0; node->op == &acl_op_concat && i < node->inputs.count; i++)
        if (leads_to_integers(folder, acl_node_value(node, i), distance + 1))
            return true;
    acl_activation clamp;
    return (acl_onnx_is_mover(node) || read_clamp(node, &clamp)) &&
           leads_to_integers(folder, acl_node_value(node, 0), distance + 1);
}

/* The integer node that stands for the source of `value`, with no result yet; or NULL. */
static acl_node *emit_on_twins(acl_onnx_folder *folder, const acl_value *value,
                               const acl_desc *encoding)
{
    const acl_node *source = sole_source(folder, value);
    if (source && acl_onnx_note_of(folder, value)->product)
        return acl_onnx_emit_requantising(folder, value, encoding);
    if (!source || !runs_on_twins(folder, source))
        return NULL;
    acl_node *node =
        acl_onnx_emit_like(folder, source, acl_onnx_byte_twin(folder, acl_node_value(source, 0)));
    for (size_t i = 1; i < source->inputs.count; i++)
        acl_node_add_input(node, acl_onnx_byte_twin(folder, acl_node_value(source, i)));
    return node;
}

static acl_value *quantised(acl_onnx_folder *folder, acl_value *value, const acl_desc *encoding,
                            int distance);

static acl_value *through_concat(acl_onnx_folder *folder, const acl_value *value,
                                 const acl_desc *encoding, int distance)
{
    const acl_node *concat = value->producer;
    acl_value **parts = ACL_NEW_ARRAY(folder->scratch, acl_value *, concat->inputs.count);
    for (size_t i = 0; i < concat->inputs.count; i++) {
        acl_value *part = acl_node_value(concat, i);
        parts[i] = acl_onnx_byte_twin(folder, part);
        if (!parts[i])
            parts[i] = quantised(folder, part, encoding, distance + 1);
    }
    acl_node *node = acl_onnx_emit_like(folder, concat, parts[0]);
    for (size_t i = 1; i < concat->inputs.count; i++)
        acl_node_add_input(node, parts[i]);
    return acl_onnx_encoded_result(folder, node, encoding, value);
}

/* `value` leads to integers. NULL if they cannot give it after all. */
static acl_value *from_integers(acl_onnx_folder *folder, const acl_value *value,
                                const acl_desc *encoding, int distance)
{
    acl_node *node = emit_on_twins(folder, value, encoding);
    if (node)
        return acl_onnx_encoded_result(folder, node, encoding, value);
    const acl_node *source = value->producer;
    if (!source || acl_onnx_note_of(folder, value)->product)
        return NULL;
    if (source->op == &acl_op_concat)
        return through_concat(folder, value, encoding, distance);

    acl_value *x = acl_node_value(source, 0);
    acl_activation clamp;
    if (read_clamp(source, &clamp) && x->producer) {
        const acl_onnx_product *product = acl_onnx_note_of(folder, x)->product;
        const acl_op *op = (product ? product->model : x->producer)->op;
        if (acl_op_attribute(op, "activation") >= 0)
            node = emit_on_twins(folder, x, encoding);
    }
    if (node) {
        acl_node_set_activation(node, clamp);
        return acl_onnx_encoded_result(folder, node, encoding, x);
    }
    node = acl_onnx_emit_mover(folder, source, quantised(folder, x, encoding, distance + 1));
    return acl_onnx_new_result(folder, node, encoding, value);
}

static acl_value *quantised(acl_onnx_folder *folder, acl_value *value, const acl_desc *encoding,
                            int distance)
{
    if (value->data) {
        acl_desc desc = value->desc;
        desc.type = encoding->type;
        desc.quant = encoding->quant;
        void *data = acl_allocate_buffer(folder->reader->arena, (uint64_t)acl_desc_bytes(&desc));
        acl_convert(&value->desc, value->data, &desc, data);
        return acl_onnx_new_constant(folder, &desc, data, value);
    }
    const acl_onnx_note *note = acl_onnx_note_of(folder, value);
    const acl_desc *held = note->is_real ? acl_onnx_encoding(folder, note->twin) : NULL;
    if (held && acl_same_encoding(held, encoding))
        return note->twin;
    if (!held && acl_type_size(encoding->type) == 1 && leads_to_integers(folder, value, distance)) {
        acl_value *result = from_integers(folder, value, encoding, distance);
        if (result)
            return result;
    }
    acl_node *node = held && note->real_type == ACL_F32 && acl_type_size(held->type) <= 2
                         ? acl_onnx_emit(folder, &acl_op_requantize, note->twin)
                         : acl_onnx_emit(folder, &acl_op_quantize, value);
    return acl_onnx_encoded_result(folder, node, encoding, value);
}

acl_value *acl_onnx_quantised(acl_onnx_folder *folder, acl_value *value, const acl_desc *encoding)
{
    return quantised(folder, value, encoding, 0);
}
