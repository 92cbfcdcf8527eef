/* Reads an ONNX model: its inputs with their free extents, its nodes and its outputs. */

#include "formats/onnx/read.h"

#include <inttypes.h>
#include <string.h>

#include "formats/onnx/reader.h"

typedef struct extent_names {
    acl_names names;
    acl_map renamed;        /* from the file's name to ours */
    acl_map used, repeated; /* sets of the file's names */
} extent_names;

/* Exporters write these for extents that have nothing to do with one another. */
static bool says_nothing(acl_arena *arena, const char *name)
{
    static const char *const words[] = {"",    "none",    "null", "unk",     "unknown",
                                        "dyn", "dynamic", "any",  "unnamed", "n_a"};
    const char *identifier = acl_name_identifier(arena, name);
    for (size_t i = 0; i < ACL_COUNT(words); i++)
        if (acl_same_word(identifier, words[i]))
            return true;
    return false;
}

/* So that no generated name takes one that the file uses. */
static void reserve_extent_names(acl_arena *arena, const acl_onnx_input *input, extent_names *known)
{
    for (size_t axis = 0; axis < input->shape.count; axis++) {
        const char *name = input->shape.items[axis].name;
        if (!says_nothing(arena, name))
            acl_map_put(arena, acl_map_get(&known->used, name) ? &known->repeated : &known->used,
                        name, known);
        char *identifier = acl_format(arena, "%s", acl_name_identifier(arena, name));
        if (strcmp(identifier, name) == 0 && !says_nothing(arena, name) &&
            acl_names_reserve(arena, &known->names, name))
            acl_map_put(arena, &known->renamed, name, identifier);
    }
}

static const char *name_extent(acl_arena *arena, const acl_onnx_input *input, int axis,
                               extent_names *known)
{
    const char *name = input->shape.items[axis].name;
    if (says_nothing(arena, name)) {
        const char *owner = acl_name_identifier(arena, input->name);
        const char *wish = acl_format(arena, "%.40s_%d", *owner ? owner : "input", axis);
        return acl_names_take(arena, &known->names, axis == 0 ? "batch" : wish);
    }
    if (!acl_map_get(&known->renamed, name)) {
        const char *ours = acl_names_take(arena, &known->names, acl_name_identifier(arena, name));
        acl_map_put(arena, &known->renamed, name, acl_format(arena, "%s", ours));
    }
    return acl_map_get(&known->renamed, name);
}

static bool declare_input(acl_onnx_reader *reader, const acl_onnx_input *input, extent_names *known,
                          acl_declaration *declared, acl_report *report)
{
    const acl_stored_type *stored = acl_onnx_type(input->type);
    if (input->type == 0)
        return acl_report_error(
            report, reader->where,
            "input '%s' is not a tensor; sequences and maps cannot enter a model", input->name);
    if (!stored)
        return acl_report_error(report, reader->where,
                                "input '%s' has the type %s, which the engine lacks", input->name,
                                acl_onnx_type_phrase(input->type).text);
    if (!input->has_shape)
        return acl_report_error(report, reader->where,
                                "input '%s' has no shape, so its rank is unknown; set one in the "
                                "file with ONNX's Python package, in which any extent may be free",
                                input->name);
    if (input->shape.count > ACL_MAX_RANK)
        return acl_report_error(report, reader->where,
                                "input '%s' has rank %zu, over the limit of %d", input->name,
                                input->shape.count, ACL_MAX_RANK);
    if (stored != acl_stored_type_at(stored->type))
        acl_report_warning(report, reader->where, "input '%s' has the type %s, and is taken as f32",
                           input->name, acl_onnx_type_phrase(input->type).text);

    declared->desc = (acl_desc){.type = stored->type, .rank = (int)input->shape.count};
    for (int axis = 0; axis < declared->desc.rank; axis++) {
        int64_t size = input->shape.items[axis].size;
        declared->desc.shape[axis] = size < 0 ? ACL_FREE_EXTENT : size;
        if (size >= 0)
            continue;
        declared->extent_names[axis] = name_extent(reader->arena, input, axis, known);
        /* ONNX Runtime holds no two uses of a name to one size, and models rely on that. */
        if (acl_map_get(&known->repeated, input->shape.items[axis].name))
            declared->independent = true;
    }
    return true;
}

