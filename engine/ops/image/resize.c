/* resize: any axes of a tensor take new extents, by interpolation. */

#include "ops/image/resize.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/activation.h"
#include "ops/common/movement.h"
#include "ops/quant/quantised.h"
#include "ops/registry.h"

/* ---- Where each output position comes from: the coordinate rules and the filters ------------- */

double acl_interpolation_weight(acl_interpolation mode, double cubic_a, double distance)
{
    double x = fabs(distance);
    if (mode == ACL_INTERPOLATE_LINEAR)
        return fmax(1 - x, 0);
    if (x <= 1)
        return ((cubic_a + 2) * x - (cubic_a + 3)) * x * x + 1;
    return x < 2 ? cubic_a * (x - 1) * (x - 2) * (x - 2) : 0;
}

/* How many times wider than usual the filter is. */
static double widening(const acl_resize_params *params, const acl_resize_axis *axis)
{
    return params->antialias && axis->from > axis->to ? axis->from / axis->to : 1;
}

static int64_t taps_of(const acl_resize_params *params, const acl_resize_axis *axis)
{
    if (!axis->changes || axis->output == 0 || params->mode == ACL_INTERPOLATE_NEAREST)
        return 1;
    double radius = params->mode == ACL_INTERPOLATE_LINEAR ? 1 : 2;
    return 2 * (int64_t)ceil(radius * widening(params, axis));
}

/* x steps of from / to. */
static double stepped(const acl_resize_params *params, double x, double from, double to)
{
    switch (params->arithmetic) {
    case ACL_RESIZE_EXACT:
        break;
    case ACL_RESIZE_F32:
        return (float)(x * (float)(from / to));
    case ACL_RESIZE_FIXED_POINT:
        return x * (floor(from * 0x1p16 / to) + 1) * 0x1p-16;
    }
    return x * from / to;
}

/* A distance in the output, as one in the input. `scales` are f32, so 3 / 0.6 must be rounded to
 * f32 to be 5. That matters only to the nearest mode, and only while f32 can tell halves apart. */
static double unscaled(const acl_resize_params *params, const acl_resize_axis *axis, double x)
{
    double quotient = stepped(params, x, axis->from, axis->to);
    bool rounds =
        params->has_scales && params->mode == ACL_INTERPOLATE_NEAREST && quotient < 0x1p20;
    return rounds ? (float)quotient : quotient;
}

/* The point in the input that an output position stands for. Element i is at point i. */
static double point_of(const acl_resize_params *params, const acl_resize_axis *axis, double x)
{
    double last_input = (double)(axis->input - 1), last_output = (double)(axis->output - 1);
    double centred = unscaled(params, axis, x + 0.5) - 0.5;
    double crop = (axis->roi_end - axis->roi_begin) * last_input;
    switch (params->coordinates) {
    case ACL_HALF_PIXEL:
        break;
    case ACL_HALF_PIXEL_SYMMETRIC:
        return centred + ((double)axis->input - unscaled(params, axis, (double)axis->output)) / 2;
    case ACL_PYTORCH_HALF_PIXEL:
        return axis->output > 1 ? centred : 0;
    case ACL_ALIGN_CORNERS:
        return axis->output > 1 ? stepped(params, x, last_input, last_output) : 0;
    case ACL_TF_HALF_PIXEL_CORNERS:
        return axis->output > 1 ? stepped(params, x + 0.5, last_input, last_output) : centred + 0.5;
    case ACL_ASYMMETRIC:
        return unscaled(params, axis, x);
    case ACL_TF_HALF_PIXEL_FOR_NN:
        return centred + 0.5;
    case ACL_TF_CROP_AND_RESIZE:
        return axis->roi_begin * last_input +
               (axis->output > 1 ? x * crop / last_output : crop / 2);
    }
    return centred;
}

static double nearest(acl_nearest_rounding rounding, double point)
{
    switch (rounding) {
    case ACL_NEAREST_PREFER_FLOOR:
        return ceil(point - 0.5);
    case ACL_NEAREST_PREFER_CEIL:
        return floor(point + 0.5);
    case ACL_NEAREST_FLOOR:
        return floor(point);
    case ACL_NEAREST_CEIL:
        break;
    }
    return ceil(point);
}

static void filter(const acl_resize_params *params, const acl_resize_axis *axis, double point,
                   acl_resize_source *sources)
{
    int64_t first = (int64_t)floor(point) + 1 - axis->taps / 2;
    double width = widening(params, axis), total = 0;
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        int64_t position = first + tap, inside = ACL_MAX(ACL_MIN(position, axis->input - 1), 0);
        double weight = acl_interpolation_weight(params->mode, params->cubic_a,
                                                 ((double)position - point) / width);
        if (params->exclude_outside && position != inside)
            weight = 0;
        sources[tap] = (acl_resize_source){inside, weight};
        total += weight;
    }
    for (int64_t tap = 0; tap < axis->taps && total != 0; tap++)
        sources[tap].weight /= total;
}

