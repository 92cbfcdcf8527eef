/* Expands the INPUT operands into files, each with its kind and the model's input that it is for.
 */

#include "tools/run/stream/sources.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/common/text.h"

/* ---- The model's inputs ---------------------------------------------------------------------- */

cli_status run_input_error(const acl_model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = acl_vformat(cli_scratch(), format, arguments);
    va_end(arguments);

    const size_t count = acl_model_input_count(model);
    cli_text message = {0};
    cli_append(&message, "%s; the model takes%s", cause, count ? "" : " no inputs");
    for (size_t i = 0; i < count; i++) {
        const acl_tensor *input = acl_model_input(model, i);
        cli_append(&message, "%s '%s'", i ? "," : "", input->name);
        for (size_t k = 0; acl_model_input_alias(model, i, k); k++)
            cli_append(&message, " or '%s'", acl_model_input_alias(model, i, k));
        cli_append(&message, " (%s)", cli_tensor_text(input));
    }
    return cli_error("%s", message.items);
}

cli_status run_unknown_input(const acl_model *model, const char *origin, const char *name)
{
    acl_speller suggestion = {name};
    for (size_t i = 0; i < acl_model_input_count(model); i++) {
        cli_consider(&suggestion, acl_model_input(model, i)->name);
        for (size_t k = 0; acl_model_input_alias(model, i, k); k++)
            cli_consider(&suggestion, acl_model_input_alias(model, i, k));
    }
    if (!suggestion.best)
        return run_input_error(model, "%s: there is no input '%s'", origin, name);
    return run_input_error(model, "%s: there is no input '%s' (did you mean '%s'?)", origin, name,
                           suggestion.best);
}

/* ---- Kinds of file --------------------------------------------------------------------------- */

/* Pictures that cannot be read count too, so that one in a folder is not passed over in silence. */
static const char *const picture_endings[] = {".png",  ".jpg",  ".jpeg", ".bmp",  ".pnm",
                                              ".pbm",  ".pgm",  ".ppm",  ".webp", ".heic",
                                              ".heif", ".avif", ".gif",  ".tif",  ".tiff"};

static acl_file_kind kind_of_content(const char *path)
{
    /* A pipe can be read only once, and that is left to the reader. */
    struct stat file_status;
    if (stat(path, &file_status) != 0 || !S_ISREG(file_status.st_mode))
        return ACL_FILE_UNKNOWN;
    FILE *file = fopen(path, "rb");
    if (!file)
        return ACL_FILE_UNKNOWN;
    unsigned char head[ACL_SNIFFED_BYTES];
    const size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return acl_sniff_kind((acl_bytes){head, size});
}

acl_file_kind run_identify(const char *path)
{
    const acl_file_kind kind = kind_of_content(path);
    if (kind != ACL_FILE_UNKNOWN)
        return kind;
    for (size_t i = 0; i < ACL_COUNT(picture_endings); i++)
        if (acl_ends_with(path, picture_endings[i]))
            return ACL_FILE_PICTURE;
    return acl_ends_with(path, ".npy")           ? ACL_FILE_NPY
           : acl_ends_with(path, ".safetensors") ? ACL_FILE_SAFETENSORS
                                                 : ACL_FILE_UNKNOWN;
}

/* ---- Operands and folders -------------------------------------------------------------------- */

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

static void add_source(run_sources *sources, const char *path, acl_file_kind kind, size_t input)
{
    ACL_PUSH(cli_arena(), *sources,
             (run_source){acl_copy_string(cli_arena(), path, strlen(path)), input, kind});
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

    const char *slash = acl_ends_with(folder, "/") ? "" : "/";
    cli_status status = CLI_DONE;
    for (int i = 0; i < count; i++) {
        const char *path = cli_format("%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
        if (is_folder(path)) {
            if (wanted == CLASS_FOLDERS && status == CLI_DONE)
                status = add_entries(sources, path, input, PICTURES);
        } else if (wanted != CLASS_FOLDERS) {
            acl_file_kind kind = run_identify(path);
            bool is_wanted =
                wanted == PICTURES ? kind == ACL_FILE_PICTURE : run_holds_tensors(kind);
            if (is_wanted && is_special(path))
                cli_warn(cli_format("%s is passed over, as it is a pipe, a socket or a device; to "
                                    "read it, name it by itself",
                                    path));
            else if (is_wanted)
                add_source(sources, path, kind, input);
        }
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
        size_t named =
            acl_model_find_input(model, cli_format("%.*s", (int)(equals - operand), operand));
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

    return run_unknown_input(model, operand, cli_format("%.*s", (int)(stray - operand), operand));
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
    for (const char *path; (path = run_list_next(sources->list));)
        add_source(sources, path, run_identify(path), RUN_NO_INPUT);
    cli_status status = run_list_settle(sources->list);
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
