/* depth_to_space, space_to_depth and channel_shuffle: rearrangements of the channels. */

#include <inttypes.h>

#include "ops/common/movement.h"
#include "ops/common/rules.h"
#include "ops/common/strided.h"
#include "ops/common/window.h"
#include "ops/registry.h"

enum { DCR, CRD };
static const char *const mode_words[] = {"dcr", "crd", NULL};

static const acl_attribute block_attributes[] = {
    {"block", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL, "The side of a square of pixels."},
    {"mode", ACL_CHOICE, 0, "dcr",
     "The order of the deep tensor's channels: `dcr` is [row, column, channel], as in TensorFlow, "
     "and `crd` is [channel, row, column], as in PyTorch.",
     mode_words},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

static const acl_attribute shuffle_attributes[] = {
    {"groups", ACL_INT, ACL_REQUIRED | ACL_POSITIVE, NULL,
     "How many groups the channels come in. The result takes one from each in turn."},
    ACL_LAYOUT_ATTRIBUTE,
    {0},
};

/* A deep tensor and a wide one have the same six axes, in different orders. Y and X count blocks,
 * and ROW and COLUMN count within one. */
enum { IMAGE, CHANNEL, Y, X, ROW, COLUMN, PARTS };

/* By layout, and the deep ones by mode too. */
static const int wide_orders[2][PARTS] = {
    [ACL_NCHW] = {IMAGE, CHANNEL, Y, ROW, X, COLUMN},
    [ACL_NHWC] = {IMAGE, Y, ROW, X, COLUMN, CHANNEL},
};
static const int deep_orders[2][2][PARTS] = {
    [ACL_NCHW][DCR] = {IMAGE, ROW, COLUMN, CHANNEL, Y, X},
    [ACL_NCHW][CRD] = {IMAGE, CHANNEL, ROW, COLUMN, Y, X},
    [ACL_NHWC][DCR] = {IMAGE, Y, X, ROW, COLUMN, CHANNEL},
    [ACL_NHWC][CRD] = {IMAGE, Y, X, CHANNEL, ROW, COLUMN},
};

static int height_axis(const acl_node *node)
{
    return acl_node_channels_last(node) ? 1 : 2;
}

static bool validate_blocks(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 4, 4, report))
        return false;
    for (int axis = 1; axis < 4; axis++)
        if (!acl_require_scales_stay(node, axis, report))
            return false;
    return true;
}

static bool infer_blocks(acl_node *node, const acl_desc *result, bool deepens, acl_report *report)
{
    const acl_desc *deep = deepens ? result : acl_node_input(node, 0);
    const acl_desc *wide = deepens ? acl_node_input(node, 0) : result;
    const int64_t extents[PARTS] = {
        [IMAGE] = wide->shape[0],
        [CHANNEL] = wide->shape[acl_node_channel_axis(node)],
        [Y] = deep->shape[height_axis(node)],
        [X] = deep->shape[height_axis(node) + 1],
        [ROW] = acl_node_int(node, "block"),
        [COLUMN] = acl_node_int(node, "block"),
    };
    const int *wide_order = wide_orders[acl_node_choice(node, "layout")];
    const int *deep_order =
        deep_orders[acl_node_choice(node, "layout")][acl_node_choice(node, "mode")];
    const int *from = deepens ? wide_order : deep_order;
    const int *to = deepens ? deep_order : wide_order;

    int64_t strides[PARTS];
    int64_t stride = 1;
    for (int i = PARTS - 1; i >= 0; i--) {
        strides[from[i]] = stride;
        stride = acl_capped_product(stride, extents[from[i]]);
    }
    acl_strided_params copy = {0};
    for (int i = 0; i < PARTS; i++)
        acl_strided_add(&copy, extents[to[i]], strides[to[i]]);
    return acl_strided_infer(node, result, &copy, report);
}

static bool infer_depth_to_space(acl_node *node, acl_report *report)
{
    int64_t block = acl_node_int(node, "block");
    acl_desc result = *acl_node_input(node, 0);
    int64_t *channels = &result.shape[acl_node_channel_axis(node)];
    if (*channels % (block * block) != 0)
        return acl_reject(report, node, "block",
                          "%s has %s, which is not a multiple of `block` squared, %" PRId64,
                          acl_operand_phrase(node, 0).text,
                          acl_count_phrase(*channels, "channel").text, block * block);
    *channels /= block * block;
    for (int axis = height_axis(node); axis < height_axis(node) + 2; axis++)
        result.shape[axis] = acl_capped_product(result.shape[axis], block);
    return infer_blocks(node, &result, false, report);
}

static bool infer_space_to_depth(acl_node *node, acl_report *report)
{
    int64_t block = acl_node_int(node, "block");
    acl_desc result = *acl_node_input(node, 0);
    for (int axis = height_axis(node); axis < height_axis(node) + 2; axis++) {
        if (result.shape[axis] % block != 0)
            return acl_reject(report, node, "block",
                              "the %s of %s is %" PRId64
                              ", which is not a multiple of `block`, %" PRId64,
                              axis == height_axis(node) ? "height" : "width",
                              acl_operand_phrase(node, 0).text, result.shape[axis], block);
        result.shape[axis] /= block;
    }
    int64_t *channels = &result.shape[acl_node_channel_axis(node)];
    *channels = acl_capped_product(*channels, block * block);
    return infer_blocks(node, &result, true, report);
}

static bool infer_channel_shuffle(acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 2, ACL_MAX_RANK, report))
        return false;
    const acl_desc *x = acl_node_input(node, 0);
    int axis = acl_node_channel_axis(node);
    if (!acl_require_scales_stay(node, axis, report))
        return false;
    int64_t groups = acl_node_int(node, "groups");
    if (x->shape[axis] % groups != 0)
        return acl_reject(report, node, "groups", "%s has %s, which do not make %s of one size",
                          acl_operand_phrase(node, 0).text,
                          acl_count_phrase(x->shape[axis], "channel").text,
                          acl_count_phrase(groups, "group").text);

    int64_t members = x->shape[axis] / groups;
    int64_t inner = acl_desc_span(x, axis + 1, x->rank);
    acl_strided_params copy = {0};
    acl_strided_add(&copy, acl_desc_span(x, 0, axis), x->shape[axis] * inner);
    acl_strided_add(&copy, members, inner);
    acl_strided_add(&copy, groups, members * inner);
    acl_strided_add(&copy, inner, 1);
    return acl_strided_infer(node, x, &copy, report);
}

/* None is ACL_OP_SPATIAL: a copy runs in either layout, so it takes the one that it is given. */
#define SHUFFLE(word, text, ...)                                                                   \
    const acl_op acl_op_##word = {                                                                 \
        .name = #word,                                                                             \
        .doc = (text),                                                                             \
        .operands = acl_moved_operands,                                                            \
        .flags = ACL_OP_MOVES_DATA,                                                                \
        .reference = acl_strided_reference,                                                        \
        .permute = acl_permute_spatial,                                                            \
        __VA_ARGS__,                                                                               \
    }

SHUFFLE(depth_to_space,
        "Spreads each pixel's channels over a square of pixels: PyTorch's pixel shuffle.",
        .attributes = block_attributes, .validate = validate_blocks, .infer = infer_depth_to_space);
SHUFFLE(space_to_depth, "Gathers each square of pixels into the channels of one.",
        .attributes = block_attributes, .validate = validate_blocks, .infer = infer_space_to_depth);
SHUFFLE(channel_shuffle, "Interleaves groups of channels, as in ShuffleNet.",
        .attributes = shuffle_attributes, .infer = infer_channel_shuffle);
