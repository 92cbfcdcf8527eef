/* Lists a convolution's configurations, and ranks them by a model of the time that they take. */

#include <math.h>
#include <stdlib.h>

#include "backends/opencl/conv.h"

/* A tiling, and the share of the device's peak that its inner loop reaches. */
typedef struct rated_tiling {
    acl_cl_conv_tiling tiling;
    double efficiency;
} rated_tiling;

static const rated_tiling direct_shapes[] = {
    {{4, 4, 0, 4, 1, 1, 1}, 0.25},
    {{4, 8, 0, 8, 1, 1, 1}, 0.28},
    {{8, 4, 0, 4, 1, 1, 1}, 0.27},
    {{2, 4, 0, 4, 1, 1, 1}, 0.17},
};

static const rated_tiling tiled_shapes[] = {
    {{8, 8, 128, 128, 16, 1}, 0.72}, {{8, 8, 128, 64, 16, 1}, 0.68}, {{8, 8, 64, 128, 16, 1}, 0.7},
    {{8, 8, 64, 64, 8, 1}, 0.65},    {{8, 4, 64, 64, 16, 1}, 0.62},  {{8, 4, 128, 32, 16, 1}, 0.58},
    {{8, 4, 128, 32, 8, 1}, 0.55},   {{4, 4, 32, 64, 16, 1}, 0.52},  {{4, 4, 32, 32, 32, 1}, 0.5},
    {{4, 4, 128, 16, 16, 1}, 0.42},  {{8, 8, 64, 64, 16, 1}, 0.62},  {{8, 4, 64, 32, 32, 2}, 0.5},
    {{4, 4, 32, 64, 32, 2}, 0.45},   {{4, 4, 32, 32, 32, 2}, 0.45},  {{4, 4, 32, 32, 64, 4}, 0.45},
    {{4, 4, 16, 32, 64, 4}, 0.35},   {{4, 4, 16, 16, 64, 8}, 0.3},   {{4, 4, 16, 16, 128, 16}, 0.3},
    {{8, 4, 32, 32, 64, 4}, 0.45},
};

static const int splits[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32};

/* Splitting stops when each compute unit has this many items, or a part this few terms. */
enum { PLENTY_OF_ITEMS = 1024, FEWEST_TERMS = 32 };
/* Configurations that the model finds this many times slower than the best are not proposed. */
#define HOPELESS 4.0

typedef struct candidate {
    const char *configuration;
    double seconds;
    size_t order;
    bool is_last_resort;
} candidate;

typedef struct ranking {
    acl_arena *arena;
    const acl_gpu *gpu;
    bool packs_each_run;
    ACL_LIST(candidate) candidates;
} ranking;

static double result_count(const acl_cl_product *product)
{
    return (double)acl_cl_product_rows(product) * (double)product->groups *
           (double)acl_round_up(product->filters, 4);
}

static double input_count(const acl_cl_product *product)
{
    const acl_window *window = &product->window;
    const int64_t pixels =
        ACL_MIN(acl_window_inputs(window), acl_window_outputs(window) * acl_window_taps(window));
    return (double)window->batch * (double)pixels * (double)(product->groups * product->channels);
}

static double packed_count(const acl_cl_product *product, acl_cl_conv_tiling tiling)
{
    return (double)acl_cl_packed_terms(product, tiling) * (double)product->groups *
           (double)acl_cl_packed_filters(product, tiling);
}

static double pass_seconds(const acl_gpu *gpu, double bytes)
{
    return 0.4 * gpu->launch_seconds + bytes / gpu->bandwidth;
}

static double product_seconds(const ranking *self, const acl_cl_product *product,
                              rated_tiling shape)
{
    const acl_gpu *gpu = self->gpu;
    const acl_cl_conv_tiling t = shape.tiling;
    const double m = t.m ? t.m : 32 * t.m0, items = m / t.m0 * t.n / t.n0 * t.slices;
    const double tiles = ceil((double)acl_cl_product_rows(product) / m) *
                         (double)(acl_divide_up(product->filters, t.n) * product->groups * t.split);
    const double terms = ceil((double)acl_cl_packed_terms(product, t) / t.k / t.split) * t.k + 32;
    const double each = ceil(tiles / gpu->compute_units);
    const double busy = each * items / (each * items + (t.m ? 100 : 300));
    double seconds =
        each * m * t.n * terms * 2 * gpu->compute_units / (gpu->flops * shape.efficiency * busy);
    const double size = (double)acl_type_size(product->type);
    seconds =
        hypot(seconds, size * (input_count(product) + packed_count(product, t)) / gpu->bandwidth);
    if (acl_cl_product_is_reduced(product, t))
        seconds += pass_seconds(gpu, 4 * result_count(product) * (t.split + 1));
    if (self->packs_each_run)
        seconds += pass_seconds(gpu, 2 * size * packed_count(product, t));
    return seconds;
}

