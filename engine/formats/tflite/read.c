/* Reads a TFLite model: its signatures, its inputs with their free extents, its operators and its
 * outputs. */

#include "formats/tflite/read.h"

#include <inttypes.h>
#include <string.h>

#include "formats/tflite/reader.h"

enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { SCHEMA_VERSION = 3, MOST_DEPTH = 16, MOST_REPEATED_PARTS = 100000 };

bool acl_tflite_error(acl_tflite_reader *reader, const char *format, ...)
{
    if (reader->file.damaged)
        return false;
    va_list arguments;
    va_start(arguments, format);
    acl_report_add(reader->report, ACL_INVALID, reader->where, (acl_subject){0}, format, arguments);
    va_end(arguments);
    return false;
}

bool acl_tflite_may_go_on(const acl_tflite_reader *reader)
{
    return !reader->stopped && !reader->file.damaged;
}

static void stop(acl_tflite_reader *reader, int limit, const char *what)
{
    if (!reader->stopped)
        acl_tflite_error(reader, "the model is over the limit of %d %s", limit, what);
    reader->stopped = true;
}

/* Before any of them is built, so that a refusal costs little. */
static void count_parts(acl_tflite_reader *reader, size_t subgraph, size_t parts)
{
    if (subgraph >= reader->subgraphs.count)
        return;
    reader->parts += parts;
    reader->repeated_parts += reader->was_opened[subgraph] ? parts : 0;
    reader->was_opened[subgraph] = true;
    if (reader->parts > ACL_MAX_NODES)
        stop(reader, ACL_MAX_NODES, "tensors or operators");
    if (reader->repeated_parts > MOST_REPEATED_PARTS)
        stop(reader, MOST_REPEATED_PARTS,
             "tensors or operators in subgraphs that are called again");
}

static acl_tflite_scope open_subgraph(acl_tflite_reader *reader, size_t index)
{
    acl_flat_table subgraph = acl_flat_table_at(reader->subgraphs, index);
    acl_tflite_scope scope = {
        .subgraph = index,
        .listed = acl_flat_list(subgraph, SUBGRAPH_TENSORS, ACL_FLAT_OFFSET),
        .inputs = acl_flat_list(subgraph, SUBGRAPH_INPUTS, sizeof(int32_t)),
        .outputs = acl_flat_list(subgraph, SUBGRAPH_OUTPUTS, sizeof(int32_t)),
        .operators = acl_flat_list(subgraph, SUBGRAPH_OPERATORS, ACL_FLAT_OFFSET),
    };
    count_parts(reader, index, ACL_MAX(scope.listed.count, scope.operators.count));
    scope.tensors = ACL_NEW_ARRAY(reader->arena, acl_tflite_tensor *, scope.listed.count);
    return scope;
}

bool acl_tflite_open(acl_tflite_reader *reader, const acl_tflite_scope *outer, size_t subgraph,
                     acl_tflite_scope *scope)
{
    if (outer->depth >= MOST_DEPTH)
        stop(reader, MOST_DEPTH, "subgraphs within one another; a subgraph may not call itself");
    if (!acl_tflite_may_go_on(reader))
        return false;
    *scope = open_subgraph(reader, subgraph);
    scope->branch = outer->branch;
    scope->frame = outer->frame;
    scope->initialises = outer->initialises;
    scope->depth = outer->depth + 1;
    return acl_tflite_may_go_on(reader);
}

void acl_tflite_read_operators(acl_tflite_reader *reader, acl_tflite_scope *scope, const bool *live)
{
    for (size_t i = 0; i < scope->operators.count && acl_tflite_may_go_on(reader); i++) {
        if (live && !live[i])
            continue;
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        acl_tflite_read_operator(reader, scope, i);
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
        if (reader->graph->values.count > ACL_MAX_NODES)
            stop(reader, ACL_MAX_NODES, "tensors");
    }
}

static acl_tflite_tensor *output_at(acl_tflite_reader *reader, acl_tflite_scope *scope, size_t i)
{
    return acl_tflite_tensor_at(reader, scope, acl_flat_int_at(scope->outputs, i));
}

bool acl_tflite_check_output(acl_tflite_reader *reader, acl_tflite_tensor *output)
{
    if (output->broken)
        return false;
    if (output->lack && !output->value)
        acl_tflite_error(reader, "output '%s' cannot be imported: %s", output->name, output->lack);
    else if (output->imaginary || output->is_resource)
        acl_tflite_error(reader, "output '%s' is %s, and the engine lacks that type", output->name,
                         output->imaginary ? "complex" : "a resource");
    else if (!output->value && !output->data)
        acl_tflite_error(reader, "no operator writes the output '%s'", output->name);
    else
        return true;
    output->broken = true;
    return false;
}

/* Names may be empty, and need not differ. */
static void keep_name(acl_tflite_reader *reader, acl_tflite_tensor *tensor, const char *fallback)
{
    tensor->name =
        acl_names_take(reader->arena, &reader->names, *tensor->name ? tensor->name : fallback);
    tensor->keeps_name = true;
}

