/* Spends the budget: first on timing the defaults, then on each step by its share of the time. */

#include <stdlib.h>
#include <string.h>

#include "backends/opencl/tuning/tuning.h"
#include "passes/lower/transfer.h"
#include "tools/tune/contest.h"
#include "tools/tune/progress.h"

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
            *step =
                (tune_step){signature, node, 0, acl_cl_proposals_for(arena, node, &target->gpu)};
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
        tune_show_progress(job, "timing", step, true);
        if (!tune_time_default(job, step))
            return false;
        modelled += step->weight;
        step->weight = step->usual_ms * (double)step->uses;
        measured += step->weight;
    }
    sort_steps(job);
    return true;
}

/* An earlier winner challenges first, so that a short search does not undo a long one. */
static void put_next(tune_step *step, const char *configuration)
{
    const char **next = step->proposals.list.items + step->tried;
    for (size_t i = 0; configuration && step->tried + i < step->proposals.list.count; i++) {
        const char *found = next[i];
        if (strcmp(found, configuration) == 0) {
            memmove(next + 1, next, i * sizeof *next);
            next[0] = found;
            return;
        }
    }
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
    tune_show_progress(job, "tuning", step, true);
    if (!step->usual && !tune_time_default(job, step))
        return false;
    put_next(step, acl_map_get(earlier, step->signature));
    const size_t tried = step->tried;
    if (!tune_challenge(job, step, now + share * (job->deadline_ms - now)))
        return false;
    return !step->best || step->tried == tried || save(job, step);
}

static bool has_work_left(const tune_job *job, size_t first, double *weight)
{
    bool any = false;
    *weight = 0;
    for (size_t i = first; i < job->steps.count; i++) {
        if (!tune_step_is_done(job->steps.items[i])) {
            *weight += job->steps.items[i]->weight;
            any = true;
        }
    }
    return any && !tune_must_stop(job);
}

/* What a step leaves of its share goes to those after it, and what they leave to the next round. */
static bool hold_rounds(const tune_job *job, const acl_map *earlier)
{
    for (double weight; has_work_left(job, 0, &weight);) {
        for (size_t i = 0; has_work_left(job, i, &weight); i++) {
            tune_step *step = job->steps.items[i];
            if (!tune_step_is_done(step) &&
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
    tune_clear_progress();
    return finished;
}
