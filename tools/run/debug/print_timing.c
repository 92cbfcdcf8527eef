/* The figures of --profile and --bench as text for people. */

#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/run/names.h"
#include "tools/run/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 100, GAP = 2, LEAST_ROOM = 24 };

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

/* Cuts the middle out of a name, between characters: importers' names differ at both ends. */
static char *shortened(const char *name, size_t room)
{
    if (cli_width(name) <= room)
        return cli_format("%s", name);
    size_t head = (room - strlen("...")) / 2, tail = strlen(name) - head;
    while (head > 0 && (name[head] & 0xC0) == 0x80)
        head--;
    while ((name[tail] & 0xC0) == 0x80)
        tail++;
    return cli_format("%.*s...%s", (int)head, name, name + tail);
}

/* All of a step's names if they fit; otherwise the main one, and how many more there are. */
static char *label_of(const run_names *names, const acl_step_info *step, size_t room)
{
    char *label = cli_join(step->nodes, step->node_count, ", ");
    if (cli_width(label) <= room)
        return label;
    free(label);
    char more[32] = "";
    if (step->node_count > 1)
        snprintf(more, sizeof more, " +%zu", step->node_count - 1);
    label = shortened(run_main_node(names, step)->name, room - strlen(more));
    cli_append(&label, "%s", more);
    return label;
}

/* What the other columns leave of a line. The total has the widest time and share. */
static size_t room_for_names(const acl_plan *plan, double total)
{
    size_t algorithm = strlen("(all steps)"), backend = strlen("back end");
    for (size_t i = 0; i < acl_plan_step_count(plan); i++) {
        const acl_step_info *step = acl_plan_step(plan, i);
        if (step->algorithm && strlen(step->algorithm) > algorithm)
            algorithm = strlen(step->algorithm);
        if (strlen(step->backend) > backend)
            backend = strlen(step->backend);
    }
    const size_t used = (size_t)snprintf(NULL, 0, "%.3f100.0%%GFLOP/s", total) + algorithm +
                        backend + (CLI_COUNT(columns) - 1) * GAP;
    return used + LEAST_ROOM < LINE_WIDTH ? LINE_WIDTH - used : LEAST_ROOM;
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

    run_names names = run_names_of(plan);
    const size_t room = room_for_names(plan, total);
    cli_table table = {columns, CLI_COUNT(columns)};
    for (size_t i = 0; i < count; i++) {
        const acl_step_info *step = acl_plan_step(plan, order[i].index);
        add_figures(&table, order[i].milliseconds, total, (double)step->multiply_adds);
        cli_table_add(&table, "%s", step->algorithm ? step->algorithm : "-");
        cli_table_add(&table, "%s", step->backend);
        cli_table_take(&table, label_of(&names, step, room));
    }
    add_figures(&table, total, total, multiply_adds);
    cli_table_add(&table, "(all steps)");
    cli_table_print(&table);
    run_free_names(&names);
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
    int threads = acl_plan_thread_count(plan);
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
               "memory", (double)timing->peak_resident_bytes / 1e6,
               (double)acl_executor_packed_weight_bytes(session->executor) / 1e6,
               (double)acl_executor_arena_bytes(session->executor) / 1e6);
    }
}
