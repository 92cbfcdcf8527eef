/* The dense layer: each unit is a weighted sum along the last axis. */

#include <inttypes.h>

#include "ops/common/rules.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, 0, "[..., inputs]"},
    {"weight", ACL_FLOAT_TYPES | ACL_QUANTISED_TYPES, ACL_WEIGHT,
     "[units, inputs], unless `transposed`."},
    ACL_LOWP_LAYER_OPERANDS,
    {0},
};

static const acl_attribute attributes[] = {
    {"units", ACL_INT, ACL_POSITIVE, NULL,
     "The result's last extent. It follows from weights that are given."},
    {"transposed", ACL_FLAG, 0, "false", "Whether the weights are [inputs, units]."},
    ACL_LAYER_ATTRIBUTES,
    {"arithmetic", ACL_CHOICE, 0, "float",
     "With `int8`, where the weights are a `dequantize` of constants, a back end may round each "
     "block of 16 or 32 floats of x to 8 bits and multiply integers. The reference does not.",
     (const char *const[]){"float", "int8", NULL}},
    {0},
};

static int unit_axis(const acl_node *node)
{
    return acl_node_flag(node, "transposed") ? 1 : 0;
}

static int64_t units_of_weights(const acl_node *node)
{
    return acl_node_input(node, ACL_DENSE_WEIGHT)->shape[unit_axis(node)];
}

static int64_t input_depth(const acl_node *node)
{
    const acl_desc *x = acl_node_input(node, ACL_DENSE_X);
    return x->shape[x->rank - 1];
}

/* A change that would make the input and the weights agree, if one is plain. */
static const char *depth_hint(const acl_node *node, int64_t depth)
{
    const acl_desc *x = acl_node_input(node, ACL_DENSE_X);
    if (*acl_layer_order_hint(node))
        return acl_layer_order_hint(node);
    if (x->rank > 2 && acl_desc_span(x, 1, x->rank) == depth)
        return "; put a `flatten` before it";
    if (units_of_weights(node) == input_depth(node))
        return unit_axis(node) == 0 ? "; did you mean `transposed: true`?"
                                    : "; did you mean `transposed: false`?";
    return "";
}

static bool validate_weights(const acl_node *node, acl_report *report)
{
    const acl_desc *weight = acl_node_input(node, ACL_DENSE_WEIGHT);
    if (weight->rank != 2)
        return acl_reject_operand(report, node, ACL_DENSE_WEIGHT,
                                  "the weights must have rank 2, but %s has rank %d%s",
                                  acl_operand_phrase(node, ACL_DENSE_WEIGHT).text, weight->rank,
                                  acl_layer_order_hint(node));

    int64_t depth = weight->shape[1 - unit_axis(node)];
    if (depth != input_depth(node))
        return acl_reject_operand(
            report, node, ACL_DENSE_WEIGHT,
            "the weights %s take %s, but the last axis of %s has %" PRId64 "%s",
            acl_operand_phrase(node, ACL_DENSE_WEIGHT).text, acl_count_phrase(depth, "input").text,
            acl_operand_phrase(node, ACL_DENSE_X).text, input_depth(node), depth_hint(node, depth));
    if (acl_node_has(node, "units") && acl_node_int(node, "units") != units_of_weights(node))
        return acl_reject(report, node, "units",
                          "`units` is %" PRId64 ", but the weights %s have %" PRId64,
                          acl_node_int(node, "units"),
                          acl_operand_phrase(node, ACL_DENSE_WEIGHT).text, units_of_weights(node));
    return true;
}

static acl_implied imply(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report)
{
    if (!acl_require_rank(node, ACL_DENSE_X, 1, ACL_MAX_RANK, report))
        return ACL_CANNOT_IMPLY;
    if (operand == ACL_DENSE_BIAS)
        return validate_weights(node, report)
                   ? acl_layer_imply_bias(node, units_of_weights(node), desc)
                   : ACL_CANNOT_IMPLY;

    if (!acl_layer_can_imply_weights(node, report))
        return ACL_CANNOT_IMPLY;
    if (!acl_node_has(node, "units")) {
        acl_reject(report, node, NULL, "needs `units`, or its weights as the second entry of `in`");
        return ACL_CANNOT_IMPLY;
    }
    *desc = (acl_desc){.type = acl_node_input(node, ACL_DENSE_X)->type, .rank = 2};
    desc->shape[unit_axis(node)] = acl_node_int(node, "units");
    desc->shape[1 - unit_axis(node)] = input_depth(node);
    return ACL_IMPLIED;
}

static bool validate(const acl_node *node, acl_report *report)
{
    return acl_require_rank(node, ACL_DENSE_X, 1, ACL_MAX_RANK, report) &&
           validate_weights(node, report) &&
           acl_layer_validate(node, unit_axis(node), units_of_weights(node), "unit", report);
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_DENSE_X);
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(acl_node_input(node, ACL_DENSE_WEIGHT), strides);

    acl_fully_connected_params params = {
        .rows = acl_desc_span(x, 0, x->rank - 1),
        .depth = input_depth(node),
        .units = units_of_weights(node),
        .unit_stride = strides[unit_axis(node)],
        .depth_stride = strides[1 - unit_axis(node)],
        .unit_axis = unit_axis(node),
        .activation = acl_node_activation(node),
        .may_quantise_x = acl_node_says(node, "arithmetic", "int8"),
    };

    acl_desc result = *x;
    result.shape[result.rank - 1] = params.units;
    if (acl_layer_is_lowp(node)) {
        params.lowp = acl_lowp_infer(node, params.depth, params.units, &result, report);
        if (!params.lowp)
            return false;
    }
    ACL_SET_PARAMS(node, params);
    return acl_layer_infer(node, &result, params.depth, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_fully_connected_params *params = node->params;
    for (int64_t row = 0; row < params->rows; row++) {
        for (int64_t k = 0; k < params->depth; k++)
            acl_layer_gather(node, data, k, row * params->depth + k);
        for (int64_t unit = 0; unit < params->units; unit++)
            acl_layer_store(node, data, params->activation, unit, row * params->units + unit,
                            unit * params->unit_stride, params->depth_stride);
    }
}

const acl_op acl_op_fully_connected = {
    .name = "fully_connected",
    .doc = "A dense layer on the last axis: activation(x * weight + bias + residual). Quantised "
           "tensors are multiplied as by `gemm_lowp`.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_GEMM | ACL_OP_LAYER,
    .imply = imply,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
