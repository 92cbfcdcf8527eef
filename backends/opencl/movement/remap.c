/* Writes the tables and the launch of kernels/remap.cl. */

#include "backends/opencl/movement/remap.h"

#include "backends/opencl/movement/copy.h"

typedef struct table_axis {
    acl_cl_divisor extent;
    int32_t step, list, unused[2];
} table_axis;

void acl_cl_remap_step(acl_cl_remap *remap, int64_t extent, int64_t step)
{
    const acl_cl_remap_axis *last = remap->rank > 0 ? &remap->axes[remap->rank - 1] : NULL;
    if (last && !last->offsets && last->step == extent * step)
        extent *= remap->axes[--remap->rank].extent;
    remap->axes[remap->rank++] = (acl_cl_remap_axis){extent, step};
}

int32_t *acl_cl_remap_list(acl_cl_launch_plan *recipe, acl_cl_remap *remap, int64_t extent)
{
    int32_t *offsets = ACL_NEW_ARRAY(recipe->arena, int32_t, (size_t)extent);
    remap->axes[remap->rank++] = (acl_cl_remap_axis){extent, 0, offsets};
    return offsets;
}

static acl_cl_buffer filler_cell(acl_cl_launch_plan *recipe, const acl_cl_remap *remap, size_t size)
{
    if (remap->late_filler.kind != ACL_CL_ABSENT)
        return remap->late_filler;
    unsigned char *cell = ACL_NEW_ARRAY(recipe->arena, unsigned char, ACL_CL_WIDEST_CELL);
    for (size_t i = 0; i < ACL_CL_WIDEST_CELL; i++)
        cell[i] = remap->filler.bytes[i % size];
    return acl_cl_constant(recipe, cell, ACL_CL_WIDEST_CELL);
}

static int64_t elements_per_cell(const acl_cl_remap *remap, int64_t size)
{
    const acl_cl_remap_axis *last = &remap->axes[remap->rank - 1];
    if (last->offsets || last->step != 1 || remap->late_filler.kind != ACL_CL_ABSENT)
        return 1;
    return acl_cl_cell_within(ACL_CL_WIDEST_CELL, last->extent * size) / size;
}

void acl_cl_add_remap(acl_cl_launch_plan *recipe, const acl_cl_remap *remap, acl_cl_buffer to)
{
    const size_t size = acl_type_size(acl_node_input(recipe->node, 0)->type);
    const int64_t elements = elements_per_cell(remap, (int64_t)size);
    table_axis *table = ACL_NEW_ARRAY(recipe->arena, table_axis, (size_t)remap->rank);
    ACL_LIST(int32_t) lists = {0};
    int64_t count = 1;
    for (int row = 0; row < remap->rank; row++) {
        const acl_cl_remap_axis *axis = &remap->axes[remap->rank - 1 - row];
        const int64_t extent = row == 0 ? axis->extent / elements : axis->extent;
        const int64_t step = row == 0 ? axis->step : axis->step / elements;
        table[row] = (table_axis){acl_cl_divisor_of(extent), (int32_t)step,
                                  axis->offsets ? (int32_t)lists.count : -1};
        for (int64_t i = 0; axis->offsets && i < extent; i++)
            ACL_PUSH(recipe->arena, lists,
                     axis->offsets[i] < 0 ? -1 : axis->offsets[i] / (int32_t)elements);
        count *= extent;
    }

    acl_cl_launch *launch =
        acl_cl_add_cell_launch(recipe, "cell remap", "remap", elements * (int64_t)size);
    acl_cl_pass_buffer(launch, acl_cl_operand(recipe->node, 0));
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_buffer(launch, filler_cell(recipe, remap, size));
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, table, (size_t)remap->rank * sizeof *table));
    acl_cl_pass_buffer(launch, acl_cl_constant(recipe, lists.items, lists.count * sizeof(int32_t)));
    acl_cl_pass_int(launch, remap->rank);
    acl_cl_pass_int(launch, count);
    acl_cl_spread(recipe, launch, count, 1, 1);
}
