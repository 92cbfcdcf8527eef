/* slice: evenly spaced indices along some axes, forwards or backwards. */

#include "ops/common/movement.h"
#include "ops/common/strided.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, ACL_LAID_OUT, "The result keeps its type and its quantisation."},
    {0},
};

static const acl_attribute attributes[] = {
    {"starts", ACL_INTS, ACL_REQUIRED, NULL,
     "The first index on each of `axes`. A negative one counts from the end."},
    {"ends", ACL_INTS, ACL_REQUIRED, NULL,
     "The index to stop before, likewise. Starts and ends beyond the axis are brought back to it."},
    {"axes", ACL_INTS, 0, NULL, "The axes to cut. By default they are the first ones."},
    {"steps", ACL_INTS, 0, NULL,
     "The distance between indices; a negative one runs backwards. By default they are 1."},
    {0},
};

/* The indices that are taken from one axis. */
typedef struct cut {
    int64_t first, count, step;
} cut;

static bool validate(const acl_node *node, acl_report *report)
{
    size_t count = acl_node_ints(node, "starts").count;
    if (count > (size_t)acl_node_input(node, 0)->rank)
        return acl_reject(report, node, "starts", "`starts` has %s, but %s has rank %d",
                          acl_count_phrase((int64_t)count, "number").text,
                          acl_operand_phrase(node, 0).text, acl_node_input(node, 0)->rank);

    static const char *const lists[] = {"ends", "axes", "steps"};
    for (size_t i = 0; i < ACL_COUNT(lists); i++) {
        size_t length = acl_node_ints(node, lists[i]).count;
        if (acl_node_has(node, lists[i]) && length != count)
            return acl_reject(report, node, lists[i], "`%s` has %s, but `starts` has %zu", lists[i],
                              acl_count_phrase((int64_t)length, "number").text, count);
    }

    acl_ints steps = acl_node_ints(node, "steps");
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i] == 0)
            return acl_reject(report, node, "steps", "a step may not be 0");
    return true;
}

static bool read_axes(const acl_node *node, acl_listed_axes *axes, acl_report *report)
{
    int count = (int)acl_node_ints(node, "starts").count;
    return acl_list_axes(node, acl_node_input(node, 0)->rank, count, axes, report);
}

static int64_t bound(int64_t index, int64_t extent, int64_t lowest, int64_t highest)
{
    if (index < 0)
        index += extent;
    return ACL_MIN(ACL_MAX(index, lowest), highest);
}

static cut cut_axis(int64_t extent, int64_t start, int64_t end, int64_t step)
{
    int64_t sign = step > 0 ? 1 : -1;
    int64_t highest = step > 0 ? extent : extent - 1;
    start = bound(start, extent, 0, highest);
    end = bound(end, extent, step > 0 ? 0 : -1, highest);
    if ((end - start) * sign <= 0)
        return (cut){0, 0, 1};
    int64_t count = (end - start - sign) / step + 1;
    return (cut){start, count, count > 1 ? step : 1}; /* a step that is never taken may be huge */
}

static acl_quantisation cut_scales(acl_arena *arena, const acl_quantisation *quant, cut taken)
{
    size_t count = (size_t)ACL_MAX(taken.count, 1); /* an empty result is still quantised */
    float *scales = ACL_NEW_ARRAY(arena, float, count);
    int32_t *zero_points = ACL_NEW_ARRAY(arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        scales[i] = quant->scales[taken.first + (int64_t)i * taken.step];
        zero_points[i] = quant->zero_points[taken.first + (int64_t)i * taken.step];
    }
    return (acl_quantisation){count, scales, zero_points, quant->axis};
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_listed_axes axes;
    if (!read_axes(node, &axes, report))
        return false;

    cut cuts[ACL_MAX_RANK] = {0};
    for (int axis = 0; axis < x->rank; axis++)
        cuts[axis] = (cut){0, x->shape[axis], 1};
    acl_ints steps = acl_node_ints(node, "steps");
    for (int i = 0; i < axes.count; i++)
        cuts[axes.items[i]] =
            cut_axis(x->shape[axes.items[i]], acl_node_ints(node, "starts").items[i],
                     acl_node_ints(node, "ends").items[i], steps.count ? steps.items[i] : 1);

    acl_desc result = *x;
    acl_strided_params copy = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t stride = acl_desc_span(x, axis + 1, x->rank);
        result.shape[axis] = cuts[axis].count;
        copy.start += cuts[axis].first * stride;
        acl_strided_add(&copy, cuts[axis].count, cuts[axis].step * stride);
    }
    if (x->quant.count > 1)
        result.quant = cut_scales(node->arena, &x->quant, cuts[x->quant.axis]);
    return acl_strided_infer(node, &result, &copy, report);
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    acl_listed_axes axes;
    return read_axes(node, &axes, NULL) && acl_permute_listed_axes(node, &axes, perm, rank);
}

const acl_op acl_op_slice = {
    .name = "slice",
    .doc = "Evenly spaced indices along some axes, forwards or backwards.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA,
    .validate = validate,
    .infer = infer,
    .reference = acl_strided_reference,
    .permute = permute,
};
