/* arg_max and arg_min. The micro-kernel searches down columns, so short rows are transposed for it,
 * and a long row is reshaped into a matrix whose columns each put up a candidate. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/typed_ukernels.h"

enum { STRIP = 16, LONGEST_TRANSPOSED = 256, WORK = 2 };

typedef struct arg_max_plan {
    const acl_cpu_kernels *kernels;
    size_t outer, extent, inner;
    acl_type type;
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

/* Integers. A row's extreme is found in vectors, piece by piece, and then looked for in the piece
 * that won. */
static void search_whole_rows(const acl_cpu_call *call, acl_range rows)
{
    enum { PIECE = 128 };
    const arg_max_plan *plan = call->state;
    const acl_typed_kernels *typed = plan->kernels->typed->of[plan->type];
    const size_t size = acl_type_size(plan->type);
    const bool is_max = plan->sign > 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const char *x = (const char *)call->data->inputs[0] + row * plan->extent * size;
        int64_t best = 0;
        size_t start = 0;
        for (size_t first = 0; first < plan->extent; first += PIECE) {
            acl_wide own = {is_max ? INT64_MIN : INT64_MAX};
            typed->reduce_row(is_max ? ACL_REDUCE_MAX : ACL_REDUCE_MIN, x + first * size,
                              ACL_MIN(PIECE, plan->extent - first), &own);
            const bool wins =
                first == 0 || (own.whole == best ? plan->last_wins : (own.whole > best) == is_max);
            start = wins ? first : start;
            best = wins ? own.whole : best;
        }
        acl_wide piece[PIECE];
        const size_t count = ACL_MIN(PIECE, plan->extent - start);
        typed->widen(x + start * size, piece, count);
        size_t at = plan->last_wins ? count - 1 : 0;
        while (piece[at].whole != best)
            at = plan->last_wins ? at - 1 : at + 1;
        store_winners(call, row, &(int32_t){(int32_t)(start + at)}, 1);
    }
}

static void search_whole_columns(const acl_cpu_call *call, acl_range items)
{
    const arg_max_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP), size = acl_type_size(plan->type);
    const int64_t flip = plan->sign > 0 ? 0 : -1;
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t matrix = item / strips, column = item % strips * STRIP;
        const size_t columns = ACL_MIN(STRIP, plan->inner - column);
        const char *x = (const char *)call->data->inputs[0] +
                        (matrix * plan->extent * plan->inner + column) * size;
        int64_t best[STRIP] = {0};
        int32_t winners[STRIP] = {0};
        for (size_t row = 0; row < plan->extent; row++) {
            acl_wide own[STRIP];
            plan->kernels->typed->of[plan->type]->widen(x + row * plan->inner * size, own, columns);
            for (size_t i = 0; i < columns; i++) {
                const int64_t key = own[i].whole ^ flip;
                const bool wins =
                    (row == 0) | (key > best[i]) | ((key == best[i]) & plan->last_wins);
                best[i] = wins ? key : best[i];
                winners[i] = wins ? (int32_t)row : winners[i];
            }
        }
        store_winners(call, matrix * plan->inner + column, winners, columns);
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
        .type = acl_node_input(node, 0)->type,
        .sign = params->largest ? 1 : -1,
        .last_wins = params->last,
        .narrow = acl_node_output(node, 0)->type == ACL_I32,
    };
    acl_cpu_loop loop = {search_columns, plan, plan->outer * acl_pieces(plan->inner, STRIP),
                         WORK * (double)(plan->extent * ACL_MIN(plan->inner, STRIP))};
    if (plan->type != ACL_F32) {
        loop.task = plan->inner > 1 ? search_whole_columns : search_whole_rows;
        return acl_cpu_loop_kernel(context, "search of integers", loop);
    }
    if (plan->inner > 1)
        return acl_cpu_loop_kernel(context, "search of columns", loop);
    const bool is_long = plan->extent > LONGEST_TRANSPOSED;
    loop.task = is_long ? search_long_rows : search_short_rows;
    return acl_cpu_loop_kernel(context, is_long ? "search of long rows" : "search of short rows",
                               loop);
}
