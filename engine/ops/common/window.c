/* The geometry of sliding windows: from attributes to extents, and from positions to taps. */

#include "ops/common/window.h"

#include <inttypes.h>

#include "ops/common/rules.h"

const char *const acl_layout_words[] = {"nchw", "nhwc", NULL};
const char *const acl_pad_words[] = {"same", "same_lower", "half", "valid", NULL};

static const char *const axis_names[] = {"depth", "height", "width"};

bool acl_node_channels_last(const acl_node *node)
{
    return acl_node_choice(node, "layout") == ACL_NHWC;
}

int acl_node_channel_axis(const acl_node *node)
{
    return acl_node_channels_last(node) ? acl_node_input(node, 0)->rank - 1 : 1;
}

bool acl_window_validate_count(const acl_node *node, const char *key, bool has_ends,
                               acl_report *report)
{
    size_t axes = (size_t)acl_node_input(node, 0)->rank - 2;
    size_t count = acl_node_ints(node, key).count;
    if (!acl_node_has(node, key) || count == 1 || count == axes || (has_ends && count == 2 * axes))
        return true;

    acl_phrase remedy = acl_phrase_of("give 1");
    if (axes > 1)
        acl_phrase_append(&remedy, " or %zu", axes);
    if (has_ends)
        acl_phrase_append(&remedy, ", or %zu for the begins and then the ends", 2 * axes);
    return acl_reject(report, node, key, "`%s` has %zu numbers, but %s has %zu spatial %s; %s", key,
                      count, acl_operand_phrase(node, 0).text, axes, axes == 1 ? "axis" : "axes",
                      remedy.text);
}

bool acl_window_validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 3, 2 + ACL_WINDOW_AXES, report))
        return false;
    bool valid = acl_window_validate_count(node, "kernel", false, report);
    valid &= acl_window_validate_count(node, "stride", false, report);
    valid &= acl_window_validate_count(node, "dilation", false, report);
    if (acl_node_choice(node, "pad") == ACL_NO_CHOICE)
        valid &= acl_window_validate_count(node, "pad", true, report);
    return valid;
}

int64_t acl_window_setting(acl_ints numbers, int spatial_axis)
{
    return numbers.items[numbers.count == 1 ? 0 : spatial_axis];
}

void acl_window_set_padding(const acl_node *node, int spatial_axis, int64_t span,
                            acl_window_axis *axis)
{
    int word = acl_node_choice(node, "pad");
    if (word == ACL_NO_CHOICE) {
        acl_ints pad = acl_node_ints(node, "pad");
        size_t axes = (size_t)acl_node_input(node, 0)->rank - 2;
        axis->pad_begin = acl_window_setting(pad, spatial_axis);
        axis->pad_end = pad.count == 2 * axes ? pad.items[axes + spatial_axis] : axis->pad_begin;
    } else if (word == ACL_PAD_HALF) {
        axis->pad_begin = axis->pad_end = span / 2;
    } else if (word != ACL_PAD_VALID) {
        int64_t last_start = (acl_divide_up(axis->input, axis->stride) - 1) * axis->stride;
        int64_t total = ACL_MAX(last_start + span - axis->input, 0);
        axis->pad_begin = word == ACL_PAD_SAME ? total / 2 : total - total / 2;
        axis->pad_end = total - axis->pad_begin;
    }
}

static bool reject_kernel(const acl_node *node, const char *axis_name, const acl_window_axis *axis,
                          int64_t span, acl_report *report)
{
    acl_phrase dilated = {0};
    acl_phrase padded = {0};
    if (span != axis->kernel)
        dilated = acl_phrase_of(" (%" PRId64 " with its dilation)", span);
    if (axis->pad_begin + axis->pad_end > 0)
        padded = acl_phrase_of(" (%" PRId64 " with its padding)",
                               axis->pad_begin + axis->input + axis->pad_end);
    return acl_reject(report, node, "kernel",
                      "a kernel of %" PRId64 "%s does not fit the %s of %s, which is %" PRId64
                      "%s; use a smaller kernel or more `pad`",
                      axis->kernel, dilated.text, axis_name, acl_operand_phrase(node, 0).text,
                      axis->input, padded.text);
}

/* Sets the padding and the output's extent. */
static bool infer_axis(const acl_node *node, int spatial_axis, const char *axis_name,
                       bool ceil_mode, acl_window_axis *axis, acl_report *report)
{
    int64_t reach = acl_capped_product(axis->kernel - 1, axis->dilation);
    if (reach >= ACL_MAX_TENSOR_BYTES)
        return acl_reject(report, node, "dilation",
                          "a kernel of %" PRId64 " with a dilation of %" PRId64
                          " is over the limit of %" PRId64 " for an extent",
                          axis->kernel, axis->dilation, ACL_MAX_TENSOR_BYTES);
    int64_t span = reach + 1;
    acl_window_set_padding(node, spatial_axis, span, axis);

    int word = acl_node_choice(node, "pad");
    if (word == ACL_PAD_SAME || word == ACL_PAD_SAME_LOWER) {
        axis->output = acl_divide_up(axis->input, axis->stride);
        return true;
    }

    int64_t room = axis->pad_begin + axis->input + axis->pad_end - span;
    if (ceil_mode)
        room += axis->stride - 1;
    if (room < 0)
        return reject_kernel(node, axis_name, axis, span, report);
    axis->output = room / axis->stride + 1;
    if (ceil_mode && (axis->output - 1) * axis->stride >= axis->pad_begin + axis->input)
        axis->output--;
    return true;
}

