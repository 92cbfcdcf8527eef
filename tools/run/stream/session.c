/* Loads a model, reads the files for its inputs, and keeps an executor that suits their shapes. */

#include "tools/run/stream/session.h"

#include <string.h>

#include "base/element.h"
#include "base/os/host.h"
#include "base/random.h"

/* ---- Feeds ----------------------------------------------------------------------------------- */

static cli_status check_vacant(const run_feed *feeds, const acl_model *model, size_t input,
                               const char *path)
{
    if (!feeds[input].path)
        return CLI_DONE;
    return cli_error("input '%s' is given twice, by %s and by %s",
                     acl_model_input(model, input)->name, feeds[input].path, path);
}

/* Gives every tensor of `file` to the input of its name. On success `*file` may become NULL. */
static cli_status share_out(run_feed *feeds, const acl_model *model, const char *path,
                            acl_tensor_file **file)
{
    const acl_tensor_file *tensors = *file;
    const char **names = ACL_NEW_ARRAY(cli_scratch(), const char *, acl_model_input_count(model));
    for (size_t i = 0; i < acl_tensor_file_count(tensors); i++) {
        const char *name = acl_tensor_file_tensor(tensors, i)->name;
        size_t input = acl_model_find_input(model, name);
        if (input == RUN_NO_INPUT)
            return run_unknown_input(model, path, name);
        if (check_vacant(feeds, model, input, path) != CLI_DONE)
            return CLI_REFUSED;
        if (names[input])
            return cli_error("%s gives one input twice, as '%s' and as '%s'", path, names[input],
                             name);
        names[input] = name;
    }
    for (size_t i = 0; i < acl_tensor_file_count(tensors); i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(tensors, i);
        size_t input = acl_model_find_input(model, tensor->name);
        feeds[input] = (run_feed){path, NULL, tensor, *file};
        *file = NULL;
    }
    return CLI_DONE;
}

/* Takes the tensor of the input's name, or else the only one. On success `*file` becomes NULL. */
static cli_status pick(run_feed *feed, const acl_model *model, size_t input, const char *path,
                       acl_tensor_file **file)
{
    size_t count = acl_tensor_file_count(*file);
    for (size_t i = 0; i < count; i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(*file, i);
        if (count == 1 || acl_model_find_input(model, tensor->name) == input) {
            *feed = (run_feed){path, NULL, tensor, *file};
            *file = NULL;
            return CLI_DONE;
        }
    }
    return cli_error("%s holds %zu tensors, and none is called '%s'", path, count,
                     acl_model_input(model, input)->name);
}

cli_status run_load_feed(run_feed *feeds, const acl_model *model, const run_source *source,
                         size_t input, acl_report *report)
{
    const char *path = source->path;
    bool names_inputs = source->kind == ACL_FILE_SAFETENSORS && source->input == RUN_NO_INPUT;
    if (!names_inputs && check_vacant(feeds, model, input, path) != CLI_DONE)
        return CLI_REFUSED;

    if (!run_holds_tensors(source->kind)) {
        acl_status loaded = acl_image_load(path, &feeds[input].image, report);
        feeds[input].path = loaded == ACL_OK ? path : NULL;
        return cli_settle(loaded, report, path);
    }

    acl_tensor_file *file = NULL;
    cli_status status = cli_settle(acl_tensor_file_load(path, &file, report), report, path);
    if (status == CLI_DONE && names_inputs)
        status = share_out(feeds, model, path, &file);
    else if (status == CLI_DONE)
        status = pick(&feeds[input], model, input, path, &file);
    acl_tensor_file_destroy(file);
    return status;
}

void run_clear_feed(run_feed *feed)
{
    acl_image_destroy(feed->image);
    acl_tensor_file_destroy(feed->file);
    *feed = (run_feed){0};
}

/* ---- The session ----------------------------------------------------------------------------- */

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
    const bool has_files = session->flags->inputs.count || session->flags->list;
    if (batch > 1 && has_files && acl_model_state_count(session->model) > 0)
        return cli_usage_error("--batch %d would put files side by side, but the model has state, "
                               "which each file leaves for the next; leave the option out",
                               batch);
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

    double start = acl_host_milliseconds();
    acl_status loaded = acl_model_load(flags->model, options, &session->model, session->report);
    session->model_ms = acl_host_milliseconds() - start;
    acl_options_destroy(options);
    if (loaded == ACL_OK) {
        session->input_count = acl_model_input_count(session->model);
        session->feeds = ACL_NEW_ARRAY(cli_arena(), run_feed, session->input_count);
        session->bindings = ACL_NEW_ARRAY(cli_arena(), run_binding, session->input_count);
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
    if (session->timed)
        run_session_destroy_clone(session->timed);
    acl_executor_destroy(session->dumping);
    acl_executor_destroy(session->observed);
    acl_executor_destroy(session->standard);
    acl_executor_destroy(session->executor);
    acl_model_destroy(session->model);
    acl_report_destroy(session->report);
}

run_session *run_session_clone(const run_session *original)
{
    acl_executor *executor;
    if (acl_executor_clone(original->executor, &executor, NULL) != ACL_OK)
        return NULL;
    run_session *clone = acl_duplicate(cli_arena(), original, 1, sizeof *clone);
    clone->report = cli_need(acl_report_create());
    clone->executor = executor;
    clone->run_count = 0;
    clone->bindings =
        acl_duplicate(cli_arena(), original->bindings, clone->input_count, sizeof(run_binding));
    return clone;
}

