/* The report on a conversion, for people and as JSON. */

#include <math.h>
#include <stdio.h>

#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/quantize/job.h"

enum { WORST_NODES_SHOWN = 5, FLOAT_NODES_SHOWN = 6 };

/* Whether it works on floats as it did before, other than to work out a shape. */
static bool stays_float(const quantize_job *job, const acl_node *node)
{
    return job->scheme.nodes[node->id].role == QUANTIZE_UNCHANGED &&
           !node->outputs.items[0]->fixed && acl_type_is_float(acl_node_output(node, 0)->type);
}

static size_t count_converted(const quantize_job *job)
{
    size_t count = 0;
    for (size_t n = 0; n < job->network.checked->nodes.count; n++)
        count += job->scheme.nodes[n].role != QUANTIZE_UNCHANGED;
    return count;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_nodes(const quantize_job *job)
{
    const acl_node_list *nodes = &job->network.checked->nodes;
    cli_text names = {0};
    size_t count = 0;
    for (size_t n = 0; n < nodes->count; n++) {
        if (!stays_float(job, nodes->items[n]))
            continue;
        if (count++ < FLOAT_NODES_SHOWN)
            cli_append(&names, "%s%s", count > 1 ? ", " : " (", nodes->items[n]->name);
    }
    cli_append(&names, "%s", count > FLOAT_NODES_SHOWN ? ", ...)" : count ? ")" : "");
    cli_print_line("Nodes: %zu in %s, %zu left in float%s", count_converted(job),
                   acl_type_name(job->type), count, names.items);
}

static void add_decibels(cli_table *table, quantize_error error)
{
    double decibels = quantize_decibels(error);
    if (isnan(decibels) || decibels == INFINITY)
        cli_table_add(table, "%s", isnan(decibels) ? "overflows" : "exact");
    else
        cli_table_add(table, "%.1f dB", decibels);
}

static void print_outputs(const quantize_comparison *comparison)
{
    static const cli_column columns[] = {
        {"output"}, {"signal to noise", true}, {"same top class", true}};
    cli_table table = {columns, ACL_COUNT(columns) - 1};
    for (size_t i = 0; i < comparison->outputs.count; i++)
        if (comparison->outputs.items[i].items > 0)
            table.column_count = ACL_COUNT(columns);
    printf("\nAgreement with the float model, on %zu sample%s:\n", comparison->samples,
           plural(comparison->samples));
    for (size_t i = 0; i < comparison->outputs.count; i++) {
        const quantize_agreement *output = &comparison->outputs.items[i];
        cli_table_add(&table, "%s", output->name);
        add_decibels(&table, output->error);
        if (output->items > 0)
            cli_table_add(&table, "%zu of %zu (%.1f%%)", output->same_top, output->items,
                          100.0 * (double)output->same_top / (double)output->items);
        cli_table_end_row(&table);
    }
    cli_table_print(&table);
}

static void print_losses(const quantize_comparison *comparison)
{
    static const cli_column columns[] = {{"node"}, {"operator"}, {"signal to noise", true}};
    cli_table table = {columns, ACL_COUNT(columns)};
    printf("\nThe nodes that lose most, each by itself (--keep-float NAME leaves one in float):\n");
    for (size_t n = 0; n < ACL_MIN(comparison->nodes.count, WORST_NODES_SHOWN); n++) {
        const quantize_loss *loss = &comparison->nodes.items[n];
        cli_table_add(&table, "%s", loss->name);
        cli_table_add(&table, "%s", loss->node->op->name);
        add_decibels(&table, loss->error);
    }
    cli_table_print(&table);
}

void quantize_print_text(const quantize_job *job)
{
    const char *before = cli_bytes_text(job->bytes_before),
               *after = cli_bytes_text(job->bytes_after);
    cli_print_line("Wrote %s and %s.", job->target.graph_path, job->target.weights_path);
    cli_print_line("Size of the weights: %s before, %s after", before, after);
    print_nodes(job);
    if (job->comparison.samples > 0)
        print_outputs(&job->comparison);
    else
        cli_print_line("Give pictures to measure its agreement with the float model.");
    if (job->comparison.nodes.count > 0)
        print_losses(&job->comparison);
}

static json_t *json_of_outputs(const quantize_comparison *comparison)
{
    json_t *outputs = json_object();
    for (size_t i = 0; i < comparison->outputs.count; i++) {
        const quantize_agreement *output = &comparison->outputs.items[i];
        json_t *entry = json_object();
        cli_json_set(entry, "snr_db", cli_json_number(quantize_decibels(output->error)));
        cli_json_set(entry, "top1_agreement",
                     output->items ? json_real((double)output->same_top / (double)output->items)
                                   : json_null());
        cli_json_set(outputs, output->name, entry);
    }
    return outputs;
}

static json_t *json_of_losses(const quantize_comparison *comparison)
{
    json_t *nodes = json_array();
    for (size_t n = 0; n < comparison->nodes.count; n++) {
        const quantize_loss *loss = &comparison->nodes.items[n];
        json_t *entry = json_object();
        cli_json_set(entry, "name", cli_json_text(loss->name));
        cli_json_set(entry, "op", cli_json_text(loss->node->op->name));
        cli_json_set(entry, "snr_db", cli_json_number(quantize_decibels(loss->error)));
        json_array_append_new(nodes, entry);
    }
    return nodes;
}

void quantize_print_json(const quantize_job *job)
{
    json_t *floats = json_array(), *skipped = json_array(), *report = json_object();
    const acl_node_list *nodes = &job->network.checked->nodes;
    for (size_t n = 0; n < nodes->count; n++)
        if (stays_float(job, nodes->items[n]))
            json_array_append_new(floats, cli_json_text(nodes->items[n]->name));
    const run_sources *sources = &job->samples.sources;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].skipped)
            json_array_append_new(skipped, cli_json_text(sources->items[i].path));

    cli_json_set(report, "model", cli_json_text(job->flags.model));
    cli_json_set(report, "file", cli_json_text(job->target.graph_path));
    cli_json_set(report, "weights_file", cli_json_text(job->target.weights_path));
    cli_json_set(report, "type", cli_json_text(acl_type_name(job->type)));
    cli_json_set(report, "weight_bytes_before", json_integer((json_int_t)job->bytes_before));
    cli_json_set(report, "weight_bytes_after", json_integer((json_int_t)job->bytes_after));
    cli_json_set(report, "converted_count", json_integer((json_int_t)count_converted(job)));
    cli_json_set(report, "float_nodes", floats);
    cli_json_set(report, "samples", json_integer((json_int_t)job->comparison.samples));
    cli_json_set(report, "skipped_files", skipped);
    cli_json_set(report, "outputs", json_of_outputs(&job->comparison));
    cli_json_set(report, "losses", json_of_losses(&job->comparison));
    cli_json_print(report);
}
