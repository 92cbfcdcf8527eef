/* acl-tune gemm: checks and times one GEMM, in a given configuration or in the best that it finds.
 */

#include "api/devices.h"
#include "api/handles.h"
#include "ops/common/rules.h"
#include "tools/common/json.h"
#include "tools/common/text.h"
#include "tools/tune/gemm_trial.h"
#include "tools/tune/tune.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The search: what the back end proposes, then hill climbing from the fastest ---- */

typedef struct gemm_timing {
    const char *configuration;
    double milliseconds;
    size_t tried;                /* configurations that a search timed */
    double default_milliseconds; /* of the one that is used without tuning */
} gemm_timing;

enum { LEADERS = 3, QUICK_ROUNDS = 3, CAREFUL_ROUNDS = 9, ROUND_MILLISECONDS = 10 };
/* The share of the budget after which climbing takes over from the proposals. */
#define PROPOSALS_SHARE 0.6

typedef struct entry {
    const char *configuration;
    double milliseconds; /* infinite if it does not fit the device */
    bool is_climbed;
} entry;

typedef struct search {
    const acl_prepare_context *context;
    const tune_problem *problem;
    const acl_node *operands;
    double start, deadline;
    ACL_LIST(entry) entries; /* the fastest first */
    size_t timed;
    const char *first; /* that fits: the default */
    bool failed;
} search;

static double measure(search *self, const char *configuration, int rounds)
{
    acl_prepare_context context = *self->context;
    context.arena = acl_arena_child(context.arena);
    acl_cl_trial trial;
    const acl_cl_outcome outcome =
        tune_gemm_run(&trial, &context, self->problem, self->operands, configuration);
    const double milliseconds =
        outcome == ACL_CL_READY
            ? acl_cl_trial_time(&trial, rounds, ROUND_MILLISECONDS, context.report)
            : INFINITY;
    self->failed |= outcome == ACL_CL_FAILED || milliseconds < 0;
    acl_arena_destroy(context.arena);
    return milliseconds;
}

static bool time_one(const acl_prepare_context *context, const tune_problem *problem,
                     const char *configuration, gemm_timing *timing)
{
    search self = {context, problem, tune_gemm_operands(context->arena, problem)};
    *timing = (gemm_timing){configuration, measure(&self, configuration, CAREFUL_ROUNDS)};
    if (!self.failed && isinf(timing->milliseconds))
        return acl_report_error(context->report, ACL_NOWHERE,
                                "'%s' needs more registers or memory than %s has; use a smaller "
                                "block or group",
                                configuration, context->target->gpu.name);
    return !self.failed;
}

static bool must_stop(const search *self)
{
    return self->failed ||
           (self->first && (tune_signal() || acl_host_milliseconds() > self->deadline));
}

static void try_out(search *self, const char *configuration)
{
    for (size_t i = 0; i < self->entries.count; i++)
        if (strcmp(self->entries.items[i].configuration, configuration) == 0)
            return;
    const entry tried = {configuration, measure(self, configuration, QUICK_ROUNDS)};
    ACL_PUSH(self->context->arena, self->entries, tried);
    size_t at = self->entries.count - 1;
    for (; at > 0 && self->entries.items[at - 1].milliseconds > tried.milliseconds; at--)
        self->entries.items[at] = self->entries.items[at - 1];
    self->entries.items[at] = tried;
    if (self->failed || isinf(tried.milliseconds))
        return;
    self->first = self->first ? self->first : configuration;
    fprintf(stderr, "%4zu %5.0f s %11.4f ms  %s%s\n", ++self->timed,
            (acl_host_milliseconds() - self->start) / 1e3, tried.milliseconds, configuration,
            at == 0 ? "  (the best so far)" : "");
}

static void try_if_valid(search *self, const acl_cl_gemm_config *config)
{
    const acl_cl_gemm gemm = tune_gemm_of(self->problem);
    if (!must_stop(self) && !acl_cl_gemm_rule_on(config, &gemm, &self->context->target->gpu))
        try_out(self, acl_cl_gemm_text(self->context->arena, config));
}

