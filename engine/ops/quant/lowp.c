/* The low-precision GEMM: which types go together, its output stages, and its reference code. */

#include "ops/quant/lowp.h"

#include <inttypes.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/math/matmul.h"
#include "ops/nn/conv.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

/* ---- Validation and inference ---------------------------------------------------------------- */

enum { A = ACL_LOWP_A, B = ACL_LOWP_B, BIAS = ACL_LOWP_BIAS, ADDEND = ACL_LOWP_ADDEND };

static bool is_byte(acl_type type)
{
    return type == ACL_U8 || type == ACL_I8;
}

bool acl_is_symmetric(const acl_desc *desc)
{
    for (size_t i = 0; i < desc->quant.count; i++)
        if (desc->quant.zero_points[i] != 0)
            return false;
    return desc->type == ACL_I8 || desc->type == ACL_I16;
}

static bool has_scale(const acl_node *node)
{
    return acl_node_value(node, ACL_LOWP_SCALE);
}

acl_lowp_stage acl_lowp_stage_of(const acl_node *node)
{
    if (has_scale(node))
        return ACL_LOWP_DEQUANTISE;
    if (!node->out || !(node->out->has_type || acl_is_quantised(&node->out->desc)))
        return ACL_LOWP_SUMS;
    if (acl_type_is_float(node->out->desc.type))
        return ACL_LOWP_DEQUANTISE;
    return node->out->desc.type == ACL_I32 ? ACL_LOWP_SUMS : ACL_LOWP_REQUANTISE;
}

static acl_type result_type(const acl_node *node)
{
    if (has_scale(node))
        return ACL_F32;
    return acl_lowp_stage_of(node) == ACL_LOWP_SUMS ? ACL_I32 : node->out->desc.type;
}

static bool validate_factors(const acl_node *node, acl_report *report)
{
    const acl_desc *a = acl_node_input(node, A), *b = acl_node_input(node, B);
    if (acl_type_is_float(b->type))
        return acl_reject_operand(report, node, B,
                                  "%s holds floats, but %s holds integers; quantise the one or "
                                  "dequantize the other",
                                  acl_operand_phrase(node, B).text,
                                  acl_operand_phrase(node, A).text);
    if (!acl_require_one_scale(node, A, report) || !acl_require_narrow_out(node, report))
        return false;
    if (!is_byte(a->type) && !(acl_is_quantised(a) && acl_is_symmetric(a)))
        return acl_reject_operand(report, node, A,
                                  "%s must be u8, i8, or i16 with a scale and a zero point of 0",
                                  acl_operand_phrase(node, A).text);
    if (is_byte(a->type) && !is_byte(b->type))
        return acl_reject_operand(report, node, B, "%s must be u8 or i8, since %s has 8 bits",
                                  acl_operand_phrase(node, B).text,
                                  acl_operand_phrase(node, A).text);
    if (!is_byte(a->type) && !(acl_is_quantised(b) && acl_is_symmetric(b)))
        return acl_reject_operand(report, node, B,
                                  "%s must be i8 or i16 with a scale and a zero point of 0, since "
                                  "%s has 16 bits",
                                  acl_operand_phrase(node, B).text,
                                  acl_operand_phrase(node, A).text);
    return true;
}

static bool validate_scales(const acl_node *node, int column_axis, const char *noun,
                            acl_report *report)
{
    const acl_quantisation *quant = &acl_node_input(node, B)->quant;
    if (quant->count > 1 && quant->axis != column_axis)
        return acl_reject_operand(
            report, node, B, "%s has scales along axis %d, but may have only one%s",
            acl_operand_phrase(node, B).text, quant->axis,
            column_axis < 0
                ? ""
                : acl_phrase_of(", or one for each %s (axis %d)", noun, column_axis).text);
    for (size_t i = A; i <= B && acl_lowp_stage_of(node) != ACL_LOWP_SUMS && !has_scale(node); i++)
        if (!acl_is_quantised(acl_node_input(node, i)))
            return acl_reject_operand(
                report, node, i, "%s has no scale, so the result can only be i32, not %s",
                acl_operand_phrase(node, i).text, acl_type_name(result_type(node)));
    return true;
}

