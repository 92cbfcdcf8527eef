/* The part of the cpu back end that computes on quantised tensors. */

#ifndef ACL_BACKENDS_CPU_INT8_OPERATORS_H
#define ACL_BACKENDS_CPU_INT8_OPERATORS_H

#include "backends/cpu/work.h"

/* How a quantised node of some operator runs. */
typedef struct acl_cpu_quantised {
    /* NULL if every valid node will do. */
    const char *(*refusal)(const acl_node *node, const acl_target *target);
    acl_kernel (*prepare)(const acl_prepare_context *context, const acl_node *node);
    bool takes_plain_bytes; /* it also serves u8 and i8 that have no scale */
} acl_cpu_quantised;

#define ACL_QUANTISED(op, algorithm) extern const acl_cpu_quantised acl_cpu_quantised_##algorithm;
#include "backends/cpu/int8_operators.def"
#undef ACL_QUANTISED

/* NULL if the node does not compute on quantised tensors, or its operator only moves bytes. */
const acl_cpu_quantised *acl_cpu_quantised_for(const acl_node *node);

#endif
