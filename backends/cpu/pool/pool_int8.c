/* Pools and reductions of bytes. Extremes are taken as they are stored, and requantised after. */

#include "backends/cpu/int8_operators.h"
#include "backends/cpu/int8_ukernels.h"
#include "ops/math/reduce.h"
#include "ops/quant/quantised.h"
#include "ops/quant/table.h"
#include "ops/registry.h"

/* The threads share a reduction's kept channels in slices of this many. */
enum { SLICE = 64 };

static const char too_many[] = "it sums bytes in 32 bits, which would not hold so many";

typedef struct fold_plan {
    const acl_byte_kernels *kernels;
    const acl_desc *x, *y;
    size_t count; /* of x's elements */
    bool sums;
    uint8_t flip; /* for extremes, the one under which the greatest is wanted */

    const uint8_t *table; /* for extremes; or NULL */

    /* For sums. The multiplier is for a box that counts `counted` taps. */
    acl_coding from, to;
    double counted;
    float multiplier;

    const acl_reduce_params *reduction;
} fold_plan;

static fold_plan *plan_fold(const acl_prepare_context *context, const acl_node *node, bool sums,
                            double counted)
{
    const acl_desc *x = acl_node_input(node, 0), *y = acl_node_output(node, 0);
    fold_plan *plan = ACL_NEW(context->arena, fold_plan);
    *plan = (fold_plan){acl_cpu_byte_kernels(context), x,    y,
                        (size_t)acl_desc_count(x),     sums, acl_flip_of(x->type)};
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

static acl_byte_source source_of(const fold_plan *plan, const acl_data *data)
{
    const uint8_t *x = data->inputs[0];
    return (acl_byte_source){x, x + plan->count, plan->flip};
}

static void fold_box(const void *state, const acl_data *data, const acl_box_place *box)
{
    const fold_plan *plan = state;
    uint8_t *y = acl_cpu_at(data->outputs[0], box->to);
    if (plan->sums) {
        const size_t taps = box->extents[0] * box->extents[1] * box->extents[2];
        const float multiplier = box->counted == plan->counted
                                     ? plan->multiplier
                                     : acl_mean_multiplier(plan->x, plan->y, box->counted);
        plan->kernels->box_sum(source_of(plan, data), box, (int32_t)taps * plan->from.zero_point,
                               multiplier, plan->to, y);
        return;
    }
    plan->kernels->box_max(source_of(plan, data), box, y);
    if (plan->table)
        plan->kernels->look_up(plan->table, y, y, 0, 1, box->channels);
}

static bool averages(const acl_node *node)
{
    return node->op == &acl_op_avg_pool || node->op == &acl_op_global_avg_pool;
}

static acl_kernel prepare_pool(const acl_prepare_context *context, const acl_node *node)
{
    const acl_pool_params *params = node->params;
    const fold_plan *plan =
        plan_fold(context, node, averages(node), (double)acl_window_taps(&params->window));
    return acl_cpu_boxes(context, node, plan->sums ? "box mean of bytes" : "box maximum of bytes",
                         fold_box, plan);
}

static const char *refuse_pool(const acl_node *node, const acl_target *target)
{
    const acl_pool_params *params = node->params;
    if (acl_node_output(node, ACL_POOL_INDICES))
        return "it does not give the indices of the maxima";
    if (averages(node) && acl_window_taps(&params->window) > ACL_MOST_SUMMED)
        return too_many;
    return acl_cpu_unless_bytes(node, target);
}

const acl_cpu_quantised acl_cpu_quantised_pool = {refuse_pool, prepare_pool,
                                                  .takes_plain_bytes = true};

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
static void fold_columns(const void *context, acl_range items, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const fold_plan *plan = call->state;
    const acl_reduce_axes *kept = &plan->reduction->kept, *reduced = &plan->reduction->reduced;
    const size_t channels = last_extent(kept), slices = acl_pieces(channels, SLICE);
    acl_box_place box = {.extents = {1, 1, 1}, .counted = plan->counted};
    for (int i = 0; i < reduced->rank; i++) {
        box.extents[3 - reduced->rank + i] = (size_t)reduced->shape[i];
        box.strides[3 - reduced->rank + i] = (size_t)reduced->strides[i];
    }
    for (size_t item = items.begin; item < items.end; item++) {
        const size_t channel = item % slices * SLICE;
        box.to = item / slices * channels + channel;
        box.from = (size_t)acl_reduce_offset(kept, (int64_t)box.to);
        box.channels = ACL_MIN(SLICE, channels - channel);
        fold_box(plan, call->data, &box);
    }
}

/* One result, from rows that start at `source`. */
static uint8_t fold_result(const fold_plan *plan, acl_byte_source source)
{
    const acl_reduce_axes *reduced = &plan->reduction->reduced;
    const size_t length = last_extent(reduced);
    int32_t sum = -(int32_t)(plan->sums ? reduced->count : 0) * plan->from.zero_point;
    uint8_t greatest = 0;
    for (int64_t first = 0; first < reduced->count; first += (int64_t)length) {
        acl_byte_source row = {source.x + acl_reduce_offset(reduced, first), source.end,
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

static void fold_rows(const void *context, acl_range results, int thread)
{
    (void)thread;
    const acl_cpu_call *call = context;
    const fold_plan *plan = call->state;
    for (size_t i = results.begin; i < results.end; i++) {
        acl_byte_source source = source_of(plan, call->data);
        source.x += acl_reduce_offset(&plan->reduction->kept, (int64_t)i);
        ((uint8_t *)call->data->outputs[0])[i] = fold_result(plan, source);
    }
}

static void run_reduction(const void *state, const acl_data *data, acl_pool *pool)
{
    const fold_plan *plan = state;
    const size_t results = (size_t)plan->reduction->kept.count,
                 channels = last_extent(&plan->reduction->kept);
    const bool by_rows = reduces_rows(plan->reduction);
    const size_t items = by_rows ? results : results / channels * acl_pieces(channels, SLICE);
    acl_cpu_share(pool, items, (double)plan->count / (double)items,
                  by_rows ? fold_rows : fold_columns, &(acl_cpu_call){plan, data});
}

static acl_kernel prepare_reduction(const acl_prepare_context *context, const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const bool is_mean = params->kind == ACL_REDUCE_MEAN;
    fold_plan *plan = plan_fold(context, node, is_mean || params->kind == ACL_REDUCE_SUM,
                                is_mean ? (double)params->reduced.count : 1);
    plan->reduction = params;
    if (params->kind == ACL_REDUCE_MIN)
        plan->flip ^= UINT8_MAX;
    return (acl_kernel){
        .algorithm = reduces_rows(params) ? "rows of bytes" : "columns of bytes",
        .state = plan,
        .run = run_reduction,
    };
}

static const char *refuse_reduction(const acl_node *node, const acl_target *target)
{
    const acl_reduce_params *params = node->params;
    if (params->reduced.count == 0)
        return "it has nothing to reduce";
    if (params->reduced.count > ACL_MOST_SUMMED)
        return too_many;
    if (!reduces_rows(params) && params->reduced.rank > 3)
        return "it reduces bytes over at most three axes that are apart";
    return acl_cpu_unless_bytes(node, target);
}

const acl_cpu_quantised acl_cpu_quantised_reduction = {refuse_reduction, prepare_reduction};
