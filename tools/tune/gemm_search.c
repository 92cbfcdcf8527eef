/* Times what the back end proposes, then climbs from the fastest by changing a setting at a time.
 */

#include "tools/tune/gemm_search.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/tune/progress.h"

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
    const tune_product *product;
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
        tune_gemm_run(&trial, &context, self->product, self->operands, configuration);
    const double milliseconds =
        outcome == ACL_CL_READY
            ? acl_cl_trial_time(&trial, rounds, ROUND_MILLISECONDS, context.report)
            : INFINITY;
    self->failed |= outcome == ACL_CL_FAILED || milliseconds < 0;
    acl_arena_destroy(context.arena);
    return milliseconds;
}

bool tune_gemm_time(const acl_prepare_context *context, const tune_product *product,
                    const char *configuration, tune_gemm_timing *timing)
{
    search self = {context, product, tune_gemm_operands(context->arena, product)};
    *timing = (tune_gemm_timing){configuration, measure(&self, configuration, CAREFUL_ROUNDS)};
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
    const acl_cl_gemm gemm = tune_gemm_of(self->product);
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
static tune_gemm_timing hold_final(search *self)
{
    const double usual = measure(self, self->first, CAREFUL_ROUNDS);
    tune_gemm_timing best = {self->first, usual, self->timed, usual};
    for (size_t i = 0; i < ACL_MIN(self->timed, (size_t)LEADERS) && !self->failed; i++) {
        const char *configuration = self->entries.items[i].configuration;
        const double milliseconds =
            configuration == self->first ? usual : measure(self, configuration, CAREFUL_ROUNDS);
        if (milliseconds < best.milliseconds)
            best = (tune_gemm_timing){configuration, milliseconds, self->timed, usual};
    }
    return best;
}

bool tune_gemm_search(const acl_prepare_context *context, const tune_product *product, int seconds,
                      tune_gemm_timing *timing)
{
    const acl_cl_gemm gemm = tune_gemm_of(product);
    acl_cl_proposals proposals = {context->arena};
    acl_cl_gemm_propose(&gemm, &context->target->gpu, &proposals);
    search self = {context, product, tune_gemm_operands(context->arena, product),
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
    *timing = hold_final(&self);
    return !self.failed;
}
