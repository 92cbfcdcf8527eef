/* The normalisations that take their statistics from the tensor itself. */

#include "ops/nn/norm.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/common/window.h"
#include "ops/registry.h"

/* ---- layer_norm and rms_norm: over the last axes --------------------------------------------- */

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

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    if (!acl_node_flag(node, "affine") ||
        (operand == ACL_AFFINE_BIAS && !acl_node_flag(node, "bias")))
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
    if (!acl_require_flag_for(node, operand, "affine", report) ||
        (operand == ACL_AFFINE_BIAS && !acl_require_flag_for(node, operand, "bias", report)))
        return false;
    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    if (acl_broadcasts_to(acl_node_input(node, operand), x))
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
        .epsilon = acl_node_real(node, acl_node_float(node, "epsilon")),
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

/* Stores (x - mean) * scale * weight + bias for element `index`, from those elements of the two. */
static void store_normalised(const acl_node *node, const acl_data *data, int64_t index, double mean,
                             double scale, int64_t weight, int64_t bias)
{
    double normal = (acl_load_operand(node, data, ACL_AFFINE_X, index, 0) - mean) * scale;
    acl_store(acl_node_output(node, 0), data->outputs[0], index,
              normal * acl_load_operand(node, data, ACL_AFFINE_WEIGHT, weight, 1) +
                  acl_load_operand(node, data, ACL_AFFINE_BIAS, bias, 0));
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_layer_norm_params *params = node->params;
    for (int64_t row = 0; row < params->rows; row++) {
        int64_t first = row * params->columns, end = first + params->columns;
        double sum = 0, squares = 0;
        for (int64_t i = first; i < end; i++)
            sum += acl_load_operand(node, data, ACL_AFFINE_X, i, 0);
        double mean = params->centres ? sum / (double)params->columns : 0;
        for (int64_t i = first; i < end; i++)
            squares += pow(acl_load_operand(node, data, ACL_AFFINE_X, i, 0) - mean, 2);
        double scale = 1 / sqrt(squares / (double)params->columns + params->epsilon);

        for (int64_t i = first; i < end; i++)
            store_normalised(node, data, i, mean, scale,
                             acl_broadcast_offset(&params->walk, ACL_AFFINE_WEIGHT, i),
                             acl_broadcast_offset(&params->walk, ACL_AFFINE_BIAS, i));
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

/* ---- group_norm and instance_norm: over groups of channels, in each item of a batch ---------- */

static const acl_operand group_operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels and any further axes."},
    {"weight", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL,
     "The scale of each channel, or of each group."},
    {"bias", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL, "The shift, shaped likewise."},
    {0},
};

/* instance_norm has all but the first. */
static const acl_attribute group_attributes[] = {
    {"groups", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL, "How many groups the channels form."},
    {"epsilon", ACL_FLOAT, ACL_NOT_NEGATIVE, "1e-5", "Added to the variance."},
    {"affine", ACL_FLAG, 0, "true", "Whether it has a weight and a bias."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

static int64_t channels_of(const acl_node *node)
{
    return acl_node_input(node, ACL_AFFINE_X)->shape[acl_node_channel_axis(node)];
}

static int64_t groups_of(const acl_node *node)
{
    return node->op == &acl_op_group_norm ? acl_node_int(node, "groups")
                                          : ACL_MAX(channels_of(node), 1);
}

static bool has_weight_per_group(const acl_node *node)
{
    const acl_desc *weight = acl_node_input(node, ACL_AFFINE_WEIGHT);
    return weight && weight->rank == 1 && weight->shape[0] == groups_of(node);
}

static acl_implied imply_group(const acl_node *node, size_t operand, acl_desc *desc,
                               acl_report *report)
{
    (void)operand;
    if (!acl_node_flag(node, "affine"))
        return ACL_NOT_NEEDED;
    if (!acl_require_rank(node, ACL_AFFINE_X, 2, ACL_MAX_RANK, report))
        return ACL_CANNOT_IMPLY;
    *desc = (acl_desc){
        .type = acl_node_input(node, ACL_AFFINE_X)->type,
        .rank = 1,
        .shape = {has_weight_per_group(node) ? groups_of(node) : channels_of(node)},
    };
    return ACL_IMPLIED;
}

static bool validate_group(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, ACL_AFFINE_X, 2, ACL_MAX_RANK, report))
        return false;
    int64_t channels = channels_of(node), groups = groups_of(node);
    if (channels % groups != 0)
        return acl_reject(report, node, "groups", "%" PRId64 " groups do not divide the %s of %s",
                          groups, acl_count_phrase(channels, "channel").text,
                          acl_operand_phrase(node, ACL_AFFINE_X).text);

    bool per_group = groups != channels && has_weight_per_group(node);
    for (size_t operand = ACL_AFFINE_WEIGHT; operand <= ACL_AFFINE_BIAS; operand++) {
        if (!acl_require_flag_for(node, operand, "affine", report) ||
            !acl_require_vector(node, operand, per_group ? groups : channels,
                                per_group ? "group" : "channel", ACL_AFFINE_X, report))
            return false;
    }
    return true;
}

static bool infer_group(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    bool channels_last = acl_node_channels_last(node);
    acl_group_norm_params params = {
        .batch = x->shape[0],
        .groups = groups_of(node),
        .group_size = channels_of(node) / groups_of(node),
        .pixels = channels_last ? acl_desc_span(x, 1, x->rank - 1) : acl_desc_span(x, 2, x->rank),
        .channels_last = channels_last,
        .per_group = has_weight_per_group(node),
        .epsilon = acl_node_real(node, acl_node_float(node, "epsilon")),
    };
    ACL_SET_PARAMS(node, params);
    return acl_infer_same(node, report);
}

/* The index in the tensor of element i of a group, whose elements count channel by channel. */
static int64_t element_of(const acl_group_norm_params *params, int64_t item, int64_t group,
                          int64_t i)
{
    int64_t channels = params->groups * params->group_size;
    int64_t channel = group * params->group_size + i / params->pixels, pixel = i % params->pixels;
    return params->channels_last ? (item * params->pixels + pixel) * channels + channel
                                 : (item * channels + channel) * params->pixels + pixel;
}

static void normalise_group(const acl_node *node, const acl_data *data, int64_t item, int64_t group)
{
    const acl_group_norm_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, ACL_AFFINE_X);
    const void *x = data->inputs[ACL_AFFINE_X];
    int64_t count = params->group_size * params->pixels;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += acl_load(desc, x, element_of(params, item, group, i));
    double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++)
        squares += pow(acl_load(desc, x, element_of(params, item, group, i)) - mean, 2);
    double scale = 1 / sqrt(squares / (double)count + params->epsilon);

    for (int64_t i = 0; i < count; i++) {
        int64_t entry = params->per_group ? group : group * params->group_size + i / params->pixels;
        store_normalised(node, data, element_of(params, item, group, i), mean, scale, entry, entry);
    }
}

