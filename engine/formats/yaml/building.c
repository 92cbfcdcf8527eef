/* Reads an entry's names and operands, and makes the node of one that is an operator. */

#include "formats/yaml/building.h"

#include <inttypes.h>

acl_yaml_ref acl_yaml_result_name(const acl_yaml_building *b, size_t result)
{
    acl_yaml_ref name = acl_yaml_element(b->reader, b->names, result);
    return acl_yaml_is(name, ACL_YAML_TEXT) && *name.item->text ? name : (acl_yaml_ref){0};
}

size_t acl_yaml_main_result(const acl_yaml_building *b)
{
    for (size_t i = 0; i < b->result_count; i++)
        if (acl_yaml_result_name(b, i).item)
            return i;
    return 0;
}

void acl_yaml_read_result_names(acl_yaml_building *b)
{
    acl_yaml_ref names = b->entry.fields[ACL_KEY_NAME].value;
    b->result_count = 1;
    if (!names.item || acl_yaml_length(names) == 0)
        return;
    b->names = names;
    b->result_count = acl_yaml_length(names);
    for (size_t i = 0; i < b->result_count; i++) {
        acl_yaml_ref name = acl_yaml_element(b->reader, names, i);
        if (!acl_yaml_is(name, ACL_YAML_TEXT) && !acl_yaml_is(name, ACL_YAML_NULL)) {
            acl_yaml_mismatch(b->reader, name, "name", "a name or a list of names");
            b->entry.broken = b->reader->names_unsure = true;
        }
    }
}

void acl_yaml_set_previous(acl_yaml_scope *scope, acl_value *value, acl_yaml_values results)
{
    scope->previous = value;
    scope->results = results;
    scope->passed = NULL;
}

acl_use acl_yaml_read_operand(acl_yaml_building *b, acl_yaml_ref ref, const char *key)
{
    if (acl_yaml_is(ref, ACL_YAML_MAPPING))
        return acl_yaml_read_literal(b->reader, b->scope, ref);
    if (acl_yaml_is(ref, ACL_YAML_NULL) && *ref.item->text && !b->entry.block)
        return (acl_use){.where = acl_yaml_where(b->reader, ref)};
    if (acl_yaml_is(ref, ACL_YAML_LIST))
        acl_yaml_mismatch(b->reader, ref, key, "names, or literals such as {value: [1, 2]}");
    return acl_yaml_use(b->reader, b->scope, ref, key);
}

void acl_yaml_read_operands(acl_yaml_building *b)
{
    const acl_yaml_entry *entry = &b->entry;
    const acl_yaml_field *in = &entry->fields[ACL_KEY_IN];
    bool given = acl_yaml_given(in);
    if (given)
        b->operand_count = acl_yaml_length(in->value);
    else if (entry->block)
        b->operand_count = entry->block->input_count > 0;
    else
        b->operand_count = entry->op && acl_op_operand_count(entry->op) > 0;
    b->operands = ACL_NEW_ARRAY(b->reader->scratch, acl_use, b->operand_count + 1);

    for (size_t i = 0; given && i < b->operand_count; i++)
        b->operands[i] = acl_yaml_read_operand(b, acl_yaml_element(b->reader, in->value, i), "in");
    if (given || b->operand_count == 0)
        return;
    b->operands[0] = (acl_use){b->scope->previous, b->where};
    if (!b->scope->previous) {
        if (!b->reader->names_unsure)
            acl_yaml_error(b->reader, entry->mapping,
                           "it has no 'in', and no input or node comes before it");
        b->operands[0].value = acl_yaml_broken(b->reader);
    }
}

/* Those such as `accumulate: sum`, which follow the entries of `in`. */
static bool read_keyed_operands(acl_yaml_building *b, acl_node *node)
{
    const size_t listed = acl_op_listed_operands(node->op), all = acl_op_operand_count(node->op);
    if (listed < all && node->inputs.count > listed)
        return acl_yaml_error(
            b->reader, b->entry.fields[ACL_KEY_IN].key,
            "%zu operands are given, but 'in' takes at most %zu; '%s' is a key of "
            "its own",
            node->inputs.count, listed, node->op->operands[listed].name);
    const acl_yaml_field *field =
        b->entry.fields + ACL_NODE_KEY_COUNT + acl_op_attribute_count(node->op);
    for (size_t i = listed; i < all; i++, field++) {
        if (!acl_yaml_given(field))
            continue;
        while (node->inputs.count < i)
            acl_node_add_input(node, NULL);
        const acl_use use = acl_yaml_read_operand(b, field->value, node->op->operands[i].name);
        ACL_PUSH(node->arena, node->inputs, use);
    }
    return true;
}

