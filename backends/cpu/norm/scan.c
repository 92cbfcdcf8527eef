/* cumsum and cumprod, with totals of 64 bits. Lines that lie side by side go together, in strips.
 */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/typed_ukernels.h"

/* Threads that shared a page would prefetch each other's lines. */
enum { STRIP = 1024 };

typedef struct scan_plan {
    const acl_typed_kernels *kernels;
    const acl_scan_params *params;
    size_t size, strips;
    acl_wide identity;
} scan_plan;

static void scan_strips(const acl_cpu_call *call, acl_range items)
{
    const scan_plan *plan = call->state;
    const acl_scan_params *params = plan->params;
    const size_t extent = (size_t)params->lines.extent, inner = (size_t)params->lines.inner;
    _Alignas(ACL_ALIGNMENT) acl_wide totals[STRIP];
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t line = item % plan->strips * STRIP;
        const size_t row = item / plan->strips * extent + (params->reverse ? extent - 1 : 0);
        const size_t start = (row * inner + line) * plan->size;
        const acl_scan_strip strip = {
            .x = (const char *)call->data->inputs[0] + start,
            .y = acl_cpu_at(call->data->outputs[0], start),
            .lines = ACL_MIN(STRIP, inner - line),
            .extent = extent,
            .stride = params->reverse ? -(ptrdiff_t)inner : (ptrdiff_t)inner,
            .multiplies = params->kind == ACL_SCAN_PROD,
            .exclusive = params->exclusive,
            .totals = totals,
        };
        for (size_t i = 0; i < strip.lines; i++)
            totals[i] = plan->identity;
        plan->kernels->scan(&strip);
    }
}

acl_kernel acl_cpu_scan(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                        const acl_node *node)
{
    const acl_scan_params *params = node->params;
    const acl_type type = acl_node_input(node, 0)->type;
    const size_t outer = (size_t)params->lines.outer, inner = (size_t)params->lines.inner;
    const int identity = params->kind == ACL_SCAN_PROD;
    scan_plan *plan = ACL_NEW(context->arena, scan_plan);
    *plan = (scan_plan){kernels->typed->of[type], params, acl_type_size(type),
                        acl_pieces(inner, STRIP)};
    plan->identity = acl_type_is_float(type) ? (acl_wide){.real = identity} : (acl_wide){identity};
    const double work = 4 * (double)params->lines.extent * (double)ACL_MIN(inner, STRIP);
    return acl_cpu_loop_kernel(context, "scan",
                               (acl_cpu_loop){scan_strips, plan, outer * plan->strips, work});
}
