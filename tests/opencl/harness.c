/* check-opencl: holds the OpenCL kernels against the reference, and times them.
 *
 * It takes the cpu harness's cases, in f32, f16 and f64, and tries each in its default
 * configuration and in others that are proposed for it. */

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "backends/opencl/tuning/trial.h"
#include "base/element.h"
#include "tests/opencl/cases.h"

static const char usage[] =
    "usage: check-opencl [OPTION...] [FILTER | CASE...]\n"
    "Holds the OpenCL kernels against the reference, in the families whose names hold FILTER, or "
    "on\n"
    "cases of your own, such as 'matmul | f32[64,64] f32[64,64]'.\n"
    "  --seed N      other random cases (1)\n"
    "  --cases N     of each family, at most (6)\n"
    "  --others N    configurations of each case beside the default, at most (1)\n"
    "  --only TEXT   only the configurations that hold TEXT\n"
    "  --type TYPE   f32, f16 or f64 alone\n"
    "  --device N    by its index (0)\n"
    "  --bench       time the cases, and hold each configuration against the first\n";

/* Halves round to 11 bits: the result once, and anything that a launch plan keeps in between. */
#define HALF_TOLERANCE 2e-3
/* The families' tolerances are for f32. Doubles have 29 bits more, but the reference's own sums,
 * which are in double and in a row, lose some of those. */
#define F64_TOLERANCE_RATIO 0x1p-20

typedef struct command {
    int64_t seed, cases, others, device;
    const char *only, *type;
    bool benches;
    char **words;
    int word_count;

    acl_target target;
    acl_prepare_context context;
    tally total;
    int refused;
} command;

static bool is_close(const case_family *family, const acl_node *node, size_t result,
                     const void *actual)
{
    const acl_value *value = node->outputs.items[result];
    const acl_desc *desc = &value->desc;
    const int64_t count = acl_desc_count(desc);
    if (count == 0 || memcmp(actual, value->data, (size_t)acl_desc_bytes(desc)) == 0)
        return true;
    if (!acl_type_is_float(desc->type) || case_is_quantised(node))
        return case_has_same_bits(value, actual);
    const double floor = family->floor * sqrt(fmax((double)node->multiply_adds / (double)count, 1));
    const bool is_half = desc->type == ACL_F16 && family->tolerance > 0;
    const double tolerance = family->tolerance + (is_half ? HALF_TOLERANCE : 0);
    const double least_step = is_half ? 0x1p-24 : 0;
    for (int64_t i = 0; i < count; i++) {
        const double got = acl_load(desc, actual, i), wanted = acl_load(desc, value->data, i);
        if (got == wanted || (isnan(got) && isnan(wanted)) ||
            (isfinite(wanted) &&
             fabs(got - wanted) <= tolerance * (fabs(wanted) + floor) + least_step))
            continue;
        printf("element %" PRId64 " of %s is %.17g, not %.17g\n", i, acl_desc_phrase(desc).text,
               got, wanted);
        return false;
    }
    return true;
}

/* Under --bench the first configuration's results stand in for the reference's, which is slow. */
static bool results_hold(const case_family *family, const acl_cl_trial *run)
{
    const acl_node *node = run->node;
    bool hold = true;
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *result = node->outputs.items[i];
        const void *actual = acl_cl_trial_result(run, i);
        if (!result->data)
            result->data =
                acl_duplicate(node->arena, actual, (size_t)acl_desc_bytes(&result->desc), 1);
        hold &= is_close(family, node, i, actual);
    }
    return hold;
}

static void print_report(acl_report *report)
{
    for (size_t i = 0; i < acl_report_count(report); i++)
        fputs(acl_report_diagnostic(report, i)->text, stdout);
    acl_report_clear(report);
}

