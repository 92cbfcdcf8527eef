/* Rules that recognise a norm, a shuffle, a gain, an angle or shared heads in the nodes that spell
 * them out. */

#include "ops/nn/attention.h"
#include "ops/tensor/transpose.h"
#include "passes/rewrite/match.h"

/* If an operand is the mean of something along its last axis alone, which it keeps: of what. */
static acl_value *averaged(const acl_node *node, size_t operand)
{
    const acl_node *mean = acl_source_of(node, operand, &acl_op_reduce_mean);
    if (!mean || !acl_node_flag(mean, "keep_dims"))
        return NULL;
    acl_ints axes = acl_node_ints(mean, "axes");
    int rank = acl_node_input(mean, 0)->rank;
    bool is_last = axes.count == 1 && (axes.items[0] == -1 || axes.items[0] == rank - 1);
    return is_last ? acl_node_value(mean, 0) : NULL;
}

/* If an operand is x - mean(x): x. */
static acl_value *centred(const acl_node *node, size_t operand)
{
    const acl_node *difference = acl_source_of(node, operand, &acl_op_sub);
    acl_value *x = averaged(difference, 1);
    return x && x == acl_node_value(difference, 0) && acl_desc_count(&x->desc) > 0 ? x : NULL;
}

/* The statistics of a norm. */
typedef struct spread {
    acl_value *squared; /* NULL if there are none */
    acl_value *x;       /* if that is x - mean(x) */
    double epsilon;
} spread;

/* mean(squared ^ 2) + epsilon */
static spread match_variance(const acl_node *node, size_t operand)
{
    const acl_node *sum = acl_source_of(node, operand, &acl_op_add);
    const size_t side = acl_scalar_of(sum, 0) > 0;
    if (!(acl_scalar_of(sum, 1 - side) > 0) || !averaged(sum, side))
        return (spread){0};
    const acl_node *square = acl_editor_source(acl_editor_source(sum, side), 0);
    const bool squares = acl_is_plain(square, &acl_op_mul)
                             ? acl_node_value(square, 0) == acl_node_value(square, 1)
                             : acl_is_plain(square, &acl_op_pow) && acl_scalar_of(square, 1) == 2;
    if (!squares)
        return (spread){0};
    return (spread){acl_node_value(square, 0), centred(square, 0), acl_scalar_of(sum, 1 - side)};
}

static spread match_deviation(const acl_node *node, size_t operand)
{
    return match_variance(acl_source_of(node, operand, &acl_op_sqrt), 0);
}

static spread match_inverse_deviation(const acl_node *node, size_t operand)
{
    const acl_node *source = node ? acl_editor_source(node, operand) : NULL;
    if (acl_is_plain(source, &acl_op_reciprocal))
        return match_deviation(source, 0);
    if (acl_is_plain(source, &acl_op_div) && acl_scalar_of(source, 0) == 1)
        return match_deviation(source, 1);
    if (acl_is_plain(source, &acl_op_pow) && acl_scalar_of(source, 1) == -0.5)
        return match_variance(source, 0);
    return (spread){0};
}

static bool make_layer_norm(acl_editor *editor, acl_node *node, spread found, acl_value *weight,
                            acl_value *bias)
{
    acl_node *norm = acl_editor_collapse(editor, node, &acl_op_layer_norm,
                                         (acl_value *[]){found.x, weight, bias}, 3);
    acl_node_set_float(norm, "epsilon", found.epsilon);
    if (weight) {
        acl_node_set_flag(norm, "affine", true);
        acl_node_set_flag(norm, "bias", true);
    }
    acl_editor_check(editor, norm);
    return true;
}

static bool make_rms_norm(acl_editor *editor, acl_node *node, spread found)
{
    acl_node *norm = acl_editor_collapse(editor, node, &acl_op_rms_norm,
                                         (acl_value *[]){found.squared, NULL}, 2);
    acl_node_set_float(norm, "epsilon", found.epsilon);
    acl_editor_check(editor, norm);
    return true;
}

static bool is_row_of(const acl_value *vector, const acl_value *x)
{
    return vector->desc.rank == 1 && vector->desc.shape[0] == x->desc.shape[x->desc.rank - 1];
}

