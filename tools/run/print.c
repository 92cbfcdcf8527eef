/* Prints a result as text for people, as one line of JSON, or as rows of CSV. */

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/common/json.h"
#include "tools/common/text.h"
#include "tools/run/result.h"

/* ---- Text ------------------------------------------------------------------------------------ */

enum { MOST_VALUES = 8, MOST_ITEMS = 16 };

static const char *name_of(size_t class_index, const char *label)
{
    return cli_printable(label ? cli_format("%s (%zu)", label, class_index)
                               : cli_format("class %zu", class_index));
}

/* Rows of a figure, a class and details, which line up. */
typedef struct row {
    const char *figure, *name, *details;
} row;
typedef ACL_LIST(row) listing;

static void add_row(listing *list, const char *figure, const char *name, const char *details)
{
    ACL_PUSH(cli_scratch(), *list, (row){figure, name, details});
}

static void print_listing(const listing *list)
{
    size_t widest = 0;
    for (size_t i = 0; i < list->count; i++)
        widest = ACL_MAX(widest, cli_width(list->items[i].name));
    for (size_t i = 0; i < list->count; i++) {
        const row *each = &list->items[i];
        int gap = each->details ? (int)(widest - cli_width(each->name)) + 2 : 0;
        cli_print_line("  %9s  %s%*s%s", each->figure, each->name, gap, "",
                       each->details ? each->details : "");
    }
}

static void list_classes(listing *list, const run_result *result, const run_output *output,
                         size_t item)
{
    size_t count;
    acl_class *classes = run_output_classes(result, output, item, &count);
    for (size_t i = 0; i < count; i++)
        add_row(list, cli_format("%.4f", classes[i].score),
                name_of(classes[i].index, classes[i].label), NULL);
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
        const char *pixels = cli_format("%s pixel%s", cli_count_text((int64_t)segment->pixels),
                                        segment->pixels == 1 ? "" : "s");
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

static int digits_of(const run_output *output)
{
    return output->part.type == ACL_F64 ? DBL_DIG : FLT_DIG;
}

static void print_values(const run_output *output)
{
    cli_text line = {0};
    for (size_t i = 0; i < output->part.count && i < MOST_VALUES; i++) {
        int64_t integer;
        if (!run_output_integer(output, i, &integer))
            cli_append(&line, " %.*g", digits_of(output), run_output_element(output, i));
        else if (output->part.type == ACL_BOOL)
            cli_append(&line, " %s", integer ? "true" : "false");
        else
            cli_append(&line, " %" PRId64, integer);
    }
    if (line.count)
        cli_print_line("   %s%s", line.items, output->part.count > MOST_VALUES ? " ..." : "");
}

static void print_summary(const run_output *output)
{
    double min = INFINITY;
    double max = -INFINITY;
    double sum = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < output->part.count; i++) {
        double value = run_output_element(output, i);
        if (isnan(value))
            continue;
        min = value < min ? value : min;
        max = value > max ? value : max;
        sum += value;
        numbers++;
    }
    const int digits = digits_of(output);
    if (numbers)
        cli_print_line("    min %.*g, mean %.*g, max %.*g", digits, min, digits,
                       sum / (double)numbers, digits, max);
    if (numbers < output->part.count)
        cli_print_line("    NaN in %zu of %zu elements", output->part.count - numbers,
                       output->part.count);
}

static void print_title(const run_output *output)
{
    static const char *const phrases[] = {[ACL_OUTPUT_BOXES] = "boxes in",
                                          [ACL_OUTPUT_MASK] = "a mask of",
                                          [ACL_OUTPUT_PICTURE] = "a picture of"};
    const char *title = output->decoded && output->item_count
                            ? cli_format("%s %d x %d pixels", phrases[output->kind],
                                         acl_result_width(output->decoded[0]),
                                         acl_result_height(output->decoded[0]))
                            : cli_tensor_text(&output->part);
    cli_print_line("  %s: %s", output->part.name, title);
}

/* Beside boxes, plain numbers are the scores, classes and counts that they were decoded from. */
static bool is_clutter(const run_result *result, const run_output *output)
{
    const cli_words *dumps = &result->session->flags->engine.dumps;
    for (size_t i = 0; i < dumps->count; i++)
        if (strcmp(dumps->items[i], output->part.name) == 0)
            return false;
    return output->kind == ACL_OUTPUT_TENSOR &&
           output->index < acl_executor_output_count(result->session->executor) &&
           run_count_outputs(result->session, ACL_OUTPUT_BOXES) > 0;
}

