/* Convolution as a matrix product for each group: its rows are the output pixels, its columns the
 * filters, and its terms the channels of each tap in turn. The input is read where it lies. The
 * weights are packed on the device as [term][group][filter], padded with zeros to whole tiles. */

#ifndef ACL_BACKENDS_OPENCL_CONV_CONV_H
#define ACL_BACKENDS_OPENCL_CONV_CONV_H

#include "backends/opencl/runtime/launch_plan.h"
#include "ops/nn/conv.h"

/* The most elements of a buffer, so that kernels can index it with an int. */
#define ACL_CL_CONV_LIMIT (INT32_MAX / 2)

/* The distances, in elements, from one pixel to the next and from one group to the next. */
typedef struct acl_cl_conv_steps {
    int64_t pixel, group;
} acl_cl_conv_steps;

typedef struct acl_cl_product {
    acl_type type;
    acl_window window;
    int64_t groups, channels, filters; /* the last two of one group */
    acl_cl_conv_steps x_steps, y_steps;
    acl_activation activation;
    acl_cl_buffer x, weights, bias, residual, y;
} acl_cl_product;

static inline int64_t acl_cl_product_rows(const acl_cl_product *product)
{
    return product->window.batch * acl_window_outputs(&product->window);
}

static inline int64_t acl_cl_product_terms(const acl_cl_product *product)
{
    return product->channels ? product->channels * acl_window_taps(&product->window) : 0;
}

/* An item computes m0 rows by n0 columns. A group computes m by n, k terms at a step, in local
 * memory. `slices` sets of its items share the terms of a step, and `split` groups share the steps.
 * Or m is 0, and items work directly, each alone. */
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
int64_t acl_cl_packed_terms(const acl_cl_product *product, acl_cl_conv_tiling tiling);
int64_t acl_cl_packed_filters(const acl_cl_product *product, acl_cl_conv_tiling tiling);
/* Makes a buffer for them, and starts the launch that fills it from the node's weights: once, if
 * those are constant. The two buffers are its first arguments. */
acl_cl_launch *acl_cl_add_packing(acl_cl_launch_plan *recipe, const char *sources,
                                  const char *kernel, acl_cl_product *product);
/* The strides of the node's weights, as an int4. */
void acl_cl_pass_weight_strides(acl_cl_launch *launch, const acl_conv_params *params);

bool acl_cl_product_can_be_tiled(const acl_cl_product *product);
/* Whether a tiled product leaves partial sums for a second launch to finish. */
bool acl_cl_product_is_reduced(const acl_cl_product *product, acl_cl_conv_tiling tiling);
void acl_cl_add_product(acl_cl_launch_plan *recipe, const acl_cl_product *product);

/* The node's own product, without its packed weights. */
acl_cl_product acl_cl_conv_product(const acl_node *node);

bool acl_cl_winograd_suits(const acl_conv_params *params);
/* The product between the transforms of F(tile, 3), without its buffers. */
acl_cl_product acl_cl_winograd_product(const acl_conv_params *params, int tile);
void acl_cl_compose_winograd(acl_cl_launch_plan *recipe, const acl_node *node);

/* ---- Choosing ---- */

/* The elements that a product reads and writes, with their padding. */
double acl_cl_product_inputs(const acl_cl_product *product);
double acl_cl_product_weights(const acl_cl_product *product, acl_cl_conv_tiling tiling);
double acl_cl_product_results(const acl_cl_product *product);

typedef struct acl_cl_conv_cost {
    int launches;
    double device_seconds;
} acl_cl_conv_cost;

/* These add to a cost: a launch that only moves data, and the launches of a product whose inner
 * loop reaches `efficiency` of the device's peak. */
void acl_cl_cost_pass(acl_cl_conv_cost *cost, const acl_gpu *gpu, double bytes);
void acl_cl_cost_product(acl_cl_conv_cost *cost, const acl_gpu *gpu, const acl_cl_product *product,
                         acl_cl_conv_tiling tiling, double efficiency);
double acl_cl_conv_seconds(acl_cl_conv_cost cost, const acl_gpu *gpu);

/* The configurations worth trying, the cheapest first. */
void acl_cl_propose_conv(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals);

#endif