/* The operand of a product that is not `factor`, or -1. */
static int cofactor(const acl_node *product, const acl_value *factor)
{
    if (!product)
        return -1;
    return acl_node_value(product, 1) == factor ? 0 : acl_node_value(product, 0) == factor ? 1 : -1;
}

/* TensorFlow's: x * gain + (bias - mean(x) * gain), where gain = weight / deviation. */
static bool recognise_gain_and_offset(acl_editor *editor, acl_node *node, size_t side)
{
    const acl_node *scaled = acl_source_of(node, side, &acl_op_mul);
    const acl_node *offset = acl_source_of(node, 1 - side, &acl_op_sub);
    const acl_node *shift = acl_source_of(offset, 1, &acl_op_mul);
    for (size_t order = 0; order < 4 && shift; order++) {
        const acl_node *gain = acl_source_of(scaled, order / 2, &acl_op_mul);
        const spread found = match_inverse_deviation(gain, order % 2);
        const int mean = found.x ? cofactor(shift, gain->outputs.items[0]) : -1;
        if (mean < 0 || averaged(shift, (size_t)mean) != found.x ||
            acl_node_value(scaled, 1 - order / 2) != found.x)
            continue;
        acl_value *weight = acl_node_value(gain, 1 - order % 2), *bias = acl_node_value(offset, 0);
        if (is_row_of(weight, found.x) && is_row_of(bias, found.x))
            return make_layer_norm(editor, node, found, weight, bias);
    }
    return false;
}

/* (x - mean(x)) / sqrt(variance + epsilon), or x / sqrt(mean(x ^ 2) + epsilon), with the division
 * spelt in any way. */
bool acl_recognise_norm(acl_editor *editor, acl_node *node)
{
    for (size_t side = 0; side < 2; side++) {
        spread found = {0};
        if (acl_is_plain(node, &acl_op_mul))
            found = match_inverse_deviation(node, 1 - side);
        else if (acl_is_plain(node, &acl_op_div) && side == 0)
            found = match_deviation(node, 1);
        if (found.x && found.x == centred(node, side))
            return make_layer_norm(editor, node, found, NULL, NULL);
        if (found.squared && found.squared == acl_node_value(node, side) &&
            acl_desc_count(&found.squared->desc) > 0)
            return make_rms_norm(editor, node, found);
        if (acl_is_plain(node, &acl_op_add) && recognise_gain_and_offset(editor, node, side))
            return true;
    }
    return false;
}

/* A vector that multiplies a norm without a weight, or is added to a layer norm without a bias. */
bool acl_fuse_affine(acl_editor *editor, acl_node *node)
{
    size_t slot = acl_is_plain(node, &acl_op_mul) ? 1 : acl_is_plain(node, &acl_op_add) ? 2 : 0;
    for (size_t side = 0; side < 2 && slot; side++) {
        acl_node *norm = acl_sole_source_of(editor, node, side, &acl_op_layer_norm);
        if (!norm && slot == 1)
            norm = acl_sole_source_of(editor, node, side, &acl_op_rms_norm);
        acl_value *vector = acl_node_value(node, 1 - side);
        if (!norm || acl_node_value(norm, slot) || acl_node_value(norm, 2))
            continue;
        if (!is_row_of(vector, acl_node_value(norm, 0)))
            continue;
        acl_editor_set_operand(editor, norm, slot, vector);
        acl_node_set_flag(norm, "affine", true);
        if (norm->op == &acl_op_layer_norm)
            acl_node_set_flag(norm, "bias", true);
        acl_editor_absorb(editor, norm, node);
        return true;
    }
    return false;
}

/* The ids of the values around the reshapes of a shuffle. */
typedef struct shuffle_values {
    size_t x, parted, result;
    int64_t groups;
} shuffle_values;

