/* Loads a model and keeps an executor for it. */

#include "tools/run/session.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

cli_status run_session_open(run_session *session, const run_flags *flags)
{
    *session = (run_session){flags, cli_need(acl_report_create())};
    acl_options *options;
    cli_status status = cli_engine_options(&flags->engine, &options);
    if (status != CLI_DONE)
        return status;

    double start = now_ms();
    acl_status loaded = acl_model_load(flags->model, options, &session->model, session->report);
    session->model_ms = now_ms() - start;
    acl_options_destroy(options);
    if (loaded == ACL_OK) {
        session->input_count = acl_model_input_count(session->model);
        session->feeds = cli_allocate(session->input_count, sizeof *session->feeds);
        session->bindings = cli_allocate(session->input_count, sizeof *session->bindings);
    }
    return cli_settle(loaded, session->report, flags->model);
}

void run_session_close(run_session *session)
{
    for (size_t i = 0; i < session->input_count; i++)
        run_clear_feed(&session->feeds[i]);
    free(session->feeds);
    free(session->bindings);
    acl_executor_destroy(session->executor);
    acl_model_destroy(session->model);
    acl_report_destroy(session->report);
}

static run_binding binding_of(const run_session *session, size_t input)
{
    const run_feed *feed = &session->feeds[input];
    if (feed->image && session->sized_by_pictures)
        return (run_binding){
            true, 2, {acl_image_height(feed->image), acl_image_width(feed->image)}};
    run_binding binding = {feed->image != NULL};
    if (feed->tensor) {
        binding.rank = feed->tensor->rank;
        memcpy(binding.extents, feed->tensor->shape, binding.rank * sizeof *binding.extents);
    }
    return binding;
}

bool run_session_fits(const run_session *session)
{
    for (size_t i = 0; session->executor && i < session->input_count; i++) {
        run_binding wanted = binding_of(session, i);
        const run_binding *made = &session->bindings[i];
        if (wanted.picture != made->picture || wanted.rank != made->rank ||
            memcmp(wanted.extents, made->extents, sizeof wanted.extents) != 0)
            return false;
    }
    return session->executor != NULL;
}

static acl_status create_executor(run_session *session)
{
    acl_options *options;
    if (cli_engine_options(&session->flags->engine, &options) != CLI_DONE)
        return ACL_OUT_OF_MEMORY; /* the same flags were accepted for the model */

    acl_status status = ACL_OK;
    for (size_t i = 0; i < session->input_count && status == ACL_OK; i++) {
        const run_feed *feed = &session->feeds[i];
        const char *name = acl_model_input(session->model, i)->name;
        session->bindings[i] = binding_of(session, i);
        if (feed->tensor)
            status =
                acl_options_set_input_shape(options, name, feed->tensor->rank, feed->tensor->shape);
        else if (feed->image && session->sized_by_pictures)
            status = acl_options_set_input_image(options, name, feed->image);
    }
    double start = now_ms();
    if (status == ACL_OK)
        status = acl_executor_create(session->model, options, &session->executor, session->report);
    session->executor_ms = now_ms() - start;
    acl_options_destroy(options);
    return status;
}

/* Whether a picture is given to an input that has a free extent other than its batch. */
static bool pictures_could_bind(const run_session *session)
{
    for (size_t i = 0; i < session->input_count; i++) {
        const acl_tensor *input = acl_model_input(session->model, i);
        for (int axis = 1; session->feeds[i].image && axis < input->rank; axis++)
            if (input->shape[axis] == ACL_FREE_EXTENT)
                return true;
    }
    return false;
}

acl_status run_session_prepare(run_session *session)
{
    acl_executor_destroy(session->executor);
    session->executor = NULL;
    session->run_count = 0;

    /* An executor that can be made without looking at a picture serves pictures of every size. */
    acl_status status = create_executor(session);
    if (status != ACL_OK && !session->sized_by_pictures && pictures_could_bind(session)) {
        acl_report_clear(session->report);
        session->sized_by_pictures = true;
        status = create_executor(session);
    }
    cli_settle(status, session->report, session->flags->model);
    return status;
}

cli_status run_session_fill(run_session *session, size_t input, size_t item)
{
    const run_feed *feed = &session->feeds[input];
    acl_executor *executor = session->executor;
    acl_status status =
        feed->image ? acl_executor_set_image(executor, input, item, feed->image, session->report)
                    : acl_executor_set_tensor(executor, input, feed->tensor, session->report);
    return cli_settle(status, session->report, feed->path);
}

cli_status run_session_run(run_session *session, double *milliseconds)
{
    double start = now_ms();
    acl_status status = acl_executor_run(session->executor, session->report);
    *milliseconds = now_ms() - start;
    session->run_count++;
    return cli_settle(status, session->report, session->flags->model);
}
