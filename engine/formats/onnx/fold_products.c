/* Folds convolutions and matrix products of dequantised factors into low-precision products. */

#include <float.h>

#include "base/element.h"
#include "passes/rewrite/qdq.h"
#include "ops/quant/lowp.h"
#include "ops/registry.h"

/* The most that rounding a bias to whole steps of the sum may move a result, in its steps. */
#define MOST_BIAS_ERROR (1.0 / 32)

/* The constant that holds a float's numbers, quantised or not; or NULL. */
static const acl_value *constant_of(acl_onnx_folder *folder, const acl_value *value)
{
    const acl_onnx_note *note = acl_onnx_note_of(folder, value);
    if (note->is_real)
        value = note->twin;
    return value->data ? value : NULL;
}

/* The twin of a constant matrix, which may stand behind a transpose; or NULL. */
static acl_value *weight_matrix(acl_onnx_folder *folder, const acl_value *b, bool *swapped)
{
    const acl_node *source = b->producer;
    *swapped = source && source->op == &acl_op_transpose;
    if (*swapped) {
        acl_ints perm = acl_node_ints(source, "perm");
        if (acl_node_has(source, "perm") &&
            !(perm.count == 2 && perm.items[0] == 1 && perm.items[1] == 0))
            return NULL;
        b = acl_node_value(source, 0);
    }
    const acl_onnx_note *note = acl_onnx_note_of(folder, b);
    bool suits = note->is_real && note->twin->data && note->twin->desc.rank == 2 &&
                 acl_desc_count(&note->twin->desc) > 0;
    return suits ? note->twin : NULL;
}

static bool read_factors(acl_onnx_folder *folder, const acl_node *node, acl_onnx_product *product)
{
    const acl_value *a = acl_node_value(node, ACL_LOWP_A);
    const acl_value *b = acl_node_value(node, ACL_LOWP_B);
    if (!b || !acl_onnx_byte_twin(folder, a))
        return false;
    const acl_onnx_note *note = acl_onnx_note_of(folder, b);
    *product = (acl_onnx_product){
        .model = node,
        .x = acl_onnx_byte_twin(folder, a),
        .weight = note->is_real ? note->twin : NULL,
        .bias = acl_node_value(node, ACL_LOWP_BIAS),
        .real_type = acl_onnx_note_of(folder, a)->real_type,
    };
    bool swapped = false;
    acl_value *matrix = node->op == &acl_op_matmul ? weight_matrix(folder, b, &swapped) : NULL;
    if (matrix) {
        acl_node *layer =
            acl_node_create(folder->reader->graph, &acl_op_fully_connected, "", node->where);
        acl_import_int(layer, "transposed", !swapped);
        product->model = layer;
        product->weight = matrix;
    }
    if (!product->weight)
        return false;
    const acl_desc *weight = acl_onnx_encoding(folder, product->weight);
    int column_axis = node->op == &acl_op_conv || (matrix && swapped) ? 0 : weight->rank - 1;
    return acl_type_size(weight->type) == 1 &&
           (weight->quant.count == 1 || (weight->rank > 1 && weight->quant.axis == column_axis));
}

/* Whether operand `side` of an add is a layer with no bias, and the other a constant to be that. */
static bool read_bias(acl_onnx_folder *folder, const acl_node *add, size_t side,
                      acl_onnx_product *product)
{
    const acl_onnx_note *note = acl_onnx_note_of(folder, acl_node_value(add, side));
    if (!note->product || note->readers != 1 || note->product->bias ||
        note->product->model->op != &acl_op_fully_connected)
        return false;
    *product = *note->product;
    product->bias = acl_node_value(add, 1 - side);
    const acl_value *bias = constant_of(folder, product->bias);
    int64_t units = product->weight->desc.shape[acl_node_flag(product->model, "transposed")];
    return bias && bias->desc.rank == 1 && bias->desc.shape[0] == units;
}

static void name_as_part(acl_onnx_folder *folder, const acl_value *constant, const acl_value *layer,
                         const char *part)
{
    acl_onnx_note *note = acl_onnx_note_of(folder, constant);
    note->namesake = layer;
    note->part = part;
}

