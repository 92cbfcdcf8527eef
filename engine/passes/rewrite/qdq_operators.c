/* The quantised operators that QDQ fusion emits: GEMMs of dequantised factors, and operators that
 * take over the quantize which follows them. */

#include <float.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/quant/lowp.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"
#include "passes/rewrite/qdq.h"

/* ---- New nodes and values -------------------------------------------------------------------- */

acl_qdq_note *acl_qdq_note_of(acl_qdq *self, const acl_value *value)
{
    while (self->notes.count <= value->id)
        ACL_PUSH(self->scratch, self->notes, ACL_NEW(self->scratch, acl_qdq_note));
    return self->notes.items[value->id];
}

const acl_desc *acl_qdq_encoding(acl_qdq *self, const acl_value *twin)
{
    return &acl_qdq_note_of(self, twin)->encoding;
}

static acl_node *append(acl_qdq *self, acl_node *node, acl_value *x)
{
    acl_node_add_input(node, x);
    acl_graph_append(self->graph, node);
    return node;
}

acl_node *acl_qdq_emit(acl_qdq *self, const acl_op *op, acl_value *x)
{
    return append(self, acl_node_create(self->graph, op, "", (acl_location){self->graph->source}),
                  x);
}

acl_node *acl_qdq_emit_like(acl_qdq *self, const acl_node *model, acl_value *x)
{
    return append(self, acl_node_copy(self->graph, model), x);
}

static acl_value *noted(acl_qdq *self, acl_value *value, const acl_desc *encoding,
                        const acl_value *namesake)
{
    acl_qdq_note *note = acl_qdq_note_of(self, value);
    note->encoding = *encoding;
    note->namesake = namesake;
    return value;
}

acl_value *acl_qdq_new_result(acl_qdq *self, acl_node *node, const acl_desc *encoding,
                              const acl_value *namesake)
{
    return noted(self, acl_node_add_result(self->graph, node, ""), encoding, namesake);
}

acl_value *acl_qdq_encoded_result(acl_qdq *self, acl_node *node, const acl_desc *encoding,
                                  const acl_value *namesake)
{
    acl_import_out(node, encoding);
    return acl_qdq_new_result(self, node, encoding, namesake);
}

acl_value *acl_qdq_new_constant(acl_qdq *self, const acl_desc *desc, const void *data,
                                const acl_value *namesake)
{
    return noted(self, acl_import_constant(self->graph, "", desc, data), desc, namesake);
}

acl_value *acl_qdq_encoded_constant(acl_qdq *self, const acl_value *constant, const acl_desc *desc,
                                    const acl_value *namesake)
{
    acl_value *value = acl_import_weights(self->graph, "", desc, constant->data, constant->lazy,
                                          constant->declared->bits);
    return noted(self, value, desc, namesake);
}

/* The twin of a float, if it is u8 or i8 with one scale; or else NULL. `value` may be NULL. */
static acl_value *int8_twin(acl_qdq *self, const acl_value *value)
{
    const acl_qdq_note *note = value ? acl_qdq_note_of(self, value) : NULL;
    bool suits = note && note->is_real && acl_is_quantised_byte(acl_qdq_encoding(self, note->twin));
    return suits ? note->twin : NULL;
}

acl_node *acl_qdq_emit_selection(acl_qdq *self, const acl_node *model, acl_value *x)
{
    acl_node *node = acl_qdq_emit_like(self, model, x);
    for (size_t i = 1; i < model->inputs.count && model->op != &acl_op_pad; i++)
        acl_node_add_input(node, acl_node_value(model, i));
    return node;
}

/* ---- Convolutions and matrix products -------------------------------------------------------- */

/* The most that rounding a bias to the accumulator's scale may move a result, in its quantisation
 * steps. */
#define MOST_BIAS_ERROR (1.0 / 32)

/* The constant that holds a float's numbers, quantised or not; or NULL. */
static const acl_value *constant_of(acl_qdq *self, const acl_value *value)
{
    const acl_qdq_note *note = acl_qdq_note_of(self, value);
    if (note->is_real)
        value = note->twin;
    return value->data ? value : NULL;
}

/* The operand of the transpose that gives a matrix; or NULL. */
static acl_value *untransposed(const acl_value *matrix)
{
    const acl_node *source = matrix->producer;
    if (!source || source->op != &acl_op_transpose)
        return NULL;
    const acl_ints perm = acl_node_ints(source, "perm");
    const bool swaps = !acl_node_has(source, "perm") ||
                       (perm.count == 2 && perm.items[0] == 1 && perm.items[1] == 0);
    return swaps ? acl_node_value(source, 0) : NULL;
}

