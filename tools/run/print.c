/* A result's outputs as text for people. */

#include "tools/common/text.h"
#include "tools/run/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 8, MOST_ITEMS = 16 };

static char *name_of(size_t class_index, const char *label)
{
    char *name =
        label ? cli_format("%s (%zu)", label, class_index) : cli_format("class %zu", class_index);
    char *safe = cli_printable(name);
    free(name);
    return safe;
}

/* Rows of a figure, a class and details, which line up. Start it zeroed. */
typedef struct {
    struct row {
        char *figure, *name, *details;
    } * rows;
    size_t count, widest_name;
} listing;

/* It takes over the texts. */
static void add_row(listing *list, char *figure, char *name, char *details)
{
    list->rows = cli_grow(list->rows, list->count, sizeof *list->rows);
    list->rows[list->count++] = (struct row){figure, name, details};
    if (cli_width(name) > list->widest_name)
        list->widest_name = cli_width(name);
}

static void print_listing(listing *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct row *row = &list->rows[i];
        int gap = row->details ? (int)(list->widest_name - cli_width(row->name)) + 2 : 0;
        cli_print_line("  %9s  %s%*s%s", row->figure, row->name, gap, "",
                       row->details ? row->details : "");
        free(row->figure);
        free(row->name);
        free(row->details);
    }
    free(list->rows);
}

static void list_classes(listing *list, const run_result *result, const run_output *output,
                         size_t item)
{
    size_t count;
    acl_class *classes = run_output_classes(result, output, item, &count);
    for (size_t i = 0; i < count; i++)
        add_row(list, cli_format("%.4f", classes[i].score),
                name_of(classes[i].index, classes[i].label), NULL);
    free(classes);
}

static void list_detections(listing *list, const acl_result *boxes)
{
    for (size_t i = 0; i < acl_result_detection_count(boxes); i++) {
        const acl_detection *found = acl_result_detection(boxes, i);
        add_row(list, cli_format("%.4f", found->score), name_of(found->index, found->label),
                cli_format("left %.0f, top %.0f, right %.0f, bottom %.0f", found->left, found->top,
                           found->right, found->bottom));
    }
    if (!list->count)
        cli_print_line("    nothing was found; a lower --threshold may find more");
}

static void list_segments(listing *list, const acl_result *mask)
{
    for (size_t i = 0; i < acl_result_segment_count(mask); i++) {
        const acl_segment *segment = acl_result_segment(mask, i);
        char *pixels = cli_count_text((int64_t)segment->pixels);
        cli_append(&pixels, " pixel%s", segment->pixels == 1 ? "" : "s");
        add_row(list, cli_format("%.1f%%", 100 * run_segment_share(mask, segment)),
                name_of(segment->index, segment->label), pixels);
    }
}

static void print_items(const run_result *result, const run_output *output)
{
    for (size_t item = 0; item < output->item_count && item < MOST_ITEMS; item++) {
        if (output->item_count > 1)
            cli_print_line("    item %zu", item);
        listing list = {0};
        if (output->kind == ACL_OUTPUT_CLASSES)
            list_classes(&list, result, output, item);
        else if (output->kind == ACL_OUTPUT_BOXES)
            list_detections(&list, output->decoded[item]);
        else
            list_segments(&list, output->decoded[item]);
        print_listing(&list);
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

static void print_title(const run_output *output)
{
    static const char *const phrases[] = {[ACL_OUTPUT_BOXES] = "boxes in",
                                          [ACL_OUTPUT_MASK] = "a mask of",
                                          [ACL_OUTPUT_PICTURE] = "a picture of"};
    char *title = output->decoded && output->item_count
                      ? cli_format("%s %d x %d pixels", phrases[output->kind],
                                   acl_result_width(output->decoded[0]),
                                   acl_result_height(output->decoded[0]))
                      : cli_tensor_text(&output->part);
    cli_print_line("  %s: %s", output->part.name, title);
    free(title);
}

/* Beside boxes, plain numbers are the scores, classes and counts that they were decoded from. */
static bool is_clutter(const run_result *result, const run_output *output)
{
    const cli_words *dumps = &result->session->flags->engine.dumps;
    for (size_t i = 0; i < dumps->count; i++)
        if (strcmp(dumps->items[i], output->part.name) == 0)
            return false;
    return output->kind == ACL_OUTPUT_TENSOR &&
           run_count_outputs(result->session, ACL_OUTPUT_BOXES) > 0;
}

static void print_output(const run_result *result, const run_output *output)
{
    print_title(output);
    if (output->kind == ACL_OUTPUT_TENSOR) {
        print_values(result, output);
        if (output->part.count > MOST_VALUES)
            print_summary(result, output);
    } else if (output->kind != ACL_OUTPUT_PICTURE) {
        print_items(result, output);
    } else if (!result->session->flags->save) {
        cli_print_line("    --save out.png writes it");
    }
}

void run_print_outputs(const run_result *result)
{
    bool random_input = !result->path && result->session->input_count;
    if (random_input)
        return;
    if (result->path)
        cli_print_line("%s", result->path);
    for (size_t i = 0; i < result->output_count; i++)
        if (!is_clutter(result, &result->outputs[i]))
            print_output(result, &result->outputs[i]);
    if (result->drawing)
        cli_print_line("  saved as %s", result->drawing);
}
