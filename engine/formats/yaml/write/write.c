/* Puts a graph file together from its sections. */

#include "formats/yaml/write/writer.h"

static void put_section(acl_yaml_page *page, const char *key, const acl_yaml_page *section)
{
    if (section->bytes.count == 0)
        return;
    acl_yaml_put(page, "\n%s:\n", key);
    acl_yaml_put_page(page, section);
}

bool acl_yaml_write(acl_arena *arena, const acl_graph *source, const acl_graph *checked,
                    acl_yaml_naming naming, const char *weights_file, acl_yaml_document *document,
                    acl_report *report)
{
    size_t errors = acl_report_errors(report);
    acl_yaml_writer writer = {
        .arena = arena,
        .graph = source,
        .naming = naming,
        .report = report,
        .notes = ACL_NEW_ARRAY(arena, acl_yaml_note, source->values.count),
        .constants = {arena},
        .blocks = {arena},
    };
    acl_yaml_draft_graph(&writer, checked);
    if (!acl_yaml_name_graph(&writer))
        return false;

    /* These fill the pages of constants and of blocks on the way. */
    acl_yaml_page inputs = {arena}, nodes = {arena}, outputs = {arena};
    acl_yaml_put_inputs(&writer, &inputs);
    acl_yaml_put_nodes(&writer, &nodes, &source->nodes, "  ");
    acl_yaml_put_outputs(&writer, &outputs);

    acl_yaml_page page = {arena};
    acl_yaml_put(&page, "format: 1\nweights: ");
    acl_yaml_put_name(&page, weights_file);
    acl_yaml_put(&page, "\n");
    put_section(&page, "inputs", &inputs);
    put_section(&page, "constants", &writer.constants);
    put_section(&page, "blocks", &writer.blocks);
    put_section(&page, "nodes", &nodes);
    acl_yaml_put_page(&page, &outputs);

    *document = (acl_yaml_document){
        .text = {(const unsigned char *)page.bytes.items, page.bytes.count},
        .weights = {weights_file, writer.stored.count, writer.stored.items},
        .node_count = writer.node_count,
        .suggests_image = writer.suggests_image,
        .lacks_range = writer.lacks_range,
    };
    for (size_t i = 0; i < writer.stored.count; i++)
        acl_map_put(arena, &document->weights.by_name, writer.stored.items[i].name,
                    &writer.stored.items[i]);
    return acl_report_errors(report) == errors;
}
