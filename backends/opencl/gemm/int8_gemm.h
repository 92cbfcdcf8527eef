/* The int8 GEMM, as convolution and matmul call it. */

#ifndef ACL_BACKENDS_OPENCL_GEMM_INT8_GEMM_H
#define ACL_BACKENDS_OPENCL_GEMM_INT8_GEMM_H

#include "backends/opencl/common/arguments.h"

#include "ops/quant/lowp.h"

/* Matrices that are each a window's pixels by some columns. They are the groups of a convolution,
 * which lie side by side in a and in the result, or a batch, which lie one after another. */
typedef struct acl_cl_int8_gemm {
    acl_window window;
    int64_t channels, columns; /* of one matrix */
    int64_t groups;
    acl_broadcast batch;
    struct {
        int64_t matrix, tap, channel, column;
    } b_strides;
} acl_cl_int8_gemm;

/* Whether the node's sums need 64 bits, or its operands 16. */
bool acl_cl_int8_is_wide(const acl_node *node);
/* As int8_dots.cl numbers the ways in which an operand is stored. */
int acl_cl_int8_storage(const acl_node *node, size_t operand);
/* Those of ACL_LOWP_A or ACL_LOWP_B, in its type, whether they are an operand or not. */
acl_cl_buffer acl_cl_int8_zero_points(acl_cl_launch_plan *plan, size_t operand);
/* 1 if b has a zero point for each column there, and 0 if they share one. */
int acl_cl_int8_zero_point_step(const acl_node *node);
/* The STAGE of int8_stage.cl. */
void acl_cl_pass_output_stage(acl_cl_launch_plan *plan, acl_cl_launch *launch);

/* As acl_cl_propose_groups(), but with one size for a processor, which compiles again for each. */
void acl_cl_int8_propose_groups(acl_cl_proposals *proposals, const acl_gpu *gpu, const char *name);

const char *acl_cl_int8_gemm_refusal(const acl_node *node, acl_cl_int8_gemm gemm);
void acl_cl_int8_gemm_propose(const acl_node *node, acl_cl_int8_gemm gemm, const acl_gpu *gpu,
                              acl_cl_proposals *proposals);
void acl_cl_int8_propose_spares(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                                acl_cl_proposals *proposals);
void acl_cl_int8_gemm_compose(acl_cl_launch_plan *plan, acl_cl_int8_gemm gemm);

#endif