static bool is_constant_matrix(const acl_value *value)
{
    return value && acl_has_contents(value) && value->desc.rank == 2 &&
           acl_desc_count(&value->desc) > 0;
}

/* The twin of a constant matrix, which may stand behind a transpose; or NULL. */
static acl_value *weight_matrix(acl_qdq *self, const acl_value *b, bool *swapped)
{
    *swapped = untransposed(b) != NULL;
    const acl_qdq_note *note = acl_qdq_note_of(self, *swapped ? untransposed(b) : b);
    return note->is_real && is_constant_matrix(note->twin) ? note->twin : NULL;
}

bool acl_qdq_fuse_transposed_weights(acl_qdq *self, const acl_node *node)
{
    const acl_value *b = node->op == &acl_op_matmul ? acl_node_value(node, ACL_LOWP_B) : NULL;
    acl_value *weight = b ? untransposed(b) : NULL;
    const acl_node *source = weight ? weight->producer : NULL;
    if (!source || source->op != &acl_op_dequantize ||
        !is_constant_matrix(acl_node_value(source, 0)))
        return false;
    acl_node *layer = acl_qdq_emit(self, &acl_op_fully_connected, acl_node_value(node, ACL_LOWP_A));
    acl_node_add_input(layer, weight);
    acl_import_int(layer, "bias", false);
    ACL_PUSH(layer->arena, layer->outputs, node->outputs.items[0]);
    return true;
}

static bool read_factors(acl_qdq *self, const acl_node *node, acl_qdq_gemm *gemm)
{
    const acl_value *a = acl_node_value(node, ACL_LOWP_A);
    const acl_value *b = acl_node_value(node, ACL_LOWP_B);
    if (!b || !int8_twin(self, a))
        return false;
    const acl_qdq_note *note = acl_qdq_note_of(self, b);
    *gemm = (acl_qdq_gemm){
        .model = node,
        .x = int8_twin(self, a),
        .weight = note->is_real ? note->twin : NULL,
        .bias = acl_node_value(node, ACL_LOWP_BIAS),
        .real_type = acl_qdq_note_of(self, a)->real_type,
    };
    bool swapped = false;
    acl_value *matrix = node->op == &acl_op_matmul ? weight_matrix(self, b, &swapped) : NULL;
    if (matrix) {
        acl_node *layer = acl_node_create(self->graph, &acl_op_fully_connected, "", node->where);
        acl_import_int(layer, "transposed", !swapped);
        gemm->model = layer;
        gemm->weight = matrix;
    }
    if (!gemm->weight)
        return false;
    const acl_desc *weight = acl_qdq_encoding(self, gemm->weight);
    int column_axis = node->op == &acl_op_conv || (matrix && swapped) ? 0 : weight->rank - 1;
    return acl_type_size(weight->type) == 1 &&
           (weight->quant.count == 1 || (weight->rank > 1 && weight->quant.axis == column_axis));
}

/* Whether operand `side` of an add is a layer with no bias, and the other a constant to be that. */
static bool read_bias(acl_qdq *self, const acl_node *add, size_t side, acl_qdq_gemm *gemm)
{
    const acl_qdq_note *note = acl_qdq_note_of(self, acl_node_value(add, side));
    if (!note->gemm || note->readers != 1 || note->gemm->bias ||
        note->gemm->model->op != &acl_op_fully_connected)
        return false;
    *gemm = *note->gemm;
    gemm->bias = acl_node_value(add, 1 - side);
    const acl_value *bias = constant_of(self, gemm->bias);
    int64_t units = gemm->weight->desc.shape[acl_node_flag(gemm->model, "transposed")];
    return bias && bias->desc.rank == 1 && bias->desc.shape[0] == units;
}

static void name_as_part(acl_qdq *self, const acl_value *constant, const acl_value *layer,
                         const char *part)
{
    acl_qdq_note *note = acl_qdq_note_of(self, constant);
    note->namesake = layer;
    note->part = part;
}

static acl_node *emit_gemm(acl_qdq *self, const acl_value *value, acl_value *bias)
{
    const acl_qdq_gemm *gemm = acl_qdq_note_of(self, value)->gemm;
    acl_node *node = acl_qdq_emit_like(self, gemm->model, gemm->x);
    acl_node_add_input(node, gemm->weight);
    if (acl_has_contents(gemm->weight))
        name_as_part(self, gemm->weight, value, "weight");
    if (bias)
        acl_node_add_input(node, bias);
    if (node->op != &acl_op_matmul)
        acl_import_int(node, "bias", bias != NULL);
    return node;
}

