/* Attention, as back ends see it: softmax(scale * query * key' + mask) * value, for each head. */

#ifndef ACL_OPS_NN_ATTENTION_H
#define ACL_OPS_NN_ATTENTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ACL_ATTENTION_QUERY, ACL_ATTENTION_KEY, ACL_ATTENTION_VALUE, ACL_ATTENTION_MASK };

/* Where the matrices of all heads lie, in elements. Within a token they are dense. */
typedef struct acl_head_layout {
    size_t operand; /* which holds them; nothing for the result */
    int64_t start, batch_stride, head_stride, token_stride;
} acl_head_layout;

typedef struct acl_attention_params {
    int64_t batch, heads, queries, keys;
    int64_t size, value_size; /* of a token in one head */
    int64_t sharing;          /* head h of the query reads head h / sharing of the key and value */
    double scale;
    bool causal;
    bool safe_softmax; /* a query whose keys are all masked gives zeros */
    acl_head_layout query, key, value, result;
    /* The mask's tokens are the queries. Its strides are 0 where it is broadcast. */
    acl_head_layout mask;
    int64_t mask_key_stride;
} acl_attention_params;

static inline int64_t acl_head_token(const acl_head_layout *layout, int64_t item, int64_t head,
                                     int64_t token)
{
    return layout->start + item * layout->batch_stride + head * layout->head_stride +
           token * layout->token_stride;
}

#endif
