/* The attention operators of com.microsoft. A decoder is reshaped for each token, so what all its
 * layers have in common is computed once. */

#include "formats/onnx/table.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"

enum { Y, PRESENT_KEY, PRESENT_VALUE, SCORES };

/* A scale of 0 stands for the default. */
static void bind_heads_and_scale(acl_onnx_call *call)
{
    call->functions = acl_onnx_attention_functions;
    acl_onnx_bind_count(call, "num_heads", 1, 0);
    acl_onnx_bind(call, "scale: 0.0");
    if (acl_onnx_take_float(call, "scale", 0) == 0)
        acl_onnx_let(call, "scale", NULL);
}

static void require_both(acl_onnx_call *call, const char *one, const char *other)
{
    if (acl_onnx_has(call, one) != acl_onnx_has(call, other))
        acl_onnx_refuse(call, "it has only one of '%s' and '%s'", one, other);
}

/* Each is an input that must be absent, or an attribute that must not be above 0. */
static void refuse_options(acl_onnx_call *call, const char *const *names)
{
    for (; *names; names++)
        if (acl_onnx_has(call, *names) || acl_onnx_take_int(call, *names, 0) > 0)
            acl_onnx_refuse(call, "the engine lacks its option '%s'", *names);
}

/* Sets q, k and v to the parts of `qkv` along axis 2. */
static void split_qkv(acl_onnx_call *call, const char *sizes)
{
    acl_onnx_item *extents = acl_onnx_compute(call, sizes);
    if (call->refused)
        return;
    acl_onnx_begin_on(call, "split", acl_onnx_variable(call, "qkv"));
    acl_node *split = call->node;
    acl_import_int(split, "axis", 2);
    acl_onnx_set_from(call, "sizes", extents);
    acl_onnx_let(call, "q", acl_onnx_end_step(call));
    acl_onnx_let(call, "k", acl_onnx_add_step_result(call, split, "key"));
    acl_onnx_let(call, "v", acl_onnx_add_step_result(call, split, "value"));
}

#define SWAP "[0, 2, 1, 3]"
#define JOIN_HEADS "reshape(transpose(y, " SWAP "), [0, 0, -1])"

/* ---- GroupQueryAttention --------------------------------------------------------------------- */

/* The last extent of a value, where a layer's weights tell it; or else 0. */
static int64_t known_width(const acl_value *value)
{
    enum { FARTHEST = 8 };
    for (int i = 0; i < FARTHEST && value && value->producer && value->producer->op; i++) {
        const acl_node *node = value->producer;
        const acl_value *weights = acl_node_value(node, ACL_DENSE_WEIGHT);
        if (node->op == &acl_op_fully_connected && weights) {
            if (weights->producer && weights->producer->op == &acl_op_dequantize)
                weights = acl_node_value(weights->producer, 0);
            return weights && acl_has_contents(weights) && weights->desc.rank == 2
                       ? weights->desc.shape[acl_node_flag(node, "transposed")]
                       : 0;
        }
        value = node->op->flags & ACL_OP_ELEMENTWISE ? acl_node_value(node, 0) : NULL;
    }
    return 0;
}

/* The model builder leaves the size of a head free in the cache, though only one size is valid. As
 * a state, such a cache would start with heads of size 0. */
static void settle_head_size(acl_onnx_call *call, const char *cache, int64_t size)
{
    const acl_onnx_item *item = acl_onnx_variable(call, cache);
    acl_value *input = item ? item->value : NULL;
    if (size < 2 || !input || input->kind != ACL_INPUT || input->broken ||
        input->declared->desc.rank != 4 || !input->declared->extent_names[3])
        return;
    acl_declaration *settled =
        acl_duplicate(call->reader->arena, input->declared, 1, sizeof *settled);
    settled->extent_names[3] = NULL;
    settled->desc.shape[3] = size;
    input->declared = settled;
    input->desc = settled->desc;
}

/* Sets q, k and v as [batch, tokens, heads, size]. */
static void unpack_groups(acl_onnx_call *call)
{
    const int64_t heads = acl_onnx_take_int(call, "num_heads", 1);
    const int64_t groups = acl_onnx_bind_count(call, "kv_num_heads", 1, 0);
    if (call->refused)
        return;
    if (heads % groups != 0)
        acl_onnx_refuse(call, "'num_heads' must be a multiple of 'kv_num_heads'");
    const bool is_packed = !acl_onnx_has(call, "key");
    const int64_t all = is_packed ? heads + 2 * groups : groups;
    const int64_t width =
        known_width(acl_onnx_variable(call, is_packed ? "query" : "value")->value);
    settle_head_size(call, "past_key", width % all == 0 ? width / all : 0);
    settle_head_size(call, "past_value", width % all == 0 ? width / all : 0);

    acl_onnx_let_int(call, "all", all);
    acl_onnx_compute(call, "query = ensure_shape(query, form)");
    if (is_packed) {
        acl_onnx_compute(call, "qkv = reshape(query, [0, 0, all, -1])");
        split_qkv(call, "[num_heads, kv_num_heads, kv_num_heads]");
        return;
    }
    acl_onnx_compute(call, "q = reshape(query, [0, 0, num_heads, -1]);"
                           "k = reshape(ensure_shape(key, form), [0, 0, kv_num_heads, -1]);"
                           "v = reshape(ensure_shape(value, form), [0, 0, kv_num_heads, -1])");
}

