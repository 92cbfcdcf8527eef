/* Sees each node that moves elements as a strided copy, and composes strides with it. */

#include "passes/rewrite/trace.h"

#include <string.h>

#include "backend/backend.h"
#include "base/element.h"
#include "ops/common/strided.h"
#include "ops/registry.h"
#include "ops/tensor/concat.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/transpose.h"
#include "passes/rewrite/editor.h"

static void copy_of_split(const acl_node *node, const acl_value *result, acl_strided_params *copy)
{
    const acl_concat_params *params = node->params;
    const int64_t size = (int64_t)acl_type_size(result->desc.type);
    size_t part = 0;
    for (; node->outputs.items[part] != result; part++)
        copy->start += params->part_bytes[part] / size;
    acl_strided_add(copy, params->rows, params->row_bytes / size);
    acl_strided_add(copy, params->part_bytes[part] / size, 1);
}

static bool copy_of_gather(const acl_node *node, acl_strided_params *copy)
{
    const acl_gather_params *params = node->params;
    const acl_value *indices = acl_node_value(node, ACL_GATHER_INDICES);
    if (params->picks != 1 || !acl_value_is_constant(indices) || !indices->data)
        return false;
    const int64_t index = acl_load_integer(indices->desc.type, indices->data, 0);
    copy->start = acl_index_place(index, params->extent) * params->inner;
    acl_strided_add(copy, params->outer, params->extent * params->inner);
    acl_strided_add(copy, params->inner, 1);
    return true;
}

static bool copy_of(const acl_node *node, const acl_value *result, acl_strided_params *copy)
{
    const acl_transpose_params *transpose = node->params;
    if (node->op->flags & ACL_OP_VIEW)
        acl_strided_add(copy, acl_desc_count(&result->desc), 1);
    else if (node->op == &acl_op_transpose)
        for (int axis = 0; axis < transpose->rank; axis++)
            acl_strided_add(copy, transpose->shape[axis], transpose->strides[axis]);
    else if (node->op == &acl_op_slice)
        *copy = *(const acl_strided_params *)node->params;
    else if (node->op == &acl_op_split)
        copy_of_split(node, result, copy);
    else
        return node->op == &acl_op_gather && copy_of_gather(node, copy);
    return true;
}

/* Writes an offset within the copy's result as a place on each of its axes, and returns the same
 * offset within its operand. `reach` grows by so many times those places. */
static int64_t carry_over(const acl_strided_params *copy, int64_t offset, int64_t times,
                          int64_t *reach)
{
    int64_t result = 0;
    for (int axis = copy->rank - 1; axis >= 0; offset /= copy->shape[axis--]) {
        reach[axis] += offset % copy->shape[axis] * times;
        result += offset % copy->shape[axis] * copy->strides[axis];
    }
    return result;
}

bool acl_trace_back(acl_trace *trace)
{
    const acl_value *value = acl_traced_value(trace);
    const acl_node *source = acl_editor_source(trace->reader, trace->operand);
    acl_strided_params copy = {0};
    if (!source || !copy_of(source, value, &copy) ||
        !acl_same_encoding(acl_node_input(source, 0), &value->desc))
        return false;

    int64_t reach[ACL_STRIDED_RANK] = {0};
    acl_trace earlier = {source, 0, copy.start + carry_over(&copy, trace->start, 1, reach)};
    memcpy(earlier.shape, trace->shape, sizeof earlier.shape);
    for (int axis = 0; axis < ACL_TRACE_RANK; axis++)
        if (trace->shape[axis] > 1)
            earlier.strides[axis] =
                carry_over(&copy, trace->strides[axis], trace->shape[axis] - 1, reach);
    /* Strides add up only while no axis of the copy overflows into the next. */
    for (int axis = 0; axis < copy.rank; axis++)
        if (reach[axis] >= copy.shape[axis] || copy.strides[axis] < 0)
            return false;
    *trace = earlier;
    return true;
}

bool acl_trace_is(const acl_trace *trace, int64_t start, const int64_t strides[ACL_TRACE_RANK])
{
    for (int axis = 0; axis < ACL_TRACE_RANK; axis++)
        if (trace->shape[axis] > 1 && trace->strides[axis] != strides[axis])
            return false;
    return trace->start == start;
}
