/* Attention, as back ends see it: softmax(scale * query * key' + mask) * value, for each head. */

#ifndef ACL_OPS_NN_ATTENTION_H
#define ACL_OPS_NN_ATTENTION_H

#include "graph/graph.h"

enum {
    ACL_ATTENTION_QUERY,
    ACL_ATTENTION_KEY,
    ACL_ATTENTION_VALUE,
    ACL_ATTENTION_MASK,
    ACL_ATTENTION_LENGTHS,
};

/* The choices of `layout` and `kv_layout`. */
enum { ACL_BHSD, ACL_BSHD, ACL_SBHD, ACL_HEAD_ORDERS };
/* For each: which of the batch, heads, tokens and size each axis is. */
extern const int acl_head_orders[ACL_HEAD_ORDERS][4];

/* Where the matrices of all heads lie, in elements. Within a token they are dense. */
typedef struct acl_head_layout {
    size_t operand; /* which holds them; nothing for the result */
    int64_t start, batch_stride, head_stride, token_stride;
} acl_head_layout;

typedef struct acl_attention_params {
    int64_t batch, heads, queries, keys;
    int64_t size, value_size; /* of a token in one head */
    int64_t sharing;          /* head h of the query reads head h / sharing of the key and value */
    double scale, softcap;    /* the second is 0 for none */
    bool causal;
    bool aligns_ends; /* the last query stands at the last key; or else the first at `offset` */
    int64_t offset;
    int64_t window;    /* or 0 */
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

/* The keys that a query token may see, before the mask has its say. */
typedef struct acl_key_span {
    int64_t begin, end;
} acl_key_span;

/* `length` is the item's number of keys. */
static inline acl_key_span acl_keys_seen(const acl_attention_params *params, int64_t length,
                                         int64_t token)
{
    const int64_t next =
        token + 1 + (params->aligns_ends ? length - params->queries : params->offset);
    const int64_t end = params->causal ? ACL_MAX(ACL_MIN(next, length), 0) : length;
    return (acl_key_span){params->window ? ACL_MIN(ACL_MAX(next - params->window, 0), end) : 0,
                          end};
}

/* How many keys an item has in a run. */
int64_t acl_attention_length(const acl_node *node, const acl_data *data, int64_t item);

#endif
