/* Reads a model's graph, and then the files beside it. */

#include "formats/model.h"

#include <string.h>

#include "base/map.h"
#include "formats/folder.h"
#include "formats/labels.h"
#include "formats/onnx/read.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/shards.h"
#include "formats/tensors/stored.h"
#include "formats/tflite/read.h"
#include "formats/yaml/read.h"

static void note_file(acl_graph *graph, const char *path)
{
    ACL_PUSH(graph->arena, graph->files, acl_copy_string(graph->arena, path, strlen(path)));
}

static acl_model_folder folder_of(const acl_model_files *files)
{
    return (acl_model_folder){files->path, files->allowed_folders, files->allowed_folder_count};
}

/* A weights file as a model names it. The shards of an index are named beside it, and are confined
 * as it is. A path that the caller gives stands for a model that names itself. */
typedef struct weights_file {
    acl_model_folder folder;
    const char *name, *path;
    acl_location where;
} weights_file;

static bool find_shard(acl_graph *graph, const weights_file *index, const acl_shard *shard,
                       acl_named_file *file, acl_report *report)
{
    if (!acl_folder_find(graph->arena, &index->folder, "shard",
                         acl_path_beside(graph->arena, index->name, shard->name), index->where,
                         file, report))
        return false;
    if (file->resolved)
        note_file(graph, file->path);
    return file->resolved ||
           acl_report_failure(report, ACL_FILE_ERROR, index->where,
                              "the shard '%.500s' is absent; download every file that '%s' lists",
                              file->path, index->path);
}

static const acl_weights *open_shards(acl_graph *graph, const weights_file *file,
                                      acl_bytes contents, acl_report *report)
{
    acl_shard_index index = {file->path, file->where};
    if (!acl_shards_read_index(graph->arena, contents, &index, report))
        return NULL;
    for (size_t i = 0; i < index.shards.count; i++) {
        acl_shard *shard = index.shards.items[i];
        acl_named_file found;
        if (find_shard(graph, file, shard, &found, report) &&
            acl_file_open(graph->arena, found.path, file->where, &contents, report))
            shard->weights =
                acl_safetensors_open(graph->arena, found.path, contents, file->where, report);
        if (!shard->weights)
            return NULL;
    }
    return acl_shards_merge(graph->arena, &index, report);
}

static void open_weights_file(acl_graph *graph, const weights_file *file, acl_report *report)
{
    acl_bytes contents;
    note_file(graph, file->path);
    graph->weights_file = file->path;
    if (acl_file_open(graph->arena, file->path, file->where, &contents, report))
        graph->weights =
            acl_shards_recognise(contents)
                ? open_shards(graph, file, contents, report)
                : acl_safetensors_open(graph->arena, file->path, contents, file->where, report);
}

static void open_given_weights(acl_graph *graph, const acl_model_files *files, acl_report *report)
{
    const char *path = acl_format(graph->arena, "%s", files->weights_path);
    const char *slash = strrchr(path, '/');
    weights_file file = {folder_of(files), slash ? slash + 1 : path, path, ACL_NOWHERE};
    file.folder.model = path;
    open_weights_file(graph, &file, report);
}

static void read_weights_in_memory(acl_graph *graph, acl_bytes contents, acl_report *report)
{
    graph->weights_file = "<weights in memory>";
    if (acl_shards_recognise(contents))
        acl_report_failure(report, ACL_BAD_ARGUMENT, ACL_NOWHERE,
                           "the weights in memory are JSON, not safetensors; an index of shards "
                           "must be given by its path");
    else
        graph->weights =
            acl_safetensors_open(graph->arena, graph->weights_file, contents, ACL_NOWHERE, report);
}

static void open_named_weights(acl_graph *graph, const acl_model_files *files, acl_report *report)
{
    acl_location where = graph->weights_where;
    if (!files->path) {
        acl_report_failure(report, ACL_BAD_ARGUMENT, where,
                           "a model in memory opens no files; pass the contents of '%s' with it",
                           graph->weights_file);
        return;
    }
    const acl_model_folder folder = folder_of(files);
    acl_named_file file;
    if (!acl_folder_find(graph->arena, &folder, "weights", graph->weights_file, where, &file,
                         report))
        return;
    const char *path = file.path;
    if (file.resolved)
        open_weights_file(graph, &(weights_file){folder, graph->weights_file, path, where}, report);
    else if (files->weights_may_be_absent)
        acl_report_warning(report, where,
                           "the weights file '%s' is absent, so the weights are not checked", path);
    else
        acl_report_failure(
            report, ACL_FILE_ERROR, where,
            "the weights file '%s' is absent; fetch it, name another with --weights, "
            "or time the graph with --random-weights",
            path);
}

