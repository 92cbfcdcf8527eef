/* Decides which files make up each run, and puts them into the executor.
 *
 * One input at most changes from run to run: a model's only input, or else the one that is left
 * when the files that name their inputs have been given out. The files for it stream through. */

#include "tools/run/stream.h"

#include "tools/run/random_input.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    run_session *session;
    run_consumer *consume;
    void *context;
    size_t input; /* the one that changes, or RUN_NO_INPUT */
    run_source **queue;
    size_t queue_length;

    const char **batch; /* the files that are in the executor and wait for a run */
    acl_image **images; /* their pictures */
    size_t batch_length;
    size_t batch_size; /* how many files one run has room for */
    bool has_prepared; /* the executor is not one that an earlier stream left */
} stream;

/* ---- Filling a batch ------------------------------------------------------------------------ */

static cli_status refuse_to_save(const stream *flow)
{
    return cli_usage_error("--save holds the outputs of one run, but the %zu input files take "
                           "several; give one at a time",
                           flow->queue_length);
}

/* A batch that is not full has zeros in the rest, whatever came before. */
static void clear_unused_items(const stream *flow)
{
    if (flow->batch_length == flow->batch_size)
        return;
    const acl_tensor *input = acl_executor_input(flow->session->executor, flow->input);
    size_t used = input->bytes / flow->batch_size * flow->batch_length;
    memset((char *)input->data + used, 0, input->bytes - used);
}

static void empty_batch(stream *flow)
{
    while (flow->batch_length)
        acl_image_destroy(flow->images[--flow->batch_length]);
}

static cli_status hand_over(stream *flow)
{
    if (!flow->batch_length)
        return CLI_DONE;
    clear_unused_items(flow);
    run_batch batch = {flow->session,    flow->input,
                       flow->batch,      flow->batch_length,
                       flow->batch_size, (const acl_image *const *)flow->images};
    cli_status status = flow->consume(flow->context, &batch);
    empty_batch(flow);
    return status;
}

/* The batch takes the feed's picture. */
static void add_to_batch(stream *flow, const char *path, run_feed *feed)
{
    flow->images = cli_grow(flow->images, flow->batch_length, sizeof(acl_image *));
    flow->images[flow->batch_length] = feed ? feed->image : NULL;
    if (feed)
        feed->image = NULL;
    flow->batch = cli_grow(flow->batch, flow->batch_length, sizeof *flow->batch);
    flow->batch[flow->batch_length++] = path;
}

/* ---- The inputs that stay the same ---------------------------------------------------------- */

/* Reads the files that say where they go, and queues the others. */
static cli_status sort_sources(stream *flow, const run_sources *sources)
{
    run_session *session = flow->session;
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < sources->count && status == CLI_DONE; i++) {
        run_source *source = &sources->items[i];
        bool named = source->input != RUN_NO_INPUT || source->kind == RUN_NAMED_TENSORS;
        if (named && session->input_count != 1)
            status = run_load_feed(session->feeds, session->model, source, source->input,
                                   session->report);
        else
            flow->queue[flow->queue_length++] = source;
    }
    return status;
}

/* Finds the input that the queue is for, and makes sure that every other has been given. */
static cli_status choose_input(stream *flow)
{
    const run_session *session = flow->session;
    for (size_t i = 0; i < session->input_count; i++) {
        const char *name = acl_model_input(session->model, i)->name;
        if (session->feeds[i].path)
            continue;
        if (!flow->queue_length)
            return run_input_error(session->model, "input '%s' is missing: give it as %s=FILE%s",
                                   name, name,
                                   session->flags->inputs.count ? "" : ", or use --bench N");
        if (flow->input != RUN_NO_INPUT)
            return run_input_error(session->model,
                                   "it is not clear which input %s is for: give each as NAME=FILE",
                                   flow->queue[0]->path);
        flow->input = i;
    }
    if (flow->queue_length && flow->input == RUN_NO_INPUT)
        return run_input_error(session->model, "no input is left for %s", flow->queue[0]->path);
    return CLI_DONE;
}