static acl_node *emit_product(acl_onnx_folder *folder, const acl_value *value, acl_value *bias)
{
    const acl_onnx_product *product = acl_onnx_note_of(folder, value)->product;
    acl_node *node = acl_onnx_emit_like(folder, product->model, product->x);
    acl_node_add_input(node, product->weight);
    if (product->weight->data)
        name_as_part(folder, product->weight, value, "weight");
    if (bias)
        acl_node_add_input(node, bias);
    if (node->op != &acl_op_matmul)
        acl_import_int(node, "bias", bias != NULL);
    return node;
}

bool acl_onnx_fold_product(acl_onnx_folder *folder, const acl_node *node)
{
    acl_onnx_product product;
    bool found = node->op == &acl_op_add
                     ? read_bias(folder, node, 0, &product) || read_bias(folder, node, 1, &product)
                     : (node->op == &acl_op_conv || node->op == &acl_op_matmul) &&
                           read_factors(folder, node, &product);
    if (!found)
        return false;
    acl_value *value = node->outputs.items[0];
    acl_onnx_note_of(folder, value)->product =
        acl_duplicate(folder->scratch, &product, 1, sizeof product);

    /* The dequantising stage has neither of these. */
    if ((product.bias && product.real_type != ACL_F32) ||
        (acl_onnx_encoding(folder, product.x)->type == ACL_I8 &&
         acl_onnx_encoding(folder, product.weight)->type == ACL_U8))
        return false;
    acl_node *dequantising = emit_product(folder, value, product.bias);
    acl_import_out(dequantising, &(acl_desc){.type = product.real_type});
    ACL_PUSH(dequantising->arena, dequantising->outputs, value);
    return true;
}

/* Element `index` of a bias, in units of `step`. A scale that is the step but for its own rounding
 * to `type` stands for the step. */
static double bias_in_steps(const acl_value *bias, int64_t index, double step, acl_type type)
{
    const acl_quantisation *quant = &bias->desc.quant;
    if (quant->count == 0)
        return acl_load(&bias->desc, bias->data, index) / step;
    size_t channel = quant->count == 1 ? 0 : (size_t)index;
    double ratio = quant->scales[channel] / step;
    int64_t stored = acl_load_integer(bias->desc.type, bias->data, index);
    bool same = type == ACL_F32 && fabs(ratio - 1) <= 2 * FLT_EPSILON;
    return (double)(stored - quant->zero_points[channel]) * (same ? 1 : ratio);
}

/* The bias in whole steps of the sum; or NULL if it is not constant, or those cannot hold it. */
static acl_value *integer_bias(acl_onnx_folder *folder, const acl_value *value,
                               const acl_desc *result)
{
    const acl_onnx_product *product = acl_onnx_note_of(folder, value)->product;
    const acl_value *bias = constant_of(folder, product->bias);
    const acl_quantisation *weight = &acl_onnx_encoding(folder, product->weight)->quant;
    if (!bias || bias->desc.rank != 1 ||
        (weight->count > 1 && (int64_t)weight->count != bias->desc.shape[0]))
        return NULL;
    acl_desc desc = {.type = ACL_I32, .rank = 1, .shape = {bias->desc.shape[0]}};
    int32_t *numbers = acl_allocate_buffer(folder->reader->arena, (uint64_t)acl_desc_bytes(&desc));
    for (int64_t i = 0; i < desc.shape[0]; i++) {
        double step = (double)acl_onnx_encoding(folder, product->x)->quant.scales[0] *
                      weight->scales[weight->count == 1 ? 0 : i];
        double steps = bias_in_steps(bias, i, step, product->real_type);
        double whole = rint(steps);
        if (!(whole >= INT32_MIN && whole <= INT32_MAX) ||
            fabs(steps - whole) * step > MOST_BIAS_ERROR * result->quant.scales[0])
            return NULL;
        numbers[i] = (int32_t)whole;
    }
    acl_value *constant = acl_onnx_new_constant(folder, &desc, numbers, value);
    name_as_part(folder, constant, value, "bias");
    return constant;
}

acl_node *acl_onnx_emit_requantising(acl_onnx_folder *folder, const acl_value *value,
                                     const acl_desc *encoding)
{
    if (!acl_onnx_note_of(folder, value)->product->bias)
        return emit_product(folder, value, NULL);
    acl_value *bias = integer_bias(folder, value, encoding);
    return bias ? emit_product(folder, value, bias) : NULL;
}
