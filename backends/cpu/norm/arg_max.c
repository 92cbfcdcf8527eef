/* arg_max and arg_min. The micro-kernel searches down columns, so short rows are transposed for it,
 * and a long row is reshaped into a matrix whose columns each put up a candidate. */

#include "backends/cpu/algorithms.h"
#include "ops/math/reduce.h"

enum { STRIP = 16, LONGEST_TRANSPOSED = 256, WORK = 2 };

typedef struct arg_max_plan {
    const acl_cpu_kernels *kernels;
    size_t outer, extent, inner;
    float sign;
    bool last_wins, narrow;
} arg_max_plan;

static void store_winners(const acl_cpu_call *call, size_t first, const int32_t *winners,
                          size_t count)
{
    const arg_max_plan *plan = call->state;
    for (size_t i = 0; i < count; i++) {
        if (plan->narrow)
            ((int32_t *)call->data->outputs[0])[first + i] = winners[i];
        else
            ((int64_t *)call->data->outputs[0])[first + i] = winners[i];
    }
}

static void search(const arg_max_plan *plan, acl_strip strip, int32_t *winners)
{
    plan->kernels->statistics.find_peaks(&strip, plan->sign, plan->last_wins, winners);
}

static void search_columns(const acl_cpu_call *call, acl_range items)
{
    const arg_max_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP);
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t matrix = item / strips, column = item % strips * STRIP;
        const size_t columns = ACL_MIN(STRIP, plan->inner - column);
        const float *x = (const float *)call->data->inputs[0] + matrix * plan->extent * plan->inner;
        int32_t winners[STRIP];
        search(plan, (acl_strip){x + column, plan->extent, columns, plan->inner}, winners);
        store_winners(call, matrix * plan->inner + column, winners, columns);
    }
}

static void search_short_rows(const acl_cpu_call *call, acl_range items)
{
    const arg_max_plan *plan = call->state;
    for (size_t row = items.begin; row < items.end; row += STRIP) {
        const size_t rows = ACL_MIN(STRIP, items.end - row);
        const float *x = (const float *)call->data->inputs[0] + row * plan->extent;
        float turned[LONGEST_TRANSPOSED * STRIP];
        int32_t winners[STRIP];
        plan->kernels->transpose(x, plan->extent, turned, STRIP, rows, plan->extent);
        search(plan, (acl_strip){turned, plan->extent, rows, STRIP}, winners);
        store_winners(call, row, winners, rows);
    }
}

/* Of two positions in a row. */
static size_t better(const arg_max_plan *plan, const float *x, size_t a, size_t b)
{
    if (!isnan(x[a]) != !isnan(x[b]))
        return isnan(x[a]) ? a : b;
    if (x[a] < x[b] || x[a] > x[b])
        return (x[a] > x[b]) == (plan->sign > 0) ? a : b;
    return plan->last_wins ? ACL_MAX(a, b) : ACL_MIN(a, b);
}

static void search_long_rows(const acl_cpu_call *call, acl_range items)
{
    const arg_max_plan *plan = call->state;
    for (size_t row = items.begin; row < items.end; row++) {
        const float *x = (const float *)call->data->inputs[0] + row * plan->extent;
        int32_t candidates[STRIP];
        search(plan, (acl_strip){x, plan->extent / STRIP, STRIP, STRIP}, candidates);
        size_t best = 0;
        for (size_t column = 0; column < STRIP; column++)
            best = better(plan, x, best, (size_t)candidates[column] * STRIP + column);
        for (size_t rest = plan->extent / STRIP * STRIP; rest < plan->extent; rest++)
            best = better(plan, x, best, rest);
        store_winners(call, row, &(int32_t){(int32_t)best}, 1);
    }
}

acl_kernel acl_cpu_arg_max(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                           const acl_node *node)
{
    const acl_arg_max_params *params = node->params;
    arg_max_plan *plan = ACL_NEW(context->arena, arg_max_plan);
    *plan = (arg_max_plan){
        .kernels = kernels,
        .outer = (size_t)params->lines.outer,
        .extent = (size_t)params->lines.extent,
        .inner = (size_t)params->lines.inner,
        .sign = params->largest ? 1 : -1,
        .last_wins = params->last,
        .narrow = acl_node_output(node, 0)->type == ACL_I32,
    };
    acl_cpu_loop loop = {search_columns, plan, plan->outer * acl_pieces(plan->inner, STRIP),
                         WORK * (double)(plan->extent * ACL_MIN(plan->inner, STRIP))};
    if (plan->inner > 1)
        return acl_cpu_loop_kernel(context, "search of columns", loop);
    const bool is_long = plan->extent > LONGEST_TRANSPOSED;
    loop.task = is_long ? search_long_rows : search_short_rows;
    return acl_cpu_loop_kernel(context, is_long ? "search of long rows" : "search of short rows",
                               loop);
}
