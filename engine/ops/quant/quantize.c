/* The operators that convert between real numbers and the integers that stand for them. */

#include "ops/quant/quantize.h"

#include "base/element.h"
#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

enum { X = ACL_QUANTIZE_X, SCALE = ACL_QUANTIZE_SCALE, ZERO_POINT = ACL_QUANTIZE_ZERO_POINT };

#define STORED_TYPES (ACL_INTEGER_TYPES & ~ACL_TYPE_BIT(ACL_I64))

/* clang-format off */
#define SCALE_OPERANDS                                                                             \
    {"scale", ACL_NARROW_FLOAT_TYPES, ACL_OPTIONAL,                                                       \
     "For plain integers: one scale, one for each index of `axis`, or one for each block."},       \
    {"zero_point", STORED_TYPES, ACL_OPTIONAL, "One for each scale, of the integers' type."}
/* clang-format on */

static const acl_operand quantize_operands[] = {
    {"x", ACL_NARROW_FLOAT_TYPES, ACL_LAID_OUT, "Of any shape."},
    SCALE_OPERANDS,
    {0},
};

static const acl_operand dequantize_operands[] = {
    {"x", ACL_QUANTISED_TYPES | STORED_TYPES, ACL_LAID_OUT,
     "Quantised; or plain integers, if `scale` is given."},
    SCALE_OPERANDS,
    {0},
};

static const acl_operand requantize_operands[] = {
    {"x", ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "1", "The axis along which the operand `scale` runs, if it has several."},
    {"block_size", ACL_INT, ACL_NOT_NEGATIVE, "0",
     "If not 0, `scale` has the shape of x, with one index for this many along `axis`."},
    {0},
};

int64_t acl_quantize(float x, float scale, int64_t zero_point, acl_type type)
{
    const float steps = x / scale;
    const double moved = (isnan(steps) ? 0 : (double)rintf(steps)) + (double)zero_point;
    return (int64_t)acl_clamp(moved, (double)acl_type_lowest(type), (double)acl_type_highest(type));
}

static acl_quantize_params along(const acl_desc *desc, int axis, int64_t block)
{
    return (acl_quantize_params){acl_desc_span(desc, 0, axis), desc->shape[axis],
                                 acl_desc_span(desc, axis + 1, desc->rank), block};
}

static acl_quantize_params under_one_scale(const acl_desc *desc)
{
    return (acl_quantize_params){1, 1, acl_desc_count(desc)};
}

acl_quantize_params acl_scales_of(const acl_desc *quantised)
{
    return quantised->quant.count > 1 ? along(quantised, quantised->quant.axis, 0)
                                      : under_one_scale(quantised);
}

static bool has_one_scale(const acl_node *node)
{
    return acl_desc_count(acl_node_input(node, SCALE)) == 1;
}

static bool validate_scale_shape(const acl_node *node, acl_report *report)
{
    if (has_one_scale(node))
        return true;
    if (!acl_require_axis(node, report))
        return false;
    const int axis = acl_node_axis(node);
    const int64_t block = acl_node_int(node, "block_size");
    acl_desc wanted = *acl_node_input(node, X);
    if (block > 0)
        wanted.shape[axis] = acl_divide_up(wanted.shape[axis], block);
    else
        wanted = (acl_desc){.rank = 1, .shape = {wanted.shape[axis]}};
    if (acl_same_shape(&wanted, acl_node_input(node, SCALE)))
        return true;
    return acl_reject_operand(report, node, SCALE,
                              "the scales %s must be one number, or have the shape %s for axis %d "
                              "of %s",
                              acl_operand_phrase(node, SCALE).text,
                              acl_phrase_ints(wanted.shape, (size_t)wanted.rank).text, axis,
                              acl_operand_phrase(node, X).text);
}

