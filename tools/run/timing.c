/* Warms up, repeats runs and sums up their times. */

#include "tools/run/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Warming up, and a profile without --bench, end at whichever of their limits comes first. */
enum { WARM_UP_RUNS = 10, WARM_UP_MS = 200, PROFILE_RUNS = 20, PROFILE_MS = 500 };

static int compare_times(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static run_spread spread_of(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    double median = (times[(count - 1) / 2] + times[count / 2]) / 2;
    return (run_spread){times[0], median, times[count - 1 - count / 10]};
}

/* The library keeps the mean of all runs. The difference of two totals leaves out the cold ones. */
static double step_total(const run_session *session, size_t step)
{
    const acl_plan *plan = acl_executor_plan(session->executor);
    return acl_plan_step(plan, step)->mean_milliseconds * (double)session->run_count;
}

/* getrusage() would count what the parent process held before this program began. */
static uint64_t peak_resident_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    uint64_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}

static cli_status warm_up(run_session *session)
{
    cli_status status = CLI_DONE;
    double spent = 0;
    for (int i = 0; i < WARM_UP_RUNS && spent < WARM_UP_MS && status == CLI_DONE; i++) {
        double milliseconds;
        status = run_session_run(session, &milliseconds);
        spent += milliseconds;
    }
    return status;
}

static cli_status time_runs(run_session *session, run_timing *timing)
{
    int bench = session->flags->bench;
    size_t most = bench ? (size_t)bench : PROFILE_RUNS;
    double *latencies = cli_allocate(most, sizeof *latencies);
    double *computes = cli_allocate(most, sizeof *computes);
    cli_status status;
    size_t count = 0;
    double spent = 0;
    do {
        status = run_session_run(session, &latencies[count]);
        computes[count] = acl_executor_compute_milliseconds(session->executor);
        spent += latencies[count++];
    } while (status == CLI_DONE && count < most && (bench || spent < PROFILE_MS));

    timing->timed_runs = count;
    timing->latency = spread_of(latencies, count);
    timing->compute = spread_of(computes, count);
    free(latencies);
    free(computes);
    return status;
}

cli_status run_and_time(run_session *session, run_timing *timing)
{
    *timing = (run_timing){.load = session->model_ms + session->executor_ms};
    cli_status status = run_session_run(session, &timing->first_run);
    if (status != CLI_DONE || !(session->flags->bench || session->flags->engine.profile))
        return status;
    status = warm_up(session);
    if (status != CLI_DONE)
        return status;

    size_t step_count = acl_plan_step_count(acl_executor_plan(session->executor));
    timing->steps = cli_allocate(step_count, sizeof *timing->steps);
    for (size_t i = 0; i < step_count; i++)
        timing->steps[i] = step_total(session, i);
    status = time_runs(session, timing);
    timing->peak_resident_bytes = peak_resident_bytes();
    for (size_t i = 0; i < step_count; i++) {
        double spent = step_total(session, i) - timing->steps[i];
        timing->steps[i] = spent > 0 ? spent / (double)timing->timed_runs : 0;
    }
    return status;
}

void run_free_timing(run_timing *timing)
{
    free(timing->steps);
}
