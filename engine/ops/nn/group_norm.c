/* group_norm and instance_norm: normalisation of groups of channels, in each item of a batch. */

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/common/window.h"
#include "ops/nn/norm.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "A batch, channels and any further axes."},
    {"weight", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL,
     "The scale of each channel, or of each group."},
    {"bias", ACL_FLOAT_TYPES, ACL_WEIGHT | ACL_OPTIONAL, "The shift, shaped likewise."},
    {0},
};

/* instance_norm has all but the first. */
static const acl_attribute attributes[] = {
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

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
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

static bool validate(const acl_node *node, acl_report *report)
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
        if (acl_node_value(node, operand) && !acl_node_flag(node, "affine"))
            return acl_reject(report, node, "affine",
                              "`affine` is false, but %s is given as the %s; remove one of them",
                              acl_operand_phrase(node, operand).text, operands[operand].name);
        if (!acl_require_vector(node, operand, per_group ? groups : channels,
                                per_group ? "group" : "channel", ACL_AFFINE_X, report))
            return false;
    }
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, ACL_AFFINE_X);
    bool channels_last = acl_node_channels_last(node);
    acl_group_norm_params params = {
        .batch = x->shape[0],
        .groups = groups_of(node),
        .group_size = channels_of(node) / groups_of(node),
        .pixels = channels_last ? acl_desc_span(x, 1, x->rank - 1) : acl_desc_span(x, 2, x->rank),
        .channels_last = channels_last,
        .per_group = has_weight_per_group(node),
        .epsilon = (float)acl_node_float(node, "epsilon"),
    };
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *x;
    return true;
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

static double load(const acl_node *node, const acl_data *data, size_t operand, int64_t index)
{
    const acl_desc *desc = acl_node_input(node, operand);
    if (!desc)
        return operand == ACL_AFFINE_WEIGHT ? 1 : 0;
    return acl_load(desc, data->inputs[operand], index);
}

static void normalise_group(const acl_node *node, const acl_data *data, int64_t item, int64_t group)
{
    const acl_group_norm_params *params = node->params;
    int64_t count = params->group_size * params->pixels;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += load(node, data, ACL_AFFINE_X, element_of(params, item, group, i));
    double mean = sum / (double)count;
    for (int64_t i = 0; i < count; i++)
        squares +=
            pow(load(node, data, ACL_AFFINE_X, element_of(params, item, group, i)) - mean, 2);
    double scale = 1 / sqrt(squares / (double)count + params->epsilon);

    for (int64_t i = 0; i < count; i++) {
        int64_t index = element_of(params, item, group, i);
        int64_t entry = params->per_group ? group : group * params->group_size + i / params->pixels;
        double normal = (load(node, data, ACL_AFFINE_X, index) - mean) * scale;
        acl_store(acl_node_output(node, 0), data->outputs[0], index,
                  normal * load(node, data, ACL_AFFINE_WEIGHT, entry) +
                      load(node, data, ACL_AFFINE_BIAS, entry));
    }
}

static void reference(const acl_node *node, const acl_data *data)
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
    .operands = operands,
    .attributes = attributes,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
};

const acl_op acl_op_instance_norm = {
    .name = "instance_norm",
    .doc = "group_norm with each channel in a group of its own.",
    .operands = operands,
    .attributes = attributes + 1,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
};