/* The validator weeds out the changes that mean nothing to this kernel. */
static void climb_from(search *self, const char *configuration)
{
    const acl_cl_gemm_config from = acl_cl_gemm_parse(configuration);
    acl_cl_gemm_config next = from;
    int *const numbers[] = {&next.k0, &next.v0,    &next.h0,   &next.m0,
                            &next.n0, &next.split, &next.group};
    for (size_t i = 0; i < ACL_COUNT(numbers); i++) {
        const int now = *numbers[i];
        const int others[] = {now * 2, now / 2, numbers[i] == &next.m0 ? now + 1 : now};
        for (size_t other = 0; other < ACL_COUNT(others); other++) {
            *numbers[i] = others[other];
            try_if_valid(self, &next);
        }
        next = from;
    }
    bool *const flags[] = {&next.export_image, &next.lhs_interleave, &next.rhs_interleave,
                           &next.rhs_transpose};
    for (size_t i = 0; i < ACL_COUNT(flags); i++) {
        *flags[i] = !*flags[i];
        next.lhs_transpose = next.kernel == ACL_CL_GEMM_RESHAPED && !next.rhs_transpose;
        try_if_valid(self, &next);
        next = from;
    }
}

static entry *next_leader(const search *self)
{
    for (size_t i = 0; i < ACL_MIN(self->timed, (size_t)LEADERS); i++)
        if (!self->entries.items[i].is_climbed)
            return &self->entries.items[i];
    return NULL;
}

/* The least of many quick timings is partly luck, so the leaders and the default meet again. */
static gemm_timing retime_leaders(search *self)
{
    const double usual = measure(self, self->first, CAREFUL_ROUNDS);
    gemm_timing best = {self->first, usual, self->timed, usual};
    for (size_t i = 0; i < ACL_MIN(self->timed, (size_t)LEADERS) && !self->failed; i++) {
        const char *configuration = self->entries.items[i].configuration;
        const double milliseconds =
            configuration == self->first ? usual : measure(self, configuration, CAREFUL_ROUNDS);
        if (milliseconds < best.milliseconds)
            best = (gemm_timing){configuration, milliseconds, self->timed, usual};
    }
    return best;
}

/* It starts nothing new after `seconds`, and shows its progress on standard error. */
static bool find_fastest(const acl_prepare_context *context, const tune_problem *problem,
                         int seconds, gemm_timing *timing)
{
    const acl_cl_gemm gemm = tune_gemm_of(problem);
    acl_cl_proposals proposals = {context->arena};
    acl_cl_gemm_propose(&gemm, &context->target->gpu, &proposals);
    search self = {context, problem, tune_gemm_operands(context->arena, problem),
                   acl_host_milliseconds()};
    tune_catch_signals();

    self.deadline = self.start + PROPOSALS_SHARE * 1e3 * seconds;
    for (size_t i = 0; i < proposals.list.count && !must_stop(&self); i++)
        try_out(&self, proposals.list.items[i]);
    self.deadline = self.start + 1e3 * seconds;
    for (entry *leader; !must_stop(&self) && (leader = next_leader(&self));) {
        leader->is_climbed = true;
        climb_from(&self, leader->configuration);
    }
    if (self.failed)
        return false;
    if (!self.first)
        return acl_report_error(context->report, ACL_NOWHERE, "no configuration fits %s",
                                context->target->gpu.name);
    *timing = retime_leaders(&self);
    return !self.failed;
}

/* ---- The result, for people or as JSON ---- */

typedef struct gemm_result {
    const acl_gpu *gpu;
    const tune_problem *problem;
    gemm_timing timing;
    double fma_rate;
} gemm_result;

static double rate_of(const gemm_result *result)
{
    const tune_problem *problem = result->problem;
    return 2e3 * (double)(problem->batches * problem->m * problem->n) * (double)problem->k /
           result->timing.milliseconds;
}

static void print_text(const gemm_result *result)
{
    const tune_problem *problem = result->problem;
    const gemm_timing *timing = &result->timing;
    cli_print_line("device:         %s", result->gpu->name);
    cli_print_line("parameters:     M=%" PRId64 " N=%" PRId64 " K=%" PRId64 " B=%" PRId64
                   " %s alpha=%g beta=%g%s",
                   problem->m, problem->n, problem->k, problem->batches,
                   acl_type_name(problem->type), problem->alpha, problem->beta,
                   problem->rhs_is_constant ? " constant RHS" : "");
    cli_print_line("configuration:  %s", timing->configuration);
    cli_print_line("time:           %.4f ms, with a correct result", timing->milliseconds);
    cli_print_line("rate:           %.1f GFLOP/s, %.1f%% of the measured FMA rate of %.1f GFLOP/s",
                   rate_of(result) / 1e9, 100 * rate_of(result) / result->fma_rate,
                   result->fma_rate / 1e9);
    if (timing->tried)
        cli_print_line("search:         the best of %zu; the default takes %.4f ms", timing->tried,
                       timing->default_milliseconds);
}

