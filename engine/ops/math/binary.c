/* Elementwise operators that broadcast: arithmetic, comparisons, logic, prelu, where. */

#include "ops/math/binary.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

/* ---- Arithmetic on quantised tensors, as binary.h states it ---------------------------------- */

static bool has_quantised_operand(const acl_node *node)
{
    return acl_is_quantised(acl_node_input(node, ACL_BINARY_A)) ||
           acl_is_quantised(acl_node_input(node, ACL_BINARY_B));
}

static bool is_number(const acl_value *value)
{
    return value->kind == ACL_CONSTANT && acl_type_is_float(value->desc.type) &&
           acl_desc_count(&value->desc) == 1;
}

static bool validate_quantised(const acl_node *node, acl_report *report)
{
    for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++) {
        if (!acl_is_quantised(acl_node_input(node, i)) && !is_number(acl_node_value(node, i)))
            return acl_reject_operand(report, node, i,
                                      "%s is quantised, but %s is not; `dequantize` the one, or "
                                      "`quantize` the other",
                                      acl_operand_phrase(node, 1 - i).text,
                                      acl_operand_phrase(node, i).text);
        if (!acl_require_one_scale(node, i, report))
            return false;
    }
    return acl_require_clamp(node, report);
}

static bool infer_quantised(acl_node *node, acl_binary_params *params, acl_report *report)
{
    const acl_desc *a = acl_node_input(node, ACL_BINARY_A), *b = acl_node_input(node, ACL_BINARY_B);
    acl_desc *result = acl_node_output(node, 0);
    if (!acl_choose_encoding(node, acl_is_quantised(a) ? a : b, result, report))
        return false;
    params->has_number = !acl_is_quantised(a) || !acl_is_quantised(b);
    if (params->has_number)
        return true;

    params->rounding = acl_rounding_of(result, params->activation);
    for (size_t i = ACL_BINARY_A; i <= ACL_BINARY_B; i++) {
        params->zero_points[i] = acl_node_input(node, i)->quant.zero_points[0];
        params->multipliers[i] = acl_step_ratio(acl_node_input(node, i), result);
    }
    if (params->kind == ACL_BINARY_MUL)
        params->multipliers[0] =
            acl_multiplier(a->quant.scales[0] * b->quant.scales[0], result->quant.scales[0]);
    return true;
}

static float steps_of(const acl_binary_params *params, float a, float b)
{
    if (params->kind == ACL_BINARY_MUL)
        return a * b * params->multipliers[0];
    const float left = a * params->multipliers[ACL_BINARY_A];
    const float right = b * params->multipliers[ACL_BINARY_B];
    switch (params->kind) {
    case ACL_BINARY_SUB:
        return left - right;
    case ACL_BINARY_MIN:
        return fminf(left, right);
    case ACL_BINARY_MAX:
        return fmaxf(left, right);
    default:
        return left + right;
    }
}

static void reference_quantised(const acl_node *node, const acl_data *data)
{
    const acl_binary_params *params = node->params;
    for (int64_t i = 0; i < params->broadcast.count; i++) {
        float operands[2];
        for (size_t k = ACL_BINARY_A; k <= ACL_BINARY_B; k++)
            operands[k] = (float)acl_load_steps(acl_node_input(node, k), data->inputs[k],
                                                acl_broadcast_offset(&params->broadcast, k, i));
        const float steps = steps_of(params, operands[ACL_BINARY_A], operands[ACL_BINARY_B]);
        acl_store_integer(acl_node_output(node, 0)->type, data->outputs[0], i,
                          acl_round_steps(params->rounding, steps));
    }
}

/* ---- What all share -------------------------------------------------------------------------- */

/* Names the first earlier operand with which `operand` clashes. */
static bool reject_clash(const acl_node *node, size_t operand, acl_report *report)
{
    int64_t clash[2] = {0};
    size_t other = 0;
    for (; other + 1 < operand; other++) {
        acl_desc both = *acl_node_input(node, other);
        if (!acl_broadcast_shape(&both, acl_node_input(node, operand), clash))
            break;
    }
    acl_desc both = *acl_node_input(node, other);
    acl_broadcast_shape(&both, acl_node_input(node, operand), clash);
    return acl_reject_operand(report, node, operand,
                              "%s and %s do not broadcast: lined up from the last axis, "
                              "extents must be equal or 1, but %" PRId64 " meets %" PRId64,
                              acl_operand_phrase(node, other).text,
                              acl_operand_phrase(node, operand).text, clash[0], clash[1]);
}

