/* Padding, of any type and with any border. */

#include "ops/tensor/pad.h"

#include "backends/opencl/movement/remap.h"

static void compose(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_pad_params *params = node->params;
    acl_cl_remap remap = {.filler = params->zero};
    const acl_value *value = acl_node_value(node, ACL_PAD_VALUE);
    if (value && acl_value_is_constant(value))
        memcpy(remap.filler.bytes, value->data, acl_type_size(value->desc.type));
    else
        remap.late_filler = acl_cl_operand(node, ACL_PAD_VALUE);

    for (int i = 0; i < params->rank; i++) {
        const acl_pad_axis *axis = &params->axes[i];
        int64_t step = 1;
        for (int later = i + 1; later < params->rank; later++)
            step *= params->axes[later].input;
        if (acl_pad_leaves_alone(axis)) {
            acl_cl_remap_step(&remap, axis->output, step);
            continue;
        }
        int32_t *offsets = acl_cl_remap_list(recipe, &remap, axis->output);
        for (int64_t index = 0; index < axis->output; index++) {
            const int64_t source = acl_pad_source(axis, params->border, index);
            offsets[index] = source < 0 ? -1 : (int32_t)(source * step);
        }
    }
    acl_cl_add_remap(recipe, &remap, acl_cl_result(node, 0));
}

const acl_cl_algorithm acl_cl_algorithm_pad = {NULL, NULL, compose};
