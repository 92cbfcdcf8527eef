/* A ring of executors, and how many of them pay. */

#include "tools/run/stream/executor_ring.h"

#include <stdlib.h>
#include <string.h>

/* A device takes one run at a time; more lanes only preprocess and copy in the meantime. */
enum { MOST_DEVICE_LANES = 4 };

/* For all lanes together: the memory that their runs write, and the pictures that they hold. */
#define MOST_ARENA_BYTES (UINT64_C(1) << 30)
#define MOST_PIXELS (UINT64_C(1) << 27)

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* ---- One lane ------------------------------------------------------------------------------- */

void run_lane_add(run_lane *lane, const char *path, acl_image *image)
{
    lane->paths = cli_grow(lane->paths, lane->count, sizeof *lane->paths);
    lane->images = cli_grow(lane->images, lane->count, sizeof(acl_image *));
    lane->paths[lane->count] = path ? cli_need(strdup(path)) : NULL;
    lane->images[lane->count++] = image;
    if (image)
        lane->pixels += (uint64_t)acl_image_width(image) * (uint64_t)acl_image_height(image);
}

static void empty(run_lane *lane)
{
    for (size_t i = 0; i < lane->count; i++) {
        free(lane->paths[i]);
        acl_image_destroy(lane->images[i]);
    }
    lane->count = 0;
    lane->pixels = 0;
}

/* A batch that is not full has zeros in the rest, whatever came before. */
static void clear_unused_items(const run_lane *lane)
{
    if (lane->count == lane->capacity)
        return;
    const acl_tensor *input = acl_executor_input(lane->session->executor, lane->input);
    size_t used = input->bytes / lane->capacity * lane->count;
    memset((char *)input->data + used, 0, input->bytes - used);
}

static void fill_and_run(run_task *task)
{
    run_lane *lane = (run_lane *)task;
    run_session *session = lane->session;
    lane->status = ACL_OK;
    for (size_t i = 0; i < lane->count && lane->status == ACL_OK; i++)
        if (lane->images[i])
            lane->status = acl_executor_set_input_image(session->executor, lane->input, i,
                                                        lane->images[i], session->report);
    if (lane->status == ACL_OK)
        lane->status = run_session_run_quietly(session, &lane->milliseconds);
}

/* ---- The ring ------------------------------------------------------------------------------- */

void run_lanes_open(run_lanes *lanes, run_session *session, size_t input, run_consumer *consume,
                    void *context)
{
    *lanes =
        (run_lanes){consume, context, .ring = {{.session = session, .input = input}}, .count = 1};
}

void run_lanes_close(run_lanes *lanes)
{
    run_crew_destroy(lanes->crew);
    for (size_t i = 0; i < lanes->count; i++) {
        run_lane *lane = &lanes->ring[i];
        empty(lane);
        free(lane->paths);
        free(lane->images);
        if (i > 0)
            run_session_destroy_clone(lane->session);
    }
}

/* Threads gain more on pictures of their own than by sharing out one picture's layers. Two lanes
 * for each worker keep it busy while an earlier, slower picture holds up the output. */
size_t run_lanes_advise(const run_lanes *lanes, size_t files)
{
    const run_lane *lane = &lanes->ring[0];
    const acl_executor *executor = lane->session->executor;
    size_t threads = (size_t)run_session_threads(lane->session);
    size_t affordable = (size_t)(MOST_ARENA_BYTES / (acl_executor_arena_bytes(executor) + 1));
    size_t most = least(least(files / lane->capacity, affordable) / 2, RUN_MOST_WORKERS);
    if (most < 2 || lane->session->flags->engine.low_memory)
        return 1;
    size_t threads_each = (threads + most - 1) / most;
    return threads / threads_each;
}

void run_lanes_widen(run_lanes *lanes, size_t workers)
{
    const run_lane *first = &lanes->ring[0];
    lanes->crew = run_crew_create(workers);
    if (!lanes->crew)
        return;
    bool on_device = acl_plan_device(acl_executor_plan(first->session->executor));
    size_t wanted = least(2 * workers, on_device ? MOST_DEVICE_LANES : RUN_MOST_LANES);
    for (run_session *clone; lanes->count < wanted && (clone = run_session_clone(first->session));)
        lanes->ring[lanes->count++] =
            (run_lane){.session = clone, .input = first->input, .capacity = first->capacity};
}

run_lane *run_lanes_current(run_lanes *lanes)
{
    return &lanes->ring[(lanes->oldest + lanes->busy) % lanes->count];
}

static cli_status consume_oldest(run_lanes *lanes)
{
    run_lane *lane = &lanes->ring[lanes->oldest];
    run_session *session = lane->session;
    run_crew_await(lanes->crew, &lane->task);
    run_batch batch = {
        .session = session,
        .input = lane->input,
        .paths = (const char *const *)lane->paths,
        .count = lane->count,
        .capacity = lane->capacity,
        .images = (const acl_image *const *)lane->images,
        .has_run = lanes->crew != NULL,
        .milliseconds = lane->milliseconds,
    };
    cli_status status = cli_settle(lane->status, session->report, session->flags->model);
    if (status == CLI_DONE)
        status = lanes->consume(lanes->context, &batch);
    empty(lane);
    lanes->oldest = (lanes->oldest + 1) % lanes->count;
    lanes->busy--;
    return status;
}

static bool has_room(const run_lanes *lanes)
{
    uint64_t pixels = 0;
    for (size_t i = 0; i < lanes->count; i++)
        pixels += lanes->ring[i].pixels;
    return lanes->busy < lanes->count && pixels <= MOST_PIXELS;
}

cli_status run_lanes_send(run_lanes *lanes)
{
    run_lane *lane = run_lanes_current(lanes);
    if (!lane->count)
        return CLI_DONE;
    clear_unused_items(lane);
    lane->task.work = fill_and_run;
    if (lanes->crew)
        run_crew_give(lanes->crew, &lane->task);
    lanes->busy++;
    cli_status status = CLI_DONE;
    while (status == CLI_DONE && !has_room(lanes))
        status = consume_oldest(lanes);
    return status;
}

cli_status run_lanes_drain(run_lanes *lanes)
{
    cli_status status = CLI_DONE;
    while (status == CLI_DONE && lanes->busy)
        status = consume_oldest(lanes);
    return status;
}
