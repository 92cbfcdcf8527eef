/* Reads a mapping by itself, onto an input or an output of a graph of any format. */

#include "formats/yaml/amend.h"

#include <string.h>

#include "formats/yaml/reader.h"

typedef void amendment(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index);

static bool amend(acl_graph *graph, amendment *apply, size_t index, const char *origin,
                  const char *text, acl_report *report)
{
    size_t errors = acl_report_errors(report);
    acl_bytes contents = {(const unsigned char *)text, strlen(text)};
    const acl_source *own = graph->source;
    const acl_source *source = acl_yaml_decode(graph->arena, origin, contents, report);
    acl_yaml_reader reader = {
        .scratch = acl_arena_child(graph->arena),
        .graph = graph,
        .report = report,
        .lost = {.kind = ACL_YAML_LOST, .text = "", .reported = true},
    };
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
            acl_yaml_define(reader, mapping.scope, mapping, value->name, ACL_YAML_FIRM, value);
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
