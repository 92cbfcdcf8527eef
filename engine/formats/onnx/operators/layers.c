/* The ONNX layers that need more than a row of the table: windows, norms and resizing. */

#include <string.h>

#include "formats/onnx/table.h"

enum { X, WEIGHT, BIAS, MEAN, VARIANCE };

static bool same_ints(acl_ints a, acl_ints b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

static void copy_shortened(acl_onnx_call *call, const char *theirs, const char *key)
{
    acl_import_ints(call->node, key, acl_import_shortened(acl_onnx_take_ints(call, theirs)));
}

static void read_window(acl_onnx_call *call)
{
    copy_shortened(call, "kernel_shape", "kernel");
    copy_shortened(call, "strides", "stride");
    copy_shortened(call, "dilations", "dilation");
    acl_import_ints(call->node, "pad", acl_import_shortened_pads(acl_onnx_take_ints(call, "pads")));

    const char *automatic = acl_onnx_take_word(call, "auto_pad", "NOTSET");
    if (!*automatic || strcmp(automatic, "NOTSET") == 0)
        return;
    if (acl_node_has(call->node, "pad"))
        acl_onnx_warn(call, "it has both 'pads' and 'auto_pad', and 'auto_pad' is followed");
    acl_onnx_set_word(call, "pad", "auto_pad",
                      strcmp(automatic, "SAME_UPPER") == 0 ? "same" : automatic);
}

void acl_onnx_note_bias(acl_onnx_call *call)
{
    acl_import_int(call->node, "bias", acl_node_value(call->node, BIAS) != NULL);
}

void acl_onnx_conv(acl_onnx_call *call)
{
    read_window(call);
    acl_onnx_note_bias(call);
}

void acl_onnx_conv_transpose(acl_onnx_call *call)
{
    acl_onnx_conv(call);
    copy_shortened(call, "output_padding", "output_pad");
    /* Some exporters put the batch and the channels first. */
    acl_ints shape = acl_onnx_take_ints(call, "output_shape");
    acl_onnx_item *weight = acl_onnx_take_input(call, WEIGHT);
    if (shape.count > 2 && acl_onnx_is_constant(call->reader, weight) &&
        shape.count == (size_t)weight->desc.rank)
        shape = (acl_ints){shape.items + 2, shape.count - 2};
    acl_import_ints(call->node, "output_shape", shape);
}

void acl_onnx_pool(acl_onnx_call *call)
{
    /* ONNX's stride is 1 by default, and ours is the kernel. */
    acl_node *node = call->node;
    read_window(call);
    if (!acl_node_has(node, "stride"))
        acl_node_set_int(node, "stride", 1);
    if (same_ints(acl_node_ints(node, "stride"), acl_node_ints(node, "kernel")))
        acl_node_unset(node, "stride");
}

/* Whether what the last window overhangs is counted. ONNX's reference counts it, and PyTorch does
 * not, whose pools have no dilation. ONNX Runtime defines the quantised one, and counts it there.
 */
void acl_onnx_average_pool(acl_onnx_call *call)
{
    acl_node *node = call->node;
    acl_onnx_pool(call);
    if (acl_node_flag(node, "ceil_mode") && acl_node_flag(node, "count_include_pad"))
        acl_import_int(node, "count_overhang",
                       acl_node_has(node, "dilation") || *call->source->domain);
}

/* With the statistics of this batch, and not the stored ones, which move towards them. */
static void normalise_for_training(acl_onnx_call *call)
{
    acl_onnx_warn(call, "it is set up for training, so each result depends on the whole batch");
    acl_onnx_compute(call,
                     "all = iota(rank(x)); axes = [0, all[2:]]; each = where(all == 1, -1, 1);"
                     "y = wide(x); m = reduce_mean(y, axes); y = y - m;"
                     "v = reduce_mean(y * y, axes)");
    acl_onnx_result(call, 0,
                    "gain = reshape(cast(weight, y), each) / sqrt(v + epsilon);"
                    "cast(y * gain + reshape(cast(bias, y), each), x)");
    acl_onnx_result(call, 1, "mean * momentum + cast(flat(m) * (1 - cast(momentum, m)), mean)");
    acl_onnx_result(call, 2,
                    "variance * momentum + cast(flat(v) * (1 - cast(momentum, v)), variance)");
}

void acl_onnx_batch_norm(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, weight, bias, mean, variance, epsilon: 0.00001, momentum: 0.9");
    /* Each of three opsets has its own way to ask for training. */
    const acl_onnx_strings *outputs = &call->source->outputs;
    const bool training = call->opset < 7    ? acl_onnx_take_int(call, "is_test", 0) == 0
                          : call->opset < 14 ? outputs->count > 1 && *outputs->items[1]
                                             : acl_onnx_take_int(call, "training_mode", 0) != 0;
    /* Then there are statistics for each element of an image, not for each channel. */
    acl_onnx_item *weight = acl_onnx_take_input(call, WEIGHT);
    const bool is_per_element =
        call->opset < 9 && acl_onnx_take_int(call, "spatial", 1) == 0 &&
        !(acl_onnx_is_constant(call->reader, weight) && weight->desc.rank == 1);
    if (!training && !is_per_element) {
        acl_onnx_begin(call, "batch_norm");
        for (size_t i = X; i <= VARIANCE; i++)
            acl_onnx_add_operand(call, acl_onnx_take_input(call, i));
        acl_import_float(call->node, "epsilon", acl_onnx_take_float(call, "epsilon", 1e-5F));
    } else if (!training) {
        acl_onnx_result(call, 0, "(x - mean) / sqrt(variance + epsilon) * weight + bias");
    } else if (!is_per_element) {
        normalise_for_training(call);
    } else {
        acl_onnx_refuse(call, "it is set up for training, with 'spatial' 0");
    }
}

void acl_onnx_upsample(acl_onnx_call *call)
{
    acl_import_word(call->node, "coordinates", "asymmetric");
    if (acl_node_says(call->node, "mode", "nearest"))
        acl_import_word(call->node, "rounding", "floor");
}

/* The scales with `bound` ("min" or "max") at 1. */
static acl_onnx_item *bounded(acl_onnx_call *call, acl_onnx_item *scales, const char *bound)
{
    acl_node *waiting = call->node;
    acl_onnx_begin_on(call, "clip", scales);
    acl_import_float(call->node, bound, 1);
    acl_onnx_item *result = acl_onnx_end_step(call);
    call->node = waiting;
    return result;
}

/* In opset 10 the nearest element is the one before on axes that grow, and the one after on axes
 * that shrink. Where there may be both, that takes two steps. */
static void resize_as_in_opset_10(acl_onnx_call *call, acl_onnx_item *scales)
{
    acl_onnx_upsample(call);
    acl_onnx_set_from(call, "scales", scales);
    if (!scales || !acl_node_says(call->node, "mode", "nearest"))
        return;
    acl_floats known = acl_node_floats(call->node, "scales");
    bool grows = known.count == 0;
    bool shrinks = known.count == 0;
    for (size_t i = 0; i < known.count; i++) {
        grows |= known.items[i] > 1;
        shrinks |= known.items[i] < 1;
    }
    if (shrinks)
        acl_import_word(call->node, "rounding", "ceil");
    if (shrinks && grows) {
        acl_onnx_set_from(call, "scales", bounded(call, scales, "max"));
        acl_onnx_then(call, "resize");
        acl_onnx_upsample(call);
        acl_onnx_set_from(call, "scales", bounded(call, scales, "min"));
    }
}

void acl_onnx_resize(acl_onnx_call *call)
{
    if (call->opset < 11) {
        resize_as_in_opset_10(call, acl_onnx_take_input(call, 1));
        return;
    }
    acl_onnx_set_from(call, "roi", acl_onnx_take_input(call, 1));
    acl_onnx_set_from(call, "scales", acl_onnx_take_input(call, 2));
    acl_onnx_set_from(call, "sizes", acl_onnx_take_input(call, 3));
}

void acl_onnx_roi_align(acl_onnx_call *call)
{
    int64_t size[] = {acl_onnx_take_int(call, "output_height", 1),
                      acl_onnx_take_int(call, "output_width", 1)};
    acl_import_ints(call->node, "size", acl_import_shortened((acl_ints){size, 2}));

    const char *mode = acl_onnx_take_word(call, "coordinate_transformation_mode",
                                          call->opset < 16 ? "output_half_pixel" : "half_pixel");
    bool half_pixel = strcmp(mode, "half_pixel") == 0;
    if (!half_pixel && strcmp(mode, "output_half_pixel") != 0)
        acl_onnx_refuse(call, "the engine has no 'coordinate_transformation_mode' '%s'", mode);
    acl_import_int(call->node, "half_pixel", half_pixel);
}

/* What is left out is 0, which keeps no box and lets none overlap. */
void acl_onnx_non_max_suppression(acl_onnx_call *call)
{
    if (!acl_onnx_take_input(call, 2))
        acl_import_int(call->node, "max_boxes", 0);
    if (!acl_onnx_take_input(call, 3))
        acl_import_float(call->node, "iou", 0);
}
