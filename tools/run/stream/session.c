/* Loads a model and keeps an executor for it. */

#include "tools/run/stream/session.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double run_now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* The name of the extent that --batch binds at an input, or NULL. */
static const char *free_batch_of(const run_session *session, size_t index)
{
    const acl_tensor *input = acl_model_input(session->model, index);
    bool is_random = !session->flags->inputs.count && !session->flags->list;
    return input->rank == 4 || (input->rank > 0 && is_random) ? input->extent_names[0] : NULL;
}

static cli_status check_batch(const run_session *session)
{
    int batch = session->flags->batch;
    for (size_t i = 0; i < session->input_count; i++) {
        const acl_tensor *input = acl_model_input(session->model, i);
        if (free_batch_of(session, i) || (input->rank == 4 && input->shape[0] == batch))
            return CLI_DONE;
    }
    if (batch <= 1)
        return CLI_DONE;
    return run_input_error(session->model,
                           "--batch %d needs an input of 4 axes whose first is free: leave the "
                           "option out, or give that extent a name in the graph",
                           batch);
}

cli_status run_session_open(run_session *session, const run_flags *flags)
{
    *session =
        (run_session){flags, cli_need(acl_report_create()), .threads = flags->engine.threads};
    acl_options *options;
    cli_status status = cli_engine_options(&flags->engine, &options);
    if (status != CLI_DONE)
        return status;

    double start = run_now_ms();
    acl_status loaded = acl_model_load(flags->model, options, &session->model, session->report);
    session->model_ms = run_now_ms() - start;
    acl_options_destroy(options);
    if (loaded == ACL_OK) {
        session->input_count = acl_model_input_count(session->model);
        session->feeds = cli_allocate(session->input_count, sizeof *session->feeds);
        session->bindings = cli_allocate(session->input_count, sizeof *session->bindings);
    }
    status = cli_settle(loaded, session->report, flags->model);
    if (loaded == ACL_BAD_ARGUMENT)
        return CLI_USAGE;
    return status == CLI_DONE ? check_batch(session) : status;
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

run_session *run_session_clone(const run_session *original)
{
    acl_executor *executor;
    if (acl_executor_clone(original->executor, &executor, NULL) != ACL_OK)
        return NULL;
    run_session *clone = cli_allocate(1, sizeof *clone);
    *clone = *original;
    clone->report = cli_need(acl_report_create());
    clone->executor = executor;
    clone->run_count = 0;
    clone->bindings = cli_allocate(clone->input_count, sizeof *clone->bindings);
    memcpy(clone->bindings, original->bindings, clone->input_count * sizeof *clone->bindings);
    return clone;
}

void run_session_destroy_clone(run_session *clone)
{
    free(clone->bindings);
    acl_executor_destroy(clone->executor);
    acl_report_destroy(clone->report);
    free(clone);
}

int run_session_threads(const run_session *session)
{
    return session->all_threads ? session->all_threads
                                : acl_plan_thread_count(acl_executor_plan(session->executor));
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

/* For all the feeds but `left_out`, which may be RUN_NO_INPUT. */
static acl_status make_options(const run_session *session, size_t left_out, acl_options **made)
{
    if (cli_engine_options(&session->flags->engine, made) != CLI_DONE) {
        *made = NULL;
        return ACL_OUT_OF_MEMORY; /* the same flags were accepted for the model */
    }
    acl_options *options = *made;
    acl_status status = acl_options_set_threads(options, session->threads);
    for (size_t i = 0; i < session->input_count && status == ACL_OK; i++) {
        const run_feed *feed = &session->feeds[i];
        const char *name = acl_model_input(session->model, i)->name;
        if (i != left_out && feed->tensor)
            status =
                acl_options_set_input_shape(options, name, feed->tensor->rank, feed->tensor->shape);
        else if (i != left_out && feed->image && session->sized_by_pictures)
            status = acl_options_set_input_shape_from_image(options, name, feed->image);
        if (status == ACL_OK && session->flags->batch && !feed->tensor && free_batch_of(session, i))
            status = acl_options_set_dim(options, free_batch_of(session, i), session->flags->batch);
    }
    return status;
}

static acl_status create_executor(run_session *session, const acl_executor *previous)
{
    for (size_t i = 0; i < session->input_count; i++)
        session->bindings[i] = binding_of(session, i);
    acl_options *options;
    acl_status status = make_options(session, RUN_NO_INPUT, &options);
    double start = run_now_ms();
    if (status == ACL_OK && previous)
        status = acl_executor_derive(previous, options, &session->executor, session->report);
    else if (status == ACL_OK)
        status = acl_executor_create(session->model, options, &session->executor, session->report);
    session->executor_ms = run_now_ms() - start;
    acl_options_destroy(options);
    return status;
}

acl_report *run_session_try_without(const run_session *session, size_t input)
{
    acl_report *report = cli_need(acl_report_create());
    acl_options *options;
    acl_executor *executor = NULL;
    if (make_options(session, input, &options) == ACL_OK &&
        acl_executor_create(session->model, options, &executor, report) == ACL_OK)
        acl_executor_destroy(executor);
    acl_options_destroy(options);
    return report;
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
    acl_executor *previous = session->executor; /* lends its packed weights */
    session->executor = NULL;
    session->run_count = 0;

    /* An executor that can be made without looking at a picture serves pictures of every size. */
    acl_status status = create_executor(session, previous);
    if (status != ACL_OK && !session->sized_by_pictures && pictures_could_bind(session)) {
        acl_report_clear(session->report);
        session->sized_by_pictures = true;
        status = create_executor(session, previous);
    }
    acl_executor_destroy(previous);
    return status;
}

cli_status run_session_fill(run_session *session, size_t input, size_t item)
{
    const run_feed *feed = &session->feeds[input];
    acl_executor *executor = session->executor;
    acl_status status =
        feed->image
            ? acl_executor_set_input_image(executor, input, item, feed->image, session->report)
            : acl_executor_set_input_tensor(executor, input, feed->tensor, session->report);
    session->refuses_pictures = feed->image && status == ACL_BAD_ARGUMENT;
    return cli_settle(status, session->report, feed->path);
}

acl_status run_session_run_quietly(run_session *session, double *milliseconds)
{
    double start = run_now_ms();
    acl_status status = acl_executor_run(session->executor, session->report);
    *milliseconds = run_now_ms() - start;
    session->run_count++;
    session->refused_its_input = status == ACL_INVALID;
    return status;
}

cli_status run_session_run(run_session *session, double *milliseconds)
{
    acl_status status = run_session_run_quietly(session, milliseconds);
    return cli_settle(status, session->report, session->flags->model);
}
