/* transpose and transpose_1xw: the same elements, with the axes in another order. */

#include "ops/tensor/transpose.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common/broadcast.h"
#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/common/strided.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, 0, "The result keeps its type and its quantisation."},
    {0},
};

static const acl_attribute attributes[] = {
    {"perm", ACL_INTS, 0, NULL,
     "Axis i of the result is axis perm[i] of x. By default the axes are reversed."},
    {0},
};

static bool read_perm(const acl_node *node, int perm[ACL_MAX_RANK], acl_report *report)
{
    int rank = acl_node_input(node, 0)->rank;
    if (!acl_node_has(node, "perm")) {
        for (int i = 0; i < rank; i++)
            perm[i] = rank - 1 - i;
        return true;
    }

    acl_ints given = acl_node_ints(node, "perm");
    if (given.count != (size_t)rank)
        return acl_reject(report, node, "perm", "`perm` has %s, but %s has rank %d",
                          acl_count_phrase((int64_t)given.count, "number").text,
                          acl_operand_phrase(node, 0).text, rank);
    bool taken[ACL_MAX_RANK] = {false};
    for (int i = 0; i < rank; i++) {
        int64_t axis = given.items[i];
        if (axis < -rank || axis >= rank)
            return acl_reject(report, node, "perm", "%s has no axis %" PRId64,
                              acl_operand_phrase(node, 0).text, axis);
        perm[i] = (int)(axis < 0 ? axis + rank : axis);
        if (taken[perm[i]])
            return acl_reject(report, node, "perm", "`perm` names axis %d twice", perm[i]);
        taken[perm[i]] = true;
    }
    return true;
}

static void plan_copy(const acl_desc *x, acl_transpose_params *params)
{
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(x, strides);

    int rank = 0;
    params->shape[0] = params->strides[0] = 1;
    for (int i = 0; i < x->rank; i++)
        rank = acl_append_axis(rank, params->shape, params->strides, x->shape[params->perm[i]],
                               strides[params->perm[i]]);
    params->rank = ACL_MAX(rank, 1);
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_transpose_params params = {0};
    if (!read_perm(node, params.perm, report))
        return false;
    plan_copy(x, &params);
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = acl_desc_transposed(x, params.perm);
    return true;
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_transpose_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    size_t size = acl_type_size(result->type);
    int64_t count = acl_desc_count(result);
    for (int64_t i = 0; i < count; i++)
        acl_move_element(data->outputs[0], i, data->inputs[0],
                         acl_strided_offset(params->rank, params->shape, params->strides, i), size);
}

const acl_op acl_op_transpose = {
    .name = "transpose",
    .doc = "The same elements, with the axes in another order.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA | ACL_OP_KEEPS_VALUES,
    .infer = infer,
    .reference = reference,
};

/* ---- transpose_1xw: in blocks of 16 bytes, as a GEMM reads its right-hand matrix ------------- */

static const acl_operand operands_1xw[] = {
    {"x", ACL_ALL_TYPES, 0, "[height, width]. The result keeps its type and its quantisation."},
    {0},
};

static bool validate_1xw(const acl_node *node, acl_report *report)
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

static bool infer_1xw(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int64_t block = acl_1xw_block(x->type);
    acl_desc *result = acl_node_output(node, 0);
    *result = *x;
    result->shape[0] = acl_divide_up(x->shape[1], block);
    result->shape[1] = x->shape[0] * block;
    return acl_require_fits(node, result, report);
}

static void reference_1xw(const acl_node *node, const acl_data *data)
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
    .operands = operands_1xw,
    .validate = validate_1xw,
    .infer = infer_1xw,
    .reference = reference_1xw,
};
