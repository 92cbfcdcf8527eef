/* Writes a graph file: its inputs, state and outputs, and the sections in their order. */

#include <inttypes.h>
#include <string.h>

#include "formats/import.h"
#include "formats/yaml/reader.h"
#include "formats/yaml/write/writer.h"
#include "graph/result_keys.h"
#include "ops/registry.h"

/* ---- Inputs and outputs ---------------------------------------------------------------------- */

/* A height or a width below this is more likely something else. */
#define SMALLEST_PICTURE 8

static void put_numbers(acl_yaml_buffer *buffer, const double *numbers, size_t count)
{
    acl_yaml_put(buffer, "%s", count > 1 ? "[" : "");
    for (size_t i = 0; i < count; i++)
        acl_yaml_put(buffer, "%s%s", i ? ", " : "", acl_yaml_double_phrase(numbers[i]).text);
    acl_yaml_put(buffer, "%s", count > 1 ? "]" : "");
}

static void put_channel_numbers(acl_yaml_buffer *buffer, const char *key,
                                const acl_channel_numbers *numbers)
{
    if (numbers->count == 0)
        return;
    acl_yaml_put_key(buffer, key);
    put_numbers(buffer, numbers->items, numbers->count);
}

static void put_image(acl_yaml_buffer *buffer, const acl_image_spec *spec)
{
    acl_yaml_put(buffer, "\n    image: {");
    const char *key, *word;
    for (int i = 0; acl_yaml_image_choice(spec, i, &key, &word); i++)
        if (word)
            acl_yaml_put_pair(buffer, key, word);
    if (spec->resize)
        acl_yaml_put_pair(buffer, "resize", acl_phrase_of("%" PRId64, spec->resize).text);
    if (spec->ignore_orientation)
        acl_yaml_put_pair(buffer, "exif", "false");
    put_channel_numbers(buffer, "fill", &spec->fill);
    if (spec->range_is_unknown)
        acl_yaml_put_pair(buffer, "range", "unknown");
    put_channel_numbers(buffer, "range", &spec->range);
    put_channel_numbers(buffer, "mean", &spec->mean);
    put_channel_numbers(buffer, "std", &spec->std);
    acl_yaml_put(buffer, "}");
}

static bool may_be_a_side(int64_t extent)
{
    return extent == ACL_FREE_EXTENT || extent >= SMALLEST_PICTURE;
}

static bool looks_like_a_picture(const acl_desc *desc, acl_image_axes *axes)
{
    return desc->rank == 4 && acl_image_find_axes(NULL, desc, axes) &&
           may_be_a_side(desc->shape[axes->height_axis]) &&
           may_be_a_side(desc->shape[axes->width_axis]) &&
           desc->shape[axes->channel_axis] != ACL_FREE_EXTENT;
}

/* The keys of three heads have the shape of a picture, but they come out again, with more. */
static bool is_a_cache(const acl_yaml_writer *writer, const acl_value *input)
{
    const acl_graph *graph = writer->graph;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_node *node = graph->outputs.items[i].value->producer;
        while (node && node->op == &acl_op_identity)
            node = acl_node_value(node, 0)->producer;
        if (node && (node->op == &acl_op_concat || node->op == &acl_op_update_cache) &&
            acl_node_value(node, 0) == input)
            return true;
    }
    return false;
}

/* The line holds the defaults, so that it changes nothing until it is edited. */
static void suggest_image(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_desc *desc)
{
    acl_image_axes axes;
    bool is_float = acl_type_is_float(desc->type);
    if (!(is_float || desc->type == ACL_U8 || desc->type == ACL_I8) ||
        !looks_like_a_picture(desc, &axes))
        return;
    int64_t channels = desc->shape[axes.channel_axis];
    acl_yaml_put(buffer, "\n    # image: {fit: stretch, color: %s", channels == 1 ? "gray" : "rgb");
    if (is_float)
        acl_yaml_put(buffer, ", range: [0, 1], %s",
                     channels == 1 ? "mean: 0, std: 1" : "mean: [0, 0, 0], std: [1, 1, 1]");
    acl_yaml_put(buffer, "}");
    writer->suggests_image = true;
}

