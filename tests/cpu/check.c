/* Holds a family of cases against the reference, on each instruction set and on 1 and 3 threads. */

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend/strips.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/dispatch.h"
#include "base/element.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "tests/cpu/harness.h"
#include "tests/support/share.h"

/* What is running, for the report of a failure or a crash. */
static char running[512];

static void name_the_crash(int number)
{
    static const char lead[] = "CRASHED ";
    if (write(STDOUT_FILENO, lead, sizeof lead - 1) > 0)
        (void)!write(STDOUT_FILENO, running, strlen(running));
    raise(number);
}

static bool is_close(const case_family *family, double floor, double actual, double expected)
{
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= family->tolerance * (fabs(expected) + floor);
}

static bool matches_reference(const case_family *family, const trial *run, size_t result)
{
    const acl_value *value = run->node->outputs.items[result];
    const int64_t count = acl_desc_count(&value->desc);
    if (count == 0)
        return true;
    const bool is_rough_half = value->desc.type == ACL_F16 && family->tolerance > 0;
    const bool is_real = value->desc.type == ACL_F32 || value->desc.type == ACL_F64;
    if ((!is_real && !is_rough_half) || case_is_quantised(run->node))
        return case_has_same_bits(value, run->data.outputs[result]);
    const double terms = (double)run->node->multiply_adds / (double)count;
    const double floor = family->floor * sqrt(fmax(terms, 1));
    for (int64_t i = 0; i < count; i++) {
        const double actual = acl_load(&value->desc, run->data.outputs[result], i);
        const double expected = acl_load(&value->desc, value->data, i);
        if (!is_close(family, floor, actual, expected)) {
            printf("element %" PRId64 " of %s is %.17g, not %.17g\n", i,
                   acl_desc_phrase(&value->desc).text, actual, expected);
            return false;
        }
    }
    return true;
}

static bool run_guarded(trial *run, acl_arena *arena, const acl_node *node, acl_target target,
                        int threads)
{
    const fence side = threads == 1 ? FENCE_AFTER : FENCE_BEFORE;
    target.threads = threads;
    if (!trial_prepare(run, arena, node, &target, side))
        return false;
    trial_run(run);
    if (trial_guards_hold(run, side))
        return true;
    printf("it wrote outside its results or its scratch, on %d threads\n", threads);
    return false;
}

/* Returns the algorithm that passed, or NULL. */
static const char *check_on(const case_family *family, acl_arena *arena, const acl_node *node,
                            acl_target target)
{
    trial alone, shared;
    if (!run_guarded(&alone, arena, node, target, 1) ||
        !run_guarded(&shared, arena, node, target, 3))
        return NULL;
    for (size_t i = 0; i < node->outputs.count; i++) {
        const size_t bytes = (size_t)acl_desc_bytes(acl_node_output(node, i));
        if (!matches_reference(family, &alone, i))
            return NULL;
        if (memcmp(alone.data.outputs[i], shared.data.outputs[i], bytes) != 0) {
            printf("1 and 3 threads give different bits\n");
            return NULL;
        }
    }
    return alone.kernel.algorithm;
}

/* Small caches cut small cases into many blocks; the speed sways the choice of algorithm. */
static acl_target random_target(acl_random *random)
{
    acl_target target = {.name = "random", .memory_bandwidth = 10e9};
    target.l1_bytes = (size_t)4096 << acl_random_int(random, 0, 4);
    target.l2_bytes = (size_t)16384 << acl_random_int(random, 0, 6);
    target.core_flops = acl_random_int(random, 0, 1) ? 50e9 : 5e9;
    target.low_memory = target.l1_bytes == 4096;
    return target;
}

/* For each instruction set, a bit for each of the family's algorithms that was reached. */
typedef unsigned coverage[ACL_ISA_COUNT];

static unsigned algorithm_bit(const case_family *family, const char *algorithm)
{
    for (size_t i = 0; i < ACL_COUNT(family->algorithms) && family->algorithms[i]; i++) {
        const char *found = strstr(algorithm, family->algorithms[i]);
        if (found && (found == algorithm || *found == ' '))
            return 1U << i;
    }
    return 0;
}