static json_t *problem_json(const tune_problem *problem)
{
    return json_pack("{sIsIsIsIsssfsfsb}", "m", (json_int_t)problem->m, "n", (json_int_t)problem->n,
                     "k", (json_int_t)problem->k, "batch", (json_int_t)problem->batches,
                     "precision", acl_type_name(problem->type), "alpha", problem->alpha, "beta",
                     problem->beta, "constant_rhs", problem->rhs_is_constant);
}

static json_t *configuration_json(const char *text)
{
    const acl_cl_gemm_config config = acl_cl_gemm_parse(text);
    return json_pack("{sssisisisisisbsbsbsbsbsisi}", "kernel",
                     acl_cl_gemm_kernel_names[config.kernel], "m0", config.m0, "n0", config.n0,
                     "k0", config.k0, "v0", config.v0, "h0", config.h0, "lhs_interleave",
                     config.lhs_interleave, "lhs_transpose", config.lhs_transpose, "rhs_interleave",
                     config.rhs_interleave, "rhs_transpose", config.rhs_transpose, "export_image",
                     config.export_image, "split", config.split, "group",
                     config.group ? config.group : config.v0 * config.h0);
}

static void print_json(const gemm_result *result)
{
    const gemm_timing *timing = &result->timing;
    json_t *root = cli_need(json_object());
    cli_json_set(root, "device", cli_json_text(result->gpu->name));
    cli_json_set(root, "product", cli_need(problem_json(result->problem)));
    cli_json_set(root, "configuration", cli_need(configuration_json(timing->configuration)));
    cli_json_set(root, "ms", cli_json_number(timing->milliseconds));
    cli_json_set(root, "gflops", cli_json_number(rate_of(result) / 1e9));
    cli_json_set(root, "fma_gflops", cli_json_number(result->fma_rate / 1e9));
    cli_json_set(root, "fma_share", cli_json_number(rate_of(result) / result->fma_rate));
    if (timing->tried) {
        cli_json_set(root, "tried", cli_need(json_integer((json_int_t)timing->tried)));
        cli_json_set(root, "default_ms", cli_json_number(timing->default_milliseconds));
    }
    cli_json_print(root);
}

/* ---- The command line ---- */

enum { NOT_GIVEN = -1, MOST_ELEMENTS = INT32_MAX / 2 - 1 };

typedef struct request {
    cli_engine_flags engine;
    const char *kernel, *alpha, *beta;
    int budget;
    bool json, is_configured;
    acl_cl_gemm_config config;
    tune_problem problem;
    acl_options *options;
} request;

static const char description[] =
    "Checks and times B products of [M, K] by [K, N] on an OpenCL device. Any option\n"
    "from --kernel on makes a configuration; without one it searches for the fastest.\n";

static const char examples[] =
    "  acl-tune gemm 4096 4096 4096\n"
    "  acl-tune gemm 512 512 256 4 --kernel native --m0 4 --n0 4 --k0 8\n"
    "  acl-tune gemm 512 512 512 --kernel reshaped --v0 2 --h0 8 --rhs-transpose\n";

static const char *kernel_name(size_t index)
{
    return acl_cl_gemm_kernel_names[index];
}

static cli_status read_sizes(const cli_words *words, tune_problem *problem)
{
    int64_t *const sizes[] = {&problem->m, &problem->n, &problem->k, &problem->batches};
    if (words->count < 3 || words->count > 4)
        return cli_usage_error("give M, N and K, and perhaps B, as in: acl-tune gemm 512 512 256");
    for (size_t i = 0; i < words->count; i++)
        if (!cli_parse_number(words->items[i], 1, INT64_MAX, sizes[i]))
            return cli_usage_error("%c must be a whole number of at least 1, not '%s'", "MNKB"[i],
                                   words -> items[i]);
    for (size_t i = 0; i < 3; i++)
        if (acl_capped_product(acl_capped_product(*sizes[i], *sizes[(i + 1) % 3]),
                               problem->batches) > MOST_ELEMENTS)
            return cli_error("each matrix, times B, must have fewer than 2^30 elements");
    return CLI_DONE;
}

