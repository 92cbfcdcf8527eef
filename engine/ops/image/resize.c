/* Resize: any axes of a tensor take new extents, by interpolation. */

#include "ops/image/resize.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

const char *const acl_interpolation_words[] = {"nearest", "linear", "cubic", NULL};

static const char *const coordinates_words[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", "tf_half_pixel_corners",
    NULL,
};
static const char *const arithmetic_words[] = {"exact", "f32", "fixed_point", NULL};
static const char *const rounding_words[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                             "ceil", NULL};
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
static const char *const aspect_words[] = {"stretch", "not_larger", "not_smaller", NULL};

static const acl_operand operands[] = {
    {"x", ACL_NUMBER_TYPES | ACL_TYPE_BIT(ACL_BOOL) | ACL_QUANTISED_TYPES, ACL_LAID_OUT,
     "Of any rank. Integers are rounded to nearest, with ties to even."},
    {0},
};

static const acl_attribute attributes[] = {
    {"sizes", ACL_INTS, ACL_NOT_NEGATIVE, NULL, "The new extent of each of `axes`."},
    {"scales", ACL_FLOATS, ACL_POSITIVE, NULL,
     "In place of `sizes`: a factor for each of `axes`, taken as f32. Extents are rounded down."},
    {"axes", ACL_INTS, 0, NULL, "The axes to resize. By default, all."},
    {"mode", ACL_CHOICE, 0, "nearest", "How to interpolate.", acl_interpolation_words},
    {"coordinates", ACL_CHOICE, 0, "half_pixel",
     "Where an output position lies in the input, as in ONNX. `half_pixel` aligns the outer edges "
     "of the corner elements, `align_corners` their centres, and `asymmetric` only the first. "
     "`tf_half_pixel_corners` is `align_corners` from half an element on, as in LiteRT.",
     coordinates_words},
    {"rounding", ACL_CHOICE, 0, "round_prefer_floor",
     "Which element `nearest` takes. PyTorch's is `floor`, with `asymmetric` coordinates.",
     rounding_words},
    {"antialias", ACL_FLAG, 0, "false", "Widens the linear or cubic filter when shrinking."},
    {"cubic_a", ACL_FLOAT, 0, "-0.75", "The cubic filter's coefficient. Pillow's is -0.5."},
    {"exclude_outside", ACL_FLAG, 0, "false",
     "Leaves out what is beyond the edge, in place of repeating the edge."},
    {"roi", ACL_FLOATS, 0, NULL,
     "For `tf_crop_and_resize`: the begins and then the ends of `axes`, from 0 to 1."},
    {"extrapolation", ACL_FLOAT, 0, "0", "The result where `roi` is outside the input."},
    {"aspect", ACL_CHOICE, 0, "stretch",
     "Unless it is `stretch`, all of `axes` take one scale, and `sizes` is a bound.", aspect_words},
    {"arithmetic", ACL_CHOICE, 0, "exact",
     "How positions are worked out, which decides what `nearest` takes at a boundary. LiteRT "
     "rounds the step and its multiples to `f32`; for bytes it may take the `fixed_point` step, "
     "the "
     "next multiple of 1/65536.",
     arithmetic_words},
    {0},
};

/* The axes that the lists speak of, counted from the front. */
typedef struct axis_list {
    int items[ACL_MAX_RANK];
    size_t count;
} axis_list;

static axis_list axes_of(const acl_node *node)
{
    int rank = acl_node_input(node, 0)->rank;
    acl_ints given = acl_node_ints(node, "axes");
    axis_list axes = {.count = given.count > 0 ? given.count : (size_t)rank};
    for (size_t i = 0; i < axes.count; i++)
        axes.items[i] = given.count > 0 ? (int)(given.items[i] + rank) % rank : (int)i;
    return axes;
}

static bool validate_axes(const acl_node *node, acl_report *report)
{
    int rank = acl_node_input(node, 0)->rank;
    acl_ints axes = acl_node_ints(node, "axes");
    bool seen[ACL_MAX_RANK] = {false};
    for (size_t i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i];
        if (axis < -rank || axis >= rank)
            return acl_reject(report, node, "axes",
                              "%s has no axis %" PRId64 "; `axes` may be %d to %d",
                              acl_operand_phrase(node, 0).text, axis, -rank, rank - 1);
        axis = (axis + rank) % rank;
        if (seen[axis])
            return acl_reject(report, node, "axes", "`axes` names axis %" PRId64 " twice", axis);
        seen[axis] = true;
    }
    return true;
}