static bool parts_channels(const void *context, const acl_graph *graph)
{
    const shuffle_values *ids = context;
    if (ACL_MAX(ids->x, ACL_MAX(ids->parted, ids->result)) >= graph->values.count)
        return false;
    const acl_desc *x = &graph->values.items[ids->x]->desc;
    const acl_desc *parted = &graph->values.items[ids->parted]->desc;
    return x->rank >= 3 && parted->rank >= 3 && x->quant.count <= 1 && acl_desc_count(x) > 0 &&
           acl_same_shape(x, &graph->values.items[ids->result]->desc) &&
           parted->shape[0] == x->shape[0] && parted->shape[1] == ids->groups &&
           ids->groups * parted->shape[2] == x->shape[1] && ids->groups <= INT32_MAX;
}

/* [N, C, ...] as [N, groups, C / groups, ...], with those two axes swapped, and back. As one node
 * it can stay channels-last. */
bool acl_recognise_shuffle(acl_editor *editor, acl_node *node)
{
    acl_node *swap = node->op == &acl_op_reshape ? acl_editor_sole_source(editor, node, 0) : NULL;
    acl_node *split =
        swap && swap->op == &acl_op_transpose ? acl_editor_sole_source(editor, swap, 0) : NULL;
    if (!split || split->op != &acl_op_reshape)
        return false;
    const acl_desc *parted = acl_node_output(split, 0);
    const acl_transpose_params *transpose = swap->params;
    for (int axis = 0; axis < parted->rank; axis++)
        if (transpose->perm[axis] != (axis == 1 || axis == 2 ? 3 - axis : axis))
            return false;
    const shuffle_values ids = {acl_node_value(split, 0)->id, split->outputs.items[0]->id,
                                node->outputs.items[0]->id, parted->shape[1]};
    if (node->outputs.items[0]->shape_varies
            ? !acl_editor_rely_on(editor, parts_channels, &ids, sizeof ids)
            : !parts_channels(&ids, editor->graph))
        return false;
    acl_node *shuffle = acl_editor_collapse(editor, node, &acl_op_channel_shuffle,
                                            (acl_value *[]){acl_node_value(split, 0)}, 1);
    acl_node_set_int(shuffle, "groups", parted->shape[1]);
    acl_editor_check(editor, shuffle);
    return true;
}

/* x + x * gate, where the gate is far smaller than x, is x * (gate + 1): one pass in place of two.
 */
bool acl_factor_gated_sum(acl_editor *editor, acl_node *node)
{
    enum { FAR_SMALLER = 16 };
    for (size_t side = 0; side < 2 && acl_is_plain(node, &acl_op_add); side++) {
        const acl_node *product = acl_sole_source_of(editor, node, side, &acl_op_mul);
        acl_value *x = acl_node_value(node, 1 - side);
        const int other = cofactor(product, x);
        acl_value *gate = other >= 0 ? acl_node_value(product, (size_t)other) : NULL;
        if (!gate || gate->desc.type != ACL_F32 || acl_value_is_constant(gate) ||
            acl_desc_count(&gate->desc) > acl_desc_count(&x->desc) / FAR_SMALLER)
            continue;
        static const float number = 1;
        acl_value *one =
            acl_graph_add_constant(editor->graph, node->name, &(acl_desc){ACL_F32}, &number);
        acl_node *sum = acl_editor_insert(editor, node, &acl_op_add, (acl_value *[]){gate, one}, 2);
        acl_editor_check(editor, sum);
        acl_editor_check(editor, acl_editor_collapse(editor, node, &acl_op_mul,
                                                     (acl_value *[]){x, sum->outputs.items[0]}, 2));
        return true;
    }
    return false;
}

/* Arithmetic broadcasts by itself, so it needs no `expand` to a shape that another of its
 * operands has. */
bool acl_skip_expand(acl_editor *editor, acl_node *node)
{
    const bool broadcasts = node->op->infer == acl_op_add.infer || node->op == &acl_op_where;
    if (!broadcasts || node->op == &acl_op_prelu || !acl_is_plain(node, node->op))
        return false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_node *expand = acl_editor_source(node, i);
        if (!expand || expand->op != &acl_op_expand || acl_node_input(node, i)->quant.count > 0)
            continue;
        for (size_t k = 0; k < node->inputs.count; k++) {
            if (k == i || !acl_same_shape(acl_node_input(node, k), acl_node_output(node, 0)))
                continue;
            acl_editor_set_operand(editor, node, i, acl_node_value(expand, 0));
            acl_editor_release(editor, expand->outputs.items[0], node);
            acl_editor_check(editor, node);
            return true;
        }
    }
    return false;
}

