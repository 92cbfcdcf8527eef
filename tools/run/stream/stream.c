/* Decides which files make up each run, and puts them into the executors.
 *
 * One input at most changes from run to run: a model's only input, or else the one that is left
 * when the files that name their inputs have been given out. The files for it stream through.
 *
 * All that decides or prints is on the main thread. The first batch runs there too, on all threads,
 * so that one picture is quick; workers join in only once the model has been seen to take them. */

#include "tools/run/stream/stream.h"

#include "tools/run/stream/blame.h"
#include "tools/run/stream/intake.h"
#include "tools/run/stream/executor_ring.h"
#include "tools/run/stream/progress.h"
#include "tools/run/stream/random_input.h"

typedef struct {
    run_session *session;
    run_sources *sources;
    const run_sink *sink;
    size_t input;           /* the one that changes, or RUN_NO_INPUT */
    size_t queued;          /* the files for it, but for those of a list */
    const char *first_path; /* of them, for messages */

    run_intake intake;
    run_lanes lanes;
    bool has_run_pictures, has_chosen_workers;
    run_progress progress;
    run_blame blame;
} stream;

/* ---- The inputs that stay the same ---------------------------------------------------------- */

/* Reads the files that say where they go, and counts the others. */
static cli_status sort_sources(stream *flow)
{
    run_session *session = flow->session;
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < flow->sources->count && status == CLI_DONE; i++) {
        const run_source *source = &flow->sources->items[i];
        if (!run_intake_holds(&flow->intake, source))
            status = run_load_feed(session->feeds, session->model, source, source->input,
                                   session->report);
        else if (flow->queued++ == 0)
            flow->first_path = source->path;
    }
    if (!flow->first_path && flow->sources->list)
        flow->first_path = "the list";
    return status;
}

/* Finds the input that changes, and makes sure that every other has been given. */
static cli_status choose_input(stream *flow)
{
    const run_session *session = flow->session;
    for (size_t i = 0; i < session->input_count; i++) {
        const char *name = acl_model_input(session->model, i)->name;
        if (session->feeds[i].path)
            continue;
        if (!flow->first_path)
            return run_input_error(session->model, "input '%s' is missing: give it as %s=FILE%s",
                                   name, name,
                                   session->flags->inputs.count ? "" : ", or use --bench N");
        if (flow->input != RUN_NO_INPUT)
            return run_input_error(session->model,
                                   "it is not clear which input %s is for: give each as NAME=FILE",
                                   flow->first_path);
        flow->input = i;
    }
    if (flow->first_path && flow->input == RUN_NO_INPUT)
        return run_input_error(session->model, "no input is left for %s", flow->first_path);
    return CLI_DONE;
}

static cli_status fill_constant_inputs(const stream *flow, run_session *session)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < session->input_count && status == CLI_DONE; i++)
        if (i != flow->input)
            status = run_session_fill(session, i, 0);
    return status;
}

static cli_status run_once(stream *flow)
{
    run_session *session = flow->session;
    if (!run_session_fits(session) && cli_settle(run_session_prepare(session), session->report,
                                                 session->flags->model) != CLI_DONE)
        return CLI_REFUSED;
    const run_source *first = flow->sources->count ? &flow->sources->items[0] : NULL;
    cli_status status = first ? fill_constant_inputs(flow, session) : run_fill_randomly(session);
    const char *path = first ? first->path : NULL;
    const acl_image *image =
        first && first->input != RUN_NO_INPUT ? session->feeds[first->input].image : NULL;
    run_batch batch = {session, RUN_NO_INPUT, &path, 1, 1, &image};
    return status == CLI_DONE ? flow->sink->consume(flow->sink->context, &batch) : status;
}

/* ---- The input that changes ----------------------------------------------------------------- */

