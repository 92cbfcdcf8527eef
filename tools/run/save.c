/* Refuses a --save that could not work or would destroy something. */

#include "tools/run/save.h"

#include "tools/common/files.h"
#include "tools/common/text.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool run_saves_each(const run_flags *flags)
{
    return flags->save && cli_ends_with(flags->save, "/");
}

cli_status run_check_save_ending(const run_flags *flags)
{
    const char *path = flags->save;
    if (!path || run_saves_each(flags) || cli_ends_with(path, ".safetensors") ||
        cli_ends_with(path, ".npy") || cli_ends_with(path, ".png"))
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
    for (size_t i = 0; i < CLI_COUNT(named) && status == CLI_DONE; i++)
        status = cli_spare(flag, path, named[i]);
    for (size_t i = 0; i < sources->count && status == CLI_DONE; i++)
        status = cli_spare(flag, path, sources->items[i].path);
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

static cli_status check_folder(const char *path)
{
    char *copy = cli_need(strdup(path));
    const char *folder = dirname(copy);
    cli_status status = CLI_DONE;
    if (access(folder, W_OK | X_OK) != 0)
        status = cli_error("cannot save to %s: folder %s: %s", path, folder, strerror(errno));
    free(copy);
    return status;
}

/* Makes the folder, and those above it, where they are missing. `path` ends in a slash. */
static cli_status make_folder(const char *path)
{
    char *part = cli_need(strdup(path));
    bool made = true;
    for (char *slash = strchr(part + 1, '/'); slash && made; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        made = access(part, F_OK) == 0 || mkdir(part, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    cli_status status = CLI_DONE;
    if (!made || access(path, W_OK | X_OK) != 0)
        status = cli_error("cannot save in the folder %s: %s", path, strerror(errno));
    free(part);
    return status;
}

static bool is_output(const acl_model *model, const char *name)
{
    for (size_t i = 0; i < acl_model_output_count(model); i++)
        if (strcmp(acl_model_output_name(model, i), name) == 0)
            return true;
    return false;
}

static cli_status check_one_output(const run_flags *flags, const acl_model *model)
{
    const cli_words *dumps = &flags->engine.dumps;
    for (size_t i = 0; i < dumps->count; i++)
        if (!is_output(model, dumps->items[i]))
            return cli_error("%s can hold one output, and --dump %s adds one to the model's own; "
                             "save to a .safetensors file",
                             flags->save, dumps->items[i]);
    if (acl_model_output_count(model) == 1)
        return CLI_DONE;
    return cli_error("%s can hold one output, and there are %zu; save to a .safetensors file",
                     flags->save, acl_model_output_count(model));
}

cli_status run_check_save(const run_flags *flags, const acl_model *model,
                          const run_sources *sources)
{
    const char *path = flags->save;
    if (!path)
        return CLI_DONE;
    if (run_saves_each(flags))
        return make_folder(path);
    if (cli_ends_with(path, ".png") && acl_model_input_count(model) == 1 && sources->count > 1)
        return run_refuse_one_drawing(path, sources->count);
    cli_status status = cli_ends_with(path, ".npy") ? check_one_output(flags, model) : CLI_DONE;
    if (status == CLI_DONE)
        status = check_replaced(flags, model, sources);
    return status == CLI_DONE ? check_folder(path) : status;
}

cli_status run_refuse_one_drawing(const char *path, size_t count)
{
    return cli_usage_error("%s can hold one picture, and there are %zu; --save FOLDER/ writes one "
                           "for each",
                           path, count);
}
