/* Winograd's convolution for 3 by 3 windows: a tile of m by m outputs takes (m + 2) squared
 * products for each channel and filter, in place of 9 m squared.
 *
 * A block of tiles is transformed into points. For each slab of filters, each point is then a
 * matrix product, [tiles][channels] by [channels][slab], whose sums are transformed into outputs.
 */

#ifndef ACL_CPU_WINOGRAD_H
#define ACL_CPU_WINOGRAD_H

#include "backends/cpu/conv.h"

/* Filters in a slab: a multiple of every panel's columns. */
enum { ACL_WINOGRAD_SLAB = 64 };

typedef struct acl_winograd_plan {
    const acl_cpu_kernels *kernels;
    const acl_winograd_kernels *transforms;
    const acl_conv_params *params;
    acl_cpu_taps tiling; /* a window whose output pixels are the tiles */
    size_t m, points, tiles, channels, filters, slabs;
    const float *packed; /* [slabs][points][panels][channels][panel's columns] */

    /* Each thread takes blocks of its own through all three stages, slab by slab, in its cache. If
     * there are too few tiles for that, all the threads share each stage of a single block. */
    size_t blocks;
    bool shares_stages;

    /* The scratch of one block: inputs are [points][tiles][channels, padded], and sums are
     * [slabs held][points][tiles][slab]. */
    size_t block_bytes, inputs_at, sums_at, rows_at;
    size_t input_stride, sum_stride; /* from point to point */
} acl_winograd_plan;

/* The filters of a slab, padded to whole vectors. */
static inline size_t acl_winograd_width(const acl_winograd_plan *plan, size_t slab)
{
    const size_t left = plan->filters - slab * ACL_WINOGRAD_SLAB;
    return acl_padded(plan->kernels, ACL_MIN(left, ACL_WINOGRAD_SLAB));
}

/* Where the weights of one of a slab's points start. */
static inline size_t acl_winograd_offset(const acl_winograd_plan *plan, size_t slab, size_t point)
{
    return (slab * ACL_WINOGRAD_SLAB * plan->points + point * acl_winograd_width(plan, slab)) *
           plan->channels;
}

void acl_winograd_run(const void *state, const acl_data *data, acl_pool *pool);

#endif