/* What the condition of a `where` compares with 0 by this operator; or NULL. */
static acl_value *compared_with_zero(const acl_node *node, const acl_op *op)
{
    const acl_node *test = node ? acl_editor_source(node, 0) : NULL;
    return test && test->op == op && acl_scalar_of(test, 1) == 0 ? acl_node_value(test, 0) : NULL;
}

static bool is_turned(const acl_node *choice, size_t operand, const acl_op *op,
                      const acl_value *angle)
{
    const acl_node *turn = acl_source_of(choice, operand, op);
    return acl_is_close(acl_scalar_of(turn, 1), M_PI) && acl_node_value(turn, 0) == angle;
}

static acl_value *without_minus_zero(acl_editor *editor, acl_node *next, acl_value *value)
{
    static const float nothing = 0;
    acl_value *zero =
        acl_graph_add_constant(editor->graph, next->name, &(acl_desc){ACL_F32}, &nothing);
    acl_node *sum = acl_editor_insert(editor, next, &acl_op_add, (acl_value *[]){value, zero}, 2);
    acl_editor_check(editor, sum);
    return sum->outputs.items[0];
}

static bool is_part_of_spectrum(const acl_value *value)
{
    while (value->producer &&
           (value->producer->op->flags & ACL_OP_VIEW || acl_node_selects(value->producer)))
        value = acl_node_value(value->producer, 0);
    return value->producer && value->producer->op == &acl_op_fft;
}

/* The phase of a spectrum. PyTorch exports atan2 as atan(y / x), turned by pi where x < 0. That is
 * -pi where y is 0, and NaN at the origin; the model had pi and 0. An FFT that leaves rounding
 * noise in every bin hides both, and ours leaves exact zeros. */
bool acl_recognise_phase(acl_editor *editor, acl_node *node)
{
    const acl_node *turned =
        acl_is_plain(node, &acl_op_where) ? acl_source_of(node, 1, &acl_op_where) : NULL;
    const acl_node *ratio =
        turned ? acl_source_of(acl_source_of(node, 2, &acl_op_atan), 0, &acl_op_div) : NULL;
    acl_value *x = ratio ? compared_with_zero(node, &acl_op_less) : NULL;
    acl_value *y = x ? compared_with_zero(turned, &acl_op_greater) : NULL;
    if (!y || y != acl_node_value(ratio, 0) || x != acl_node_value(ratio, 1) ||
        x->desc.type != ACL_F32 || !is_part_of_spectrum(y) ||
        !is_turned(turned, 1, &acl_op_add, acl_node_value(node, 2)) ||
        !is_turned(turned, 2, &acl_op_sub, acl_node_value(node, 2)))
        return false;
    y = without_minus_zero(editor, node, y);
    x = without_minus_zero(editor, node, x);
    acl_editor_check(editor,
                     acl_editor_collapse(editor, node, &acl_op_atan2, (acl_value *[]){y, x}, 2));
    return true;
}

static bool normalises(const acl_node *node)
{
    return node && (node->op == &acl_op_rms_norm || node->op == &acl_op_layer_norm ||
                    node->op == &acl_op_softmax);
}

/* The f32 value that reaches an operand by casts to f16 and back, if widening added any of those;
 * or NULL. Where they are all written, rounding is their purpose. */
static acl_value *unrounded(const acl_node *node, size_t operand)
{
    enum { MOST_CASTS = 6 };
    acl_value *earliest = NULL;
    bool is_widened = false;
    const acl_node *cast = acl_source_of(node, operand, &acl_op_cast);
    for (int i = 0; cast && i < MOST_CASTS; i++, cast = acl_source_of(cast, 0, &acl_op_cast)) {
        is_widened |= cast->serves;
        if (is_widened && acl_node_input(cast, 0)->type == ACL_F32)
            earliest = acl_node_value(cast, 0);
    }
    return earliest && acl_node_input(node, operand)->type == ACL_F32 ? earliest : NULL;
}