/* Sets where each item's new tokens go, and where they end with their padding. The first layer's
 * query gives their number for all; `form` holds the others to it. */
static void place_tokens(acl_onnx_call *call)
{
    acl_onnx_share(call, "seqlens_k, total",
                   "form = [shape(query, end: 2), -1]; tokens = form[1];"
                   "held = i64(flat(seqlens_k)) + 1");
    if (acl_onnx_has(call, "query_seqlens"))
        acl_onnx_share(call, "held, query_seqlens",
                       "starts = held - i64(flat(query_seqlens)); ends = starts + tokens");
    else
        acl_onnx_share(call, "held", "ends = max(held, tokens); starts = ends - tokens");
}

static void normalise_heads(acl_onnx_call *call)
{
    require_both(call, "q_norm_weight", "k_norm_weight");
    acl_onnx_bind(call, "qk_norm_epsilon: 0.000001");
    acl_onnx_bind(call, "q_norm_epsilon: qk_norm_epsilon, k_norm_epsilon: qk_norm_epsilon");
    if (acl_onnx_has(call, "q_norm_weight"))
        acl_onnx_compute(call, "q = rms_norm(q, q_norm_weight, epsilon: q_norm_epsilon);"
                               "k = rms_norm(k, k_norm_weight, epsilon: k_norm_epsilon)");
}

/* Sets `at`, as [batch, tokens, 1]. A first prompt counts on from the first of `position_ids`. */
static void find_positions(acl_onnx_call *call)
{
    const bool is_chunk = acl_onnx_has(call, "query_seqlens");
    acl_onnx_share(call, "form", "steps = unsqueeze(iota(tokens), 1)");
    if (acl_onnx_has(call, "position_ids")) {
        acl_onnx_share(call, "position_ids, form", "at = view(position_ids, [form[:2], 1])");
        if (!is_chunk)
            acl_onnx_share(call, "at", "at = where(i64(total) == tokens, flat(at)[0] + steps, at)");
        return;
    }
    acl_onnx_share(call, "starts", "at = unsqueeze(starts, [1, 2]) + steps");
    if (is_chunk) /* its padding may pass the end of the cosines */
        acl_onnx_share(call, "at", "at = min(at, unsqueeze(held - 1, [1, 2]))");
}

static void rotate_heads(acl_onnx_call *call)
{
    acl_onnx_bind(call, "rotary_interleaved: 0");
    if (!acl_onnx_take_int(call, "do_rotary", 0))
        return;
    if (!acl_onnx_has(call, "cosines") || !acl_onnx_has(call, "sines"))
        acl_onnx_refuse(call, "'do_rotary' needs the inputs 'cos_cache' and 'sin_cache'");
    find_positions(call);
    acl_onnx_share(call, "cosines, sines, at",
                   "c = gather(cosines, at, negative_indices: 0);"
                   "s = gather(sines, at, negative_indices: 0)");
    acl_onnx_compute(call, "q = rotary_embedding(q, c, s, interleaved: rotary_interleaved);"
                           "k = rotary_embedding(k, c, s, interleaved: rotary_interleaved)");
}

/* The past is a buffer with room to spare, or else grows to the total length. */
static void update_caches(acl_onnx_call *call)
{
    acl_onnx_compute(call, "k = transpose(k, " SWAP "); v = transpose(v, " SWAP ")");
    if (!acl_onnx_has(call, "past_key"))
        acl_onnx_compute(call, "past_key = cut(k, 2, 0, 0); past_value = cut(v, 2, 0, 0)");
    acl_onnx_compute(call, "k = update_cache(past_key, k, starts, length: total);"
                           "v = update_cache(past_value, v, starts, length: total)");
    acl_onnx_result(call, PRESENT_KEY, "k");
    acl_onnx_result(call, PRESENT_VALUE, "v");
}

