/* ONNX operators that only place elements: gathers and scatters, at indices that are worked out. */

#include "formats/onnx/table.h"

/* An index that is out of range writes the "off" value, at a place that is not. */
void acl_onnx_one_hot(acl_onnx_call *call)
{
    acl_onnx_bind(call, "indices, depth, values, axis: -1");
    acl_onnx_result(
        call, 0,
        "values = ensure_shape(values, [2]); depth = i64(scalar(depth));"
        "at = unsqueeze(i64(indices), axis);"
        "is_hot = at >= -depth & at < depth;"
        "scatter_elements(expand(values[0], shape_with(at, axis, depth)),"
        "                 where(is_hot, at, 0), where(is_hot, values[1], values[0]), axis)");
}

void acl_onnx_hardmax(acl_onnx_call *call)
{
    const bool flattens = call->opset < 13;
    acl_onnx_bind(call, flattens ? "x, axis: 1" : "x, axis: -1");
    acl_onnx_compute(call, flattens ? "rows = flatten(x, axis); axis = 1" : "rows = x");
    acl_onnx_result(call, 0,
                    "at = arg_max(rows, axis); ones = expand(cast(1, x), shape(at));"
                    "view(scatter_elements(zeros(shape(rows), x), at, ones, axis), shape(x))");
}

/* Whole slices are for a gather, which copies them once, and on any back end. */
void acl_onnx_compress(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, condition, axis: 0");
    acl_onnx_result(call, 0,
                    acl_onnx_take(call, "axis")
                        ? "gather(x, non_zero(ensure_shape(condition, [-1]))[0], axis: axis)"
                        : "compress(x, condition)");
}

void acl_onnx_eye_like(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, k: 0");
    acl_onnx_bind_type(call, "dtype", ACL_F32);
    acl_onnx_compute(call, "extents = shape(ensure_shape(x, [-1, -1]));"
                           "eye = iota(extents[1]) - unsqueeze(iota(extents[0]), 1) == k");
    acl_onnx_result(call, 0,
                    acl_onnx_take(call, "dtype") ? "cast(eye, to: dtype)" : "cast(eye, x)");
}

/* Division rounds towards zero, so the odd element is at the end, whether it is added or cut. */
void acl_onnx_center_crop_pad(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, extents, axes: []");
    if (acl_onnx_take_ints(call, "axes").count == 0)
        acl_onnx_compute(call, "axes = iota(rank(x))");
    acl_onnx_result(call, 0,
                    "more = i64(ensure_shape(extents, shape(axes))) - shape(x)[axes];"
                    "pad(x, pads: [more / 2, more - more / 2], axes: axes)");
}

void acl_onnx_reverse_sequence(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, lengths");
    const int64_t batch = acl_onnx_bind_count(call, "batch_axis", 0, 1);
    if (batch + acl_onnx_bind_count(call, "time_axis", 0, 0) != 1)
        acl_onnx_refuse(call, "of 'batch_axis' and 'time_axis', one must be 0 and the other 1");
    acl_onnx_result(
        call, 0,
        "s = shape(x); steps = s[time_axis]; t = unsqueeze(iota(steps), batch_axis);"
        "n = unsqueeze(below(ensure_shape(lengths, [s[batch_axis]]), steps + 1), time_axis);"
        "move = where(t < n, n - 1 - 2 * t, 0) * strides_of(s[:2])[time_axis];"
        "view(x, [s[0] * s[1], s[2:]])[view(iota(s[0] * s[1]), s[:2]) + move]");
}

/* The cache is taken as rows, one for each index of its axes up to `axis`. */
void acl_onnx_tensor_scatter(acl_onnx_call *call)
{
    static const char *const modes[] = {"linear", "circular", NULL};
    acl_onnx_bind(call, "cache, update, write_indices?, axis: -2");
    acl_onnx_let_int(call, "wraps", acl_onnx_bind_choice(call, "mode", modes));
    if (acl_onnx_take_int(call, "axis", -2) == 0)
        acl_onnx_refuse(call, "'axis' is 0, which is that of the batch");
    if (!acl_onnx_has(call, "write_indices"))
        acl_onnx_compute(call, "write_indices = expand(0, shape(update, end: 1))");
    acl_onnx_result(call, 0,
                    "update_cache(cache, update, write_indices, axis: axis, circular: wraps)");
}