/* A model in f16 casts to f32 and back around a norm or a softmax. Once it is widened, those casts
 * only round. */
bool acl_skip_rounding(acl_editor *editor, acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count && node->op != &acl_op_cast; i++) {
        const acl_value *rounded = acl_node_value(node, i);
        acl_value *exact = unrounded(node, i);
        if (!exact || (!normalises(node) && !normalises(exact->producer)))
            continue;
        acl_editor_set_operand(editor, node, i, exact);
        acl_editor_release(editor, rounded, node);
        return true;
    }
    return false;
}

/* The ids of [batch, heads, tokens, size], of that with an axis of 1 after the heads, of its copies
 * along that axis, and of those as more heads. */
enum { SHARED, WIDENED, COPIED, REPEATED, STAGES };

typedef struct repeats {
    size_t ids[2][STAGES]; /* of the key and the value */
} repeats;

static bool repeats_heads(const void *context, const acl_graph *graph)
{
    const repeats *found = context;
    int64_t copies = 0;
    for (size_t role = 0; role < ACL_COUNT(found->ids); role++) {
        const acl_desc *stages[STAGES];
        for (int stage = 0; stage < STAGES; stage++) {
            if (found->ids[role][stage] >= graph->values.count)
                return false;
            stages[stage] = &graph->values.items[found->ids[role][stage]]->desc;
        }
        const int64_t *x = stages[SHARED]->shape;
        copies = role == 0 ? stages[COPIED]->shape[2] : copies;
        if (stages[SHARED]->rank != 4 || copies < 1 ||
            !acl_same_shape(stages[WIDENED], &(acl_desc){.rank = 5, {x[0], x[1], 1, x[2], x[3]}}) ||
            !acl_same_shape(stages[COPIED],
                            &(acl_desc){.rank = 5, {x[0], x[1], copies, x[2], x[3]}}) ||
            !acl_same_shape(stages[REPEATED],
                            &(acl_desc){.rank = 4, {x[0], x[1] * copies, x[2], x[3]}}))
            return false;
    }
    return true;
}

static bool only_reshapes(const acl_node *node)
{
    return node && (node->op->flags & ACL_OP_VIEW) &&
           acl_same_encoding(acl_node_input(node, 0), acl_node_output(node, 0));
}

/* Attention shares heads by itself, so it needs no copies of them. */
bool acl_share_heads(acl_editor *editor, acl_node *node)
{
    if (node->op != &acl_op_attention || acl_node_has(node, "layout") ||
        acl_node_has(node, "kv_layout"))
        return false;
    repeats found;
    bool varies = false;
    for (size_t role = 0; role < ACL_COUNT(found.ids); role++) {
        const acl_node *merge = acl_editor_source(node, ACL_ATTENTION_KEY + role);
        const acl_node *copy = only_reshapes(merge) ? acl_editor_source(merge, 0) : NULL;
        const acl_node *widen = copy && (copy->op == &acl_op_expand || copy->op == &acl_op_tile)
                                    ? acl_editor_source(copy, 0)
                                    : NULL;
        if (!only_reshapes(widen))
            return false;
        found.ids[role][SHARED] = acl_node_value(widen, 0)->id;
        found.ids[role][WIDENED] = widen->outputs.items[0]->id;
        found.ids[role][COPIED] = copy->outputs.items[0]->id;
        found.ids[role][REPEATED] = merge->outputs.items[0]->id;
        varies |= merge->outputs.items[0]->shape_varies;
    }
    if (varies ? !acl_editor_rely_on(editor, repeats_heads, &found, sizeof found)
               : !repeats_heads(&found, editor->graph))
        return false;
    acl_value **values = editor->graph->values.items;
    for (size_t role = 0; role < ACL_COUNT(found.ids); role++) {
        acl_editor_set_operand(editor, node, ACL_ATTENTION_KEY + role,
                               values[found.ids[role][SHARED]]);
        acl_editor_release(editor, values[found.ids[role][REPEATED]], node);
    }
    acl_editor_check(editor, node);
    return true;
}
