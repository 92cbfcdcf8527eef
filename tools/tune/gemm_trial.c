/* Runs a GEMM by itself, and holds it against sums in double precision. */

#include "tools/tune/gemm_trial.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "base/random.h"

enum { LHS, RHS, BIAS };
/* A check works out every element, or as many as this many multiply-adds allow. */
enum { CHECKED_WORK = 1 << 23, LEAST_CHECKED = 64 };

acl_cl_gemm tune_gemm_of(const tune_problem *problem)
{
    return (acl_cl_gemm){
        .type = problem->type,
        .m = problem->m,
        .n = problem->n,
        .k = problem->k,
        .batch = {1, problem->batches, {problem->batches}, {{1}, {1}}},
        .lhs = {ACL_CL_OPERAND, LHS},
        .rhs = {ACL_CL_OPERAND, RHS},
        .bias = {problem->beta != 0 ? ACL_CL_OPERAND : ACL_CL_ABSENT, BIAS},
        .result = {ACL_CL_RESULT, 0},
        .rhs_is_n_by_k = problem->rhs_is_n_by_k,
        .rhs_is_constant = problem->rhs_is_constant,
        .alpha = problem->alpha,
        .beta = problem->beta,
        .activation = {ACL_ACTIVATION_NONE, -INFINITY, INFINITY},
    };
}

static acl_value *value_of(acl_arena *arena, acl_type type, int64_t count)
{
    acl_value *value = ACL_NEW(arena, acl_value);
    *value = (acl_value){.kind = ACL_INPUT, .desc = {.type = type, .rank = 1, .shape = {count}}};
    return value;
}

static acl_node *node_with_result(acl_arena *arena, acl_type type, int64_t count)
{
    static const acl_op op = {.name = "gemm"};
    acl_node *node = ACL_NEW(arena, acl_node);
    *node = (acl_node){.arena = arena, .op = &op, .name = "gemm"};
    ACL_PUSH(arena, node->outputs, value_of(arena, type, count));
    return node;
}

const acl_node *tune_gemm_operands(acl_arena *arena, const tune_problem *problem)
{
    const int64_t rows = problem->batches * problem->m;
    const int64_t counts[] = {rows * problem->k, problem->batches * problem->k * problem->n,
                              problem->n};
    acl_node *node = node_with_result(arena, problem->type, rows * problem->n);
    acl_random random = {1};
    for (size_t i = 0; i < ACL_COUNT(counts); i++) {
        acl_value *value = value_of(arena, problem->type, counts[i]);
        void *data = acl_allocate_buffer(arena, (uint64_t)acl_desc_bytes(&value->desc));
        for (int64_t at = 0; at < counts[i]; at++)
            acl_store(&value->desc, data, at, acl_random_float(&random, -1, 1));
        value->data = data;
        if (i == RHS && problem->rhs_is_constant)
            value->kind = ACL_CONSTANT;
        ACL_PUSH(arena, node->inputs, (acl_use){.value = value});
    }
    return node;
}

static double operand_at(const acl_node *operands, size_t operand, int64_t index)
{
    const acl_value *value = acl_node_value(operands, operand);
    return acl_load(&value->desc, value->data, index);
}

static double expected_at(const tune_problem *problem, const acl_node *operands, int64_t index)
{
    const int64_t n = problem->n, k = problem->k, row = index / n, column = index % n;
    const int64_t rhs = row / problem->m * k * n + column * (problem->rhs_is_n_by_k ? k : 1);
    double sum = 0;
    for (int64_t depth = 0; depth < k; depth++)
        sum += operand_at(operands, LHS, row * k + depth) *
               operand_at(operands, RHS, rhs + depth * (problem->rhs_is_n_by_k ? 1 : n));
    return problem->alpha * sum + problem->beta * operand_at(operands, BIAS, column);
}

/* Rounding errors grow as the root of the depth, and so do the sums that they are a share of. */
static bool is_right(const tune_problem *problem, double got, double expected)
{
    const bool is_half = problem->type == ACL_F16;
    const double depth = (double)problem->k;
    const double scale = fabs(problem->alpha) * sqrt(depth) + fabs(problem->beta);
    if (isinf(got))
        return got * expected > 0 && fabs(expected) > (is_half ? 65000 : 3.4e38);
    return fabs(got - expected) <= 2e-7 * (8 + sqrt(depth)) * scale +
                                       (is_half ? 0x1p-10 * fabs(expected) + 0x1p-24 : 0x1p-120);
}

