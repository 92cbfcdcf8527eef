/* acl-import: writes a model of any format as a graph file and its weights. */

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/call.h"
#include "base/unicode.h"
#include "formats/safetensors.h"
#include "tools/common/options.h"
#include "tools/common/text.h"
#include "tools/import/convert.h"

typedef struct import_job {
    const char *model, *graph_path;
    char *weights_path;
} import_job;

static const char description[] =
    "Writes MODEL as a YAML graph to read and edit, with its weights in a safetensors\n"
    "file of the same name beside it. If anything cannot be imported, it lists all of\n"
    "that and writes nothing.\n";

static const char examples[] = "  acl-import net.onnx -o net.yaml\n";

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static char *weights_path_for(const char *graph_path)
{
    size_t stem = strlen(graph_path);
    if (cli_ends_with(graph_path, ".yaml") || cli_ends_with(graph_path, ".yml"))
        stem = (size_t)(strrchr(graph_path, '.') - graph_path);
    return cli_format("%.*s.safetensors", (int)stem, graph_path);
}

static bool parse_flags(int argc, char **argv, import_job *job, cli_status *status)
{
    const cli_option options[] = {
        {"output", "FILE", "the graph file to write", 'o', .text = &job->graph_path},
    };
    const cli_command command = {"MODEL -o OUT.yaml", description, examples, options,
                                 CLI_COUNT(options)};
    cli_words models = {0};
    bool goes_on = cli_parse(&command, argc, argv, &models, status);
    job->model = models.count ? models.items[0] : NULL;
    free(models.items);
    if (!goes_on)
        return false;

    const char *path = job->graph_path ? job->graph_path : "";
    const char *name = file_name(path);
    if (models.count == 0)
        *status = cli_usage_error("no model was given");
    else if (models.count > 1)
        *status =
            cli_usage_error("give 1 model, not %zu; the file to write follows -o", models.count);
    else if (!*name || strcmp(name, "-") == 0 || cli_ends_with(name, ".safetensors") ||
             cli_ends_with(name, ".onnx") || cli_ends_with(name, ".tflite"))
        *status = cli_usage_error("name the graph file to write, as in -o net.yaml");
    else if (acl_utf8_valid_length(name, strlen(name)) != strlen(name))
        *status = cli_usage_error("the name after -o must be UTF-8, because the graph holds it");
    else
        job->weights_path = weights_path_for(path);
    return job->weights_path;
}

/* Files are compared by identity, so that links and other spellings of a path count too. */
static bool may_write(acl_arena *arena, const char *path, const acl_graph *source,
                      acl_report *report)
{
    const char *folder = dirname(acl_copy_string(arena, path, strlen(path)));
    if (access(folder, W_OK | X_OK) != 0)
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: folder %s: %s", path, folder,
                                strerror(errno));
    struct stat file, other;
    if (stat(path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: it is %s", path,
                                S_ISDIR(file.st_mode) ? "a folder" : "not an ordinary file");
    if (access(path, W_OK) != 0)
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: %s", path, strerror(errno));
    for (size_t i = 0; i < source->files.count; i++)
        if (stat(source->files.items[i], &other) == 0 && other.st_dev == file.st_dev &&
            other.st_ino == file.st_ino)
            return acl_report_error(report, ACL_NOWHERE,
                                    "that would overwrite %s, which is part of the model; give -o "
                                    "another name",
                                    source->files.items[i]);
    return true;
}

static void print_summary(const import_job *job, const import_result *result)
{
    const acl_yaml_document *document = &result->document;
    uint64_t bytes = 0;
    for (size_t i = 0; i < document->weights.count; i++)
        bytes += (uint64_t)acl_desc_bytes(&document->weights.tensors[i].desc);
    char *size = cli_bytes_text(bytes);
    cli_print_line("Wrote %s (%zu node%s) and %s (%zu tensor%s, %s).", job->graph_path,
                   document->node_count, document->node_count == 1 ? "" : "s", job->weights_path,
                   document->weights.count, document->weights.count == 1 ? "" : "s", size);
    free(size);

    if (!result->checked)
        cli_print_line("Next: acl-check --dim NAME=N %s, as it took none of the sizes tried for "
                       "its free extents",
                       job->graph_path);
    else if (document->suggests_image && result->source->inputs.count > 1)
        cli_print_line("Next: uncomment its `image:` lines, fill them in as the model was trained, "
                       "and run: acl-run %s NAME=FILE...",
                       job->graph_path);
    else if (document->suggests_image)
        cli_print_line(
            "Next: uncomment its `image:` line, fill it in as the model was trained, and "
            "run: acl-run %s PICTURE",
            job->graph_path);
    else
        cli_print_line("Next: acl-check %s", job->graph_path);
}

static bool import(acl_arena *arena, void *arguments, acl_report *report)
{
    const import_job *job = arguments;
    import_result result;
    const acl_yaml_document *document = &result.document;
    /* The weights go first: a graph file never names weights that are not there. */
    if (import_convert(arena, job->model, job->graph_path, file_name(job->weights_path), &result,
                       report) &&
        may_write(arena, job->graph_path, result.source, report) &&
        may_write(arena, job->weights_path, result.source, report) &&
        acl_safetensors_write(arena, job->weights_path, document->weights.tensors,
                              document->weights.count, report) &&
        acl_file_write(arena, job->graph_path, &document->text, 1, report))
        print_summary(job, &result);
    return false; /* nothing keeps the arena */
}

int main(int argc, char **argv)
{
    cli_start("acl-import");
    import_job job = {0};
    cli_status status;
    if (parse_flags(argc, argv, &job, &status)) {
        acl_report *report = cli_need(acl_report_create());
        status = cli_settle(acl_call(import, &job, report), report, NULL);
        acl_report_destroy(report);
    }
    free(job.weights_path);
    return cli_finish(status);
}
