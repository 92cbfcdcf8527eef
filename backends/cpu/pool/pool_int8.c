/* Pooling and reductions in int8. Extremes are taken as they are stored, and requantised after. */

#include "backends/cpu/algorithms.h"
#include "backends/cpu/int8_ukernels.h"
#include "ops/math/reduce.h"
#include "ops/quant/quantised.h"
#include "ops/quant/table.h"
#include "ops/registry.h"

/* The threads share a reduction's kept channels in slices of this many. */
enum { SLICE = 64 };

static const char too_many[] = "it sums bytes in 32 bits, which would not hold so many";

typedef struct reduction_plan {
    const acl_int8_kernels *kernels;
    const acl_desc *x, *y;
    size_t count; /* of x's elements */
    bool sums;
    uint8_t flip; /* for extremes, the one under which the greatest is wanted */

    const uint8_t *table; /* for extremes; or NULL */

    /* For sums. The multiplier is for a window that counts `counted` taps. */
    acl_coding from, to;
    double counted;
    float multiplier;

    const acl_reduce_params *reduction;
} reduction_plan;

static reduction_plan *plan_reduction(const acl_prepare_context *context,
                                      const acl_cpu_kernels *kernels, const acl_node *node,
                                      bool sums, double counted)
{
    const acl_desc *x = acl_node_input(node, 0), *y = acl_node_output(node, 0);
    reduction_plan *plan = ACL_NEW(context->arena, reduction_plan);
    *plan = (reduction_plan){kernels->int8,       x, y, (size_t)acl_desc_count(x), sums,
                             acl_flip_of(x->type)};
    if (sums) {
        plan->from = acl_coding_of(x);
        plan->to = acl_coding_of(y);
        plan->counted = counted;
        plan->multiplier = acl_mean_multiplier(x, y, counted);
    } else {
        plan->table = acl_recoding_table(context->arena, x, y);
    }
    return plan;
}

static acl_int8_source source_of(const reduction_plan *plan, const acl_data *data)
{
    const uint8_t *x = data->inputs[0];
    return (acl_int8_source){x, x + plan->count, plan->flip};
}

static void reduce_window(const void *state, const acl_data *data, const acl_pool_place *window)
{
    const reduction_plan *plan = state;
    uint8_t *y = acl_cpu_at(data->outputs[0], window->to);
    if (plan->sums) {
        const size_t taps = window->extents[0] * window->extents[1] * window->extents[2];
        const float multiplier = window->counted == plan->counted
                                     ? plan->multiplier
                                     : acl_mean_multiplier(plan->x, plan->y, window->counted);
        plan->kernels->window_sum(source_of(plan, data), window,
                                  (int32_t)taps * plan->from.zero_point, multiplier, plan->to, y);
        return;
    }
    plan->kernels->window_max(source_of(plan, data), window, y);
    if (plan->table)
        plan->kernels->look_up(plan->table, y, y, 0, 1, window->channels);
}

static bool averages(const acl_node *node)
{
    return node->op == &acl_op_avg_pool || node->op == &acl_op_global_avg_pool;
}

static acl_kernel prepare_pool(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                               const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const reduction_plan *plan = plan_reduction(context, kernels, node, averages(node),
                                                (double)acl_window_taps(&params->window));
    return acl_cpu_pool_windows(context, node,
                                plan->sums ? "box mean of bytes" : "box maximum of bytes",
                                reduce_window, plan);
}

static const char *refuse_pool(const acl_node *node)
{
    const acl_pool_params *params = node->params;
    if (acl_node_output(node, ACL_POOL_INDICES))
        return "it does not give the indices of the maxima";
    if (averages(node) && acl_window_taps(&params->window) > ACL_MOST_SUMMED)
        return too_many;
    return acl_cpu_unless_int8(node);
}

const acl_cpu_quantised acl_cpu_int8_pool = {refuse_pool, prepare_pool, .takes_plain_bytes = true};

/* Whether the operand's last axis of more than one element is reduced. */
static bool reduces_rows(const acl_reduce_params *params)
{
    return params->reduced.rank > 0 && params->reduced.strides[params->reduced.rank - 1] == 1;
}

static size_t last_extent(const acl_reduce_axes *axes)
{
    return axes->rank > 0 ? (size_t)axes->shape[axes->rank - 1] : 1;
}

