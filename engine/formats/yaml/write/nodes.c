/* Writes nodes, each on one line, and their branches and bodies as blocks. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/import.h"
#include "formats/yaml/write/writer.h"

/* Whether one number stands for every axis of the attribute. */
static bool is_per_axis(const acl_op *op, const acl_attribute *attribute)
{
    static const char *const names[] = {"kernel", "stride", "dilation", "pad", "output_pad"};
    for (size_t i = 0; i < ACL_COUNT(names); i++)
        if (strcmp(attribute->name, names[i]) == 0)
            return acl_op_attribute(op, "kernel") >= 0;
    return false;
}

/* How many of the numbers say as much as all of them. */
static size_t shortest_count(const acl_attribute *attribute, const acl_setting *setting)
{
    const acl_ints ints = {setting->ints, setting->count};
    if (setting->extent_names)
        return ints.count;
    const bool has_both_sides =
        strcmp(attribute->name, "pad") == 0 && (ints.count == 4 || ints.count == 6);
    return (has_both_sides ? acl_import_shortened_pads(ints) : acl_import_shortened(ints)).count;
}

static void put_ints(const acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_op *op,
                     const acl_attribute *attribute, const acl_setting *setting)
{
    bool per_axis = is_per_axis(op, attribute);
    size_t count = per_axis ? shortest_count(attribute, setting) : setting->count;
    bool is_list = attribute->kind != ACL_INT && !(per_axis && count == 1);
    acl_yaml_put(buffer, "%s", is_list ? "[" : "");
    for (size_t i = 0; i < count; i++) {
        acl_yaml_put(buffer, "%s", i ? ", " : "");
        if (setting->extent_names && setting->extent_names[i])
            acl_yaml_put_name(buffer, acl_map_get(&writer->extents, setting->extent_names[i]));
        else
            acl_yaml_put(buffer, "%" PRId64, setting->ints[i]);
    }
    acl_yaml_put(buffer, "%s", is_list ? "]" : "");
}

/* Other formats hold an epsilon of 1e-5 as the nearest f32, which is written as 1e-05 again, and
 * which operators round to f32 again. Numbers that they take as they are get all their digits: the
 * lists of `resize`, the bounds of `range`, and whole numbers, which may bound integers. */
static acl_phrase float_phrase(const acl_op *op, const acl_attribute *attribute, double value)
{
    bool decides_shape = attribute->kind == ACL_FLOATS || strcmp(op->name, "range") == 0;
    bool is_whole = fabs(value) <= 0x1p63 && value == rint(value);
    return !decides_shape && !is_whole && (float)value == value
               ? acl_yaml_float_phrase(value, ACL_F32)
               : acl_yaml_double_phrase(value);
}

static void put_floats(const acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_op *op,
                       const acl_attribute *attribute, const acl_setting *setting)
{
    bool is_list = attribute->kind == ACL_FLOATS;
    acl_yaml_put(buffer, "%s", is_list ? "[" : "");
    for (size_t i = 0; i < setting->count; i++)
        acl_yaml_put(buffer, "%s%s", i ? ", " : "",
                     writer->has_doubles ? acl_yaml_double_phrase(setting->floats[i]).text
                                         : float_phrase(op, attribute, setting->floats[i]).text);
    acl_yaml_put(buffer, "%s", is_list ? "]" : "");
}

static void put_setting(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_op *op,
                        const acl_attribute *attribute, const acl_setting *setting)
{
    if (setting->from) {
        acl_yaml_put(buffer, "{from: ");
        acl_yaml_put_value(writer, buffer, setting->from);
        acl_yaml_put(buffer, "}");
    } else if (attribute->words && setting->choice != ACL_NO_CHOICE) {
        acl_yaml_put(buffer, "%s", attribute->words[setting->choice]);
    } else if (attribute->kind == ACL_FLAG) {
        acl_yaml_put(buffer, "%s", setting->ints[0] ? "true" : "false");
    } else if (attribute->kind == ACL_FLOAT || attribute->kind == ACL_FLOATS) {
        put_floats(writer, buffer, op, attribute, setting);
    } else {
        put_ints(writer, buffer, op, attribute, setting);
    }
}

/* Leaves it out if it would be written as its default is. */
static void put_attribute(acl_yaml_writer *writer, acl_yaml_buffer *buffer, acl_node *node,
                          size_t index)
{
    const acl_attribute *attribute = &node->op->attributes[index];
    acl_yaml_buffer given = {writer->arena}, fallback = {writer->arena};
    put_setting(writer, &given, node->op, attribute, &node->settings[index]);
    if (attribute->fallback) {
        acl_node_reset(node, index);
        put_setting(writer, &fallback, node->op, attribute, &node->settings[index]);
        if (given.bytes.count == fallback.bytes.count &&
            memcmp(given.bytes.items, fallback.bytes.items, given.bytes.count) == 0)
            return;
    }
    acl_yaml_put_key(buffer, attribute->name);
    acl_yaml_put_buffer(buffer, &given);
}