void run_session_destroy_clone(run_session *clone)
{
    acl_executor_destroy(clone->executor);
    acl_report_destroy(clone->report);
}

bool run_session_is_ordered(const run_session *session)
{
    return acl_model_state_count(session->model) > 0 || acl_model_is_random(session->model);
}

acl_options *run_session_options(const run_session *session, const cli_engine_flags *flags)
{
    acl_options *options;
    cli_engine_options(flags, &options); /* the same were accepted for the model */
    acl_options_set_seed(cli_need(options), session->flags->seed);
    return options;
}

acl_options *run_session_shaped_options(const run_session *session, const cli_engine_flags *flags)
{
    acl_options *options = run_session_options(session, flags);
    for (size_t i = 0; i < acl_executor_input_count(session->executor); i++) {
        const acl_tensor *input = acl_executor_input(session->executor, i);
        if (acl_options_set_input_shape(options, input->name, input->rank, input->shape) != ACL_OK)
            cli_need(NULL);
    }
    return options;
}

acl_status run_session_lead(const run_session *session, const acl_model *model,
                            const cli_engine_flags *flags, acl_executor **follower)
{
    acl_options *options = run_session_shaped_options(session, flags);
    acl_status status = *follower ? acl_executor_reshape(*follower, options, session->report)
                                  : acl_executor_create(model, options, follower, session->report);
    acl_options_destroy(options);
    for (size_t i = 0; i < session->input_count && status == ACL_OK; i++)
        status = acl_executor_set_input_tensor(
            *follower, i, acl_executor_input(session->executor, i), session->report);
    return status;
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
    for (size_t i = 0; session->is_bound && i < session->input_count; i++) {
        run_binding wanted = binding_of(session, i);
        const run_binding *made = &session->bindings[i];
        if (wanted.picture != made->picture || wanted.rank != made->rank ||
            memcmp(wanted.extents, made->extents, sizeof wanted.extents) != 0)
            return false;
    }
    return session->is_bound;
}

/* For all the feeds but `left_out`, which may be RUN_NO_INPUT. */
static acl_status make_options(const run_session *session, size_t left_out, acl_options **made)
{
    acl_options *options = *made = run_session_options(session, &session->flags->engine);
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

/* One that replaces another keeps its device. */
static acl_status create_executor(run_session *session, const acl_options *options)
{
    acl_executor *made, *previous = session->executor;
    const double start = acl_host_milliseconds();
    const acl_status status =
        previous ? acl_executor_derive(previous, options, &made, session->report)
                 : acl_executor_create(session->model, options, &made, session->report);
    if (status != ACL_OK)
        return status;
    session->executor_ms = acl_host_milliseconds() - start;
    acl_executor_destroy(previous);
    session->executor = made;
    session->run_count = 0;
    const size_t count = acl_executor_output_count(made);
    session->counts_findings = ACL_NEW_ARRAY(cli_arena(), bool, count);
    for (size_t i = 0; i < count; i++) { /* until a run, such an extent is 0 */
        const acl_tensor *output = acl_executor_output(made, i);
        session->counts_findings[i] = output->is_sized_by_run && output->shape[0] == 0;
    }
    return ACL_OK;
}

static acl_status bind_feeds(run_session *session)
{
    for (size_t i = 0; i < session->input_count; i++)
        session->bindings[i] = binding_of(session, i);
    const bool can_stay =
        session->executor &&
        (!session->all_threads ||
         acl_plan_thread_count(acl_executor_plan(session->executor)) == session->threads);
    acl_options *options;
    acl_status status = make_options(session, RUN_NO_INPUT, &options);
    if (status == ACL_OK)
        status = can_stay ? acl_executor_reshape(session->executor, options, session->report)
                          : create_executor(session, options);
    acl_options_destroy(options);
    session->is_bound = status == ACL_OK;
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
    /* Extents that can be bound without looking at a picture serve pictures of every size. */
    const acl_status status = bind_feeds(session);
    if (status == ACL_OK || session->sized_by_pictures || !pictures_could_bind(session))
        return status;
    acl_report_clear(session->report);
    session->sized_by_pictures = true;
    return bind_feeds(session);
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

void run_session_fill_randomly(const run_session *session)
{
    acl_random random = {1};
    for (size_t i = 0; i < session->input_count; i++) {
        const acl_tensor *input = acl_executor_input(session->executor, i);
        const acl_desc desc = acl_desc_of(input);
        const int64_t highest = input->scale_count ? 0xffffff : 1; /* storing wraps around */
        for (int64_t k = 0; k < (int64_t)input->count; k++)
            if (acl_type_is_float(desc.type))
                acl_store(&desc, input->data, k, acl_random_float(&random, -1, 1));
            else
                acl_store_integer(desc.type, input->data, k, acl_random_int(&random, 0, highest));
    }
}

acl_status run_session_run_quietly(run_session *session, double *milliseconds)
{
    double start = acl_host_milliseconds();
    acl_status status = acl_executor_run(session->executor, session->report);
    *milliseconds = acl_host_milliseconds() - start;
    session->run_count += status == ACL_OK;
    session->refused_its_input = status == ACL_INVALID;
    return status;
}

cli_status run_session_run(run_session *session, double *milliseconds)
{
    acl_status status = run_session_run_quietly(session, milliseconds);
    return cli_settle(status, session->report, session->flags->model);
}