const acl_yaml_field *acl_yaml_pin_of(const acl_yaml_building *b)
{
    const acl_yaml_field *own = &b->entry.fields[ACL_KEY_BACKEND];
    return acl_yaml_given(own) ? own : b->scope->pin;
}

static bool read_node_keys(const acl_yaml_building *b, acl_node *node)
{
    acl_yaml_reader *reader = b->reader;
    const acl_yaml_field *fields = b->entry.fields;
    bool ok = acl_yaml_read_settings(reader, b->scope, node, fields + ACL_NODE_KEY_COUNT);
    if (acl_yaml_given(&fields[ACL_KEY_OUT])) {
        node->out = acl_yaml_read_out(reader, b->scope, &fields[ACL_KEY_OUT]);
        ok &= node->out != NULL;
    }
    const acl_yaml_field *pin = acl_yaml_pin_of(b);
    const char *backend;
    if (!pin)
        return ok;
    if (!acl_yaml_text(reader, pin->value, "backend", &backend))
        return false;
    node->pin = acl_yaml_keep(reader, backend);
    node->pin_where = acl_yaml_field_where(reader, pin);
    return ok;
}

const char *acl_yaml_block_prefix(const acl_yaml_building *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    acl_yaml_ref name = acl_yaml_result_name(b, acl_yaml_main_result(b));
    if (!name.item && index < 0)
        return b->scope->prefix;
    if (!name.item)
        return acl_format(reader->scratch, "%s%" PRId64 ".", b->scope->prefix, index);
    const char *path = acl_yaml_path(reader, b->scope, name, index);
    if (!path || !acl_yaml_is_free(reader, b->scope, name, path, ACL_YAML_FIRM))
        return NULL;
    return acl_format(reader->scratch, "%s.", path);
}

static bool read_branches(const acl_yaml_building *b, int64_t index, acl_node *node)
{
    bool has_branches = false;
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
        has_branches |= node->op->attributes[i].kind == ACL_BRANCH;
    if (!has_branches)
        return true;
    const char *prefix = acl_yaml_block_prefix(b, index);
    acl_yaml_scope around = *b->scope;
    around.pin = acl_yaml_pin_of(b);
    return prefix && acl_yaml_read_branches(b->reader, &around, &b->entry, prefix, node);
}

void acl_yaml_add_node(acl_yaml_building *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    acl_graph *graph = reader->graph;
    acl_node *node = acl_node_create(graph, b->entry.op, "", b->where);
    node->broken = b->entry.broken || b->scope->broken;
    for (size_t i = 0; i < b->operand_count; i++)
        ACL_PUSH(graph->arena, node->inputs, b->operands[i]);
    if (node->op && !read_keyed_operands(b, node))
        node->broken = true;
    if (node->op && !read_node_keys(b, node))
        node->broken = true;
    if (node->op && !read_branches(b, index, node))
        node->broken = true;

    for (size_t i = 0; i < b->result_count; i++) {
        acl_value *result = acl_node_add_result(graph, node, "");
        acl_yaml_ref name = acl_yaml_result_name(b, i);
        if (name.item)
            acl_yaml_name_value(reader, b->scope, name, index, result);
        else
            acl_yaml_name_later(reader, b->scope->prefix, node->op ? node->op->name : "unknown",
                                result);
    }
    acl_value *result = node->outputs.items[acl_yaml_main_result(b)];
    node->name = result->name;
    if (b->scope->branch)
        ACL_PUSH(graph->arena, b->scope->branch->nodes, node);
    else
        acl_graph_append(graph, node);
    acl_yaml_set_previous(b->scope, result,
                          (acl_yaml_values){node->outputs.items, node->outputs.count});
}
