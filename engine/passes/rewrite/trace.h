/* Follows the elements of a tensor back through the nodes that only move them, so that a rule need
 * not know which reshapes, transposes, splits and slices an exporter chose. */

#ifndef ACL_PASSES_REWRITE_TRACE_H
#define ACL_PASSES_REWRITE_TRACE_H

#include "graph/graph.h"

#define ACL_TRACE_RANK 4

/* Element (i, j, ...) is element start + i * strides[0] + j * strides[1] + ... of an operand. */
typedef struct acl_trace {
    const acl_node *reader;
    size_t operand;
    int64_t start, shape[ACL_TRACE_RANK], strides[ACL_TRACE_RANK];
} acl_trace;

static inline acl_value *acl_traced_value(const acl_trace *trace)
{
    return acl_node_value(trace->reader, trace->operand);
}

/* Goes back by one node, if that only moves elements and strides can still find them. No extent may
 * be 0. */
bool acl_trace_back(acl_trace *trace);

/* Axes of extent 1 may have any stride. */
bool acl_trace_is(const acl_trace *trace, int64_t start, const int64_t strides[ACL_TRACE_RANK]);

#endif
