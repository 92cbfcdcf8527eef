/* Lists a convolution's configurations, in the order of their modelled cost. */

#include <stdlib.h>

#include "backends/opencl/conv/conv.h"

/* A tiling, and the share of the device's peak that its inner loop reaches. */
typedef struct rated_tiling {
    acl_cl_conv_tiling tiling;
    double efficiency;
} rated_tiling;

/* These fit any device, so they are always proposed. */
static const rated_tiling direct_tilings[] = {
    {{.m0 = 4, .n0 = 4, .n = 4, .k = 1, .slices = 1, .split = 1}, 0.29},
    {{.m0 = 2, .n0 = 4, .n = 4, .k = 1, .slices = 1, .split = 1}, 0.27},
    {{.m0 = 4, .n0 = 8, .n = 8, .k = 1, .slices = 1, .split = 1}, 0.26},
};

/* The kernel needs powers of two, no more items than m k / 4, and (slices - 1) n at most 2 k. */
static const rated_tiling local_tilings[] = {
    {{.m0 = 8, .n0 = 8, .m = 128, .n = 128, .k = 16, .slices = 1}, 0.63},
    {{.m0 = 8, .n0 = 8, .m = 64, .n = 128, .k = 16, .slices = 1}, 0.72},
    {{.m0 = 8, .n0 = 8, .m = 64, .n = 64, .k = 16, .slices = 1}, 0.667},
    {{.m0 = 8, .n0 = 4, .m = 64, .n = 64, .k = 16, .slices = 1}, 0.646},
    {{.m0 = 8, .n0 = 4, .m = 128, .n = 32, .k = 16, .slices = 1}, 0.605},
    {{.m0 = 8, .n0 = 4, .m = 128, .n = 32, .k = 8, .slices = 1}, 0.52},
    {{.m0 = 8, .n0 = 4, .m = 64, .n = 32, .k = 32, .slices = 2}, 0.6},
    {{.m0 = 8, .n0 = 4, .m = 32, .n = 32, .k = 64, .slices = 4}, 0.524},
    {{.m0 = 4, .n0 = 4, .m = 32, .n = 64, .k = 16, .slices = 1}, 0.557},
    {{.m0 = 4, .n0 = 4, .m = 128, .n = 16, .k = 16, .slices = 1}, 0.44},
    {{.m0 = 4, .n0 = 4, .m = 32, .n = 32, .k = 32, .slices = 2}, 0.524},
    {{.m0 = 4, .n0 = 4, .m = 16, .n = 32, .k = 64, .slices = 4}, 0.443},
    {{.m0 = 4, .n0 = 4, .m = 16, .n = 16, .k = 128, .slices = 16}, 0.3},
};

static const int splits[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32};

/* Splitting stops when each compute unit has this many items, or a part this few terms. */
enum { PLENTY_OF_ITEMS = 1024, FEWEST_TERMS = 32 };

/* On a device like the modelled one, what is this many times slower than the best is left out. */
#define HOPELESS 3.5

typedef struct candidate {
    const char *configuration;
    double seconds;
    size_t order;
} candidate;

typedef struct ranking {
    acl_arena *arena;
    const acl_gpu *gpu;
    bool packs_each_run;
    ACL_LIST(candidate) candidates;
} ranking;

/* An algorithm: its product, and what it costs besides. */
typedef struct method {
    const char *direct_name, *tiled_name;
    acl_cl_product product;
    acl_cl_conv_cost transforms;
} method;

static bool is_desktop(const acl_gpu *gpu)
{
    return gpu->local_is_fast &&
           (gpu->vendor == ACL_VENDOR_NVIDIA || gpu->vendor == ACL_VENDOR_AMD);
}

/* Other GPUs have too few registers for 8 by 8 sums, and some no local memory of their own. */
static double efficiency_on(const acl_gpu *gpu, rated_tiling rated)
{
    if (rated.tiling.m && !gpu->local_is_fast)
        return rated.efficiency / 8;
    const bool spills = rated.tiling.m0 * rated.tiling.n0 > 32 && !is_desktop(gpu);
    return spills ? rated.efficiency / 2 : rated.efficiency;
}

