/* Fusion rules: each lets one node do the work of its neighbour too. */

#include <math.h>
#include <string.h>

#include "backend/backend.h"
#include "base/element.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/quant/quantize.h"
#include "ops/registry.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/transpose.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/rules.h"

static bool has_activation(const acl_node *node)
{
    return acl_node_activation(node).kind != ACL_ACTIVATION_NONE;
}

static bool gives_floats(const acl_node *node)
{
    return acl_type_is_float(acl_node_output(node, 0)->type);
}

/* In groups, the weights of conv_transpose have no axis that counts all the filters. */
static bool is_layer(const acl_node *node)
{
    if (node->op == &acl_op_conv_transpose)
        return acl_node_int(node, "groups") == 1;
    return node->op == &acl_op_conv || node->op == &acl_op_fully_connected;
}

acl_node *acl_open_layer(const acl_editor *editor, const acl_node *node, size_t operand)
{
    acl_node *layer = acl_editor_sole_source(editor, node, operand);
    if (!layer || !is_layer(layer))
        return NULL;
    bool is_open = !acl_node_value(layer, ACL_CONV_RESIDUAL) && !has_activation(layer);
    return is_open && gives_floats(layer) && !acl_node_lowp(layer) ? layer : NULL;
}

static bool multiplies_by_matrix(const acl_node *node)
{
    const acl_desc *weight = acl_node_input(node, ACL_DENSE_WEIGHT);
    return (node->op == &acl_op_matmul || node->op == &acl_op_fully_connected) &&
           weight->rank == 2 && acl_desc_count(weight) > 0 &&
           acl_type_is_float(acl_node_input(node, ACL_DENSE_X)->type) && gives_floats(node);
}

static acl_node *as_layer(acl_editor *editor, acl_node *matmul)
{
    acl_value *operands[] = {acl_node_value(matmul, 0), acl_node_value(matmul, 1)};
    acl_node *layer = acl_editor_collapse(editor, matmul, &acl_op_fully_connected, operands, 2);
    acl_node_set_flag(layer, "transposed", true);
    return layer;
}

bool acl_matmul_as_layer(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_matmul || !acl_value_is_constant(acl_node_value(node, 1)) ||
        !multiplies_by_matrix(node))
        return false;
    acl_editor_check(editor, as_layer(editor, node));
    return true;
}

bool acl_block_by_units(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_fully_connected || !acl_node_flag(node, "transposed"))
        return false;
    const acl_value *weight = acl_node_value(node, ACL_DENSE_WEIGHT);
    const acl_lazy_constant *lazy = acl_blocks_by_columns(editor->graph->arena, weight);
    if (!lazy)
        return false;
    acl_value *same = acl_graph_add_constant(editor->graph, weight->name, &weight->desc, NULL);
    same->lazy = lazy;
    same->key = weight->key;
    acl_editor_set_operand(editor, node, ACL_DENSE_WEIGHT, same);
    return true;
}

/* The matrix whose transpose a value is, or NULL. Casts that follow the transpose are made anew. */
static acl_value *untransposed(acl_editor *editor, const acl_value *value, int depth)
{
    enum { DEEPEST = 4 };
    acl_node *node = value->producer;
    if (!node || depth == DEEPEST)
        return NULL;
    if (node->op == &acl_op_transpose)
        return ((const acl_transpose_params *)node->params)->perm[0] == 1 ? acl_node_value(node, 0)
                                                                          : NULL;
    acl_value *source = node->op == &acl_op_cast || node->op == &acl_op_identity
                            ? untransposed(editor, acl_node_value(node, 0), depth + 1)
                            : NULL;
    if (!source || node->op == &acl_op_identity)
        return source;
    acl_node *cast = acl_editor_insert(editor, node, &acl_op_cast, &source, 1);
    memcpy(cast->settings, node->settings, acl_op_attribute_count(node->op) * sizeof(acl_setting));
    acl_editor_check(editor, cast);
    cast->outputs.items[0]->fixed = true;
    return cast->outputs.items[0];
}

void acl_untranspose_weights(acl_editor *editor)
{
    for (size_t i = 0; i < editor->graph->nodes.count; i++) {
        acl_node *node = editor->graph->nodes.items[i];
        if (!node || !multiplies_by_matrix(node) || acl_node_output(node, 0)->type != ACL_F32)
            continue;
        const acl_value *weight = acl_node_value(node, ACL_DENSE_WEIGHT);
        acl_value *source = weight->fixed ? untransposed(editor, weight, 0) : NULL;
        if (!source)
            continue;
        if (node->op == &acl_op_matmul)
            node = as_layer(editor, node);
        acl_editor_set_operand(editor, node, ACL_DENSE_WEIGHT, source);
        acl_node_set_flag(node, "transposed", !acl_node_flag(node, "transposed"));
        acl_editor_check(editor, node);
        i = node->id;
    }
}