static bool validate_scale_operands(const acl_node *node, acl_report *report)
{
    const acl_desc *scale = acl_node_input(node, SCALE);
    const acl_desc *zero_point = acl_node_input(node, ZERO_POINT);
    if (!scale)
        return !zero_point || acl_reject_operand(report, node, ZERO_POINT,
                                                 "a zero point needs a scale before it in `in`");
    if (zero_point && acl_desc_count(zero_point) != acl_desc_count(scale))
        return acl_reject_operand(
            report, node, ZERO_POINT, "%s must have a zero point for each of the scales %s",
            acl_operand_phrase(node, ZERO_POINT).text, acl_operand_phrase(node, SCALE).text);
    return validate_scale_shape(node, report);
}

static void set_params(acl_node *node, const acl_desc *integers)
{
    acl_quantize_params params = acl_scales_of(integers);
    if (acl_node_value(node, SCALE) && !has_one_scale(node))
        params = along(integers, acl_node_axis(node), acl_node_int(node, "block_size"));
    ACL_SET_PARAMS(node, params);
}

/* Gives the result, which has its shape, the type and any scales of `out`. */
static bool take_out_encoding(acl_node *node, acl_report *report)
{
    acl_desc *result = acl_node_output(node, 0);
    const acl_quantisation *quant = &node->out->desc.quant;
    if (quant->count > 1 && (quant->axis < 0 || quant->axis >= result->rank ||
                             result->shape[quant->axis] != (int64_t)quant->count))
        return acl_reject(report, node, "out", "`out` has %zu scales for axis %d of %s",
                          quant->count, quant->axis, acl_operand_phrase(node, X).text);
    result->type = node->out->desc.type;
    result->quant = *quant;
    return true;
}

static bool infer_from_out(acl_node *node, acl_report *report)
{
    acl_desc *result = acl_node_output(node, 0);
    *result = *acl_node_input(node, X);
    if (!node->out || !acl_is_quantised(&node->out->desc))
        return acl_choose_encoding(node, NULL, result, report); /* which asks for one */
    if (node->out->desc.type == ACL_I64)
        return acl_reject(report, node, "out", "a quantised result has at most 32 bits, not i64");
    return take_out_encoding(node, report);
}

static bool infer_quantize(acl_node *node, acl_report *report)
{
    acl_desc *result = acl_node_output(node, 0);
    if (acl_node_value(node, SCALE)) {
        const acl_desc *zero_point = acl_node_input(node, ZERO_POINT);
        const bool out_chooses =
            node->out && node->out->has_type && (ACL_TYPE_BIT(node->out->desc.type) & STORED_TYPES);
        *result = *acl_node_input(node, X);
        result->type = zero_point ? zero_point->type : out_chooses ? node->out->desc.type : ACL_U8;
    } else if (!infer_from_out(node, report)) {
        return false;
    }
    set_params(node, result);
    return true;
}

static bool validate_integers(const acl_node *node, acl_report *report)
{
    return acl_node_input(node, X)->type != ACL_I64 ||
           acl_reject_operand(report, node, X, "%s must have at most 32 bits",
                              acl_operand_phrase(node, X).text);
}

static bool validate_dequantize(const acl_node *node, acl_report *report)
{
    const bool is_quantised = acl_is_quantised(acl_node_input(node, X));
    if (is_quantised && acl_node_value(node, SCALE))
        return acl_reject_operand(report, node, SCALE,
                                  "%s has a scale of its own, so `in` must not give another",
                                  acl_operand_phrase(node, X).text);
    if (!is_quantised && !acl_node_value(node, SCALE))
        return acl_reject_operand(report, node, X,
                                  "%s has no scale; declare one with it, or write "
                                  "`in: [x, scale, zero_point]`",
                                  acl_operand_phrase(node, X).text);
    return acl_require_narrow_out(node, report) && validate_integers(node, report) &&
           validate_scale_operands(node, report) &&
           acl_require_same_type(node, ZERO_POINT, X, report);
}

