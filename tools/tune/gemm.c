/* The command line of acl-tune gemm. */

#include "tools/tune/gemm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/devices.h"
#include "api/handles.h"
#include "ops/common/rules.h"
#include "tools/common/engine_flags.h"
#include "tools/common/text.h"
#include "tools/tune/gemm_print.h"

enum { NOT_GIVEN = -1, MOST_ELEMENTS = INT32_MAX / 2 - 1 };

typedef struct request {
    cli_engine_flags engine;
    const char *kernel, *alpha, *beta;
    int budget;
    bool json, is_configured;
    acl_cl_gemm_config config;
    tune_product product;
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

static cli_status read_sizes(const cli_words *words, tune_product *product)
{
    int64_t *const sizes[] = {&product->m, &product->n, &product->k, &product->batches};
    if (words->count < 3 || words->count > 4)
        return cli_usage_error("give M, N and K, and perhaps B, as in: acl-tune gemm 512 512 256");
    for (size_t i = 0; i < words->count; i++)
        if (!cli_parse_number(words->items[i], 1, INT64_MAX, sizes[i]))
            return cli_usage_error("%c must be a whole number of at least 1, not '%s'", "MNKB"[i],
                                   words -> items[i]);
    for (size_t i = 0; i < 3; i++)
        if (acl_capped_product(acl_capped_product(*sizes[i], *sizes[(i + 1) % 3]),
                               product->batches) > MOST_ELEMENTS)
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
         .flag = &self->product.rhs_is_constant},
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
                                 CLI_COUNT(options)};
    cli_words sizes = {0};
    bool goes_on = cli_parse(&command, argc, argv, &sizes, status);
    goes_on = goes_on && (*status = read_sizes(&sizes, &self->product)) == CLI_DONE &&
              (*status = read_factor("alpha", self->alpha, &self->product.alpha)) == CLI_DONE &&
              (*status = read_factor("beta", self->beta, &self->product.beta)) == CLI_DONE;
    free(sizes.items);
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
static bool fits_device(const tune_product *product, const acl_gpu *gpu, acl_report *report)
{
    const int64_t count = product->m * product->k + (product->m + product->k) * product->n;
    const uint64_t bytes = (uint64_t)(count * product->batches) * acl_type_size(product->type);
    return bytes <= ACL_MIN(gpu->max_buffer_bytes, SIZE_MAX / 4) ||
           acl_report_error(report, ACL_NOWHERE,
                            "the matrices take %.0f bytes, which is more than a buffer of %s can "
                            "hold; use smaller sizes",
                            (double)bytes, gpu->name);
}

static bool tune(acl_arena *arena, const request *self, acl_report *report)
{
    const acl_cl_gemm gemm = tune_gemm_of(&self->product);
    acl_target target = acl_target_host();
    if ((self->is_configured && !keeps(acl_cl_gemm_rule(&self->config), report)) ||
        !find_device(arena, self, &target.gpu, report) ||
        !fits_device(&self->product, &target.gpu, report) ||
        (self->is_configured &&
         !keeps(acl_cl_gemm_rule_on(&self->config, &gemm, &target.gpu), report)))
        return false;

    const acl_prepare_context context = {arena, &target, NULL, report,
                                         acl_driver_opencl.open(arena, &target.gpu, NULL, report)};
    tune_gemm_result result = {&target.gpu, &self->product};
    const bool timed =
        context.device &&
        (self->is_configured
             ? tune_gemm_time(&context, &self->product, acl_cl_gemm_text(arena, &self->config),
                              &result.timing)
             : tune_gemm_search(&context, &self->product, self->budget, &result.timing));
    if (!timed || (result.fma_rate = tune_fma_rate(&context)) < 0)
        return false;
    (self->json ? tune_gemm_print_json : tune_gemm_print_text)(&result);
    return true;
}

static bool call_tune(acl_arena *arena, void *arguments, acl_report *report)
{
    tune(arena, arguments, report);
    return false; /* nothing keeps the arena */
}

int tune_gemm(int argc, char **argv)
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
        .product = {.type = ACL_F32, .batches = 1, .alpha = 1},
    };
    cli_status status;
    if (!parse_flags(argc, argv, &self, &status))
        return (int)status;
    complete_configuration(&self);
    if (self.engine.precision && strcmp(self.engine.precision, "f16") == 0)
        self.product.type = ACL_F16;

    acl_report *report = cli_need(acl_report_create());
    status = cli_engine_options(&self.engine, &self.options);
    if (status == CLI_DONE)
        status = cli_settle(acl_call(call_tune, &self, report), report, NULL);
    acl_options_destroy(self.options);
    acl_report_destroy(report);
    return (int)status;
}
