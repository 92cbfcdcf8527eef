/* ONNX's layers for language models: attention with its cache and masks, and its newer kin. */

#include <string.h>

#include "formats/onnx/table.h"

const char *const acl_onnx_attention_functions[] = {
    /* [batch, tokens, heads * size] as [batch, tokens, heads, size]. Rank 4 stays as it is. */
    ("unpack_heads(x, heads) = s = shape(x);"
     "view(x, where(rank(x) == 4, [s, 1][:4], [s[:2], heads, s[-1] / max(heads, 1)]))"),
    "swap_unless_4d(x, like) = transpose(x, where(rank(like) == 4, [0, 1, 2, 3], [0, 2, 1, 3]))",
    "heads_first(x, heads) = swap_unless_4d(unpack_heads(x, heads), x)",
    /* No other type turns 2 into 1. */
    "is_bool(x) = i64(cast(2, x)) == 1",
    /* What hides a key, in the type of this mask. */
    "hidden(mask) = cast(where(is_bool(mask), 0, -.inf), mask)",
    NULL,
};

/* ---- Attention ------------------------------------------------------------------------------- */

enum { Y, PRESENT_KEY, PRESENT_VALUE, SCORES };

/* Hides the keys for which a formula is false. */
static void limit_keys(acl_onnx_call *call, const char *formula)
{
    acl_onnx_let(call, "limit", acl_onnx_compute(call, formula));
    acl_onnx_compute(call, acl_onnx_has(call, "seen") ? "seen = seen & limit" : "seen = limit");
}

/* Gives `attention` what hides keys as its attributes, as far as it has them. */
static void place_queries(acl_onnx_call *call, int64_t left, bool is_causal)
{
    acl_onnx_let_int(call, "causal", is_causal);
    if (left >= 0)
        acl_onnx_let_int(call, "window", left + 1);
    else
        acl_onnx_let(call, "window", NULL);
    if (!is_causal && left < 0)
        acl_onnx_let(call, "align", NULL);
    else if (acl_onnx_has(call, "past_key"))
        acl_onnx_compute(call, "align = shape(past_key, start: 2, end: 3)");
    else
        acl_onnx_compute(call, acl_onnx_has(call, "lengths") ? "align = 'bottom_right'"
                                                             : "align = 'top_left'");
}

/* Joins all that hides keys into `mask`. If it `is_fused`, that is only a window to the right. */
static void build_mask(acl_onnx_call *call, bool is_fused)
{
    const bool has_lengths = acl_onnx_has(call, "lengths"), has_windows = call->opset >= 25;
    const int64_t left = has_windows ? acl_onnx_bind_count(call, "left_window_size", -1, -1) : -1;
    const int64_t right = has_windows ? acl_onnx_bind_count(call, "right_window_size", -1, -1) : -1;
    const bool is_causal = acl_onnx_take_int(call, "is_causal", 0) || right == 0;
    const bool has_right = right > 0 && !is_causal;
    if (acl_onnx_has(call, "mask") && call->opset >= 24)
        acl_onnx_compute(call, "mask = pad(mask, hidden(mask), axes: -1,"
                               "           pads: [0, max(shape(k)[-2] - shape(mask)[-1], 0)])");
    if (is_fused)
        place_queries(call, left, is_causal);
    if (!has_right && (is_fused || (left < 0 && !is_causal && !has_lengths)))
        return;

    acl_onnx_compute(call, "key = iota(shape(k)[-2]); query = unsqueeze(iota(shape(q)[-2]), 1)");
    if (has_lengths)
        limit_keys(call, "ends = unsqueeze(ensure_shape(lengths, shape(q)[:1]), [1, 2, 3]);"
                         "query = query - size(query) + ends; key < ends");
    if (acl_onnx_has(call, "past_key"))
        acl_onnx_compute(call, "query = query + shape(past_key)[2]");
    if (is_causal)
        limit_keys(call, "key <= query");
    if (left >= 0)
        limit_keys(call, "key >= query - left_window_size");
    if (has_right)
        limit_keys(call, "key <= query + right_window_size");
    acl_onnx_compute(call, acl_onnx_has(call, "mask") ? "mask = where(seen, mask, hidden(mask))"
                                                      : "mask = seen");
}

