/* Scaled dot-product attention, with its heads on an axis of their own or side by side. */

#include "ops/nn/attention.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/broadcast.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"query", ACL_FLOAT_TYPES, 0,
     "[batch, heads, tokens, size], or [batch, tokens, heads * size]. Without a key and a value it "
     "holds all three: [batch, tokens, (heads + 2 * kv_heads) * size]."},
    {"key", ACL_FLOAT_TYPES, ACL_OPTIONAL,
     "Laid out as the query. It may have other tokens, and fewer heads, each of which then serves "
     "several in a row."},
    {"value", ACL_FLOAT_TYPES, ACL_OPTIONAL, "As the key, but of any size."},
    {"mask", ACL_FLOAT_TYPES | ACL_TYPE_BIT(ACL_BOOL), ACL_OPTIONAL,
     "Numbers to add to the scores, or bools that are true where a key may be seen. It broadcasts "
     "to [batch, heads, query tokens, key tokens]."},
    {"lengths", ACL_INDEX_TYPES, ACL_OPTIONAL | ACL_KEYED,
     "For each item, how many of the key tokens it has. The rest are not read."},
    {0},
};

static const char *const layouts[] = {"bhsd", "bshd", "sbhd", NULL};
const int acl_head_orders[ACL_HEAD_ORDERS][4] = {{0, 1, 2, 3}, {0, 2, 1, 3}, {2, 0, 1, 3}};

static const acl_attribute attributes[] = {
    {"heads", ACL_INT, ACL_POSITIVE, NULL, "The heads of the query. It is needed at rank 3."},
    {"scale", ACL_FLOAT, 0, NULL, "The factor of the scores; by default 1 / sqrt(size)."},
    {"causal", ACL_FLAG, 0, "false", "Whether a query token sees no key token after its place."},
    {"safe_softmax", ACL_FLAG, 0, "true",
     "Whether a query token whose keys are all masked, by false or by minus infinity, gives zeros. "
     "Otherwise it gives NaN, as softmax does."},
    {"align", ACL_INTS_OR_CHOICE, ACL_SIZES, NULL,
     "The places of the queries among the keys, for `causal` and `window`. With `top_left`, the "
     "default, query i stands at key i. With `bottom_right`, which a cache needs, the last stands "
     "at the last key. A number is the place of the first.",
     (const char *const[]){"top_left", "bottom_right", NULL}},
    {"window", ACL_INT, ACL_POSITIVE, NULL,
     "A query sees only so many key tokens up to its place, counting that at its place."},
    {"softcap", ACL_FLOAT, ACL_NOT_NEGATIVE, "0",
     "If not 0, a score becomes softcap * tanh(score / softcap), before the mask is added."},
    {"kv_heads", ACL_INT, ACL_POSITIVE, NULL,
     "The heads of the key and the value, where the query holds all three. By default, `heads`."},
    {"layout", ACL_CHOICE, 0, "bhsd",
     "At rank 4, the order of the query's axes: batch, heads, sequence of tokens, and size (d).",
     layouts},
    {"kv_layout", ACL_CHOICE, 0, NULL, "The same for the key and the value. By default, `layout`.",
     layouts},
    {0},
};

/* The extents of the query, the key or the value, whatever its rank. */
typedef struct extents {
    int64_t batch, heads, tokens, size;
} extents;

static bool is_packed(const acl_node *node)
{
    return !acl_node_value(node, ACL_ATTENTION_KEY);
}

/* For an operand of rank 4, or the result in place of the query. */
static const int *order_of(const acl_node *node, size_t operand)
{
    const bool is_own = operand != ACL_ATTENTION_QUERY && acl_node_has(node, "kv_layout");
    return acl_head_orders[acl_node_choice(node, is_own ? "kv_layout" : "layout")];
}

/* At rank 3, `heads` share the last axis. */
static extents extents_of(const acl_node *node, size_t operand, int64_t heads)
{
    const acl_desc *desc = acl_node_input(node, operand);
    if (desc->rank == 3)
        return (extents){desc->shape[0], heads, desc->shape[1], desc->shape[2] / heads};
    const int *order = order_of(node, operand);
    int64_t of[4];
    for (int axis = 0; axis < 4; axis++)
        of[order[axis]] = desc->shape[axis];
    return (extents){of[0], of[1], of[2], of[3]};
}

/* Those of the query's operand, which may hold the key's and the value's too. */
static int64_t heads_side_by_side(const acl_node *node)
{
    const int64_t heads = acl_node_int(node, "heads"), given = acl_node_int(node, "kv_heads");
    return heads + (is_packed(node) ? 2 * (given ? given : heads) : 0);
}