static void put_defaults(const acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                         const acl_input *input)
{
    for (size_t i = 0; i < input->defaults.count; i++) {
        const acl_dim *dim = &input->defaults.items[i];
        acl_yaml_put(buffer, "%s", i ? ", " : "\n    defaults: {");
        acl_yaml_put_name(buffer, acl_map_get(&writer->extents, dim->name));
        acl_yaml_put(buffer, ": %" PRId64 "%s", dim->extent,
                     i + 1 < input->defaults.count ? "" : "}");
    }
}

static void put_aliases(acl_yaml_buffer *buffer, const char *lead, const acl_texts *aliases)
{
    for (size_t i = 0; i < aliases->count; i++) {
        acl_yaml_put(buffer, "%s%s", i ? ", " : lead, i ? "" : "aliases: [");
        acl_yaml_put_name(buffer, aliases->items[i]);
        acl_yaml_put(buffer, "%s", i + 1 < aliases->count ? "" : "]");
    }
}

static void put_inputs(acl_yaml_writer *writer, acl_yaml_buffer *buffer)
{
    for (size_t i = 0; i < writer->graph->inputs.count; i++) {
        const acl_input *input = &writer->graph->inputs.items[i];
        const acl_declaration *declared = input->value->declared;
        acl_yaml_put(buffer, "  ");
        acl_yaml_put_name(buffer, input->value->name);
        acl_yaml_put(buffer, ":\n    shape: ");
        acl_yaml_put_shape(writer, buffer, declared);
        if (declared->desc.type != ACL_F32)
            acl_yaml_put(buffer, "\n    type: %s", acl_type_name(declared->desc.type));
        acl_yaml_put_quantisation(writer, buffer, declared, input->value->name, "\n    ");
        put_defaults(writer, buffer, input);
        put_aliases(buffer, "\n    ", &input->aliases);
        if (declared->independent)
            acl_yaml_put(buffer, "\n    independent: true");
        acl_image_axes axes;
        if (!input->image)
            suggest_image(writer, buffer, &declared->desc);
        else
            put_image(buffer, input->image);
        writer->lacks_range |=
            input->image && input->image->range_is_unknown &&
            (input->image->has_other_keys ||
             (looks_like_a_picture(&declared->desc, &axes) && !is_a_cache(writer, input->value)));
        acl_yaml_put(buffer, "\n");
    }
}

static void put_states(acl_yaml_writer *writer, acl_yaml_buffer *buffer)
{
    for (size_t i = 0; i < writer->graph->states.count; i++) {
        const acl_state *state = &writer->graph->states.items[i];
        const acl_declaration *declared = state->value->declared;
        acl_yaml_put(buffer, "  ");
        acl_yaml_put_name(buffer, state->value->name);
        acl_yaml_put(buffer, ": {shape: ");
        acl_yaml_put_shape(writer, buffer, declared);
        if (declared->desc.type != ACL_F32)
            acl_yaml_put_pair(buffer, "type", acl_type_name(declared->desc.type));
        acl_yaml_put_quantisation(writer, buffer, declared, state->value->name, ", ");
        if (state->initial) {
            acl_yaml_put_key(buffer, "value");
            acl_yaml_put_initial(writer, buffer, state);
        }
        acl_yaml_put_key(buffer, "next");
        acl_yaml_put_value(writer, buffer, state->next);
        acl_yaml_put(buffer, "}\n");
    }
}

static bool needs_mapping(const acl_output *output)
{
    const acl_presentation *presentation = &output->presentation;
    return output->aliases.count > 0 || presentation->labels || presentation->labels_file ||
           presentation->softmax || presentation->spec;
}

static void put_key_value(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_key_row *row,
                          const acl_key_value *value)
{
    if (value->count > 0)
        put_numbers(buffer, value->numbers, value->count);
    else if (row->form == ACL_FORM_OUTPUT)
        acl_yaml_put_name(buffer, writer->graph->outputs.items[value->choice].name);
    else if (row->form == ACL_FORM_CONSTANT)
        acl_yaml_put_value(writer, buffer, value->constant);
    else if (row->form == ACL_FORM_FLAG)
        acl_yaml_put(buffer, "%s", value->choice ? "true" : "false");
    else
        acl_yaml_put(buffer, "%s", row->words[value->choice]);
}

