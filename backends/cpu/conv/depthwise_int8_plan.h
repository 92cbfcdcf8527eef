/* How a quantised depthwise convolution is cut up, and how its weights are packed.
 *
 * A task takes a band of rows and a group of channels. It goes down each strip of columns with a
 * ring of spread rows that stays in L1. */

#ifndef ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_PLAN_H
#define ACL_BACKENDS_CPU_CONV_DEPTHWISE_INT8_PLAN_H

#include "backends/cpu/conv/depthwise_int8_ukernels.h"
#include "ops/nn/conv.h"

typedef enum acl_depthwise_output {
    ACL_DEPTHWISE_REQUANTISED, /* the kernels requantise, with the bias */
    ACL_DEPTHWISE_SUMS,        /* their sums are the result */
    ACL_DEPTHWISE_STAGED, /* their sums go through the scratch, to an output stage of its own */
} acl_depthwise_output;

typedef struct acl_depthwise_plan {
    const acl_node *node;
    const acl_conv_params *params;
    const acl_depthwise_kernels *kernels;
    acl_cell_kernel *kernel;
    bool slides;
    const acl_depthwise_output *outputs;       /* one for each block */
    void (*finish)(const acl_lowp_sums *sums); /* that stage; NULL if it takes the reference's */
    size_t filters, multiplier, x_bytes;
    bool gathers; /* rows are copied first, to repeat channels or to fill a block */
    int32_t base; /* a cell holds an element less this */

    size_t rows, cells; /* of the window; cells are in one row */
    size_t passes;      /* weights that do not fit a cell's elements are the sum of several */
    size_t step, distance, advance; /* as the kernels have them */
    size_t cell_bytes, line_bytes;

    size_t blocks, groups, group_blocks; /* all the blocks; and the most in a group */
    size_t bands, strip;                 /* bands in a plane; pixels in a strip */

    const char *packed;  /* NULL if an operand that it holds comes with each run */
    size_t packed_bytes; /* of a block */
    size_t packed_at, threads_at, thread_bytes;                /* in the scratch */
    size_t ring_at, tags_at, lines_at, gathered_at, staged_at; /* in a thread's part of that */
} acl_depthwise_plan;

/* Fills in all of `kernel` but its `run`. */
void acl_cpu_depthwise_plan(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                            const acl_node *node, acl_kernel *kernel);

/* `inputs` are the node's operands. */
int32_t acl_cpu_depthwise_zero_point(const acl_depthwise_plan *plan, const void *const *inputs);
void acl_cpu_depthwise_pack(const acl_depthwise_plan *plan, const void *const *inputs,
                            char *packed);

/* The last block ends with the last filter, unless the filters do not fill one. */
static inline size_t acl_depthwise_first_filter(const acl_depthwise_plan *plan, size_t block)
{
    const size_t size = plan->kernels->block;
    return ACL_MIN(block * size, ACL_MAX(plan->filters, size) - size);
}

/* The cells under so many neighbouring results. */
static inline size_t acl_depthwise_line_cells(const acl_depthwise_plan *plan, size_t pixels)
{
    return (pixels - 1) * plan->advance + (plan->cells - 1) * plan->distance + 1;
}

#endif
