/* Searches for the fastest configuration of each of a model's steps, within a budget of time. */

#include "backends/opencl/tuning/tuning.h"
#include "base/diagnostics/report.h"
#include "passes/lower/lower.h"
#include "tools/common/text.h"
#include "tools/tune/sample.h"
#include "tools/tune/tune.h"
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Progress, and the signals that stop tuning ---- */

static atomic_int caught; /* a driver's thread may be the one that takes the signal */

static void note_signal(int number)
{
    caught = number;
}

void tune_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int tune_signal(void)
{
    return caught;
}

static bool must_stop(const tune_job *job)
{
    return caught || acl_host_milliseconds() >= job->deadline_ms;
}

/* Redraws a terminal's bar. Elsewhere it prints a line, if `is_new` work begins on the step. */
static void show_progress(const tune_job *job, const char *activity, const tune_step *step,
                          bool is_new)
{
    size_t tried = 0, proposed = 0;
    for (size_t i = 0; i < job->steps.count; i++) {
        tried += job->steps.items[i]->tried;
        proposed += job->steps.items[i]->proposals.list.count;
    }
    const double seconds = (acl_host_milliseconds() - job->start_ms) / 1000;
    const char *text = cli_format("%.0f of %d s, %zu of %zu tried: %s %s", seconds, job->budget,
                                  tried, proposed, activity, step->signature);
    if (cli_can_draw_bar())
        cli_draw_bar(ACL_MAX(seconds / job->budget, (double)tried / (double)proposed), text);
    else if (is_new)
        fprintf(stderr, "%s\n", text);
    cli_clear_scratch();
}

static bool is_done(const tune_step *step)
{
    return step->tried == step->proposals.list.count;
}

/* ---- The benchmark of one step ----
 *
 * A candidate replaces the default only if it is right and clearly faster. A first timing weeds out
 * the slow. The rest are timed in turns with the default and the best so far, so that a change of
 * clock speed or of load falls on all of them. */

/* A candidate may lose one round. By chance alone, an equal would pass 1 time in 50 at most. */
enum { FIRST_ROUNDS = 3, PAIRED_ROUNDS = 9, MOST_LOSSES = 1 };
#define ROUND_MS 2.0
#define MARGIN 0.98 /* it wins a round by taking less than this share of each rival's time */
#define WAIT_MS 0.2 /* a lone run's time includes a wait for the device, of up to this */

typedef struct candidate {
    const char *configuration;
    acl_arena *arena; /* NULL while it is not on the device */
    acl_cl_trial trial;
    double rounds[PAIRED_ROUNDS];
} candidate;

typedef struct benchmark {
    const tune_job *job;
    tune_step *step;
    acl_prepare_context context; /* with an arena that lasts as long as the benchmark */
    const acl_node *sample, *answer;
    candidate usual, leader; /* the leader is absent while the default leads */
} benchmark;

static benchmark open_benchmark(const tune_job *job, tune_step *step)
{
    benchmark self = {job, step, job->context};
    self.context.arena = acl_arena_child(job->context.arena);
    self.sample = tune_sample_of(self.context.arena, step->node);
    return self;
}

static void unload(candidate *who)
{
    acl_arena_destroy(who->arena);
    who->arena = NULL;
}

/* Prepares a configuration and runs it once. */
static acl_cl_outcome load(const benchmark *self, const char *configuration, candidate *who,
                           acl_report *report)
{
    *who = (candidate){configuration, acl_arena_child(self->context.arena)};
    acl_prepare_context context = self->context;
    context.arena = who->arena;
    context.report = report;
    acl_cl_outcome outcome =
        acl_cl_trial_prepare(&who->trial, &context, self->sample, configuration);
    if (outcome == ACL_CL_READY && !acl_cl_trial_run(&who->trial, report))
        outcome = ACL_CL_FAILED;
    if (outcome != ACL_CL_READY)
        unload(who);
    return outcome;
}

/* Finds and times the default, which is the first configuration that fits. False after an error. */
static bool time_default(const tune_job *job, tune_step *step)
{
    benchmark self = open_benchmark(job, step);
    acl_report *report = job->context.report;
    acl_cl_outcome outcome = ACL_CL_DOES_NOT_FIT;
    while (outcome == ACL_CL_DOES_NOT_FIT && !is_done(step))
        outcome = load(&self, step->proposals.list.items[step->tried++], &self.usual, report);
    if (outcome == ACL_CL_DOES_NOT_FIT)
        acl_reject_at(report, ACL_DEVICE_ERROR, step->node, step->node->where,
                      "none of its kernels fits the limits of %s; pin it with `backend: cpu`",
                      job->context.target->gpu.name);
    if (outcome == ACL_CL_READY)
        step->usual_ms = acl_cl_trial_time(&self.usual.trial, FIRST_ROUNDS, ROUND_MS, report);
    if (outcome == ACL_CL_READY && step->usual_ms >= 0)
        step->usual = self.usual.configuration;
    acl_arena_destroy(self.context.arena);
    return step->usual;
}