bool acl_qdq_fuse_gemm(acl_qdq *self, const acl_node *node)
{
    acl_qdq_gemm gemm;
    bool found = node->op == &acl_op_add
                     ? read_bias(self, node, 0, &gemm) || read_bias(self, node, 1, &gemm)
                     : (node->op->flags & ACL_OP_GEMM) && read_factors(self, node, &gemm);
    if (!found)
        return false;
    acl_value *value = node->outputs.items[0];
    acl_qdq_note_of(self, value)->gemm = acl_duplicate(self->scratch, &gemm, 1, sizeof gemm);

    /* The dequantising stage has neither of these. */
    if ((gemm.bias && gemm.real_type != ACL_F32) ||
        (acl_qdq_encoding(self, gemm.x)->type == ACL_I8 &&
         acl_qdq_encoding(self, gemm.weight)->type == ACL_U8))
        return false;
    acl_node *dequantising = emit_gemm(self, value, gemm.bias);
    acl_import_out(dequantising, &(acl_desc){.type = gemm.real_type});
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

/* The bias as i32, at the accumulator's scale; or NULL if it is not constant, or that cannot hold
 * it. */
static acl_value *integer_bias(acl_qdq *self, const acl_value *value, const acl_desc *result)
{
    const acl_qdq_gemm *gemm = acl_qdq_note_of(self, value)->gemm;
    const acl_value *bias = constant_of(self, gemm->bias);
    const acl_quantisation *weight = &acl_qdq_encoding(self, gemm->weight)->quant;
    if (!bias || bias->desc.rank != 1 ||
        (weight->count > 1 && (int64_t)weight->count != bias->desc.shape[0]))
        return NULL;
    acl_desc desc = {.type = ACL_I32, .rank = 1, .shape = {bias->desc.shape[0]}};
    int32_t *numbers = acl_allocate_buffer(self->graph->arena, (uint64_t)acl_desc_bytes(&desc));
    for (int64_t i = 0; i < desc.shape[0]; i++) {
        double step = (double)acl_qdq_encoding(self, gemm->x)->quant.scales[0] *
                      weight->scales[weight->count == 1 ? 0 : i];
        double steps = bias_in_steps(bias, i, step, gemm->real_type);
        double whole = rint(steps);
        if (!(whole >= INT32_MIN && whole <= INT32_MAX) ||
            fabs(steps - whole) * step > MOST_BIAS_ERROR * result->quant.scales[0])
            return NULL;
        numbers[i] = (int32_t)whole;
    }
    acl_value *constant = acl_qdq_new_constant(self, &desc, numbers, value);
    name_as_part(self, constant, value, "bias");
    return constant;
}

/* The node, with no result yet, that gives a GEMM in `encoding`; NULL if its bias forbids. */
static acl_node *emit_requantising(acl_qdq *self, const acl_value *value, const acl_desc *encoding)
{
    if (!acl_qdq_note_of(self, value)->gemm->bias)
        return emit_gemm(self, value, NULL);
    acl_value *bias = integer_bias(self, value, encoding);
    return bias ? emit_gemm(self, value, bias) : NULL;
}

/* ---- A quantize, and the operator before it -------------------------------------------------- */

/* Rounding keeps the order of numbers, so a quantize may move back through selections and clamps
 * without changing a bit. This is how many nodes it passes, which bounds the recursion. */
#define FARTHEST 16

/* The node that gives `value`, if that is its only result and has only one reader. */
static const acl_node *sole_source(acl_qdq *self, const acl_value *value)
{
    const acl_node *node = value->producer;
    bool sole = node && node->outputs.count == 1 && acl_qdq_note_of(self, value)->readers == 1;
    return sole ? node : NULL;
}

/* Whether it is an operator whose `out` chooses the encoding, and all its operands have twins. */
static bool runs_on_twins(acl_qdq *self, const acl_node *node)
{
    bool suits = node->op->flags & ACL_OP_REQUANTISES;
    for (size_t i = 0; i < node->inputs.count && suits; i++)
        suits = int8_twin(self, acl_node_value(node, i));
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
static bool leads_to_integers(acl_qdq *self, const acl_value *value, int distance)
{
    const acl_qdq_note *note = acl_qdq_note_of(self, value);
    const acl_node *node = sole_source(self, value);
    if (note->is_real)
        return true;
    if (!node || distance >= FARTHEST)
        return false;
    if (note->gemm || runs_on_twins(self, node))
        return true;
    for (size_t i = 0; node->op == &acl_op_concat && i < node->inputs.count; i++)
        if (leads_to_integers(self, acl_node_value(node, i), distance + 1))
            return true;
    acl_activation clamp;
    return (acl_node_selects(node) || read_clamp(node, &clamp)) &&
           leads_to_integers(self, acl_node_value(node, 0), distance + 1);
}

/* The integer node that stands for the source of `value`, with no result yet; or NULL. */
static acl_node *emit_on_twins(acl_qdq *self, const acl_value *value, const acl_desc *encoding)
{
    const acl_node *source = sole_source(self, value);
    if (source && acl_qdq_note_of(self, value)->gemm)
        return emit_requantising(self, value, encoding);
    if (!source || !runs_on_twins(self, source))
        return NULL;
    acl_node *node = acl_qdq_emit_like(self, source, int8_twin(self, acl_node_value(source, 0)));
    for (size_t i = 1; i < source->inputs.count; i++)
        acl_node_add_input(node, int8_twin(self, acl_node_value(source, i)));
    return node;
}

static acl_value *through_concat(acl_qdq *self, const acl_value *value, const acl_desc *encoding,
                                 int distance)
{
    const acl_node *concat = value->producer;
    acl_value **parts = ACL_NEW_ARRAY(self->scratch, acl_value *, concat->inputs.count);
    for (size_t i = 0; i < concat->inputs.count; i++) {
        acl_value *part = acl_node_value(concat, i);
        parts[i] = int8_twin(self, part);
        if (!parts[i])
            parts[i] = acl_qdq_quantised(self, part, encoding, distance + 1);
    }
    acl_node *node = acl_qdq_emit_like(self, concat, parts[0]);
    for (size_t i = 1; i < concat->inputs.count; i++)
        acl_node_add_input(node, parts[i]);
    return acl_qdq_encoded_result(self, node, encoding, value);
}

/* `value` leads to integers. NULL if they cannot give it after all. */
static acl_value *from_integers(acl_qdq *self, const acl_value *value, const acl_desc *encoding,
                                int distance)
{
    acl_node *node = emit_on_twins(self, value, encoding);
    if (node)
        return acl_qdq_encoded_result(self, node, encoding, value);
    const acl_node *source = value->producer;
    if (!source || acl_qdq_note_of(self, value)->gemm)
        return NULL;
    if (source->op == &acl_op_concat)
        return through_concat(self, value, encoding, distance);

    acl_value *x = acl_node_value(source, 0);
    acl_activation clamp;
    if (read_clamp(source, &clamp) && x->producer) {
        const acl_qdq_gemm *gemm = acl_qdq_note_of(self, x)->gemm;
        const acl_op *op = (gemm ? gemm->model : x->producer)->op;
        if (acl_op_attribute(op, "activation") >= 0)
            node = emit_on_twins(self, x, encoding);
    }
    if (node) {
        acl_node_set_activation(node, clamp);
        return acl_qdq_encoded_result(self, node, encoding, x);
    }
    node = acl_qdq_emit_selection(self, source, acl_qdq_quantised(self, x, encoding, distance + 1));
    return acl_qdq_new_result(self, node, encoding, value);
}

acl_value *acl_qdq_quantised(acl_qdq *self, acl_value *value, const acl_desc *encoding,
                             int distance)
{
    if (value->data) {
        acl_desc desc = value->desc;
        desc.type = encoding->type;
        desc.quant = encoding->quant;
        void *data = acl_allocate_buffer(self->graph->arena, (uint64_t)acl_desc_bytes(&desc));
        acl_convert(&value->desc, value->data, &desc, data);
        return acl_qdq_new_constant(self, &desc, data, value);
    }
    const acl_qdq_note *note = acl_qdq_note_of(self, value);
    const acl_desc *held = note->is_real ? acl_qdq_encoding(self, note->twin) : NULL;
    if (held && acl_same_encoding(held, encoding))
        return note->twin;
    if (!held && acl_type_size(encoding->type) == 1 && leads_to_integers(self, value, distance)) {
        acl_value *result = from_integers(self, value, encoding, distance);
        if (result)
            return result;
    }
    acl_node *node = held && note->real_type == ACL_F32 && acl_type_size(held->type) <= 2
                         ? acl_qdq_emit(self, &acl_op_requantize, note->twin)
                         : acl_qdq_emit(self, &acl_op_quantize, value);
    return acl_qdq_encoded_result(self, node, encoding, value);
}
