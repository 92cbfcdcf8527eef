/* A result as one line of JSON. */

#include "tools/common/json.h"
#include "tools/run/result.h"

#include <stdlib.h>

enum { MOST_VALUES = 256 };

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
    free(classes);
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

static json_t *value_of(const run_result *result, const run_output *output, size_t index)
{
    int64_t integer;
    if (!run_output_integer(result, output, index, &integer))
        return cli_json_number(run_output_element(result, output, index));
    return output->part.type == ACL_BOOL ? json_boolean(integer) : json_integer(integer);
}

static json_t *values_of(const run_result *result, const run_output *output)
{
    json_t *list = json_array();
    for (size_t i = 0; i < output->part.count; i++)
        json_array_append_new(list, value_of(result, output, i));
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
    if (output->kind == ACL_OUTPUT_TENSOR && output->part.count <= MOST_VALUES)
        cli_json_set(object, "values", values_of(result, output));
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
                     json_integer((json_int_t)acl_executor_packed_weight_bytes(session->executor)));
        cli_json_set(object, "arena_bytes",
                     json_integer((json_int_t)acl_executor_arena_bytes(session->executor)));
    }
    if (session->flags->engine.profile)
        cli_json_set(object, "profile", profile_of(plan, timing));
    cli_json_print(object);
}
