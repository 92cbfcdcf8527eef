/* The norms and activations that ONNX Runtime's optimiser fuses with what comes before them. */

#include <string.h>

#include "formats/onnx/table.h"

#define EPSILON "epsilon: 0.000000000001"

/* The bias is added first, so that the layer before can take it, and then the skip. */
void acl_onnx_skip_norm(acl_onnx_call *call)
{
    enum { Y, MEAN, INVERSE_DEVIATION, SUM };
    const bool is_simplified = strstr(call->source->op_type, "Simplified");
    acl_onnx_bind(call, is_simplified ? "x, skip, gamma, bias?, " EPSILON
                                      : "x, skip, gamma, beta?, bias?, " EPSILON);
    acl_onnx_let_int(call, "has_beta", acl_onnx_has(call, "beta"));
    acl_onnx_compute(call, acl_onnx_has(call, "bias") ? "sum = x + bias + skip" : "sum = x + skip");
    acl_onnx_result(call, SUM, "sum");
    acl_onnx_result(call, Y,
                    is_simplified
                        ? "rms_norm(sum, gamma, epsilon: epsilon)"
                        : "layer_norm(sum, gamma, beta, bias: has_beta, epsilon: epsilon)");
    if (!acl_onnx_is_needed(call, MEAN) && !acl_onnx_is_needed(call, INVERSE_DEVIATION))
        return;
    acl_onnx_compute(call, is_simplified ? "x = f32(sum); mean = zeros([shape(x)[:-1], 1], x)"
                                         : "x = f32(sum); mean = reduce_mean(x, -1)");
    acl_onnx_result(call, MEAN, "mean");
    acl_onnx_result(call, INVERSE_DEVIATION,
                    "x = x - mean; 1 / sqrt(reduce_mean(x * x, -1) + epsilon)");
}

/* The formulas `word`, `place` and `segment` look rows up. */
static void embed(acl_onnx_call *call, const char *const *functions)
{
    enum { Y, MASK_INDEX, SUM };
    call->functions = functions;
    if (acl_onnx_has(call, "segment_ids") != acl_onnx_has(call, "segments"))
        acl_onnx_refuse(call, "it has only one of 'segment_ids' and 'segment_embedding'");
    acl_onnx_compute(call, "ids = ensure_shape(ids, [-1, -1])");
    if (!acl_onnx_has(call, "positions"))
        acl_onnx_compute(call, "positions = iota(shape(ids, start: 1))");
    acl_onnx_compute(call, "sum = word(ids) + place(positions)");
    if (acl_onnx_has(call, "segments"))
        acl_onnx_compute(call, "sum = sum + segment(segment_ids)");
    acl_onnx_result(call, SUM, "sum");
    acl_onnx_result(call, Y, "layer_norm(sum, gamma, beta, epsilon: epsilon)");
    acl_onnx_result(call, MASK_INDEX,
                    acl_onnx_has(call, "mask") ? "reduce_sum(cast(mask == 1, ids), 1, keep_dims: 0)"
                                               : "zeros(shape(ids, end: 1), ids)");
}

void acl_onnx_embed_norm(acl_onnx_call *call)
{
    static const char *const functions[] = {
        "word(i) = gather(words, i, negative_indices: 0)",
        "place(i) = gather(places, i, negative_indices: 0)",
        "segment(i) = gather(segments, i, negative_indices: 0)",
        NULL,
    };
    acl_onnx_bind(
        call,
        "ids, segment_ids?, words, places, segments?, gamma, beta, mask?, positions?, " EPSILON);
    embed(call, functions);
}

void acl_onnx_quantised_embed_norm(acl_onnx_call *call)
{
    static const char *const functions[] = {
        "rows(x, i, s, zero) = dequantize(gather(x, i, negative_indices: 0), s, zero)",
        "word(i) = rows(words, i, word_scale, word_zero)",
        "place(i) = rows(places, i, place_scale, place_zero)",
        "segment(i) = rows(segments, i, segment_scale, segment_zero)",
        NULL,
    };
    acl_onnx_bind(call, "ids, segment_ids?, words, places, segments?, gamma, beta, mask?,"
                        "word_scale, place_scale, segment_scale?, gamma_scale, beta_scale,"
                        "word_zero, place_zero, segment_zero?, gamma_zero, beta_zero, " EPSILON);
    acl_onnx_compute(call, "gamma = dequantize(gamma, gamma_scale, gamma_zero);"
                           "beta = dequantize(beta, beta_scale, beta_zero)");
    embed(call, functions);
}

/* FastGelu, and GemmFastGelu, which has a product before it. */
void acl_onnx_fast_gelu(acl_onnx_call *call)
{
    const bool multiplies = strcmp(call->source->op_type, "GemmFastGelu") == 0;
    acl_onnx_bind(call, multiplies ? "x, weights, bias?" : "x, bias?");
    if (multiplies)
        acl_onnx_compute(call, "x = matmul(x, weights)");
    acl_onnx_result(call, 0,
                    acl_onnx_has(call, "bias") ? "gelu(x + bias, 'tanh')" : "gelu(x, 'tanh')");
}