/* For an output that shows the scores. The query heads that share a key head are rows of one
 * product. */
static void attend_in_steps(acl_onnx_call *call, bool is_capped, int64_t shown_stage)
{
    const char *stages[] = {
        "rows = [shape(k)[:2], shape(q)[1] / shape(k)[1] * shape(q)[2]];"
        "k = ensure_shape(k, [shape(q)[0], -1, -1, shape(q)[3]]);"
        "s = matmul(view(wide(q), [rows, shape(q)[3]]) * scale, transpose(wide(k), [0, 1, 3, 2]));"
        "s = view(s, [shape(q)[:3], shape(k)[2]])",

        is_capped ? "s = tanh(s / softcap) * softcap" : "s",

        acl_onnx_has(call, "mask") ? "b = cast(mask, s); b = where(is_bool(mask), log(b), b);"
                                     "s = ensure_shape(s + b, shape(s))"
                                   : "s",

        "s = where(reduce_max(s, -1) == -.inf, 0, softmax(s))",
    };
    if (!acl_onnx_has(call, "scale"))
        acl_onnx_compute(call, "scale = 1 / sqrt(cast(shape(q)[3], q, widen: 1))");
    for (int64_t i = 0; i < (int64_t)ACL_COUNT(stages); i++) {
        acl_onnx_compute(call, stages[i]);
        if (i == shown_stage)
            acl_onnx_result(call, SCORES, "cast(s, q)");
    }
    acl_onnx_compute(call, "v = ensure_shape(v, [shape(k)[:3], -1]);"
                           "y = matmul(view(s, [rows, shape(k)[2]]), wide(v));"
                           "y = cast(view(y, [shape(q)[:3], shape(v)[3]]), q)");
}

void acl_onnx_attention(acl_onnx_call *call)
{
    call->functions = acl_onnx_attention_functions;
    acl_onnx_bind(call, "q, k, v, mask?, past_key?, past_value?, lengths?, softcap: 0.0");
    acl_onnx_let(call, "scale", NULL);
    if (acl_onnx_take(call, "scale"))
        acl_onnx_bind(call, "scale: 1.0");
    const bool has_heads = acl_onnx_bind_count(call, "q_num_heads", 0, 0) > 0;
    acl_onnx_bind_count(call, "kv_num_heads", 0, 0);
    const int64_t shown_stage = acl_onnx_bind_count(call, "qk_matmul_output_mode", 0, 0);
    const bool has_past = acl_onnx_has(call, "past_key");
    if (shown_stage > 3)
        acl_onnx_refuse(call, "'qk_matmul_output_mode' must be from 0 to 3");
    if (has_past != acl_onnx_has(call, "past_value"))
        acl_onnx_refuse(call, "it has only one of 'past_key' and 'past_value'");
    if (has_past && acl_onnx_has(call, "lengths"))
        acl_onnx_refuse(call, "it has both 'past_key' and 'nonpad_kv_seqlen'");

    const double softcap = acl_onnx_take_float(call, "softcap", 0);
    if (softcap < 0)
        acl_onnx_compute(call, "softcap = -softcap");
    const bool is_fused = !acl_onnx_is_needed(call, SCORES);
    const bool splits_heads =
        has_heads && (!is_fused || has_past || acl_onnx_is_needed(call, PRESENT_KEY) ||
                      acl_onnx_is_needed(call, PRESENT_VALUE));
    if (splits_heads)
        acl_onnx_compute(call,
                         "given = q; q = heads_first(q, q_num_heads);"
                         "k = heads_first(k, kv_num_heads); v = heads_first(v, kv_num_heads)");
    else if (!is_fused)
        acl_onnx_compute(call, "q = ensure_shape(q, [-1, -1, -1, -1])");
    if (has_past)
        acl_onnx_compute(call,
                         "k = concat(past_key, k, axis: 2); v = concat(past_value, v, axis: 2)");
    acl_onnx_result(call, PRESENT_KEY, "k");
    acl_onnx_result(call, PRESENT_VALUE, "v");

    build_mask(call, is_fused);
    if (!has_heads)
        acl_onnx_let(call, "q_num_heads", NULL);
    if (is_fused)
        acl_onnx_compute(
            call, "y = attention(q, k, v, mask, lengths, heads: q_num_heads, scale: scale,"
                  "              causal: causal, align: align, window: window, softcap: softcap)");
    else
        attend_in_steps(call, softcap != 0, shown_stage);
    acl_onnx_result(
        call, Y,
        splits_heads ? "y = swap_unless_4d(y, given); s = shape(y);"
                       "view(y, where(rank(given) == 4, s, [s[:2], s[2] * s[3], 1])[:rank(given)])"
                     : "y");
}

