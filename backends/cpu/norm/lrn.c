/* Local response normalisation. The results first hold the sums of squares, and then the factors.
 */

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "ops/nn/norm.h"

enum { STRIP = 1024, WORK = 16 };

typedef struct lrn_plan {
    const acl_cpu_kernels *kernels;
    const acl_lrn_params *params;
    size_t outer, channels, inner, before, after;
    size_t thread_bytes; /* channels-last: a pixel between zeros */
} lrn_plan;

/* Each column of `windows` is what surrounds an element of x. */
static void damp(const lrn_plan *plan, const acl_strip *windows, const float *x, float *y)
{
    const acl_statistics_kernels *statistics = &plan->kernels->statistics;
    const acl_rescaling base = {0, (float)plan->params->scale, (float)plan->params->bias};
    const size_t count = windows->columns;
    memset(y, 0, count * sizeof(float));
    statistics->reduce_columns(ACL_REDUCTION_SUM_SQUARES, windows, NULL, y);
    statistics->rescale_row(y, y, count, base, NULL, NULL);
    plan->kernels->power(y, (float)-plan->params->beta, y, count);
    statistics->rescale_row(y, y, count, (acl_rescaling){0, 1, 0}, x, NULL);
}

static void damp_pixels(const acl_cpu_call *call, acl_range pixels)
{
    const lrn_plan *plan = call->state;
    float *padded = call->scratch;
    const acl_strip windows = {padded, plan->before + 1 + plan->after, plan->channels, 1};
    memset(padded, 0, plan->thread_bytes);
    for (size_t pixel = pixels.begin; pixel < pixels.end; pixel++) {
        const float *x = (const float *)call->data->inputs[0] + pixel * plan->channels;
        memcpy(padded + plan->before, x, plan->channels * sizeof(float));
        damp(plan, &windows, x, (float *)call->data->outputs[0] + pixel * plan->channels);
    }
}

static void damp_planes(const acl_cpu_call *call, acl_range planes)
{
    const lrn_plan *plan = call->state;
    for (size_t plane = planes.begin; plane < planes.end; plane++) {
        const size_t channel = plane % plan->channels, before = ACL_MIN(plan->before, channel);
        const size_t rows = before + ACL_MIN(plan->after + 1, plan->channels - channel);
        const float *x = (const float *)call->data->inputs[0] + plane * plan->inner;
        float *y = (float *)call->data->outputs[0] + plane * plan->inner;
        for (size_t i = 0; i < plan->inner; i += STRIP) {
            const acl_strip windows = {x + i - before * plan->inner, rows,
                                       ACL_MIN(STRIP, plan->inner - i), plan->inner};
            damp(plan, &windows, x + i, y + i);
        }
    }
}

acl_kernel acl_cpu_lrn(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                       const acl_node *node)
{
    const acl_lrn_params *params = node->params;
    lrn_plan *plan = ACL_NEW(context->arena, lrn_plan);
    *plan = (lrn_plan){
        .kernels = kernels,
        .params = params,
        .outer = (size_t)params->lines.outer,
        .channels = (size_t)params->lines.extent,
        .inner = (size_t)params->lines.inner,
        .before = (size_t)params->before,
        .after = (size_t)params->after,
    };
    if (plan->inner > 1)
        return acl_cpu_loop_kernel(context, "windows of planes",
                                   (acl_cpu_loop){damp_planes, plan, plan->outer * plan->channels,
                                                  WORK * (double)plan->inner});
    acl_cpu_reserve(&plan->thread_bytes, plan->before + plan->channels + plan->after,
                    sizeof(float));
    return acl_cpu_loop_kernel(context, "windows of pixels",
                               (acl_cpu_loop){damp_pixels, plan, plan->outer,
                                              WORK * (double)plan->channels, plan->thread_bytes});
}
