/* log_softmax and lp_norm: each line is reduced, and then rescaled while it is in the cache. */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "ops/nn/norm.h"

enum { STRIP = 64, WORK = 4 };

typedef struct line_plan {
    const acl_statistics_kernels *kernels;
    acl_reduction reduction; /* exponentials are taken about the line's maximum */
    size_t outer, extent, inner;
    double epsilon; /* the least norm */
} line_plan;

static acl_rescaling rescaling_of(const line_plan *plan, float centre, double total)
{
    if (plan->reduction == ACL_REDUCTION_SUM_EXP)
        return (acl_rescaling){centre, 1, -logf((float)total)};
    double norm = plan->reduction == ACL_REDUCTION_SUM_SQUARES ? sqrt(total) : total;
    if (norm < plan->epsilon)
        norm = plan->epsilon;
    return (acl_rescaling){0, norm == 0 ? 0 : (float)(1 / norm), 0};
}

static void normalise_row(const line_plan *plan, const float *x, float *y)
{
    float centre = 0;
    if (plan->reduction == ACL_REDUCTION_SUM_EXP)
        centre = (float)plan->kernels->reduce_row(ACL_REDUCTION_MAX, x, plan->extent, 0);
    const double total = plan->kernels->reduce_row(plan->reduction, x, plan->extent, centre);
    plan->kernels->rescale_row(x, y, plan->extent, rescaling_of(plan, centre, total), NULL, NULL);
}

static void normalise_columns(const line_plan *plan, const acl_strip *strip, float *y)
{
    float centres[STRIP] = {0}, totals[STRIP] = {0}, scales[STRIP], shifts[STRIP];
    if (plan->reduction == ACL_REDUCTION_SUM_EXP) {
        memcpy(centres, strip->x, strip->columns * sizeof(float));
        plan->kernels->reduce_columns(ACL_REDUCTION_MAX, strip, NULL, centres);
    }
    plan->kernels->reduce_columns(plan->reduction, strip, centres, totals);
    for (size_t i = 0; i < strip->columns; i++) {
        const acl_rescaling by = rescaling_of(plan, centres[i], totals[i]);
        scales[i] = by.scale;
        shifts[i] = by.shift;
    }
    plan->kernels->rescale_columns(strip, y, centres, scales, shifts);
}

static void normalise_strips(const acl_cpu_call *call, acl_range items)
{
    const line_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP);
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t column = item % strips * STRIP, columns = ACL_MIN(STRIP, plan->inner - column);
        const size_t start = item / strips * plan->extent * plan->inner + column;
        const float *x = (const float *)call->data->inputs[0] + start;
        float *y = (float *)call->data->outputs[0] + start;
        if (plan->inner == 1)
            normalise_row(plan, x, y);
        else
            normalise_columns(plan, &(acl_strip){x, plan->extent, columns, plan->inner}, y);
    }
}

static acl_kernel prepare(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          acl_reduction reduction, const acl_lines *lines, double epsilon)
{
    line_plan *plan = ACL_NEW(context->arena, line_plan);
    *plan =
        (line_plan){&kernels->statistics, reduction, (size_t)lines->outer, (size_t)lines->extent,
                    (size_t)lines->inner, epsilon};
    return acl_cpu_loop_kernel(
        context, plan->inner == 1 ? "norm of rows" : "norm of columns",
        (acl_cpu_loop){normalise_strips, plan, plan->outer * acl_pieces(plan->inner, STRIP),
                       WORK * (double)(plan->extent * ACL_MIN(plan->inner, STRIP))});
}

acl_kernel acl_cpu_log_softmax(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    const acl_softmax_params *params = node->params;
    return prepare(context, kernels, ACL_REDUCTION_SUM_EXP, params, 0);
}

acl_kernel acl_cpu_lp_norm(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const acl_lp_norm_params *params = node->params;
    return prepare(context, kernels,
                   params->p == 1 ? ACL_REDUCTION_SUM_ABS : ACL_REDUCTION_SUM_SQUARES,
                   &params->lines, params->epsilon);
}
