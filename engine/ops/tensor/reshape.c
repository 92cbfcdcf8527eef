/* The views: the same elements in the same order, under another shape. */

#include <inttypes.h>

#include "ops/common/movement.h"
#include "ops/registry.h"

static const acl_attribute reshape_attributes[] = {
    {"shape", ACL_INTS, ACL_REQUIRED | ACL_SIZES, NULL,
     "The new extents; 0 copies the input's, and -1 takes what is left."},
    {"allow_zero", ACL_FLAG, 0, "false", "Whether 0 in `shape` is itself the extent."},
    {0},
};

static const acl_attribute flatten_attributes[] = {
    {"axis", ACL_INT, 0, "1", "The first axis that goes into the columns."},
    {0},
};

static const acl_attribute squeeze_attributes[] = {
    {"axes", ACL_INTS, 0, NULL, "The axes to drop. If none is named, all of extent 1 are."},
    {0},
};

static const acl_attribute unsqueeze_attributes[] = {
    {"axes", ACL_INTS, ACL_REQUIRED, NULL, "Where the new axes are in the result; -1 is the last."},
    {0},
};

static const acl_attribute ensure_shape_attributes[] = {
    {"shape", ACL_INTS, ACL_REQUIRED | ACL_SIZES, NULL, "The extents; -1 stands for any."},
    {0},
};

/* Sets the result, whose shape `key` gave. Per-channel scales follow their axis, which must come
 * through whole. */
static bool set_result(acl_node *node, acl_desc result, const char *key, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    if (x->quant.count > 1) {
        int64_t before = acl_desc_span(x, 0, x->quant.axis);
        int axis = 0;
        while (axis < result.rank && (result.shape[axis] != x->shape[x->quant.axis] ||
                                      acl_desc_span(&result, 0, axis) != before))
            axis++;
        if (axis == result.rank)
            return acl_reject(report, node, key,
                              "%s has a scale for each index of axis %d, "
                              "and the shape %s does not keep that axis whole",
                              acl_operand_phrase(node, 0).text, x->quant.axis,
                              acl_phrase_ints(result.shape, (size_t)result.rank).text);
        result.quant.axis = axis;
    }
    *acl_node_output(node, 0) = result;
    return true;
}

static bool validate_reshape(const acl_node *node, acl_report *report)
{
    acl_ints shape = acl_node_ints(node, "shape");
    if (shape.count > ACL_MAX_RANK)
        return acl_reject(report, node, "shape", "`shape` has %zu extents, over the limit of %d",
                          shape.count, ACL_MAX_RANK);

    bool zero_copies = !acl_node_flag(node, "allow_zero");
    int open_extents = 0;
    for (int i = 0; i < (int)shape.count; i++) {
        if (shape.items[i] < -1)
            return acl_reject(report, node, "shape",
                              "%" PRId64 " is not an extent; only -1 may be negative",
                              shape.items[i]);
        if (shape.items[i] == -1 && ++open_extents > 1)
            return acl_reject(report, node, "shape", "only one extent may be -1");
        if (shape.items[i] == 0 && zero_copies && i >= acl_node_input(node, 0)->rank)
            return acl_reject(report, node, "shape",
                              "the 0 at axis %d copies an extent, but %s has no such axis; "
                              "for an extent of 0, set `allow_zero: true`",
                              i, acl_operand_phrase(node, 0).text);
    }
    return true;
}

static bool infer_reshape(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_ints shape = acl_node_ints(node, "shape");
    acl_desc result = {.type = x->type, .rank = (int)shape.count, .quant = x->quant};
    int open_axis = -1;
    for (int i = 0; i < result.rank; i++) {
        bool copies = shape.items[i] == 0 && !acl_node_flag(node, "allow_zero");
        if (shape.items[i] == -1)
            open_axis = i;
        result.shape[i] = copies ? x->shape[i] : i == open_axis ? 1 : shape.items[i];
    }

    if (!acl_desc_fits(&result))
        return acl_reject(report, node, "shape",
                          "the shape %s is over the limit of %" PRId64 " bytes for a tensor",
                          acl_phrase_ints(shape.items, shape.count).text, ACL_MAX_TENSOR_BYTES);
    int64_t count = acl_desc_count(x);
    int64_t stated = acl_desc_count(&result);
    if (open_axis < 0 && stated != count)
        return acl_reject(report, node, "shape", "the shape %s holds %s, but %s has %" PRId64,
                          acl_phrase_ints(shape.items, shape.count).text,
                          acl_count_phrase(stated, "element").text,
                          acl_operand_phrase(node, 0).text, count);
    if (open_axis >= 0) {
        if (stated == 0)
            return acl_reject(report, node, "shape",
                              "the -1 in %s cannot be worked out, because another extent is 0",
                              acl_phrase_ints(shape.items, shape.count).text);
        if (count % stated != 0)
            return acl_reject(report, node, "shape",
                              "the shape %s holds a multiple of %" PRId64
                              " elements, but %s has %" PRId64,
                              acl_phrase_ints(shape.items, shape.count).text, stated,
                              acl_operand_phrase(node, 0).text, count);
        result.shape[open_axis] = count / stated;
    }
    return set_result(node, result, "shape", report);
}

