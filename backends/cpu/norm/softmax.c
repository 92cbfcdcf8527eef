/* Softmax: along the vectors if its axis is the last, and otherwise across them. */

#include "ops/nn/norm.h"

#include "backends/cpu/algorithms.h"

/* A strip of columns is a cache line wide. The work is for each element. */
enum { STRIP = 16, WORK = 8 };

/* Rows that are too short to fill vectors are turned into columns, so many at a time. */
enum { LONGEST_SHORT_ROW = 8, TURNED_ROWS = 128 };

typedef struct softmax_plan {
    const acl_cpu_kernels *kernels;
    size_t outer, extent, inner;
} softmax_plan;

static void normalise_strips(const acl_cpu_call *call, acl_range items)
{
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

static void normalise_short_rows(const acl_cpu_call *call, acl_range blocks)
{
    const softmax_plan *plan = call->state;
    _Alignas(ACL_ALIGNMENT) float turned[2][LONGEST_SHORT_ROW * TURNED_ROWS];
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        const size_t start = block * TURNED_ROWS * plan->extent;
        const size_t count = ACL_MIN(TURNED_ROWS, plan->outer - block * TURNED_ROWS);
        const float *x = (const float *)call->data->inputs[0] + start;
        for (size_t line = 0; line < count; line++)
            for (size_t i = 0; i < plan->extent; i++)
                turned[0][i * TURNED_ROWS + line] = *x++;
        for (size_t line = 0; line < count; line += STRIP)
            plan->kernels->softmax_columns(turned[0] + line, turned[1] + line, plan->extent,
                                           ACL_MIN(STRIP, count - line), TURNED_ROWS);
        plan->kernels->transpose(turned[1], TURNED_ROWS, (float *)call->data->outputs[0] + start,
                                 plan->extent, plan->extent, count);
    }
}

acl_kernel acl_cpu_softmax(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const acl_softmax_params *params = node->params;
    softmax_plan *plan = ACL_NEW(context->arena, softmax_plan);
    *plan = (softmax_plan){kernels, (size_t)params->outer, (size_t)params->extent,
                           (size_t)params->inner};
    if (plan->inner == 1 && plan->extent <= LONGEST_SHORT_ROW)
        return acl_cpu_loop_kernel(context, "softmax of short rows",
                                   (acl_cpu_loop){normalise_short_rows, plan,
                                                  acl_pieces(plan->outer, TURNED_ROWS),
                                                  WORK * (double)(plan->extent * TURNED_ROWS)});
    return acl_cpu_loop_kernel(
        context, plan->inner == 1 ? "softmax of rows" : "softmax of columns",
        (acl_cpu_loop){normalise_strips, plan, plan->outer * acl_pieces(plan->inner, STRIP),
                       WORK * (double)(plan->extent * ACL_MIN(plan->inner, STRIP))});
}
