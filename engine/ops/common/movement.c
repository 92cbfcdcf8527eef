/* What the operators that move elements share: rules on axes and scales, and the strided copy. */

#include "ops/common/movement.h"

#include <inttypes.h>

#include "base/element.h"
#include "ops/common/broadcast.h"
#include "ops/common/strided.h"

const acl_operand acl_moved_operands[] = {
    {"x", ACL_ALL_TYPES, ACL_LAID_OUT, "The result keeps its type and its quantisation."},
    {0},
};

void acl_view_reference(const acl_node *node, const acl_data *data)
{
    memcpy(data->outputs[0], data->inputs[0], (size_t)acl_desc_bytes(acl_node_output(node, 0)));
}

bool acl_list_axes(const acl_node *node, int rank, int fallback, acl_listed_axes *axes,
                   acl_report *report)
{
    axes->count = 0;
    if (!acl_node_has(node, "axes")) {
        for (int axis = 0; axis < fallback; axis++)
            axes->items[axes->count++] = axis;
        return true;
    }

    acl_ints given = acl_node_ints(node, "axes");
    bool taken[ACL_MAX_RANK] = {false};
    for (size_t i = 0; i < given.count; i++) {
        int64_t axis = given.items[i];
        if (axis < -rank || axis >= rank)
            return acl_reject(report, node, "axes",
                              "%s%s has no axis %" PRId64 ", as its rank is %d",
                              rank > acl_node_input(node, 0)->rank ? "the result for " : "",
                              acl_operand_phrase(node, 0).text, axis, rank);
        if (axis < 0)
            axis += rank;
        if (taken[axis])
            return acl_reject(report, node, "axes", "`axes` names axis %d twice", (int)axis);
        taken[axis] = true;
        axes->items[axes->count++] = (int)axis;
    }
    return true;
}

bool acl_permute_listed_axes(acl_node *node, const acl_listed_axes *axes, const int *perm, int rank)
{
    if (rank != acl_node_input(node, 0)->rank)
        return false;
    int64_t places[ACL_MAX_RANK] = {0};
    for (int i = 0; i < axes->count; i++)
        while (perm[places[i]] != axes->items[i])
            places[i]++;
    acl_node_set_ints(node, "axes", places, (size_t)axes->count);
    return true;
}

bool acl_require_scales_stay(const acl_node *node, int axis, acl_report *report)
{
    const acl_quantisation *quant = &acl_node_input(node, 0)->quant;
    if (quant->count <= 1 || quant->axis != axis)
        return true;
    return acl_reject_operand(report, node, 0,
                              "%s has a scale for each index of axis %d, along which %s moves "
                              "elements; give it one scale, or dequantise it first",
                              acl_operand_phrase(node, 0).text, axis, node->op->name);
}

bool acl_find_zero(const acl_node *node, acl_filler *zero, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    *zero = (acl_filler){0};
    if (x->quant.count == 0)
        return true;
    for (size_t i = 1; i < x->quant.count; i++)
        if (x->quant.zero_points[i] != x->quant.zero_points[0])
            return acl_reject_operand(report, node, 0,
                                      "the channels of %s have different zero points, so no one "
                                      "element stands for 0; dequantise it first",
                                      acl_operand_phrase(node, 0).text);
    void *element = acl_allocate(node->arena, 1, sizeof *zero);
    acl_store_integer(x->type, element, 0, x->quant.zero_points[0]);
    memcpy(zero, element, sizeof *zero);
    return true;
}

int acl_append_axis(int rank, int64_t *shape, int64_t *strides, int64_t extent, int64_t stride)
{
    if (extent == 1)
        return rank;
    if (rank > 0 && strides[rank - 1] == extent * stride)
        extent *= shape[--rank];
    shape[rank] = extent;
    strides[rank] = stride;
    return rank + 1;
}

static acl_strided_params simplest(const acl_strided_params *copy)
{
    acl_strided_params simple = {.start = copy->start};
    for (int axis = 0; axis < copy->rank; axis++)
        simple.rank = acl_append_axis(simple.rank, simple.shape, simple.strides, copy->shape[axis],
                                      copy->strides[axis]);
    if (simple.rank == 0)
        acl_strided_add(&simple, 1, 1);
    return simple;
}

bool acl_strided_infer(acl_node *node, const acl_desc *result, const acl_strided_params *copy,
                       acl_report *report)
{
    if (!acl_require_fits(node, result, report))
        return false;
    acl_strided_params params = {.rank = 1};
    if (acl_desc_count(result) > 0)
        params = simplest(copy);
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = *result;
    return true;
}

void acl_strided_reference(const acl_node *node, const acl_data *data)
{
    const acl_strided_params *copy = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    size_t size = acl_type_size(result->type);
    int64_t count = acl_desc_count(result);
    for (int64_t i = 0; i < count; i++)
        acl_move_element(
            data->outputs[0], i, data->inputs[0],
            copy->start + acl_strided_offset(copy->rank, copy->shape, copy->strides, i), size);
}
