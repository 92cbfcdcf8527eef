/* Finds the axes of a tensor that hold a picture's height, width and channels. */

#include "graph/presentation.h"

#include "graph/graph.h"

static const acl_image_spec defaults;

bool acl_image_takes_channels(const acl_image_spec *spec, int64_t channels)
{
    int64_t colors = channels - (spec->alpha == ACL_ALPHA_KEEP);
    if (spec->color == ACL_COLOR_INFERRED)
        return colors == 1 || colors == 3;
    return colors == (spec->color == ACL_COLOR_GRAY ? 1 : 3);
}

bool acl_image_find_axes(const acl_image_spec *spec, const acl_desc *desc, acl_image_axes *axes)
{
    int rank = desc->rank;
    /* [1, 784] is a vector, unless the graph says that it is a picture. */
    if (rank < 2 || rank > 4 || (!acl_image_is_declared(spec) && rank == 2 && desc->shape[0] == 1))
        return false;
    spec = spec ? spec : &defaults;
    int batch = rank == 4 ? 0 : -1;
    const acl_image_axes first = {batch, rank - 3, rank - 2, rank - 1};
    const acl_image_axes last = {batch, rank - 1, rank - 3, rank - 2};
    const acl_image_axes none = {rank - 3, -1, rank - 2, rank - 1};
    bool may_be_first = rank > 2 && spec->layout != ACL_PLANES_NHWC;
    bool may_be_last = rank > 2 && spec->layout != ACL_PLANES_NCHW;
    bool may_be_none = rank == 2 || (rank == 3 && spec->layout == ACL_PLANES_INFERRED);

    /* From the likeliest reading down. */
    const struct {
        bool holds;
        acl_image_axes axes;
    } readings[] = {
        {may_be_first && acl_image_takes_channels(spec, desc->shape[first.channel_axis]), first},
        {may_be_last && acl_image_takes_channels(spec, desc->shape[last.channel_axis]), last},
        {may_be_none && acl_image_takes_channels(spec, 1), none},
        {may_be_first && desc->shape[first.channel_axis] == ACL_FREE_EXTENT, first},
        {may_be_last && desc->shape[last.channel_axis] == ACL_FREE_EXTENT, last},
    };
    for (size_t i = 0; i < ACL_COUNT(readings); i++)
        if (readings[i].holds) {
            *axes = readings[i].axes;
            return true;
        }
    return false;
}

bool acl_image_input_axes(const acl_image_spec *spec, const acl_value *input, acl_image_axes *axes)
{
    const acl_desc *desc = &input->desc;
    const acl_declaration *declared = input->declared;
    if (declared && declared->has_shape && declared->desc.rank == desc->rank &&
        acl_image_find_axes(spec, &declared->desc, axes) &&
        (axes->channel_axis < 0
             ? acl_image_is_declared(spec) || desc->rank > 2
             : acl_image_takes_channels(spec ? spec : &defaults, desc->shape[axes->channel_axis])))
        return true;
    return acl_image_find_axes(spec, desc, axes);
}
