/* top_k. The k-th best so far is a bar, and a vector comparison finds the few elements that pass
 * it. Those gather until they are as many again, and are then sorted in. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/movement/cells.h"
#include "backends/cpu/typed_ukernels.h"
#include "ops/common/movement.h"
#include "ops/common/sort.h"

/* The elements that meet one bar at a time. Up to FEW are kept in order as they come. */
enum { LEAST_STRETCH = 32, MOST_STRETCH = 512, FEW = 24 };

typedef struct top_plan {
    const acl_typed_kernels *kernels;
    acl_top_k_params params;
    acl_type type;
    size_t size, k, room;
    size_t line_at; /* in a thread's scratch, after the candidates and as many spare */
    bool gives_indices;
} top_plan;

typedef struct search {
    const top_plan *plan;
    const char *x;
    acl_keyed *best;
    size_t count;
    acl_keyed bar;
} search;

static acl_keyed keyed(const search *self, size_t position)
{
    const uint64_t key = acl_element_key(self->plan->type, self->x, (int64_t)position);
    return (acl_keyed){self->plan->params.largest ? ~key : key, (int64_t)position};
}

/* The sort is stable, so the first of equals wins. */
static void keep_the_best(search *self)
{
    acl_sort_keyed(self->best, self->best + self->plan->room, self->count);
    self->count = self->plan->k;
    self->bar = self->best[self->count - 1];
}

static void consider(search *self, size_t position)
{
    const acl_keyed item = keyed(self, position);
    if (item.key >= self->bar.key)
        return;
    if (self->plan->k > FEW) {
        self->best[self->count++] = item;
        if (self->count == self->plan->room)
            keep_the_best(self);
        return;
    }
    size_t hole = self->count - 1;
    for (; hole > 0 && self->best[hole - 1].key > item.key; hole--)
        self->best[hole] = self->best[hole - 1];
    self->best[hole] = item;
    self->bar = self->best[self->count - 1];
}

static void find_best(search *self)
{
    const top_plan *plan = self->plan;
    const size_t extent = (size_t)plan->params.lines.extent;
    for (; self->count < (plan->k > FEW ? plan->room : plan->k); self->count++)
        self->best[self->count] = keyed(self, self->count);
    size_t position = self->count;
    keep_the_best(self);

    _Alignas(ACL_ALIGNMENT) uint8_t fails[MOST_STRETCH];
    while (position < extent) {
        const size_t wanted =
            ACL_MIN(acl_pieces(position, LEAST_STRETCH) * LEAST_STRETCH, MOST_STRETCH);
        const size_t count = ACL_MIN(wanted, extent - position);
        /* With a NaN on either side, the keys decide. */
        plan->kernels->with_number(plan->params.largest ? ACL_BINARY_LESS_EQUAL
                                                        : ACL_BINARY_GREATER_EQUAL,
                                   self->x + position * plan->size,
                                   self->x + (size_t)self->bar.index * plan->size, fails, count);
        for (const uint8_t *at = fails; (at = memchr(at, 0, count - (size_t)(at - fails))); at++)
            consider(self, position + (size_t)(at - fails));
        position += count;
    }
    if (self->count > plan->k)
        keep_the_best(self);
}

static void search_lines(const acl_cpu_call *call, acl_range lines)
{
    const top_plan *plan = call->state;
    const acl_lines *all = &plan->params.lines, results = {all->outer, plan->params.k, all->inner};
    const size_t size = plan->size, inner = (size_t)all->inner;
    for (int64_t line = (int64_t)lines.begin; line < (int64_t)lines.end; line++) {
        search self = {plan, call->data->inputs[0], call->scratch};
        self.x += (size_t)acl_line_element(all, line, 0) * size;
        if (inner > 1) {
            char *dense = acl_cpu_at(call->scratch, plan->line_at);
            acl_cpu_move_cells(dense, (ptrdiff_t)size, self.x, (ptrdiff_t)(inner * size), size,
                               (size_t)all->extent);
            self.x = dense;
        }
        find_best(&self);
        size_t to = (size_t)acl_line_element(&results, line, 0);
        for (size_t place = 0; place < plan->k; place++, to += inner) {
            const int64_t index = self.best[place].index;
            acl_move_cell(call->data->outputs[ACL_TOP_K_VALUES], (int64_t)to, self.x, index, size);
            if (plan->gives_indices)
                ((int64_t *)call->data->outputs[ACL_TOP_K_INDICES])[to] = index;
        }
    }
}

acl_kernel acl_cpu_top_k(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const acl_top_k_params *params = node->params;
    const acl_type type = acl_node_input(node, 0)->type;
    const size_t k = (size_t)params->k, extent = (size_t)params->lines.extent;
    top_plan *plan = ACL_NEW(context->arena, top_plan);
    *plan = (top_plan){kernels->typed->of[type],
                       *params,
                       type,
                       acl_type_size(type),
                       k,
                       (size_t)ACL_MIN(2 * params->k, params->lines.extent),
                       .gives_indices = acl_node_output(node, ACL_TOP_K_INDICES) != NULL};
    acl_cpu_loop loop = {search_lines, plan, (size_t)acl_line_count(&params->lines),
                         (double)extent + 200 * (double)k};
    acl_cpu_reserve(&loop.thread_bytes, plan->room, 2 * sizeof(acl_keyed));
    plan->line_at =
        acl_cpu_reserve(&loop.thread_bytes, params->lines.inner > 1 ? extent : 0, plan->size);
    return acl_cpu_loop_kernel(context, "selection", loop);
}