/* One that a cut will drop is read in silence, since the caller may still fix it or tie it. */
static void read_inputs(acl_onnx_reader *reader, acl_onnx_scope *scope, bool is_cut)
{
    const acl_onnx_graph *graph = scope->graph;
    extent_names known = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        reserve_extent_names(reader->arena, &graph->inputs.items[i], &known);

    for (size_t i = 0; i < graph->inputs.count; i++) {
        const acl_onnx_input *input = &graph->inputs.items[i];
        if (acl_map_get(&scope->items, input->name)) /* an initialiser */
            continue;
        acl_declaration declared = {.where = reader->where, .has_type = true, .has_shape = true};
        const bool is_dropped = is_cut && !acl_map_get(&graph->needed, input->name);
        bool usable =
            declare_input(reader, input, &known, &declared, is_dropped ? NULL : reader->report);
        if (is_dropped && !usable)
            continue;
        acl_value *value = acl_graph_add_input(reader->graph, input->name, &declared)->value;
        value->broken = !usable;
        acl_names_reserve(reader->arena, &reader->names, input->name);
        acl_onnx_define(reader, scope, input->name, (acl_onnx_item){.value = value});
    }
}

static void reserve_output_names(acl_onnx_reader *reader, acl_onnx_scope *scope)
{
    const acl_onnx_strings *outputs = &scope->graph->outputs;
    for (size_t i = 0; i < outputs->count; i++)
        if (acl_names_reserve(reader->arena, &reader->names, outputs->items[i]))
            acl_map_put(reader->arena, &scope->exact_names, outputs->items[i],
                        acl_format(reader->arena, "%s", outputs->items[i]));
}

static void read_outputs(acl_onnx_reader *reader, acl_onnx_scope *scope)
{
    const acl_onnx_strings *outputs = &scope->graph->outputs;
    acl_names listed = {0};
    for (size_t i = 0; i < outputs->count; i++) {
        acl_output output = {.name = outputs->items[i], .where = reader->where};
        if (!acl_names_reserve(reader->arena, &listed, output.name))
            continue;
        acl_onnx_item *item = acl_onnx_output(reader, scope, i);
        if (item->is_sequence)
            acl_report_error(reader->report, reader->where,
                             "output '%s' is a sequence, and only tensors can leave a model; "
                             "name the tensors that it is made of with --cut",
                             output.name);
        output.value = item->is_sequence ? acl_graph_add_broken(reader->graph, output.name)
                                         : acl_onnx_value(reader, item, "constant");
        ACL_PUSH(reader->arena, reader->graph->outputs, output);
    }
    if (outputs->count == 0)
        acl_report_error(reader->report, reader->where, "the model has no outputs");
}

/* The file's own names. A constant that never became an operand has no value. */
static void list_aliases(acl_graph *graph, const acl_map *items)
{
    graph->aliases.items = ACL_NEW_ARRAY(graph->arena, acl_alias, items->count);
    graph->aliases.capacity = items->count;
    for (size_t i = 0; i < items->capacity; i++) {
        const char *name = items->entries[i].key;
        const acl_onnx_item *item = items->entries[i].value;
        if (name && *name)
            ACL_PUSH(graph->arena, graph->aliases, (acl_alias){name, item->value});
    }
}

acl_graph *acl_onnx_read(acl_arena *arena, const acl_model_folder *folder, acl_bytes contents,
                         const acl_cut *cut, const acl_import_request *request,
                         acl_qdq_fusion *fuse_qdq, acl_report *report)
{
    acl_graph *graph = acl_import_graph(arena, folder ? folder->model : NULL);
    acl_onnx_reader reader = {
        .arena = arena,
        .report = report,
        .graph = graph,
        .where = {.source = graph->source},
        .folder = folder,
        .request = request,
        .file_bytes = contents.size,
    };
    size_t errors_before = acl_report_errors(report);
    if (!acl_onnx_parse(arena, contents, cut, reader.where, &reader.model, report))
        return NULL;
    const int64_t *opset = acl_map_get(&reader.model.opsets, "");
    if (opset && *opset > ACL_ONNX_NEWEST_OPSET)
        acl_report_warning(report, reader.where,
                           "the model has opset %" PRId64 ", and is read as the newest that the "
                           "engine knows, which is %d",
                           *opset, ACL_ONNX_NEWEST_OPSET);

    acl_onnx_scope scope = {.graph = reader.model.graph, .opsets = &reader.model.opsets};
    acl_onnx_define_initialisers(&reader, &scope);
    read_inputs(&reader, &scope, cut->count > 0);
    reserve_output_names(&reader, &scope);
    acl_onnx_read_nodes(&reader, &scope);
    read_outputs(&reader, &scope);
    list_aliases(reader.graph, &scope.items);
    if (reader.has_scales && acl_report_errors(report) == errors_before)
        fuse_qdq(graph, &reader.names);
    return reader.stopped ? NULL : reader.graph;
}
