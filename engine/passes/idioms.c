/* Rules that recognise one operator in the several that exporters spell it out with. */

#include <math.h>

#include "base/element.h"
#include "graph/backend.h"
#include "ops/activation.h"
#include "ops/registry.h"
#include "ops/transpose.h"
#include "passes/rules.h"

static bool is_plain(const acl_node *node, const acl_op *op)
{
    return node && node->op == op && acl_node_choice(node, "activation") <= ACL_ACTIVATION_NONE &&
           acl_type_is_float(acl_node_output(node, 0)->type);
}

/* The node of this operator that gives an operand to `node` alone; NULL also if `node` is. */
static acl_node *source(const acl_editor *editor, const acl_node *node, size_t operand,
                        const acl_op *op)
{
    acl_node *found = node ? acl_editor_sole_source(editor, node, operand) : NULL;
    return is_plain(found, op) ? found : NULL;
}

/* NaN unless the operand is a constant of one element that leaves the other operand's shape alone.
 */
static double scalar(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    bool is_scalar = acl_value_is_constant(value) && value->data &&
                     acl_desc_count(&value->desc) == 1 &&
                     value->desc.rank <= acl_node_input(node, 1 - operand)->rank;
    return is_scalar ? acl_load(&value->desc, value->data, 0) : NAN;
}

static bool is_close(double number, double wanted)
{
    return fabs(number - wanted) <= 1e-6 * fabs(wanted);
}

/* For a node with `number` as one operand, the index of the other; or -1. */
static int beside(const acl_node *node, double number)
{
    if (!node)
        return -1;
    return is_close(scalar(node, 1), number) ? 0 : is_close(scalar(node, 0), number) ? 1 : -1;
}

/* `last` and the other parts, a list that ends in NULL, become one node of `op` on `x`. */
static acl_node *collapse(acl_editor *editor, acl_node *last, acl_node *const *parts,
                          const acl_op *op, acl_value *x)
{
    acl_node *whole = acl_editor_replace(editor, last, op);
    acl_editor_set_operand(editor, whole, 0, x);
    for (; *parts; parts++) {
        acl_editor_credit(whole, *parts);
        acl_editor_remove(editor, *parts);
    }
    return whole;
}

/* x * sigmoid(x), and x * hard_sigmoid(x) with PyTorch's slope. */
bool acl_recognise_gate(acl_editor *editor, acl_node *node)
{
    for (size_t side = 0; side < 2 && is_plain(node, &acl_op_mul); side++) {
        acl_node *gate = acl_editor_sole_source(editor, node, side);
        acl_value *x = acl_node_value(node, 1 - side);
        acl_activation curve;
        if (!gate || !acl_node_is_activation(gate, &curve) || acl_node_value(gate, 0) != x)
            continue;
        bool is_hard = curve.kind == ACL_ACTIVATION_HARD_SIGMOID &&
                       is_close(curve.alpha, 1.0 / 6) && is_close(curve.beta, 0.5);
        if (!is_hard && curve.kind != ACL_ACTIVATION_SIGMOID)
            continue;
        const acl_op *op = is_hard ? &acl_op_hard_swish : &acl_op_silu;
        acl_editor_check(editor, collapse(editor, node, (acl_node *[]){gate, NULL}, op, x));
        return true;
    }
    return false;
}

/* If an operand is 1 + erf(x / sqrt(2)), returns x and fills in the three nodes. */
static acl_value *match_error_function(const acl_editor *editor, const acl_node *reader,
                                       size_t operand, acl_node *parts[3])
{
    acl_node *sum = source(editor, reader, operand, &acl_op_add);
    int side = beside(sum, 1);
    acl_node *erf = side >= 0 ? source(editor, sum, (size_t)side, &acl_op_erf) : NULL;
    acl_node *scaling = source(editor, erf, 0, &acl_op_mul);
    side = beside(scaling, M_SQRT1_2);
    if (!scaling) {
        scaling = source(editor, erf, 0, &acl_op_div);
        side = scaling && is_close(scalar(scaling, 1), M_SQRT2) ? 0 : -1;
    }
    parts[0] = sum;
    parts[1] = erf;
    parts[2] = scaling;
    return side >= 0 ? acl_node_value(scaling, (size_t)side) : NULL;
}