static void read_input(acl_tflite_reader *reader, acl_tflite_scope *scope, int64_t index)
{
    acl_arena *arena = reader->arena;
    acl_tflite_tensor *tensor = acl_tflite_tensor_at(reader, scope, index);
    if (tensor->keeps_name)
        return;
    if (tensor->lack)
        tensor->broken = !acl_tflite_error(reader, "input '%s' cannot be imported: %s",
                                           tensor->name, tensor->lack);
    else if (tensor->imaginary || tensor->is_resource)
        tensor->broken =
            !acl_tflite_error(reader, "input '%s' is %s, and the engine lacks that type",
                              tensor->name, tensor->imaginary ? "complex" : "a resource");
    keep_name(reader, tensor, "input");

    acl_declaration declared = {
        .where = reader->where, .has_type = true, .has_shape = true, .desc = tensor->desc};
    const char *owner = acl_name_identifier(arena, tensor->name);
    for (int axis = 0; axis < declared.desc.rank; axis++) {
        if (!(tensor->free_axes >> axis & 1))
            continue;
        const char *wish = acl_format(arena, "%.40s_%d", *owner ? owner : "input", axis);
        declared.desc.shape[axis] = ACL_FREE_EXTENT;
        declared.extent_names[axis] =
            acl_names_take(arena, &reader->extents, axis == 0 ? "batch" : wish);
    }
    acl_input *input = acl_graph_add_input(reader->graph, tensor->name, &declared);
    /* The converter writes 1 for whatever is free, and that means something only as a batch. */
    for (int axis = 0; axis < declared.desc.rank; axis++) {
        acl_dim dim = {declared.extent_names[axis], tensor->desc.shape[axis], reader->where};
        if (dim.name && dim.extent > (axis == 0 ? 0 : 1))
            ACL_PUSH(arena, input->defaults, dim);
    }
    input->value->broken = tensor->broken;
    tensor->value = input->value;
    tensor->data = NULL;
    tensor->blocks = NULL;
}

/* Leads from the name of each tensor that a signature lists to its names there, as acl_texts. No
 * name that is made up later is one of those. */
static acl_map read_aliases(acl_tflite_reader *reader, const acl_tflite_scope *scope,
                            acl_flat_table signature, int field)
{
    enum { NAME, TENSOR };
    const acl_flat_vector entries = acl_flat_list(signature, field, ACL_FLAT_OFFSET);
    acl_map by_name = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const acl_flat_table entry = acl_flat_table_at(entries, i);
        const char *alias = acl_flat_string(reader->arena, entry, NAME);
        const size_t index = (uint32_t)acl_flat_int(entry, TENSOR, 0);
        const acl_tflite_tensor *tensor =
            index < scope->listed.count ? scope->tensors[index] : NULL;
        if (!tensor || !tensor->keeps_name || !*alias || strcmp(alias, tensor->name) == 0)
            continue;
        acl_texts *aliases = acl_map_get(&by_name, tensor->name);
        if (!aliases) {
            aliases = ACL_NEW(reader->arena, acl_texts);
            acl_map_put(reader->arena, &by_name, tensor->name, aliases);
        }
        ACL_PUSH(reader->arena, *aliases, alias);
        acl_names_reserve(reader->arena, &reader->names, alias);
    }
    return by_name;
}

static acl_texts aliases_of(const acl_map *by_name, const char *name)
{
    const acl_texts *aliases = acl_map_get(by_name, name);
    return aliases ? *aliases : (acl_texts){0};
}

static void read_outputs(acl_tflite_reader *reader, acl_tflite_scope *scope, const acl_map *aliases)
{
    acl_names listed = {0};
    for (size_t i = 0; i < scope->outputs.count; i++) {
        acl_tflite_tensor *tensor = output_at(reader, scope, i);
        acl_output output = {.name = tensor->name,
                             .where = reader->where,
                             .aliases = aliases_of(aliases, tensor->name)};
        if (!acl_names_reserve(reader->arena, &listed, output.name))
            continue;
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        output.value = acl_tflite_check_output(reader, tensor)
                           ? acl_tflite_value(reader, tensor, "constant")
                           : acl_tflite_break(reader, tensor, NULL);
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
        ACL_PUSH(reader->arena, reader->graph->outputs, output);
    }
    if (scope->outputs.count == 0)
        acl_tflite_error(reader, "the model has no outputs");
}

/* The file's own names. Of a complex tensor the value is only the real part. */
static void list_aliases(acl_graph *graph, const acl_tflite_scope *scope)
{
    for (size_t i = 0; i < scope->listed.count; i++) {
        const acl_tflite_tensor *tensor = scope->tensors[i];
        if (!tensor || !*tensor->name)
            continue;
        const acl_value *value = tensor->imaginary ? NULL : tensor->value;
        ACL_PUSH(graph->arena, graph->aliases, (acl_alias){tensor->name, value});
    }
}