static cli_status consume(void *context, const run_batch *batch)
{
    stream *flow = context;
    flow->has_run_pictures |= batch->images[0] != NULL;
    run_progress_hide(&flow->progress);
    cli_status status = flow->sink->consume(flow->sink->context, batch);
    if (status != CLI_DONE && batch->session->refused_its_input) {
        for (size_t i = 0; i < batch->count; i++)
            cli_error("%s is skipped, as the run failed on it", batch->paths[i]);
        flow->sources->failed_runs += batch->count;
        status = CLI_DONE;
    }
    if (status == CLI_DONE)
        run_progress_advance(&flow->progress, batch->count);
    return status;
}

/* Shows the results that are due before a message, at the cost of a batch that is not full. */
static cli_status make_way(stream *flow)
{
    bool may_cut_batch = flow->sink->may_run_ahead && !flow->sink->takes_one_run;
    cli_status status = may_cut_batch ? run_lanes_send(&flow->lanes) : CLI_DONE;
    if (status == CLI_DONE)
        status = run_lanes_drain(&flow->lanes);
    run_progress_hide(&flow->progress);
    return status;
}

static cli_status refuse_to_save(const stream *flow)
{
    return cli_usage_error("--save holds the outputs of one run, but the %zu input files take "
                           "several; give one at a time, or draw them with --save FOLDER/",
                           flow->queued);
}

/* Makes the current lane's executor for the file at hand. It leaves none if the file is at fault.
 */
static cli_status prepare(stream *flow, run_source *source)
{
    run_lane *lane = run_lanes_current(&flow->lanes);
    run_session *session = lane->session;
    const run_feed *feed = &session->feeds[flow->input];
    acl_status prepared = run_session_prepare(session);
    if (prepared != ACL_OK && make_way(flow) != CLI_DONE)
        return CLI_REFUSED;
    cli_status settled = run_settle_blame(&flow->blame, session, flow->input, prepared);
    if (settled != CLI_DONE || prepared != ACL_OK) {
        source->skipped = settled == CLI_DONE;
        return settled;
    }
    const acl_tensor *input = acl_executor_input(session->executor, flow->input);
    bool batched = feed->image && input->rank == 4 && input->shape[0] > 1;
    lane->capacity = batched ? (size_t)input->shape[0] : 1;
    if (flow->sink->takes_one_run && flow->queued > lane->capacity)
        return refuse_to_save(flow);
    return fill_constant_inputs(flow, session);
}

/* Shares the threads out among workers, if enough files are left for that to pay. */
static cli_status choose_workers(stream *flow, run_source *source)
{
    flow->has_chosen_workers = true;
    run_session *session = flow->session;
    size_t left = flow->sources->list ? SIZE_MAX : flow->queued - flow->intake.taken + 1;
    size_t workers = run_lanes_advise(&flow->lanes, left);
    if (workers == 1)
        return CLI_DONE;
    session->all_threads = run_session_threads(session);
    session->threads = session->all_threads / (int)workers;
    cli_status status = prepare(flow, source);
    if (status != CLI_DONE || source->skipped)
        return status;
    run_lanes_widen(&flow->lanes, workers);
    for (size_t i = 1; i < flow->lanes.count && status == CLI_DONE; i++)
        status = fill_constant_inputs(flow, flow->lanes.ring[i].session);
    flow->intake.crew = flow->lanes.crew;
    flow->intake.ahead = workers;
    return status;
}

/* Moves a file's contents to the feed of the input that changes. */
static cli_status load_feed(stream *flow, run_reading *reading)
{
    run_session *session = flow->session;
    run_source *source = reading->source;
    run_feed *feed = &session->feeds[flow->input];
    cli_status status = reading->image ? CLI_DONE : make_way(flow);
    if (status != CLI_DONE)
        return status;
    if (run_holds_tensors(source->kind)) {
        status =
            run_load_feed(session->feeds, session->model, source, flow->input, session->report);
        if (status == CLI_DONE && !feed->path)
            status = run_input_error(session->model, "%s holds no tensors", source->path);
    } else {
        *feed = (run_feed){source->path, reading->image};
        reading->image = NULL;
        status = cli_settle(reading->status, reading->report, source->path);
    }
    source->skipped = status != CLI_DONE;
    return CLI_DONE;
}

