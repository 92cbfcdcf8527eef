/* --save: refuses a path that could not work or would destroy something, and draws results as PNG.
 */

#include "tools/run/save.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/common/files.h"
#include "tools/common/text.h"

bool run_saves_each(const run_flags *flags)
{
    return flags->save && acl_ends_with(flags->save, "/");
}

cli_status run_check_save_ending(const run_flags *flags)
{
    const char *path = flags->save;
    if (!path || run_saves_each(flags) || acl_ends_with(path, ".safetensors") ||
        acl_ends_with(path, ".npy") || acl_ends_with(path, ".png"))
        return CLI_DONE;
    return cli_usage_error("--save takes a name that ends in .safetensors, .npy or .png, or a "
                           "FOLDER/ with its slash, not '%s'",
                           path);
}

cli_status run_spare_inputs(const char *flag, const char *path, const run_flags *flags,
                            const acl_model *model, const run_sources *sources)
{
    const char *list = flags->list && strcmp(flags->list, "-") == 0 ? "/dev/stdin" : flags->list;
    const char *const named[] = {list, flags->expected, flags->engine.tuning};
    cli_status status = cli_spare_model(flag, path, model);
    for (size_t i = 0; i < ACL_COUNT(named) && status == CLI_DONE; i++)
        status = cli_spare(flag, path, named[i]);
    for (size_t i = 0; i < sources->count && status == CLI_DONE; i++)
        status = cli_spare(flag, path, sources->items[i].path);
    for (size_t i = 0; i < flags->engine.fixes.count && status == CLI_DONE; i++)
        status = cli_spare(flag, path, strchr(flags->engine.fixes.items[i], '=') + 1);
    struct stat file;
    if (status == CLI_DONE && cli_is_same_file(path, "/dev/stdout") && stat(path, &file) == 0 &&
        S_ISREG(file.st_mode))
        return cli_error("%s would overwrite the file that the results are printed to; choose "
                         "another name",
                         flag);
    return status;
}

static cli_status check_replaced(const run_flags *flags, const acl_model *model,
                                 const run_sources *sources)
{
    struct stat file;
    if (stat(flags->save, &file) != 0)
        return CLI_DONE;
    if (S_ISDIR(file.st_mode))
        return cli_error("cannot save to %s: it is a folder", flags->save);
    return run_spare_inputs("--save", flags->save, flags, model, sources);
}

