/* A result's classes, boxes and segments as rows of CSV. */

#include "tools/common/text.h"
#include "tools/run/result.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void run_print_csv_header(void)
{
    puts("input,output,item,index,label,score,left,top,right,bottom,pixels");
}

/* A spreadsheet would run such a cell as a formula, quoted or not. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@\t\r\n", *text);
}

/* A name is always quoted, so that one such as 007 is not taken for a number. NULL is no cell. */
static void print_name(const char *name)
{
    if (name) {
        char *text = isatty(STDOUT_FILENO) ? cli_printable(name) : cli_valid_utf8(name);
        fputs(looks_like_formula(text) ? "\"'" : "\"", stdout);
        for (const char *at = text; *at; at++) {
            if (*at == '"')
                putchar('"');
            putchar(*at);
        }
        putchar('"');
        free(text);
    }
    putchar(',');
}

/* The cells up to and including the label. */
static void begin_row(const run_result *result, const run_output *output, size_t item,
                      size_t class_index, const char *label)
{
    print_name(result->path);
    print_name(output->part.name);
    printf("%zu,%zu,", item, class_index);
    print_name(label);
}

static void print_classes(const run_result *result, const run_output *output, size_t item)
{
    size_t count;
    acl_class *classes = run_output_classes(result, output, item, &count);
    for (size_t i = 0; i < count; i++) {
        begin_row(result, output, item, classes[i].index, classes[i].label);
        printf("%g,,,,,\n", classes[i].score);
    }
    free(classes);
}

static void print_decoded(const run_result *result, const run_output *output, size_t item)
{
    const acl_result *decoded = output->decoded[item];
    for (size_t i = 0; i < acl_result_detection_count(decoded); i++) {
        const acl_detection *found = acl_result_detection(decoded, i);
        begin_row(result, output, item, found->index, found->label);
        printf("%g,%.2f,%.2f,%.2f,%.2f,\n", found->score, found->left, found->top, found->right,
               found->bottom);
    }
    for (size_t i = 0; i < acl_result_segment_count(decoded); i++) {
        const acl_segment *segment = acl_result_segment(decoded, i);
        begin_row(result, output, item, segment->index, segment->label);
        printf(",,,,,%" PRIu64 "\n", segment->pixels);
    }
}

void run_print_csv(const run_result *result)
{
    for (size_t i = 0; i < result->output_count; i++) {
        const run_output *output = &result->outputs[i];
        for (size_t item = 0; item < output->item_count; item++)
            (output->decoded ? print_decoded : print_classes)(result, output, item);
    }
}