/* Weights that are passed over are still the model's, and the tools must not write over them. */
static void note_unread_weights(acl_graph *graph, const acl_model_files *files)
{
    const acl_model_folder folder = folder_of(files);
    acl_named_file file;
    if (!files->path || !graph->weights_file ||
        !acl_folder_find(graph->arena, &folder, "weights", graph->weights_file, ACL_NOWHERE, &file,
                         NULL))
        return;
    const bool is_given_too =
        !files->without_weights && strcmp(file.path, files->weights_path) == 0;
    if (!file.resolved || is_given_too)
        return;
    note_file(graph, file.path);

    acl_arena *brief = acl_arena_child(graph->arena);
    const weights_file named = {folder, graph->weights_file, file.path};
    acl_shard_index index = {file.path};
    acl_bytes contents;
    /* The name spares reading a large file, which is what passing it over is for. */
    if (acl_ends_with(file.path, ".json") &&
        acl_file_read(brief, file.path, ACL_NOWHERE, &contents, NULL) &&
        acl_shards_recognise(contents) && acl_shards_read_index(brief, contents, &index, NULL))
        for (size_t i = 0; i < index.shards.count; i++)
            find_shard(graph, &named, index.shards.items[i], &file, NULL);
    acl_arena_destroy(brief);
}

static void open_weights(acl_graph *graph, const acl_model_files *files, acl_report *report)
{
    if (files->without_weights || files->weights_path)
        note_unread_weights(graph, files);
    if (files->without_weights)
        return;
    if (files->weights.data)
        read_weights_in_memory(graph, files->weights, report);
    else if (files->weights_path)
        open_given_weights(graph, files, report);
    else if (graph->weights_file)
        open_named_weights(graph, files, report);
}

/* Results mean something without their labels, so a file that is absent is only a warning. `read`
 * leads from a file to the presentation that has its labels: any number of outputs may name it. */
static void open_labels(acl_graph *graph, const acl_model_files *files, acl_map *read,
                        acl_presentation *presentation, acl_report *report)
{
    acl_location where = presentation->labels_where;
    const acl_model_folder folder = folder_of(files);
    acl_named_file file = {presentation->labels_file};
    if (files->path &&
        !acl_folder_find(graph->arena, &folder, "labels", file.path, where, &file, report))
        return;
    if (!file.resolved) {
        acl_report_warning(report, where, "the labels file '%s' is %s, so classes have no names",
                           file.path, files->path ? "absent" : "not opened for a model in memory");
        return;
    }
    note_file(graph, file.path);
    const acl_presentation *first = acl_map_get(read, file.resolved);
    if (first) {
        presentation->labels = first->labels;
        presentation->label_count = first->label_count;
        return;
    }
    acl_map_put(graph->arena, read, file.resolved, presentation);
    acl_bytes contents;
    if (acl_file_read(graph->arena, file.path, where, &contents, report))
        acl_labels_read(graph->arena, file.path, contents, presentation, report);
}

#ifndef ACL_WITHOUT_IMPORTERS
/* The file's name for a value that the graph names otherwise; or else `name` itself. */
static const char *name_in_file(const acl_graph *graph, const char *name)
{
    const acl_value *value = acl_find_value(graph, name, "", NULL);
    const char *found = name;
    for (size_t i = 0; value && i < graph->aliases.count; i++) {
        if (strcmp(graph->aliases.items[i].name, name) == 0)
            return name;
        if (graph->aliases.items[i].value == value)
            found = graph->aliases.items[i].name;
    }
    return found;
}

/* That reader skips what a cut drops only if the cut has the file's own names. So where it has the
 * graph's, and there are errors, the first reading only serves to translate them. */
static acl_graph *read_onnx(acl_arena *arena, const acl_model_files *files, acl_bytes contents,
                            acl_qdq_fusion *fuse_qdq, acl_report *report)
{
    const acl_model_folder own = folder_of(files), *folder = files->path ? &own : NULL;
    acl_cut cut = files->cut;
    acl_report *first = cut.count ? acl_report_in(arena) : report;
    acl_graph *graph =
        acl_onnx_read(arena, folder, contents, &cut, &files->request, fuse_qdq, first);
    if (first == report)
        return graph;
    const char **names = acl_duplicate(arena, cut.names, cut.count, sizeof *names);
    for (size_t i = 0; graph && acl_report_errors(first) > 0 && i < cut.count; i++)
        names[i] = name_in_file(graph, names[i]);
    if (memcmp(names, cut.names, cut.count * sizeof *names) == 0) {
        acl_report_merge(report, first);
        return graph;
    }
    cut.names = names;
    graph = acl_onnx_read(arena, folder, contents, &cut, &files->request, fuse_qdq, report);
    for (size_t i = 0; graph && i < cut.count; i++) {
        const acl_alias alias = {acl_format(arena, "%s", files->cut.names[i]),
                                 acl_find_value(graph, names[i], "", NULL)};
        if (names[i] != files->cut.names[i])
            ACL_PUSH(arena, graph->aliases, alias);
    }
    return graph;
}
#endif

