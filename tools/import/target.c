/* Names, guards and writes a graph file and its weights. */

#include "tools/import/target.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/unicode.h"
#include "formats/tensors/safetensors.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

/* In the metadata of the weights that are written. Later releases must know it too. */
static const acl_metadata own_mark = {"producer", "aclengine"};

cli_option import_force_option(import_target *target)
{
    return (cli_option){
        "force", NULL,
        "replace OUT.safetensors even if neither acl-import nor acl-quantize wrote it",
        .flag = &target->force};
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

cli_status import_name_target(import_target *target)
{
    const char *path = target->graph_path ? target->graph_path : "";
    const char *name = file_name(path);
    if (!*name || strcmp(name, "-") == 0 || acl_ends_with(name, ".safetensors") ||
        acl_ends_with(name, ".onnx") || acl_ends_with(name, ".tflite"))
        return cli_usage_error("name the graph file to write, as in -o net.yaml");
    if (acl_utf8_valid_length(name, strlen(name)) != strlen(name))
        return cli_usage_error("the name after -o must be UTF-8, because the graph holds it");

    size_t stem = strlen(path);
    if (acl_ends_with(path, ".yaml") || acl_ends_with(path, ".yml"))
        stem = (size_t)(strrchr(path, '.') - path);
    target->weights_path = acl_format(cli_arena(), "%.*s.safetensors", (int)stem, path);
    target->weights_name = file_name(target->weights_path);
    return CLI_DONE;
}

bool import_spares(const import_target *target, const char *path, const char *role,
                   acl_report *report)
{
    if (!cli_is_same_file(target->graph_path, path) &&
        !cli_is_same_file(target->weights_path, path))
        return true;
    return acl_report_error(report, ACL_NOWHERE,
                            "that would overwrite %s, which is %s; give -o another name", path,
                            role);
}

static bool may_write(const char *path, acl_report *report)
{
    const char *fault = cli_folder_fault(path);
    if (fault)
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: %s", path, fault);
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: it is %s", path,
                                S_ISDIR(file.st_mode) ? "a folder" : "not an ordinary file");
    if (access(path, W_OK) != 0)
        return acl_report_error(report, ACL_NOWHERE, "cannot write %s: %s", path, strerror(errno));
    return true;
}

static bool may_replace_weights(acl_arena *arena, const import_target *target, acl_report *report)
{
    const char *path = target->weights_path;
    if (target->force || !acl_file_exists(path))
        return true;
    acl_arena *brief = acl_arena_child(arena);
    acl_bytes contents;
    bool is_read = acl_file_read(brief, path, ACL_NOWHERE, &contents, report);
    const char *mark = is_read ? acl_safetensors_metadata(brief, contents, own_mark.key) : NULL;
    bool is_own = mark && strcmp(mark, own_mark.value) == 0;
    acl_arena_destroy(brief);
    if (is_own || !is_read)
        return is_own;
    struct stat link;
    return acl_report_error(
        report, ACL_NOWHERE,
        "the weights would replace %s%s, which is not marked as written by acl-import or "
        "acl-quantize; give -o another name, or --force to replace it",
        lstat(path, &link) == 0 && S_ISLNK(link.st_mode) ? "the file behind the link " : "", path);
}

bool import_may_write(acl_arena *arena, const import_target *target, const acl_graph *model,
                      acl_report *report)
{
    if (cli_is_same_file(target->graph_path, target->weights_path))
        return acl_report_error(report, ACL_NOWHERE, "%s and %s are one file; give -o another name",
                                target->graph_path, target->weights_path);
    bool may = may_write(target->graph_path, report) && may_write(target->weights_path, report);
    for (size_t i = 0; may && i < model->files.count; i++)
        may = import_spares(target, model->files.items[i], "part of the model", report);
    return may && may_replace_weights(arena, target, report);
}

/* The weights go first: a graph file never names weights that are not there. Others may have
 * come since import_may_write(), as calibrating takes long. */
bool import_write(acl_arena *arena, const import_target *target, const acl_yaml_document *document,
                  acl_report *report)
{
    acl_file_contents files[] = {{target->weights_path}, {target->graph_path, &document->text, 1}};
    return may_replace_weights(arena, target, report) &&
           acl_safetensors_encode(arena, document->weights.tensors, document->weights.count,
                                  &own_mark, 1, &files[0], report) &&
           acl_files_write(arena, files, ACL_COUNT(files), report);
}