/* Makes the folder, and those above it, where they are missing. `path` ends in a slash. */
static cli_status make_folder(const char *path)
{
    char *part = cli_copy(path);
    bool made = true;
    for (char *slash = strchr(part + 1, '/'); slash && made; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        made = access(part, F_OK) == 0 || mkdir(part, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    if (!made || access(path, W_OK | X_OK) != 0)
        return cli_error("cannot save in the folder %s: %s", path, strerror(errno));
    return CLI_DONE;
}

static cli_status check_one_output(const run_flags *flags, const acl_model *model)
{
    const cli_words *dumps = flags->inner_dumps.count ? &flags->inner_dumps : &flags->engine.dumps;
    for (size_t i = 0; i < dumps->count; i++)
        if (acl_model_find_output(model, dumps->items[i]) == SIZE_MAX)
            return cli_error("%s can hold one output, and --dump %s adds one to the model's own; "
                             "save to a .safetensors file",
                             flags->save, dumps->items[i]);
    if (acl_model_output_count(model) == 1)
        return CLI_DONE;
    return cli_error("%s can hold one output, and there are %zu; save to a .safetensors file",
                     flags->save, acl_model_output_count(model));
}

static cli_status refuse_one_drawing(const char *path, size_t count)
{
    return cli_usage_error("%s can hold one picture, and there are %zu; --save FOLDER/ writes one "
                           "for each",
                           path, count);
}

cli_status run_check_save(const run_flags *flags, const acl_model *model,
                          const run_sources *sources)
{
    const char *path = flags->save;
    if (!path)
        return CLI_DONE;
    if (run_saves_each(flags))
        return make_folder(path);
    if (acl_ends_with(path, ".png") && acl_model_input_count(model) == 1 && sources->count > 1)
        return refuse_one_drawing(path, sources->count);
    cli_status status = acl_ends_with(path, ".npy") ? check_one_output(flags, model) : CLI_DONE;
    if (status == CLI_DONE)
        status = check_replaced(flags, model, sources);
    const char *fault = status == CLI_DONE ? cli_folder_fault(path) : NULL;
    return fault ? cli_error("cannot save to %s: %s", path, fault) : status;
}

/* ---- What can be drawn ----------------------------------------------------------------------- */

bool run_draws(const run_flags *flags)
{
    return run_saves_each(flags) || (flags->save && acl_ends_with(flags->save, ".png"));
}

/* Without boxes, a mask or a picture, the only output may still be shaped like a picture. */
static cli_status check_plain_output(const run_batch *batch)
{
    const run_session *session = batch->session;
    bool scores = run_output_kind(session, 0) == ACL_OUTPUT_CLASSES &&
                  acl_executor_output_item_count(session->executor, 0) == batch->capacity;
    if (!scores && acl_executor_output_count(session->executor) == 1 && batch->capacity == 1)
        return CLI_DONE;
    return cli_error("there is nothing to draw in %s: no output holds boxes, a mask or a picture; "
                     "say which does under the graph's 'outputs', or save to a .safetensors file",
                     session->flags->save);
}

cli_status run_check_drawing(const run_batch *batch)
{
    const run_flags *flags = batch->session->flags;
    if (!run_count_decoded_outputs(batch->session))
        return check_plain_output(batch);
    if (batch->count > 1 && !run_saves_each(flags))
        return refuse_one_drawing(flags->save, batch->count);
    return CLI_DONE;
}

/* ---- A name in the folder ------------------------------------------------------------------- */

/* The input's name, with .png for its ending: dog.png for number 1, then dog-2.png and so on. */
static const char *numbered_path(const char *prefix, const run_result *result, size_t number)
{
    enum { LONGEST_STEM = 200 }; /* leaves room in a name for the number and the ending */
    const char *input = result->path ? result->path : "result";
    const char *slash = strrchr(input, '/');
    const char *name = slash ? slash + 1 : input;
    const char *dot = strrchr(name, '.');
    size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    return cli_format("%s%.*s%s.png", prefix, (int)ACL_MIN(length, (size_t)LONGEST_STEM), name,
                      number > 1 ? cli_format("-%zu", number) : "");
}

/* Gives a file another name, unless something has it. Returns 0 or an errno, such as EEXIST. */
static int name_file(const char *draft, const char *path)
{
    if (link(draft, path) == 0)
        return 0;
    struct stat taken;
    if (lstat(path, &taken) == 0)
        return EEXIST;
    return rename(draft, path) == 0 ? 0 : errno; /* FAT has no links */
}

/* The name is one that nothing has: no input, no result of this or another process, and no file of
 * the user's. */
static cli_status publish(run_result *result, const char *draft)
{
    int code = EEXIST;
    for (size_t number = 1; code == EEXIST; number++) {
        result->drawing = numbered_path(result->session->flags->save, result, number);
        code = name_file(draft, result->drawing);
    }
    return code ? cli_error("cannot save to %s: %s", result->drawing, strerror(code)) : CLI_DONE;
}

/* ---- Drawing -------------------------------------------------------------------------------- */

/* Draws each output of a kind over `*drawn`, or at first over the result's own picture. */
static acl_status draw_layers(const run_result *result, acl_output_kind kind, acl_image **drawn)
{
    acl_status status = ACL_OK;
    for (size_t i = 0; i < result->output_count && status == ACL_OK; i++) {
        const run_output *output = &result->outputs[i];
        bool is_of_kind = output->decoded && output->item_count && output->kind == kind;
        if (!is_of_kind || (kind == ACL_OUTPUT_PICTURE && *drawn))
            continue;
        acl_image *under = *drawn;
        status = acl_result_draw(output->decoded[0], under ? under : result->image, drawn,
                                 result->session->report);
        acl_image_destroy(under);
    }
    return status;
}

static cli_status write_drawing(const run_result *result, const char *path)
{
    static const acl_output_kind order[] = {ACL_OUTPUT_MASK, ACL_OUTPUT_BOXES, ACL_OUTPUT_PICTURE};
    const run_session *session = result->session;
    acl_image *drawn = NULL;
    acl_status status = ACL_OK;
    for (size_t i = 0; i < ACL_COUNT(order) && status == ACL_OK; i++)
        status = draw_layers(result, order[i], &drawn);
    if (status == ACL_OK)
        status = drawn ? acl_image_save(drawn, path, session->report)
                       : acl_executor_save_outputs(session->executor, path, session->report);
    acl_image_destroy(drawn);
    return cli_settle(status, session->report, path);
}

/* The file is hidden until it is whole, so that a kill leaves no part of one under its name.
 * Signals wait until the hidden name is gone. */
static cli_status draw_in_folder(run_result *result)
{
    const char *prefix = cli_format("%s.acl-%ld-", result->session->flags->save, (long)getpid());
    const char *draft = numbered_path(prefix, result, 1);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    cli_status status = write_drawing(result, draft);
    if (status == CLI_DONE)
        status = publish(result, draft);
    unlink(draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

cli_status run_draw(run_result *result)
{
    const run_session *session = result->session;
    for (size_t i = 0; i < result->output_count; i++)
        if (result->outputs[i].decoded && result->outputs[i].item_count > 1)
            return cli_error("cannot draw the %zu items of '%s' in one picture; give the inputs as "
                             "pictures or one item at a time, or save to a .safetensors file",
                             result->outputs[i].item_count, result->outputs[i].part.name);

    if (run_saves_each(session->flags))
        return draw_in_folder(result);
    result->drawing = session->flags->save;
    return write_drawing(result, result->drawing);
}
