/* gemm_lowp: the matrix product of 8-bit integers, with its output stage. */

#include "ops/common/rules.h"
#include "ops/math/matmul.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"a", ACL_BYTE_TYPES | ACL_QUANTISED_TYPES, 0,
     "[..., rows, depth]: u8 or i8, with one scale or none."},
    {"b", ACL_BYTE_TYPES | ACL_QUANTISED_TYPES, 0,
     "[..., depth, columns]: likewise; or i8 with a scale for each column and zero points of 0."},
    {"bias", ACL_NUMBER_TYPES | ACL_QUANTISED_TYPES, ACL_OPTIONAL,
     "One for each column: i32 for a u8 or i8 result, and f32 for an f32 one."},
    {"accumulate", ACL_TYPE_BIT(ACL_I32), ACL_OPTIONAL | ACL_KEYED,
     "Added to an i32 result, whose shape it has."},
    ACL_LOWP_ZERO_POINT_OPERANDS("a", "b", "column"),
    {0},
};

#define PACKED_DOC "Refused if true: the engine packs its own operands."

/* The first PACKING_FLAGS are about packing. */
enum { PACKING_FLAGS = 4 };
static const acl_attribute attributes[] = {
    {"a_reshaped", ACL_FLAG, 0, "false", PACKED_DOC},
    {"b_reshaped", ACL_FLAG, 0, "false", PACKED_DOC},
    {"pretranspose_a", ACL_FLAG, 0, "false", PACKED_DOC},
    {"pretranspose_b", ACL_FLAG, 0, "false", PACKED_DOC},
    ACL_ACTIVATION_ATTRIBUTES,
    {0},
};

static bool validate_packing(const acl_node *node, acl_report *report)
{
    bool valid = true;
    for (size_t i = 0; i < PACKING_FLAGS; i++)
        if (acl_node_flag(node, attributes[i].name))
            valid = acl_reject(report, node, attributes[i].name,
                               "`%s` is not supported: the engine packs its own operands, so give "
                               "the plain matrix and remove the key",
                               attributes[i].name);
    return valid;
}

static bool validate_types(const acl_node *node, acl_report *report)
{
    for (size_t i = ACL_LOWP_A; i <= ACL_LOWP_B; i++)
        if (acl_type_size(acl_node_input(node, i)->type) != 1)
            return acl_reject_operand(
                report, node, i, "%s must be u8 or i8; `matmul` and `fully_connected` take i16",
                acl_operand_phrase(node, i).text);

    const acl_desc *a = acl_node_input(node, ACL_LOWP_A), *b = acl_node_input(node, ACL_LOWP_B);
    if (b->quant.count > 1 && !acl_is_symmetric(b))
        return acl_reject_operand(report, node, ACL_LOWP_B,
                                  "%s has a scale per channel, so it must be symmetric: i8 with "
                                  "zero points of 0",
                                  acl_operand_phrase(node, ACL_LOWP_B).text);
    if (acl_lowp_stage_of(node) == ACL_LOWP_DEQUANTISE && a->type == ACL_I8 && b->type != ACL_I8)
        return acl_reject_operand(
            report, node, ACL_LOWP_B, "an i8 a with an %s result needs an i8 b, but %s is u8",
            acl_type_name(node->out->desc.type), acl_operand_phrase(node, ACL_LOWP_B).text);
    return true;
}

static bool validate(const acl_node *node, acl_report *report)
{
    const bool is_unpacked = validate_packing(node, report);
    return validate_types(node, report) && acl_activation_validate(node, report) &&
           acl_matmul_validate(node, report) && is_unpacked;
}

const acl_op acl_op_gemm_lowp = {
    .name = "gemm_lowp",
    .doc = "The matrix product of 8-bit integers less their zero points, batched as `matmul` is. "
           "`out` chooses the result: i32 sums (the default), u8 or i8 with a scale (requantised), "
           "or f32 or f16 (dequantised; an i8 a then needs an i8 b).",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = acl_matmul_infer,
    .reference = acl_matmul_reference,
};