static bool infer_dequantize(acl_node *node, acl_report *report)
{
    (void)report;
    const acl_desc *x = acl_node_input(node, X), *scale = acl_node_input(node, SCALE);
    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    result->quant = (acl_quantisation){0};
    result->type = scale ? scale->type : ACL_F32;
    if (node->out && node->out->has_type && acl_type_is_float(node->out->desc.type))
        result->type = node->out->desc.type;
    set_params(node, x);
    return true;
}

typedef struct encoding {
    float scale;
    int64_t zero_point;
} encoding;

static encoding encoding_at(const acl_node *node, const acl_data *data, const acl_desc *integers,
                            const acl_quantize_params *params, int64_t element)
{
    const int64_t index = acl_scale_index(params, element);
    if (acl_is_quantised(integers))
        return (encoding){integers->quant.scales[index], integers->quant.zero_points[index]};
    const void *zero_points = data->inputs[ZERO_POINT];
    return (encoding){(float)acl_load(acl_node_input(node, SCALE), data->inputs[SCALE], index),
                      zero_points ? acl_load_integer(integers->type, zero_points, index) : 0};
}

/* Each of the three reads a real number and writes it. */
static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc *x = acl_node_input(node, X), *y = acl_node_output(node, 0);
    const acl_quantize_params *params = node->params;
    const acl_quantize_params from = params ? *params : acl_scales_of(x);
    const acl_quantize_params to = params ? *params : acl_scales_of(y);
    for (int64_t i = 0, count = acl_desc_count(x); i < count; i++) {
        float real;
        if (acl_type_is_float(x->type)) {
            real = (float)acl_load(x, data->inputs[X], i);
        } else {
            const encoding own = encoding_at(node, data, x, &from, i);
            real = acl_dequantize(acl_load_integer(x->type, data->inputs[X], i), own.scale,
                                  own.zero_point);
        }
        if (acl_type_is_float(y->type)) {
            acl_store(y, data->outputs[0], i, real);
        } else {
            const encoding own = encoding_at(node, data, y, &to, i);
            acl_store_integer(y->type, data->outputs[0], i,
                              acl_quantize(real, own.scale, own.zero_point, y->type));
        }
    }
}

/* Moves the axis of `out`'s scales along with a transposition. */
static bool permute_out(acl_node *node, const int *perm, int rank)
{
    if (node->out && node->out->desc.quant.count > 1) {
        acl_declaration *out = acl_duplicate(node->arena, node->out, 1, sizeof *out);
        for (int axis = 0; axis < rank; axis++)
            if (perm[axis] == node->out->desc.quant.axis)
                out->desc.quant.axis = axis;
        node->out = out;
    }
    return true;
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    if (acl_node_value(node, SCALE) && !has_one_scale(node))
        return acl_node_int(node, "block_size") == 0 && acl_permute_axis(node, perm, rank);
    return permute_out(node, perm, rank);
}

const acl_op acl_op_quantize = {
    .name = "quantize",
    .doc = "x / scale, rounded with ties to even, plus the zero point, saturated. `out` gives the "
           "type and the scales. Where the scales are an operand, the result is plain integers: of "
           "the zero point's type, or else of `out`'s, or else u8.",
    .operands = quantize_operands,
    .attributes = attributes,
    .flags = ACL_OP_QUANTISED | ACL_OP_KEEPS_VALUES,
    .validate = validate_scale_operands,
    .infer = infer_quantize,
    .reference = reference,
    .permute = permute,
};

const acl_op acl_op_dequantize = {
    .name = "dequantize",
    .doc = "(x - zero point) * scale, in f32; or in f16 if `out` or the operand `scale` is.",
    .operands = dequantize_operands,
    .attributes = attributes,
    .flags = ACL_OP_QUANTISED | ACL_OP_KEEPS_VALUES,
    .validate = validate_dequantize,
    .infer = infer_dequantize,
    .reference = reference,
    .permute = permute,
};

