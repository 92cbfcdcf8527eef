/* ONNX's activations, norms and losses that are a few of our operators, but too many for a row of
 * the table. */

#include <string.h>

#include "formats/onnx/table.h"

void acl_onnx_is_inf(acl_onnx_call *call)
{
    static const char *const tests[2][2] = {{"x < -.inf", "x == .inf"},
                                            {"x == -.inf", "abs(x) == .inf"}};
    acl_onnx_bind(call, "x");
    acl_onnx_result(call, 0,
                    tests[acl_onnx_take_int(call, "detect_negative", 1) != 0]
                         [acl_onnx_take_int(call, "detect_positive", 1) != 0]);
}

void acl_onnx_bit_shift(acl_onnx_call *call)
{
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};
    acl_onnx_bind(call, "x, count");
    if (!acl_onnx_take(call, "direction"))
        acl_onnx_refuse(call, "it lacks 'direction'");
    acl_onnx_result(
        call, 0, acl_onnx_bind_choice(call, "direction", directions) ? "x >> count" : "x << count");
}

/* Ours would also join or split elements. */
void acl_onnx_bit_cast(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x");
    const int64_t type = acl_onnx_take_int(call, "to", 0);
    const acl_stored_type *stored = acl_onnx_type(type);
    if (!stored || stored != acl_stored_type_at(stored->type)) {
        acl_onnx_refuse(call, "the engine lacks the type %s", acl_onnx_type_phrase(type).text);
        return;
    }
    acl_onnx_bind_type(call, "to", ACL_F32);
    acl_onnx_result(call, 0,
                    stored->type == ACL_BOOL ? "ensure_shape(bitcast(x, 'u8'), shape(x)) != 0"
                                             : "ensure_shape(bitcast(x, to), shape(x))");
}

/* Swish, and SwiGLU, which multiplies that by a second input. */
void acl_onnx_swish(acl_onnx_call *call)
{
    const bool is_gate = strcmp(call->source->op_type, "SwiGLU") == 0;
    acl_onnx_bind(call, is_gate ? "x, value, alpha: 1.0" : "x, alpha: 1.0");
    acl_onnx_compute(call, acl_onnx_take_float(call, "alpha", 1) == 1
                               ? "y = silu(x)"
                               : "y = sigmoid(x * alpha) * x");
    acl_onnx_result(call, 0, is_gate ? "y * ensure_shape(value, shape(x))" : "y");
}

/* ---- Reductions ------------------------------------------------------------------------------ */

/* A sum may be too large for f16 where its logarithm is not. */
static void bind_reduction(acl_onnx_call *call)
{
    static const char *const functions[] = {
        "sum(x) = reduce_sum(x, axes, keep_dims: keepdims, noop_if_no_axes: noop_with_empty_axes)",
        ("top(x, keep) = "
         "reduce_max(x, axes, keep_dims: keep, noop_if_no_axes: noop_with_empty_axes)"),
        NULL,
    };
    call->functions = functions;
    acl_onnx_bind(call, call->opset < 18 ? "given, axes: []" : "given, axes?");
    acl_onnx_bind(call, "keepdims: 1, noop_with_empty_axes: 0");
    acl_onnx_compute(call, "x = wide(given)");
}

void acl_onnx_log_of_sum(acl_onnx_call *call)
{
    bind_reduction(call);
    acl_onnx_result(call, 0, "cast(log(sum(x)), given)");
}

/* The largest element is taken out, if it is finite, so that exp cannot overflow. */
void acl_onnx_log_sum_exp(acl_onnx_call *call)
{
    bind_reduction(call);
    acl_onnx_result(call, 0,
                    "largest = top(x, 1); shift = where(abs(largest) < .inf, largest, 0);"
                    "cast(log(sum(exp(x - shift))) + top(shift, keepdims), given)");
}

