/* check-kernels: the kernel harness as a program of its own, which also runs on a bare board. */

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/cpu/harness.h"

static const char usage[] =
    "usage: check-kernels [OPTION...] [FILTER]\n"
    "Holds the cpu kernels against the reference, in the families whose names hold FILTER.\n"
    "  --seed N           other random cases (1)\n"
    "  --isa NAME         this instruction set alone\n"
    "  --expect-isa NAME  fail unless the processor has this instruction set\n"
    "  --bench            time the cases that hold FILTER, on the best instruction set; FILTER\n"
    "                     may also be a case of your own: 'matmul | f32[64,64] f32[64,64]'\n"
    "  --threads N        for --bench (1)\n";

typedef struct command {
    harness_options options;
    isa_set expected;
    bool benches;
    int status;
} command;

static isa_set host_isas(void)
{
    isa_set isas = 0;
    for (acl_isa isa = 0; isa < ACL_ISA_COUNT; isa++)
        if (acl_has_isa(acl_host_features(), isa))
            isas |= ISA_BIT(isa);
    return isas;
}

static bool parse_option(command *self, int option, const char *argument)
{
    acl_isa isa;
    int64_t number;
    if (option == 'b') {
        self->benches = true;
    } else if (option == 's' && acl_parse_int(argument, &number)) {
        self->options.seed = (uint64_t)number;
    } else if (option == 't' && acl_parse_int(argument, &number) && number >= 1 &&
               number <= ACL_MAX_THREADS) {
        self->options.threads = (int)number;
    } else if ((option == 'i' || option == 'e') && acl_isa_parse(argument, &isa)) {
        self->expected |= ISA_BIT(isa);
        if (option == 'i')
            self->options.isas = ISA_BIT(isa);
    } else {
        if (option != '?')
            fprintf(stderr, "check-kernels: '%s' is not a value for that option\n", argument);
        return false;
    }
    return true;
}

static void print_isas(const char *heading, isa_set isas)
{
    if (!isas)
        return;
    printf("%s:", heading);
    for (acl_isa isa = 0; isa < ACL_ISA_COUNT; isa++)
        if (isas & ISA_BIT(isa))
            printf(" %s", acl_isa_name(isa));
    printf("\n");
}

static void check_f16(harness_options options, tally *total)
{
    for (acl_isa isa = 0; isa < ACL_ISA_COUNT; isa++)
        if (!(acl_isa_mask(isa) & acl_host_features() & ACL_FEATURE_FP16))
            options.isas &= ~ISA_BIT(isa);
    for (const case_family *family = f16_families; family->name; family++) {
        if (!strstr(family->name, options.filter))
            continue;
        if (options.isas)
            check_family(family, &options, total);
        else
            printf("  %-16s skipped, as f16 arithmetic needs fp16\n", family->name);
    }
}

static tally check(const harness_options *options)
{
    const isa_set host = host_isas(), all = ISA_BIT(ACL_ISA_COUNT) - 1;
    printf("seed: %" PRIu64 "\n", options->seed);
    print_isas("running", options->isas);
    print_isas("skipped, as not asked for", host & ~options->isas);
    print_isas("skipped, as this processor lacks them", all & ~host);

    tally total = {0};
    for (size_t i = 0; family_lists[i]; i++)
        for (const case_family *family = family_lists[i]; family->name; family++)
            if (strstr(family->name, options->filter))
                check_family(family, options, &total);
    check_f16(*options, &total);
    printf("%d passed, %d failed\n", total.passed, total.failed);
    return total;
}

static tally bench(const harness_options *options)
{
    const char *const own[] = {options->filter, NULL};
    print_isas("timing", ISA_BIT(highest_isa(options->isas)));
    tally total = {0};
    for (const char *const *text = strchr(own[0], '|') ? own : bench_cases; *text; text++) {
        if (!strstr(*text, options->filter))
            continue;
        if (bench_case(*text, options))
            total.passed++;
        else
            total.failed++;
    }
    return total;
}

static void run(void *context)
{
    command *self = context;
    const tally total = self->benches ? bench(&self->options) : check(&self->options);
    if (total.passed + total.failed == 0)
        printf("nothing that can run here matches '%s'\n", self->options.filter);
    self->status = total.passed > 0 && total.failed == 0 ? 0 : 1;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},
        {"isa", required_argument, NULL, 'i'},
        {"expect-isa", required_argument, NULL, 'e'},
        {"threads", required_argument, NULL, 't'},
        {"bench", no_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    command self = {.options = {.seed = 1, .isas = host_isas(), .threads = 1}, .status = 1};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'h' || !parse_option(&self, option, optarg)) {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : 2;
        }
    }
    if (argc - optind > 1) {
        fputs(usage, stderr);
        return 2;
    }
    self.options.filter = optind < argc ? argv[optind] : "";

    if (self.expected & ~host_isas()) {
        print_isas("FAILED, as this processor lacks", self.expected & ~host_isas());
        return 1;
    }
    if (!acl_guard(run, &self))
        printf("FAILED: out of memory\n");
    return self.status;
}
