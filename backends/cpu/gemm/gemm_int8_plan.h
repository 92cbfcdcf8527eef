/* How an 8-bit product is cut up, where its packed weights are, and by what route its sums leave.
 */

#ifndef ACL_BACKENDS_CPU_GEMM_GEMM_INT8_PLAN_H
#define ACL_BACKENDS_CPU_GEMM_GEMM_INT8_PLAN_H

#include "backends/cpu/gemm/config.h"
#include "backends/cpu/gemm/gemm_int8.h"
#include "backends/cpu/gemm/gemm_plan.h"

typedef struct acl_lowp_plan {
    acl_product product;
    const acl_lowp_kernels *kernels;
    void (*from_f32)(acl_type type, const float *x, void *y, size_t count);
    size_t padded_depth, y_size;
    bool gathers;        /* the rows of A do not simply follow each other, padded_depth apart */
    bool needs_row_sums; /* a zero point may be left in B's form */
    bool tiles_finish;   /* what `multiply` stores is the result, in panels whose biases fit */
    bool biases_fit;     /* all are known to */

    size_t b_matrices, panels; /* the panels are those of one matrix */
    size_t panel_bytes, matrix_bytes;
    const char *packed; /* NULL if each run packs B, at packed_at in the scratch */

    double work; /* of one plain product */
    acl_task_grid grid;
    size_t block_rows;

    size_t thread_bytes, gathered_at, recoded_at, arranged_at, row_sums_at,
        sums_at; /* each thread's scratch */
    size_t packed_at, scratch_bytes;
} acl_lowp_plan;

/* Whether 32 bits hold every sum together with each of these. */
bool acl_lowp_biases_fit(const acl_lowp *lowp, const int32_t *biases, size_t count);

/* Packs B at once if it and its zero points are constants. */
const acl_lowp_plan *acl_lowp_plan_of(const acl_prepare_context *context,
                                      const acl_product *product);

/* `zero_points` is the data of that operand, or NULL. */
void acl_lowp_pack(const acl_lowp_plan *plan, acl_pool *pool, const void *b,
                   const void *zero_points, void *packed);

#endif
