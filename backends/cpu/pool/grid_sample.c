/* grid_sample. A block of points is turned into the places and weights of their taps once, and
 * those then serve every channel, a few planes at a time. */

#include "ops/image/grid_sample.h"

#include "backends/cpu/algorithms.h"

/* A block has up to BLOCK_TAPS taps. The planes of a slice stay in L2. */
enum { BLOCK_TAPS = 2048, PLANES = 4, SLICE = 32, MOST_NEIGHBOURS = 4 };

typedef struct tap {
    uint32_t place;
    float weight;
} tap;

typedef struct sample_plan {
    const acl_grid_sample_params *params;
    const int64_t *extents;
    size_t taps, block_points, blocks, slices; /* the first for each point, at most */
} sample_plan;

/* Points inside a linear grid take a short cut. */
static inline int neighbours_of(const acl_grid_sample_params *params, float coordinate,
                                int64_t extent, acl_resize_source *found)
{
    const double from_edge = coordinate + 1;
    const double point = params->align_corners ? from_edge * (double)(extent - 1) / 2
                                               : (from_edge * (double)extent - 1) / 2;
    if (params->mode != ACL_INTERPOLATE_LINEAR || !(point >= 0 && point < (double)(extent - 1)))
        return acl_grid_neighbours(params, coordinate, extent, found);
    const int64_t first = (int64_t)point;
    found[0] = (acl_resize_source){first, (double)(first + 1) - point};
    found[1] = (acl_resize_source){first + 1, point - (double)first};
    return 2;
}

/* Returns how many there are: those that are zeros are left out. */
static size_t list_taps(const sample_plan *plan, const float *coordinates, tap *taps)
{
    const int rank = plan->params->spatial_rank;
    size_t count = 1;
    taps[0] = (tap){0, 1};
    for (int axis = 0; axis < rank; axis++) {
        acl_resize_source along[MOST_NEIGHBOURS];
        const int64_t extent = plan->extents[axis];
        const size_t found =
            (size_t)neighbours_of(plan->params, coordinates[rank - 1 - axis], extent, along);
        for (size_t i = count; i-- > 0;) {
            const tap outer = taps[i];
            for (size_t k = 0; k < found; k++)
                taps[i * found + k] = (tap){(uint32_t)(outer.place * extent + along[k].position),
                                            outer.weight * (float)along[k].weight};
        }
        count *= found;
    }
    return count;
}

typedef struct block {
    const sample_plan *plan;
    size_t points;
    const tap *taps;
    const uint16_t *counts;
} block;

TEMPLATE void add_taps(int planes, const float *x, size_t plane, const tap *taps, size_t count,
                       float *sums)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        UNROLLED (int p = 0; p < planes; p++)
            sums[p] += taps[i].weight * (x + p * plane)[taps[i].place];
}

TEMPLATE void sample_planes(int planes, block self, const float *x, float *y)
{
    const size_t inputs = (size_t)self.plan->params->inputs,
                 points = (size_t)self.plan->params->points;
    const size_t stride = self.plan->taps;
    for (size_t point = 0; point < self.points; point++, self.taps += stride) {
        float sums[PLANES] = {0};
        if (self.counts[point] == 4)
            add_taps(planes, x, inputs, self.taps, 4, sums);
        else
            add_taps(planes, x, inputs, self.taps, self.counts[point], sums);
        UNROLLED (int p = 0; p < planes; p++)
            y[p * points + point] = sums[p];
    }
}

/* Items are counted through the images, the slices of channels and the blocks of points. */
static void sample_items(const acl_cpu_call *call, acl_range items)
{
    const sample_plan *plan = call->state;
    const acl_grid_sample_params *params = plan->params;
    const size_t points = (size_t)params->points, channels = (size_t)params->channels;
    const size_t rank = (size_t)params->spatial_rank;
    tap taps[BLOCK_TAPS];
    uint16_t counts[BLOCK_TAPS];
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t first = item % plan->blocks * plan->block_points, slice = item / plan->blocks;
        const size_t image = slice / plan->slices;
        const block self = {plan, ACL_MIN(plan->block_points, points - first), taps, counts};
        const float *grid =
            (const float *)call->data->inputs[ACL_GRID_POINTS] + (image * points + first) * rank;
        for (size_t i = 0; i < self.points; i++)
            counts[i] = (uint16_t)list_taps(plan, grid + i * rank, taps + i * plan->taps);

        const acl_range own = acl_range_part(channels, plan->slices, slice % plan->slices);
        for (size_t channel = own.begin; channel < own.end;) {
            const size_t plane = image * channels + channel;
            const float *x =
                (const float *)call->data->inputs[ACL_GRID_X] + plane * (size_t)params->inputs;
            float *y = (float *)call->data->outputs[0] + plane * points + first;
            const bool has_many = own.end - channel >= PLANES;
            if (has_many)
                sample_planes(PLANES, self, x, y);
            else
                sample_planes(1, self, x, y);
            channel += has_many ? PLANES : 1;
        }
    }
}

acl_kernel acl_cpu_grid_sample(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    (void)kernels;
    const acl_grid_sample_params *params = node->params;
    const int bits =
        params->mode == ACL_INTERPOLATE_CUBIC ? 2 : params->mode == ACL_INTERPOLATE_LINEAR;
    sample_plan *plan = ACL_NEW(context->arena, sample_plan);
    *plan = (sample_plan){params, acl_node_input(node, ACL_GRID_X)->shape + 2,
                          (size_t)1 << bits * params->spatial_rank};
    plan->block_points = BLOCK_TAPS / plan->taps;
    plan->blocks = acl_pieces((size_t)params->points, plan->block_points);
    plan->slices = acl_pieces((size_t)params->channels, SLICE);
    const double work = (double)ACL_MIN((size_t)params->points, plan->block_points) *
                        (double)plan->taps * (8 + (double)params->channels / (double)plan->slices);
    return acl_cpu_loop_kernel(context, "weighted taps",
                               (acl_cpu_loop){sample_items, plan,
                                              (size_t)params->batch * plan->slices * plan->blocks,
                                              work});
}