void acl_onnx_group_query_attention(acl_onnx_call *call)
{
    static const char *const lacked[] = {"head_sink", "smooth_softmax",       "k_scale", "v_scale",
                                         "qk_output", "sliding_window_cache", NULL};
    static const char *const unquantised[] = {"NONE", NULL};
    acl_onnx_bind(call, "query, key?, value?, past_key?, past_value?, seqlens_k, total, cosines?,"
                        "sines?, position_ids?, mask?, head_sink?, k_scale?, v_scale?,"
                        "q_norm_weight?, k_norm_weight?, query_seqlens?, softcap: 0.0, causal: 1");
    bind_heads_and_scale(call);
    refuse_options(call, lacked);
    acl_onnx_bind_choice(call, "k_quant_type", unquantised);
    acl_onnx_bind_choice(call, "v_quant_type", unquantised);
    acl_onnx_take(call, "kv_cache_bit_width");
    require_both(call, "key", "value");
    require_both(call, "past_key", "past_value");
    if (acl_onnx_bind_count(call, "local_window_size", -1, -1) < 0)
        acl_onnx_let(call, "local_window_size", NULL);

    place_tokens(call);
    unpack_groups(call);
    normalise_heads(call);
    rotate_heads(call);
    update_caches(call);
    if (acl_onnx_has(call, "mask"))
        acl_onnx_compute(call,
                         "mask = ensure_shape(mask, [-1, -1, -1, i64(total)]);"
                         "mask = pad(mask, pads: [0, shape(k)[2] - shape(mask)[3]], axes: 3)");
    if (!acl_onnx_take_int(call, "causal", 1))
        acl_onnx_compute(call, "ends = held");
    acl_onnx_result(call, Y,
                    "y = attention(transpose(q, " SWAP "), k, v, mask, ends, scale: scale,"
                    "              causal: causal, align: 'bottom_right',"
                    "              window: local_window_size, softcap: softcap);" JOIN_HEADS);
}

/* ---- MultiHeadAttention, Attention and QAttention -------------------------------------------- */

/* Sets `mask` from `padding` and `attention_bias`, for q and k with their tokens on axis -2. The
 * padding is a list of each item's end, and perhaps then of each item's start; or at a higher rank
 * it is above 0 for the keys that count. Only validation knows the rank, so the formula serves
 * both. The others are not hidden, but get a low score. */
static void build_mask(acl_onnx_call *call)
{
    acl_onnx_bind(call, "mask_filter_value: -10000.0, unidirectional: 0");
    if (!acl_onnx_has(call, "padding")) {
        acl_onnx_compute(call, "mask = attention_bias");
        return;
    }
    acl_onnx_share(call, "padding, mask_filter_value",
                   "s = shape(padding); B = shape(q)[0]; is_list = size(s) == 1;"
                   "m = view(padding, where(is_list, [s[0], 1, 1, 1],"
                   "                        [s[0], 1, product(s[1:-1]), s[-1]]));"
                   "keys = iota(shape(k)[-2]); m = i64(m);"
                   "has_starts = is_list & s[0] == 2 * B;"
                   "seen = keys * i64(is_list) < m[:B] & keys >= m[-B:] * i64(has_starts);"
                   "mask = where(seen, 0.0, mask_filter_value)");
    if (acl_onnx_has(call, "attention_bias"))
        acl_onnx_compute(call, "mask = mask + f32(attention_bias)");
}

/* From q, k and v with their heads first, and any past. */
static void attend(acl_onnx_call *call)
{
    if (acl_onnx_has(call, "past_key"))
        acl_onnx_compute(call,
                         "k = concat(past_key, k, axis: 2); v = concat(past_value, v, axis: 2)");
    build_mask(call);
    acl_onnx_result(call, Y,
                    "y = attention(q, k, v, mask, scale: scale, causal: unidirectional,"
                    "              align: 'bottom_right');" JOIN_HEADS);
}

/* Keys and values that have their heads first have been through their projections before. */
static void add_biases(acl_onnx_call *call)
{
    const acl_desc *key = acl_onnx_known_desc(call->reader, acl_onnx_variable(call, "key"));
    acl_onnx_compute(call, "D = shape(query)[-1]; query = query + bias[:D]");
    if (!key || key->rank != 4)
        acl_onnx_compute(call, "rest = bias[D:] * cast(rank(key) == 3, bias);"
                               "key = key + rest[:shape(key)[-1]];"
                               "value = value + rest[D:][:shape(value)[-1]]");
}

/* As they go into the softmax. */
static void show_scores(acl_onnx_call *call)
{
    if (!acl_onnx_has(call, "scale"))
        acl_onnx_compute(call, "scale = 1 / sqrt(f32(shape(q)[3]))");
    acl_onnx_compute(call, "s = matmul(f32(q), transpose(f32(k), [0, 1, 3, 2])) * scale");
    acl_onnx_result(call, SCORES,
                    acl_onnx_has(call, "mask") ? "cast(s + f32(mask), q)" : "cast(s, q)");
}

