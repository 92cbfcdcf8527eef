/* Batch normalisation with the statistics that training left: a scale and a shift per channel. */

#include "ops/nn/norm.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/common/window.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT,
     "A batch, channels and any further axes. A vector has one channel."},
    {"weight", ACL_FLOAT_TYPES, ACL_WEIGHT, "The scale of each channel."},
    {"bias", ACL_FLOAT_TYPES, ACL_WEIGHT, "The shift of each channel."},
    {"running_mean", ACL_FLOAT_TYPES, ACL_WEIGHT, "The mean of each channel."},
    {"running_var", ACL_FLOAT_TYPES, ACL_WEIGHT, "The variance of each channel."},
    {0},
};

static const acl_attribute attributes[] = {
    {"epsilon", ACL_FLOAT, ACL_NOT_NEGATIVE, "1e-5", "Added to the variance."},
    ACL_LAYOUT_ATTRIBUTE,
    ACL_ACTIVATION_ATTRIBUTES,
    {0},
};

static acl_batch_norm_params params_of(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, ACL_NORM_X);
    int axis = x->rank == 1 ? 1 : acl_node_channel_axis(node);
    return (acl_batch_norm_params){
        .outer = acl_desc_span(x, 0, axis),
        .channels = x->rank == 1 ? 1 : x->shape[axis],
        .inner = x->rank == 1 ? 1 : acl_desc_span(x, axis + 1, x->rank),
        .channel_axis = axis,
        .epsilon = acl_node_real(node, acl_node_float(node, "epsilon")),
    };
}

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    (void)operand;
    if (!acl_require_rank(node, ACL_NORM_X, 1, ACL_MAX_RANK, report))
        return ACL_CANNOT_IMPLY;
    acl_type type = acl_node_input(node, ACL_NORM_X)->type;
    *desc = (acl_desc){.type = type, .rank = 1, .shape = {params_of(node).channels}};
    return ACL_IMPLIED;
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, ACL_NORM_X, 1, ACL_MAX_RANK, report))
        return false;
    int64_t channels = params_of(node).channels;
    for (size_t operand = ACL_NORM_WEIGHT; operand <= ACL_NORM_VARIANCE; operand++)
        if (!acl_require_vector(node, operand, channels, "channel", ACL_NORM_X, report))
            return false;
    return acl_activation_validate(node, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_batch_norm_params params = params_of(node);
    params.activation = acl_node_activation(node);
    ACL_SET_PARAMS(node, params);
    return acl_infer_same(node, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_batch_norm_params *params = node->params;
    for (int64_t run = 0; run < params->outer * params->channels; run++) {
        int64_t channel = run % params->channels;
        double deviation =
            sqrt(acl_load_operand(node, data, ACL_NORM_VARIANCE, channel, 0) + params->epsilon);
        double scale = acl_load_operand(node, data, ACL_NORM_WEIGHT, channel, 0) / deviation;
        double mean = acl_load_operand(node, data, ACL_NORM_MEAN, channel, 0);
        double bias = acl_load_operand(node, data, ACL_NORM_BIAS, channel, 0);
        for (int64_t i = run * params->inner; i < (run + 1) * params->inner; i++)
            acl_store(acl_node_output(node, 0), data->outputs[0], i,
                      acl_activate(params->activation,
                                   (acl_load_operand(node, data, ACL_NORM_X, i, 0) - mean) * scale +
                                       bias));
    }
}

const acl_op acl_op_batch_norm = {
    .name = "batch_norm",
    .doc = "(x - running_mean) / sqrt(running_var + epsilon) * weight + bias, in each channel.",
    .operands = operands,
    .attributes = attributes,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_spatial,
};
