/* The reader's entry points: a whole graph file, or one mapping that amends a graph. */

#include "formats/yaml/read.h"

#include <inttypes.h>
#include <string.h>

#include "formats/yaml/reader.h"

static acl_yaml_reader reader_of(acl_graph *graph, acl_report *report)
{
    return (acl_yaml_reader){acl_arena_child(graph->arena), graph, report,
                             .lost = {.kind = ACL_YAML_LOST, .text = "", .reported = true}};
}

/* ---- A graph file: each section in the order that names need --------------------------------- */

enum { FORMAT, WEIGHTS, UNUSED, INPUTS, STATE, CONSTANTS, BLOCKS, NODES, OUTPUTS };
static const char *const keys[] = {"format",    "weights", "unused", "inputs",  "state",
                                   "constants", "blocks",  "nodes",  "outputs", NULL};

static bool looks_like_a_graph(acl_yaml_reader *reader, acl_yaml_ref root)
{
    for (const char *const *key = keys; *key; key++)
        if (acl_yaml_find(reader, root, *key).key.item)
            return true;
    return acl_report_error(reader->report, (acl_location){reader->graph->source},
                            "this is not a graph: %s",
                            acl_yaml_is(root, ACL_YAML_NULL)
                                ? "it is empty, and a graph starts with 'format: 1'"
                                : "it lacks the keys 'format', 'inputs', 'nodes' and 'outputs'");
}

/* Before anything else, because another format's keys are not ours to judge. */
static bool is_our_format(acl_yaml_reader *reader, acl_yaml_ref root)
{
    acl_yaml_ref ref = acl_yaml_find(reader, root, "format").value;
    int64_t format;
    if (!ref.item || !acl_yaml_int(reader, ref, "format", &format) || format == 1)
        return true;
    return acl_yaml_error(reader, ref, "this release reads format 1, not %" PRId64 "%s", format,
                          format > 1 ? "; the graph needs a newer one" : "");
}

/* A section that is absent or blank becomes `empty`. */
static bool check_section(acl_yaml_reader *reader, acl_yaml_field *fields, int key,
                          acl_yaml_ref empty)
{
    acl_yaml_ref *section = &fields[key].value;
    if (!section->item || acl_yaml_is(*section, ACL_YAML_NULL)) {
        *section = empty;
        return true;
    }
    if (key == NODES)
        return acl_yaml_is(*section, ACL_YAML_LIST) ||
               acl_yaml_mismatch(reader, *section, "nodes", "a list, with '- ' before each node");
    return acl_yaml_is(*section, ACL_YAML_MAPPING) ||
           acl_yaml_mismatch(reader, *section, keys[key], "a mapping, as in 'NAME: {...}'");
}

static void read_unused(acl_yaml_reader *reader, acl_yaml_ref patterns)
{
    if (acl_yaml_length(patterns) > ACL_YAML_MAX_PATTERNS) {
        acl_yaml_error(reader, patterns,
                       "'unused' is past the limit of %d patterns; '*' stands for any text",
                       ACL_YAML_MAX_PATTERNS);
        return;
    }
    for (size_t i = 0; i < acl_yaml_length(patterns); i++) {
        const acl_yaml_ref ref = acl_yaml_element(reader, patterns, i);
        const char *pattern;
        if (!acl_yaml_text(reader, ref, "unused", &pattern))
            continue;
        pattern = acl_yaml_path(reader, ref.scope, ref, -1); /* as long as a name may be */
        if (pattern)
            ACL_PUSH(reader->graph->arena, reader->graph->unused_weights, pattern);
    }
}