static void print_time(const acl_cl_trial *run, const char *configuration, acl_report *report)
{
    const double time = acl_cl_trial_time(run, 3, 2, report);
    const double flops = 2 * (double)run->node->multiply_adds;
    printf("  %9.4f ms %8.0f %-7s %s\n", time,
           (flops > 0 ? flops : acl_node_traffic(run->node)) / time * 1e-6,
           flops > 0 ? "GFLOP/s" : "GB/s", configuration);
}

/* Returns whether the configuration fits the device. */
static bool check_as(command *self, const case_family *family, const acl_node *node,
                     const char *text, const char *configuration)
{
    acl_prepare_context context = self->context;
    context.arena = acl_arena_child(context.arena);
    acl_cl_trial run;
    const acl_cl_outcome outcome = acl_cl_trial_prepare(&run, &context, node, configuration);
    if (outcome == ACL_CL_READY && acl_cl_trial_run(&run, context.report) &&
        results_hold(family, &run)) {
        self->total.passed++;
        if (self->benches)
            print_time(&run, configuration, context.report);
    } else if (outcome != ACL_CL_DOES_NOT_FIT) {
        print_report(context.report);
        printf("FAILED as '%s': %s\n", configuration, text);
        self->total.failed++;
    }
    acl_arena_destroy(context.arena);
    return outcome != ACL_CL_DOES_NOT_FIT;
}

static void check_node(command *self, const case_family *family, test_node *test, const char *text,
                       acl_random *random)
{
    if (self->benches)
        printf("%s\n", text);
    else
        test_node_evaluate(test);
    acl_cl_proposals proposals = acl_cl_proposals_for(test->arena, test->node, &self->target.gpu);
    const char **left = proposals.list.items;
    int64_t tried = 0;
    for (size_t count = proposals.list.count; count > 0 && tried <= self->others; count--, left++) {
        size_t pick =
            tried == 0 || self->benches ? 0 : (size_t)acl_random_int(random, 0, (int64_t)count - 1);
        const char *configuration = left[pick];
        left[pick] = left[0];
        if (strstr(configuration, self->only))
            tried += check_as(self, family, test->node, text, configuration);
    }
    if (tried == 0 && !self->only[0]) {
        printf("FAILED, as no configuration fits: %s\n", text);
        self->total.failed++;
    }
}

static void check_case(command *self, const case_family *family, const char *text,
                       acl_random *random)
{
    acl_arena *arena = acl_arena_child(self->context.arena);
    test_node *test = case_build(arena, text, random);
    /* What the back end would take without doubles has to do without them. */
    const bool has_doubles = self->target.gpu.has_doubles;
    self->target.gpu.has_doubles = false;
    if (test && acl_backend_opencl.refusal(test->node, &self->target))
        self->target.gpu.has_doubles = has_doubles;
    if (!test)
        self->total.failed++;
    else if (acl_backend_opencl.refusal(test->node, &self->target))
        self->refused++;
    else
        check_node(self, family, test, text, random);
    self->target.gpu.has_doubles = has_doubles;
    acl_arena_destroy(arena);
}

/* Returns false if the case has no f32 operand, names a type in its settings, takes no other, or
 * has doubles already, and so their tolerance. */
static bool retype(acl_phrase *text, const char *type)
{
    char *operands = strchr(text->text, '|'), *at = strstr(text->text, "f32");
    if (!at || at < operands || strstr(text->text, "dynamic_quantize") ||
        strstr(operands, "blocks=") || strstr(operands, "as-") ||
        (strcmp(type, "f64") == 0 && (strstr(text->text, "quantize") || strstr(operands, type))))
        return false;
    for (; at; at = strstr(at, "f32"))
        memcpy(at, type, strlen("f32"));
    return true;
}