static bool validate_heads(const acl_node *node, acl_report *report)
{
    const acl_desc *query = acl_node_input(node, ACL_ATTENTION_QUERY);
    const int64_t heads = acl_node_int(node, "heads"), kv_heads = acl_node_int(node, "kv_heads");
    if (kv_heads > 0 && !is_packed(node))
        return acl_reject(report, node, "kv_heads",
                          "`kv_heads` is for a query that holds all three; the heads of %s follow "
                          "from its shape",
                          acl_operand_phrase(node, ACL_ATTENTION_KEY).text);
    if (query->rank == 4) {
        const int64_t own = extents_of(node, ACL_ATTENTION_QUERY, 0).heads;
        if (heads == 0 || heads == own)
            return true;
        return acl_reject(report, node, "heads", "`heads` is %" PRId64 ", but %s has %s", heads,
                          acl_operand_phrase(node, ACL_ATTENTION_QUERY).text,
                          acl_count_phrase(own, "head").text);
    }
    if (heads == 0)
        return acl_reject(report, node, NULL, "'heads' is missing, and %s has no axis for them",
                          acl_operand_phrase(node, ACL_ATTENTION_QUERY).text);
    if (kv_heads > 0 && heads % kv_heads != 0)
        return acl_reject(report, node, "kv_heads", "`kv_heads` must divide `heads`, %" PRId64,
                          heads);
    if (query->shape[2] > 0 && query->shape[2] % heads_side_by_side(node) == 0)
        return true;
    return acl_reject(report, node, "heads", "the last axis of %s does not divide into %s%s%s",
                      acl_operand_phrase(node, ACL_ATTENTION_QUERY).text,
                      is_packed(node) ? "a query, a key and a value of " : "",
                      acl_count_phrase(kv_heads ? heads_side_by_side(node) : heads, "head").text,
                      kv_heads ? " in all" : "");
}

static bool validate_options(const acl_node *node, acl_report *report)
{
    const acl_ints place = acl_node_ints(node, "align");
    if (place.count > 1 || (place.count == 1 && (place.items[0] > ACL_MAX_TENSOR_BYTES ||
                                                 place.items[0] < -ACL_MAX_TENSOR_BYTES)))
        return acl_reject(report, node, "align",
                          "`align` must be `top_left`, `bottom_right`, or the place of one key");
    if (!isfinite(acl_node_real(node, acl_node_float(node, "softcap"))))
        return acl_reject(report, node, "softcap", "`softcap` must be finite");
    const char *key = acl_node_has(node, "kv_layout") ? "kv_layout" : "layout";
    return acl_node_input(node, ACL_ATTENTION_QUERY)->rank == 4 || !acl_node_has(node, key) ||
           acl_reject(report, node, key, "`%s` is for heads on an axis of their own, at rank 4",
                      key);
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (is_packed(node) != !acl_node_value(node, ACL_ATTENTION_VALUE))
        return acl_reject(report, node, NULL,
                          "give both a key and a value, or neither if the query holds all three");
    if (!acl_require_rank(node, ACL_ATTENTION_QUERY, 3, is_packed(node) ? 3 : 4, report))
        return false;
    int rank = acl_node_input(node, ACL_ATTENTION_QUERY)->rank;
    for (size_t i = ACL_ATTENTION_KEY; i <= ACL_ATTENTION_VALUE && !is_packed(node); i++)
        if (!acl_require_rank(node, i, rank, rank, report) ||
            !acl_require_same_type(node, i, ACL_ATTENTION_QUERY, report))
            return false;
    return validate_options(node, report) && validate_heads(node, report);
}

static acl_head_layout layout_of(const acl_node *node, const acl_desc *desc, size_t operand,
                                 int64_t size)
{
    if (desc->rank == 3)
        return (acl_head_layout){operand, 0, acl_desc_span(desc, 1, 3), size, desc->shape[2]};
    const int *order = order_of(node, operand);
    int64_t strides[4];
    for (int axis = 0; axis < 4; axis++)
        strides[order[axis]] = acl_desc_span(desc, axis + 1, 4);
    return (acl_head_layout){operand, 0, strides[0], strides[1], strides[2]};
}

static void place_packed(const acl_node *node, acl_attention_params *params)
{
    const acl_desc *all = acl_node_input(node, ACL_ATTENTION_QUERY);
    const int64_t kv_heads = (heads_side_by_side(node) - params->heads) / 2;
    params->keys = params->queries;
    params->value_size = params->size = all->shape[2] / heads_side_by_side(node);
    params->sharing = params->heads / kv_heads;
    params->query = params->key = params->value =
        layout_of(node, all, ACL_ATTENTION_QUERY, params->size);
    params->key.start = params->heads * params->size;
    params->value.start = params->key.start + kv_heads * params->size;
}

