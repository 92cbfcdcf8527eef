/* The figures of --profile and --bench as text for people. */

#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/run/debug/timing.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    size_t index;
    double milliseconds;
} timed_step;

static const cli_column columns[] = {
    {"ms", true}, {"share", true}, {"GFLOP/s", true}, {"algorithm"}, {"back end"}, {"nodes"},
};

static int slowest_first(const void *a, const void *b)
{
    const timed_step *first = a;
    const timed_step *second = b;
    if (first->milliseconds != second->milliseconds)
        return first->milliseconds < second->milliseconds ? 1 : -1;
    return (first->index > second->index) - (first->index < second->index);
}

static void add_figures(cli_table *table, double milliseconds, double total, double multiply_adds)
{
    cli_table_add(table, "%.3f", milliseconds);
    cli_table_add(table, "%.1f%%", total > 0 ? 100 * milliseconds / total : 0);
    if (multiply_adds > 0 && milliseconds > 0)
        cli_table_add(table, "%.1f", 2 * multiply_adds / milliseconds / 1e6);
    else
        cli_table_add(table, "-");
}

static void print_profile(const acl_plan *plan, const run_timing *timing)
{
    size_t count = acl_plan_step_count(plan);
    timed_step *order = cli_allocate(count, sizeof *order);
    double total = 0;
    double multiply_adds = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = (timed_step){i, timing->steps[i]};
        total += timing->steps[i];
        multiply_adds += (double)acl_plan_step(plan, i)->multiply_adds;
    }
    qsort(order, count, sizeof *order, slowest_first);

    cli_table table = {columns, CLI_COUNT(columns)};
    for (size_t i = 0; i < count; i++) {
        const acl_step_info *step = acl_plan_step(plan, order[i].index);
        add_figures(&table, order[i].milliseconds, total, (double)step->multiply_adds);
        cli_table_add(&table, "%s", step->algorithm ? step->algorithm : "-");
        cli_table_add(&table, "%s", step->backend);
        cli_table_take(&table, cli_join(step->nodes, step->node_count, ", "));
    }
    add_figures(&table, total, total, multiply_adds);
    cli_table_add(&table, "(all steps)");
    cli_table_print(&table);
    free(order);
}

static void print_spread(const char *title, run_spread spread)
{
    printf("%-10s%10.3f ms median, %.3f min, %.3f p90\n", title, spread.median, spread.min,
           spread.p90);
}

void run_print_timing(const run_session *session, const run_timing *timing)
{
    const acl_plan *plan = acl_executor_plan(session->executor);
    if (!timing->timed_runs)
        return;
    int threads = acl_plan_threads(plan);
    const char *device = acl_plan_device(plan);
    cli_print_line("%zu timed run%s on %d thread%s, with %s%s%s", timing->timed_runs,
                   timing->timed_runs == 1 ? "" : "s", threads, threads == 1 ? "" : "s",
                   acl_plan_isa(plan), device ? ", and on " : "", device ? device : "");
    if (session->flags->engine.profile)
        print_profile(plan, timing);
    if (session->flags->bench) {
        printf("%-10s%10.3f ms\n", "load", timing->load);
        printf("%-10s%10.3f ms\n", "first run", timing->first_run);
        print_spread("latency", timing->latency);
        print_spread("compute", timing->compute);
        printf("%-10s%10.1f MB at the peak, with %.1f of packed weights and %.1f of arena\n",
               "memory", (double)timing->peak_memory_bytes / 1e6,
               (double)acl_executor_packed_weight_bytes(session->executor) / 1e6,
               (double)acl_executor_arena_bytes(session->executor) / 1e6);
    }
}