static void print_output(const run_result *result, const run_output *output)
{
    print_title(output);
    if (output->kind == ACL_OUTPUT_TENSOR) {
        print_values(output);
        if (output->part.count > MOST_VALUES)
            print_summary(output);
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

/* ---- JSON ------------------------------------------------------------------------------------ */

enum { MOST_JSON_VALUES = 256 };

/* Appends the fields that classes, detections and segments share, and returns the new entry. */
static json_t *add_entry(json_t *list, const run_output *output, size_t item, size_t class_index,
                         const char *label)
{
    json_t *entry = json_object();
    if (output->item_count > 1)
        cli_json_set(entry, "item", json_integer((json_int_t)item));
    cli_json_set(entry, "index", json_integer((json_int_t)class_index));
    cli_json_set(entry, "label", cli_json_text(label));
    json_array_append_new(list, entry);
    return entry;
}

static void add_classes(json_t *list, const run_result *result, const run_output *output,
                        size_t item)
{
    size_t count;
    acl_class *classes = run_output_classes(result, output, item, &count);
    for (size_t i = 0; i < count; i++) {
        json_t *entry = add_entry(list, output, item, classes[i].index, classes[i].label);
        cli_json_set(entry, "score", cli_json_number(classes[i].score));
    }
}

static void add_detections(json_t *list, const run_result *result, const run_output *output,
                           size_t item)
{
    (void)result;
    for (size_t i = 0; i < acl_result_detection_count(output->decoded[item]); i++) {
        const acl_detection *found = acl_result_detection(output->decoded[item], i);
        json_t *entry = add_entry(list, output, item, found->index, found->label);
        cli_json_set(entry, "score", cli_json_number(found->score));
        cli_json_set(entry, "left", cli_json_number(found->left));
        cli_json_set(entry, "top", cli_json_number(found->top));
        cli_json_set(entry, "right", cli_json_number(found->right));
        cli_json_set(entry, "bottom", cli_json_number(found->bottom));
    }
}

static void add_segments(json_t *list, const run_result *result, const run_output *output,
                         size_t item)
{
    (void)result;
    const acl_result *mask = output->decoded[item];
    for (size_t i = 0; i < acl_result_segment_count(mask); i++) {
        const acl_segment *segment = acl_result_segment(mask, i);
        json_t *entry = add_entry(list, output, item, segment->index, segment->label);
        cli_json_set(entry, "pixels", json_integer((json_int_t)segment->pixels));
        cli_json_set(entry, "share", cli_json_number(run_segment_share(mask, segment)));
    }
}

static const struct {
    const char *name;
    const char *list; /* the field that `add` fills, or NULL */
    void (*add)(json_t *list, const run_result *result, const run_output *output, size_t item);
} kinds[] = {
    [ACL_OUTPUT_TENSOR] = {"tensor"},
    [ACL_OUTPUT_CLASSES] = {"classes", "classes", add_classes},
    [ACL_OUTPUT_BOXES] = {"boxes", "detections", add_detections},
    [ACL_OUTPUT_MASK] = {"mask", "segments", add_segments},
    [ACL_OUTPUT_PICTURE] = {"picture"},
};

static json_t *value_of(const run_output *output, size_t index)
{
    int64_t integer;
    if (!run_output_integer(output, index, &integer))
        return cli_json_number(run_output_element(output, index));
    return output->part.type == ACL_BOOL ? json_boolean(integer) : json_integer(integer);
}

static json_t *values_of(const run_output *output)
{
    json_t *list = json_array();
    for (size_t i = 0; i < output->part.count; i++)
        json_array_append_new(list, value_of(output, i));
    return list;
}

static json_t *output_of(const run_result *result, const run_output *output)
{
    json_t *object = json_object();
    cli_json_set(object, "kind", json_string(kinds[output->kind].name));
    cli_json_describe(object, &output->part);
    if (output->decoded && output->item_count) {
        cli_json_set(object, "width", json_integer(acl_result_width(output->decoded[0])));
        cli_json_set(object, "height", json_integer(acl_result_height(output->decoded[0])));
    }
    if (kinds[output->kind].list) {
        json_t *list = json_array();
        for (size_t item = 0; item < output->item_count; item++)
            kinds[output->kind].add(list, result, output, item);
        cli_json_set(object, kinds[output->kind].list, list);
    }
    if (output->kind == ACL_OUTPUT_TENSOR && output->part.count <= MOST_JSON_VALUES)
        cli_json_set(object, "values", values_of(output));
    return object;
}

static json_t *outputs_of(const run_result *result)
{
    json_t *outputs = json_object();
    for (size_t i = 0; i < result->output_count; i++)
        cli_json_set(outputs, result->outputs[i].part.name, output_of(result, &result->outputs[i]));
    return outputs;
}

static json_t *inputs_of(const run_result *result)
{
    const run_session *session = result->session;
    json_t *inputs = json_object();
    for (size_t i = 0; i < session->input_count; i++)
        cli_json_set(inputs, acl_model_input(session->model, i)->name,
                     cli_json_text(i == result->input ? result->path : session->feeds[i].path));
    return inputs;
}

static json_t *spread_of(run_spread spread)
{
    return json_pack("{sf sf sf}", "min", spread.min, "median", spread.median, "p90", spread.p90);
}

static json_t *profile_of(const acl_plan *plan, const run_timing *timing)
{
    json_t *list = json_array();
    for (size_t i = 0; i < acl_plan_step_count(plan); i++) {
        const acl_step_info *step = acl_plan_step(plan, i);
        json_t *entry = json_object();
        cli_json_set(entry, "nodes", cli_json_texts(step->nodes, step->node_count));
        cli_json_set(entry, "backend", cli_json_text(step->backend));
        cli_json_set(entry, "algorithm", cli_json_text(step->algorithm));
        cli_json_set(entry, "ms", cli_json_number(timing->steps[i]));
        cli_json_set(entry, "multiply_adds", json_integer(step->multiply_adds));
        json_array_append_new(list, entry);
    }
    return list;
}

void run_print_json(const run_result *result)
{
    const run_session *session = result->session;
    const acl_plan *plan = acl_executor_plan(session->executor);
    const run_timing *timing = result->timing;
    const acl_executor *timed = timing->session->executor;

    json_t *object = json_object();
    cli_json_set(object, "input", cli_json_text(result->path));
    if (session->input_count > 1)
        cli_json_set(object, "inputs", inputs_of(result));
    cli_json_set(object, "outputs", outputs_of(result));
    if (result->drawing)
        cli_json_set(object, "drawing", cli_json_text(result->drawing));
    cli_json_set(object, "isa", cli_json_text(acl_plan_isa(plan)));
    cli_json_set(object, "threads", json_integer(run_session_threads(session)));
    cli_json_set(object, "device", cli_json_text(acl_plan_device(plan)));
    if (session->flags->bench) {
        cli_json_set(object, "load_ms", cli_json_number(timing->load));
        cli_json_set(object, "first_run_ms", cli_json_number(timing->first_run));
        cli_json_set(object, "latency_ms", spread_of(timing->latency));
        cli_json_set(object, "compute_ms", spread_of(timing->compute));
        cli_json_set(object, "peak_resident_bytes",
                     json_integer((json_int_t)timing->peak_resident_bytes));
        cli_json_set(object, "packed_weight_bytes",
                     json_integer((json_int_t)acl_executor_packed_weight_bytes(timed)));
        cli_json_set(object, "arena_bytes",
                     json_integer((json_int_t)acl_executor_arena_bytes(timed)));
    }
    if (session->flags->engine.profile)
        cli_json_set(object, "profile", profile_of(acl_executor_plan(timed), timing));
    acl_type widest = ACL_F32;
    for (size_t i = 0; i < result->output_count; i++)
        widest = result->outputs[i].part.type == ACL_F64 ? ACL_F64 : widest;
    cli_json_print_as(object, widest);
}

/* ---- CSV ------------------------------------------------------------------------------------- */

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
        const char *text = isatty(STDOUT_FILENO) ? cli_printable(name) : cli_valid_utf8(name);
        fputs(looks_like_formula(text) ? "\"'" : "\"", stdout);
        for (const char *at = text; *at; at++) {
            if (*at == '"')
                putchar('"');
            putchar(*at);
        }
        putchar('"');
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
