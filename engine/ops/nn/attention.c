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
     "holds all three: [batch, tokens, 3 * heads * size]."},
    {"key", ACL_FLOAT_TYPES, ACL_OPTIONAL,
     "Laid out as the query. It may have other tokens, and fewer heads, each of which then serves "
     "several in a row."},
    {"value", ACL_FLOAT_TYPES, ACL_OPTIONAL, "As the key, but of any size."},
    {"mask", ACL_FLOAT_TYPES | ACL_TYPE_BIT(ACL_BOOL), ACL_OPTIONAL,
     "Numbers to add to the scores, or bools that are true where a key may be seen. It broadcasts "
     "to [batch, heads, query tokens, key tokens]."},
    {0},
};

static const acl_attribute attributes[] = {
    {"heads", ACL_INT, ACL_POSITIVE, NULL, "The heads of the query. It is needed at rank 3."},
    {"scale", ACL_FLOAT, 0, NULL, "The factor of the scores; by default 1 / sqrt(size)."},
    {"causal", ACL_FLAG, 0, "false", "Whether query token i sees only key tokens 0 to i."},
    {"safe_softmax", ACL_FLAG, 0, "true",
     "Whether a query token whose keys are all masked, by false or by minus infinity, gives zeros. "
     "Otherwise it gives NaN, as softmax does."},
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

static bool validate_heads(const acl_node *node, acl_report *report)
{
    const acl_desc *query = acl_node_input(node, ACL_ATTENTION_QUERY);
    int64_t heads = acl_node_int(node, "heads");
    if (query->rank == 4) {
        if (heads == 0 || heads == query->shape[1])
            return true;
        return acl_reject(report, node, "heads", "`heads` is %" PRId64 ", but %s has %s", heads,
                          acl_operand_phrase(node, ACL_ATTENTION_QUERY).text,
                          acl_count_phrase(query->shape[1], "head").text);
    }
    if (heads == 0)
        return acl_reject(report, node, NULL, "'heads' is missing, and %s has no axis for them",
                          acl_operand_phrase(node, ACL_ATTENTION_QUERY).text);
    if (query->shape[2] > 0 && query->shape[2] % (is_packed(node) ? 3 * heads : heads) == 0)
        return true;
    return acl_reject(report, node, "heads", "the last axis of %s does not divide into %s%s",
                      acl_operand_phrase(node, ACL_ATTENTION_QUERY).text,
                      is_packed(node) ? "a query, a key and a value of " : "",
                      acl_count_phrase(heads, "head").text);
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
    return validate_heads(node, report);
}

/* At rank 3, `heads` share the last axis. */
static extents extents_of(const acl_desc *desc, int64_t heads)
{
    if (desc->rank == 4)
        return (extents){desc->shape[0], desc->shape[1], desc->shape[2], desc->shape[3]};
    return (extents){desc->shape[0], heads, desc->shape[1], desc->shape[2] / heads};
}

static acl_head_layout layout_of(const acl_desc *desc, size_t operand, int64_t size)
{
    return (acl_head_layout){
        .operand = operand,
        .batch_stride = acl_desc_span(desc, 1, desc->rank),
        .head_stride = desc->rank == 4 ? acl_desc_span(desc, 2, 4) : size,
        .token_stride = desc->shape[desc->rank - 1],
    };
}

static void place_packed(const acl_node *node, acl_attention_params *params)
{
    params->keys = params->queries;
    params->size /= 3;
    params->value_size = params->size;
    params->query = params->key = params->value =
        layout_of(acl_node_input(node, ACL_ATTENTION_QUERY), ACL_ATTENTION_QUERY, params->size);
    params->key.start = params->heads * params->size;
    params->value.start = 2 * params->key.start;
}

static bool place_apart(const acl_node *node, acl_attention_params *params, acl_report *report)
{
    const acl_desc *query = acl_node_input(node, ACL_ATTENTION_QUERY);
    const acl_desc *key = acl_node_input(node, ACL_ATTENTION_KEY);
    const acl_desc *value = acl_node_input(node, ACL_ATTENTION_VALUE);
    bool side_by_side = key->rank == 3;

    const extents k = extents_of(key, side_by_side ? ACL_MAX(key->shape[2] / params->size, 1) : 1);
    bool shares = k.heads > 0 ? params->heads % k.heads == 0 : params->heads == 0;
    if (k.batch != params->batch || k.size != params->size || !shares ||
        (side_by_side && key->shape[2] % k.heads != 0))
        return acl_reject_operand(report, node, ACL_ATTENTION_KEY,
                                  "%s must have the batch of %s, and heads of size %" PRId64
                                  " whose number divides %" PRId64,
                                  acl_operand_phrase(node, ACL_ATTENTION_KEY).text,
                                  acl_operand_phrase(node, ACL_ATTENTION_QUERY).text, params->size,
                                  params->heads);

    const extents v = extents_of(value, k.heads);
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
    params->query = layout_of(query, ACL_ATTENTION_QUERY, params->size);
    params->key = layout_of(key, ACL_ATTENTION_KEY, k.size);
    params->value = layout_of(value, ACL_ATTENTION_VALUE, v.size);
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
    const extents q = extents_of(query, acl_node_int(node, "heads"));
    acl_attention_params params = {
        .batch = q.batch,
        .heads = q.heads,
        .queries = q.tokens,
        .size = q.size,
        .sharing = 1,
        .causal = acl_node_flag(node, "causal"),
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
    if (!place_mask(node, &params, report) || !acl_require_fits(node, &result, report))
        return false;
    params.result = layout_of(&result, 0, params.value_size);

    ACL_SET_PARAMS(node, params);
    int64_t scores = acl_capped_product(params.batch * params.heads * params.queries, params.keys);
    node->multiply_adds = acl_capped_product(scores, params.size + params.value_size);
    node->scratch_bytes = params.keys * (int64_t)sizeof(double);
    *acl_node_output(node, 0) = result;
    return true;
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

    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    double added = mask_of(node, data, item, head, token, seen);
    return added != 0 && mask->type == ACL_BOOL ? added : score * params->scale + added;
}

static void attend(const acl_node *node, const acl_data *data, int64_t item, int64_t head,
                   int64_t token)
{
    const acl_attention_params *params = node->params;
    int64_t keys = params->causal ? ACL_MIN(token + 1, params->keys) : params->keys;
    double *weights = data->scratch;
    double largest = -INFINITY, total = 0;
    bool gives_zeros = params->safe_softmax || keys == 0;
    for (int64_t k = 0; k < keys; k++) {
        gives_zeros &= mask_of(node, data, item, head, token, k) == -INFINITY;
        weights[k] = score_of(node, data, item, head, token, k);
        largest = fmax(largest, weights[k]);
    }
    for (int64_t k = 0; k < keys; k++) {
        weights[k] = exp(weights[k] - largest);
        total += weights[k];
    }

    int64_t value = acl_head_token(&params->value, item, head / params->sharing, 0);
    int64_t result = acl_head_token(&params->result, item, head, token);
    for (int64_t i = 0; i < params->value_size; i++) {
        double sum = 0;
        for (int64_t k = 0; k < keys; k++)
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
