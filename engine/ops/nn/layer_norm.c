/* layer_norm and rms_norm: normalisation over the last axes. */

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"

/* clang-format off */
#define SHARED_OPERANDS                                                                            \
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The tensor to normalise."},                              \
    {"weight", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL,                                         \
     "The scale: shaped as the normalised axes, or anything that broadcasts to x."}

#define SHARED_ATTRIBUTES                                                                          \
    {"axis", ACL_INT, 0, "-1", "The first of the axes that are normalised together."},             \
    {"epsilon", ACL_FLOAT, ACL_NOT_NEGATIVE, "1e-5", "Added under the root."},                     \
    {"affine", ACL_FLAG, 0, "true", "Whether it has weights."}
/* clang-format on */

static const acl_operand layer_norm_operands[] = {
    SHARED_OPERANDS,
    {"bias", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL, "The shift, shaped likewise."},
    {0},
};

static const acl_attribute layer_norm_attributes[] = {
    SHARED_ATTRIBUTES,
    {"bias", ACL_FLAG, 0, "true", "Whether there is a bias."},
    {0},
};

static const acl_operand rms_norm_operands[] = {SHARED_OPERANDS, {0}};
static const acl_attribute rms_norm_attributes[] = {SHARED_ATTRIBUTES, {0}};

/* The flag that says that the node has no such weight, or NULL. */
static const char *ruled_out_by(const acl_node *node, size_t operand)
{
    if (!acl_node_flag(node, "affine"))
        return "affine";
    return operand == ACL_AFFINE_BIAS && !acl_node_flag(node, "bias") ? "bias" : NULL;
}

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    if (ruled_out_by(node, operand))
        return ACL_NOT_NEEDED;
    if (!acl_require_axis(node, report))
        return ACL_CANNOT_IMPLY;
    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    *desc = (acl_desc){.type = x->type};
    for (int axis = acl_node_axis(node); axis < x->rank; axis++)
        desc->shape[desc->rank++] = x->shape[axis];
    return ACL_IMPLIED;
}

static bool validate_weight(const acl_node *node, size_t operand, acl_report *report)
{
    const char *name = acl_op_operand(node->op, operand)->name;
    const char *flag = ruled_out_by(node, operand);
    if (flag)
        return acl_reject(report, node, flag,
                          "`%s` is false, but %s is given as the %s; remove one of them", flag,
                          acl_operand_phrase(node, operand).text, name);

    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    acl_desc joint = *x;
    int64_t clash[2];
    if (acl_broadcast_shape(&joint, acl_node_input(node, operand), clash) &&
        acl_same_shape(&joint, x))
        return true;
    int axis = acl_node_axis(node);
    return acl_reject_operand(
        report, node, operand, "`%s` must have shape %s, or broadcast to %s, but is %s", name,
        acl_phrase_ints(x->shape + axis, (size_t)(x->rank - axis)).text,
        acl_operand_phrase(node, ACL_AFFINE_X).text, acl_operand_phrase(node, operand).text);
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_axis(node, report))
        return false;
    for (size_t operand = ACL_AFFINE_WEIGHT; operand <= ACL_AFFINE_BIAS; operand++)
        if (acl_node_value(node, operand) && !validate_weight(node, operand, report))
            return false;
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    const acl_desc *weight = acl_node_input(node, ACL_AFFINE_WEIGHT);
    const acl_desc *bias = acl_node_input(node, ACL_AFFINE_BIAS);
    int axis = acl_node_axis(node);
    acl_layer_norm_params params = {
        .rows = acl_desc_span(x, 0, axis),
        .columns = acl_desc_span(x, axis, x->rank),
        .epsilon = (float)acl_node_float(node, "epsilon"),
        .centres = node->op == &acl_op_layer_norm,
        .walk =
            acl_broadcast_of(x, (const acl_desc *[]){x, weight ? weight : x, bias ? bias : x}, 3),
    };
    ACL_SET_PARAMS(node, params);

    acl_desc statistic = {.type = ACL_F32, .rank = x->rank};
    for (int i = 0; i < x->rank; i++)
        statistic.shape[i] = i < axis ? x->shape[i] : 1;
    for (size_t i = 0; i < node->outputs.count; i++)
        *acl_node_output(node, i) = i == ACL_LAYER_NORM_Y ? *x : statistic;
    return true;
}

/* The element of an operand that meets element `index` of the result. */
static double load(const acl_node *node, const acl_data *data, size_t operand, int64_t index)
{
    const acl_layer_norm_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, operand);
    if (!desc)
        return operand == ACL_AFFINE_WEIGHT ? 1 : 0;
    if (operand != ACL_AFFINE_X)
        index = acl_broadcast_offset(&params->walk, operand, index);
    return acl_load(desc, data->inputs[operand], index);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_layer_norm_params *params = node->params;
    for (int64_t row = 0; row < params->rows; row++) {
        int64_t first = row * params->columns, end = first + params->columns;
        double sum = 0, squares = 0;
        for (int64_t i = first; i < end; i++)
            sum += load(node, data, ACL_AFFINE_X, i);
        double mean = params->centres ? sum / (double)params->columns : 0;
        for (int64_t i = first; i < end; i++)
            squares += pow(load(node, data, ACL_AFFINE_X, i) - mean, 2);
        double scale = 1 / sqrt(squares / (double)params->columns + params->epsilon);

        for (int64_t i = first; i < end; i++) {
            double normal = (load(node, data, ACL_AFFINE_X, i) - mean) * scale;
            acl_store(acl_node_output(node, ACL_LAYER_NORM_Y), data->outputs[ACL_LAYER_NORM_Y], i,
                      normal * load(node, data, ACL_AFFINE_WEIGHT, i) +
                          load(node, data, ACL_AFFINE_BIAS, i));
        }
        for (size_t i = ACL_LAYER_NORM_MEAN; i < node->outputs.count; i++)
            acl_store(acl_node_output(node, i), data->outputs[i], row,
                      i == ACL_LAYER_NORM_MEAN ? mean : scale);
    }
}

/* The rows may come in any order, if the weights do not tell them apart. */
static bool permute(acl_node *node, const int *perm, int rank)
{
    if (rank != acl_node_input(node, ACL_AFFINE_X)->rank)
        return false;
    int first_fixed = acl_node_axis(node);
    for (size_t operand = ACL_AFFINE_WEIGHT; operand <= ACL_AFFINE_BIAS; operand++)
        if (acl_node_value(node, operand))
            first_fixed = ACL_MIN(first_fixed, rank - acl_node_input(node, operand)->rank);
    for (int axis = first_fixed; axis < rank; axis++)
        if (perm[axis] != axis)
            return false;
    return true;
}

const acl_op acl_op_layer_norm = {
    .name = "layer_norm",
    .doc = "(x - mean) / sqrt(variance + epsilon) * weight + bias, over the axes from `axis` on. "
           "Further results are the mean and the inverse of that root, in f32.",
    .operands = layer_norm_operands,
    .attributes = layer_norm_attributes,
    .results = 3,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};

const acl_op acl_op_rms_norm = {
    .name = "rms_norm",
    .doc = "x / sqrt(mean(x * x) + epsilon) * weight, over the axes from `axis` on.",
    .operands = rms_norm_operands,
    .attributes = rms_norm_attributes,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};