static void drop(const benchmark *self, const char *configuration, const char *why)
{
    const acl_node *node = self->step->node;
    ACL_PUSH(self->job->context.arena, self->step->dropped, configuration);
    acl_reject_at(self->context.report, ACL_OK, node, node->where, "'%s' is dropped: %s",
                  configuration, why);
}

static bool is_right(const benchmark *self, const candidate *who)
{
    acl_phrase why;
    const bool right = tune_trial_is_right(&who->trial, self->answer, &why);
    if (!right)
        drop(self, who->configuration, why.text);
    return right;
}

static int compare_times(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_round(candidate *who)
{
    qsort(who->rounds, PAIRED_ROUNDS, sizeof *who->rounds, compare_times);
    return who->rounds[PAIRED_ROUNDS / 2];
}

static bool wins_paired_rounds(benchmark *self, candidate *next, acl_report *faults)
{
    candidate *const rivals[] = {&self->usual, &self->leader};
    int losses = 0;
    for (int round = 0; round < PAIRED_ROUNDS; round++) {
        const double time = acl_cl_trial_time(&next->trial, 1, ROUND_MS, faults);
        next->rounds[round] = time;
        bool wins = true;
        for (size_t i = 0; i < ACL_COUNT(rivals); i++) {
            if (!rivals[i]->arena)
                continue;
            rivals[i]->rounds[round] = acl_cl_trial_time(&rivals[i]->trial, 1, ROUND_MS, faults);
            wins &= time < MARGIN * rivals[i]->rounds[round];
        }
        losses += !wins;
        if (losses > MOST_LOSSES || acl_report_errors(faults) > 0 || tune_signal())
            return false;
    }
    return true;
}

static bool looks_faster(const benchmark *self, const candidate *next, acl_report *faults)
{
    const double to_beat = self->step->best_ms;
    if (!self->step->best)
        return true;
    const double once = acl_cl_trial_time(&next->trial, 0, 0, faults);
    if (once < 0 || once > 2 * to_beat + WAIT_MS)
        return false;
    const double time = acl_cl_trial_time(&next->trial, FIRST_ROUNDS, ROUND_MS, faults);
    return time >= 0 && time < MARGIN * to_beat;
}

static void try_configuration(benchmark *self, const char *configuration, acl_report *faults)
{
    tune_step *step = self->step;
    candidate next;
    if (load(self, configuration, &next, faults) == ACL_CL_READY &&
        looks_faster(self, &next, faults) && is_right(self, &next) &&
        wins_paired_rounds(self, &next, faults)) {
        unload(&self->leader);
        self->leader = next;
        step->best = configuration;
        step->best_ms = median_round(&next);
        if (self->usual.arena)
            step->usual_ms = median_round(&self->usual);
        return;
    }
    unload(&next);
    /* Ctrl-C reaches a driver's compiler too, which is no fault of the configuration. */
    if (acl_report_count(faults) > 0 && !tune_signal())
        drop(self, configuration, acl_report_diagnostic(faults, 0)->message);
    acl_report_clear(faults);
}

static bool was_dropped(const tune_step *step, const char *configuration)
{
    for (size_t i = 0; i < step->dropped.count; i++)
        if (step->dropped.items[i] == configuration)
            return true;
    return false;
}

/* Puts the default and the leader on the device. A default that is wrong takes no part. */
static bool load_rivals(benchmark *self)
{
    tune_step *step = self->step;
    acl_report *report = self->context.report;
    if (step->best && step->best != step->usual &&
        load(self, step->best, &self->leader, report) != ACL_CL_READY)
        return false;
    if (was_dropped(step, step->usual))
        return true;
    if (load(self, step->usual, &self->usual, report) != ACL_CL_READY)
        return false;
    if (step->best)
        return true;
    if (is_right(self, &self->usual)) {
        step->best = step->usual;
        step->best_ms = step->usual_ms;
    } else {
        unload(&self->usual);
    }
    return true;
}

/* Tries the next configurations until the clock reads `until_ms`, and at least one unless tuning
 * must stop. The step has its default. False after an error. */
static bool try_candidates(const tune_job *job, tune_step *step, double until_ms)
{
    benchmark self = open_benchmark(job, step);
    acl_report *faults = acl_report_in(self.context.arena);

    self.answer = tune_answer_for(&self.context, self.sample);
    const bool ready = self.answer && load_rivals(&self);
    while (ready && !is_done(step) && !must_stop(job)) {
        try_configuration(&self, step->proposals.list.items[step->tried], faults);
        step->tried += !tune_signal();
        show_progress(job, "tuning", step, false);
        if (acl_host_milliseconds() >= until_ms)
            break;
    }
    acl_arena_destroy(self.context.arena);
    return ready;
}

/* ---- The budget: first the defaults are timed, then each step gets its share ---- */

static int heaviest_first(const void *a, const void *b)
{
    const tune_step *first = *(tune_step *const *)a, *second = *(tune_step *const *)b;
    if (first->weight != second->weight)
        return first->weight < second->weight ? 1 : -1;
    return strcmp(first->signature, second->signature);
}

static void sort_steps(tune_job *job)
{
    if (job->steps.count > 0)
        qsort(job->steps.items, job->steps.count, sizeof(tune_step *), heaviest_first);
}

void tune_collect_steps(tune_job *job, const acl_node_list *nodes)
{
    acl_arena *arena = job->context.arena;
    const acl_target *target = job->context.target;
    acl_map seen = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        if (node->backend != &acl_backend_opencl || node->op == &acl_op_transfer)
            continue;
        const char *signature = acl_cl_signature(arena, node);
        tune_step *step = acl_map_get(&seen, signature);
        if (!step) {
            step = ACL_NEW(arena, tune_step);
            acl_arena *brief = acl_arena_child(arena);
            const acl_node *sample = tune_sample_of(brief, node); /* which has its weights' data */
            *step =
                (tune_step){signature, node, 0, acl_cl_proposals_for(arena, sample, &target->gpu)};
            acl_arena_destroy(brief);
            acl_map_put(arena, &seen, signature, step);
            ACL_PUSH(arena, job->steps, step);
        }
        step->uses++;
        step->weight += acl_backend_opencl.cost(node, target);
    }
    sort_steps(job);
}

