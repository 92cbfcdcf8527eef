/* What each kind of binary operator computes, and the inference that they share. */

#include "ops/math/binary.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/rules.h"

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

bool acl_infer_broadcast(acl_node *node, acl_type type, acl_broadcast *walk, acl_report *report)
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

bool acl_binary_validate(const acl_node *node, acl_report *report)
{
    return acl_require_same_type(node, ACL_BINARY_B, ACL_BINARY_A, report);
}

bool acl_binary_infer(acl_node *node, acl_report *report)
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
    if (!acl_infer_broadcast(node, type, &params.broadcast, report))
        return false;
    if (acl_binary_is_quantised(node) && !acl_quantised_binary_infer(node, &params, report))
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

static double on_floats(acl_binary_kind kind, double a, double b)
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

static int64_t truncated_rest(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

static int64_t floored_rest(int64_t a, int64_t b)
{
    int64_t rest = truncated_rest(a, b);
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

static int64_t on_integers(acl_binary_kind kind, int64_t a, int64_t b)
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
        return floored_rest(a, b);
    case ACL_BINARY_FMOD:
        return truncated_rest(a, b);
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
    }
    return 0;
}

void acl_binary_reference(const acl_node *node, const acl_data *data)
{
    const acl_binary_params *params = node->params;
    const acl_desc *a = acl_node_input(node, ACL_BINARY_A), *b = acl_node_input(node, ACL_BINARY_B);
    const acl_desc *result = acl_node_output(node, 0);
    const void *a_data = data->inputs[ACL_BINARY_A], *b_data = data->inputs[ACL_BINARY_B];
    const bool has_floats = acl_type_is_float(a->type) || acl_type_is_float(b->type);
    if (acl_is_quantised(result) && !params->has_number) {
        acl_quantised_binary_reference(node, data);
        return;
    }

    for (int64_t i = 0; i < params->broadcast.count; i++) {
        int64_t in_a = acl_broadcast_offset(&params->broadcast, ACL_BINARY_A, i);
        int64_t in_b = acl_broadcast_offset(&params->broadcast, ACL_BINARY_B, i);
        if (has_floats) {
            double value =
                on_floats(params->kind, acl_load(a, a_data, in_a), acl_load(b, b_data, in_b));
            acl_store(result, data->outputs[0], i, acl_activate(params->activation, value));
        } else {
            int64_t value = on_integers(params->kind, acl_load_integer(a->type, a_data, in_a),
                                        acl_load_integer(b->type, b_data, in_b));
            acl_store_integer(result->type, data->outputs[0], i, value);
        }
    }
}
