/* cast: the same numbers in another type. */

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

enum { X, LIKE };

#define PLAIN_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

static const char *const type_words[ACL_TYPE_COUNT + 1] = {
    [ACL_F32] = "f32", [ACL_F16] = "f16", [ACL_I8] = "i8",   [ACL_U8] = "u8",   [ACL_I16] = "i16",
    [ACL_U16] = "u16", [ACL_I32] = "i32", [ACL_U32] = "u32", [ACL_I64] = "i64", [ACL_BOOL] = "bool",
};

static const acl_operand operands[] = {
    {"x", PLAIN_TYPES, ACL_LAID_OUT, "Of any shape."},
    {"like", ACL_ALL_TYPES, ACL_OPTIONAL, "A value whose type stands for `to`. It is not read."},
    {0},
};

static const acl_attribute attributes[] = {
    {"to", ACL_CHOICE, 0, NULL, "The result's type.", type_words},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    if (acl_node_has(node, "to") && acl_node_value(node, LIKE))
        return acl_reject(report, node, "to",
                          "the type is given by both `to` and %s; remove one of them",
                          acl_operand_phrase(node, LIKE).text);
    if (!acl_node_has(node, "to") && !acl_node_value(node, LIKE))
        return acl_reject(report, node, NULL, "it needs the result's type, as in `to: f32`");
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    /* `like` turns into `to`, so that the cast of a constant is a constant whatever `like` is. */
    if (acl_node_value(node, LIKE)) {
        acl_node_set_choice(node, "to", (int)acl_node_input(node, LIKE)->type);
        node->inputs.items[LIKE] = (acl_use){0};
    }
    acl_desc *result = acl_node_output(node, 0);
    *result = *acl_node_input(node, X);
    result->type = (acl_type)acl_node_choice(node, "to");
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    acl_convert(acl_node_input(node, X), data->inputs[X], acl_node_output(node, 0),
                data->outputs[0]);
}

const acl_op acl_op_cast = {
    .name = "cast",
    .doc = "x in another type. Into an integer type, floats round towards zero and saturate, NaN "
           "gives 0, and integers wrap around. A bool is whether x is not zero.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_ELEMENTWISE | ACL_OP_KEEPS_VALUES,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = acl_permute_any,
};