/* Results start as NaN, so an element that was never written is found wherever it is. */
static bool check(const acl_cl_trial *trial, const tune_problem *problem, const char *configuration,
                  acl_report *report)
{
    const acl_desc *desc = acl_node_output(trial->node, 0);
    const void *result = acl_cl_trial_result(trial, 0);
    const int64_t count = acl_desc_count(desc);
    const int64_t gap = count / ACL_MAX(CHECKED_WORK / (problem->k + 1), LEAST_CHECKED);
    acl_random random = {2};
    for (int64_t i = 0, next = 0; i < count; i++) {
        const double got = acl_load(desc, result, i);
        if (i < next && i < count - 1 && !isnan(got))
            continue;
        next = i + 1 + acl_random_int(&random, 0, 2 * gap);
        const double expected = expected_at(problem, trial->node, i);
        if (!is_right(problem, got, expected))
            return acl_report_failure(report, ACL_DEVICE_ERROR, ACL_NOWHERE,
                                      "'%s' gives a wrong result: element %" PRId64
                                      " is %.9g, not %.9g",
                                      configuration, i, got, expected);
    }
    return true;
}

static acl_cl_outcome install_and_run(acl_cl_trial *trial, const acl_prepare_context *context,
                                      const acl_cl_launch_plan *plan)
{
    acl_kernel kernel;
    acl_cl_outcome outcome =
        acl_cl_install(context->arena, context->device, plan, plan->node, &kernel, context->report);
    if (outcome == ACL_CL_READY)
        outcome = acl_cl_trial_of(trial, context, plan->node, kernel);
    if (outcome == ACL_CL_READY && !acl_cl_trial_run(trial, context->report))
        outcome = ACL_CL_FAILED;
    return outcome;
}

acl_cl_outcome tune_gemm_run(acl_cl_trial *trial, const acl_prepare_context *context,
                             const tune_problem *problem, const acl_node *operands,
                             const char *configuration)
{
    const acl_cl_gemm gemm = tune_gemm_of(problem);
    acl_cl_launch_plan plan = {context->arena, &context->target->gpu, operands, configuration};
    acl_cl_gemm_compose(&plan, &gemm);
    const acl_cl_outcome outcome = install_and_run(trial, context, &plan);
    return outcome == ACL_CL_READY && !check(trial, problem, configuration, context->report)
               ? ACL_CL_FAILED
               : outcome;
}

static double fma_rate_in(const acl_prepare_context *context, const char *configuration)
{
    const acl_gpu *gpu = &context->target->gpu;
    const int64_t items = (int64_t)gpu->compute_units * 8192;
    const double flops_a_round = 2.0 * 256 * (double)items;
    /* A few milliseconds, going by the device's record: long beside a launch. */
    const int64_t rounds = (int64_t)fmin(4e-3 * gpu->flops / flops_a_round, 4096) / 4 * 4 + 16;
    acl_cl_launch_plan plan = {context->arena, gpu,
                               node_with_result(context->arena, ACL_F32, items), configuration};
    acl_cl_launch *launch = acl_cl_add_launch(&plan, "fma_rate", "fma_rate", ACL_F32);
    acl_cl_pass_buffer(launch, acl_cl_result(plan.node, 0));
    acl_cl_pass_int(launch, rounds);
    acl_cl_pass_float(launch, -0.9997);
    acl_cl_pass_float(launch, 0.3);
    acl_cl_spread(&plan, launch, items, 1, 1);

    acl_cl_trial trial;
    const acl_cl_outcome outcome = install_and_run(&trial, context, &plan);
    if (outcome != ACL_CL_READY)
        return outcome == ACL_CL_FAILED ? -1 : 0;
    const double milliseconds = acl_cl_trial_time(&trial, 5, 20, context->report);
    return flops_a_round * (double)rounds / milliseconds * 1e3;
}

double tune_fma_rate(const acl_prepare_context *context)
{
    const double rate = fma_rate_in(context, "plain group=128");
    return rate != 0 ? rate : fma_rate_in(context, "plain group=1");
}
