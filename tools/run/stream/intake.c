/* Walks the sources and then the list, and has their pictures decoded. */

#include "tools/run/stream/intake.h"

#include <stdlib.h>

bool run_intake_holds(const run_intake *intake, const run_source *source)
{
    return intake->named_too ||
           (source->input == RUN_NO_INPUT && source->kind != RUN_NAMED_TENSORS);
}

static void decode(run_task *task)
{
    run_reading *reading = (run_reading *)task;
    reading->status = acl_image_load(reading->source->path, &reading->image, reading->report);
}

static run_source *next_source(run_intake *intake, run_source *listed)
{
    run_sources *sources = intake->sources;
    while (intake->next_source < sources->count) {
        run_source *source = &sources->items[intake->next_source++];
        if (!source->skipped && run_intake_holds(intake, source))
            return source;
    }
    free(listed->path);
    *listed = (run_source){sources->list ? run_list_next(sources->list) : NULL, RUN_NO_INPUT};
    if (!listed->path)
        return NULL;
    listed->kind = run_identify(listed->path);
    sources->listed++;
    return listed;
}

static void begin_reading(run_intake *intake)
{
    run_reading *reading = &intake->readings[intake->begun % RUN_MOST_READINGS];
    reading->source = next_source(intake, &reading->listed);
    intake->ended = !reading->source;
    if (intake->ended)
        return;
    intake->begun++;
    if (run_holds_tensors(reading->source->kind))
        return;
    if (!reading->report)
        reading->report = cli_need(acl_report_create());
    reading->task.work = decode;
    run_crew_give(intake->crew, &reading->task);
}

static bool can_begin(run_intake *intake)
{
    run_sources *sources = intake->sources;
    for (; intake->next_source < sources->count; intake->next_source++)
        if (run_intake_holds(intake, &sources->items[intake->next_source]))
            return true;
    return !sources->list || run_list_is_ready(sources->list);
}

bool run_intake_is_ready(run_intake *intake)
{
    return intake->ended || intake->begun > intake->taken || can_begin(intake);
}

run_reading *run_intake_take(run_intake *intake)
{
    while (!intake->ended &&
           (intake->begun == intake->taken ||
            (intake->begun - intake->taken <= intake->ahead && can_begin(intake))))
        begin_reading(intake);
    if (intake->begun == intake->taken)
        return NULL;
    run_reading *reading = &intake->readings[intake->taken++ % RUN_MOST_READINGS];
    run_crew_await(intake->crew, &reading->task);
    return reading;
}

void run_intake_close(run_intake *intake)
{
    for (size_t i = 0; i < RUN_MOST_READINGS; i++) {
        free(intake->readings[i].listed.path);
        acl_image_destroy(intake->readings[i].image);
        acl_report_destroy(intake->readings[i].report);
    }
}
