/* Arithmetic on two tensors that broadcast. */

#include "ops/common/permute.h"
#include "ops/common/rules.h"
#include "ops/math/binary.h"
#include "ops/registry.h"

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

static const acl_attribute attributes[] = {ACL_ACTIVATION_ATTRIBUTES, {0}};

static const acl_attribute mod_attributes[] = {
    {"fmod", ACL_FLAG, 0, "false", "Whether the result has the sign of a, as in C, not that of b."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    if (acl_binary_is_quantised(node))
        return acl_activation_validate(node, report) && acl_quantised_binary_validate(node, report);
    if (!acl_binary_validate(node, report) || !acl_activation_validate(node, report))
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
    ACL_BINARY_OPERATOR(word, kind, ACL_OP_REQUANTISES, text, .operands = scaled_operands,         \
                        .attributes = attributes, .validate = validate)

ARITHMETIC(add, ACL_BINARY_ADD, "a + b. Integers wrap around.");
ARITHMETIC(sub, ACL_BINARY_SUB, "a - b. Integers wrap around.");
ARITHMETIC(mul, ACL_BINARY_MUL, "a * b. Integers wrap around.");
ARITHMETIC(min, ACL_BINARY_MIN, "The smaller of a and b, or NaN if either is.");
ARITHMETIC(max, ACL_BINARY_MAX, "The larger of a and b, or NaN if either is.");

ACL_BINARY_OPERATOR(div, ACL_BINARY_DIV, 0,
                    "a / b. Integers round towards zero, and a b of 0 is an error.",
                    .operands = operands, .attributes = attributes, .validate = validate);
ACL_BINARY_OPERATOR(pow, ACL_BINARY_POW, 0,
                    "a to the power of b. An integer result is rounded towards zero.",
                    .operands = pow_operands);
ACL_BINARY_OPERATOR(mod, ACL_BINARY_MOD, 0,
                    "The remainder of a / b. For integers, a b of 0 is an error.",
                    .operands = operands, .attributes = mod_attributes,
                    .validate = acl_binary_validate);