/* ---- Its kin --------------------------------------------------------------------------------- */

/* Turns the first 2 * `half` elements of each of the `heads` of x, which has rank 3 or 4, by
 * cosines and sines of [batch, tokens, half]. */
static void rotate(acl_onnx_call *call)
{
    acl_onnx_bind(call, "interleaved: 0");
    acl_onnx_result(call, 0,
                    "c = ensure_shape(cosines, [-1, shape(x)[-2], half]); s = shape(c);"
                    "table = [s[:1], [1][:rank(x) - 3], s[1:]];"
                    "rotary_embedding(x, view(c, table), view(ensure_shape(sines, s), table),"
                    "                 interleaved: interleaved, heads: heads)");
}

static void look_up_angles(acl_onnx_call *call)
{
    acl_onnx_share(call, "cosines, sines, positions",
                   "cosines = gather(cosines, positions, negative_indices: 0);"
                   "sines = gather(sines, positions, negative_indices: 0)");
}

/* Whether only a part of each head turns. */
static bool bind_rotary_part(acl_onnx_call *call)
{
    const int64_t turned = acl_onnx_bind_count(call, "rotary_embedding_dim", 0, 0);
    if (turned % 2 != 0)
        acl_onnx_refuse(call, "rotary_embedding_dim must be even, as elements are turned in pairs");
    acl_onnx_let_int(call, "half", turned / 2);
    return turned > 0;
}

static void bind_rotary_heads(acl_onnx_call *call)
{
    acl_onnx_compute(call, acl_onnx_bind_count(call, "num_heads", 0, 0) > 0
                               ? "heads = where(rank(x) == 4, 1, num_heads)"
                               : "heads = 1; x = ensure_shape(x, [-1, -1, -1, -1])");
}

void acl_onnx_rotary_embedding(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, cosines, sines, positions?");
    bind_rotary_heads(call);
    if (!bind_rotary_part(call))
        acl_onnx_compute(call, "half = shape(x)[-1] / heads / 2;"
                               "x = ensure_shape(x, [shape(x)[:-1], 2 * half * heads])");
    if (acl_onnx_has(call, "positions"))
        look_up_angles(call);
    rotate(call);
}

/* Where whole heads turn, the cosines tell their size. A lone position is the first token's. */
void acl_onnx_microsoft_rotary_embedding(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, positions, cosines, sines");
    if (acl_onnx_take_int(call, "is_packed_batching", 0))
        acl_onnx_refuse(call, "the engine lacks 'is_packed_batching'");
    const bool is_partial = bind_rotary_part(call);
    if (!is_partial)
        acl_onnx_compute(call, "half = shape(cosines)[-1]");
    if (is_partial || acl_onnx_bind_count(call, "num_heads", 0, 0) > 0)
        bind_rotary_heads(call);
    else
        acl_onnx_compute(call, "heads = where(rank(x) == 4, 1, shape(x)[-1] / max(2 * half, 1))");
    const acl_desc *given = acl_onnx_known_desc(call->reader, acl_onnx_variable(call, "positions"));
    if (!given || given->rank != 2)
        acl_onnx_compute(call, "steps = iota(shape(x)[-2]) * i64(rank(positions) < 2);"
                               "positions = positions + unsqueeze(steps, 0)");
    look_up_angles(call);
    rotate(call);
}