static bool place_apart(const acl_node *node, acl_attention_params *params, acl_report *report)
{
    const acl_desc *query = acl_node_input(node, ACL_ATTENTION_QUERY);
    const acl_desc *key = acl_node_input(node, ACL_ATTENTION_KEY);
    const acl_desc *value = acl_node_input(node, ACL_ATTENTION_VALUE);
    bool side_by_side = key->rank == 3;

    const extents k = extents_of(node, ACL_ATTENTION_KEY,
                                 side_by_side ? ACL_MAX(key->shape[2] / params->size, 1) : 1);
    bool shares = k.heads > 0 ? params->heads % k.heads == 0 : params->heads == 0;
    if (k.batch != params->batch || k.size != params->size || !shares ||
        (side_by_side && key->shape[2] % k.heads != 0))
        return acl_reject_operand(report, node, ACL_ATTENTION_KEY,
                                  "%s must have the batch of %s, and heads of size %" PRId64
                                  " whose number divides %" PRId64,
                                  acl_operand_phrase(node, ACL_ATTENTION_KEY).text,
                                  acl_operand_phrase(node, ACL_ATTENTION_QUERY).text, params->size,
                                  params->heads);

    const extents v = extents_of(node, ACL_ATTENTION_VALUE, k.heads);
    if (v.batch != k.batch || v.heads != k.heads || v.tokens != k.tokens ||
        (side_by_side && value->shape[2] % k.heads != 0))
        return acl_reject_operand(
            report, node, ACL_ATTENTION_VALUE, "%s must have the batch, the %s and the %s of %s",
            acl_operand_phrase(node, ACL_ATTENTION_VALUE).text,
            acl_count_phrase(k.heads, "head").text, acl_count_phrase(k.tokens, "token").text,
            acl_operand_phrase(node, ACL_ATTENTION_KEY).text);

    params->keys = k.tokens;
    params->value_size = v.size;
    params->sharing = k.heads > 0 ? params->heads / k.heads : 1;
    params->query = layout_of(node, query, ACL_ATTENTION_QUERY, params->size);
    params->key = layout_of(node, key, ACL_ATTENTION_KEY, k.size);
    params->value = layout_of(node, value, ACL_ATTENTION_VALUE, v.size);
    return true;
}

static bool place_mask(const acl_node *node, acl_attention_params *params, acl_report *report)
{
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    if (!mask)
        return true;
    const acl_desc scores = {
        .rank = 4, .shape = {params->batch, params->heads, params->queries, params->keys}};
    if (!acl_broadcasts_to(mask, &scores))
        return acl_reject_operand(report, node, ACL_ATTENTION_MASK,
                                  "the mask %s does not broadcast to the scores, %s",
                                  acl_operand_phrase(node, ACL_ATTENTION_MASK).text,
                                  acl_phrase_ints(scores.shape, 4).text);

    int64_t strides[4] = {0};
    for (int axis = 0; axis < mask->rank; axis++)
        if (mask->shape[axis] != 1)
            strides[4 - mask->rank + axis] = acl_desc_span(mask, axis + 1, mask->rank);
    params->mask = (acl_head_layout){ACL_ATTENTION_MASK, 0, strides[0], strides[1], strides[2]};
    params->mask_key_stride = strides[3];
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *query = acl_node_input(node, ACL_ATTENTION_QUERY);
    const extents q = extents_of(node, ACL_ATTENTION_QUERY, acl_node_int(node, "heads"));
    acl_attention_params params = {
        .batch = q.batch,
        .heads = q.heads,
        .queries = q.tokens,
        .size = q.size,
        .sharing = 1,
        .causal = acl_node_flag(node, "causal"),
        .aligns_ends = acl_node_says(node, "align", "bottom_right"),
        .offset = acl_node_ints(node, "align").count ? acl_node_ints(node, "align").items[0] : 0,
        .window = acl_node_int(node, "window"),
        .softcap = acl_node_real(node, acl_node_float(node, "softcap")),
        .safe_softmax = acl_node_flag(node, "safe_softmax"),
    };
    if (is_packed(node))
        place_packed(node, &params);
    else if (!place_apart(node, &params, report))
        return false;
    params.scale = acl_node_has(node, "scale") ? acl_node_real(node, acl_node_float(node, "scale"))
                                               : 1 / sqrt((double)ACL_MAX(params.size, 1));

    acl_desc result = *query;
    result.shape[result.rank - 1] =
        acl_capped_product(result.rank == 3 ? params.heads : 1, params.value_size);
    if (!place_mask(node, &params, report) || !acl_require_fits(node, &result, report) ||
        !acl_require_vector(node, ACL_ATTENTION_LENGTHS, q.batch, "item", ACL_ATTENTION_QUERY,
                            report))
        return false;
    params.result = layout_of(node, &result, ACL_ATTENTION_QUERY, params.value_size);

    ACL_SET_PARAMS(node, params);
    int64_t scores = acl_capped_product(params.batch * params.heads * params.queries, params.keys);
    node->multiply_adds = acl_capped_product(scores, params.size + params.value_size);
    node->scratch_bytes = params.keys * (int64_t)sizeof(double);
    *acl_node_output(node, 0) = result;
    return true;
}