static bool validate_count(const acl_node *node, const char *key, size_t each, acl_report *report)
{
    size_t count = acl_node_setting(node, key)->count, axes = axes_of(node).count;
    if (count == 0 || count == each * axes)
        return true;
    bool has_axes = acl_node_ints(node, "axes").count > 0;
    return acl_reject(report, node, key, "`%s` has %s, but needs %zu for %s%s", key,
                      acl_count_phrase((int64_t)count, "number").text, each * axes,
                      has_axes ? "`axes`" : acl_operand_phrase(node, 0).text,
                      has_axes ? "" : "; to resize only some axes, name them in `axes`");
}

static bool validate_finite(const acl_node *node, const char *key, acl_report *report)
{
    acl_floats numbers = acl_node_floats(node, key);
    for (size_t i = 0; i < numbers.count; i++)
        if (!(fabs(numbers.items[i]) <= FLT_MAX))
            return acl_reject(report, node, key, "`%s` must be finite in f32, not %g", key,
                              numbers.items[i]);
    return true;
}

static bool is_cropping(const acl_node *node)
{
    return acl_node_choice(node, "coordinates") == ACL_TF_CROP_AND_RESIZE;
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 1, ACL_MAX_RANK, report) || !validate_axes(node, report))
        return false;
    bool has_sizes = acl_node_ints(node, "sizes").count > 0;
    bool has_scales = acl_node_floats(node, "scales").count > 0;
    if (has_sizes == has_scales)
        return acl_reject(report, node, "scales", "needs `sizes` or `scales`%s",
                          has_sizes ? ", but not both" : "");
    /* Exporters give a `roi` of any length to the modes that have no use for one. */
    if (is_cropping(node) &&
        !(validate_count(node, "roi", 2, report) && validate_finite(node, "roi", report)))
        return false;
    return validate_count(node, "sizes", 1, report) && validate_count(node, "scales", 1, report) &&
           validate_finite(node, "scales", report) && validate_finite(node, "cubic_a", report);
}

/* Beyond the limit for a tensor, it is enough that it stays beyond. */
static int64_t extent_of(double length)
{
    return (int64_t)fmin(length, 2.0 * (double)ACL_MAX_TENSOR_BYTES);
}

static void apply_scales(acl_floats scales, const axis_list *listed, acl_resize_axis *axes)
{
    for (size_t i = 0; i < listed->count; i++) {
        acl_resize_axis *axis = &axes[listed->items[i]];
        axis->to = (float)scales.items[i];
        /* Rounded to f32, as the scale was, so that 0.7 of 10 is 7. */
        double length = (double)axis->input * axis->to;
        axis->output = extent_of(length < 0x1p24 ? (float)length : length);
    }
}

static void apply_sizes(acl_ints sizes, int aspect, const axis_list *listed, acl_resize_axis *axes)
{
    double to = 1, from = 0; /* the scale that `aspect` picks */
    for (size_t i = 0; i < listed->count; i++) {
        acl_resize_axis *axis = &axes[listed->items[i]];
        axis->output = sizes.items[i];
        axis->to = (double)axis->output;
        axis->from = (double)axis->input;
        bool is_less = axis->to * from < to * axis->from;
        if (axis->input > 0 && (from == 0 || is_less == (aspect == NOT_LARGER))) {
            to = axis->to;
            from = axis->from;
        }
    }
    for (size_t i = 0; i < listed->count && aspect != STRETCH && from > 0; i++) {
        acl_resize_axis *axis = &axes[listed->items[i]];
        axis->to = to;
        axis->from = from;
        axis->output = extent_of((double)axis->input * to / from + 0.5);
    }
}