/* A convolution needs a whole window, so no samples are padded to one, which is then cut off. */
void acl_onnx_causal_conv(acl_onnx_call *call)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    acl_onnx_bind(call, "x, weight, bias?, past?");
    acl_onnx_bind_count(call, "dilation", 1, 1);
    acl_onnx_let_int(call, "has_bias", acl_onnx_has(call, "bias"));
    if (acl_onnx_bind_choice(call, "activation", activations) != 0)
        acl_onnx_compute(call, "activation = 'silu'");
    acl_onnx_compute(call, "length = shape(x)[2]; history = (shape(weight)[2] - 1) * dilation");
    acl_onnx_compute(call,
                     acl_onnx_has(call, "past")
                         ? "all = concat(ensure_shape(past, [shape(x)[:2], history]), x, axis: 2)"
                         : "all = pad(x, pads: [0, 0, history, 0, 0, 0])");
    acl_onnx_result(
        call, 0,
        "y = conv(pad(all, pads: [0, max(1 - length, 0)], axes: 2),"
        "         ensure_shape(weight, [shape(x)[1], 1, -1]), bias, bias: has_bias,"
        "         groups: shape(weight)[0], dilation: dilation, activation: activation);"
        "cut(y, 2, 0, length)");
    acl_onnx_result(call, 1, "cut(all, 2, length, length + history)");
}

/* Sets q, k and v as [batch, tokens, state heads, rows, size], in f32. A query has a row for each
 * head that reads the state, and the others have one. */
static void bind_linear_heads(acl_onnx_call *call)
{
    const int64_t queries = acl_onnx_bind_count(call, "q_num_heads", 1, 0);
    const int64_t keys = acl_onnx_bind_count(call, "kv_num_heads", 1, 0);
    const int64_t values = call->opset < 29 ? 0 : acl_onnx_bind_count(call, "v_num_heads", 0, 0);
    if (queries % keys != 0)
        acl_onnx_refuse(call, "'q_num_heads' must be a multiple of 'kv_num_heads'");
    if (values > 0 && (queries != keys || values % keys != 0))
        acl_onnx_refuse(call, "'v_num_heads' must be a multiple of 'kv_num_heads', which must then "
                              "equal 'q_num_heads'");
    acl_onnx_let_int(call, "heads", values > 0 ? values : keys);
    acl_onnx_let_int(call, "rows", queries / keys);
    acl_onnx_compute(
        call,
        "query = ensure_shape(query, [-1, -1, -1]); BT = shape(query)[:2];"
        "dk = shape(query)[2] / q_num_heads; dv = shape(value)[-1] / heads;"
        "q = view(f32(query), [BT, kv_num_heads, rows, dk]);"
        "k = view(f32(ensure_shape(key, [BT, kv_num_heads * dk])), [BT, kv_num_heads, 1, dk]);"
        "v = view(f32(ensure_shape(value, [BT, heads * dv])), [BT, heads, 1, dv])");
    if (values > keys)
        acl_onnx_compute(call, "source = iota(heads) / (heads / kv_num_heads);"
                               "q = gather(q, source, axis: 2); k = gather(k, source, axis: 2)");
    acl_onnx_compute(call, acl_onnx_take_float(call, "scale", 0) != 0 ? "q = q * scale"
                                                                      : "q = q / sqrt(f32(dk))");
}

