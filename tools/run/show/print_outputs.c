/* A result's outputs as text for people. */

#include "tools/common/text.h"
#include "tools/run/show/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_VALUES = 8, MOST_ITEMS = 16 };

static void print_classes(const run_result *result, const run_output *output, size_t item)
{
    size_t count;
    acl_class *classes = run_output_classes(result, output, item, &count);
    for (size_t i = 0; i < count; i++) {
        const acl_class *entry = &classes[i];
        if (entry->label)
            cli_print_line("  %9.4f  %s (%zu)", entry->score, entry->label, entry->index);
        else
            cli_print_line("  %9.4f  class %zu", entry->score, entry->index);
    }
    free(classes);
}

static void print_items(const run_result *result, const run_output *output)
{
    for (size_t item = 0; item < output->item_count && item < MOST_ITEMS; item++) {
        if (output->item_count > 1)
            cli_print_line("    item %zu", item);
        print_classes(result, output, item);
    }
    if (output->item_count > MOST_ITEMS)
        cli_print_line("    and %zu more, which --json shows", output->item_count - MOST_ITEMS);
}

static void print_values(const run_result *result, const run_output *output)
{
    char *line = NULL;
    for (size_t i = 0; i < output->part.count && i < MOST_VALUES; i++) {
        int64_t integer;
        if (!run_output_integer(result, output, i, &integer))
            cli_append(&line, " %g", run_output_element(result, output, i));
        else if (output->part.type == ACL_BOOL)
            cli_append(&line, " %s", integer ? "true" : "false");
        else
            cli_append(&line, " %" PRId64, integer);
    }
    if (line)
        cli_print_line("   %s%s", line, output->part.count > MOST_VALUES ? " ..." : "");
    free(line);
}

static void print_summary(const run_result *result, const run_output *output)
{
    double min = INFINITY;
    double max = -INFINITY;
    double sum = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < output->part.count; i++) {
        double value = run_output_element(result, output, i);
        if (isnan(value))
            continue;
        min = value < min ? value : min;
        max = value > max ? value : max;
        sum += value;
        numbers++;
    }
    if (numbers)
        cli_print_line("    min %g, mean %g, max %g", min, sum / (double)numbers, max);
    if (numbers < output->part.count)
        cli_print_line("    NaN in %zu of %zu elements", output->part.count - numbers,
                       output->part.count);
}

void run_print_outputs(const run_result *result)
{
    bool random_input = !result->path && result->session->input_count;
    if (random_input)
        return;
    if (result->path)
        cli_print_line("%s", result->path);

    for (size_t i = 0; i < acl_executor_output_count(result->session->executor); i++) {
        run_output output = run_output_of(result, i);
        char *shape = cli_tensor_text(&output.part);
        cli_print_line("  %s: %s", output.part.name, shape);
        free(shape);
        if (output.item_count) {
            print_items(result, &output);
            continue;
        }
        print_values(result, &output);
        if (output.part.count > MOST_VALUES)
            print_summary(result, &output);
    }
}
