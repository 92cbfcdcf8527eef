/* Times challengers against a step's default, and keeps one only if it is right and clearly faster.
 *
 * A first timing only says who is worth a duel. In the duel the rivals take turns, so that a change
 * of clock speed or of load falls on all of them. */

#include "tools/tune/contest.h"

#include <stdlib.h>

#include "base/diagnostics/own_report.h"
#include "tools/tune/progress.h"
#include "tools/tune/sample.h"

/* A challenger may lose one round. By chance alone, an equal would pass 1 duel in 50 at most. */
enum { FIRST_ROUNDS = 3, DUEL_ROUNDS = 9, MOST_LOSSES = 1 };
#define ROUND_MS 2.0
#define MARGIN 0.98 /* it wins a round by taking less than this share of each rival's time */
#define WAIT_MS 0.2 /* a lone run's time includes a wait for the device, of up to this */

typedef struct entrant {
    const char *configuration;
    acl_arena *arena; /* NULL while it is not on the device */
    acl_cl_trial trial;
    double rounds[DUEL_ROUNDS];
} entrant;

typedef struct contest {
    const tune_job *job;
    tune_step *step;
    acl_prepare_context context; /* with an arena that lasts as long as the contest */
    const acl_node *sample, *answer;
    entrant usual, leader; /* the leader is absent while the default leads */
} contest;

static contest open_contest(const tune_job *job, tune_step *step)
{
    contest self = {job, step, job->context};
    self.context.arena = acl_arena_child(job->context.arena);
    self.sample = tune_sample_of(self.context.arena, step->node);
    return self;
}

static void withdraw(entrant *who)
{
    acl_arena_destroy(who->arena);
    who->arena = NULL;
}

/* Prepares a configuration and runs it once. */
static acl_cl_outcome enter(const contest *self, const char *configuration, entrant *who,
                            acl_report *report)
{
    *who = (entrant){configuration, acl_arena_child(self->context.arena)};
    acl_prepare_context context = self->context;
    context.arena = who->arena;
    context.report = report;
    acl_cl_outcome outcome =
        acl_cl_trial_prepare(&who->trial, &context, self->sample, configuration);
    if (outcome == ACL_CL_READY && !acl_cl_trial_run(&who->trial, report))
        outcome = ACL_CL_FAILED;
    if (outcome != ACL_CL_READY)
        withdraw(who);
    return outcome;
}

bool tune_time_default(const tune_job *job, tune_step *step)
{
    contest self = open_contest(job, step);
    acl_report *report = job->context.report;
    acl_cl_outcome outcome = ACL_CL_DOES_NOT_FIT;
    while (outcome == ACL_CL_DOES_NOT_FIT && !tune_step_is_done(step))
        outcome = enter(&self, step->proposals.list.items[step->tried++], &self.usual, report);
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

static void drop(const contest *self, const char *configuration, const char *why)
{
    const acl_node *node = self->step->node;
    ACL_PUSH(self->job->context.arena, self->step->dropped, configuration);
    acl_reject_at(self->context.report, ACL_OK, node, node->where, "'%s' is dropped: %s",
                  configuration, why);
}

static bool is_right(const contest *self, const entrant *who)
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

static double median_round(entrant *who)
{
    qsort(who->rounds, DUEL_ROUNDS, sizeof *who->rounds, compare_times);
    return who->rounds[DUEL_ROUNDS / 2];
}

static bool wins_duel(contest *self, entrant *challenger, acl_report *faults)
{
    entrant *const rivals[] = {&self->usual, &self->leader};
    int losses = 0;
    for (int round = 0; round < DUEL_ROUNDS; round++) {
        const double time = acl_cl_trial_time(&challenger->trial, 1, ROUND_MS, faults);
        challenger->rounds[round] = time;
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

static bool looks_faster(const contest *self, const entrant *challenger, acl_report *faults)
{
    const double to_beat = self->step->best_ms;
    if (!self->step->best)
        return true;
    const double once = acl_cl_trial_time(&challenger->trial, 0, 0, faults);
    if (once < 0 || once > 2 * to_beat + WAIT_MS)
        return false;
    const double time = acl_cl_trial_time(&challenger->trial, FIRST_ROUNDS, ROUND_MS, faults);
    return time >= 0 && time < MARGIN * to_beat;
}

static void try_configuration(contest *self, const char *configuration, acl_report *faults)
{
    tune_step *step = self->step;
    entrant challenger;
    if (enter(self, configuration, &challenger, faults) == ACL_CL_READY &&
        looks_faster(self, &challenger, faults) && is_right(self, &challenger) &&
        wins_duel(self, &challenger, faults)) {
        withdraw(&self->leader);
        self->leader = challenger;
        step->best = configuration;
        step->best_ms = median_round(&challenger);
        if (self->usual.arena)
            step->usual_ms = median_round(&self->usual);
        return;
    }
    withdraw(&challenger);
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
static bool enter_rivals(contest *self)
{
    tune_step *step = self->step;
    acl_report *report = self->context.report;
    if (step->best && step->best != step->usual &&
        enter(self, step->best, &self->leader, report) != ACL_CL_READY)
        return false;
    if (was_dropped(step, step->usual))
        return true;
    if (enter(self, step->usual, &self->usual, report) != ACL_CL_READY)
        return false;
    if (step->best)
        return true;
    if (is_right(self, &self->usual)) {
        step->best = step->usual;
        step->best_ms = step->usual_ms;
    } else {
        withdraw(&self->usual);
    }
    return true;
}

bool tune_challenge(const tune_job *job, tune_step *step, double until_ms)
{
    contest self = open_contest(job, step);
    acl_report *faults = acl_report_in(self.context.arena);

    self.answer = tune_answer_for(&self.context, self.sample);
    const bool ready = self.answer && enter_rivals(&self);
    while (ready && !tune_step_is_done(step) && !tune_must_stop(job)) {
        try_configuration(&self, step->proposals.list.items[step->tried], faults);
        step->tried += !tune_signal();
        tune_show_progress(job, "tuning", step, false);
        if (acl_host_milliseconds() >= until_ms)
            break;
    }
    acl_arena_destroy(self.context.arena);
    return ready;
}