static cli_status read_factor(const char *option, const char *text, double *factor)
{
    if (!text)
        return CLI_DONE;
    char *end;
    *factor = strtod(text, &end);
    if (end == text || *end || !(fabs(*factor) <= 1e30))
        return cli_usage_error("--%s takes a number from -1e30 to 1e30, not '%s'", option, text);
    return CLI_DONE;
}

/* The one that is named, or else the simplest that takes all the options given. */
static acl_cl_gemm_kernel kernel_of(const request *self)
{
    const acl_cl_gemm_config *given = &self->config;
    if (self->kernel)
        return acl_cl_gemm_parse(self->kernel).kernel;
    if (given->split != NOT_GIVEN)
        return ACL_CL_GEMM_TILED;
    if (given->v0 != NOT_GIVEN || given->lhs_interleave || given->lhs_transpose)
        return ACL_CL_GEMM_RESHAPED;
    if (given->h0 != NOT_GIVEN || given->rhs_interleave || given->rhs_transpose ||
        given->export_image)
        return ACL_CL_GEMM_RESHAPED_ONLY_RHS;
    return ACL_CL_GEMM_NATIVE;
}

static void complete_configuration(request *self)
{
    acl_cl_gemm_config *config = &self->config;
    int *const numbers[] = {&config->m0, &config->n0,    &config->k0,   &config->v0,
                            &config->h0, &config->split, &config->group};
    static const int defaults[][ACL_COUNT(numbers)] = {
        [ACL_CL_GEMM_NATIVE] = {4, 4, 4, 1, 1, 1, 64},
        [ACL_CL_GEMM_RESHAPED] = {4, 4, 4, 1, 1, 1, 64},
        [ACL_CL_GEMM_RESHAPED_ONLY_RHS] = {4, 4, 4, 1, 1, 1, 64},
        [ACL_CL_GEMM_TILED] = {8, 8, 8, 8, 8, 1, 0},
        [ACL_CL_GEMM_VECTOR] = {1, 4, 4, 16, 4, 1, 0},
    };
    config->kernel = kernel_of(self);
    self->is_configured = self->kernel || config->kernel != ACL_CL_GEMM_NATIVE;
    for (size_t i = 0; i < ACL_COUNT(numbers); i++) {
        self->is_configured |= *numbers[i] != NOT_GIVEN;
        if (*numbers[i] == NOT_GIVEN)
            *numbers[i] = defaults[config->kernel][i];
    }
}

static bool parse_flags(int argc, char **argv, request *self, cli_status *status)
{
    acl_cl_gemm_config *config = &self->config;
    const cli_option options[] = {
        {"alpha", "X", "the factor of the product (1)", .text = &self->alpha},
        {"beta", "X", "the factor of a bias that is added to each row (0: none)",
         .text = &self->beta},
        {"constant-rhs", NULL, "reshape the RHS beforehand, as weights are, and do not time that",
         .flag = &self->problem.rhs_is_constant},
        {"budget", "SECONDS", "how long to search (60)", .number = &self->budget, .minimum = 1},
        {"json", NULL, "print one JSON object, on one line", .flag = &self->json},
        cli_device_option(&self->engine),
        cli_precision_option(&self->engine),
        {"kernel", "NAME", "the variant", .text = &self->kernel, .choice = kernel_name},
        {"m0", "N", "the rows of a work-item's block", .number = &config->m0},
        {"n0", "N", "its columns", .number = &config->n0},
        {"k0", "N", "its depth at a step", .number = &config->k0},
        {"v0", "N", "LHS blocks to a strip; tiled: a group's height; vector: items to a sum",
         .number = &config->v0},
        {"h0", "N", "RHS blocks to a strip; tiled and vector: a group's width",
         .number = &config->h0},
        {"lhs-interleave", NULL, "interleave a strip's LHS blocks",
         .flag = &config->lhs_interleave},
        {"lhs-transpose", NULL, "transpose each LHS block", .flag = &config->lhs_transpose},
        {"rhs-interleave", NULL, "interleave a strip's RHS blocks",
         .flag = &config->rhs_interleave},
        {"rhs-transpose", NULL, "transpose each RHS block", .flag = &config->rhs_transpose},
        {"export-image", NULL, "read the reshaped RHS as an image", .flag = &config->export_image},
        {"split", "N", "tiled: cut K into this many parts", .number = &config->split},
        {"group", "N", "native and reshaped kinds: the work-items in a group",
         .number = &config->group},
    };
    const cli_command command = {"gemm M N K [B]", description, examples, options,
                                 ACL_COUNT(options)};
    cli_words sizes = {0};
    bool goes_on = cli_parse(&command, argc, argv, &sizes, status);
    goes_on = goes_on && (*status = read_sizes(&sizes, &self->problem)) == CLI_DONE &&
              (*status = read_factor("alpha", self->alpha, &self->problem.alpha)) == CLI_DONE &&
              (*status = read_factor("beta", self->beta, &self->problem.beta)) == CLI_DONE;
    return goes_on;
}