/* The product of x, 0.5 and 1 + erf(x / sqrt(2)), in any order. */
bool acl_recognise_gelu(acl_editor *editor, acl_node *node)
{
    for (size_t side = 0; side < 2 && is_plain(node, &acl_op_mul); side++) {
        acl_node *inner = source(editor, node, side, &acl_op_mul);
        const acl_node *holders[] = {inner, inner, node};
        const size_t operands[] = {0, 1, 1 - side};
        for (int order = 0; inner && order < 6; order++) {
            int curve = order / 2, half = (curve + 1 + order % 2) % 3, plain = 3 - curve - half;
            acl_node *parts[5] = {[3] = inner};
            acl_value *x = match_error_function(editor, holders[curve], operands[curve], parts);
            if (x && x == acl_node_value(holders[plain], operands[plain]) &&
                is_close(scalar(holders[half], operands[half]), 0.5)) {
                acl_editor_check(editor, collapse(editor, node, parts, &acl_op_gelu, x));
                return true;
            }
        }
    }
    return false;
}

/* The mean along the last axis alone, which it keeps. */
static acl_node *row_mean(const acl_editor *editor, const acl_node *node, size_t operand)
{
    acl_node *mean = source(editor, node, operand, &acl_op_reduce_mean);
    if (!mean || !acl_node_flag(mean, "keep_dims"))
        return NULL;
    acl_ints axes = acl_node_ints(mean, "axes");
    int rank = acl_node_input(mean, 0)->rank;
    return axes.count == 1 && (axes.items[0] == -1 || axes.items[0] == rank - 1) ? mean : NULL;
}

/* d / sqrt(mean(d ^ 2) + epsilon), where d = x - mean(x). */
bool acl_recognise_layer_norm(acl_editor *editor, acl_node *node)
{
    acl_node *root = is_plain(node, &acl_op_div) ? source(editor, node, 1, &acl_op_sqrt) : NULL;
    acl_node *sum = source(editor, root, 0, &acl_op_add);
    acl_node *variance = row_mean(editor, sum, 0);
    acl_node *square = source(editor, variance, 0, &acl_op_pow);
    if (!square || scalar(square, 1) != 2 || !(scalar(sum, 1) > 0))
        return false;
    const acl_value *centred = acl_node_value(node, 0);
    acl_node *difference = centred->producer;
    acl_node *mean = is_plain(difference, &acl_op_sub) ? row_mean(editor, difference, 1) : NULL;
    if (!mean || acl_node_value(square, 0) != centred || acl_editor_readers(editor, centred) != 2 ||
        acl_node_value(mean, 0) != acl_node_value(difference, 0) || difference->pin || node->pin ||
        acl_desc_count(&centred->desc) == 0)
        return false;

    double epsilon = scalar(sum, 1);
    acl_node *norm =
        collapse(editor, node, (acl_node *[]){root, sum, variance, square, difference, mean, NULL},
                 &acl_op_layer_norm, acl_node_value(mean, 0));
    acl_node_set_float(norm, "epsilon", epsilon);
    acl_editor_check(editor, norm);
    return true;
}

/* A vector that multiplies a layer norm without a weight, or is added to one without a bias. */
bool acl_fuse_affine(acl_editor *editor, acl_node *node)
{
    size_t slot = is_plain(node, &acl_op_mul) ? 1 : is_plain(node, &acl_op_add) ? 2 : 0;
    for (size_t side = 0; side < 2 && slot; side++) {
        acl_node *norm = source(editor, node, side, &acl_op_layer_norm);
        acl_value *vector = acl_node_value(node, 1 - side);
        if (!norm || acl_node_value(norm, slot) || acl_node_value(norm, 2))
            continue;
        const acl_desc *x = acl_node_input(norm, 0);
        if (vector->desc.rank != 1 || vector->desc.shape[0] != x->shape[x->rank - 1])
            continue;
        acl_editor_set_operand(editor, norm, slot, vector);
        acl_node_set_flag(norm, "affine", true);
        acl_node_set_flag(norm, "bias", true);
        acl_editor_absorb(editor, norm, node);
        acl_editor_check(editor, norm);
        return true;
    }
    return false;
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
    const acl_desc *x = acl_node_input(split, 0), *parted = acl_node_output(split, 0);
    const acl_transpose_params *transpose = swap->params;
    if (x->rank < 3 || parted->rank < 3 || !acl_same_shape(x, acl_node_output(node, 0)) ||
        x->quant.count > 1 || acl_desc_count(x) == 0 || parted->shape[0] != x->shape[0] ||
        parted->shape[1] * parted->shape[2] != x->shape[1] || parted->shape[1] > INT32_MAX)
        return false;
    for (int axis = 0; axis < parted->rank; axis++)
        if (transpose->perm[axis] != (axis == 1 || axis == 2 ? 3 - axis : axis))
            return false;
    acl_node *shuffle = collapse(editor, node, (acl_node *[]){swap, split, NULL},
                                 &acl_op_channel_shuffle, acl_node_value(split, 0));
    acl_node_set_int(shuffle, "groups", parted->shape[1]);
    acl_editor_check(editor, shuffle);
    return true;
}
