/* Streams the samples, and keeps other executors in step with the session's. */

#include "tools/quantize/samples.h"

#include <string.h>

static bool each_file_is_a_sample(const quantize_samples *samples)
{
    const run_sources *sources = &samples->sources;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].kind != ACL_FILE_SAFETENSORS ||
            sources->items[i].input != RUN_NO_INPUT)
            return false;
    return samples->session.input_count > 1 && sources->count > 1;
}

/* Tells a consumer's failure from that of a file. */
typedef struct relay {
    run_consumer *consume;
    void *context;
    cli_status status;
    size_t batches;
} relay;

/* Zeros are no picture, and would skew what is measured. */
static void fill_up(const run_batch *batch)
{
    const acl_tensor *input = acl_executor_input(batch->session->executor, batch->input);
    size_t size = input->bytes / batch->capacity;
    for (size_t item = batch->count; item < batch->capacity; item++)
        memcpy((char *)input->data + item * size,
               (char *)input->data + (item - batch->count) * size, size);
}

static cli_status pass_on(void *context, const run_batch *batch)
{
    relay *self = context;
    if (batch->count < batch->capacity)
        fill_up(batch);
    self->batches++;
    return self->status = self->consume(self->context, batch);
}

static cli_status stream_files(quantize_samples *samples, relay *self)
{
    const run_sink sink = {pass_on, self};
    for (size_t i = 0; i < samples->sources.count && self->status == CLI_DONE; i++) {
        run_source *source = &samples->sources.items[i];
        if (source->skipped ||
            run_stream(&samples->session, &(run_sources){source, 1}, &sink) == CLI_DONE ||
            self->status != CLI_DONE)
            continue;
        cli_error("the model cannot be run on %s", source->path);
        source->skipped = true;
    }
    return self->status;
}

cli_status quantize_stream(quantize_samples *samples, run_consumer *consume, void *context)
{
    relay self = {consume, context};
    cli_status status =
        each_file_is_a_sample(samples)
            ? stream_files(samples, &self)
            : run_stream(&samples->session, &samples->sources, &(run_sink){pass_on, &self});
    if (status == CLI_DONE && self.batches == 0)
        return cli_error("no sample could be used, so nothing was written");
    return status;
}

static void destroy_executor(void *resource)
{
    quantize_follower *follower = resource;
    acl_executor_destroy(follower->executor);
}

/* The model is never released: it lasts as long as the arena. */
quantize_follower *quantize_follower_create(acl_arena *arena, const acl_graph *source)
{
    quantize_follower *follower = ACL_NEW(arena, quantize_follower);
    follower->model = (acl_model){acl_shared_create(arena), source, source,
                                  .cache = acl_weight_cache_create(arena)};
    acl_arena_defer(arena, destroy_executor, follower);
    return follower;
}

cli_status quantize_follow(quantize_follower *follower, const run_batch *batch)
{
    const run_session *session = batch->session;
    acl_status status =
        run_session_lead(session, &follower->model, &session->flags->engine, &follower->executor);
    if (status == ACL_OK)
        status = acl_executor_run(follower->executor, session->report);
    return cli_settle(status, session->report, session->flags->model);
}
