/* The batched matrix product, as back ends see it. */

#ifndef ACL_OPS_MATMUL_H
#define ACL_OPS_MATMUL_H

#include "ops/broadcast.h"

enum { ACL_MATMUL_A, ACL_MATMUL_B };

/* Each of batch.count products is [rows, depth] by [depth, columns], all row-major. */
typedef struct acl_matmul_params {
    int64_t rows, depth, columns;
    acl_broadcast batch; /* its strides count whole matrices */
} acl_matmul_params;

#endif
