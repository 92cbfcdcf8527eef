/* gather and gather_elements: what indices pick along one axis. */

#include "ops/tensor/gather.h"

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/movement.h"
#include "ops/common/permute.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, ACL_LAID_OUT, "The result keeps its type and its quantisation."},
    {"indices", ACL_INDEX_TYPES, 0, "One that is out of range is an error."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "0", "The axis that the indices are for; -1 is the last."},
    ACL_NEGATIVE_INDICES_ATTRIBUTE,
    {0},
};

bool acl_require_indices(acl_node *node, int axis, int depth, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_value *indices = acl_node_value(node, ACL_GATHER_INDICES);
    int64_t count = acl_desc_count(&indices->desc);
    for (int i = axis; i < axis + depth && count > 0; i++)
        if (x->shape[i] == 0)
            return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                      "axis %d of %s is empty, so no index is in range", i,
                                      acl_operand_phrase(node, ACL_GATHER_X).text);

    acl_domain domain = {ACL_GATHER_INDICES, "index", depth, axis};
    for (int i = 0; i < depth; i++) {
        domain.lowest[i] = acl_node_flag(node, "negative_indices") ? -x->shape[axis + i] : 0;
        domain.highest[i] = x->shape[axis + i] - 1;
    }
    acl_node_set_domain(node, &domain);
    const bool is_settled = indices->fixed || indices->kind == ACL_CONSTANT;
    return !is_settled || node->unchecked || acl_require_domain(node, report);
}

bool acl_gathered_desc(const acl_node *node, int first, int end, int taken, acl_desc *result,
                       acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    int added_axes = taken - (end - first);
    *result = *x;
    result->rank += added_axes;
    if (result->rank > ACL_MAX_RANK)
        return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                  "what %s picks from %s has rank %d, over the limit of %d",
                                  acl_operand_phrase(node, ACL_GATHER_INDICES).text,
                                  acl_operand_phrase(node, ACL_GATHER_X).text, result->rank,
                                  ACL_MAX_RANK);

    for (int axis = first; axis < end; axis++)
        if (!acl_require_scales_stay(node, axis, report))
            return false;
    if (x->quant.count > 1 && x->quant.axis >= end)
        result->quant.axis += added_axes;
    for (int axis = 0; axis < taken; axis++)
        result->shape[first + axis] = indices->shape[axis];
    for (int axis = end; axis < x->rank; axis++)
        result->shape[axis + added_axes] = x->shape[axis];
    return true;
}

static bool infer_gather(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    int axis = acl_node_axis(node);
    acl_gather_params params = {
        .axis = axis,
        .outer = acl_desc_span(x, 0, axis),
        .extent = x->shape[axis],
        .picks = acl_desc_count(indices),
        .inner = acl_desc_span(x, axis + 1, x->rank),
    };
    ACL_SET_PARAMS(node, params);
    return acl_gathered_desc(node, axis, axis + 1, indices->rank, acl_node_output(node, 0),
                             report) &&
           acl_require_indices(node, axis, 1, report);
}

static int64_t place_of(const acl_node *node, const acl_data *data, int64_t pick, int64_t extent)
{
    acl_type type = acl_node_input(node, ACL_GATHER_INDICES)->type;
    return acl_index_place(acl_load_integer(type, data->inputs[ACL_GATHER_INDICES], pick), extent);
}

static void gather(const acl_node *node, const acl_data *data)
{
    const acl_gather_params *params = node->params;
    size_t bytes = (size_t)params->inner * acl_type_size(acl_node_output(node, 0)->type);
    for (int64_t outer = 0; outer < params->outer; outer++)
        for (int64_t pick = 0; pick < params->picks; pick++)
            acl_move_element(
                data->outputs[0], outer * params->picks + pick, data->inputs[ACL_GATHER_X],
                outer * params->extent + place_of(node, data, pick, params->extent), bytes);
}

static bool permute_gather(acl_node *node, const int *perm, int rank)
{
    return acl_node_input(node, ACL_GATHER_INDICES)->rank == 1 &&
           acl_permute_axis(node, perm, rank);
}

static bool infer_elements(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *indices = acl_node_input(node, ACL_GATHER_INDICES);
    acl_gather_params params = {.axis = acl_node_axis(node)};
    if (indices->rank != x->rank)
        return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                  "%s and %s must have the same rank",
                                  acl_operand_phrase(node, ACL_GATHER_X).text,
                                  acl_operand_phrase(node, ACL_GATHER_INDICES).text);

    acl_desc result = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        result.shape[axis] = indices->shape[axis];
        if (axis != params.axis && indices->shape[axis] > x->shape[axis])
            return acl_reject_operand(report, node, ACL_GATHER_INDICES,
                                      "%s may be longer than %s only on axis %d, but is on axis %d",
                                      acl_operand_phrase(node, ACL_GATHER_INDICES).text,
                                      acl_operand_phrase(node, ACL_GATHER_X).text, params.axis,
                                      axis);
        bool moves = axis == params.axis || indices->shape[axis] != x->shape[axis];
        if (moves && !acl_require_scales_stay(node, axis, report))
            return false;
    }
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = result;
    return acl_require_indices(node, params.axis, 1, report);
}

static void gather_elements(const acl_node *node, const acl_data *data)
{
    const acl_gather_params *params = node->params;
    const acl_desc *x = acl_node_input(node, ACL_GATHER_X);
    const acl_desc *result = acl_node_output(node, 0);
    int64_t strides[ACL_MAX_RANK];
    acl_desc_strides(x, strides);

    int64_t count = acl_desc_count(result);
    for (int64_t i = 0; i < count; i++) {
        int64_t source = 0;
        int64_t rest = i;
        for (int axis = x->rank - 1; axis >= 0; axis--) {
            int64_t at = axis == params->axis ? place_of(node, data, i, x->shape[axis])
                                              : rest % result->shape[axis];
            source += at * strides[axis];
            rest /= result->shape[axis];
        }
        acl_move_element(data->outputs[0], i, data->inputs[ACL_GATHER_X], source,
                         acl_type_size(x->type));
    }
}

const acl_op acl_op_gather = {
    .name = "gather",
    .doc = "The slices that indices pick along an axis, whose place the indices' axes take.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = acl_require_axis,
    .infer = infer_gather,
    .reference = gather,
    .permute = permute_gather,
};

const acl_op acl_op_gather_elements = {
    .name = "gather_elements",
    .doc = "For each index, the element of x at the same place, but at that index along an axis.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = acl_require_axis,
    .infer = infer_elements,
    .reference = gather_elements,
};