static cli_status fill_constant_inputs(const stream *flow)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < flow->session->input_count && status == CLI_DONE; i++)
        if (i != flow->input)
            status = run_session_fill(flow->session, i, 0);
    return status;
}

static cli_status run_once(stream *flow, const run_sources *sources)
{
    if (!run_session_fits(flow->session) && run_session_prepare(flow->session) != ACL_OK)
        return CLI_REFUSED;
    cli_status status =
        sources->count ? fill_constant_inputs(flow) : run_fill_randomly(flow->session);
    const run_source *first = sources->count ? &sources->items[0] : NULL;
    bool named = first && first->input != RUN_NO_INPUT;
    add_to_batch(flow, first ? first->path : NULL,
                 named ? &flow->session->feeds[first->input] : NULL);
    return status == CLI_DONE ? hand_over(flow) : status;
}

/* ---- The input that changes ----------------------------------------------------------------- */

static cli_status skip(run_source *source)
{
    source->skipped = true;
    return CLI_DONE;
}

/* Makes an executor for the file at hand. It leaves none if that file is to be skipped. */
static cli_status prepare(stream *flow, run_source *source)
{
    run_session *session = flow->session;
    const run_feed *feed = &session->feeds[flow->input];
    acl_status status = run_session_prepare(session);
    if (status != ACL_OK) {
        bool depends_on_file = feed->tensor || session->sized_by_pictures;
        if (status == ACL_UNSUPPORTED || !depends_on_file)
            return CLI_REFUSED;
        cli_error("the model cannot be run on %s", feed->path);
        return skip(source);
    }
    const acl_tensor *input = acl_executor_input(session->executor, flow->input);
    bool batched = feed->image && input->rank == 4 && input->shape[0] > 1;
    flow->has_prepared = true;
    flow->batch_size = batched ? (size_t)input->shape[0] : 1;
    if (session->flags->save && flow->queue_length > flow->batch_size)
        return refuse_to_save(flow);
    return fill_constant_inputs(flow);
}

/* A fault of this one file is reported and noted. Only one that ends the stream is returned. */
static cli_status take_source(stream *flow, run_source *source)
{
    run_session *session = flow->session;
    if (run_load_feed(session->feeds, session->model, source, flow->input, session->report) !=
        CLI_DONE)
        return skip(source);
    if (!session->feeds[flow->input].path) {
        run_input_error(session->model, "%s holds no tensors", source->path);
        return skip(source);
    }

    if (!flow->has_prepared || !run_session_fits(session)) {
        if (session->flags->save && flow->batch_length)
            return refuse_to_save(flow);
        cli_status status = hand_over(flow);
        if (status == CLI_DONE)
            status = prepare(flow, source);
        if (status != CLI_DONE || !session->executor)
            return status;
    }
    if (run_session_fill(session, flow->input, flow->batch_length) != CLI_DONE)
        return skip(source);
    add_to_batch(flow, source->path, &session->feeds[flow->input]);
    return flow->batch_length == flow->batch_size ? hand_over(flow) : CLI_DONE;
}

static cli_status run_queue(stream *flow)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < flow->queue_length && status == CLI_DONE; i++) {
        if (!flow->queue[i]->skipped)
            status = take_source(flow, flow->queue[i]);
        run_clear_feed(&flow->session->feeds[flow->input]);
    }
    return status == CLI_DONE ? hand_over(flow) : status;
}

cli_status run_stream(run_session *session, run_sources *sources, run_consumer *consume,
                      void *context)
{
    stream flow = {session, consume, context, .input = RUN_NO_INPUT, .batch_size = 1};
    flow.queue = cli_allocate(sources->count, sizeof *flow.queue);
    bool random = session->flags->bench && !sources->count;

    cli_status status = sort_sources(&flow, sources);
    if (status == CLI_DONE && !random)
        status = choose_input(&flow);
    if (status == CLI_DONE)
        status = flow.queue_length ? run_queue(&flow) : run_once(&flow, sources);
    for (size_t i = 0; i < session->input_count; i++)
        run_clear_feed(&session->feeds[i]);
    free(flow.queue);
    empty_batch(&flow);
    free(flow.batch);
    free(flow.images);
    return status;
}
