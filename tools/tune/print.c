/* The times before and after tuning, as a table or as JSON. */

#include <stdio.h>

#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/tune/progress.h"
#include "tools/tune/tune.h"

static const cli_column columns[] = {
    {"name"},           {"op"},         {"result"},      {"uses", true},    {"before ms", true},
    {"after ms", true}, {"gain", true}, {"tried", true}, {"configuration"},
};

typedef struct totals {
    double before, after; /* of all uses of the steps that were timed */
    size_t tried, proposed;
} totals;

static double time_after(const tune_step *step)
{
    return step->best ? step->best_ms : step->usual_ms;
}

static const char *configuration_of(const tune_step *step)
{
    return step->best ? step->best : step->usual;
}

static totals add_up(const tune_job *job)
{
    totals sums = {0};
    for (size_t i = 0; i < job->steps.count; i++) {
        const tune_step *step = job->steps.items[i];
        sums.before += step->usual_ms * (double)step->uses;
        sums.after += time_after(step) * (double)step->uses;
        sums.tried += step->tried;
        sums.proposed += step->proposals.list.count;
    }
    return sums;
}

/* The node that the user wrote, and not one that a pass made of it. */
static const char *name_of(const tune_step *step)
{
    const acl_node *node = step->node;
    return node->origins.count ? node->origins.items[0]->name : node->name;
}

static void add_figures(cli_table *table, totals figures)
{
    if (figures.after > 0) {
        cli_table_add(table, "%.4f", figures.before);
        cli_table_add(table, "%.4f", figures.after);
        cli_table_add(table, "%.2fx", figures.before / figures.after);
    } else {
        for (int i = 0; i < 3; i++)
            cli_table_add(table, "-");
    }
    cli_table_add(table, "%zu/%zu", figures.tried, figures.proposed);
}

void tune_print_table(const tune_job *job)
{
    cli_table table = {columns, CLI_COUNT(columns)};
    for (size_t i = 0; i < job->steps.count; i++) {
        const tune_step *step = job->steps.items[i];
        cli_table_add(&table, "%s", name_of(step));
        cli_table_add(&table, "%s", step->node->op->name);
        cli_table_add(&table, "%s", acl_desc_phrase(acl_node_output(step->node, 0)).text);
        cli_table_add(&table, "%zu", step->uses);
        add_figures(&table, (totals){step->usual_ms, time_after(step), step->tried,
                                     step->proposals.list.count});
        cli_table_add(&table, "%s", step->usual ? configuration_of(step) : "-");
    }
    const totals sums = add_up(job);
    cli_table_add(&table, "(all uses)");
    for (int i = 0; i < 3; i++)
        cli_table_add(&table, "%s", "");
    add_figures(&table, sums);
    cli_table_end_row(&table);
    cli_table_print(&table);

    putchar('\n');
    if (tune_signal())
        cli_print_line("Interrupted; what was found so far is kept.");
    else if (sums.tried < sums.proposed)
        cli_print_line("The budget of %d s ran out; a larger --budget tries more.", job->budget);
    cli_print_line("Saved in %s, for %s.", job->path, job->context.target->gpu.name);
}

static json_t *json_of(const tune_step *step)
{
    json_t *entry = json_object();
    cli_json_set(entry, "node", cli_json_text(name_of(step)));
    cli_json_set(entry, "signature", cli_json_text(step->signature));
    cli_json_set(entry, "uses", json_integer((json_int_t)step->uses));
    cli_json_set(entry, "default", cli_json_text(step->usual));
    cli_json_set(entry, "configuration", cli_json_text(configuration_of(step)));
    cli_json_set(entry, "before_ms", step->usual ? cli_json_number(step->usual_ms) : json_null());
    cli_json_set(entry, "after_ms", step->usual ? cli_json_number(time_after(step)) : json_null());
    cli_json_set(entry, "tried", json_integer((json_int_t)step->tried));
    cli_json_set(entry, "proposed", json_integer((json_int_t)step->proposals.list.count));
    cli_json_set(entry, "dropped", cli_json_texts(step->dropped.items, step->dropped.count));
    return entry;
}

void tune_print_json(const tune_job *job)
{
    const acl_gpu *gpu = &job->context.target->gpu;
    const totals sums = add_up(job);
    json_t *steps = json_array();
    for (size_t i = 0; i < job->steps.count; i++)
        json_array_append_new(steps, json_of(job->steps.items[i]));

    json_t *object = json_object();
    cli_json_set(object, "model", cli_json_text(job->model));
    cli_json_set(object, "file", cli_json_text(job->path));
    cli_json_set(object, "device", cli_json_text(gpu->name));
    cli_json_set(object, "driver", cli_json_text(gpu->driver));
    cli_json_set(object, "complete", json_boolean(sums.tried == sums.proposed));
    cli_json_set(object, "before_ms", cli_json_number(sums.before));
    cli_json_set(object, "after_ms", cli_json_number(sums.after));
    cli_json_set(object, "steps", steps);
    cli_json_print(object);
}
