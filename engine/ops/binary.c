/* Arithmetic on two tensors that broadcast. A member of the family is a pair of functions. */

#include "ops/binary.h"

#include <inttypes.h>

#include "base/element.h"
#include "ops/permute.h"
#include "ops/registry.h"
#include "ops/rules.h"

typedef struct member {
    acl_binary_kind kind;
    double (*on_floats)(double a, double b);
    int64_t (*on_integers)(int64_t a, int64_t b); /* wraps around */
} member;

static const acl_operand operands[] = {
    {"a", ACL_NUMBER_TYPES, ACL_LAID_OUT, "The left operand."},
    {"b", ACL_NUMBER_TYPES, ACL_LAID_OUT, "Of the same type. The two broadcast as in NumPy."},
    {0},
};

static const acl_attribute attributes[] = {ACL_ACTIVATION_ATTRIBUTES, {0}};

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_same_type(node, ACL_BINARY_B, ACL_BINARY_A, report) ||
        !acl_activation_validate(node, report))
        return false;
    if (acl_node_choice(node, "activation") != ACL_ACTIVATION_NONE &&
        !acl_type_is_float(acl_node_input(node, ACL_BINARY_A)->type))
        return acl_reject(report, node, "activation",
                          "`activation` is for floats, but %s holds integers; "
                          "follow the node with a `relu` or a `clip`",
                          acl_operand_phrase(node, ACL_BINARY_A).text);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *a = acl_node_input(node, ACL_BINARY_A);
    const acl_desc *b = acl_node_input(node, ACL_BINARY_B);
    acl_desc result = {.type = a->type};
    int64_t clash[2];
    if (!acl_broadcast_shape(&result, a, clash) || !acl_broadcast_shape(&result, b, clash))
        return acl_reject_operand(report, node, ACL_BINARY_B,
                                  "%s and %s do not broadcast: lined up from the last axis, "
                                  "extents must be equal or 1, but %" PRId64 " meets %" PRId64,
                                  acl_operand_phrase(node, ACL_BINARY_A).text,
                                  acl_operand_phrase(node, ACL_BINARY_B).text, clash[0], clash[1]);
    if (!acl_require_fits(node, &result, report))
        return false;

    acl_binary_params params = {
        .kind = ((const member *)node->op->variant)->kind,
        .broadcast = acl_broadcast_of(&result, (const acl_desc *[]){a, b}, 2),
        .activation = acl_node_activation(node),
    };
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = result;
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_binary_params *params = node->params;
    const member *self = node->op->variant;
    const acl_desc *desc = acl_node_input(node, ACL_BINARY_A); /* for the type of both */
    const acl_desc *result = acl_node_output(node, 0);
    const void *a = data->inputs[ACL_BINARY_A];
    const void *b = data->inputs[ACL_BINARY_B];

    for (int64_t i = 0; i < params->broadcast.count; i++) {
        int64_t in_a = acl_broadcast_offset(&params->broadcast, ACL_BINARY_A, i);
        int64_t in_b = acl_broadcast_offset(&params->broadcast, ACL_BINARY_B, i);
        if (acl_type_is_float(desc->type)) {
            double value = self->on_floats(acl_load(desc, a, in_a), acl_load(desc, b, in_b));
            acl_store(result, data->outputs[0], i, acl_activate(params->activation, value));
        } else {
            int64_t value = self->on_integers(acl_load_integer(desc->type, a, in_a),
                                              acl_load_integer(desc->type, b, in_b));
            acl_store_integer(result->type, data->outputs[0], i, value);
        }
    }
}

static double add_floats(double a, double b)
{
    return a + b;
}

static int64_t add_integers(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static double multiply_floats(double a, double b)
{
    return a * b;
}

static int64_t multiply_integers(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

#define BINARY(word, text, ...)                                                                    \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .operands = operands,                                                                      \
        .attributes = attributes,                                                                  \
        .variant = &(const member){__VA_ARGS__},                                                   \
        .validate = validate,                                                                      \
        .infer = infer,                                                                            \
        .reference = reference,                                                                    \
        .permute = acl_permute_any,                                                                \
    }

BINARY(add, "a + b. Integers wrap around.", ACL_BINARY_ADD, add_floats, add_integers);
BINARY(mul, "a * b. Integers wrap around.", ACL_BINARY_MUL, multiply_floats, multiply_integers);