static bool pads_with_zeros(const acl_node *pad)
{
    const acl_value *value = acl_node_value(pad, ACL_PAD_VALUE);
    return acl_node_choice(pad, "mode") == ACL_BORDER_CONSTANT &&
           (!value || (acl_value_is_constant(value) && value->data &&
                       acl_load(&value->desc, value->data, 0) == 0));
}

bool acl_fuse_padding(acl_editor *editor, acl_node *node)
{
    enum { MOST_ORIGINS = 32 }; /* each pad of a chain moves the others up in that list */
    if (node->origins.count > MOST_ORIGINS)
        return false;
    acl_node *pad =
        node->op == &acl_op_conv ? acl_editor_sole_source(editor, node, ACL_CONV_X) : NULL;
    if (!pad || pad->op != &acl_op_pad || !pads_with_zeros(pad) ||
        acl_desc_count(acl_node_input(pad, 0)) == 0 || acl_node_value(node, ACL_LOWP_A_ZERO_POINT))
        return false;
    const acl_window *window = &((const acl_conv_params *)node->params)->window;
    int spatial = window->spatial_rank, rank = spatial + 2, first = window->channels_last ? 1 : 2;
    int64_t total[2 * ACL_WINDOW_AXES];
    for (int i = 0; i < spatial; i++) {
        total[i] = window->axes[ACL_WINDOW_AXES - spatial + i].pad_begin;
        total[spatial + i] = window->axes[ACL_WINDOW_AXES - spatial + i].pad_end;
    }
    acl_ints pads = acl_node_ints(pad, "pads"), axes = acl_node_ints(pad, "axes");
    for (size_t i = 0; i < pads.count; i++) {
        size_t entry = i % (pads.count / 2);
        int64_t axis = (axes.count ? (axes.items[entry] + rank) % rank : (int64_t)entry) - first;
        if (pads.items[i] == 0)
            continue;
        if (pads.items[i] < 0 || axis < 0 || axis >= spatial)
            return false;
        int64_t *amount = &total[axis + (i == entry ? 0 : spatial)];
        *amount += pads.items[i];
        if (*amount > INT32_MAX)
            return false;
    }
    const bool pads_by_shape = acl_node_choice(node, "pad") != ACL_NO_CHOICE &&
                               acl_node_value(node, ACL_CONV_X)->shape_varies;
    if (pads_by_shape || !acl_editor_assume_sizes(editor, pad))
        return false;
    acl_node_set_ints(node, "pad", total, 2 * (size_t)spatial);
    acl_editor_set_operand(editor, node, ACL_CONV_X, acl_node_value(pad, ACL_PAD_X));
    acl_editor_credit(node, pad);
    acl_editor_remove(editor, pad);
    acl_editor_check(editor, node);
    return true;
}

/* Whether a constant is a number or a short vector, and has an inverse of full precision. */
static bool can_invert(const acl_value *constant, bool divides)
{
    const int64_t count = acl_desc_count(&constant->desc);
    bool is_vector = count == 1;
    for (int axis = 0; axis < constant->desc.rank; axis++)
        is_vector |= constant->desc.shape[axis] == count;
    if (!acl_value_is_constant(constant) || constant->desc.type != ACL_F32 || !is_vector ||
        count > ACL_SMALL_TENSOR)
        return false;
    for (int64_t i = 0; divides && constant->data && i < count; i++)
        if (!isnormal((float)(1 / acl_load(&constant->desc, constant->data, i))))
            return false;
    return true;
}

bool acl_invert_constant(acl_editor *editor, acl_node *node)
{
    const bool divides = node->op == &acl_op_div;
    if ((!divides && node->op != &acl_op_sub) || !acl_open_layer(editor, node, 0) ||
        !can_invert(acl_node_value(node, 1), divides))
        return false;
    const acl_value *constant = acl_node_value(node, 1);
    void *data;
    acl_value *inverse =
        acl_editor_constant(editor, constant->name, &constant->desc, constant->data, &data);
    for (int64_t i = 0; data && i < acl_desc_count(&constant->desc); i++) {
        const double number = acl_load(&constant->desc, constant->data, i);
        acl_store(&constant->desc, data, i, divides ? 1 / number : -number);
    }
    const bool activates = acl_op_attribute(node->op, "activation") >= 0;
    const acl_activation activation =
        activates ? acl_node_activation(node) : acl_activation_of(ACL_ACTIVATION_NONE);
    acl_node *turned = acl_editor_collapse(editor, node, divides ? &acl_op_mul : &acl_op_add,
                                           (acl_value *[]){acl_node_value(node, 0), inverse}, 2);
    acl_node_set_activation(turned, activation);
    acl_editor_check(editor, turned);
    return true;
}