static void add(ranking *self, const method *way, rated_tiling rated, const char *configuration)
{
    const acl_cl_product *product = &way->product;
    const double weights = acl_cl_product_weights(product, rated.tiling);
    const double partial_sums = acl_cl_product_is_reduced(product, rated.tiling)
                                    ? acl_cl_product_results(product) * rated.tiling.split
                                    : 0;
    if (weights >= ACL_CL_CONV_LIMIT || 2 * partial_sums >= ACL_CL_CONV_LIMIT)
        return;
    acl_cl_conv_cost cost = way->transforms;
    if (self->packs_each_run)
        acl_cl_cost_pass(&cost, self->gpu, 2 * weights * (double)acl_type_size(product->type));
    acl_cl_cost_product(&cost, self->gpu, product, rated.tiling, efficiency_on(self->gpu, rated));
    const candidate added = {configuration, acl_cl_conv_seconds(cost, self->gpu),
                             self->candidates.count};
    ACL_PUSH(self->arena, self->candidates, added);
}

static void add_direct(ranking *self, const method *way, rated_tiling rated)
{
    const acl_phrase name =
        acl_phrase_of("%s m0=%d n0=%d", way->direct_name, rated.tiling.m0, rated.tiling.n0);
    acl_cl_proposals sized = {self->arena};
    acl_cl_propose_groups(&sized, self->gpu, name.text);
    for (size_t i = 0; i < sized.list.count; i++)
        add(self, way, rated, sized.list.items[i]);
}

/* Whether every part has terms, and the device has room for more groups. */
static bool split_is_useful(const acl_gpu *gpu, const acl_cl_product *product, acl_cl_conv_tiling t)
{
    const int64_t steps = acl_cl_packed_terms(product, t) / t.k;
    const int64_t steps_in_part = acl_divide_up(steps, t.split);
    const double items = acl_cl_product_results(product) / (t.m0 * t.n0) * t.slices * (t.split - 1);
    return steps_in_part * (t.split - 1) < steps && steps_in_part * t.k >= FEWEST_TERMS &&
           items < (double)gpu->compute_units * PLENTY_OF_ITEMS;
}

static void add_tiled(ranking *self, const method *way, rated_tiling rated)
{
    acl_cl_conv_tiling *t = &rated.tiling;
    if (!acl_cl_product_can_be_tiled(&way->product) ||
        (size_t)acl_cl_tiling_items(*t) > self->gpu->max_work_group ||
        acl_cl_tiling_local_bytes(*t) > self->gpu->local_bytes)
        return;
    for (size_t i = 0; i < ACL_COUNT(splits); i++) {
        t->split = splits[i];
        if (t->split == 1 || split_is_useful(self->gpu, &way->product, *t))
            add(self, way, rated,
                acl_format(self->arena, "%s m=%d n=%d k=%d m0=%d n0=%d slices=%d split=%d",
                           way->tiled_name, t->m, t->n, t->k, t->m0, t->n0, t->slices, t->split));
    }
}

static void add_method(ranking *self, const method *way)
{
    for (size_t i = 0; i < ACL_COUNT(direct_tilings); i++)
        add_direct(self, way, direct_tilings[i]);
    for (size_t i = 0; i < ACL_COUNT(local_tilings); i++)
        add_tiled(self, way, local_tilings[i]);
}

static void add_winograd(ranking *self, const acl_conv_params *params, int tile)
{
    const acl_phrase name = acl_phrase_of("winograd tile=%d", tile);
    method way = {name.text, name.text, acl_cl_winograd_product(params, tile)};
    const double inputs = acl_cl_product_inputs(&way.product);
    const double results = acl_cl_product_results(&way.product);
    if (2 * (inputs + results) >= ACL_CL_CONV_LIMIT)
        return;
    const double bytes_a_point = sizeof(float) * (1 + tile * tile / (double)way.product.groups);
    acl_cl_cost_pass(&way.transforms, self->gpu, inputs * bytes_a_point);
    acl_cl_cost_pass(&way.transforms, self->gpu, results * bytes_a_point);
    add_method(self, &way);
}

static int by_time(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void acl_cl_propose_conv(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    ranking self = {proposals->arena, gpu,
                    !acl_value_is_constant(acl_node_value(node, ACL_CONV_WEIGHT))};
    add_method(&self, &(method){"direct", "tiled", acl_cl_conv_product(node)});
    for (int tile = 2; tile <= 4 && acl_cl_winograd_suits(node->params); tile += 2)
        add_winograd(&self, node->params, tile);

    candidate *candidates = self.candidates.items;
    if (self.candidates.count > 1)
        qsort(candidates, self.candidates.count, sizeof *candidates, by_time);
    for (size_t i = 0; i < self.candidates.count; i++) {
        const candidate *next = &candidates[i];
        if (!is_desktop(gpu) || next->seconds <= HOPELESS * candidates[0].seconds ||
            acl_cl_is_named(next->configuration, "direct"))
            acl_cl_propose(proposals, "%s", next->configuration);
    }
}