static bool validate_scale_operand(const acl_node *node, int64_t columns, acl_report *report)
{
    const acl_desc *scale = acl_node_input(node, ACL_LOWP_SCALE);
    if (!scale)
        return true;
    for (size_t i = A; i <= B; i++)
        if (acl_is_quantised(acl_node_input(node, i)))
            return acl_reject_operand(report, node, ACL_LOWP_SCALE,
                                      "%s has a scale of its own, so `scale` must not give another",
                                      acl_operand_phrase(node, i).text);
    return acl_lowp_is_row(scale, 1) || acl_lowp_is_row(scale, columns) ||
           acl_reject_operand(report, node, ACL_LOWP_SCALE,
                              "%s must have 1 element, or %" PRId64 " along its last axis",
                              acl_operand_phrase(node, ACL_LOWP_SCALE).text, columns);
}

static bool validate_zero_point(const acl_node *node, size_t operand, size_t owner, int64_t most,
                                acl_report *report)
{
    const acl_desc *zero_point = acl_node_input(node, operand);
    if (!zero_point)
        return true;
    if (acl_is_quantised(acl_node_input(node, owner)))
        return acl_reject_operand(
            report, node, operand, "%s has a zero point of its own, so `%s` must not give another",
            acl_operand_phrase(node, owner).text, node->op->operands[operand].name);
    if (acl_desc_count(zero_point) != 1 && acl_desc_count(zero_point) != most)
        return acl_reject_operand(report, node, operand, "%s must have 1 element%s",
                                  acl_operand_phrase(node, operand).text,
                                  most == 1 ? "" : acl_phrase_of(", or %" PRId64, most).text);
    return acl_require_same_type(node, operand, owner, report);
}

static bool validate_result(const acl_node *node, acl_report *report)
{
    const acl_type type = result_type(node);
    if (acl_lowp_stage_of(node) != ACL_LOWP_REQUANTISE)
        return true;
    if (is_byte(acl_node_input(node, A)->type) ? !is_byte(type) : type != ACL_I16)
        return acl_reject(report, node, "out", "the result can be i32, %s, f32 or f16, but not %s",
                          is_byte(acl_node_input(node, A)->type) ? "u8, i8" : "i16",
                          acl_type_name(type));
    return acl_choose_encoding(node, NULL, &(acl_desc){0}, report);
}

static bool validate_bias(const acl_node *node, acl_report *report)
{
    const acl_desc *bias = acl_node_input(node, BIAS);
    if (!bias)
        return true;
    const acl_type type = result_type(node);
    if (type == ACL_I32 || type == ACL_F16)
        return acl_reject_operand(report, node, BIAS,
                                  "a bias needs a quantised or f32 result, but the result is %s; "
                                  "choose one with `out`, as in `out: {type: i8, scale: 0.05}`",
                                  acl_type_name(type));
    const bool is_wide = !is_byte(acl_node_input(node, A)->type);
    const unsigned allowed = type == ACL_F32 ? ACL_TYPE_BIT(ACL_F32)
                             : is_wide       ? ACL_INDEX_TYPES
                                             : ACL_TYPE_BIT(ACL_I32);
    if (acl_desc_is(bias, allowed))
        return true;
    return acl_reject_operand(
        report, node, BIAS, "the result is %s, so the bias %s must be %s%s", acl_type_name(type),
        acl_operand_phrase(node, BIAS).text, acl_types_phrase(allowed).text,
        type == ACL_F32 ? "" : " with no scale: it counts in the product of the operands' scales");
}

static bool validate_addend(const acl_node *node, acl_report *report)
{
    const acl_desc *addend = acl_node_input(node, ADDEND);
    if (!addend)
        return true;
    const char *key = node->op->operands[ADDEND].name;
    if (result_type(node) != ACL_I32 && !has_scale(node))
        return acl_reject_operand(report, node, ADDEND,
                                  "`%s` needs an i32 result, but `out` says %s; add it in a node "
                                  "of its own",
                                  key, acl_type_name(result_type(node)));
    return acl_desc_is(addend, ACL_TYPE_BIT(result_type(node))) ||
           acl_reject_operand(report, node, ADDEND, "`%s` must be %s with no scale, but is %s", key,
                              acl_type_name(result_type(node)),
                              acl_operand_phrase(node, ADDEND).text);
}

