/* The matrix product behind fully_connected, matmul and convolution:
 * activation(A * B + bias + residual), blocked for the caches and shared among the threads. */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_H

#include "backends/cpu/gemm/indirection.h"
#include "backends/cpu/gemm/pack.h"
#include "ops/common/broadcast.h"

/* The operands of all three operators are in this order; matmul has only the first two. */
enum { ACL_GEMM_A, ACL_GEMM_B, ACL_GEMM_BIAS, ACL_GEMM_RESIDUAL };

typedef struct acl_gemm {
    size_t rows;
    /* Each group multiplies its own channels of A, and makes its own `columns` of the result. */
    size_t groups, columns;
    acl_weight_layout weights;  /* of one group; the next one's columns follow its last */
    const acl_cpu_taps *taps;   /* where the rows of A are; NULL if they simply follow each other */
    const acl_broadcast *batch; /* NULL for a single product */
    acl_activation activation;
    size_t spaced_stride; /* from one row of the result to the next; 0 if they are dense */
} acl_gemm;

static inline size_t acl_gemm_result_stride(const acl_gemm *gemm)
{
    return gemm->spaced_stride ? gemm->spaced_stride : gemm->groups * gemm->columns;
}

/* The operators as products. Taps are joined if they have fewer channels than `short_run`. */
acl_gemm acl_gemm_of_conv(acl_arena *arena, const acl_node *node, int64_t short_run);
acl_gemm acl_gemm_of_fully_connected(const acl_node *node);
acl_gemm acl_gemm_of_matmul(const acl_node *node);

/* Packs B at once if it is a constant, and otherwise in each run. */
acl_kernel acl_gemm_prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node, const acl_gemm *gemm);

#endif
