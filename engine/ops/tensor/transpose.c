/* Transposition: the same elements, with the axes in another order. */

#include "ops/tensor/transpose.h"

#include <inttypes.h>
#include <string.h>

#include "ops/common/rules.h"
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
    for (int i = 0; i < x->rank; i++) {
        int64_t extent = x->shape[params->perm[i]];
        int64_t stride = strides[params->perm[i]];
        if (extent == 1)
            continue;
        if (rank > 0 && params->strides[rank - 1] == extent * stride)
            params->shape[rank - 1] *= extent;
        else
            params->shape[rank++] = extent;
        params->strides[rank - 1] = stride;
    }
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

    for (int64_t i = 0; i < count; i++) {
        int64_t source = 0;
        int64_t rest = i;
        for (int axis = params->rank - 1; axis >= 0; axis--) {
            source += rest % params->shape[axis] * params->strides[axis];
            rest /= params->shape[axis];
        }
        memcpy((char *)data->outputs[0] + (size_t)i * size,
               (const char *)data->inputs[0] + (size_t)source * size, size);
    }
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