/* Sees that the current lane has an executor for the feed. */
static cli_status find_lane(stream *flow, run_source *source)
{
    run_lane *lane = run_lanes_current(&flow->lanes);
    cli_status status = CLI_DONE;
    if (lane->count && !run_session_fits(lane->session)) {
        status = flow->sink->takes_one_run ? refuse_to_save(flow) : run_lanes_send(&flow->lanes);
        lane = run_lanes_current(&flow->lanes);
    }
    if (status == CLI_DONE && (!lane->capacity || !run_session_fits(lane->session)))
        status = prepare(flow, source);
    if (status == CLI_DONE && !source->skipped && flow->sink->may_run_ahead &&
        flow->has_run_pictures && !flow->has_chosen_workers && !lane->count)
        status = choose_workers(flow, source);
    return status;
}

/* A fault of this one file is reported and noted. Only one that ends the stream is returned. */
static cli_status take_file(stream *flow, run_reading *reading)
{
    run_source *source = reading->source;
    cli_status status = load_feed(flow, reading);
    if (status == CLI_DONE && !source->skipped)
        status = find_lane(flow, source);
    if (status != CLI_DONE || source->skipped)
        return status;

    run_lane *lane = run_lanes_current(&flow->lanes);
    run_feed *feed = &flow->session->feeds[flow->input];
    bool is_for_the_crew = feed->image && flow->lanes.crew;
    if (!is_for_the_crew && run_session_fill(lane->session, flow->input, lane->count) != CLI_DONE) {
        source->skipped = true;
        return lane->session->refuses_pictures ? CLI_REFUSED : CLI_DONE;
    }
    run_lane_add(lane, source->path, feed->image);
    feed->image = NULL;
    return lane->count == lane->capacity ? run_lanes_send(&flow->lanes) : CLI_DONE;
}

static cli_status take_files(stream *flow)
{
    for (;;) {
        /* Whoever writes a list may be waiting for the results of its lines so far. */
        cli_status status =
            run_intake_is_ready(&flow->intake) ? CLI_DONE : run_lanes_drain(&flow->lanes);
        run_reading *reading = status == CLI_DONE ? run_intake_take(&flow->intake) : NULL;
        if (!reading)
            return status;
        status = take_file(flow, reading);
        run_clear_feed(&flow->session->feeds[flow->input]);
        if (status != CLI_DONE)
            return status;
        flow->sources->listed_skipped += reading->listed.skipped;
        if (reading->source->skipped)
            run_progress_advance(&flow->progress, 1);
    }
}

static cli_status run_files(stream *flow)
{
    run_list *list = flow->sources->list;
    if (flow->sink->may_run_ahead && (list || flow->queued > 1))
        run_progress_start(&flow->progress, list ? 0 : flow->queued);
    run_lanes_open(&flow->lanes, flow->session, flow->input, consume, flow);
    cli_status status = take_files(flow);
    if (status == CLI_DONE)
        status = run_lanes_send(&flow->lanes);
    if (status == CLI_DONE)
        status = run_lanes_drain(&flow->lanes);
    run_progress_hide(&flow->progress);
    run_lanes_close(&flow->lanes);
    run_intake_close(&flow->intake);
    acl_report_destroy(flow->blame.without_file);
    return status == CLI_DONE && list ? run_list_settle(list) : status;
}

cli_status run_stream(run_session *session, run_sources *sources, const run_sink *sink)
{
    stream flow = {session, sources, sink, RUN_NO_INPUT,
                   .intake = {sources, .named_too = session->input_count == 1}};
    bool random = run_is_debugging(session->flags) && !sources->count && !sources->list;

    cli_status status = sort_sources(&flow);
    if (status == CLI_DONE && !random)
        status = choose_input(&flow);
    if (status == CLI_DONE)
        status = flow.first_path ? run_files(&flow) : run_once(&flow);
    for (size_t i = 0; i < session->input_count; i++)
        run_clear_feed(&session->feeds[i]);
    return status;
}
