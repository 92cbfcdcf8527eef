/* Reductions: along the vectors if the last axis is reduced, and otherwise across them.
 *
 * Where there are too few results to share among threads, the terms of each are cut into parts. The
 * cuts depend on the shape alone, so that the bits do not depend on the threads. */

#include "ops/math/reduce.h"

#include <string.h>

#include "backends/cpu/algorithms.h"
#include "backends/cpu/typed_ukernels.h"

/* Rows of f32 up to SHORT_ROW are turned into columns. */
enum { STRIP = 128, ENOUGH_ITEMS = 32, LEAST_PART = 16384, SHORT_ROW = 32 };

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
    const acl_cpu_kernels *kernels;
    const acl_typed_kernels *typed; /* NULL for f32 */
    acl_type type;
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
            lone_total = acl_reduction_combine(
                plan->reduction, lone_total,
                plan->kernels->statistics.reduce_row(plan->reduction, from, count, 0));
        else
            plan->kernels->statistics.reduce_columns(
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

static void reduce_short_rows(const acl_cpu_call *call, acl_range rows)
{
    const reduce_plan *plan = call->state;
    _Alignas(ACL_ALIGNMENT) float turned[SHORT_ROW * STRIP];
    for (size_t first = rows.begin; first < rows.end; first += STRIP) {
        const size_t count = ACL_MIN(STRIP, rows.end - first);
        float *y = (float *)call->data->outputs[0] + first;
        plan->kernels->transpose((const float *)call->data->inputs[0] + first * plan->terms,
                                 plan->terms, turned, STRIP, count, plan->terms);
        for (size_t i = 0; i < count; i++)
            y[i] = acl_reduction_identity(plan->reduction);
        plan->kernels->statistics.reduce_columns(
            plan->reduction, &(acl_strip){turned, plan->terms, count, STRIP}, NULL, y);
        for (size_t i = 0; i < count; i++)
            y[i] = finish(plan, y[i]);
    }
}

/* ---- The plain types, whose totals have 64 bits ------------------------------------------------
 */

static acl_reduce_kind typed_kind(const reduce_plan *plan)
{
    return plan->params->kind == ACL_REDUCE_MEAN ? ACL_REDUCE_SUM : plan->params->kind;
}

static acl_wide typed_identity(const reduce_plan *plan)
{
    const acl_reduce_kind kind = plan->params->kind;
    if (acl_type_is_float(plan->type))
        return (acl_wide){.real = acl_reduction_identity(plan->reduction)};
    return (acl_wide){kind == ACL_REDUCE_MAX   ? acl_type_lowest(plan->type)
                      : kind == ACL_REDUCE_MIN ? acl_type_highest(plan->type)
                                               : kind == ACL_REDUCE_PROD};
}

static void finish_typed(const reduce_plan *plan, acl_wide *totals, size_t first, size_t count,
                         void *y)
{
    const bool is_real = acl_type_is_float(plan->type);
    for (size_t i = 0; i < count && plan->params->kind == ACL_REDUCE_MEAN; i++)
        totals[i] = is_real ? (acl_wide){.real = totals[i].real / (double)plan->terms}
                            : (acl_wide){totals[i].whole / (int64_t)ACL_MAX(plan->terms, 1)};
    (is_real ? plan->typed->from_reals : plan->typed->from_wholes)(
        totals, acl_cpu_at(y, first * acl_type_size(plan->type)), count);
}

static void reduce_typed_items(const acl_cpu_call *call, acl_range tasks)
{
    const reduce_plan *plan = call->state;
    const size_t strips = acl_pieces(plan->inner, STRIP), size = acl_type_size(plan->type);
    const acl_wide identity = typed_identity(plan);
    for (size_t task = tasks.begin; task < tasks.end; task++) {
        const size_t part = task / plan->items, item = task % plan->items;
        const size_t column = item % strips * STRIP, first = item / strips * plan->inner + column;
        const size_t columns = ACL_MIN(STRIP, plan->inner - column);
        const acl_range terms = acl_range_part(plan->terms, plan->parts, part);
        const int64_t start = acl_reduce_offset(&plan->params->kept, (int64_t)first);
        _Alignas(ACL_ALIGNMENT) acl_wide totals[STRIP];
        for (size_t i = 0; i < columns; i++)
            totals[i] = identity;
        for (size_t term = terms.begin; term < terms.end;) {
            const size_t count = ACL_MIN(terms.end - term, plan->run - term % plan->run);
            const char *x =
                (const char *)call->data->inputs[0] +
                (size_t)(start + acl_reduce_offset(&plan->params->reduced, (int64_t)term)) * size;
            if (plan->inner == 1)
                plan->typed->reduce_row(typed_kind(plan), x, count, totals);
            else
                for (size_t i = 0; i < count; i++)
                    plan->typed->reduce_columns(typed_kind(plan), x + i * plan->step * size,
                                                columns, totals);
            term += count;
        }
        if (plan->parts > 1)
            memcpy((acl_wide *)call->data->scratch + part * plan->results + first, totals,
                   columns * sizeof *totals);
        else
            finish_typed(plan, totals, first, columns, call->data->outputs[0]);
    }
}

static void reduce_typed_rows(const acl_cpu_call *call, acl_range rows)
{
    const reduce_plan *plan = call->state;
    const size_t row_bytes = plan->terms * acl_type_size(plan->type);
    const acl_wide identity = typed_identity(plan);
    for (size_t first = rows.begin; first < rows.end; first += STRIP) {
        const size_t count = ACL_MIN(STRIP, rows.end - first);
        acl_wide totals[STRIP];
        for (size_t i = 0; i < count; i++) {
            totals[i] = identity;
            plan->typed->reduce_row(typed_kind(plan),
                                    (const char *)call->data->inputs[0] + (first + i) * row_bytes,
                                    plan->terms, &totals[i]);
        }
        finish_typed(plan, totals, first, count, call->data->outputs[0]);
    }
}

static void join_typed_parts(const reduce_plan *plan, acl_wide *parts, void *y)
{
    const acl_typed_kernels *wide =
        plan->kernels->typed->of[acl_type_is_float(plan->type) ? ACL_F64 : ACL_I64];
    for (size_t part = 1; part < plan->parts; part++)
        wide->reduce_columns(typed_kind(plan), parts + part * plan->results, plan->results, parts);
    finish_typed(plan, parts, 0, plan->results, y);
}

static void run(const void *state, const acl_data *data, acl_pool *pool)
{
    const reduce_plan *plan = state;
    const size_t tasks = plan->items * plan->parts;
    acl_cpu_run_loop(&(acl_cpu_loop){plan->typed ? reduce_typed_items : reduce_items, plan, tasks,
                                     (double)plan->results * (double)plan->terms / (double)tasks},
                     data, pool);
    if (plan->parts > 1 && plan->typed)
        join_typed_parts(plan, data->scratch, data->outputs[0]);
    else if (plan->parts > 1)
        join_parts(plan, data->scratch, data->outputs[0]);
}

acl_kernel acl_cpu_reduce(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                          const acl_node *node)
{
    const acl_reduce_params *params = node->params;
    const acl_reduce_axes *kept = &params->kept, *reduced = &params->reduced;
    const acl_type type = acl_node_input(node, 0)->type;
    const bool keeps_last = kept->rank > 0 && kept->strides[kept->rank - 1] == 1;
    reduce_plan *plan = ACL_NEW(context->arena, reduce_plan);
    *plan = (reduce_plan){
        .kernels = kernels,
        .typed = type == ACL_F32 ? NULL : kernels->typed->of[type],
        .type = type,
        .params = params,
        .reduction = reductions[params->kind],
        .results = (size_t)kept->count,
        .terms = (size_t)reduced->count,
        .inner = keeps_last ? (size_t)kept->shape[kept->rank - 1] : 1,
        .run = reduced->rank > 0 ? (size_t)reduced->shape[reduced->rank - 1] : 1,
        .step = reduced->rank > 0 ? (size_t)reduced->strides[reduced->rank - 1] : 0,
    };
    if (reduced->rank == 1 && plan->step == 1 && plan->terms > 0 && plan->terms <= SHORT_ROW)
        return acl_cpu_loop_kernel(
            context, "fold of short rows",
            (acl_cpu_loop){plan->typed ? reduce_typed_rows : reduce_short_rows, plan, plan->results,
                           2 * (double)plan->terms});
    plan->items = plan->results / plan->inner * acl_pieces(plan->inner, STRIP);
    const size_t parts = plan->terms * ACL_MIN(plan->inner, STRIP) / LEAST_PART;
    plan->parts = ACL_MAX(ACL_MIN(parts, ENOUGH_ITEMS / plan->items), 1);
    return (acl_kernel){
        .algorithm = plan->inner == 1 ? "fold of rows" : "fold of columns",
        .state = plan,
        .scratch_bytes = plan->parts > 1 ? plan->parts * plan->results * sizeof(acl_wide) : 0,
        .run = run,
    };
}
