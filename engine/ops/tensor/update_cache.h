/* update_cache, as back ends and the runtime see it. */

#ifndef ACL_OPS_TENSOR_UPDATE_CACHE_H
#define ACL_OPS_TENSOR_UPDATE_CACHE_H

#include "graph/graph.h"

enum { ACL_CACHE_PAST, ACL_CACHE_TOKENS, ACL_CACHE_POSITIONS };
enum { ACL_CACHE_PRESENT, ACL_CACHE_REPLACED };

/* The cache is [outer][held][inner], the tokens [outer][count][inner], and the result
 * [outer][length][inner]. An element of the tokens is of item `index / item_span % items`. */
typedef struct acl_cache_params {
    int64_t outer, held, count, length, inner;
    int64_t items, item_span;
    bool is_circular;
} acl_cache_params;

/* Writes the tokens into `present`, which has the result's shape, and nothing else. `replaced` may
 * be NULL. Given what it replaced as the tokens, it undoes that. */
void acl_cache_write(const acl_node *node, const void *tokens, const void *positions, void *present,
                     void *replaced);

#endif
