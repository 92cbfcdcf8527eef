/* Refuses a --save that could not work or would destroy something. */

#include "tools/run/show/save.h"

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
    if (!path || cli_ends_with(path, ".safetensors") || cli_ends_with(path, ".npy") ||
        cli_ends_with(path, ".png"))
        return CLI_DONE;
    return cli_usage_error("--save takes a name that ends in .safetensors, .npy or .png, not '%s'",
                           path);
}

/* By identity, so that links and other spellings of a path count too. */
static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static cli_status check_replaced(const char *path, const acl_model *model,
                                 const run_sources *sources)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return CLI_DONE;
    if (S_ISDIR(file.st_mode))
        return cli_error("cannot save to %s: it is a folder", path);
    for (size_t i = 0; i < acl_model_file_count(model); i++)
        if (is_same_file(&file, acl_model_file(model, i)))
            return cli_error("--save would overwrite %s, which is part of the model; choose "
                             "another name",
                             acl_model_file(model, i));
    for (size_t i = 0; i < sources->count; i++)
        if (is_same_file(&file, sources->items[i].path))
            return cli_error("--save would overwrite the input %s; choose another name",
                             sources->items[i].path);
    return CLI_DONE;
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

cli_status run_check_save(const run_flags *flags, const acl_model *model,
                          const run_sources *sources)
{
    const char *path = flags->save;
    if (!path)
        return CLI_DONE;
    size_t output_count = acl_model_output_count(model);
    if (output_count != 1 && !cli_ends_with(path, ".safetensors"))
        return cli_error("%s can hold one output, and the model has %zu; save to a .safetensors "
                         "file",
                         path, output_count);
    cli_status status = check_replaced(path, model, sources);
    return status == CLI_DONE ? check_folder(path) : status;
}
