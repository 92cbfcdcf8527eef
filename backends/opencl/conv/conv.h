/* What the convolution's files share. Calls run one way: conv.c chooses the algorithm; depthwise.c
 * and winograd.c compose two of them; conv_gemm.c packs weights and launches the GEMM, for conv.c
 * and for Winograd. */

#ifndef ACL_BACKENDS_OPENCL_CONV_CONV_H
#define ACL_BACKENDS_OPENCL_CONV_CONV_H

#include "backends/opencl/common/arguments.h"
#include "ops/nn/conv.h"

/* The most elements of a buffer, so that kernels can index it with an int. */
#define ACL_CL_CONV_LIMIT (INT32_MAX / 2)

/* For the kernels that take vectors of channels, depthwise and transposed. */
static inline const char *acl_cl_unless_float_window(const acl_node *node)
{
    const acl_conv_params *params = node->params;
    const char *why = acl_cl_unless_floats(node, ACL_CONV_RESIDUAL + 1);
    return why ? why : acl_cl_unless_window_fits(&params->window);
}

/* ---- conv_gemm.c ---- */

/* The distances, in elements, from one pixel to the next and from one group to the next. */
typedef struct acl_cl_conv_strides {
    int64_t pixel, group;
} acl_cl_conv_strides;

/* Convolution as an implicit GEMM for each group: M is the output pixels (rows), N the filters, and
 * K the channels of each tap in turn (terms). The input is read in place, with no im2col. The
 * weights are packed on the device as [term][group][filter], padded with zeros to whole tiles. */
typedef struct acl_cl_conv_gemm {
    acl_type type;
    acl_window window;
    int64_t groups, channels, filters; /* the last two of one group */
    acl_cl_conv_strides x_strides, y_strides;
    acl_activation activation;
    acl_cl_buffer x, weights, bias, residual, y;
} acl_cl_conv_gemm;

static inline int64_t acl_cl_conv_rows(const acl_cl_conv_gemm *gemm)
{
    return gemm->window.batch * acl_window_outputs(&gemm->window);
}

static inline int64_t acl_cl_conv_terms(const acl_cl_conv_gemm *gemm)
{
    return gemm->channels ? gemm->channels * acl_window_taps(&gemm->window) : 0;
}

/* A work-item computes m0 rows by n0 columns. A work-group computes m by n, k terms at a step, in
 * local memory. `slices` sets of its work-items share the terms of a step, and `split` work-groups
 * share the steps. Or m is 0, and work-items work directly, each alone. */
typedef struct acl_cl_conv_tiling {
    int m0, n0, m, n, k, slices, split;
} acl_cl_conv_tiling;

static inline int acl_cl_tiling_items(acl_cl_conv_tiling tiling)
{
    return tiling.m / tiling.m0 * (tiling.n / tiling.n0) * tiling.slices;
}

/* Two steps of both operands, and the skew of the input's. */
static inline size_t acl_cl_tiling_local_bytes(acl_cl_conv_tiling tiling)
{
    return 2 * sizeof(float) * (size_t)((tiling.m + tiling.n) * tiling.k + ACL_MAX(tiling.k, 32));
}

acl_cl_conv_tiling acl_cl_conv_tiling_of(const char *configuration);

/* The extents of the packed weights: terms, and filters of one group. */
int64_t acl_cl_packed_terms(const acl_cl_conv_gemm *gemm, acl_cl_conv_tiling tiling);
int64_t acl_cl_packed_filters(const acl_cl_conv_gemm *gemm, acl_cl_conv_tiling tiling);
/* Makes a buffer for them, and starts the launch that fills it from the node's weights: once, if
 * those are constant. The two buffers are its first arguments. */
acl_cl_launch *acl_cl_add_weight_packing(acl_cl_launch_plan *plan, const char *sources,
                                         const char *kernel, acl_cl_conv_gemm *gemm);
/* The strides of the node's weights, as an int4. */
void acl_cl_pass_weight_strides(acl_cl_launch *launch, const acl_conv_params *params);

bool acl_cl_conv_can_be_tiled(const acl_cl_conv_gemm *gemm);
/* Whether a tiled GEMM leaves partial sums for a second launch to finish. */
bool acl_cl_conv_is_reduced(const acl_cl_conv_gemm *gemm, acl_cl_conv_tiling tiling);
void acl_cl_add_conv_gemm(acl_cl_launch_plan *plan, const acl_cl_conv_gemm *gemm);

/* The node's own GEMM, without its packed weights. */
acl_cl_conv_gemm acl_cl_conv_gemm_of(const acl_node *node);
/* Packs the weights, and runs that GEMM. */
void acl_cl_compose_conv_gemm(acl_cl_launch_plan *plan, const acl_node *node);

/* ---- winograd.c ---- */

bool acl_cl_winograd_suits(const acl_conv_params *params);
/* The GEMM between the transforms of F(tile, 3), without its buffers. */
acl_cl_conv_gemm acl_cl_winograd_gemm(const acl_conv_params *params, int tile);
void acl_cl_compose_winograd(acl_cl_launch_plan *plan, const acl_node *node);

/* ---- depthwise.c ---- */

void acl_cl_propose_depthwise(const acl_node *node, const acl_gpu *gpu,
                              acl_cl_proposals *proposals);
void acl_cl_compose_depthwise(acl_cl_launch_plan *plan, const acl_node *node);
void acl_cl_propose_int8_depthwise(const acl_node *node, const acl_gpu *gpu,
                                   acl_cl_proposals *proposals);
void acl_cl_compose_int8_depthwise(acl_cl_launch_plan *plan, const acl_node *node);

#endif