static bool buffers_fit(const acl_cl_product *product, acl_cl_conv_tiling tiling)
{
    const double partial =
        acl_cl_product_is_reduced(product, tiling) ? result_count(product) * tiling.split : 0;
    return packed_count(product, tiling) < ACL_CL_CONV_LIMIT && partial < ACL_CL_CONV_LIMIT / 2.0;
}

static bool tile_fits(const acl_gpu *gpu, acl_cl_conv_tiling t)
{
    const int items = acl_cl_tiling_items(t),
              local_floats = 2 * ((t.m + t.n) * t.k + ACL_MAX(t.k, 32));
    return (size_t)items <= gpu->max_work_group &&
           (size_t)local_floats * sizeof(float) <= gpu->local_bytes;
}

/* Whether every part has terms, and the device has room for more groups. */
static bool split_is_useful(const acl_gpu *gpu, const acl_cl_product *product, acl_cl_conv_tiling t)
{
    const int64_t steps = acl_cl_packed_terms(product, t) / t.k;
    const int64_t steps_in_part = acl_divide_up(steps, t.split);
    const double items = result_count(product) / (t.m0 * t.n0) * t.slices * (t.split - 1);
    return steps_in_part * (t.split - 1) < steps && steps_in_part * t.k >= FEWEST_TERMS &&
           items < (double)gpu->compute_units * PLENTY_OF_ITEMS;
}

static void add(ranking *self, const char *configuration, double seconds, bool is_last_resort)
{
    const candidate added = {configuration, seconds, self->candidates.count, is_last_resort};
    ACL_PUSH(self->arena, self->candidates, added);
}

static void add_direct(ranking *self, const acl_cl_product *product, const char *name,
                       double other_seconds)
{
    for (size_t i = 0; i < ACL_COUNT(direct_shapes); i++) {
        const acl_cl_conv_tiling t = direct_shapes[i].tiling;
        if (!buffers_fit(product, t))
            continue;
        const double seconds = other_seconds + product_seconds(self, product, direct_shapes[i]);
        const char *start = acl_format(self->arena, "%s m0=%d n0=%d", name, t.m0, t.n0);
        acl_cl_proposals sized = {self->arena};
        acl_cl_propose_groups(&sized, self->gpu, start);
        for (size_t k = 0; k < sized.list.count; k++)
            add(self, sized.list.items[k], seconds, i == 0 && other_seconds == 0);
    }
}

static void add_tiled(ranking *self, const acl_cl_product *product, const char *name,
                      double other_seconds)
{
    for (size_t i = 0; i < ACL_COUNT(tiled_shapes) && acl_cl_product_can_be_tiled(product); i++) {
        rated_tiling shape = tiled_shapes[i];
        acl_cl_conv_tiling *t = &shape.tiling;
        for (size_t k = 0; k < ACL_COUNT(splits) && tile_fits(self->gpu, *t); k++) {
            t->split = splits[k];
            if (!buffers_fit(product, *t) || (k > 0 && !split_is_useful(self->gpu, product, *t)))
                continue;
            add(self,
                acl_format(self->arena, "%s m=%d n=%d k=%d m0=%d n0=%d slices=%d split=%d", name,
                           t->m, t->n, t->k, t->m0, t->n0, t->slices, t->split),
                other_seconds + product_seconds(self, product, shape), false);
        }
    }
}

static void add_winograd(ranking *self, const acl_conv_params *params, int tile)
{
    const acl_cl_product product = acl_cl_winograd_product(params, tile);
    const double inputs = input_count(&product), results = result_count(&product);
    if (inputs + results >= ACL_CL_CONV_LIMIT / 2.0)
        return;
    const double share = 1 + (double)(tile * tile) / (double)product.groups;
    const double seconds =
        pass_seconds(self->gpu, 4 * share * inputs) + pass_seconds(self->gpu, 4 * share * results);
    const char *name = acl_format(self->arena, "winograd tile=%d", tile);
    add_direct(self, &product, name, seconds);
    add_tiled(self, &product, name, seconds);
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
    const acl_cl_product product = acl_cl_conv_product(node);
    add_direct(&self, &product, "direct", 0);
    add_tiled(&self, &product, "tiled", 0);
    for (int tile = 2; tile <= 4 && acl_cl_winograd_suits(node->params); tile += 2)
        add_winograd(&self, node->params, tile);

    candidate *candidates = self.candidates.items;
    if (!gpu->local_is_fast)
        for (size_t i = 0; i < self.candidates.count; i++)
            candidates[i].seconds *= acl_cl_option(candidates[i].configuration, "m", 0) ? 4 : 1;
    qsort(candidates, self.candidates.count, sizeof *candidates, by_time);
    for (size_t i = 0; i < self.candidates.count; i++)
        if (!gpu->local_is_fast || candidates[i].is_last_resort ||
            candidates[i].seconds <= HOPELESS * candidates[0].seconds)
            acl_cl_propose(proposals, "%s", candidates[i].configuration);
}
