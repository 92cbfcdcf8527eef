/* The host side of the sources in common/: the structures that kernels take by value. */

#ifndef ACL_BACKENDS_OPENCL_COMMON_ARGUMENTS_H
#define ACL_BACKENDS_OPENCL_COMMON_ARGUMENTS_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/common/broadcast.h"
#include "ops/common/window.h"
#include "ops/quant/quantised.h"

/* ---- Strided and broadcast indexing: walk.cl ---- */

/* A walk maps a flat index to an offset in a tensor. The index counts through `shape`, whose
 * outermost axis comes first. */
typedef struct acl_cl_walk {
    int rank;
    int64_t shape[ACL_MAX_RANK], strides[ACL_MAX_RANK];
} acl_cl_walk;

acl_cl_walk acl_cl_walk_of(int rank, const int64_t *shape, const int64_t *strides);
void acl_cl_pass_walk(acl_cl_launch *launch, acl_cl_walk walk);
/* An operand's buffer, and then its walk through the result. */
void acl_cl_pass_broadcast(acl_cl_launch *launch, const acl_node *node,
                           const acl_broadcast *broadcast, size_t operand);

/* Passes the first result and its count, and gives each work-item four of its elements. */
void acl_cl_spread_fours(const acl_cl_launch_plan *plan, acl_cl_launch *launch);

/* The batch of a GEMM that has only one. */
#define ACL_CL_NO_BATCH ((acl_broadcast){.rank = 1, .count = 1, .shape = {1}})

/* ---- Kernels for every type: number.cl ---- */

/* One program serves all the integers and bool. It passes the first argument, `type`. */
acl_cl_launch *acl_cl_add_number_launch(acl_cl_launch_plan *plan, const char *sources,
                                        const char *kernel, acl_type type);
/* For an integer type, `value` saturates. */
void acl_cl_pass_number(acl_cl_launch *launch, acl_type type, double value);

/* The bytes of the `number` in which a type is computed. */
static inline size_t acl_cl_number_size(acl_type type)
{
    return type == ACL_F32 || type == ACL_F16 ? sizeof(float) : sizeof(int64_t);
}

/* ---- Quantised tensors: quantised.cl ---- */

/* What a program needs before a file that uses quantised.cl. */
#define ACL_CL_QUANTISED "walk types quantised "

typedef struct acl_cl_rounding {
    int32_t zero_point;
    float low, high;
} acl_cl_rounding;

typedef struct acl_cl_encoding {
    int32_t type, zero_point;
    float scale;
} acl_cl_encoding;

acl_cl_rounding acl_cl_rounding_of(acl_rounding rounding);

void acl_cl_pass_encoding(acl_cl_launch *launch, const acl_desc *desc);
/* The `requantisation` of a result that is made from x. */
void acl_cl_pass_requantisation(acl_cl_launch *launch, const acl_desc *x, const acl_desc *result,
                                acl_rounding rounding);
/* The four arguments with which most kernels start: a buffer with an operand's encoding, and the
 * requantisation of the first result, without an activation, and its buffer. */
void acl_cl_pass_quantised_io(acl_cl_launch *launch, const acl_node *node, size_t operand,
                              acl_cl_buffer from, acl_cl_buffer to);

/* The least integer of a tensor's type, in quantisation steps from its zero point. */
static inline int64_t acl_cl_lowest_steps(const acl_desc *desc)
{
    return acl_type_lowest(desc->type) - desc->quant.zero_points[0];
}

/* Two longs: the range of an integer type, or zeros for a float. */
void acl_cl_pass_range(acl_cl_launch *launch, acl_type type);

/* ---- Vectors of channels, and windows over pixels: window.cl ---- */

/* How many neighbouring channels make an aligned vector. */
static inline int acl_cl_lanes_for(int64_t channels)
{
    return channels % 4 == 0 ? 4 : channels % 2 == 0 ? 2 : 1;
}

/* The same for those of the node's first operand, which its general form may not rely on. */
int acl_cl_operand_lanes(const acl_cl_launch_plan *plan, int64_t channels);

/* Of a kernel whose sources have window.cl, on elements of the result's type. */
acl_cl_launch *acl_cl_add_pixel_launch(acl_cl_launch_plan *plan, const char *sources,
                                       const char *kernel, int lanes);
/* Three arguments: the `window_axis` of depth, height and width. */
void acl_cl_pass_window_axes(acl_cl_launch *launch, const acl_window *window);
/* For refusals: NULL if every position that the window meets is well within an int. */
const char *acl_cl_unless_window_fits(const acl_window *window);

/* The same on quantised tensors, with a work-item to each four channels of `result`. It passes the
 * arguments of acl_cl_pass_quantised_io(), the count of work-items, the fours in a pixel, and the
 * channels. */
acl_cl_launch *acl_cl_add_quantised_pixel_launch(acl_cl_launch_plan *plan, const char *sources,
                                                 const char *kernel, acl_cl_buffer from,
                                                 acl_cl_buffer to, const acl_desc *result,
                                                 int64_t channels);
/* A matrix as a convolution sees it: each row is an image of one pixel. */
acl_window acl_cl_matrix_window(int64_t rows, int64_t channels);

#endif