bool acl_resize_sources(const acl_resize_params *params, int axis, int64_t position,
                        acl_resize_source *sources)
{
    const acl_resize_axis *along = &params->axes[axis];
    if (!along->changes) {
        *sources = (acl_resize_source){position, 1};
        return true;
    }
    double point = point_of(params, along, (double)position), last = (double)(along->input - 1);
    if (params->coordinates == ACL_TF_CROP_AND_RESIZE && !(point >= 0 && point <= last))
        return false;
    if (params->mode == ACL_INTERPOLATE_NEAREST)
        *sources =
            (acl_resize_source){(int64_t)acl_clamp(nearest(params->rounding, point), 0, last), 1};
    else
        filter(params, along, point, sources);
    return true;
}

/* ---- Reference code, which works out one element at a time ----------------------------------- */

/* The sources of one element of the result, along every axis. */
typedef struct stencil {
    acl_resize_source *sources[ACL_MAX_RANK];
    bool extrapolates[ACL_MAX_RANK];
} stencil;

/* The input's index for one choice of a tap on each axis. Multiplies their weights into `weight`.
 */
static int64_t index_of(const acl_resize_params *params, const stencil *at, const int64_t *taps,
                        double *weight)
{
    int64_t index = 0;
    for (int axis = 0; axis < params->rank; axis++) {
        const acl_resize_source *source = &at->sources[axis][taps[axis]];
        index = index * params->axes[axis].input + source->position;
        *weight *= source->weight;
    }
    return index;
}

static double interpolate(const acl_node *node, const void *x, const stencil *at)
{
    const acl_resize_params *params = node->params;
    int64_t taps[ACL_MAX_RANK] = {0};
    double sum = 0;
    for (int axis = 0; axis >= 0;) {
        double weight = 1;
        int64_t index = index_of(params, at, taps, &weight);
        sum += weight * acl_load(acl_node_input(node, 0), x, index);
        for (axis = params->rank - 1; axis >= 0 && ++taps[axis] == params->axes[axis].taps; axis--)
            taps[axis] = 0;
    }
    return sum;
}

/* Sums over `axis` and those after it. `outer` is the input's index on the axes before. */
static float interpolate_steps(const acl_node *node, const void *x, const stencil *at, int axis,
                               int64_t outer)
{
    const acl_resize_params *params = node->params;
    if (axis >= params->rank)
        return (float)acl_load_steps(acl_node_input(node, 0), x, outer);
    float sum = 0;
    for (int64_t tap = 0; tap < params->axes[axis].taps; tap++) {
        const acl_resize_source *source = &at->sources[axis][tap];
        const int64_t index = outer * params->axes[axis].input + source->position;
        sum += (float)source->weight * interpolate_steps(node, x, at, axis + 1, index);
    }
    return sum;
}

static void store_quantised(const acl_node *node, const acl_data *data, const stencil *at,
                            bool copies, int64_t index)
{
    const acl_desc *x = acl_node_input(node, 0), *result = acl_node_output(node, 0);
    const float steps = interpolate_steps(node, data->inputs[0], at, 0, 0);
    if (copies)
        acl_store_recoded(x, (int64_t)steps + x->quant.zero_points[0], result, data->outputs[0],
                          index);
    else
        acl_store_steps(result, data->outputs[0], index,
                        isnan(steps) ? 0 : steps * acl_step_ratio(x, result));
}

static void store_element(const acl_node *node, const acl_data *data, const stencil *at,
                          int64_t index)
{
    const acl_resize_params *params = node->params;
    const acl_desc *result = acl_node_output(node, 0);
    bool extrapolates = false, copies = true;
    for (int axis = 0; axis < params->rank; axis++) {
        extrapolates |= at->extrapolates[axis];
        copies &= params->axes[axis].taps == 1;
    }

    if (acl_is_quantised(result) && !extrapolates) {
        store_quantised(node, data, at, copies, index);
        return;
    }
    if (copies && !extrapolates) { /* a double would not hold every i64 */
        double weight = 1;
        int64_t source = index_of(params, at, (const int64_t[ACL_MAX_RANK]){0}, &weight);
        acl_move_element(data->outputs[0], index, data->inputs[0], source,
                         acl_type_size(result->type));
        return;
    }
    double value = extrapolates ? params->extrapolation : interpolate(node, data->inputs[0], at);
    bool is_whole = acl_desc_is(result, ACL_INTEGER_TYPES | ACL_TYPE_BIT(ACL_BOOL));
    acl_store(result, data->outputs[0], index, is_whole ? nearbyint(value) : value);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_resize_params *params = node->params;
    stencil at = {.sources = {data->scratch}};
    for (int axis = 1; axis < params->rank; axis++)
        at.sources[axis] = at.sources[axis - 1] + params->axes[axis - 1].taps;

    int64_t place[ACL_MAX_RANK] = {0}, index = 0;
    for (int moved = 0; moved >= 0; index++) { /* the outermost axis whose place is new */
        for (int axis = moved; axis < params->rank; axis++)
            at.extrapolates[axis] =
                !acl_resize_sources(params, axis, place[axis], at.sources[axis]);
        store_element(node, data, &at, index);
        for (moved = params->rank - 1; moved >= 0 && ++place[moved] == params->axes[moved].output;
             moved--)
            place[moved] = 0;
    }
}