static void check_cases_of(command *self, const case_family *family)
{
    acl_random random = {acl_hash((uint64_t)self->seed, family->name, strlen(family->name))};
    const tally before = self->total;
    self->refused = 0;
    for (int i = 0; i < ACL_MIN(family->count, self->cases); i++) {
        static const char *const types[] = {"f32", "f16", "f64"};
        const acl_phrase written = family->generate(&random);
        for (size_t k = 0; k < ACL_COUNT(types); k++) {
            acl_phrase text = written;
            case_family typed = *family;
            typed.tolerance *= strcmp(types[k], "f64") == 0 ? F64_TOLERANCE_RATIO : 1;
            if (strstr(types[k], self->type) && (k == 0 || retype(&text, types[k])))
                check_case(self, &typed, text.text, &random);
        }
    }
    printf("  %-20s %5d %s", family->name, self->total.passed - before.passed,
           self->total.failed > before.failed ? "FAILED" : "ok");
    if (self->refused)
        printf(", and %d skipped, as the back end refuses them", self->refused);
    printf("\n");
}

static void check_families(command *self, const case_family *families, const char *filter)
{
    for (const case_family *family = families; family->name; family++)
        if (strstr(family->name, filter) && strcmp(family->name, "scan") == 0)
            printf("  %-20s skipped, as it wants the bits of sums in a row; see float_scan\n",
                   family->name);
        else if (strstr(family->name, filter))
            check_cases_of(self, family);
}

static bool open_device(command *self)
{
    acl_prepare_context *context = &self->context;
    acl_phrase why;
    const acl_gpus gpus = acl_driver_opencl.list(context->arena, &why);
    if (self->device >= (int64_t)gpus.count) {
        printf("FAILED: %s\n", gpus.count ? "there is no such device" : why.text);
        return false;
    }
    self->target.gpu = gpus.items[self->device];
    printf("device: %s, with groups of up to %zu\nseed: %" PRId64 "\n", self->target.gpu.name,
           self->target.gpu.max_work_group, self->seed);
    context->device =
        acl_driver_opencl.open(context->arena, &self->target.gpu, NULL, context->report);
    print_report(context->report);
    return context->device;
}

static void run(void *context)
{
    static const case_family own = {.name = "own", .tolerance = 1e-4, .floor = 1};
    command *self = context;
    if (!open_device(self))
        return;
    const char *filter = self->word_count ? self->words[0] : "";
    if (strchr(filter, '|')) {
        for (int i = 0; i < self->word_count; i++)
            check_case(self, &own, self->words[i], &(acl_random){(uint64_t)self->seed});
    } else {
        for (const case_family *const *list = family_lists; *list; list++)
            check_families(self, *list, filter);
        check_families(self, opencl_families, filter);
        check_families(self, opencl_quantised_families, filter);
    }
    printf("%d passed, %d failed\n", self->total.passed, self->total.failed);
}

static bool parse_option(command *self, int option)
{
    int64_t *number = option == 's'   ? &self->seed
                      : option == 'c' ? &self->cases
                      : option == 'o' ? &self->others
                      : option == 'd' ? &self->device
                                      : NULL;
    self->benches |= option == 'b';
    self->only = option == 'n' ? optarg : self->only;
    self->type = option == 't' ? optarg : self->type;
    return option != '?' && (!number || (acl_parse_int(optarg, number) && *number >= 0));
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},   {"cases", required_argument, NULL, 'c'},
        {"others", required_argument, NULL, 'o'}, {"only", required_argument, NULL, 'n'},
        {"type", required_argument, NULL, 't'},   {"device", required_argument, NULL, 'd'},
        {"bench", no_argument, NULL, 'b'},        {0},
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    command self = {
        .seed = 1, .cases = 6, .others = 1, .only = "", .type = "", .target = acl_target_host()};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (!parse_option(&self, option)) {
            fputs(usage, stderr);
            return 2;
        }
    }
    self.words = argv + optind;
    self.word_count = argc - optind;
    self.context =
        (acl_prepare_context){acl_arena_create(), &self.target, NULL, acl_report_create()};
    const bool finished = self.context.arena && self.context.report && acl_guard(run, &self);
    acl_arena_destroy(self.context.arena);
    acl_report_destroy(self.context.report);
    return finished && self.total.passed > 0 && self.total.failed == 0 ? 0 : 1;
}