acl_window acl_window_over(const acl_node *node, acl_ints kernel, acl_ints stride)
{
    const acl_desc *x = acl_node_input(node, 0);
    acl_window window = {
        .spatial_rank = x->rank - 2,
        .channels_last = acl_node_channels_last(node),
        .batch = x->shape[0],
        .channels = x->shape[acl_node_channel_axis(node)],
    };
    const int64_t *extents = x->shape + (window.channels_last ? 1 : 2);

    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        acl_window_axis *axis = &window.axes[i];
        *axis = (acl_window_axis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
        int spatial_axis = i - (ACL_WINDOW_AXES - window.spatial_rank);
        if (spatial_axis < 0)
            continue;
        axis->input = extents[spatial_axis];
        axis->kernel = acl_window_setting(kernel, spatial_axis);
        axis->stride = acl_window_setting(stride, spatial_axis);
        axis->dilation = acl_window_setting(acl_node_ints(node, "dilation"), spatial_axis);
    }
    return window;
}

bool acl_window_infer(const acl_node *node, acl_ints kernel, acl_ints stride, bool ceil_mode,
                      acl_window *window, acl_report *report)
{
    *window = acl_window_over(node, kernel, stride);
    int first = ACL_WINDOW_AXES - window->spatial_rank;
    for (int i = first; i < ACL_WINDOW_AXES; i++)
        if (!infer_axis(node, i - first, axis_names[i], ceil_mode, &window->axes[i], report))
            return false;
    return true;
}

acl_desc acl_window_result(const acl_window *window, acl_type type, int64_t channels)
{
    acl_desc result = {.type = type};
    result.shape[result.rank++] = window->batch;
    if (!window->channels_last)
        result.shape[result.rank++] = channels;
    for (int i = ACL_WINDOW_AXES - window->spatial_rank; i < ACL_WINDOW_AXES; i++)
        result.shape[result.rank++] = window->axes[i].output;
    if (window->channels_last)
        result.shape[result.rank++] = channels;
    return result;
}

int64_t acl_window_inputs(const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    return axes[ACL_DEPTH].input * axes[ACL_HEIGHT].input * axes[ACL_WIDTH].input;
}

int64_t acl_window_outputs(const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    return axes[ACL_DEPTH].output * axes[ACL_HEIGHT].output * axes[ACL_WIDTH].output;
}

int64_t acl_window_taps(const acl_window *window)
{
    const acl_window_axis *axes = window->axes;
    int64_t plane = acl_capped_product(axes[ACL_HEIGHT].kernel, axes[ACL_WIDTH].kernel);
    return acl_capped_product(axes[ACL_DEPTH].kernel, plane);
}

/* How many taps of a window that starts at `origin` lie before `limit`. */
static int64_t taps_before(const acl_window_axis *axis, int64_t origin, int64_t limit)
{
    int64_t taps = acl_divide_up(ACL_MAX(limit - origin, 0), axis->dilation);
    return ACL_MIN(taps, axis->kernel);
}

acl_placement acl_window_place(const acl_window *window, int64_t output_position)
{
    acl_placement placement;
    for (int i = ACL_WINDOW_AXES - 1; i >= 0; i--) {
        const acl_window_axis *axis = &window->axes[i];
        int64_t origin = output_position % axis->output * axis->stride - axis->pad_begin;
        output_position /= axis->output;
        placement.origin[i] = origin;
        placement.first[i] = taps_before(axis, origin, 0);
        placement.end[i] = taps_before(axis, origin, axis->input);
        placement.padded_taps[i] = taps_before(axis, origin, axis->input + axis->pad_end);
    }
    return placement;
}

static void locate(const acl_window *window, const acl_placement *placement, acl_tap *tap)
{
    tap->position = 0;
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        int64_t coordinate = placement->origin[i] + tap->along[i] * axis->dilation;
        tap->position = tap->position * axis->input + coordinate;
    }
}

bool acl_tap_first(const acl_window *window, const acl_placement *placement, acl_tap *tap)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        if (placement->first[i] == placement->end[i])
            return false;
        tap->along[i] = placement->first[i];
    }
    locate(window, placement, tap);
    return true;
}

bool acl_tap_next(const acl_window *window, const acl_placement *placement, acl_tap *tap)
{
    for (int i = ACL_WINDOW_AXES - 1; i >= 0; i--) {
        if (++tap->along[i] < placement->end[i]) {
            locate(window, placement, tap);
            return true;
        }
        tap->along[i] = placement->first[i];
    }
    return false;
}
