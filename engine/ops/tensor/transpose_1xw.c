/* The 1xW transposition: a matrix is transposed in blocks of 16 bytes, as a GEMM reads its RHS. */

#include "ops/tensor/transpose.h"

#include <string.h>

#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, 0, "[height, width]. The result keeps its type and its quantisation."},
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 2, 2, report))
        return false;
    const acl_desc *x = acl_node_input(node, 0);
    if (x->quant.count > 1)
        return acl_reject_operand(report, node, 0,
                                  "%s has a scale for each channel, but the result mixes its axes; "
                                  "give it one scale",
                                  acl_operand_phrase(node, 0).text);
    if (acl_desc_count(x) == 0)
        return acl_reject_operand(report, node, 0,
                                  "the result would be empty: %s needs a row and a column",
                                  acl_operand_phrase(node, 0).text);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t block = acl_1xw_block(x->type);
    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    result->shape[0] = acl_divide_up(x->shape[1], block);
    result->shape[1] = x->shape[0] * block;
    return acl_require_fits(node, result, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_desc *x = acl_node_input(node, 0);
    const size_t height = (size_t)x->shape[0];
    const size_t row_bytes = (size_t)x->shape[1] * acl_type_size(x->type);
    const char *source = data->inputs[0];
    char *block = data->outputs[0];
    for (size_t start = 0; start < row_bytes; start += ACL_1XW_BYTES) {
        for (size_t row = 0; row < height; row++, block += ACL_1XW_BYTES) {
            memset(block, 0, ACL_1XW_BYTES);
            memcpy(block, source + row * row_bytes + start,
                   ACL_MIN(row_bytes - start, (size_t)ACL_1XW_BYTES));
        }
    }
}

const acl_op acl_op_transpose_1xw = {
    .name = "transpose_1xw",
    .doc = "Transposes a matrix in blocks of 16 bytes: with B elements to a block, [height, width] "
           "becomes [ceil(width / B), height * B]. Zero bytes fill up each row's last block.",
    .operands = operands,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