static bool read_document(acl_yaml_reader *reader, acl_yaml_item *document)
{
    acl_graph *graph = reader->graph;
    acl_yaml_scope top = {.prefix = ""};
    acl_yaml_ref root = {document, &top};
    if (!looks_like_a_graph(reader, root) || !is_our_format(reader, root) ||
        !acl_yaml_document_fits(reader, root))
        return false;

    acl_yaml_field fields[ACL_COUNT(keys)];
    bool sound = acl_yaml_fields(reader, root, keys, fields);
    reader->names_unsure = reader->extents_unsure = !sound;
    if (!fields[FORMAT].key.item)
        acl_report_error(reader->report, acl_yaml_where(reader, root),
                         "'format' is missing; start the file with 'format: 1'");

    acl_yaml_item empty = {.kind = ACL_YAML_LIST};
    bool ok = true;
    for (int key = INPUTS; key <= NODES; key++)
        ok &= check_section(reader, fields, key, (acl_yaml_ref){&empty, &top});
    if (!ok)
        return false;

    const char *weights;
    if (acl_yaml_given(&fields[WEIGHTS]) &&
        acl_yaml_text(reader, fields[WEIGHTS].value, "weights", &weights)) {
        graph->weights_file = acl_yaml_keep(reader, weights);
        graph->weights_where = acl_yaml_field_where(reader, &fields[WEIGHTS]);
    }
    if (acl_yaml_given(&fields[UNUSED]))
        read_unused(reader, fields[UNUSED].value);

    top.nodes = fields[NODES].value.item;
    acl_yaml_read_blocks(reader, fields[BLOCKS].value);
    if (!acl_yaml_nodes_fit(reader, &top))
        return false;
    acl_yaml_read_constants(reader, fields[CONSTANTS].value);
    acl_yaml_read_inputs(reader, fields[INPUTS].value);
    top.previous = graph->inputs.count ? graph->inputs.items[0].value : NULL;
    const size_t first_state = acl_yaml_read_state(reader, fields[STATE].value);
    acl_yaml_read_nodes(reader, &top);
    acl_yaml_read_next(reader, fields[STATE].value, first_state);

    if (fields[OUTPUTS].key.item)
        acl_yaml_read_outputs(reader, fields[OUTPUTS].value);
    else
        acl_report_error(reader->report, acl_yaml_where(reader, root),
                         "'outputs' is missing; end the file with 'outputs: [NAME]', or if it is "
                         "cut off, download or copy it again");
    acl_yaml_name_the_rest(reader);
    acl_yaml_list_aliases(reader);
    if (!reader->has_errors)
        acl_yaml_warn_of_unused_blocks(reader);
    return true;
}

acl_graph *acl_yaml_read(acl_arena *arena, const char *name, acl_bytes contents, acl_held *held,
                         acl_report *report)
{
    const acl_source *source = acl_yaml_decode(arena, name, contents, report);
    if (!source)
        return NULL;
    acl_yaml_reader reader = reader_of(acl_graph_create(arena, source), report);
    reader.held = held;
    acl_yaml_item *document = acl_yaml_parse(reader.scratch, source, report);
    bool ok = document && read_document(&reader, document);
    acl_arena_destroy(reader.scratch);
    return ok ? reader.graph : NULL;
}

/* ---- A mapping by itself, onto an input or an output ----------------------------------------- */

typedef void amendment(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index);

static bool amend(acl_graph *graph, amendment *apply, size_t index, const char *origin,
                  const char *text, acl_report *report)
{
    size_t errors = acl_report_errors(report);
    acl_bytes contents = {(const unsigned char *)text, strlen(text)};
    const acl_source *own = graph->source;
    const acl_source *source = acl_yaml_decode(graph->arena, origin, contents, report);
    acl_yaml_reader reader = reader_of(graph, report);
    acl_yaml_scope top = {.prefix = ""};
    acl_yaml_ref root = {source ? acl_yaml_parse(reader.scratch, source, report) : NULL, &top};
    graph->source = source; /* the reader's locations are in it */
    if (acl_yaml_is(root, ACL_YAML_MAPPING))
        apply(&reader, root, index);
    else if (root.item)
        acl_yaml_mismatch(&reader, root, origin, "a mapping");
    graph->source = own;
    acl_arena_destroy(reader.scratch);
    return acl_report_errors(report) == errors;
}

static void amend_image(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index)
{
    acl_input *input = &reader->graph->inputs.items[index];
    acl_image_spec *spec = ACL_NEW(reader->graph->arena, acl_image_spec);
    *spec = input->image ? *input->image : (acl_image_spec){acl_yaml_where(reader, mapping)};
    if (acl_yaml_read_image_keys(reader, mapping, spec))
        input->image = spec;
}

static void amend_output(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index)
{
    for (size_t i = 0; i < reader->graph->values.count; i++) {
        acl_value *value = reader->graph->values.items[i];
        if (value->name && !acl_map_get(&reader->names, value->name))
            acl_yaml_define(reader, mapping.scope, mapping, value->name, ACL_YAML_UNIQUE, value);
    }
    acl_yaml_read_presentation(reader, mapping, index);
}

bool acl_yaml_amend_image(acl_graph *graph, size_t input, const char *origin, const char *text,
                          acl_report *report)
{
    return amend(graph, amend_image, input, origin, text, report);
}

bool acl_yaml_amend_output(acl_graph *graph, size_t output, const char *origin, const char *text,
                           acl_report *report)
{
    return amend(graph, amend_output, output, origin, text, report);
}