const acl_op acl_op_requantize = {
    .name = "requantize",
    .doc = "x under the type and the scales of `out`: exactly `dequantize` and then `quantize`.",
    .operands = requantize_operands,
    .flags = ACL_OP_QUANTISED | ACL_OP_KEEPS_VALUES,
    .validate = validate_integers,
    .infer = infer_from_out,
    .reference = reference,
    .permute = permute,
};

/* ---- dynamic_quantize: to u8, with a scale that is taken from the data in each run ----------- */

static const acl_operand dynamic_operands[] = {
    {"x", ACL_TYPE_BIT(ACL_F32), 0, "Of any shape."},
    {0},
};

float acl_dynamic_scale(float least, float greatest, int32_t *zero_point)
{
    const float step = (greatest - least) / 255, scale = step > 0 ? step : 1;
    *zero_point = (int32_t)acl_quantize(-least, scale, 0, ACL_U8);
    return scale;
}

static bool infer_dynamic(acl_node *node, acl_report *report)
{
    (void)report;
    acl_desc results[] = {*acl_node_input(node, 0), {.type = ACL_F32}, {.type = ACL_U8}};
    results[ACL_DYNAMIC_Y].type = ACL_U8;
    for (size_t i = 0; i < ACL_MIN(node->outputs.count, ACL_COUNT(results)); i++)
        *acl_node_output(node, i) = results[i];
    return true;
}

static void reference_dynamic(const acl_node *node, const acl_data *data)
{
    const float *x = data->inputs[0];
    const int64_t count = acl_desc_count(acl_node_input(node, 0));
    float least = 0, greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fminf(least, x[i]);
        greatest = fmaxf(greatest, x[i]);
    }
    int32_t zero_point;
    const float scale = acl_dynamic_scale(least, greatest, &zero_point);
    for (int64_t i = 0; i < count; i++)
        acl_store_integer(ACL_U8, data->outputs[ACL_DYNAMIC_Y], i,
                          acl_quantize(x[i], scale, zero_point, ACL_U8));
    if (acl_node_output(node, ACL_DYNAMIC_SCALE))
        *(float *)data->outputs[ACL_DYNAMIC_SCALE] = scale;
    if (acl_node_output(node, ACL_DYNAMIC_ZERO_POINT))
        acl_store_integer(ACL_U8, data->outputs[ACL_DYNAMIC_ZERO_POINT], 0, zero_point);
}

const acl_op acl_op_dynamic_quantize = {
    .name = "dynamic_quantize",
    .doc = "x as plain u8, over the range that holds 0 and all its elements. The second and third "
           "results are the scale and the zero point.",
    .operands = dynamic_operands,
    .results = 3,
    .flags = ACL_OP_QUANTISED,
    .infer = infer_dynamic,
    .reference = reference_dynamic,
};

/* ---- reinterpret: the same stored integers, under another scale or under none ---------------- */

static const acl_operand reinterpret_operands[] = {
    {"x", ACL_INTEGER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static bool validate_reinterpret(const acl_node *node, acl_report *report)
{
    const acl_type type = acl_node_input(node, 0)->type;
    if (node->out && node->out->has_type && node->out->desc.type == type)
        return true;
    return acl_reject(report, node, "out",
                      "it needs `out` with the type of %s, and any scale, as in "
                      "`out: {type: %s, scale: 0.05}`",
                      acl_operand_phrase(node, 0).text, acl_type_name(type));
}

static bool infer_reinterpret(acl_node *node, acl_report *report)
{
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return take_out_encoding(node, report);
}

const acl_op acl_op_reinterpret = {
    .name = "reinterpret",
    .doc = "The same stored integers, under the scale and zero point of `out`; or plain, if it has "
           "none. It moves no data.",
    .operands = reinterpret_operands,
    .flags = ACL_OP_VIEW,
    .validate = validate_reinterpret,
    .infer = infer_reinterpret,
    .reference = acl_view_reference,
    .permute = permute_out,
};
