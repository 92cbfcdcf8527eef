/* The strided copy, to which several operators come down. */

#include "ops/common/strided.h"

#include "ops/common/movement.h"

static acl_strided_params simplest(const acl_strided_params *copy)
{
    acl_strided_params simple = {.start = copy->start};
    for (int axis = 0; axis < copy->rank; axis++) {
        int64_t extent = copy->shape[axis];
        int64_t stride = copy->strides[axis];
        if (extent == 1)
            continue;
        if (simple.rank > 0 && simple.strides[simple.rank - 1] == extent * stride)
            extent *= simple.shape[--simple.rank];
        acl_strided_add(&simple, extent, stride);
    }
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

    for (int64_t i = 0; i < count; i++) {
        int64_t source = copy->start;
        int64_t rest = i;
        for (int axis = copy->rank - 1; axis >= 0; axis--) {
            source += rest % copy->shape[axis] * copy->strides[axis];
            rest /= copy->shape[axis];
        }
        acl_move_element(data->outputs[0], i, data->inputs[0], source, size);
    }
}
