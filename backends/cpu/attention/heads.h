/* What the two algorithms of attention share: one for many queries, and one for a few. */

#ifndef ACL_BACKENDS_CPU_ATTENTION_HEADS_H
#define ACL_BACKENDS_CPU_ATTENTION_HEADS_H

#include "backends/cpu/algorithms.h"
#include "ops/nn/attention.h"

/* One query token of one head, in a run. */
typedef struct acl_query {
    const acl_cpu_kernels *kernels;
    const acl_node *node;
    const acl_attention_params *params;
    const acl_data *data;
    int64_t item, head, token;
} acl_query;

static inline const float *acl_query_elements(const acl_query *query)
{
    const acl_head_layout *layout = &query->params->query;
    return (const float *)query->data->inputs[layout->operand] +
           acl_head_token(layout, query->item, query->head, query->token);
}

static inline float *acl_query_result(const acl_query *query)
{
    return (float *)query->data->outputs[0] +
           acl_head_token(&query->params->result, query->item, query->head, query->token);
}

/* A token of the key or the value, in the head that the query reads. */
static inline const float *acl_token_for(const acl_query *query, const acl_head_layout *layout,
                                         int64_t token)
{
    return (const float *)query->data->inputs[layout->operand] +
           acl_head_token(layout, query->item, query->head / query->params->sharing, token);
}

/* Caps and masks the scores of these keys, the first of which is scores[0]. */
void acl_adjust_scores(const acl_query *query, acl_key_span keys, float *scores);
/* Divides the query's result by the total of its weights, which is NaN if it has none. */
void acl_finish_query(const acl_query *query, acl_key_span keys, float total);

acl_cpu_algorithm acl_cpu_decoding_attention;

#endif
