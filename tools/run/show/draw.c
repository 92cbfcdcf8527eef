/* Chooses what of a result is drawn, and the file that it goes to. */

#include "tools/run/show/draw.h"

#include "tools/common/files.h"
#include "tools/common/text.h"
#include "tools/run/save.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool run_draws(const run_flags *flags)
{
    return run_saves_each(flags) || (flags->save && cli_ends_with(flags->save, ".png"));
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
        return run_refuse_one_drawing(flags->save, batch->count);
    return CLI_DONE;
}

/* ---- A name in the folder ------------------------------------------------------------------- */

/* The input's name, with .png for its ending: dog.png for number 1, then dog-2.png and so on. */
static char *numbered_path(const char *prefix, const run_result *result, size_t number)
{
    enum { LONGEST_STEM = 200 }; /* leaves room in a name for the number and the ending */
    const char *input = result->path ? result->path : "result";
    const char *slash = strrchr(input, '/');
    const char *name = slash ? slash + 1 : input;
    const char *dot = strrchr(name, '.');
    size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    char *path =
        cli_format("%s%.*s", prefix, length < LONGEST_STEM ? (int)length : LONGEST_STEM, name);
    if (number > 1)
        cli_append(&path, "-%zu", number);
    cli_append(&path, ".png");
    return path;
}

/* The name is one that nothing has: no input, no result of this or another process, and no file of
 * the user's. */
static cli_status publish(run_result *result, const char *draft)
{
    int code = EEXIST;
    for (size_t number = 1; code == EEXIST; number++) {
        free(result->drawing);
        result->drawing = numbered_path(result->session->flags->save, result, number);
        code = cli_name_file(draft, result->drawing);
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
    for (size_t i = 0; i < CLI_COUNT(order) && status == ACL_OK; i++)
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
    char *prefix = cli_format("%s.acl-%ld-", result->session->flags->save, (long)getpid());
    char *draft = numbered_path(prefix, result, 1);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    cli_status status = write_drawing(result, draft);
    if (status == CLI_DONE)
        status = publish(result, draft);
    unlink(draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(draft);
    free(prefix);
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
    result->drawing = cli_format("%s", session->flags->save);
    return write_drawing(result, result->drawing);
}