/* (layer + r) + s is layer + (r + s). The inner sum takes the place of r or s in memory before the
 * layer's result needs one. The layer must come just before, or its operands would live longer. */
static bool fuse_second_residual(acl_editor *editor, acl_node *node, size_t side)
{
    acl_node *layer = acl_editor_sole_source(editor, node, side);
    if (!layer || !is_layer(layer) || !acl_node_value(layer, ACL_CONV_RESIDUAL) ||
        has_activation(layer) || acl_node_lowp(layer) || acl_node_output(node, 0)->type != ACL_F32)
        return false;
    for (size_t id = layer->id + 1; id < node->id; id++)
        if (editor->graph->nodes.items[id])
            return false;
    acl_value *terms[] = {acl_node_value(layer, ACL_CONV_RESIDUAL), acl_node_value(node, 1 - side)};
    acl_node *sum = acl_editor_insert(editor, node, &acl_op_add, terms, 2);
    acl_editor_check(editor, sum);
    acl_editor_set_operand(editor, layer, ACL_CONV_RESIDUAL, sum->outputs.items[0]);
    acl_node_set_activation(layer, acl_node_activation(node));
    acl_editor_absorb(editor, layer, node);
    return true;
}

bool acl_fuse_residual(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_add ||
        !acl_same_shape(acl_node_input(node, 0), acl_node_input(node, 1)) ||
        !acl_same_encoding(acl_node_input(node, 0), acl_node_input(node, 1)) || !gives_floats(node))
        return false;
    /* The layer moves to the sum's place, so of two, the later one moves least. */
    acl_node *layers[] = {acl_open_layer(editor, node, 0), acl_open_layer(editor, node, 1)};
    size_t side = layers[1] && (!layers[0] || layers[1]->id > layers[0]->id);
    acl_node *layer = layers[side];
    if (!layer)
        return fuse_second_residual(editor, node, 0) || fuse_second_residual(editor, node, 1);
    if (!acl_op_operand(layer->op, ACL_CONV_RESIDUAL))
        return false;
    acl_editor_set_operand(editor, layer, ACL_CONV_RESIDUAL, acl_node_value(node, 1 - side));
    acl_node_set_activation(layer, acl_node_activation(node));
    acl_editor_absorb(editor, layer, node);
    return true;
}

/* Has the node before `node`, which applies `activation`, end in that instead, if it can. */
static bool absorb_activation(acl_editor *editor, acl_node *node, acl_activation activation)
{
    acl_node *source = acl_editor_sole_source(editor, node, 0);
    if (!source || acl_op_attribute(source->op, "activation") < 0 || has_activation(source) ||
        (acl_node_lowp(source) && !acl_node_value(source, ACL_LOWP_SCALE) &&
         !acl_activation_is_clamp(activation)))
        return false;
    acl_node_set_activation(source, activation);
    acl_editor_absorb(editor, source, node);
    return true;
}

bool acl_fuse_activation(acl_editor *editor, acl_node *node)
{
    acl_activation activation;
    return acl_node_is_activation(node, &activation) && absorb_activation(editor, node, activation);
}

/* ---- Quantised tensors: no rule changes a bit of any result ---------------------------------- */

/* Whether an operand of arithmetic is f32, and leaves the shape of the other one alone. */
static bool is_term(const acl_node *node, size_t operand)
{
    return acl_desc_is(acl_node_input(node, operand), ACL_TYPE_BIT(ACL_F32)) &&
           acl_same_shape(acl_node_input(node, 1 - operand), acl_node_output(node, 0));
}

/* i32 sums do, at some depth, and scaled ones do not. */
static bool may_wrap_around(const acl_node *gemm)
{
    return acl_node_lowp(gemm)->largest_sum > INT32_MAX ||
           acl_node_value(gemm, ACL_LOWP_B)->shape_varies;
}

