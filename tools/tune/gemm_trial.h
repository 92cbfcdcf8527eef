/* One GEMM on random matrices: run in any configuration, checked, and timed. */

#ifndef TUNE_GEMM_TRIAL_H
#define TUNE_GEMM_TRIAL_H

#include "backends/opencl/gemm/gemm.h"
#include "backends/opencl/tuning/trial.h"

typedef struct tune_problem {
    acl_type type;
    int64_t m, n, k, batches;
    double alpha, beta; /* there is a bias unless beta is 0 */
    bool rhs_is_constant, rhs_is_n_by_k;
} tune_problem;

acl_cl_gemm tune_gemm_of(const tune_problem *problem);
/* A node that only holds the GEMM's operands, with random data, and its result. */
const acl_node *tune_gemm_operands(acl_arena *arena, const tune_problem *problem);

/* Builds a valid configuration, runs it and checks its result; a wrong one is reported as a
 * failure. The trial can then be timed. */
acl_cl_outcome tune_gemm_run(acl_cl_trial *trial, const acl_prepare_context *context,
                             const tune_problem *problem, const acl_node *operands,
                             const char *configuration);

/* The f32 operations a second of a kernel that only multiplies and adds. Negative after an error.
 */
double tune_fma_rate(const acl_prepare_context *context);

#endif