static void reference_group(const acl_node *node, const acl_data *data)
{
    const acl_group_norm_params *params = node->params;
    for (int64_t item = 0; item < params->batch; item++)
        for (int64_t group = 0; group < params->groups; group++)
            normalise_group(node, data, item, group);
}

const acl_op acl_op_group_norm = {
    .name = "group_norm",
    .doc = "(x - mean) / sqrt(variance + epsilon) * weight + bias, with the statistics of each "
           "group of channels in each item of the batch.",
    .operands = group_operands,
    .attributes = group_attributes,
    .imply = imply_group,
    .validate = validate_group,
    .infer = infer_group,
    .reference = reference_group,
    .permute = acl_permute_spatial,
};

const acl_op acl_op_instance_norm = {
    .name = "instance_norm",
    .doc = "group_norm with each channel in a group of its own.",
    .operands = group_operands,
    .attributes = group_attributes + 1,
    .imply = imply_group,
    .validate = validate_group,
    .infer = infer_group,
    .reference = reference_group,
    .permute = acl_permute_spatial,
};

/* ---- lp_norm: each line along an axis, divided by its length --------------------------------- */

static const acl_operand lp_operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The vectors."},
    {0},
};

static const acl_attribute lp_attributes[] = {
    {"axis", ACL_INT, 0, "-1", "The axis along which the vectors lie; -1 is the last."},
    {"p", ACL_INT, 0, "2", "1 for the sum of the magnitudes, or 2 for the Euclidean length."},
    {"epsilon", ACL_FLOAT, ACL_NOT_NEGATIVE, "0", "A norm below this is taken as this."},
    {0},
};

