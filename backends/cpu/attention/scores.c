/* What comes between attention's two products, and after them: the cap, the mask and the division.
 */

#include <string.h>

#include "backends/cpu/attention/heads.h"

static bool has_bool_mask(const acl_query *query)
{
    return acl_node_input(query->node, ACL_ATTENTION_MASK)->type == ACL_BOOL;
}

static size_t place_in_mask(const acl_query *query, int64_t key)
{
    const acl_attention_params *params = query->params;
    return (size_t)(acl_head_token(&params->mask, query->item, query->head, query->token) +
                    key * params->mask_key_stride);
}

/* Most stretches of a mask hide nothing. */
static void hide_keys(const uint8_t *mask, size_t step, float *scores, size_t count)
{
    const uint8_t *first = memchr(mask, 0, step ? count : 1);
    for (size_t key = first ? (size_t)(first - mask) : count; key < count; key++)
        scores[key] = mask[key * step] ? scores[key] : -INFINITY;
}

void acl_adjust_scores(const acl_query *query, acl_key_span keys, float *scores)
{
    const acl_statistics_kernels *statistics = &query->kernels->statistics;
    const size_t count = (size_t)(keys.end - keys.begin);
    const float cap = (float)query->params->softcap;
    if (cap > 0) {
        statistics->rescale_row(scores, scores, count, (acl_rescaling){0, 1 / cap, 0}, NULL, NULL);
        acl_cpu_activate(query->kernels, acl_activation_of(ACL_ACTIVATION_TANH), scores, scores,
                         count);
        statistics->rescale_row(scores, scores, count, (acl_rescaling){0, cap, 0}, NULL, NULL);
    }
    const void *mask = query->data->inputs[ACL_ATTENTION_MASK];
    if (!mask || count == 0)
        return;
    const size_t start = place_in_mask(query, keys.begin),
                 step = (size_t)query->params->mask_key_stride;
    if (has_bool_mask(query)) {
        hide_keys((const uint8_t *)mask + start, step, scores, count);
        return;
    }
    const float *numbers = (const float *)mask + start;
    statistics->rescale_row(scores, scores, count, (acl_rescaling){0, 1, step ? 0 : numbers[0]},
                            NULL, step ? numbers : NULL);
}

static bool is_all_masked(const acl_query *query, acl_key_span keys)
{
    const void *mask = query->data->inputs[ACL_ATTENTION_MASK];
    for (int64_t key = keys.begin; mask && key < keys.end; key++) {
        const size_t at = place_in_mask(query, key);
        if (has_bool_mask(query) ? ((const uint8_t *)mask)[at] != 0
                                 : ((const float *)mask)[at] != -INFINITY)
            return false;
    }
    return mask != NULL;
}

void acl_finish_query(const acl_query *query, acl_key_span keys, float total)
{
    float *y = acl_query_result(query);
    const size_t size = (size_t)query->params->value_size;
    if (keys.begin == keys.end ||
        (isnan(total) && query->params->safe_softmax && is_all_masked(query, keys)))
        memset(y, 0, size * sizeof *y);
    else
        query->kernels->statistics.rescale_row(y, y, size, (acl_rescaling){0, 1 / total, 0}, NULL,
                                               NULL);
}
