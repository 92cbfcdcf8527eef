/* Expands the INPUT operands into a list of files. */

#include "tools/run/stream/sources.h"

#include "tools/common/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A pipe, a socket or a device, which may never answer. */
static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static void warn_of_special(const char *path)
{
    char *message = cli_format(
        "%s is passed over, as it is a pipe, a socket or a device; to read it, name it by itself",
        path);
    cli_warn(message);
    free(message);
}

static void add_source(run_sources *sources, const char *path, run_file_kind kind, size_t input)
{
    sources->items = cli_grow(sources->items, sources->count, sizeof *sources->items);
    sources->items[sources->count++] = (run_source){cli_need(strdup(path)), input, kind};
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

typedef enum wanted_entries { PICTURES, TENSORS, CLASS_FOLDERS } wanted_entries;

static cli_status add_entries(run_sources *sources, const char *folder, size_t input,
                              wanted_entries wanted)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort); /* by bytes, in the C locale */
    if (count < 0)
        return cli_error("cannot read the folder %s: %s", folder, strerror(errno));

    const char *slash = cli_ends_with(folder, "/") ? "" : "/";
    cli_status status = CLI_DONE;
    for (int i = 0; i < count; i++) {
        char *path = cli_format("%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
        if (is_folder(path)) {
            if (wanted == CLASS_FOLDERS && status == CLI_DONE)
                status = add_entries(sources, path, input, PICTURES);
        } else if (wanted != CLASS_FOLDERS) {
            run_file_kind kind = run_identify(path);
            bool is_wanted = wanted == PICTURES ? kind == RUN_PICTURE : run_holds_tensors(kind);
            if (is_wanted && is_special(path))
                warn_of_special(path);
            else if (is_wanted)
                add_source(sources, path, kind, input);
        }
        free(path);
    }
    free(entries);
    return status;
}

static cli_status add_folder(run_sources *sources, const char *folder, size_t input)
{
    size_t before = sources->count;
    cli_status status =
        sources->lists_classes ? add_entries(sources, folder, input, CLASS_FOLDERS) : CLI_DONE;
    if (status == CLI_DONE && sources->count == before)
        status = add_entries(sources, folder, input, PICTURES);
    if (status == CLI_DONE && sources->count == before && sources->lists_tensors)
        status = add_entries(sources, folder, input, TENSORS);
    if (status != CLI_DONE || sources->count > before)
        return status;
    return cli_error("the folder %s holds no PNG, JPEG, BMP or PNM pictures%s (%s)", folder,
                     sources->lists_tensors ? " and no .npy or .safetensors files" : "",
                     sources->lists_classes ? "nor do the folders directly inside it"
                                            : "folders inside it are not searched");
}

static cli_status add_path(run_sources *sources, const char *path, size_t input)
{
    if (is_folder(path))
        return add_folder(sources, path, input);
    add_source(sources, path, run_identify(path), input);
    return CLI_DONE;
}

/* Both files and inputs may have "=" in their names. A file that exists comes first. */
static cli_status add_operand(run_sources *sources, const acl_model *model, const char *operand)
{
    if (exists(operand))
        return add_path(sources, operand, RUN_NO_INPUT);

    const char *path = operand;
    size_t input = RUN_NO_INPUT;
    const char *stray = NULL; /* an "=" before a file that exists, after a name that does not */
    for (const char *equals = strchr(operand, '='); equals; equals = strchr(equals + 1, '=')) {
        size_t named = run_find_input(model, operand, (size_t)(equals - operand));
        if (named == RUN_NO_INPUT) {
            stray = !stray && exists(equals + 1) ? equals : stray;
        } else if (input == RUN_NO_INPUT || !exists(path)) {
            input = named;
            path = equals + 1;
        }
    }
    if (input != RUN_NO_INPUT && !*path)
        return cli_usage_error("'%s' names no file; write NAME=FILE", operand);
    if (input != RUN_NO_INPUT || !stray)
        return add_path(sources, path, input);

    char *name = cli_need(strndup(operand, (size_t)(stray - operand)));
    cli_status status = run_unknown_input(model, operand, name);
    free(name);
    return status;
}

cli_status run_find_sources(run_sources *sources, const acl_model *model, cli_words operands)
{
    cli_status status = CLI_DONE;
    for (size_t i = 0; i < operands.count && status == CLI_DONE; i++)
        status = add_operand(sources, model, operands.items[i]);
    return status;
}

cli_status run_gather_list(run_sources *sources)
{
    for (char *path; (path = run_list_next(sources->list)); free(path))
        add_source(sources, path, run_identify(path), RUN_NO_INPUT);
    cli_status status = run_list_settle(sources->list);
    run_list_close(sources->list);
    sources->list = NULL;
    return status;
}

size_t run_count_skipped(const run_sources *sources)
{
    size_t count = sources->listed_skipped + sources->failed_runs;
    for (size_t i = 0; i < sources->count; i++)
        count += sources->items[i].skipped;
    return count;
}

cli_status run_report_skipped(const run_sources *sources)
{
    size_t skipped = run_count_skipped(sources);
    size_t total = sources->count + sources->listed;
    if (skipped && total > 1)
        cli_error("skipped %zu of %zu input files", skipped, total);
    return skipped ? CLI_REFUSED : CLI_DONE;
}

void run_free_sources(run_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free(sources->items[i].path);
    free(sources->items);
    run_list_close(sources->list);
}