int64_t acl_attention_length(const acl_node *node, const acl_data *data, int64_t item)
{
    const int64_t keys = ((const acl_attention_params *)node->params)->keys;
    const acl_desc *lengths = acl_node_input(node, ACL_ATTENTION_LENGTHS);
    const int64_t given =
        lengths ? acl_load_integer(lengths->type, data->inputs[ACL_ATTENTION_LENGTHS], item) : keys;
    return ACL_MAX(ACL_MIN(given, keys), 0);
}

/* What the mask adds to a score. */
static double mask_of(const acl_node *node, const acl_data *data, int64_t item, int64_t head,
                      int64_t token, int64_t seen)
{
    const acl_attention_params *params = node->params;
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    if (!mask)
        return 0;
    double entry = acl_load_operand(
        node, data, params->mask.operand,
        acl_head_token(&params->mask, item, head, token) + seen * params->mask_key_stride, 0);
    if (mask->type == ACL_BOOL)
        return entry != 0 ? 0 : -INFINITY;
    return entry;
}

static double score_of(const acl_node *node, const acl_data *data, int64_t item, int64_t head,
                       int64_t token, int64_t seen)
{
    const acl_attention_params *params = node->params;
    int64_t query = acl_head_token(&params->query, item, head, token);
    int64_t key = acl_head_token(&params->key, item, head / params->sharing, seen);
    double score = 0;
    for (int64_t i = 0; i < params->size; i++)
        score += acl_load_operand(node, data, params->query.operand, query + i, 0) *
                 acl_load_operand(node, data, params->key.operand, key + i, 0);
    score *= params->scale;
    if (params->softcap > 0)
        score = params->softcap * tanh(score / params->softcap);

    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    double added = mask_of(node, data, item, head, token, seen);
    return added != 0 && mask->type == ACL_BOOL ? added : score + added;
}

static void attend(const acl_node *node, const acl_data *data, int64_t item, int64_t head,
                   int64_t token)
{
    const acl_attention_params *params = node->params;
    const acl_key_span seen = acl_keys_seen(params, acl_attention_length(node, data, item), token);
    double *weights = data->scratch;
    double largest = -INFINITY, total = 0;
    bool gives_zeros = params->safe_softmax || seen.begin == seen.end;
    for (int64_t k = seen.begin; k < seen.end; k++) {
        gives_zeros &= mask_of(node, data, item, head, token, k) == -INFINITY;
        weights[k] = score_of(node, data, item, head, token, k);
        largest = fmax(largest, weights[k]);
    }
    for (int64_t k = seen.begin; k < seen.end; k++) {
        weights[k] = exp(weights[k] - largest);
        total += weights[k];
    }

    int64_t value = acl_head_token(&params->value, item, head / params->sharing, 0);
    int64_t result = acl_head_token(&params->result, item, head, token);
    for (int64_t i = 0; i < params->value_size; i++) {
        double sum = 0;
        for (int64_t k = seen.begin; k < seen.end; k++)
            sum += weights[k] * acl_load_operand(node, data, params->value.operand,
                                                 value + k * params->value.token_stride + i, 0);
        acl_store(acl_node_output(node, 0), data->outputs[0], result + i,
                  gives_zeros ? 0 : sum / total);
    }
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_attention_params *params = node->params;
    for (int64_t item = 0; item < params->batch; item++)
        for (int64_t head = 0; head < params->heads; head++)
            for (int64_t token = 0; token < params->queries; token++)
                attend(node, data, item, head, token);
}

const acl_op acl_op_attention = {
    .name = "attention",
    .doc = "softmax(scale * query * key' + mask) * value, in each head. The result is laid out as "
           "the query.",
    .operands = operands,
    .attributes = attributes,
    .flags = ACL_OP_TAKES_MASK,
    .validate = validate,
    .infer = infer,
    .reference = reference,
};