/* Gives the result `type` and the shape to which all operands broadcast, and finds its walk. */
static bool infer_broadcast(acl_node *node, acl_type type, acl_broadcast *walk, acl_report *report)
{
    const size_t count = acl_op_operand_count(node->op);
    const acl_desc *operands[ACL_BROADCAST_OPERANDS];
    acl_desc result = {.type = type};
    for (size_t i = 0; i < count; i++) {
        int64_t clash[2];
        operands[i] = acl_node_input(node, i);
        if (!acl_broadcast_shape(&result, operands[i], clash))
            return reject_clash(node, i, report);
    }
    if (!acl_require_fits(node, &result, report))
        return false;
    *walk = acl_broadcast_of(&result, operands, count);
    *acl_node_output(node, 0) = result;
    return true;
}

static bool require_one_type(const acl_node *node, acl_report *report)
{
    return acl_require_same_type(node, ACL_BINARY_B, ACL_BINARY_A, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_binary_params params = {
        .kind = *(const acl_binary_kind *)node->op->variant,
        .activation = acl_activation_of(ACL_ACTIVATION_NONE),
    };
    if (params.kind == ACL_BINARY_MOD && acl_node_flag(node, "fmod"))
        params.kind = ACL_BINARY_FMOD;
    if (acl_op_attribute(node->op, "activation") >= 0)
        params.activation = acl_node_activation(node);

    acl_type type =
        acl_binary_compares(params.kind) ? ACL_BOOL : acl_node_input(node, ACL_BINARY_A)->type;
    if (!infer_broadcast(node, type, &params.broadcast, report))
        return false;
    if (has_quantised_operand(node) && !infer_quantised(node, &params, report))
        return false;
    const bool divides = params.kind == ACL_BINARY_DIV || params.kind == ACL_BINARY_MOD ||
                         params.kind == ACL_BINARY_FMOD;
    if (divides && !acl_type_is_float(type))
        acl_node_set_domain(node, &(acl_domain){ACL_BINARY_B, "divisor"});
    ACL_SET_PARAMS(node, params);
    return true;
}

static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

double acl_binary_on_floats(acl_binary_kind kind, double a, double b)
{
    switch (kind) {
    case ACL_BINARY_ADD:
        return a + b;
    case ACL_BINARY_MUL:
        return a * b;
    case ACL_BINARY_SUB:
        return a - b;
    case ACL_BINARY_DIV:
        return a / b;
    case ACL_BINARY_MIN:
        return a < b || isnan(a) ? a : b;
    case ACL_BINARY_MAX:
        return a > b || isnan(a) ? a : b;
    case ACL_BINARY_POW:
        return pow(a, b);
    case ACL_BINARY_PRELU:
        return a < 0 ? a * b : a;
    case ACL_BINARY_MOD:
        return floored_remainder(a, b);
    case ACL_BINARY_FMOD:
        return fmod(a, b);
    case ACL_BINARY_EQUAL:
        return a == b;
    case ACL_BINARY_LESS:
        return a < b;
    case ACL_BINARY_LESS_EQUAL:
        return a <= b;
    case ACL_BINARY_GREATER:
        return a > b;
    case ACL_BINARY_GREATER_EQUAL:
        return a >= b;
    case ACL_BINARY_NOT_EQUAL:
        return a != b;
    case ACL_BINARY_ATAN2:
        return atan2(a, b);
    case ACL_BINARY_SHIFT_LEFT:
    case ACL_BINARY_SHIFT_RIGHT:
    case ACL_BINARY_AND:
    case ACL_BINARY_OR:
    case ACL_BINARY_XOR:
        break; /* these take no floats */
    }
    return NAN;
}

static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* C leaves a divisor of 0 undefined, and one of -1 too where the quotient overflows. */
static int64_t quotient(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? wrapping_product(a, b) : a / b;
}

static int64_t truncated_modulo(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

static int64_t floored_modulo(int64_t a, int64_t b)
{
    int64_t rest = truncated_modulo(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* A negative exponent gives a fraction, which is truncated. */
static int64_t whole_power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    int64_t power = 1;
    for (uint64_t bits = (uint64_t)exponent; bits > 0; bits >>= 1) {
        if (bits & 1)
            power = wrapping_product(power, base);
        base = wrapping_product(base, base);
    }
    return power;
}

int64_t acl_binary_on_integers(acl_binary_kind kind, int64_t a, int64_t b)
{
    switch (kind) {
    case ACL_BINARY_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case ACL_BINARY_MUL:
        return wrapping_product(a, b);
    case ACL_BINARY_SUB:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case ACL_BINARY_DIV:
        return quotient(a, b);
    case ACL_BINARY_MIN:
        return ACL_MIN(a, b);
    case ACL_BINARY_MAX:
        return ACL_MAX(a, b);
    case ACL_BINARY_POW:
        return whole_power(a, b);
    case ACL_BINARY_PRELU:
        return a < 0 ? wrapping_product(a, b) : a;
    case ACL_BINARY_MOD:
        return floored_modulo(a, b);
    case ACL_BINARY_FMOD:
        return truncated_modulo(a, b);
    case ACL_BINARY_EQUAL:
        return a == b;
    case ACL_BINARY_LESS:
        return a < b;
    case ACL_BINARY_LESS_EQUAL:
        return a <= b;
    case ACL_BINARY_GREATER:
        return a > b;
    case ACL_BINARY_GREATER_EQUAL:
        return a >= b;
    case ACL_BINARY_AND:
        return a & b;
    case ACL_BINARY_OR:
        return a | b;
    case ACL_BINARY_XOR:
        return a ^ b;
    case ACL_BINARY_NOT_EQUAL:
        return a != b;
    /* A narrower type is held extended and stored wrapped, so these are right for it too. */
    case ACL_BINARY_SHIFT_LEFT:
        return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
    case ACL_BINARY_SHIFT_RIGHT:
        return a >> ACL_MIN((uint64_t)b, 63);
    case ACL_BINARY_ATAN2:
        break; /* it takes no integers */
    }
    return 0;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_binary_params *params = node->params;
    const acl_desc *a = acl_node_input(node, ACL_BINARY_A), *b = acl_node_input(node, ACL_BINARY_B);
    const acl_desc *result = acl_node_output(node, 0);
    const void *a_data = data->inputs[ACL_BINARY_A], *b_data = data->inputs[ACL_BINARY_B];
    const bool has_floats = acl_type_is_float(a->type) || acl_type_is_float(b->type);
    if (acl_is_quantised(result) && !params->has_number) {
        reference_quantised(node, data);
        return;
    }

    for (int64_t i = 0; i < params->broadcast.count; i++) {
        int64_t in_a = acl_broadcast_offset(&params->broadcast, ACL_BINARY_A, i);
        int64_t in_b = acl_broadcast_offset(&params->broadcast, ACL_BINARY_B, i);
        if (has_floats) {
            double value = acl_binary_on_floats(params->kind, acl_load(a, a_data, in_a),
                                                acl_load(b, b_data, in_b));
            acl_store(result, data->outputs[0], i, acl_activate(params->activation, value));
        } else {
            int64_t value =
                acl_binary_on_integers(params->kind, acl_load_integer(a->type, a_data, in_a),
                                       acl_load_integer(b->type, b_data, in_b));
            acl_store_integer(result->type, data->outputs[0], i, value);
        }
    }
}

/* What follows the text sets further fields of acl_op. */
#define BINARY(word, kind, traits, text, ...)                                                      \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .flags = ACL_OP_ELEMENTWISE | (traits),                                                    \
        .variant = &(const acl_binary_kind){kind},                                                 \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = acl_permute_any,                                                                \
        __VA_ARGS__,                                                                               \
    }

/* ---- Arithmetic ------------------------------------------------------------------------------ */

static const acl_operand operands[] = {
    {"a", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", ACL_NUMBER_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

static const acl_operand scaled_operands[] = {
    {"a", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "Of the same type. The two broadcast as in NumPy. Beside a quantised operand, the other is "
     "quantised in any way, or is one constant float."},
    {0},
};

static const acl_operand pow_operands[] = {
    {"a", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The base. The result has its type."},
    {"b", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The exponent. The two broadcast as in NumPy."},
    {0},
};

static const acl_attribute activation_attributes[] = {ACL_ACTIVATION_ATTRIBUTES, {0}};

static const acl_attribute mod_attributes[] = {
    {"fmod", ACL_FLAG, 0, "false", "Whether the result has the sign of a, as in C, not that of b."},
    {0},
};

static bool validate_arithmetic(const acl_node *node, acl_report *report)
{
    if (has_quantised_operand(node))
        return acl_activation_validate(node, report) && validate_quantised(node, report);
    if (!require_one_type(node, report) || !acl_activation_validate(node, report))
        return false;
    if (acl_node_choice(node, "activation") != ACL_ACTIVATION_NONE &&
        !acl_type_is_float(acl_node_input(node, ACL_BINARY_A)->type))
        return acl_reject(report, node, "activation",
                          "`activation` is for floats, but %s holds integers; "
                          "follow the node with a `relu` or a `clip`",
                          acl_operand_phrase(node, ACL_BINARY_A).text);
    return true;
}

#define ARITHMETIC(word, kind, text)                                                               \
    BINARY(word, kind, ACL_OP_REQUANTISES, text, .operands = scaled_operands,                      \
           .attributes = activation_attributes, .validate = validate_arithmetic)

ARITHMETIC(add, ACL_BINARY_ADD, "a + b. Integers wrap around.");
ARITHMETIC(sub, ACL_BINARY_SUB, "a - b. Integers wrap around.");
ARITHMETIC(mul, ACL_BINARY_MUL, "a * b. Integers wrap around.");
ARITHMETIC(min, ACL_BINARY_MIN, "The smaller of a and b, or NaN if either is.");
ARITHMETIC(max, ACL_BINARY_MAX, "The larger of a and b, or NaN if either is.");

BINARY(div, ACL_BINARY_DIV, 0, "a / b. Integers round towards zero, and a b of 0 is an error.",
       .operands = operands, .attributes = activation_attributes, .validate = validate_arithmetic);
BINARY(pow, ACL_BINARY_POW, 0, "a to the power of b. An integer result is rounded towards zero.",
       .operands = pow_operands);
BINARY(mod, ACL_BINARY_MOD, 0, "The remainder of a / b. For integers, a b of 0 is an error.",
       .operands = operands, .attributes = mod_attributes, .validate = require_one_type);

static const acl_operand atan2_operands[] = {
    {"a", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The ordinate, y."},
    {"b", ACL_FLOAT_TYPES, ACL_LAID_OUT, "The abscissa, x. The two broadcast as in NumPy."},
    {0},
};

BINARY(atan2, ACL_BINARY_ATAN2, 0, "The angle of the point (b, a), from -pi to pi radians.",
       .operands = atan2_operands, .validate = require_one_type);

/* ---- Comparisons and logic ------------------------------------------------------------------- */

#define PLAIN_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))
#define BIT_TYPES (ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

static const acl_operand compared_operands[] = {
    {"a", PLAIN_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", PLAIN_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

static const acl_operand bit_operands[] = {
    {"a", BIT_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", BIT_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

#define COMPARISON(word, kind, text)                                                               \
    BINARY(word, kind, 0, "Whether " text ", as bool. It is false if either is NaN.",              \
           .operands = compared_operands, .validate = require_one_type)

COMPARISON(equal, ACL_BINARY_EQUAL, "a = b");
COMPARISON(less, ACL_BINARY_LESS, "a < b");
COMPARISON(less_equal, ACL_BINARY_LESS_EQUAL, "a <= b");
COMPARISON(greater, ACL_BINARY_GREATER, "a > b");
COMPARISON(greater_equal, ACL_BINARY_GREATER_EQUAL, "a >= b");
BINARY(
    not_equal, ACL_BINARY_NOT_EQUAL, 0,
    "Whether a and b differ, as bool. It is true if either is NaN, so with x as both it finds NaN.",
    .operands = compared_operands, .validate = require_one_type);

#define LOGIC(word, kind, text)                                                                    \
    BINARY(word, kind, 0, text ": of bools, or of each bit of integers.",                          \
           .operands = bit_operands, .validate = require_one_type)

LOGIC(and, ACL_BINARY_AND, "Both a and b");
LOGIC(or, ACL_BINARY_OR, "Either a or b, or both");
LOGIC(xor, ACL_BINARY_XOR, "Either a or b, but not both");

static const acl_operand shift_operands[] = {
    {"a", ACL_INTEGER_TYPES, ACL_LAID_OUT, "The bits."},
    {"b", ACL_INTEGER_TYPES, ACL_LAID_OUT,
     "The count, of the same type. One that is negative or too large shifts all bits out. The two "
     "broadcast as in NumPy."},
    {0},
};

BINARY(shift_left, ACL_BINARY_SHIFT_LEFT, 0, "a, shifted left by b bits. Zeros come in.",
       .operands = shift_operands, .validate = require_one_type);
BINARY(shift_right, ACL_BINARY_SHIFT_RIGHT, 0,
       "a, shifted right by b bits. Ones come in if a is negative, and otherwise zeros.",
       .operands = shift_operands, .validate = require_one_type);

/* ---- prelu: a leaky relu whose slopes were learnt -------------------------------------------- */

enum { X = ACL_BINARY_A, WEIGHT = ACL_BINARY_B };

static const acl_operand prelu_operands[] = {
    {"x", ACL_NUMBER_TYPES, ACL_LAID_OUT, "Of any shape."},
    {"weight", ACL_NUMBER_TYPES, ACL_WEIGHT | ACL_STORED_FLAT | ACL_LAID_OUT,
     "The slopes, which broadcast to x as in NumPy. Left out, it is a vector with a slope for each "
     "channel (axis 1), as in PyTorch."},
    {0},
};

static const acl_attribute prelu_attributes[] = {
    {"shared", ACL_FLAG, 0, "false", "Whether one slope serves all channels."},
    {0},
};

/* [channels, 1, ...], which lines up with axis 1. */
static acl_implied imply_slopes(const acl_node *node, size_t operand, acl_desc *desc,
                                acl_report *report)
{
    (void)operand;
    (void)report;
    const acl_desc *x = acl_node_input(node, X);
    *desc = (acl_desc){.type = x->type, .rank = x->rank > 1 ? x->rank - 1 : x->rank};
    for (int axis = 0; axis < desc->rank; axis++)
        desc->shape[axis] = 1;
    if (x->rank > 1 && !acl_node_flag(node, "shared"))
        desc->shape[0] = x->shape[1];
    return ACL_IMPLIED;
}

static bool validate_prelu(const acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, X), *weight = acl_node_input(node, WEIGHT);
    if (acl_node_flag(node, "shared") && acl_desc_count(weight) != 1)
        return acl_reject(report, node, "shared", "`shared` means 1 slope, but `weight` is %s",
                          acl_operand_phrase(node, WEIGHT).text);
    if (!acl_broadcasts_to(weight, x))
        return acl_reject_operand(report, node, WEIGHT,
                                  "%s does not broadcast to %s: lined up from the last axis, its "
                                  "extents must be equal or 1, as in [channels, 1, 1] for images",
                                  acl_operand_phrase(node, WEIGHT).text,
                                  acl_operand_phrase(node, X).text);
    return require_one_type(node, report);
}

BINARY(prelu, ACL_BINARY_PRELU, 0, "x, or weight * x below zero.", .operands = prelu_operands,
       .attributes = prelu_attributes, .imply = imply_slopes, .validate = validate_prelu);

/* ---- where ----------------------------------------------------------------------------------- */

static const acl_operand where_operands[] = {
    {"condition", ACL_TYPE_BIT(ACL_BOOL), ACL_LAID_OUT, "All three broadcast as in NumPy."},
    {"a", PLAIN_TYPES, ACL_LAID_OUT, "Taken where the condition holds."},
    {"b", PLAIN_TYPES, ACL_LAID_OUT, "Taken elsewhere. It has the type of a."},
    {0},
};

static bool validate_where(const acl_node *node, acl_report *report)
{
    return acl_require_same_type(node, ACL_WHERE_B, ACL_WHERE_A, report);
}

static bool infer_where(acl_node *node, acl_report *report)
{
    acl_broadcast walk;
    if (!infer_broadcast(node, acl_node_input(node, ACL_WHERE_A)->type, &walk, report))
        return false;
    ACL_SET_PARAMS(node, walk);
    return true;
}

static void reference_where(const acl_node *node, const acl_data *data)
{
    const acl_broadcast *walk = node->params;
    const size_t size = acl_type_size(acl_node_output(node, 0)->type);
    const uint8_t *conditions = data->inputs[ACL_WHERE_CONDITION];
    for (int64_t i = 0; i < walk->count; i++) {
        bool holds = conditions[acl_broadcast_offset(walk, ACL_WHERE_CONDITION, i)];
        size_t chosen = holds ? ACL_WHERE_A : ACL_WHERE_B;
        acl_move_element(data->outputs[0], i, data->inputs[chosen],
                         acl_broadcast_offset(walk, chosen, i), size);
    }
}

const acl_op acl_op_where = {
    .name = "where",
    .doc = "a where the condition holds, and b elsewhere.",
    .operands = where_operands,
    .flags = ACL_OP_ELEMENTWISE,
    .validate = validate_where,
    .infer = infer_where,
    .reference = reference_where,
    .permute = acl_permute_any,
};