/* The items are the results' rows, and within each the slices. */
static void reduce_columns(const acl_cpu_call *call, acl_range items)
{
    const reduction_plan *plan = call->state;
    const acl_reduce_axes *kept = &plan->reduction->kept, *reduced = &plan->reduction->reduced;
    const size_t channels = last_extent(kept), slices = acl_pieces(channels, SLICE);
    acl_pool_place window = {.extents = {1, 1, 1}, .counted = plan->counted};
    for (int i = 0; i < reduced->rank; i++) {
        window.extents[3 - reduced->rank + i] = (size_t)reduced->shape[i];
        window.strides[3 - reduced->rank + i] = (size_t)reduced->strides[i];
    }
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t channel = item % slices * SLICE;
        window.to = item / slices * channels + channel;
        window.from = (size_t)acl_reduce_offset(kept, (int64_t)window.to);
        window.channels = ACL_MIN(SLICE, channels - channel);
        reduce_window(plan, call->data, &window);
    }
}

/* One result, from rows that start at `source`. */
static uint8_t reduce_one(const reduction_plan *plan, acl_int8_source source)
{
    const acl_reduce_axes *reduced = &plan->reduction->reduced;
    const size_t length = last_extent(reduced);
    int32_t sum = -(int32_t)(plan->sums ? reduced->count : 0) * plan->from.zero_point;
    uint8_t greatest = 0;
    for (int64_t first = 0; first < reduced->count; first += (int64_t)length) {
        acl_int8_source row = {source.x + acl_reduce_offset(reduced, first), source.end,
                               source.flip};
        if (plan->sums) {
            sum += plan->kernels->row_sum(row, length);
        } else {
            int32_t winner;
            row.flip ^= UINT8_MAX;
            plan->kernels->least_in_rows(row, 1, length, false, &winner);
            greatest = ACL_MAX(greatest, (uint8_t)(row.x[winner] ^ source.flip));
        }
    }
    if (!plan->sums)
        return plan->table ? plan->table[greatest ^ source.flip] : greatest ^ source.flip;
    const acl_rounding rounding = {plan->to.zero_point, 0, UINT8_MAX};
    return (uint8_t)(acl_round_steps(rounding, (float)sum * plan->multiplier) ^ plan->to.flip);
}

static void reduce_rows(const acl_cpu_call *call, acl_range results)
{
    const reduction_plan *plan = call->state;
    for (size_t i = results.begin; i < results.end; i++) {
        acl_int8_source source = source_of(plan, call->data);
        source.x += acl_reduce_offset(&plan->reduction->kept, (int64_t)i);
        ((uint8_t *)call->data->outputs[0])[i] = reduce_one(plan, source);
    }
}

static acl_kernel prepare_reduction(const acl_prepare_context *context,
                                    const acl_cpu_kernels *kernels, const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const bool is_mean = params->kind == ACL_REDUCE_MEAN;
    reduction_plan *plan =
        plan_reduction(context, kernels, node, is_mean || params->kind == ACL_REDUCE_SUM,
                       is_mean ? (double)params->reduced.count : 1);
    plan->reduction = params;
    if (params->kind == ACL_REDUCE_MIN)
        plan->flip ^= UINT8_MAX;
    const size_t results = (size_t)params->kept.count, channels = last_extent(&params->kept);
    const bool by_rows = reduces_rows(params);
    const size_t items = by_rows ? results : results / channels * acl_pieces(channels, SLICE);
    return acl_cpu_loop_kernel(context, by_rows ? "rows of bytes" : "columns of bytes",
                               (acl_cpu_loop){by_rows ? reduce_rows : reduce_columns, plan, items,
                                              (double)plan->count / (double)items});
}

static const char *refuse_reduction(const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    if (params->reduced.count == 0)
        return "it has nothing to reduce";
    if (params->reduced.count > ACL_MOST_SUMMED)
        return too_many;
    if (!reduces_rows(params) && params->reduced.rank > 3)
        return "it reduces bytes over at most three axes that are apart";
    return acl_cpu_unless_int8(node);
}

const acl_cpu_quantised acl_cpu_int8_reduction = {refuse_reduction, prepare_reduction};
