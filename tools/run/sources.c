/* Expands the INPUT operands into a list of files. */

#include "tools/run/sources.h"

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

static void add_source(run_sources *sources, const char *path, run_file_kind kind, size_t input)
{
    sources->items = cli_grow(sources->items, sources->count, sizeof *sources->items);
    sources->items[sources->count++] = (run_source){cli_need(strdup(path)), kind, input};
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Adds the pictures, or else the tensor files. */
static void add_entries(run_sources *sources, const char *folder, struct dirent *const *entries,
                        int count, size_t input, bool pictures)
{
    const char *slash = cli_ends_with(folder, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = cli_format("%s%s%s", folder, slash, entries[i]->d_name);
        run_file_kind kind = is_folder(path) ? RUN_UNKNOWN : run_identify(path);
        if (kind != RUN_UNKNOWN && (kind == RUN_PICTURE) == pictures)
            add_source(sources, path, kind, input);
        free(path);
    }
}

static cli_status add_folder(run_sources *sources, const char *folder, size_t input)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort); /* by bytes, in the C locale */
    if (count < 0)
        return cli_error("cannot read the folder %s: %s", folder, strerror(errno));

    size_t before = sources->count;
    add_entries(sources, folder, entries, count, input, true);
    if (sources->count == before && sources->lists_tensors)
        add_entries(sources, folder, entries, count, input, false);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (sources->count == before)
        return cli_error(
            "the folder %s holds no PNG, JPEG, BMP or PNM pictures%s (folders inside it "
            "are not searched)",
            folder, sources->lists_tensors ? " and no .npy or .safetensors files" : "");
    return CLI_DONE;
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

size_t run_count_skipped(const run_sources *sources)
{
    size_t count = 0;
    for (size_t i = 0; i < sources->count; i++)
        count += sources->items[i].skipped;
    return count;
}

cli_status run_report_skipped(const run_sources *sources)
{
    size_t skipped = run_count_skipped(sources);
    if (skipped && sources->count > 1)
        cli_error("skipped %zu of %zu input files", skipped, sources->count);
    return skipped ? CLI_REFUSED : CLI_DONE;
}

void run_free_sources(run_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        free(sources->items[i].path);
    free(sources->items);
}
