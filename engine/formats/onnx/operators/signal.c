/* ONNX's operators for sound: the short-time Fourier transform, windows and the mel scale. */

#include <string.h>

#include "formats/onnx/table.h"

void acl_onnx_dft(acl_onnx_call *call)
{
    if (call->opset < 20)
        acl_import_int(call->node, "axis", acl_onnx_take_int(call, "axis", 1));
    else
        acl_onnx_set_from(call, "axis", acl_onnx_take_input(call, 2));
}

/* The signal is cut into rows of one step, so that a frame is a few whole rows. The transform drops
 * what they hold beyond its length. PyTorch leaves out the last axis of a real signal. */
void acl_onnx_stft(acl_onnx_call *call)
{
    acl_onnx_bind(call, "signal, frame_step, window?, frame_length?, onesided: 1");
    const bool has_window = acl_onnx_has(call, "window");
    acl_onnx_compute(call, acl_onnx_has(call, "frame_length") ? "length = i64(scalar(frame_length))"
                           : has_window                       ? "length = size(window)"
                                                              : "length = shape(signal)[1]");
    acl_onnx_compute(
        call,
        "batch = shape(signal)[0]; samples = shape(signal)[1]; parts = product(shape(signal)[2:]);"
        "step = i64(scalar(frame_step));"
        "frames = max((samples - length + step) / step, 0);"
        "span = (length + step - 1) / step;"
        "rows = frames - 1 + span;"
        "x = pad(view(signal, [batch, samples, parts]), pads: [0, rows * step - samples], axes: 1);"
        "x = view(x, [batch, rows, step * parts]);"
        "x = gather(x, unsqueeze(iota(frames), 1) + iota(span), axis: 1);"
        "x = view(x, [batch, frames, span * step, parts])");
    if (has_window)
        acl_onnx_compute(call,
                         "window = ensure_shape(window, [length]);"
                         "x = x * unsqueeze(pad(window, pads: [0, span * step - length]), 1)");
    acl_onnx_result(call, 0, "fft(x, axis: 2, length: length, onesided: onesided)");
}

void acl_onnx_cosine_window(acl_onnx_call *call)
{
    const char *name = call->source->op_type;
    acl_onnx_bind(call, "length, periodic: 1");
    acl_onnx_bind_type(call, "output_datatype", ACL_F32);
    acl_onnx_compute(call, "n = iota(length); period = size(n) - i64(periodic == 0);"
                           "angle = f64(n) * 8 * atan(f64(1)) / f64(period)");
    if (strcmp(name, "HannWindow") == 0) {
        acl_onnx_compute(call, "w = (1 - cos(angle)) / 2");
    } else if (strcmp(name, "BlackmanWindow") == 0) {
        acl_onnx_compute(call, "w = (21 - 25 * cos(angle) + 4 * cos(2 * angle)) / 50");
    } else if (call->opset < 29) {
        acl_onnx_compute(call, "w = (25 - 21 * cos(angle)) / 46");
    } else {
        acl_onnx_bind(call, "alpha: 0.54, beta: 0.46");
        acl_onnx_compute(call, "w = alpha - beta * cos(angle)");
    }
    acl_onnx_result(call, 0, "cast(w, to: output_datatype)");
}

void acl_onnx_mel_weight_matrix(acl_onnx_call *call)
{
    acl_onnx_bind(call, "bands, dft_length, sample_rate, lower_edge, upper_edge");
    acl_onnx_bind_type(call, "output_datatype", ACL_F32);
    acl_onnx_result(call, 0,
                    "mel_filters(cast(0, to: output_datatype), bands: bands, length: dft_length,"
                    "            rate: sample_rate, low: lower_edge, high: upper_edge)");
}