void acl_onnx_global_lp_pool(acl_onnx_call *call)
{
    double p = 2;
    if (call->opset < 2) {
        acl_onnx_bind(call, "x, p: 2.0");
        p = acl_onnx_take_float(call, "p", p);
    } else {
        acl_onnx_bind(call, "x");
        p = (double)acl_onnx_bind_count(call, "p", 1, 2);
    }
    acl_onnx_compute(call, "axes = iota(rank(x))[2:]");
    acl_onnx_result(call, 0,
                    p == 1   ? "reduce_l1(x, axes, noop_if_no_axes: 1)"
                    : p == 2 ? "reduce_l2(x, axes, noop_if_no_axes: 1)"
                             : "sum = reduce_sum(pow(abs(wide(x)), p), axes, noop_if_no_axes: 1);"
                               "cast(pow(sum, 1 / cast(p, sum)), x)");
}

void acl_onnx_mean_variance_norm(acl_onnx_call *call)
{
    bool divides = true;
    if (call->opset >= 9) {
        acl_onnx_bind(call, "x, axes: [0, 2, 3]");
    } else {
        divides = acl_onnx_take_int(call, "normalize_variance", 1) != 0;
        acl_onnx_bind(call, acl_onnx_take_int(call, "across_channels", 0) ? "x, axes: [0, 1, 2, 3]"
                                                                          : "x, axes: [0, 2, 3]");
    }
    acl_onnx_bind(call, "epsilon: 0.000000001");
    acl_onnx_compute(call, "y = wide(x); y = y - reduce_mean(y, axes)");
    if (divides)
        acl_onnx_compute(call, "squares = reduce_sum_square(y, axes);"
                               "count = cast(size(y) / max(size(squares), 1), y);"
                               "y = y / (sqrt(squares / count) + epsilon)");
    acl_onnx_result(call, 0, "cast(y, x)");
}

/* NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which takes the logarithms itself. */
void acl_onnx_loss(acl_onnx_call *call)
{
    static const char *const reductions[] = {"mean", "sum", "none", NULL};
    static const char *const endings[] = {
        "cast(reduce_sum(loss, keep_dims: 0) / reduce_sum(w, keep_dims: 0), x)",
        "cast(reduce_sum(loss, keep_dims: 0), x)",
        "cast(loss, x)",
    };
    acl_onnx_bind(call, "x, labels, weights?, ignore_index: -9223372036854775807");
    const int reduction = acl_onnx_bind_choice(call, "reduction", reductions);
    if (strcmp(call->source->op_type, "SoftmaxCrossEntropyLoss") == 0) {
        acl_onnx_compute(call, "x = log_softmax(x, 1)");
        acl_onnx_result(call, 1, "x");
    }
    acl_onnx_compute(call,
                     "labels = i64(ensure_shape(labels, [shape(x)[0], shape(x)[2:]]));"
                     "counts = labels != ignore_index; labels = where(counts, labels, 0);"
                     "picked = gather_elements(x, unsqueeze(labels, 1), 1, negative_indices: 0);"
                     "picked = wide(squeeze(picked, 1)); w = cast(counts, picked)");
    if (acl_onnx_has(call, "weights"))
        acl_onnx_compute(call, "w = w * wide(ensure_shape(weights, shape(x)[1:2]))[labels]");
    acl_onnx_compute(call, "loss = where(counts, -picked * w, 0)");
    acl_onnx_result(call, 0, endings[reduction]);
}

/* Its biases are an attribute of floats, which a formula cannot take. */
void acl_onnx_image_scaler(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, scale: 1.0");
    const acl_onnx_attribute *given = acl_onnx_take(call, "bias");
    const size_t count = given ? given->floats.count : 0;
    acl_onnx_let(call, "bias", count > 0 ? acl_onnx_numbers(call, given, ACL_F32, 1) : NULL);
    acl_onnx_result(
        call, 0,
        count > 0 ? "x * scale + unsqueeze(cast(ensure_shape(bias, shape(x)[1:2]), x), [1, 2])"
                  : "x * scale");
}
