/* A result as one line of JSON. */

#include "tools/common/json.h"
#include "tools/run/show/result.h"

#include <stdlib.h>

enum { MOST_VALUES = 256 };

static json_t *classes_of(const run_result *result, const run_output *output)
{
    json_t *list = json_array();
    for (size_t item = 0; item < output->item_count; item++) {
        size_t count;
        acl_class *classes = run_output_classes(result, output, item, &count);
        for (size_t i = 0; i < count; i++) {
            json_t *entry = json_object();
            if (output->item_count > 1)
                cli_json_set(entry, "item", json_integer((json_int_t)item));
            cli_json_set(entry, "index", json_integer((json_int_t)classes[i].index));
            cli_json_set(entry, "label", cli_json_text(classes[i].label));
            cli_json_set(entry, "score", cli_json_number(classes[i].score));
            json_array_append_new(list, entry);
        }
        free(classes);
    }
    return list;
}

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

static json_t *outputs_of(const run_result *result)
{
    json_t *outputs = json_object();
    for (size_t i = 0; i < acl_executor_output_count(result->session->executor); i++) {
        run_output output = run_output_of(result, i);
        json_t *entry = json_object();
        cli_json_describe(entry, &output.part);
        if (output.item_count)
            cli_json_set(entry, "classes", classes_of(result, &output));
        else if (output.part.count <= MOST_VALUES)
            cli_json_set(entry, "values", values_of(result, &output));
        cli_json_set(outputs, output.part.name, entry);
    }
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
    cli_json_set(object, "isa", cli_json_text(acl_plan_isa(plan)));
    cli_json_set(object, "threads", json_integer(acl_plan_threads(plan)));
    cli_json_set(object, "device", cli_json_text(acl_plan_device(plan)));
    if (session->flags->bench) {
        cli_json_set(object, "load_ms", cli_json_number(timing->load));
        cli_json_set(object, "first_run_ms", cli_json_number(timing->first_run));
        cli_json_set(object, "latency_ms", spread_of(timing->latency));
        cli_json_set(object, "compute_ms", spread_of(timing->compute));
        cli_json_set(object, "peak_memory_bytes",
                     json_integer((json_int_t)timing->peak_memory_bytes));
        cli_json_set(object, "packed_weight_bytes",
                     json_integer((json_int_t)acl_executor_packed_weight_bytes(session->executor)));
        cli_json_set(object, "arena_bytes",
                     json_integer((json_int_t)acl_executor_arena_bytes(session->executor)));
    }
    if (session->flags->engine.profile)
        cli_json_set(object, "profile", profile_of(plan, timing));
    cli_json_print(object);
}