static bool keeps(const char *broken_rule, acl_report *report)
{
    return !broken_rule ||
           acl_report_error(report, ACL_NOWHERE, "invalid configuration: %s", broken_rule);
}

static bool find_device(acl_arena *arena, const request *self, acl_gpu *gpu, acl_report *report)
{
    const char *why_not = NULL;
    if (!acl_choose_gpu(arena, self->options, &(acl_graph){0}, ACL_ALWAYS_ASK, gpu, &why_not,
                        report))
        return false;
    return gpu->name[0] || acl_report_error(report, ACL_NOWHERE, "%s", why_not);
}

/* Before the host is asked for as much. */
static bool fits_device(const tune_problem *problem, const acl_gpu *gpu, acl_report *report)
{
    const int64_t count = problem->m * problem->k + (problem->m + problem->k) * problem->n;
    const uint64_t bytes = (uint64_t)(count * problem->batches) * acl_type_size(problem->type);
    return bytes <= ACL_MIN(gpu->max_buffer_bytes, SIZE_MAX / 4) ||
           acl_report_error(report, ACL_NOWHERE,
                            "the matrices take %.0f bytes, which is more than a buffer of %s can "
                            "hold; use smaller sizes",
                            (double)bytes, gpu->name);
}

static bool tune(acl_arena *arena, const request *self, acl_report *report)
{
    const acl_cl_gemm gemm = tune_gemm_of(&self->problem);
    acl_target target = acl_target_host();
    if ((self->is_configured && !keeps(acl_cl_gemm_rule(&self->config), report)) ||
        !find_device(arena, self, &target.gpu, report) ||
        !fits_device(&self->problem, &target.gpu, report) ||
        (self->is_configured &&
         !keeps(acl_cl_gemm_rule_on(&self->config, &gemm, &target.gpu), report)))
        return false;

    const acl_prepare_context context = {arena, &target, NULL, report,
                                         acl_driver_opencl.open(arena, &target.gpu, NULL, report)};
    gemm_result result = {&target.gpu, &self->problem};
    const bool timed = context.device &&
                       (self->is_configured
                            ? time_one(&context, &self->problem,
                                       acl_cl_gemm_text(arena, &self->config), &result.timing)
                            : find_fastest(&context, &self->problem, self->budget, &result.timing));
    if (!timed || (result.fma_rate = tune_fma_rate(&context)) < 0)
        return false;
    (self->json ? print_json : print_text)(&result);
    return true;
}

static bool call_tune(acl_arena *arena, void *arguments, acl_report *report)
{
    tune(arena, arguments, report);
    return false; /* nothing keeps the arena */
}

cli_status tune_gemm(int argc, char **argv)
{
    request self = {
        .engine.backend = acl_backend_opencl.name,
        .budget = 60,
        .config = {.m0 = NOT_GIVEN,
                   .n0 = NOT_GIVEN,
                   .k0 = NOT_GIVEN,
                   .v0 = NOT_GIVEN,
                   .h0 = NOT_GIVEN,
                   .split = NOT_GIVEN,
                   .group = NOT_GIVEN},
        .problem = {.type = ACL_F32, .batches = 1, .alpha = 1},
    };
    cli_status status;
    if (!parse_flags(argc, argv, &self, &status))
        return status;
    complete_configuration(&self);
    if (self.engine.precision && strcmp(self.engine.precision, "f16") == 0)
        self.problem.type = ACL_F16;

    acl_report *report = cli_need(acl_report_create());
    status = cli_engine_options(&self.engine, &self.options);
    if (status == CLI_DONE)
        status = cli_settle(acl_call(call_tune, &self, report), report, NULL);
    acl_options_destroy(self.options);
    acl_report_destroy(report);
    return status;
}
