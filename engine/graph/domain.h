/* Domains: the integers that an operand may hold, such as the indices of a gather or a divisor.
 *
 * Inference states a node's domain, and the engine checks it: a constant while the graph is
 * planned, and any other operand before the node's step, on every run. Kernels know nothing of
 * that, and stay within their tensors whatever the operand holds. */

#ifndef ACL_GRAPH_DOMAIN_H
#define ACL_GRAPH_DOMAIN_H

#include "base/pool.h"
#include "graph/graph.h"

typedef struct acl_domain {
    size_t operand;
    const char *noun; /* "index" */
    /* Elements take these ranges in turn. They are for the axes of operand 0 from `axis` on. A
     * divisor has none, and may be anything but 0. */
    int range_count, axis;
    int64_t lowest[ACL_MAX_RANK], highest[ACL_MAX_RANK];
} acl_domain;

/* An element outside a domain. OpenCL's runtime/domain.cl writes these too. */
typedef struct acl_violation {
    int64_t ordinal; /* of the element, from 1; or 0 if there is none */
    int64_t number;
} acl_violation;

/* It does nothing if the node lacks the operand, or that is empty. */
void acl_node_set_domain(acl_node *node, const acl_domain *domain);
/* The domain that each run must check, or NULL. */
const acl_domain *acl_run_time_domain(const acl_node *node);

/* The first element of the operand's data that is outside the node's domain. `pool` may be NULL. */
acl_violation acl_find_violation(const acl_node *node, const void *data, acl_pool *pool);
/* Reports it, in the names and axes that the node was written with. Returns false. */
bool acl_reject_violation(const acl_node *node, acl_violation violation, acl_report *report);
/* Both of those, if the node has a domain and the operand has its data. */
bool acl_require_domain(const acl_node *node, acl_report *report);

#endif
