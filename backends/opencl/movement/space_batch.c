/* space_to_batch and batch_to_space, of any type. In either layout the wide tensor is taken as
 * [planes][positions...][inner], and the batched one as [phases...][planes][positions...][inner].
 */

#include "ops/tensor/space_batch.h"

#include "backends/opencl/movement/copy.h"
#include "backends/opencl/movement/remap.h"

static int64_t inner_of(const acl_space_batch_params *params)
{
    return params->channels_last ? params->channels : 1;
}

static int64_t planes_of(const acl_space_batch_params *params)
{
    return params->images * (params->channels_last ? 1 : params->channels);
}

/* The wide tensor with its margins, which is as large as the batched one. */
static acl_cl_buffer padded(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    if (acl_desc_count(x) == acl_desc_count(result))
        return acl_cl_operand(node, 0);

    const int first = params->channels_last ? 1 : 2;
    acl_cl_remap remap = {.filler = params->zero};
    acl_cl_remap_step(&remap, planes_of(params), acl_desc_span(x, first, x->rank));
    for (int i = 0; i < params->rank; i++) {
        const acl_phase_axis *axis = &params->axes[i];
        const int64_t extent = axis->batched * axis->block;
        const int64_t step = acl_desc_span(x, first + i + 1, x->rank);
        int32_t *offsets = acl_cl_remap_list(recipe, &remap, extent);
        for (int64_t index = 0; index < extent; index++) {
            const int64_t source = index - axis->before;
            offsets[index] = source < 0 || source >= axis->wide ? -1 : (int32_t)(source * step);
        }
    }
    acl_cl_remap_step(&remap, inner_of(params), 1);
    const acl_cl_buffer buffer = acl_cl_scratch(recipe, acl_desc_bytes(result));
    acl_cl_add_remap(recipe, &remap, buffer);
    return buffer;
}

static void compose_to_batch(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    int64_t steps[ACL_MAX_RANK], plane_step = inner_of(params);
    for (int i = params->rank - 1; i >= 0; i--) {
        steps[i] = plane_step;
        plane_step *= params->axes[i].batched * params->axes[i].block;
    }
    acl_strided_params copy = {0};
    for (int i = 0; i < params->rank; i++)
        acl_strided_add(&copy, params->axes[i].block, steps[i]);
    acl_strided_add(&copy, planes_of(params), plane_step);
    for (int i = 0; i < params->rank; i++)
        acl_strided_add(&copy, params->axes[i].batched, steps[i] * params->axes[i].block);
    acl_strided_add(&copy, inner_of(params), 1);
    acl_cl_copy_strided(recipe, padded(recipe, node), acl_cl_result(node, 0),
                        acl_node_output(node, 0)->type, &copy);
}

static void compose_to_space(acl_cl_launch_plan *recipe, const acl_node *node)
{
    const acl_space_batch_params *params = node->params;
    const acl_desc *x = acl_node_input(node, 0);
    int64_t step = acl_desc_span(x, params->channels_last ? 1 : 2, x->rank);
    int64_t phase_step = acl_desc_count(x);
    acl_cl_remap remap = {0};
    acl_cl_remap_step(&remap, planes_of(params), step);
    for (int i = 0; i < params->rank; i++) {
        const acl_phase_axis *axis = &params->axes[i];
        step /= axis->batched;
        phase_step /= axis->block;
        int32_t *offsets = acl_cl_remap_list(recipe, &remap, axis->wide);
        for (int64_t index = 0; index < axis->wide; index++) {
            const int64_t at = index + axis->before;
            offsets[index] = (int32_t)(at % axis->block * phase_step + at / axis->block * step);
        }
    }
    acl_cl_remap_step(&remap, inner_of(params), 1);
    acl_cl_add_remap(recipe, &remap, acl_cl_result(node, 0));
}

const acl_cl_algorithm acl_cl_algorithm_space_to_batch = {NULL, NULL, compose_to_batch};
const acl_cl_algorithm acl_cl_algorithm_batch_to_space = {NULL, NULL, compose_to_space};
