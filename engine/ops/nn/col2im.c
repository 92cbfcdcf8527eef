/* col2im: adds the contents of sliding windows back into an image. */

#include "ops/nn/col2im.h"

#include <inttypes.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, 0, "[batch, channels * taps, windows]."},
    {0},
};

static const acl_attribute attributes[] = {
    {"size", ACL_INTS, ACL_REQUIRED | ACL_POSITIVE | ACL_SIZES, NULL,
     "The image's extents, on one to three axes."},
    {"kernel", ACL_INTS, ACL_REQUIRED | ACL_POSITIVE | ACL_SIZES, NULL,
     "A window's taps: one number, or one for each axis."},
    {"stride", ACL_INTS, ACL_POSITIVE, "1", "The distance between windows, likewise."},
    {"pad", ACL_INTS, ACL_NOT_NEGATIVE, "0",
     "One number, one for each axis, or all the begins and then all the ends."},
    ACL_DILATION_ATTRIBUTE,
    {0},
};

static bool validate(const acl_node *node, acl_report *report)
{
    const size_t axes = acl_node_ints(node, "size").count;
    if (axes < 1 || axes > ACL_WINDOW_AXES)
        return acl_reject(report, node, "size", "`size` has %zu numbers; give 1 to 3", axes);
    for (const acl_attribute *attribute = attributes; attribute->name; attribute++) {
        const size_t count = acl_node_ints(node, attribute->name).count;
        const bool has_ends = strcmp(attribute->name, "pad") == 0 && count == 2 * axes;
        if (count != 1 && count != axes && !has_ends)
            return acl_reject(report, node, attribute->name,
                              "`%s` has %zu numbers, but `size` has %zu", attribute->name, count,
                              axes);
    }
    return acl_require_rank(node, 0, 3, 3, report);
}

static acl_window_axis axis_of(const acl_node *node, int index, int axes)
{
    if (index < 0)
        return (acl_window_axis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    const acl_ints pad = acl_node_ints(node, "pad");
    acl_window_axis axis = {
        .input = acl_node_ints(node, "size").items[index],
        .kernel = acl_window_setting(acl_node_ints(node, "kernel"), index),
        .stride = acl_window_setting(acl_node_ints(node, "stride"), index),
        .dilation = acl_window_setting(acl_node_ints(node, "dilation"), index),
        .pad_begin = acl_window_setting(pad, index),
        .pad_end = acl_window_setting(pad, pad.count == 2 * (size_t)axes ? axes + index : index),
    };
    const int64_t room =
        axis.pad_begin + axis.input + axis.pad_end - (axis.kernel - 1) * axis.dilation - 1;
    axis.output = room < 0 ? 0 : room / axis.stride + 1;
    return axis;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *x = acl_node_input(node, 0);
    const int axes = (int)acl_node_ints(node, "size").count;
    acl_window window = {.spatial_rank = axes, .batch = x->shape[0]};
    acl_desc result = {.type = x->type, .rank = 2 + axes, .shape = {window.batch}};
    int64_t windows = 1;
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const int index = i - (ACL_WINDOW_AXES - axes);
        window.axes[i] = axis_of(node, index, axes);
        windows = acl_capped_product(windows, window.axes[i].output);
        if (index >= 0)
            result.shape[2 + index] = window.axes[i].input;
    }
    const int64_t taps = acl_window_taps(&window);
    if (x->shape[1] % taps != 0 || x->shape[2] != windows)
        return acl_reject_operand(report, node, 0,
                                  "%s must be [batch, channels * %" PRId64 ", %" PRId64
                                  "], for the taps of a window and the windows in the image",
                                  acl_operand_phrase(node, 0).text, taps, windows);
    result.shape[1] = window.channels = x->shape[1] / taps;
    if (!acl_require_fits(node, &result, report))
        return false;
    *acl_node_output(node, 0) = result;
    ACL_SET_PARAMS(node, window);
    if (x->type != ACL_F32) /* the sums of a plane */
        node->scratch_bytes = acl_window_inputs(&window) * (int64_t)sizeof(double);
    return true;
}

