/* The operators that read or write by index: the gathers and the scatters, of any type. */

#include "backends/opencl/common/arguments.h"
#include "backends/opencl/movement/copy.h"
#include "backends/opencl/sort/sort.h"
#include "ops/common/movement.h"
#include "ops/math/reduce.h"
#include "ops/registry.h"
#include "ops/tensor/gather.h"

_Static_assert(ACL_MAX_RANK == 8, "indexing.cl has room for 8 indices");

/* All five operators make `picks` of slices of `inner` elements; see indexing.cl. */
typedef struct indexing {
    int64_t picks, inner, tuples;
    acl_cl_walk start;
    int depth;
    int32_t extents[ACL_MAX_RANK], strides[ACL_MAX_RANK];
} indexing;

static indexing along_an_axis(const acl_gather_params *params)
{
    return (indexing){
        .picks = params->outer * params->picks,
        .inner = params->inner,
        .tuples = params->picks,
        .start = acl_cl_walk_of(2, (const int64_t[]){params->outer, params->picks},
                                (const int64_t[]){params->extent, 0}),
        .depth = 1,
        .extents = {(int32_t)params->extent},
        .strides = {1},
    };
}

static indexing by_elements(const acl_element_params *params, int64_t count)
{
    return (indexing){
        .picks = count,
        .inner = 1,
        .tuples = count,
        .start = acl_cl_walk_of(params->walk.rank, params->walk.shape, params->walk.strides),
        .depth = 1,
        .extents = {(int32_t)params->extent},
        .strides = {(int32_t)params->stride},
    };
}

static indexing by_tuples(const acl_tuple_params *params)
{
    const int64_t picks = params->batches * params->picks;
    indexing by = {.picks = picks, .inner = params->inner, .tuples = picks, .depth = params->depth};
    int64_t slices = 1;
    for (int i = params->depth - 1; i >= 0; slices *= params->extents[i--]) {
        by.extents[i] = (int32_t)params->extents[i];
        by.strides[i] = (int32_t)slices;
    }
    by.start = acl_cl_walk_of(2, (const int64_t[]){params->batches, params->picks},
                              (const int64_t[]){slices, 0});
    return by;
}

static indexing indexing_of(const acl_node *node)
{
    if (node->op == &acl_op_gather)
        return along_an_axis(node->params);
    if (node->op == &acl_op_gather_nd || node->op == &acl_op_scatter_nd)
        return by_tuples(node->params);
    return by_elements(node->params, acl_desc_count(acl_node_input(node, ACL_GATHER_INDICES)));
}

/* The kernel's INDEXING. */
static void pass_indexing(acl_cl_launch *launch, const acl_node *node, const indexing *by)
{
    struct {
        acl_cl_divisor tuples;
        int32_t depth, are_long, unused[2];
        int32_t extents[ACL_MAX_RANK], strides[ACL_MAX_RANK];
    } passed = {acl_cl_divisor_of(by->tuples), by->depth,
                acl_node_input(node, ACL_GATHER_INDICES)->type == ACL_I64};
    memcpy(passed.extents, by->extents, sizeof passed.extents);
    memcpy(passed.strides, by->strides, sizeof passed.strides);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GATHER_INDICES));
    acl_cl_pass_bytes(launch, &passed, sizeof passed);
    acl_cl_pass_walk(launch, by->start);
}

static void compose_gather(acl_cl_launch_plan *plan, const acl_node *node)
{
    const indexing by = indexing_of(node);
    const int64_t slice_bytes = by.inner * (int64_t)acl_type_size(acl_node_output(node, 0)->type);
    const int64_t cell =
        acl_cl_cell_for(plan, slice_bytes, acl_node_value(node, ACL_GATHER_X)->shape_varies);
    const int64_t cells = slice_bytes / cell;
    acl_cl_launch *launch = acl_cl_add_cell_launch(plan, "gather", cell);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_GATHER_X));
    pass_indexing(launch, node, &by);
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, by.picks * cells);
    acl_cl_pass_divisor(launch, cells);
    acl_cl_spread(plan, launch, by.picks * cells, 1, 1);
}

ACL_CL_ALGORITHM(gather, NULL, NULL, compose_gather);

static const char *scatter_refusal(const acl_node *node)
{
    return acl_is_quantised(acl_node_output(node, 0)) &&
                   acl_node_choice(node, "reduction") != ACL_SCATTER_NONE
               ? "it has no reduction of quantised updates"
               : NULL;
}

/* As update_slices takes it. */
static int reduction_of(const acl_node *node)
{
    static const int kinds[] = {
        [ACL_SCATTER_NONE] = -1,
        [ACL_SCATTER_ADD] = ACL_REDUCE_SUM,
        [ACL_SCATTER_MUL] = ACL_REDUCE_PROD,
        [ACL_SCATTER_MAX] = ACL_REDUCE_MAX,
        [ACL_SCATTER_MIN] = ACL_REDUCE_MIN,
        [ACL_SCATTER_MEAN] = ACL_REDUCE_MEAN,
    };
    const int kind = kinds[acl_node_choice(node, "reduction")];
    /* The mean of bools is true if any is. */
    return kind == ACL_REDUCE_MEAN && acl_node_output(node, 0)->type == ACL_BOOL ? ACL_REDUCE_MAX
                                                                                 : kind;
}

static void compose_scatter(acl_cl_launch_plan *plan, const acl_node *node)
{
    static const char sources[] = "walk types number indexing scatter";
    const indexing by = indexing_of(node);
    const int kind = reduction_of(node);
    const acl_type stored = acl_node_output(node, 0)->type;
    const acl_type type = kind < 0 ? acl_bits_type(stored) : stored;
    acl_cl_add_whole_copy(plan);

    const acl_cl_buffer slices = acl_cl_scratch(plan, (uint64_t)by.picks * sizeof(int32_t));
    acl_cl_launch *launch = acl_cl_add_number_launch(plan, sources, "find_slices", type);
    pass_indexing(launch, node, &by);
    acl_cl_pass_buffer(launch, slices);
    acl_cl_pass_int(launch, by.picks);
    acl_cl_spread(plan, launch, by.picks, 1, 1);

    /* Without picks there is no line, and the launches only name their programs. */
    const acl_lines line = {by.picks > 0, ACL_MAX(by.picks, 1), 1};
    const acl_cl_sorted sorted = acl_cl_sort(plan, slices, ACL_I32, line, line.extent, false);
    launch = acl_cl_add_number_launch(plan, sources, "update_slices", type);
    acl_cl_pass_buffer(launch, sorted.entries);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_SCATTER_UPDATES));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_int(launch, by.picks);
    acl_cl_pass_divisor(launch, by.inner);
    acl_cl_pass_int(launch, kind);
    acl_cl_spread(plan, launch, by.picks * by.inner, 1, 1);
}

static double scatter_cost(const acl_node *node, const acl_gpu *gpu)
{
    return 2 * gpu->launch_seconds +
           acl_cl_sort_cost((acl_lines){1, indexing_of(node).picks, 1}, gpu);
}

ACL_CL_ALGORITHM_WITH_COST(scatter, scatter_refusal, NULL, compose_scatter, NULL, scatter_cost);