static void lay_out_axes(const acl_node *node, acl_resize_params *params)
{
    for (int i = 0; i < params->rank; i++) {
        int64_t extent = acl_node_input(node, 0)->shape[i];
        params->axes[i] =
            (acl_resize_axis){.input = extent, .output = extent, .to = 1, .from = 1, .roi_end = 1};
    }
    axis_list listed = axes_of(node);
    if (params->has_scales)
        apply_scales(acl_node_floats(node, "scales"), &listed, params->axes);
    else
        apply_sizes(acl_node_ints(node, "sizes"), acl_node_choice(node, "aspect"), &listed,
                    params->axes);

    acl_floats roi = acl_node_floats(node, "roi");
    for (size_t i = 0; i < listed.count; i++) {
        acl_resize_axis *axis = &params->axes[listed.items[i]];
        if (is_cropping(node) && roi.count > 0) {
            axis->roi_begin = roi.items[i];
            axis->roi_end = roi.items[listed.count + i];
        }
        axis->changes = axis->output != axis->input || axis->to != axis->from ||
                        axis->roi_begin != 0 || axis->roi_end != 1 ||
                        params->coordinates == ACL_TF_HALF_PIXEL_CORNERS;
    }
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_desc result = *acl_node_input(node, 0);
    acl_resize_params params = {
        .rank = result.rank,
        .extrapolation = acl_node_float(node, "extrapolation"),
        .mode = (acl_interpolation)acl_node_choice(node, "mode"),
        .coordinates = (acl_coordinates)acl_node_choice(node, "coordinates"),
        .rounding = (acl_nearest_rounding)acl_node_choice(node, "rounding"),
        .arithmetic = (acl_resize_arithmetic)acl_node_choice(node, "arithmetic"),
        .antialias = acl_node_flag(node, "antialias"),
        .exclude_outside = acl_node_flag(node, "exclude_outside"),
        .has_scales = acl_node_floats(node, "scales").count > 0,
        .cubic_a = (float)acl_node_float(node, "cubic_a"),
    };
    lay_out_axes(node, &params);
    for (int i = 0; i < params.rank; i++) {
        acl_resize_axis *axis = &params.axes[i];
        if (axis->input == 0 && axis->output > 0)
            return acl_reject(report, node, "sizes",
                              "axis %d of %s is empty, so it cannot be resized to %" PRId64, i,
                              acl_operand_phrase(node, 0).text, axis->output);
        axis->taps = acl_resize_taps(&params, axis);
        node->scratch_bytes += axis->taps * (int64_t)sizeof(acl_resize_source);
        result.shape[i] = axis->output;
    }
    ACL_SET_PARAMS(node, params);
    *acl_node_output(node, 0) = result;
    return acl_infer_encoding(node, report);
}

/* Whether the axes that are summed stay in their order, which a quantised result depends on. */
static bool keeps_order(const acl_resize_params *params, const int *perm)
{
    int previous = -1;
    for (int axis = 0; axis < params->rank; axis++) {
        if (params->axes[perm[axis]].taps == 1)
            continue;
        if (perm[axis] < previous)
            return false;
        previous = perm[axis];
    }
    return true;
}

/* Whether neighbours that both change stay side by side. Back ends judge a node before it is laid
 * out, and their quantised kernels count on that. */
static bool keeps_neighbours(const acl_resize_params *params, const int *perm)
{
    int places[ACL_MAX_RANK] = {0};
    for (int axis = 0; axis < params->rank; axis++)
        places[perm[axis]] = axis;
    for (int axis = 1; axis < params->rank; axis++)
        if (params->axes[axis - 1].changes && params->axes[axis].changes &&
            places[axis] != places[axis - 1] + 1)
            return false;
    return true;
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    if (rank != acl_node_input(node, 0)->rank)
        return false;
    if (acl_is_quantised(acl_node_input(node, 0)) &&
        !(keeps_order(node->params, perm) && keeps_neighbours(node->params, perm)))
        return false;
    axis_list listed = axes_of(node);
    int64_t moved[ACL_MAX_RANK] = {0};
    for (size_t i = 0; i < listed.count; i++)
        while (perm[moved[i]] != listed.items[i])
            moved[i]++;
    acl_node_set_ints(node, "axes", moved, listed.count);
    return true;
}

static bool selects(const acl_node *node)
{
    return acl_node_choice(node, "mode") == ACL_INTERPOLATE_NEAREST &&
           acl_node_choice(node, "coordinates") != ACL_TF_CROP_AND_RESIZE;
}

const acl_op acl_op_resize = {
    .name = "resize",
    .doc = "Gives axes new extents, by nearest, linear or cubic interpolation.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_MOVES_DATA | ACL_OP_REQUANTISES,
    .validate = validate,
    .infer = infer,
    .reference = acl_resize_reference,
    .permute = permute,
    .reads_per_result = acl_reads_whole_operand,
    .selects = selects,
};