static acl_activation activation_of(const acl_node *node)
{
    return acl_op_attribute(node->op, "activation") >= 0 ? acl_node_activation(node)
                                                         : acl_activation_of(ACL_ACTIVATION_NONE);
}

static bool validate_activation(const acl_node *node, acl_report *report)
{
    if (activation_of(node).kind == ACL_ACTIVATION_NONE || has_scale(node))
        return true;
    if (result_type(node) == ACL_I32)
        return acl_reject(report, node, "activation",
                          "an activation needs a quantised or float result, but the result is i32; "
                          "choose one with `out`");
    return acl_require_clamp(node, report);
}

bool acl_lowp_validate(const acl_node *node, int column_axis, int64_t columns, const char *noun,
                       acl_report *report)
{
    return validate_factors(node, report) && validate_result(node, report) &&
           validate_scales(node, column_axis, noun, report) &&
           validate_scale_operand(node, columns, report) &&
           validate_zero_point(node, ACL_LOWP_A_ZERO_POINT, A, 1, report) &&
           validate_zero_point(node, ACL_LOWP_B_ZERO_POINT, B, columns, report) &&
           validate_bias(node, report) &&
           acl_require_vector(node, BIAS, columns, noun, B, report) &&
           validate_addend(node, report) && validate_activation(node, report);
}

/* How far an element of a factor can be from its zero point. */
static int64_t reach(const acl_node *node, size_t operand, size_t zero_point_operand)
{
    const acl_desc *desc = acl_node_input(node, operand);
    const int64_t lowest = acl_type_lowest(desc->type), highest = acl_type_highest(desc->type);
    if (acl_node_value(node, zero_point_operand))
        return highest - lowest;
    int64_t most = desc->quant.count ? 0 : ACL_MAX(highest, -lowest);
    for (size_t i = 0; i < desc->quant.count; i++) {
        const int64_t zero_point = desc->quant.zero_points[i];
        most = ACL_MAX(most, ACL_MAX(highest - zero_point, zero_point - lowest));
    }
    return most;
}

static void spread_over_columns(const acl_node *node, acl_lowp *lowp, float result_scale)
{
    const acl_quantisation *a = &acl_node_input(node, A)->quant;
    const acl_quantisation *b = &acl_node_input(node, B)->quant;
    int32_t *zero_points = ACL_NEW_ARRAY(node->arena, int32_t, (size_t)lowp->columns);
    float *multipliers = ACL_NEW_ARRAY(node->arena, float, (size_t)lowp->columns);
    lowp->b_is_symmetric = !acl_node_value(node, ACL_LOWP_B_ZERO_POINT);
    for (int64_t j = 0; b->count && j < lowp->columns; j++) {
        const int64_t channel = b->count > 1 ? j : 0;
        zero_points[j] = b->zero_points[channel];
        lowp->b_is_symmetric &= zero_points[j] == 0;
        if (a->count)
            multipliers[j] = acl_multiplier(a->scales[0] * b->scales[channel], result_scale);
    }
    lowp->b_zero_points = zero_points;
    lowp->multipliers = multipliers;
}

const acl_lowp *acl_lowp_infer(acl_node *node, int64_t depth, int64_t columns, acl_desc *result,
                               acl_report *report)
{
    if (columns > ACL_LOWP_MAX_COLUMNS || depth > INT32_MAX) {
        acl_reject(report, node, NULL,
                   "it has %" PRId64 " columns of depth %" PRId64 "; the limits are %d and %d",
                   columns, depth, ACL_LOWP_MAX_COLUMNS, INT32_MAX);
        return NULL;
    }
    const acl_desc *a = acl_node_input(node, A);
    const acl_activation activation = activation_of(node);
    const acl_activation clamp =
        acl_activation_is_clamp(activation) ? activation : acl_activation_of(ACL_ACTIVATION_NONE);
    acl_lowp lowp = {
        .stage = acl_lowp_stage_of(node),
        .depth = depth,
        .columns = columns,
        .a_zero_point = a->quant.count ? a->quant.zero_points[0] : 0,
        .activation = activation,
        .low = clamp.alpha,
        .high = clamp.beta,
        .largest_sum =
            depth * reach(node, A, ACL_LOWP_A_ZERO_POINT) * reach(node, B, ACL_LOWP_B_ZERO_POINT),
    };
    result->type = result_type(node);
    result->quant = (acl_quantisation){0};
    if (lowp.stage == ACL_LOWP_REQUANTISE) {
        result->quant = node->out->desc.quant;
        lowp.rounding = acl_rounding_of(result, clamp);
    }
    spread_over_columns(node, &lowp, result->quant.count ? result->quant.scales[0] : 1);
    return acl_duplicate(node->arena, &lowp, 1, sizeof lowp);
}

