/* update_cache: writes each item's new tokens into a cache, at a position of its own. */

#include "ops/tensor/update_cache.h"

#include <inttypes.h>

#include "base/element.h"
#include "graph/domain.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

#define PLAIN_TYPES (ACL_ALL_TYPES & ~ACL_QUANTISED_TYPES)

static const acl_operand operands[] = {
    {"cache", PLAIN_TYPES, ACL_LAID_OUT, "The tokens so far, along `axis`."},
    {"tokens", PLAIN_TYPES, ACL_LAID_OUT, "The new ones. Its other extents are the cache's."},
    {"positions", ACL_INDEX_TYPES, 0,
     "For each item of the batch, where its first new token goes."},
    {0},
};

static const acl_attribute attributes[] = {
    {"axis", ACL_INT, 0, "-2", "The axis of the tokens."},
    {"batch_axis", ACL_INT, ACL_NOT_NEGATIVE, "0", "The axis of the items."},
    {"length", ACL_INT, ACL_NOT_NEGATIVE | ACL_SIZES, "0",
     "A cache of fewer tokens is first lengthened to so many, with zeros."},
    {"circular", ACL_FLAG, 0, "false",
     "Whether positions wrap around. Otherwise tokens that would pass the end fail the run."},
    {0},
};

static int64_t length_of(const acl_node *node)
{
    return ACL_MAX(acl_node_input(node, ACL_CACHE_PAST)->shape[acl_node_axis(node)],
                   acl_node_int(node, "length"));
}

static bool validate(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, ACL_CACHE_PAST, 2, ACL_MAX_RANK, report) ||
        !acl_require_axis(node, report) ||
        !acl_require_same_type(node, ACL_CACHE_TOKENS, ACL_CACHE_PAST, report))
        return false;
    const acl_desc *cache = acl_node_input(node, ACL_CACHE_PAST);
    acl_desc tokens = *acl_node_input(node, ACL_CACHE_TOKENS);
    const int axis = acl_node_axis(node);
    const int64_t batch_axis = acl_node_int(node, "batch_axis"), count = tokens.shape[axis];
    if (batch_axis >= cache->rank || batch_axis == axis)
        return acl_reject(report, node, "batch_axis",
                          "`batch_axis` must be an axis of %s, and not that of the tokens",
                          acl_operand_phrase(node, ACL_CACHE_PAST).text);
    tokens.shape[axis] = cache->shape[axis];
    if (!acl_same_shape(&tokens, cache))
        return acl_reject_operand(report, node, ACL_CACHE_TOKENS,
                                  "%s must have the shape of %s, but for axis %d",
                                  acl_operand_phrase(node, ACL_CACHE_TOKENS).text,
                                  acl_operand_phrase(node, ACL_CACHE_PAST).text, axis);
    if (count > length_of(node))
        return acl_reject_operand(report, node, ACL_CACHE_TOKENS,
                                  "%s has %s, but the cache has room for %" PRId64,
                                  acl_operand_phrase(node, ACL_CACHE_TOKENS).text,
                                  acl_count_phrase(count, "token").text, length_of(node));
    return acl_require_vector(node, ACL_CACHE_POSITIONS, cache->shape[batch_axis], "item",
                              ACL_CACHE_PAST, report);
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc *tokens = acl_node_input(node, ACL_CACHE_TOKENS);
    const int axis = acl_node_axis(node), batch_axis = (int)acl_node_int(node, "batch_axis");
    const acl_cache_params params = {
        .outer = acl_desc_span(tokens, 0, axis),
        .held = acl_node_input(node, ACL_CACHE_PAST)->shape[axis],
        .count = tokens->shape[axis],
        .length = length_of(node),
        .inner = acl_desc_span(tokens, axis + 1, tokens->rank),
        .items = tokens->shape[batch_axis],
        .item_span = acl_desc_span(tokens, batch_axis + 1, tokens->rank),
        .is_circular = acl_node_flag(node, "circular"),
    };
    ACL_SET_PARAMS(node, params);
    for (size_t i = 0; i < node->outputs.count; i++)
        *acl_node_output(node, i) = *tokens;
    acl_node_output(node, ACL_CACHE_PRESENT)->shape[axis] = params.length;
    if (!params.is_circular)
        acl_node_set_domain(node, &(acl_domain){ACL_CACHE_POSITIONS, "position", 1, axis,
                                                .highest = {params.length - params.count}});
    return acl_require_fits(node, acl_node_output(node, ACL_CACHE_PRESENT), report);
}

void acl_cache_write(const acl_node *node, const void *tokens, const void *positions, void *present,
                     void *replaced)
{
    const acl_cache_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, ACL_CACHE_TOKENS);
    const acl_type position_type = acl_node_input(node, ACL_CACHE_POSITIONS)->type;
    const size_t size = acl_type_size(desc->type);
    const int64_t run = ACL_MIN(params->inner, params->item_span), length = params->length;
    for (int64_t at = 0, count = acl_desc_count(desc); at < count; at += run) {
        const int64_t line = at / params->inner;
        const int64_t first =
            acl_load_integer(position_type, positions, at / params->item_span % params->items);
        const int64_t token = (first % length + length + line % params->count) % length;
        const int64_t place =
            (line / params->count * length + token) * params->inner + at % params->inner;
        char *const to = (char *)present + (size_t)place * size;
        if (replaced)
            memcpy((char *)replaced + (size_t)at * size, to, (size_t)run * size);
        memcpy(to, (const char *)tokens + (size_t)at * size, (size_t)run * size);
    }
}

/* A result that begins where the cache does has its tokens already. */
static void reference(const acl_node *node, const acl_data *data)
{
    const acl_cache_params *params = node->params;
    const size_t token_bytes =
        (size_t)params->inner * acl_type_size(acl_node_input(node, ACL_CACHE_PAST)->type);
    const size_t held = (size_t)params->held * token_bytes,
                 length = (size_t)params->length * token_bytes;
    const char *past = data->inputs[ACL_CACHE_PAST];
    char *present = data->outputs[ACL_CACHE_PRESENT];
    for (size_t i = 0; i < (size_t)params->outer; i++) {
        if (held > 0 && past != present)
            memcpy(present + i * length, past + i * held, held);
        memset(present + i * length + held, 0, length - held);
    }
    acl_cache_write(
        node, data->inputs[ACL_CACHE_TOKENS], data->inputs[ACL_CACHE_POSITIONS], present,
        node->outputs.count > ACL_CACHE_REPLACED ? data->outputs[ACL_CACHE_REPLACED] : NULL);
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    const int64_t batch_axis = acl_node_int(node, "batch_axis");
    if (!acl_permute_axis(node, perm, rank))
        return false;
    for (int axis = 0; axis < rank; axis++)
        if (perm[axis] == batch_axis)
            acl_node_set_int(node, "batch_axis", axis);
    return true;
}

const acl_op acl_op_update_cache = {
    .name = "update_cache",
    .doc = "The cache, with each item's tokens written from its position on. A state is updated in "
           "place. The second result holds what the tokens replaced.",
    .operands = operands,
    .attributes = attributes,
    .results = 2,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};
