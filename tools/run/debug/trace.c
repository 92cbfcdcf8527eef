/* Makes a trace's events, and writes them. */

#include "tools/run/debug/trace.h"

#include "tools/common/files.h"
#include "tools/common/text.h"
#include "tools/run/names.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char opening[] = "{\"traceEvents\":";

typedef struct trace {
    json_t *events;
    json_t *tracks; /* their numbers, by name */
} trace;

static int track_named(const trace *self, const char *name)
{
    size_t track = run_index_find(self->tracks, name);
    if (track == SIZE_MAX) {
        track = json_object_size(self->tracks) + 1;
        run_index_put(self->tracks, name, track);
        json_array_append_new(self->events,
                              json_pack("{ss ss si si s{ss}}", "name", "thread_name", "ph", "M",
                                        "pid", 1, "tid", (int)track, "args", "name", name));
    }
    return (int)track;
}

/* It takes milliseconds, and the format has microseconds. */
static json_t *add_span(const trace *self, const char *track, const char *name, double start,
                        double length)
{
    json_t *event = cli_need(json_pack("{so ss ss si si sf sf}", "name", cli_json_text(name), "cat",
                                       track, "ph", "X", "pid", 1, "tid", track_named(self, track),
                                       "ts", start * 1e3, "dur", length * 1e3));
    json_array_append_new(self->events, event);
    return event;
}

static void add_shape(json_t *shapes, const acl_tensor *tensor)
{
    char *text = cli_tensor_text(tensor);
    cli_json_set(shapes, tensor->name, cli_json_text(text));
    free(text);
}

static bool is_made_in(const run_names *names, const acl_step_info *step, const char *value)
{
    const acl_node_info *producer = run_producer_of(names, value);
    for (size_t i = 0; producer && i < step->node_count; i++)
        if (strcmp(step->nodes[i], producer->name) == 0)
            return true;
    return false;
}

static json_t *details_of(const run_names *names, const acl_step_info *step)
{
    json_t *inputs = json_object(), *results = json_object();
    for (size_t i = 0; i < step->node_count; i++) {
        const acl_node_info *node = run_node_named(names, step->nodes[i]);
        for (size_t k = 0; k < node->input_count; k++) {
            const acl_tensor *input = run_value_named(names, node->inputs[k]);
            if (input && !is_made_in(names, step, input->name))
                add_shape(inputs, input);
        }
        for (size_t k = 0; i + 1 == step->node_count && k < node->result_count; k++)
            add_shape(results, node->results[k]);
    }
    return json_pack("{so so so so so sI}", "nodes", cli_json_texts(step->nodes, step->node_count),
                     "algorithm", cli_json_text(step->algorithm), "backend",
                     cli_json_text(step->backend), "inputs", inputs, "results", results,
                     "multiply_adds", (json_int_t)step->multiply_adds);
}

static json_t *trace_of(const run_session *session)
{
    const trace self = {json_array(), json_object()};
    add_span(&self, "loading", "load the model", 0, session->model_ms);
    add_span(&self, "loading", "plan, and pack the weights", session->model_ms,
             session->executor_ms);

    run_names names = run_names_of(acl_executor_plan(session->executor));
    const double origin = session->model_ms + session->executor_ms;
    for (size_t i = 0; i < acl_plan_step_count(names.plan); i++) {
        const acl_step_info *step = acl_plan_step(names.plan, i);
        char *name = cli_join(step->nodes, step->node_count, ", ");
        json_t *event = add_span(&self, step->backend, name, origin + step->last_start_milliseconds,
                                 step->last_milliseconds);
        cli_json_set(event, "args", details_of(&names, step));
        free(name);
    }
    run_free_names(&names);
    json_decref(self.tracks);
    return cli_need(json_pack("{so ss}", "traceEvents", self.events, "displayTimeUnit", "ms"));
}

static bool holds_a_trace(const char *path)
{
    char start[sizeof opening] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return length == 0 || strcmp(start, opening) == 0;
}

/* Going by content protects even the inputs that a list has yet to name. */
cli_status run_check_trace(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0 && !(S_ISREG(file.st_mode) && holds_a_trace(path)))
        return cli_error("--trace would overwrite %s, which is not a trace; choose another name",
                         path);
    char *copy = cli_need(strdup(path));
    const char *folder = dirname(copy);
    cli_status status = CLI_DONE;
    if (access(folder, W_OK | X_OK) != 0)
        status = cli_error("cannot write %s: folder %s: %s", path, folder, strerror(errno));
    free(copy);
    return status;
}

cli_status run_write_trace(const run_session *session)
{
    const char *path = session->flags->trace;
    cli_status status = run_check_trace(path); /* --save may have put something there since */
    if (status != CLI_DONE)
        return status;
    json_t *content = trace_of(session);
    char *text = cli_need(json_dumps(content, JSON_COMPACT | JSON_ENSURE_ASCII));
    status = cli_write_file(path, text);
    free(text);
    json_decref(content);
    return status;
}