/* The one that was asked for, or else the first subgraph's. It is absent if there is none. */
static acl_flat_table choose_signature(acl_tflite_reader *reader, acl_flat_table model)
{
    const acl_flat_vector all = acl_flat_list(model, MODEL_SIGNATURES, ACL_FLAT_OFFSET);
    const char **keys = ACL_NEW_ARRAY(reader->arena, const char *, all.count + 1);
    size_t usual = SIZE_MAX, chosen = SIZE_MAX;
    for (size_t i = all.count; i-- > 0;) {
        const acl_flat_table signature = acl_flat_table_at(all, i);
        keys[i] = acl_flat_string(reader->arena, signature, SIGNATURE_KEY);
        usual = acl_flat_int(signature, SIGNATURE_SUBGRAPH, 0) == 0 ? i : usual;
    }
    if (!reader->file.damaged)
        reader->stopped = !acl_import_choose_signature(reader->graph, reader->request, keys,
                                                       all.count, usual, &chosen, reader->report);
    return acl_flat_table_at(all, chosen);
}

static void read_main(acl_tflite_reader *reader, acl_flat_table signature)
{
    const size_t subgraph = (uint32_t)acl_flat_int(signature, SIGNATURE_SUBGRAPH, 0);
    if (subgraph > 0 && subgraph >= reader->subgraphs.count)
        reader->stopped =
            !acl_tflite_error(reader, "the signature names subgraph %zu, but there are %zu",
                              subgraph, reader->subgraphs.count);
    acl_tflite_scope scope = open_subgraph(reader, subgraph);
    scope.frame = ACL_NEW(reader->arena, acl_tflite_frame);
    for (size_t i = 0; i < scope.inputs.count && acl_tflite_may_go_on(reader); i++) {
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        read_input(reader, &scope, acl_flat_int_at(scope.inputs, i));
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
    }
    for (size_t i = 0; i < scope.outputs.count && acl_tflite_may_go_on(reader); i++) {
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        acl_tflite_tensor *output = output_at(reader, &scope, i);
        if (!output->keeps_name)
            keep_name(reader, output, "output");
        if (output->broken)
            acl_tflite_break(reader, output, NULL);
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
    }
    const acl_map inputs = read_aliases(reader, &scope, signature, SIGNATURE_INPUTS);
    const acl_map outputs = read_aliases(reader, &scope, signature, SIGNATURE_OUTPUTS);
    for (size_t i = 0; i < reader->graph->inputs.count; i++) {
        acl_input *input = &reader->graph->inputs.items[i];
        input->aliases = aliases_of(&inputs, input->value->name);
    }
    acl_tflite_read_operators(reader, &scope, NULL);
    acl_tflite_close_states(reader, scope.frame);
    if (acl_tflite_may_go_on(reader))
        read_outputs(reader, &scope, &outputs);
    list_aliases(reader->graph, &scope);
}

acl_graph *acl_tflite_read(acl_arena *arena, const char *path, acl_bytes contents,
                           const acl_import_request *request, acl_held *held, acl_report *report)
{
    acl_graph *graph = acl_import_graph(arena, path);
    acl_tflite_reader reader = {
        .arena = arena,
        .report = report,
        .held = held,
        .request = request,
        .graph = graph,
        .where = {.source = graph->source},
    };
    acl_flat_table model = acl_flat_open(&reader.file, contents);
    int32_t version = acl_flat_int(model, MODEL_VERSION, 0);
    reader.codes = acl_flat_list(model, MODEL_CODES, ACL_FLAT_OFFSET);
    reader.subgraphs = acl_flat_list(model, MODEL_SUBGRAPHS, ACL_FLAT_OFFSET);
    reader.buffers = acl_flat_list(model, MODEL_BUFFERS, ACL_FLAT_OFFSET);
    reader.was_opened = ACL_NEW_ARRAY(arena, bool, reader.subgraphs.count);
    reader.has_assignments = acl_tflite_has_assignments(&reader);
    if (version == SCHEMA_VERSION)
        read_main(&reader, choose_signature(&reader, model));
    else
        reader.stopped = !acl_tflite_error(
            &reader, "the TFLite file has schema version %" PRId32 ", but the engine reads only %d",
            version, SCHEMA_VERSION);

    if (reader.file.is_overspent)
        acl_report_error(report, reader.where,
                         "the TFLite file is corrupt, or points at its own parts so often that it "
                         "is over the limit of 16 times its %zu bytes; fetch it again",
                         contents.size);
    else if (reader.file.damaged)
        acl_report_error(report, reader.where,
                         "the TFLite file is cut off or corrupt: its parts do not fit in its %zu "
                         "bytes; fetch it again",
                         contents.size);
    return acl_tflite_may_go_on(&reader) ? reader.graph : NULL;
}
