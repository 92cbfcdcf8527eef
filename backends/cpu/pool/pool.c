/* Pooling: each output pixel is the maximum or mean of the part of its window that is inside. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/pool/windows.h"

static acl_box box_of(const acl_cpu_kernels *kernels, const acl_data *data,
                      const acl_box_place *place)
{
    return (acl_box){acl_cpu_source(kernels, data->inputs[0], place->from),
                     {place->extents[0], place->extents[1], place->extents[2]},
                     {place->strides[0], place->strides[1], place->strides[2]},
                     place->channels};
}

static void take_maximum(const void *state, const acl_data *data, const acl_box_place *place)
{
    const acl_cpu_kernels *kernels = state;
    const acl_box box = box_of(kernels, data, place);
    kernels->box_max(&box, acl_cpu_result(kernels, data->outputs[0], place->to));
}

static void take_mean(const void *state, const acl_data *data, const acl_box_place *place)
{
    const acl_cpu_kernels *kernels = state;
    const acl_box box = box_of(kernels, data, place);
    kernels->box_mean(&box, (float)ACL_MAX(place->counted, 1),
                      acl_cpu_result(kernels, data->outputs[0], place->to));
}

acl_kernel acl_cpu_max_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    if (acl_cpu_max_rows_suits(node))
        return acl_cpu_max_rows(context, kernels, node);
    return acl_cpu_boxes(context, node, "box maximum", take_maximum, kernels);
}

acl_kernel acl_cpu_avg_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node)
{
    return acl_cpu_boxes(context, node, "box mean", take_mean, kernels);
}