/* ---- Reference code -------------------------------------------------------------------------- */

const acl_lowp *acl_node_lowp(const acl_node *node)
{
    if (node->op == &acl_op_conv)
        return ((const acl_conv_params *)node->params)->lowp;
    if (node->op == &acl_op_fully_connected)
        return ((const acl_fully_connected_params *)node->params)->lowp;
    if (node->op == &acl_op_matmul || node->op == &acl_op_gemm_lowp)
        return ((const acl_matmul_params *)node->params)->lowp;
    return NULL;
}

/* An element of an operand that is an integer tensor; 0 if it is absent. */
static int64_t element_of(const acl_node *node, const acl_data *data, size_t operand, int64_t index)
{
    const acl_desc *desc = acl_node_input(node, operand);
    return desc ? acl_load_integer(desc->type, data->inputs[operand], index) : 0;
}

int32_t acl_lowp_load(const acl_node *node, const acl_data *data, int64_t index)
{
    return (int32_t)(element_of(node, data, ACL_LOWP_A, index) - acl_node_lowp(node)->a_zero_point -
                     element_of(node, data, ACL_LOWP_A_ZERO_POINT, 0));
}

int64_t acl_lowp_dot(const acl_node *node, const acl_data *data, const int32_t *a, int64_t column,
                     int64_t first, int64_t step)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *given = acl_node_input(node, ACL_LOWP_B_ZERO_POINT);
    const int64_t zero_point = given ? element_of(node, data, ACL_LOWP_B_ZERO_POINT,
                                                  acl_desc_count(given) > 1 ? column : 0)
                                     : lowp->b_zero_points[column];
    const acl_type type = acl_node_input(node, ACL_LOWP_B)->type;
    const void *b = data->inputs[ACL_LOWP_B];
    int64_t sum = 0;
    for (int64_t k = 0, at = first; k < lowp->depth; k++, at += step) {
        const int32_t stored = type == ACL_I8   ? ((const int8_t *)b)[at]
                               : type == ACL_U8 ? ((const uint8_t *)b)[at]
                                                : ((const int16_t *)b)[at];
        sum += a[k] * (stored - zero_point);
    }
    return sum;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void acl_lowp_finish(const acl_node *node, const acl_data *data, int64_t column, int64_t index,
                     int64_t sum)
{
    const acl_lowp *lowp = acl_node_lowp(node);
    const acl_desc *result = acl_node_output(node, 0);
    if (lowp->stage == ACL_LOWP_SUMS) {
        sum += element_of(node, data, ACL_LOWP_ADDEND, index);
        acl_store_integer(ACL_I32, data->outputs[0], index, sum);
    } else if (lowp->stage == ACL_LOWP_REQUANTISE) {
        sum = wrapping_sum(sum, element_of(node, data, ACL_LOWP_BIAS, column));
        const float steps = (float)sum * lowp->multipliers[column];
        acl_store_integer(result->type, data->outputs[0], index,
                          acl_round_steps(lowp->rounding, steps));
    } else {
        const acl_desc *scale = acl_node_input(node, ACL_LOWP_SCALE);
        const float *multipliers = scale ? data->inputs[ACL_LOWP_SCALE] : lowp->multipliers;
        float real = (float)sum * multipliers[scale && acl_desc_count(scale) == 1 ? 0 : column];
        if (acl_node_value(node, ACL_LOWP_BIAS))
            real += ((const float *)data->inputs[ACL_LOWP_BIAS])[column];
        if (acl_node_value(node, ACL_LOWP_ADDEND))
            real += ((const float *)data->inputs[ACL_LOWP_ADDEND])[index];
        acl_store(result, data->outputs[0], index, acl_activate(lowp->activation, real));
    }
}