static bool validate_flatten(const acl_node *node, acl_report *report)
{
    int rank = acl_node_input(node, 0)->rank;
    int64_t axis = acl_node_int(node, "axis");
    if (axis < -rank || axis > rank)
        return acl_reject(report, node, "axis",
                          "`axis` is %" PRId64 ", but for %s it may be %d to %d", axis,
                          acl_operand_phrase(node, 0).text, -rank, rank);
    return true;
}

static bool infer_flatten(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    int axis = acl_node_axis(node);
    acl_desc result = {
        .type = x->type,
        .rank = 2,
        .shape = {acl_desc_span(x, 0, axis), acl_desc_span(x, axis, x->rank)},
        .quant = x->quant,
    };
    return set_result(node, result, "axis", report);
}

static bool is_listed(const acl_listed_axes *axes, int axis)
{
    for (int i = 0; i < axes->count; i++)
        if (axes->items[i] == axis)
            return true;
    return false;
}

static bool infer_squeeze(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_listed_axes axes;
    if (!acl_list_axes(node, x->rank, 0, &axes, report))
        return false;

    acl_desc result = {.type = x->type, .quant = x->quant};
    for (int axis = 0; axis < x->rank; axis++) {
        if (axes.count > 0 ? !is_listed(&axes, axis) : x->shape[axis] != 1)
            result.shape[result.rank++] = x->shape[axis];
        else if (x->shape[axis] != 1)
            return acl_reject(report, node, "axes",
                              "only an axis of extent 1 can be dropped, but axis %d of %s has "
                              "%" PRId64,
                              axis, acl_operand_phrase(node, 0).text, x->shape[axis]);
    }
    return set_result(node, result, "axes", report);
}

static bool infer_unsqueeze(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    size_t rank = (size_t)x->rank + acl_node_ints(node, "axes").count;
    if (rank > ACL_MAX_RANK)
        return acl_reject(report, node, "axes", "the result has rank %zu, over the limit of %d",
                          rank, ACL_MAX_RANK);
    acl_listed_axes axes;
    if (!acl_list_axes(node, (int)rank, 0, &axes, report))
        return false;

    acl_desc result = {.type = x->type, .rank = (int)rank, .quant = x->quant};
    const int64_t *extent = x->shape;
    for (int axis = 0; axis < result.rank; axis++)
        result.shape[axis] = is_listed(&axes, axis) ? 1 : *extent++;
    return set_result(node, result, "axes", report);
}

static bool validate_ensure_shape(const acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    const acl_ints shape = acl_node_ints(node, "shape");
    bool matches = shape.count == (size_t)x->rank;
    for (int axis = 0; matches && axis < x->rank; axis++)
        matches = shape.items[axis] == -1 || shape.items[axis] == x->shape[axis];
    if (matches)
        return true;

    acl_phrase wanted = {0};
    for (size_t i = 0; i < shape.count; i++)
        acl_phrase_append(&wanted, "%s%s", i > 0 ? ", " : "",
                          shape.items[i] == -1 ? "any"
                                               : acl_phrase_of("%" PRId64, shape.items[i]).text);
    return acl_reject(report, node, "shape", "%s must have the shape [%s]",
                      acl_operand_phrase(node, 0).text, wanted.text);
}

#define VIEW(word, text, ...)                                                                      \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .operands = acl_moved_operands,                                                            \
        .flags = ACL_OP_VIEW | ACL_OP_MOVES_DATA | ACL_OP_KEEPS_VALUES,                            \
        .reference = acl_view_reference,                                                           \
        __VA_ARGS__,                                                                               \
    }

VIEW(reshape, "The same elements in the same order, under another shape.",
     .attributes = reshape_attributes, .validate = validate_reshape, .infer = infer_reshape);
VIEW(flatten, "A matrix whose rows are the axes before `axis`, and whose columns are the rest.",
     .attributes = flatten_attributes, .validate = validate_flatten, .infer = infer_flatten);
VIEW(squeeze, "The operand, without some axes of extent 1.", .attributes = squeeze_attributes,
     .infer = infer_squeeze);
VIEW(unsqueeze, "The operand, with more axes of extent 1.", .attributes = unsqueeze_attributes,
     .infer = infer_unsqueeze);
VIEW(identity, "The operand, under another name.", .infer = acl_infer_same,
     .permute = acl_permute_any);
VIEW(ensure_shape, "The operand, if it has this shape. Otherwise it is an error.",
     .attributes = ensure_shape_attributes, .validate = validate_ensure_shape,
     .infer = acl_infer_same);
