/* cast and bitcast: the same numbers, or the same bits, in another type. */

#include <inttypes.h>

#include "base/element.h"
#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

enum { X, LIKE };

#define PLAIN_TYPES (ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL))

static const char *const type_words[ACL_TYPE_COUNT + 1] = {
    [ACL_F32] = "f32", [ACL_F16] = "f16",   [ACL_I8] = "i8",   [ACL_U8] = "u8",
    [ACL_I16] = "i16", [ACL_U16] = "u16",   [ACL_I32] = "i32", [ACL_U32] = "u32",
    [ACL_I64] = "i64", [ACL_BOOL] = "bool", [ACL_F64] = "f64",
};

static const acl_operand operands[] = {
    {"x", PLAIN_TYPES, ACL_LAID_OUT, "Of any shape."},
    {"like", ACL_ALL_TYPES, ACL_OPTIONAL, "A value whose type stands for `to`. It is not read."},
    {0},
};

static const acl_attribute attributes[] = {
    {"to", ACL_CHOICE, 0, NULL, "The result's type.", type_words},
    {"widen", ACL_FLAG, 0, "false", "Whether f32 stands for any type of `like` but f64."},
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
    if (acl_node_flag(node, "widen") && !acl_node_value(node, LIKE))
        return acl_reject(report, node, "widen", "`widen` is for the type of `like`, not for `to`");
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    (void)report;
    /* `like` turns into `to`, so that the cast of a constant is a constant whatever `like` is. */
    if (acl_node_value(node, LIKE)) {
        const acl_type like = acl_node_input(node, LIKE)->type;
        const bool widens = acl_node_flag(node, "widen") && like != ACL_F64;
        acl_node_set_choice(node, "to", (int)(widens ? ACL_F32 : like));
        acl_node_unset(node, "widen");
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

/* ---- bitcast --------------------------------------------------------------------------------- */

static const acl_operand bitcast_operands[] = {
    {"x", PLAIN_TYPES, 0, "Of any shape."},
    {0},
};

static const acl_attribute bitcast_attributes[] = {
    {"to", ACL_CHOICE, ACL_REQUIRED, NULL, "The result's type; not bool.", type_words},
    {0},
};

static bool infer_bitcast(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, X);
    acl_desc result = *x;
    result.type = (acl_type)acl_node_choice(node, "to");
    if (result.type == ACL_BOOL)
        return acl_reject(report, node, "to", "a bool is only 0 or 1, so `cast` to it");

    const int64_t from = (int64_t)acl_type_size(x->type), to = (int64_t)acl_type_size(result.type);
    if (to > from) {
        if (x->rank == 0 || x->shape[x->rank - 1] != to / from)
            return acl_reject(
                report, node, "to", "one %s is made of a last axis of %" PRId64 ", but `x` is %s",
                acl_type_name(result.type), to / from, acl_operand_phrase(node, X).text);
        result.shape[--result.rank] = 0;
    } else if (to < from) {
        if (x->rank == ACL_MAX_RANK)
            return acl_reject(report, node, "to", "the result has rank %d, over the limit of %d",
                              x->rank + 1, ACL_MAX_RANK);
        result.shape[result.rank++] = from / to;
    }
    *acl_node_output(node, 0) = result;
    return true;
}

const acl_op acl_op_bitcast = {
    .name = "bitcast",
    .doc = "The bytes of x, lowest first, as another type. A smaller type adds a last axis for the "
           "parts of each element, and a larger one is made of the last axis. It moves no data.",
    .operands = bitcast_operands,
    .attributes = bitcast_attributes,
    .flags = ACL_OP_VIEW,
    .infer = infer_bitcast,
    .reference = acl_view_reference,
};