static void put_values(acl_yaml_writer *writer, acl_yaml_buffer *buffer, acl_value *const *values,
                       size_t count)
{
    acl_yaml_put(buffer, "[");
    for (size_t i = 0; i < count; i++) {
        acl_yaml_put(buffer, "%s", i ? ", " : "");
        acl_yaml_put_value(writer, buffer, values[i]);
    }
    acl_yaml_put(buffer, "]");
}

static void put_branch(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const char *owner,
                       const char *key, const acl_branch *branch)
{
    const char *name = acl_format(writer->arena, "%s_%s", owner, key);
    acl_yaml_put_key(buffer, key);
    acl_yaml_put_name(buffer, name);

    acl_yaml_buffer block = {writer->arena}; /* of its own, as it may have branches too */
    acl_yaml_put(&block, "  ");
    acl_yaml_put_name(&block, name);
    acl_yaml_put(&block, ":");
    if (branch->parameters.count > 0) {
        acl_yaml_put(&block, "\n    inputs: ");
        put_values(writer, &block, branch->parameters.items, branch->parameters.count);
    }
    acl_yaml_put(&block, "\n%s", branch->nodes.count ? "    nodes:\n" : "");
    acl_yaml_put_nodes(writer, &block, &branch->nodes, "      ");
    acl_yaml_put(&block, "    outputs: ");
    put_values(writer, &block, branch->results.items, branch->results.count);
    acl_yaml_put(&block, "\n");
    acl_yaml_put_buffer(&writer->blocks, &block);
}

static void put_in(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_yaml_draft *draft)
{
    bool is_list = draft->listed != 1 || !acl_node_value(draft->source, 0);
    acl_yaml_put(buffer, ", in: %s", is_list ? "[" : "");
    for (size_t i = 0; i < draft->listed; i++) {
        acl_yaml_put(buffer, "%s", i ? ", " : "");
        acl_yaml_put_operand(writer, buffer, draft, i);
    }
    acl_yaml_put(buffer, "%s", is_list ? "]" : "");
}

static void put_out(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_node *node)
{
    const acl_declaration *out = node->out;
    acl_yaml_put(buffer, ", out: {");
    if (out->has_type || out->desc.quant.count > 0)
        acl_yaml_put(buffer, "type: %s", acl_type_name(out->desc.type));
    acl_yaml_put_quantisation(writer, buffer, out, node->name, ", ");
    if (out->has_shape) {
        acl_yaml_put_key(buffer, "shape");
        acl_yaml_put_shape(writer, buffer, out);
    }
    acl_yaml_put(buffer, "}");
}

static void put_custom(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_custom *custom)
{
    acl_yaml_put_pair(buffer, "op", acl_op_custom.name);
    acl_yaml_put_key(buffer, "operator");
    acl_yaml_put_name(buffer, custom->op.name);
    for (size_t i = 0; i < custom->attributes.count; i++) {
        acl_yaml_put(buffer, "%s", i ? ", " : ", attributes: {");
        acl_yaml_put_name(buffer, custom->attributes.items[i]->name);
        acl_yaml_put(buffer, ": ");
        acl_yaml_put_custom_attribute(writer, buffer, custom->attributes.items[i]);
        acl_yaml_put(buffer, "%s", i + 1 < custom->attributes.count ? "" : "}");
    }
    if (custom->reason) {
        acl_yaml_put_key(buffer, "reason");
        acl_yaml_put_quoted(buffer, custom->reason);
    }
}

static void put_node(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_node *node)
{
    const acl_yaml_draft *draft = acl_yaml_draft_of(writer, node);
    const char *name = writer->notes[node->outputs.items[0]->id].name;
    if (name)
        acl_yaml_put_key(buffer, "name");
    if (node->outputs.count > 1)
        put_values(writer, buffer, node->outputs.items, node->outputs.count);
    else if (name)
        acl_yaml_put_name(buffer, name);
    if (acl_custom_of(node))
        put_custom(writer, buffer, acl_custom_of(node));
    else
        acl_yaml_put_pair(buffer, "op", node->op->name);
    if (!draft->follows && acl_op_operand_count(node->op) > 0)
        put_in(writer, buffer, draft);
    for (size_t i = acl_op_listed_operands(node->op); i < acl_op_operand_count(node->op); i++) {
        if (!acl_node_value(node, i))
            continue;
        acl_yaml_put_key(buffer, node->op->operands[i].name);
        acl_yaml_put_operand(writer, buffer, draft, i);
    }

    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_setting *setting = &draft->node->settings[i];
        if (setting->branch)
            put_branch(writer, buffer, name, node->op->attributes[i].name, setting->branch);
        else if (setting->given)
            put_attribute(writer, buffer, draft->node, i);
    }
    if (node->out)
        put_out(writer, buffer, node);
    if (node->pin) {
        acl_yaml_put_key(buffer, "backend");
        acl_yaml_put_name(buffer, node->pin);
    }
}

void acl_yaml_put_nodes(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                        const acl_node_list *nodes, const char *indent)
{
    for (size_t i = 0; i < nodes->count; i++) {
        acl_yaml_put(buffer, "%s- {", indent);
        put_node(writer, buffer, nodes->items[i]);
        acl_yaml_put(buffer, "}\n");
    }
}
