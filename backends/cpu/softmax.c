/* Softmax: along the vectors if its axis is the last, and otherwise across them. */

#include "ops/softmax.h"

#include "backends/cpu/algorithms.h"

/* A strip of columns is a cache line wide. The work is for each element. */
enum { STRIP = 16, WORK = 8 };

typedef struct softmax_plan {
    const acl_cpu_kernels *kernels;
    size_t outer, extent, inner;
} softmax_plan;

static void normalise_strips(const void *context, acl_range items, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const softmax_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP);
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t column = item % strips * STRIP;
        const size_t start = item / strips * plan->extent * plan->inner + column;
        const float *x = (const float *)call->data->inputs[0] + start;
        float *y = (float *)call->data->outputs[0] + start;
        if (plan->inner == 1)
            plan->kernels->softmax_row(x, y, plan->extent);
        else
            plan->kernels->softmax_columns(x, y, plan->extent, ACL_MIN(STRIP, plan->inner - column),
                                           plan->inner);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const softmax_plan *plan = state;
    acl_cpu_share(pool, plan->outer * acl_pieces(plan->inner, STRIP),
                  WORK * (double)(plan->extent * ACL_MIN(plan->inner, STRIP)), normalise_strips,
                  &(acl_cpu_call){plan, data});
}

acl_kernel acl_cpu_softmax(const acl_workshop *workshop, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const acl_softmax_params *params = node->params;
    softmax_plan *plan = ACL_NEW(workshop->arena, softmax_plan);
    *plan = (softmax_plan){kernels, (size_t)params->outer, (size_t)params->extent,
                           (size_t)params->inner};
    return (acl_kernel){
        .algorithm = plan->inner == 1 ? "softmax of rows" : "softmax of columns",
        .state = plan,
        .run = run,
    };
}
