/* Reductions: along the vectors if the last axis is reduced, and otherwise across them.
 *
 * Where there are too few results to share among threads, the terms of each are cut into parts. The
 * cuts depend on the shape alone, so that the bits do not depend on the threads. */

#include "ops/math/reduce.h"

#include "backends/cpu/algorithms.h"

enum { STRIP = 128, ENOUGH_ITEMS = 32, LEAST_PART = 16384 };

static const acl_reduction reductions[] = {
    [ACL_REDUCE_SUM] = ACL_REDUCTION_SUM,
    [ACL_REDUCE_MEAN] = ACL_REDUCTION_SUM,
    [ACL_REDUCE_MAX] = ACL_REDUCTION_MAX,
    [ACL_REDUCE_MIN] = ACL_REDUCTION_MIN,
    [ACL_REDUCE_PROD] = ACL_REDUCTION_PRODUCT,
    [ACL_REDUCE_L1] = ACL_REDUCTION_SUM_ABS,
    [ACL_REDUCE_L2] = ACL_REDUCTION_SUM_SQUARES,
    [ACL_REDUCE_SUM_SQUARE] = ACL_REDUCTION_SUM_SQUARES,
};

typedef struct reduce_plan {
    const acl_statistics_kernels *kernels;
    const acl_reduce_params *params;
    acl_reduction reduction;
    size_t results, terms;
    size_t inner;        /* results whose terms lie side by side */
    size_t run, step;    /* the extent and stride of the last reduced axis */
    size_t items, parts; /* an item is a strip of results */
} reduce_plan;

static float finish(const reduce_plan *plan, double total)
{
    if (plan->params->kind == ACL_REDUCE_MEAN)
        return (float)(total / (double)plan->terms);
    return (float)(plan->params->kind == ACL_REDUCE_L2 ? sqrt(total) : total);
}

/* Reduces some terms of the results that start at `first`. */
static void reduce_terms(const reduce_plan *plan, const float *x, size_t first, size_t columns,
                         acl_range terms, float *totals)
{
    const size_t start = (size_t)acl_reduce_offset(&plan->params->kept, (int64_t)first);
    for (size_t i = 0; i < columns; i++)
        totals[i] = acl_reduction_identity(plan->reduction);
    double lone_total = acl_reduction_identity(plan->reduction);

    for (size_t term = terms.begin; term < terms.end;) {
        const size_t count = ACL_MIN(terms.end - term, plan->run - term % plan->run);
        const float *from = x + start + acl_reduce_offset(&plan->params->reduced, (int64_t)term);
        if (plan->inner == 1)
            lone_total =
                acl_reduction_combine(plan->reduction, lone_total,
                                      plan->kernels->reduce_row(plan->reduction, from, count, 0));
        else
            plan->kernels->reduce_columns(
                plan->reduction, &(acl_strip){from, count, columns, plan->step}, NULL, totals);
        term += count;
    }
    if (plan->inner == 1)
        totals[0] = (float)lone_total;
}

static void reduce_items(const acl_cpu_call *call, acl_range tasks)
{
    const reduce_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP);
    float *y = plan->parts > 1 ? call->data->scratch : call->data->outputs[0];

    for (size_t task = tasks.begin; task < tasks.end; task++) {
        const size_t part = task / plan->items, item = task % plan->items;
        const size_t column = item % strips * STRIP, first = item / strips * plan->inner + column;
        const size_t columns = ACL_MIN(STRIP, plan->inner - column);
        float totals[STRIP];
        reduce_terms(plan, call->data->inputs[0], first, columns,
                     acl_range_part(plan->terms, plan->parts, part), totals);
        for (size_t i = 0; i < columns; i++)
            y[part * plan->results + first + i] =
                plan->parts > 1 ? totals[i] : finish(plan, totals[i]);
    }
}

static void join_parts(const reduce_plan *plan, const float *parts, float *y)
{
    for (size_t i = 0; i < plan->results; i++) {
        double total = parts[i];
        for (size_t part = 1; part < plan->parts; part++)
            total = acl_reduction_combine(plan->reduction, total, parts[part * plan->results + i]);
        y[i] = finish(plan, total);
    }
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const reduce_plan *plan = state;
    const size_t tasks = plan->items * plan->parts;
    acl_cpu_run_loop(&(acl_cpu_loop){reduce_items, plan, tasks,
                                     (double)plan->results * (double)plan->terms / (double)tasks},
                     data, pool);
    if (plan->parts > 1)
        join_parts(plan, data->scratch, data->outputs[0]);
}

acl_kernel acl_cpu_reduce(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const acl_reduce_axes *kept = &params->kept, *reduced = &params->reduced;
    const bool keeps_last = kept->rank > 0 && kept->strides[kept->rank - 1] == 1;
    reduce_plan *plan = ACL_NEW(context->arena, reduce_plan);
    *plan = (reduce_plan){
        .kernels = &kernels->statistics,
        .params = params,
        .reduction = reductions[params->kind],
        .results = (size_t)kept->count,
        .terms = (size_t)reduced->count,
        .inner = keeps_last ? (size_t)kept->shape[kept->rank - 1] : 1,
        .run = reduced->rank > 0 ? (size_t)reduced->shape[reduced->rank - 1] : 1,
        .step = reduced->rank > 0 ? (size_t)reduced->strides[reduced->rank - 1] : 0,
    };
    plan->items = plan->results / plan->inner * acl_pieces(plan->inner, STRIP);
    const size_t parts = plan->terms * ACL_MIN(plan->inner, STRIP) / LEAST_PART;
    plan->parts = ACL_MAX(ACL_MIN(parts, ENOUGH_ITEMS / plan->items), 1);
    return (acl_kernel){
        .algorithm = plan->inner == 1 ? "fold of rows" : "fold of columns",
        .state = plan,
        .scratch_bytes = plan->parts > 1 ? plan->parts * plan->results * sizeof(float) : 0,
        .run = run,
    };
}