/* ---- Tables, validation and inference -------------------------------------------------------- */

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
    {"sizes", ACL_INTS, ACL_NOT_NEGATIVE | ACL_SIZES, NULL, "The new extent of each of `axes`."},
    {"scales", ACL_FLOATS, ACL_POSITIVE | ACL_SIZES, NULL,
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
    {"roi", ACL_FLOATS, ACL_SIZES, NULL,
     "For `tf_crop_and_resize`: the begins and then the ends of `axes`, from 0 to 1."},
    {"extrapolation", ACL_FLOAT, 0, "0", "The result where `roi` is outside the input."},
    {"aspect", ACL_CHOICE, 0, "stretch",
     "Unless it is `stretch`, all of `axes` take one scale, and `sizes` is a bound.", aspect_words},
    {"arithmetic", ACL_CHOICE, 0, "exact",
     "How positions are worked out, which decides what `nearest` takes at a boundary. LiteRT "
     "rounds the step and its multiples to `f32`; for bytes it may take the `fixed_point` step, "
     "the next multiple of 1/65536.",
     arithmetic_words},
    {0},
};

/* An empty `axes` means all. */
static acl_listed_axes axes_of(const acl_node *node)
{
    int rank = acl_node_input(node, 0)->rank;
    acl_ints given = acl_node_ints(node, "axes");
    acl_listed_axes axes = {.count = given.count > 0 ? (int)given.count : rank};
    for (int i = 0; i < axes.count; i++)
        axes.items[i] = given.count > 0 ? (int)(given.items[i] + rank) % rank : i;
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
    size_t count = acl_node_setting(node, key)->count, axes = (size_t)axes_of(node).count;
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

static void apply_scales(acl_floats scales, const acl_listed_axes *listed, acl_resize_axis *axes)
{
    for (int i = 0; i < listed->count; i++) {
        acl_resize_axis *axis = &axes[listed->items[i]];
        axis->to = (float)scales.items[i];
        /* Rounded to f32, as the scale was, so that 0.7 of 10 is 7. */
        double length = (double)axis->input * axis->to;
        axis->output = extent_of(length < 0x1p24 ? (float)length : length);
    }
}

static void apply_sizes(acl_ints sizes, int aspect, const acl_listed_axes *listed,
                        acl_resize_axis *axes)
{
    double to = 1, from = 0; /* the scale that `aspect` picks */
    for (int i = 0; i < listed->count; i++) {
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
    for (int i = 0; i < listed->count && aspect != STRETCH && from > 0; i++) {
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
    acl_listed_axes listed = axes_of(node);
    if (params->has_scales)
        apply_scales(acl_node_floats(node, "scales"), &listed, params->axes);
    else
        apply_sizes(acl_node_ints(node, "sizes"), acl_node_choice(node, "aspect"), &listed,
                    params->axes);

    acl_floats roi = acl_node_floats(node, "roi");
    for (int i = 0; i < listed.count; i++) {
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
        .cubic_a = acl_node_real(node, acl_node_float(node, "cubic_a")),
    };
    lay_out_axes(node, &params);
    for (int i = 0; i < params.rank; i++) {
        acl_resize_axis *axis = &params.axes[i];
        if (axis->input == 0 && axis->output > 0)
            return acl_reject(report, node, "sizes",
                              "axis %d of %s is empty, so it cannot be resized to %" PRId64, i,
                              acl_operand_phrase(node, 0).text, axis->output);
        axis->taps = taps_of(&params, axis);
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
    acl_listed_axes listed = axes_of(node);
    return acl_permute_listed_axes(node, &listed, perm, rank);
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
    .reference = reference,
    .permute = permute,
    .reads_per_result = acl_reads_whole_operand,
    .selects = selects,
};