/* In half the budget at most. The steps that are left keep their modelled weights, to scale. */
static bool survey(tune_job *job)
{
    const double until_ms = (job->start_ms + job->deadline_ms) / 2;
    double modelled = 0, measured = 0;
    for (size_t i = 0; i < job->steps.count; i++) {
        tune_step *step = job->steps.items[i];
        if (tune_signal() || acl_host_milliseconds() >= until_ms) {
            step->weight *= modelled > 0 ? measured / modelled : 1;
            continue;
        }
        show_progress(job, "timing", step, true);
        if (!time_default(job, step))
            return false;
        modelled += step->weight;
        step->weight = step->usual_ms * (double)step->uses;
        measured += step->weight;
    }
    sort_steps(job);
    return true;
}

static bool save(const tune_job *job, const tune_step *step)
{
    const acl_prepare_context *context = &job->context;
    const acl_cl_tuning_entry entry = {step->signature, step->best, step->best_ms};
    return acl_cl_tuning_update(context->arena, job->path, &context->target->gpu, &entry, 1,
                                context->report);
}

static bool visit(const tune_job *job, tune_step *step, const acl_map *earlier, double share)
{
    const double now = acl_host_milliseconds();
    show_progress(job, "tuning", step, true);
    if (!step->usual && !time_default(job, step))
        return false;
    /* An earlier winner is tried first, so that a short search does not undo a long one. */
    acl_cl_prefer(&step->proposals, step->tried, acl_map_get(earlier, step->signature));
    const size_t tried = step->tried;
    if (!try_candidates(job, step, now + share * (job->deadline_ms - now)))
        return false;
    return !step->best || step->tried == tried || save(job, step);
}

static bool has_work_left(const tune_job *job, size_t first, double *weight)
{
    bool any = false;
    *weight = 0;
    for (size_t i = first; i < job->steps.count; i++) {
        if (!is_done(job->steps.items[i])) {
            *weight += job->steps.items[i]->weight;
            any = true;
        }
    }
    return any && !must_stop(job);
}

/* What a step leaves of its share goes to those after it, and what they leave to the next round. */
static bool hold_rounds(const tune_job *job, const acl_map *earlier)
{
    for (double weight; has_work_left(job, 0, &weight);) {
        for (size_t i = 0; has_work_left(job, i, &weight); i++) {
            tune_step *step = job->steps.items[i];
            if (!is_done(step) &&
                !visit(job, step, earlier, weight > 0 ? step->weight / weight : 1))
                return false;
        }
    }
    return true;
}

bool tune_search(tune_job *job)
{
    const acl_prepare_context *context = &job->context;
    acl_map earlier = {0};
    if (!acl_cl_tuning_read(context->arena, job->path, &context->target->gpu, &earlier,
                            context->report))
        return false;
    job->start_ms = acl_host_milliseconds();
    job->deadline_ms = job->start_ms + 1000.0 * job->budget;
    tune_catch_signals();
    const bool finished = survey(job) && hold_rounds(job, &earlier);
    if (cli_can_draw_bar())
        cli_clear_bar();
    return finished;
}