static void put_result(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                       const acl_result_spec *spec)
{
    bool has_keys = false;
    acl_yaml_put_key(buffer, acl_result_word(spec->kind));
    for (const acl_key_row *row = acl_result_keys(spec->kind); row->name; row++) {
        if (!spec->keys[row->key].given)
            continue;
        acl_yaml_put(buffer, "%s%s: ", has_keys ? ", " : "{", row->name);
        put_key_value(writer, buffer, row, &spec->keys[row->key]);
        has_keys = true;
    }
    acl_yaml_put(buffer, "%s", has_keys ? "}" : "true");
}

/* Labels are listed, because their file is relative to another folder. */
static void put_presentation(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                             const acl_presentation *presentation)
{
    if (presentation->spec)
        put_result(writer, buffer, presentation->spec);
    if (presentation->softmax)
        acl_yaml_put(buffer, ", softmax: true");
    if (presentation->labels) {
        acl_yaml_put(buffer, ", labels: [");
        for (size_t i = 0; i < presentation->label_count; i++) {
            acl_yaml_put(buffer, "%s", i ? ", " : "");
            acl_yaml_put_name(buffer, presentation->labels[i]);
        }
        acl_yaml_put(buffer, "]");
    } else if (presentation->labels_file) {
        acl_yaml_put(buffer, ", labels: ");
        acl_yaml_put_name(buffer, presentation->labels_file);
    }
}

static bool outputs_are_only_names(const acl_yaml_writer *writer)
{
    for (size_t i = 0; i < writer->graph->outputs.count; i++) {
        const acl_output *output = &writer->graph->outputs.items[i];
        const char *name = writer->notes[output->value->id].name;
        if (!name || strcmp(name, output->name) != 0 || needs_mapping(output))
            return false;
    }
    return true;
}

static void put_outputs(acl_yaml_writer *writer, acl_yaml_buffer *buffer)
{
    const acl_graph *graph = writer->graph;
    if (outputs_are_only_names(writer)) {
        acl_yaml_put(buffer, "\noutputs: [");
        for (size_t i = 0; i < graph->outputs.count; i++) {
            acl_yaml_put(buffer, "%s", i ? ", " : "");
            acl_yaml_put_name(buffer, graph->outputs.items[i].name);
        }
        acl_yaml_put(buffer, "]\n");
        return;
    }
    acl_yaml_put(buffer, "\noutputs:\n");
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        bool is_mapping = needs_mapping(output);
        acl_yaml_put(buffer, "  ");
        acl_yaml_put_name(buffer, output->name);
        acl_yaml_put(buffer, ": %s", is_mapping ? "{from: " : "");
        acl_yaml_put_value(writer, buffer, output->value);
        put_aliases(buffer, ", ", &output->aliases);
        put_presentation(writer, buffer, &output->presentation);
        acl_yaml_put(buffer, "%s\n", is_mapping ? "}" : "");
    }
}

/* ---- The file -------------------------------------------------------------------------------- */

static void put_section(acl_yaml_buffer *buffer, const char *key, const acl_yaml_buffer *section)
{
    if (section->bytes.count == 0)
        return;
    acl_yaml_put(buffer, "\n%s:\n", key);
    acl_yaml_put_buffer(buffer, section);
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
        .notes = ACL_NEW_ARRAY(arena, acl_yaml_value_info, source->values.count),
        .has_doubles = acl_has_doubles(source),
        .constants = {arena},
        .blocks = {arena},
    };
    acl_yaml_draft_graph(&writer, checked);
    if (!acl_yaml_name_graph(&writer))
        return false;

    /* These fill the buffers of constants and of blocks on the way. */
    acl_yaml_buffer inputs = {arena}, states = {arena}, nodes = {arena}, outputs = {arena};
    put_inputs(&writer, &inputs);
    put_states(&writer, &states);
    acl_yaml_put_nodes(&writer, &nodes, &source->nodes, "  ");
    put_outputs(&writer, &outputs);

    acl_yaml_buffer buffer = {arena};
    acl_yaml_put(&buffer, "format: 1\nweights: ");
    acl_yaml_put_name(&buffer, weights_file);
    acl_yaml_put(&buffer, "\n");
    put_section(&buffer, "inputs", &inputs);
    put_section(&buffer, "state", &states);
    put_section(&buffer, "constants", &writer.constants);
    put_section(&buffer, "blocks", &writer.blocks);
    put_section(&buffer, "nodes", &nodes);
    acl_yaml_put_buffer(&buffer, &outputs);

    *document = (acl_yaml_document){
        .text = {(const unsigned char *)buffer.bytes.items, buffer.bytes.count},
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