/* The format is told by the contents, never by the file's name. */
static acl_graph *read_graph(acl_arena *arena, const acl_model_files *files, acl_bytes contents,
                             acl_qdq_fusion *fuse_qdq, acl_held *held, acl_report *report)
{
    const char *path = files->path;
#ifdef ACL_WITHOUT_IMPORTERS
    (void)fuse_qdq;
    if (acl_tflite_recognise(contents) || acl_onnx_recognise(contents)) {
        acl_report_failure(report, ACL_UNSUPPORTED, ACL_IN_FILE(path ? path : "<memory>"),
                           "this is %s model, and this build was configured with "
                           "--disable-importers; convert it to YAML with a full build's acl-import",
                           acl_tflite_recognise(contents) ? "a TFLite" : "an ONNX");
        return NULL;
    }
#else
    if (acl_tflite_recognise(contents))
        return acl_tflite_read(arena, path, contents, &files->request, held, report);
    if (acl_onnx_recognise(contents))
        return read_onnx(arena, files, contents, fuse_qdq, report);
#endif
    return acl_yaml_read(arena, path ? path : "<memory>", contents, held, report);
}

/* Gives each custom node what is registered for it. A format without signatures has listed none. */
static bool meet_request(acl_graph *graph, const acl_import_request *request, acl_report *report)
{
    for (size_t i = 0; request->custom_op_count > 0 && i < graph->values.count; i++) {
        const acl_node *node = graph->values.items[i]->producer;
        acl_custom *custom = node ? acl_custom_of(node) : NULL;
        const acl_custom_op *op = custom ? acl_import_registered(request, node->op->name) : NULL;
        if (!op || custom->registered)
            continue;
        acl_custom_op *copy = acl_duplicate(graph->arena, op, 1, sizeof *copy);
        copy->name = node->op->name;
        custom->registered = copy;
    }
    size_t chosen;
    return graph->signatures.count > 0 ||
           acl_import_choose_signature(graph, request, NULL, 0, SIZE_MAX, &chosen, report);
}

static bool edit(acl_graph *graph, const acl_model_files *files, acl_held *held, acl_report *report)
{
    bool ok = acl_tie_states(graph, files->ties, files->tie_count, report);
    for (size_t i = 0; i < files->fixed_input_count; i++)
        ok &= acl_fix_input(graph, &files->fixed_inputs[i], report);
    return ok && (files->cut.count == 0 || acl_cut_graph(graph, &files->cut, held, report));
}

typedef ACL_LIST(acl_stored_tensor) tensor_list;

static tensor_list tensors_of(acl_arena *arena, const acl_graph *graph)
{
    tensor_list tensors = {0};
    for (size_t i = 0; i < graph->values.count; i++) {
        acl_value *value = graph->values.items[i];
        if (value->data || value->lazy)
            ACL_PUSH(arena, tensors, (acl_stored_tensor){&value->desc, &value->data, &value->lazy});
    }
    for (size_t i = 0; graph->weights && i < graph->weights->count; i++)
        ACL_PUSH(arena, tensors, acl_stored_tensor_of(&graph->weights->tensors[i]));
    return tensors;
}

void acl_model_settle(const acl_graph *source)
{
    acl_arena *brief = acl_arena_child(source->arena);
    const tensor_list tensors = tensors_of(brief, source);
    for (size_t i = 0; i < tensors.count; i++)
        acl_stored_settle(source->arena, tensors.items[i]);
    acl_arena_destroy(brief);
}

acl_graph *acl_model_read(acl_arena *arena, const acl_model_files *files, acl_qdq_fusion *fuse_qdq,
                          acl_report *report)
{
    acl_bytes contents = files->contents;
    if (files->path && !acl_file_open(arena, files->path, ACL_NOWHERE, &contents, report))
        return NULL;
    acl_held held = {0};
    acl_graph *graph =
        read_graph(arena, files, contents, fuse_qdq, files->cut.count ? &held : NULL, report);
    if (graph && files->path)
        note_file(graph, files->path);
    if (graph)
        open_weights(graph, files, report);
    if (!graph || !meet_request(graph, &files->request, report) ||
        !edit(graph, files, &held, report)) {
        acl_release(&held, report);
        acl_stored_detach(arena, NULL, 0, report);
        return NULL;
    }

    acl_map labels = {0};
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].presentation.labels_file)
            open_labels(graph, files, &labels, &graph->outputs.items[i].presentation, report);

    acl_arena *brief = acl_arena_child(arena);
    const tensor_list tensors = tensors_of(brief, graph);
    const bool is_whole = acl_stored_detach(arena, tensors.items, tensors.count, report);
    acl_arena_destroy(brief);
    return is_whole ? graph : NULL;
}