void acl_onnx_multi_head_attention(acl_onnx_call *call)
{
    static const char *const lacked[] = {"past_sequence_length", "cache_indirection", NULL};
    acl_onnx_bind(call, "query, key?, value?, bias?, padding?, attention_bias?, past_key?,"
                        "past_value?, past_sequence_length?, cache_indirection?");
    bind_heads_and_scale(call);
    refuse_options(call, lacked);
    if (!acl_onnx_has(call, "key") || !acl_onnx_has(call, "value"))
        acl_onnx_refuse(call, "the engine lacks its packed forms, which are for CUDA; it needs a "
                              "query, a key and a value");
    require_both(call, "past_key", "past_value");
    if (acl_onnx_has(call, "bias"))
        add_biases(call);
    acl_onnx_compute(call, "q = ensure_shape(query, [-1, -1, -1]);"
                           "q = transpose(reshape(q, [0, 0, num_heads, -1]), " SWAP ");"
                           "k = heads_first(key, num_heads); v = heads_first(value, num_heads)");
    /* Otherwise nothing says where the queries stand among the keys. */
    if (acl_onnx_take_int(call, "unidirectional", 0))
        acl_onnx_compute(call, "S = shape(q)[2];"
                               "k = ensure_shape(k, [-1, -1, where(S == 1, -1, S), -1])");
    attend(call);
    acl_onnx_result(call, PRESENT_KEY, "k");
    acl_onnx_result(call, PRESENT_VALUE, "v");
    if (acl_onnx_is_needed(call, SCORES) && !acl_onnx_take_int(call, "unidirectional", 0))
        show_scores(call);
}

/* From `qkv`, which has all three side by side, and a past that stacks keys and values. */
static void attend_projected(acl_onnx_call *call)
{
    enum { PRESENT = 1 };
    static const char *const lacked[] = {"past_present_share_buffer", "past_sequence_length",
                                         "do_rotary", NULL};
    refuse_options(call, lacked);
    acl_onnx_take(call, "rotary_embedding_dim");
    const acl_ints sizes = acl_onnx_take_ints(call, "qkv_hidden_sizes");
    if (sizes.count != 0 && sizes.count != 3) {
        acl_onnx_refuse(call, "'qkv_hidden_sizes' must be three integers");
        return;
    }
    const bool are_equal =
        sizes.count == 0 || (sizes.items[0] == sizes.items[1] && sizes.items[0] == sizes.items[2]);
    if (are_equal && !acl_onnx_has(call, "past") && !acl_onnx_is_needed(call, PRESENT)) {
        acl_onnx_compute(call, "q = qkv; k = qkv");
        build_mask(call);
        acl_onnx_result(call, Y,
                        "attention(qkv, _, _, mask, heads: num_heads, scale: scale,"
                        "          causal: unidirectional)");
        return;
    }
    acl_onnx_let_ints(call, "sizes", sizes);
    split_qkv(call, sizes.count ? "sizes" : "shape(qkv)[2] / 3 * [1, 1, 1]");
    acl_onnx_compute(call, "q = transpose(reshape(q, [0, 0, num_heads, -1]), " SWAP ");"
                           "k = transpose(reshape(k, [0, 0, num_heads, -1]), " SWAP ");"
                           "v = transpose(reshape(v, [0, 0, num_heads, -1]), " SWAP ")");
    if (acl_onnx_has(call, "past"))
        acl_onnx_compute(call, "past = ensure_shape(past, [2, -1, -1, -1, -1]);"
                               "past_key = past[0]; past_value = past[1]");
    attend(call);
    acl_onnx_result(call, PRESENT, "concat(unsqueeze(k, 0), unsqueeze(v, 0), axis: 0)");
}

void acl_onnx_projected_attention(acl_onnx_call *call)
{
    acl_onnx_bind(call,
                  "x, weights, bias?, padding?, past?, attention_bias?, past_sequence_length?");
    bind_heads_and_scale(call);
    acl_onnx_let_int(call, "has_bias", acl_onnx_has(call, "bias"));
    acl_onnx_compute(call,
                     "qkv = fully_connected(x, weights, bias, bias: has_bias, transposed: 1)");
    attend_projected(call);
}

void acl_onnx_quantised_attention(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, weights, bias, x_scale, weight_scale, padding?, x_zero?, weight_zero?,"
                        "past?");
    bind_heads_and_scale(call);
    acl_onnx_compute(call, "attention_bias = _");
    if (!call->refused)
        acl_onnx_quantised_projection(call);
    attend_projected(call);
}