/* Whether the node is all in f32, and `isa` runs it with the very kernels of `lower`. */
static bool repeats(const acl_node *node, acl_isa isa, acl_isa lower)
{
    if (case_is_quantised(node) || acl_node_output(node, 0)->type != ACL_F32 ||
        (acl_node_input(node, 0) && acl_node_input(node, 0)->type != ACL_F32))
        return false;
    const acl_cpu_kernels these = acl_cpu_kernels_for(acl_isa_mask(isa), ACL_F32);
    const acl_cpu_kernels those = acl_cpu_kernels_for(acl_isa_mask(lower), ACL_F32);
    const bool has_strips = node->op == &acl_op_fully_connected &&
                            acl_may_be_strips(acl_node_value(node, ACL_DENSE_WEIGHT));
    return these.f32 == those.f32 && (!has_strips || these.blocks == those.blocks);
}

/* Arm cores without half arithmetic must refuse an f16 result; there, that is what is checked. */
static bool is_rightly_refused(const acl_node *node, acl_isa isa)
{
    const acl_target target = {.features = acl_isa_mask(isa)};
    return isa == ACL_ISA_NEON && acl_node_lowp(node) &&
           acl_node_output(node, 0)->type == ACL_F16 && acl_backend_cpu.refusal(node, &target);
}

static void check_case(const case_family *family, const harness_options *options,
                       acl_random *random, tally *count, coverage reached)
{
    acl_arena *arena = acl_arena_create();
    const acl_phrase text = family->generate(random);
    acl_target target = random_target(random);
    test_node *test = case_build(arena, text.text, random);
    if (test)
        test_node_evaluate(test);
    else
        count->failed++;

    unsigned reached_on_lower = 0;
    bool passed_on_lower = false;
    for (acl_isa isa = 0, lower = 0; test && isa < ACL_ISA_COUNT; isa++) {
        if (!(options->isas & ISA_BIT(isa)) || is_rightly_refused(test->node, isa))
            continue;
        if (passed_on_lower && repeats(test->node, isa, lower)) {
            reached[isa] |= reached_on_lower;
            continue;
        }
        lower = isa;
        snprintf(running, sizeof running, "%s on %s: %s\n", family->name, acl_isa_name(isa),
                 text.text);
        target.features = acl_isa_mask(isa) & acl_host_features();
        acl_arena *inner = acl_arena_child(arena);
        const char *algorithm = check_on(family, inner, test->node, target);
        passed_on_lower = algorithm != NULL;
        if (algorithm) {
            reached_on_lower = algorithm_bit(family, algorithm);
            reached[isa] |= reached_on_lower;
            count->passed++;
        } else {
            printf("FAILED %s", running);
            count->failed++;
        }
        acl_arena_destroy(inner);
    }
    acl_arena_destroy(arena);
}

static int count_unreached(const case_family *family, acl_isa isa, unsigned reached)
{
    int count = 0;
    for (size_t i = 0; i < ACL_COUNT(family->algorithms) && family->algorithms[i]; i++) {
        if (!(reached >> i & 1)) {
            printf("FAILED %s on %s: no case passed with '%s'\n", family->name, acl_isa_name(isa),
                   family->algorithms[i]);
            count++;
        }
    }
    return count;
}

static bool reaches_all(const case_family *family, isa_set isas, const coverage reached)
{
    for (acl_isa isa = 0; isa < ACL_ISA_COUNT; isa++)
        for (size_t i = 0; i < ACL_COUNT(family->algorithms) && family->algorithms[i]; i++)
            if (isas & ISA_BIT(isa) && !(reached[isa] >> i & 1))
                return false;
    return true;
}

void check_family(const case_family *family, const harness_options *options, tally *total)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = name_the_crash, .sa_flags = SA_RESETHAND},
              NULL);
    /* A family has the same cases whichever others run. */
    acl_random random = {acl_hash(options->seed, family->name, strlen(family->name))};
    tally count = {0};
    coverage reached = {0};
    for (int i = 0; i < family->count; i++) {
        if (i >= test_share_of(family->count) && reaches_all(family, options->isas, reached))
            break;
        check_case(family, options, &random, &count, reached);
    }
    for (acl_isa isa = 0; isa < ACL_ISA_COUNT; isa++)
        if (options->isas & ISA_BIT(isa))
            count.failed += count_unreached(family, isa, reached[isa]);

    printf("  %-16s %5d %s\n", family->name, count.passed + count.failed,
           count.failed ? "FAILED" : "ok");
    total->passed += count.passed;
    total->failed += count.failed;
}
