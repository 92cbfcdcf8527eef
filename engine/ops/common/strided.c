/* The strided copy, to which several operators come down. */

#include "ops/common/strided.h"

#include "ops/common/broadcast.h"
#include "ops/common/movement.h"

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
