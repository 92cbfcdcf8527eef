/* The report on a conversion, for people and as JSON. */

#include <math.h>
#include <stdio.h>

#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/quantize/job.h"

enum { WORST_NODES_SHOWN = 5, FLOAT_NODES_SHOWN = 6 };

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_nodes(const quantize_job *job)
{
    const size_t count = job->float_nodes.count;
    cli_text names = {0};
    for (size_t n = 0; n < ACL_MIN(count, FLOAT_NODES_SHOWN); n++)
        cli_append(&names, "%s%s", n ? ", " : " (", job->float_nodes.items[n]);
    cli_append(&names, "%s", count > FLOAT_NODES_SHOWN ? ", ...)" : count ? ")" : "");
    cli_print_line("%s: %zu in %s, %zu left in float%s",
                   job->blocks.bits ? "Layers and tables" : "Nodes", job->converted_count,
                   job->type_name, count, names.items);
}

static const char *decibels_text(quantize_error error)
{
    double decibels = quantize_decibels(error);
    if (isnan(decibels) || decibels == INFINITY)
        return isnan(decibels) ? "overflows" : "exact";
    return cli_format("%.1f dB", decibels);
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
        cli_table_add(&table, "%s", decibels_text(output->error));
        if (output->items > 0)
            cli_table_add(&table, "%zu of %zu (%.1f%%)", output->same_top, output->items,
                          100.0 * (double)output->same_top / (double)output->items);
        cli_table_end_row(&table);
    }
    cli_table_print(&table);
}

static void print_losses(const quantize_job *job)
{
    const quantize_comparison *comparison = &job->comparison;
    static const cli_column columns[] = {{"node"}, {"operator"}, {"signal to noise", true}};
    cli_table table = {columns, ACL_COUNT(columns)};
    printf("\nThe nodes %s (--keep-float NAME leaves one in float):\n",
           job->blocks.bits ? "whose weights lose most" : "that lose most, each by itself");
    for (size_t n = 0; n < ACL_MIN(comparison->nodes.count, WORST_NODES_SHOWN); n++) {
        const quantize_loss *loss = &comparison->nodes.items[n];
        cli_table_add(&table, "%s", loss->name);
        cli_table_add(&table, "%s", loss->node->op->name);
        cli_table_add(&table, "%s", decibels_text(loss->error));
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
    if (job->blocks.bits && job->converted_count > 0)
        cli_print_line("Signal to noise of those weights: %s", decibels_text(job->weight_error));
    if (job->comparison.samples > 0)
        print_outputs(&job->comparison);
    else
        cli_print_line("Give %s to measure its agreement with the float model.",
                       job->blocks.bits ? "samples" : "pictures");
    if (job->comparison.nodes.count > 0)
        print_losses(job);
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
    json_t *skipped = json_array(), *report = json_object();
    const run_sources *sources = &job->samples.sources;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].skipped)
            json_array_append_new(skipped, cli_json_text(sources->items[i].path));

    cli_json_set(report, "model", cli_json_text(job->flags.model));
    cli_json_set(report, "file", cli_json_text(job->target.graph_path));
    cli_json_set(report, "weights_file", cli_json_text(job->target.weights_path));
    cli_json_set(report, "type", cli_json_text(job->type_name));
    cli_json_set(report, "weight_bytes_before", json_integer((json_int_t)job->bytes_before));
    cli_json_set(report, "weight_bytes_after", json_integer((json_int_t)job->bytes_after));
    cli_json_set(report, "converted_count", json_integer((json_int_t)job->converted_count));
    cli_json_set(report, "float_nodes",
                 cli_json_texts(job->float_nodes.items, job->float_nodes.count));
    if (job->blocks.bits)
        cli_json_set(report, "weight_snr_db",
                     cli_json_number(quantize_decibels(job->weight_error)));
    cli_json_set(report, "samples", json_integer((json_int_t)job->comparison.samples));
    cli_json_set(report, "skipped_files", skipped);
    cli_json_set(report, "outputs", json_of_outputs(&job->comparison));
    cli_json_set(report, "losses", json_of_losses(&job->comparison));
    cli_json_print(report);
}
