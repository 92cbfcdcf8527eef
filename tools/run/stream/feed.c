/* Reads input files, and gives each to its input. */

#include "tools/run/stream/feed.h"

#include <string.h>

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
    for (size_t i = 0; i < acl_tensor_file_count(tensors); i++) {
        const char *name = acl_tensor_file_tensor(tensors, i)->name;
        size_t input = run_find_input(model, name, strlen(name));
        if (input == RUN_NO_INPUT)
            return run_unknown_input(model, path, name);
        if (check_vacant(feeds, model, input, path) != CLI_DONE)
            return CLI_REFUSED;
    }
    for (size_t i = 0; i < acl_tensor_file_count(tensors); i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(tensors, i);
        size_t input = run_find_input(model, tensor->name, strlen(tensor->name));
        feeds[input] = (run_feed){path, NULL, tensor, *file};
        *file = NULL;
    }
    return CLI_DONE;
}

/* Takes the tensor that is called `name`, or else the only one. On success `*file` becomes NULL. */
static cli_status pick(run_feed *feed, const char *name, const char *path, acl_tensor_file **file)
{
    size_t count = acl_tensor_file_count(*file);
    for (size_t i = 0; i < count; i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(*file, i);
        if (count == 1 || strcmp(tensor->name, name) == 0) {
            *feed = (run_feed){path, NULL, tensor, *file};
            *file = NULL;
            return CLI_DONE;
        }
    }
    return cli_error("%s holds %zu tensors, and none is called '%s'", path, count, name);
}

cli_status run_load_feed(run_feed *feeds, const acl_model *model, const run_source *source,
                         size_t input, acl_report *report)
{
    const char *path = source->path;
    bool names_inputs = source->kind == RUN_NAMED_TENSORS && source->input == RUN_NO_INPUT;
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
        status = pick(&feeds[input], acl_model_input(model, input)->name, path, &file);
    acl_tensor_file_destroy(file);
    return status;
}

void run_clear_feed(run_feed *feed)
{
    acl_image_destroy(feed->image);
    acl_tensor_file_destroy(feed->file);
    *feed = (run_feed){0};
}