static bool validate_lp(const acl_node *node, acl_report *report)
{
    int64_t p = acl_node_int(node, "p");
    if (p != 1 && p != 2)
        return acl_reject(report, node, "p", "`p` must be 1 or 2, not %" PRId64, p);
    return acl_require_axis(node, report);
}

static bool infer_lp(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_lp_norm_params params = {acl_lines_along(x, acl_node_axis(node)),
                                 (int)acl_node_int(node, "p"),
                                 acl_node_real(node, acl_node_float(node, "epsilon"))};
    ACL_SET_PARAMS(node, params);
    return acl_infer_same(node, report);
}

static void reference_lp(const acl_node *node, const acl_data *data)
{
    const acl_lp_norm_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    int64_t step = params->lines.inner;

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        int64_t first = acl_line_element(&params->lines, line, 0);
        int64_t end = first + params->lines.extent * step;
        double sum = 0;
        for (int64_t i = first; i < end; i += step) {
            double x = acl_load(desc, data->inputs[0], i);
            sum += params->p == 1 ? fabs(x) : x * x;
        }
        double norm = params->p == 1 ? sum : sqrt(sum);
        if (norm < params->epsilon)
            norm = params->epsilon;
        for (int64_t i = first; i < end; i += step)
            acl_store(desc, data->outputs[0], i,
                      norm == 0 ? 0 : acl_load(desc, data->inputs[0], i) / norm);
    }
}

const acl_op acl_op_lp_norm = {
    .name = "lp_norm",
    .doc = "x, divided by its norm along an axis. A vector of zeros stays so.",
    .operands = lp_operands,
    .attributes = lp_attributes,
    .validate = validate_lp,
    .infer = infer_lp,
    .reference = reference_lp,
    .permute = acl_permute_axis,
};

/* ---- lrn: local response normalisation, across neighbouring channels ------------------------- */

static const acl_operand lrn_operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels and any further axes."},
    {0},
};

static const acl_attribute lrn_attributes[] = {
    {"size", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL,
     "The channels in the window. If it is even, the odd one comes after."},
    {"alpha", ACL_FLOAT, 0, "1e-4", "The factor of the mean square."},
    {"beta", ACL_FLOAT, 0, "0.75", "The exponent."},
    {"bias", ACL_FLOAT, 0, "1", "Added before the power is taken."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

static bool validate_lrn(const acl_node *node, acl_report *report)
{
    return acl_require_rank(node, 0, 2, ACL_MAX_RANK, report);
}

static bool infer_lrn(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_lines lines = acl_lines_along(x, acl_node_channel_axis(node));
    int64_t size = acl_node_int(node, "size");
    acl_lrn_params params = {
        .lines = lines,
        .before = ACL_MIN((size - 1) / 2, lines.extent),
        .after = ACL_MIN(size / 2, lines.extent),
        .bias = acl_node_real(node, acl_node_float(node, "bias")),
        .scale = acl_node_real(node, acl_node_float(node, "alpha")) / (double)size,
        .beta = acl_node_real(node, acl_node_float(node, "beta")),
    };
    ACL_SET_PARAMS(node, params);
    return acl_infer_same(node, report);
}

static void reference_lrn(const acl_node *node, const acl_data *data)
{
    const acl_lrn_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, 0);
    const void *x = data->inputs[0];
    int64_t channels = params->lines.extent, step = params->lines.inner;

    for (int64_t line = 0; line < acl_line_count(&params->lines); line++) {
        int64_t first = acl_line_element(&params->lines, line, 0);
        for (int64_t channel = 0; channel < channels; channel++) {
            int64_t end = ACL_MIN(channel + params->after + 1, channels);
            double squares = 0;
            for (int64_t other = ACL_MAX(channel - params->before, 0); other < end; other++)
                squares += pow(acl_load(desc, x, first + other * step), 2);
            double divisor = pow(params->bias + params->scale * squares, params->beta);
            int64_t i = first + channel * step;
            acl_store(desc, data->outputs[0], i, acl_load(desc, x, i) / divisor);
        }
    }
}

const acl_op acl_op_lrn = {
    .name = "lrn",
    .doc = "x / (bias + alpha / size * s) ^ beta, where s is the sum of the squares in a window of "
           "channels.",
    .operands = lrn_operands,
    .attributes = lrn_attributes,
    .validate = validate_lrn,
    .infer = infer_lrn,
    .reference = reference_lrn,
    .permute = acl_permute_spatial,
    .reads_per_result = acl_reads_whole_operand,
};
