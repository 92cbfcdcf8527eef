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
    statistics->fold_columns(ACL_FOLD_SQUARES, windows, NULL, y);
    statistics->rescale_row(y, y, count, base, NULL, NULL);
    plan->kernels->power(y, (float)-plan->params->beta, y, count);
    statistics->rescale_row(y, y, count, (acl_rescaling){0, 1, 0}, x, NULL);
}

static void damp_pixels(const void *context, acl_range pixels, int thread)
{
    const acl_cpu_call *call = context;
    const lrn_plan *plan = call->state;
    float *padded = acl_cpu_at(call->data->scratch, (size_t)thread * plan->thread_bytes);
    const acl_strip windows = {padded, plan->before + 1 + plan->after, plan->channels, 1};
    memset(padded, 0, plan->thread_bytes);
    for (size_t pixel = pixels.begin; pixel < pixels.end; pixel++) {
        const float *x = (const float *)call->data->inputs[0] + pixel * plan->channels;
        memcpy(padded + plan->before, x, plan->channels * sizeof(float));
        damp(plan, &windows, x, (float *)call->data->outputs[0] + pixel * plan->channels);
    }
}

static void damp_planes(const void *context, acl_range planes, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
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

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const lrn_plan *plan = state;
    const acl_cpu_call call = {plan, data};
    if (plan->inner == 1)
        acl_cpu_share(pool, plan->outer, WORK * (double)plan->channels, damp_pixels, &call);
    else
        acl_cpu_share(pool, plan->outer * plan->channels, WORK * (double)plan->inner, damp_planes,
                      &call);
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
    acl_kernel kernel = {.algorithm = "windows of planes", .state = plan, .run = run};
    if (plan->inner == 1) {
        kernel.algorithm = "windows of pixels";
        acl_cpu_reserve(&plan->thread_bytes, plan->before + plan->channels + plan->after,
                        sizeof(float));
        acl_cpu_reserve(&kernel.scratch_bytes, (size_t)context->target->threads,
                        plan->thread_bytes);
    }
    return kernel;
}
