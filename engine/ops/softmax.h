/* Softmax, as back ends see it. */

#ifndef ACL_OPS_SOFTMAX_H
#define ACL_OPS_SOFTMAX_H

#include <stdint.h>

/* The tensor is [outer, extent, inner], and each run along the middle axis sums to 1. */
typedef struct acl_softmax_params {
    int64_t outer, extent, inner;
} acl_softmax_params;

#endif