/* The windows along one axis in which a tap meets the image, and where it would in window 0. */
typedef struct reach {
    int64_t first, end, origin;
} reach;

static reach reach_of(const acl_window_axis *axis, int64_t tap)
{
    const int64_t origin = tap * axis->dilation - axis->pad_begin;
    const int64_t end = acl_divide_up(ACL_MAX(axis->input - origin, 0), axis->stride);
    return (reach){acl_divide_up(ACL_MAX(-origin, 0), axis->stride), ACL_MIN(end, axis->output),
                   origin};
}

typedef float f32x4 __attribute__((vector_size(16), aligned(4), may_alias));

static inline void add_row(float *sums, int64_t stride, const float *terms, int64_t count)
{
    int64_t i = 0;
    for (; stride == 1 && i + 8 <= count; i += 8) {
        *(f32x4 *)(sums + i) += *(const f32x4 *)(terms + i);
        *(f32x4 *)(sums + i + 4) += *(const f32x4 *)(terms + i + 4);
    }
    if (stride == 1 && i + 4 <= count) {
        *(f32x4 *)(sums + i) += *(const f32x4 *)(terms + i);
        i += 4;
    }
    for (; i < count; i++)
        sums[i * stride] += terms[i];
}

/* Adds one tap of every window, from element `first` of x on. */
static void add_tap(const acl_node *node, const void *x, int64_t first, int64_t tap, void *sums)
{
    const acl_desc *desc = acl_node_input(node, 0);
    const acl_window_axis *axes = ((const acl_window *)node->params)->axes;
    const acl_window_axis depth = axes[ACL_DEPTH], height = axes[ACL_HEIGHT],
                          width = axes[ACL_WIDTH];
    const reach deep = reach_of(&depth, tap / width.kernel / height.kernel);
    const reach down = reach_of(&height, tap / width.kernel % height.kernel);
    const reach across = reach_of(&width, tap % width.kernel);
    const int64_t count = across.end - across.first;
    const bool is_f32 = desc->type == ACL_F32;
    for (int64_t d = deep.first; d < deep.end && count > 0; d++) {
        for (int64_t h = down.first; h < down.end; h++) {
            const int64_t row =
                (deep.origin + d * depth.stride) * height.input + down.origin + h * height.stride;
            const int64_t to = row * width.input + across.origin + across.first * width.stride;
            const int64_t from = first + (d * height.output + h) * width.output + across.first;
            if (is_f32)
                add_row((float *)sums + to, width.stride, (const float *)x + from, count);
            for (int64_t i = 0; i < count && !is_f32; i++)
                ((double *)sums)[to + i * width.stride] += acl_load(desc, x, from + i);
        }
    }
}

void acl_col2im_planes(const acl_node *node, const acl_data *data, int64_t first, int64_t end)
{
    const acl_desc *result = acl_node_output(node, 0);
    const int64_t pixels = acl_window_inputs(node->params), taps = acl_window_taps(node->params);
    const int64_t windows = acl_node_input(node, 0)->shape[2];
    const bool is_f32 = result->type == ACL_F32;
    for (int64_t plane = first; plane < end; plane++) {
        void *sums = is_f32 ? (float *)data->outputs[0] + plane * pixels : data->scratch;
        memset(sums, 0, (size_t)pixels * (is_f32 ? sizeof(float) : sizeof(double)));
        for (int64_t tap = 0; tap < taps && windows > 0; tap++)
            add_tap(node, data->inputs[0], (plane * taps + tap) * windows, tap, sums);
        for (int64_t i = 0; i < pixels && !is_f32; i++)
            acl_store(result, data->outputs[0], plane * pixels + i, ((const double *)sums)[i]);
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_window *window = node->params;
    acl_col2im_planes(node, data, 0, window->batch * window->channels);
}

const acl_op acl_op_col2im = {
    .name = "col2im",
    .doc = "Adds the taps of sliding windows into their places in an image of zeros, as PyTorch's "
           "`fold` does. The result is [batch, channels, size...].",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