/* The recurrence as it is specified: a loop over the tokens. */
void acl_onnx_linear_attention(acl_onnx_call *call)
{
    static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
    static const char *const token[] = {"now(x) = gather(x, index, axis: 1)", NULL};
    static const char *const stacked[] = {"y", "states"};
    call->functions = token;
    acl_onnx_bind(call, "query, key, value, past?, decay?, beta?, scale: 0.0");
    const char *rule = rules[acl_onnx_bind_choice(call, "update_rule", rules)];
    const bool is_gated = strstr(rule, "gated"), is_delta = strstr(rule, "delta");
    if (is_gated != acl_onnx_has(call, "decay") || is_delta != acl_onnx_has(call, "beta"))
        acl_onnx_refuse(call, "its 'update_rule' '%s' takes %s 'decay' and %s 'beta'", rule,
                        is_gated ? "a" : "no", is_delta ? "a" : "no");
    bind_linear_heads(call);
    acl_onnx_compute(call, "extents = [BT[0], heads, dk, dv]");
    acl_onnx_compute(call, acl_onnx_has(call, "past") ? "state = f32(ensure_shape(past, extents))"
                                                      : "past = query; state = zeros(extents, q)");
    if (is_gated)
        acl_onnx_compute(call, "each = where(shape(decay)[-1] == heads, 1, dk);"
                               "decay = exp(f32(ensure_shape(decay, [BT, heads * each])));"
                               "decay = view(decay, [BT, heads, each, 1])");
    if (is_delta)
        acl_onnx_compute(call,
                         "beta = ensure_shape(beta, [BT, where(shape(beta)[-1] == 1, 1, heads)]);"
                         "beta = unsqueeze(f32(beta), [3, 4])");

    const size_t stacked_count = acl_onnx_is_needed(call, 2) ? 2 : 1;
    acl_onnx_repetition *loop = acl_onnx_repeat(call, "BT[1]", "state");
    if (is_gated)
        acl_onnx_compute(call, "state = state * now(decay)");
    acl_onnx_compute(call, "row = now(k); u = now(v)");
    if (is_delta)
        acl_onnx_compute(call, "u = now(beta) * (u - matmul(row, state))");
    acl_onnx_compute(call, "state = state + transpose(row, [0, 1, 3, 2]) * u;"
                           "y = matmul(now(q), state); states = state");
    acl_onnx_end_repeat(loop, stacked, stacked_count);

    acl_onnx_result(
        call, 0, "cast(transpose(view(y, [BT[1], BT[0], heads * rows * dv]), [1, 0, 2]), query)");
    acl_onnx_result(call, 1, "cast(state, past)");
    acl_onnx_result(call, 2,
                    "cast(transpose(view(states, [BT[1], extents]), [1, 0, 2, 3, 4]), past)");
}

/* One product for each group that is chosen, of the rows that chose it. The list of groups has a
 * spare entry, so that the body is valid even without rows. */
void acl_onnx_grouped_matmul(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, weights, choices, bias?");
    const bool is_transposed = acl_onnx_take_int(call, "transB", 0) != 0;
    acl_onnx_compute(call, "x = ensure_shape(x, [-1, -1]); G = shape(weights)[0];"
                           "choices = ensure_shape(choices, [shape(x)[0], -1])");
    acl_onnx_compute(call, is_transposed ? "N = shape(weights)[1]; extents = [G, N, shape(x)[1]]"
                                         : "N = shape(weights)[2]; extents = [G, shape(x)[1], N]");
    acl_onnx_compute(call, "weights = ensure_shape(weights, extents);"
                           "chosen = below(flat(choices), G); groups = unique(chosen);"
                           "y = zeros([size(choices), N], x)");

    acl_onnx_repetition *loop = acl_onnx_repeat(call, "size(groups)", "y");
    acl_onnx_compute(call, "group = [groups, 0][index]; at = flat(non_zero(chosen == group));"
                           "w = weights[group]");
    if (is_transposed)
        acl_onnx_compute(call, "w = transpose(w)");
    acl_onnx_compute(call,
                     "y = scatter_nd(y, unsqueeze(at, 1), matmul(x[at / shape(choices)[1]], w))");
    acl_onnx_end_repeat(loop, NULL, 0);

    if (acl_onnx_has(call, "bias"))
        acl_onnx_compute(call, "y = y + ensure_shape(bias, [G, N])[chosen]");
    acl_onnx_result(call, 0, "view(y, [shape(choices), N])");
}
