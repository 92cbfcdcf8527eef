/* expand and tile: a tensor, repeated. */

#include <inttypes.h>

#include "ops/common/broadcast.h"
#include "ops/common/movement.h"
#include "ops/common/strided.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, ACL_LAID_OUT, "The result keeps its type and its quantisation."},
    {0},
};

static const acl_attribute expand_attributes[] = {
    {"shape", ACL_INTS, ACL_REQUIRED, NULL,
     "The shape to broadcast with, as in NumPy. An extent of 1 keeps the operand's."},
    {0},
};

static const acl_attribute tile_attributes[] = {
    {"repeats", ACL_INTS, ACL_REQUIRED | ACL_NOT_NEGATIVE, NULL,
     "How many copies lie along each axis."},
    {0},
};

static bool validate_expand(const acl_node *node, acl_report *report)
{
    acl_ints shape = acl_node_ints(node, "shape");
    if (shape.count > ACL_MAX_RANK)
        return acl_reject(report, node, "shape", "`shape` has %zu extents, over the limit of %d",
                          shape.count, ACL_MAX_RANK);
    for (size_t i = 0; i < shape.count; i++)
        if (shape.items[i] < 0)
            return acl_reject(report, node, "shape",
                              "%" PRId64 " is not an extent; to keep the operand's, write 1",
                              shape.items[i]);
    return true;
}

static bool infer_expand(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_ints shape = acl_node_ints(node, "shape");
    acl_desc wanted = {.rank = (int)shape.count};
    for (int axis = 0; axis < wanted.rank; axis++)
        wanted.shape[axis] = shape.items[axis];

    acl_desc result = *x;
    int64_t clash[2];
    if (!acl_broadcast_shape(&result, &wanted, clash))
        return acl_reject(report, node, "shape",
                          "%s does not broadcast with %s: the extents %" PRId64 " and %" PRId64
                          " differ, and neither is 1",
                          acl_operand_phrase(node, 0).text,
                          acl_phrase_ints(shape.items, shape.count).text, clash[0], clash[1]);

    int added_axes = result.rank - x->rank;
    if (x->quant.count > 1)
        result.quant.axis += added_axes;
    acl_strided_params copy = {0};
    for (int axis = 0; axis < result.rank; axis++) {
        int own = axis - added_axes;
        bool repeats = own < 0 || x->shape[own] == 1;
        acl_strided_add(&copy, result.shape[axis],
                        repeats ? 0 : acl_desc_span(x, own + 1, x->rank));
    }
    return acl_strided_infer(node, &result, &copy, report);
}

static bool infer_tile(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_ints repeats = acl_node_ints(node, "repeats");
    if (repeats.count != (size_t)x->rank)
        return acl_reject(report, node, "repeats", "`repeats` has %s, but %s has rank %d",
                          acl_count_phrase((int64_t)repeats.count, "number").text,
                          acl_operand_phrase(node, 0).text, x->rank);

    acl_desc result = *x;
    acl_strided_params copy = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        if (repeats.items[axis] != 1 && !acl_require_scales_stay(node, axis, report))
            return false;
        result.shape[axis] = acl_capped_product(x->shape[axis], repeats.items[axis]);
        acl_strided_add(&copy, repeats.items[axis], 0);
        acl_strided_add(&copy, x->shape[axis], acl_desc_span(x, axis + 1, x->rank));
    }
    return acl_strided_infer(node, &result, &copy, report);
}

/* Reorders a list that has a number for each of the last axes, and stands for 1 on the others. */
static bool permute_list(acl_node *node, const char *key, const int *perm, int rank)
{
    acl_ints list = acl_node_ints(node, key);
    int added_axes = rank - (int)list.count;
    if (added_axes < 0 || rank != acl_node_input(node, 0)->rank)
        return false;
    int64_t permuted[ACL_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        permuted[axis] = perm[axis] < added_axes ? 1 : list.items[perm[axis] - added_axes];
    acl_node_set_ints(node, key, permuted, (size_t)rank);
    return true;
}

static bool permute_expand(acl_node *node, const int *perm, int rank)
{
    return permute_list(node, "shape", perm, rank);
}

static bool permute_tile(acl_node *node, const int *perm, int rank)
{
    return permute_list(node, "repeats", perm, rank);
}

const acl_op acl_op_expand = {
    .name = "expand",
    .doc = "The operand, broadcast to a larger shape.",
    .operands = operands,
    .attributes = expand_attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = validate_expand,
    .infer = infer_expand,
    .reference = acl_strided_reference,
    .permute = permute_expand,
};

const acl_op acl_op_tile = {
    .name = "tile",
    .doc = "Copies of the operand, side by side along each axis.",
    .operands = operands,
    .attributes = tile_attributes,
    .flags = ACL_OP_MOVES_DATA,
    .infer = infer_tile,
    .reference = acl_strided_reference,
    .permute = permute_tile,
};
