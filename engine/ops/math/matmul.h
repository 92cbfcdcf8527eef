/* The batched GEMM, matmul or gemm_lowp, as back ends see it. */

#ifndef ACL_OPS_MATH_MATMUL_H
#define ACL_OPS_MATH_MATMUL_H

#include "ops/common/broadcast.h"
#include "ops/quant/lowp.h"

enum { ACL_MATMUL_A, ACL_MATMUL_B };

/* Each of batch.count products is [rows, depth] by [depth, columns], all row-major. */
typedef struct acl_matmul_params {
    int64_t rows, depth, columns;
    acl_broadcast batch;  /* its strides count whole matrices */
    const acl_lowp *lowp; /* NULL for floats, and for the plain integers of matmul */
} acl_matmul_params;

#endif
