/* Comparisons, and the logic that combines them. */

#include "base/element.h"
#include "ops/common/permute.h"
#include "ops/math/binary.h"
#include "ops/registry.h"

#define COMPARED_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))
#define BIT_TYPES (ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

static const acl_operand compared_operands[] = {
    {"a", COMPARED_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", COMPARED_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

static const acl_operand bit_operands[] = {
    {"a", BIT_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", BIT_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

#define COMPARISON(word, kind, text)                                                               \
    ACL_BINARY_OPERATOR(word, kind, 0, "Whether " text ", as bool. It is false if either is NaN.", \
                        .operands = compared_operands, .validate = acl_binary_validate)

COMPARISON(equal, ACL_BINARY_EQUAL, "a = b");
COMPARISON(less, ACL_BINARY_LESS, "a < b");
COMPARISON(less_equal, ACL_BINARY_LESS_EQUAL, "a <= b");
COMPARISON(greater, ACL_BINARY_GREATER, "a > b");
COMPARISON(greater_equal, ACL_BINARY_GREATER_EQUAL, "a >= b");

#define LOGIC(word, kind, text)                                                                    \
    ACL_BINARY_OPERATOR(word, kind, 0, text ": of bools, or of each bit of integers.",             \
                        .operands = bit_operands, .validate = acl_binary_validate)

LOGIC(and, ACL_BINARY_AND, "Both a and b");
LOGIC(or, ACL_BINARY_OR, "Either a or b, or both");
LOGIC(xor, ACL_BINARY_XOR, "Either a or b, but not both");

static const acl_operand not_operands[] = {
    {"x", BIT_TYPES, ACL_LAID_OUT, "Of any shape."},
    {0},
};

static bool infer_not(acl_node *node, acl_report *report)
{
    (void)report;
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return true;
}

static void reference_not(const acl_node *node, const acl_data *data)
{
    const acl_desc *desc = acl_node_input(node, 0);
    const int64_t count = acl_desc_count(desc);
    for (int64_t i = 0; i < count; i++) {
        int64_t x = acl_load_integer(desc->type, data->inputs[0], i);
        acl_store_integer(desc->type, data->outputs[0], i, desc->type == ACL_BOOL ? !x : ~x);
    }
}

const acl_op acl_op_not = {
    .name = "not",
    .doc = "The opposite: of bools, or of each bit of integers.",
    .operands = not_operands,
    .flags = ACL_OP_ELEMENTWISE,
    .infer = infer_not,
    .reference = reference_not,
    .permute = acl_permute_any,
};