static bool fuse_scale(acl_editor *editor, acl_node *mul, size_t side)
{
    acl_node *cast = acl_editor_sole_source(editor, mul, side);
    acl_node *gemm =
        cast && cast->op == &acl_op_cast ? acl_editor_sole_source(editor, cast, 0) : NULL;
    if (!gemm || gemm->op != &acl_op_gemm_lowp || !is_term(mul, 1 - side))
        return false;
    const acl_lowp *lowp = acl_node_lowp(gemm);
    acl_value *scale = acl_node_value(mul, 1 - side);
    if (lowp->stage != ACL_LOWP_SUMS || acl_node_value(gemm, ACL_LOWP_ADDEND) ||
        acl_is_quantised(acl_node_input(gemm, ACL_LOWP_A)) ||
        acl_is_quantised(acl_node_input(gemm, ACL_LOWP_B)) || may_wrap_around(gemm) ||
        !(acl_lowp_is_row(&scale->desc, 1) || acl_lowp_is_row(&scale->desc, lowp->columns)))
        return false;
    acl_editor_set_operand(editor, gemm, ACL_LOWP_SCALE, scale);
    gemm->out = NULL;
    acl_editor_absorb(editor, gemm, cast);
    acl_node_set_activation(gemm, acl_node_activation(mul));
    acl_editor_absorb(editor, gemm, mul);
    return true;
}

/* The bias is added first, so nothing can follow the addend but an activation. */
static bool fuse_term(acl_editor *editor, acl_node *add, size_t side)
{
    acl_node *gemm = acl_editor_sole_source(editor, add, side);
    if (!gemm || gemm->op != &acl_op_gemm_lowp || !acl_node_value(gemm, ACL_LOWP_SCALE) ||
        acl_node_value(gemm, ACL_LOWP_ADDEND) || has_activation(gemm) || !is_term(add, 1 - side))
        return false;
    acl_value *term = acl_node_value(add, 1 - side);
    const bool is_bias = !acl_node_value(gemm, ACL_LOWP_BIAS) && term->desc.rank == 1 &&
                         term->desc.shape[0] == acl_node_lowp(gemm)->columns;
    if (!is_bias && !acl_same_shape(&term->desc, acl_node_output(add, 0)))
        return false;
    acl_editor_set_operand(editor, gemm, is_bias ? ACL_LOWP_BIAS : ACL_LOWP_ADDEND, term);
    acl_node_set_activation(gemm, acl_node_activation(add));
    acl_editor_absorb(editor, gemm, add);
    return true;
}

bool acl_fuse_output_stage(acl_editor *editor, acl_node *node)
{
    if (node->op == &acl_op_mul)
        return fuse_scale(editor, node, 0) || fuse_scale(editor, node, 1);
    return node->op == &acl_op_add && (fuse_term(editor, node, 0) || fuse_term(editor, node, 1));
}

/* Whether going to f32 and back gives each stored integer again. */
static bool survives_f32(const acl_desc *desc)
{
    for (size_t i = 0; i < desc->quant.count; i++)
        if (desc->quant.scales[i] < 0x1p-100F || desc->quant.scales[i] > 0x1p100F)
            return false;
    return acl_type_size(desc->type) <= 2;
}

bool acl_fuse_quantise_pair(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_quantize || !acl_is_quantised(acl_node_output(node, 0)))
        return false;
    acl_value *real = acl_node_value(node, ACL_QUANTIZE_X);
    acl_node *source = real->producer;
    if (!source || source->op != &acl_op_dequantize || real->desc.type != ACL_F32 ||
        !acl_is_quantised(acl_node_input(source, ACL_QUANTIZE_X)) || source->pin || node->pin)
        return false;

    acl_value *x = acl_node_value(source, ACL_QUANTIZE_X);
    const bool cancels =
        acl_same_encoding(&x->desc, acl_node_output(node, 0)) && survives_f32(&x->desc);
    const acl_op *op = cancels ? &acl_op_identity : &acl_op_requantize;
    acl_editor_check(editor, acl_editor_collapse(editor, node, op, &x, 1));
    return true;
}

/* Quantising keeps order, so a clamp under the same scale is a clamp of the stored integers. */
bool acl_fuse_quantised_clamp(acl_editor *editor, acl_node *node)
{
    const acl_desc *result = acl_node_output(node, 0);
    acl_activation clamp;
    if (!acl_is_quantised(result) || !acl_clamp_bounds(node, &clamp) ||
        !acl_same_encoding(acl_node_input(node, ACL_CLAMP_X), result) || !survives_f32(result))
        return false;
    return absorb_activation(editor, node, clamp);
}
