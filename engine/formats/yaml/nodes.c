/* Turns the entries of a `nodes` list into nodes, expanding blocks and repeats. */

#include <inttypes.h>

#include "formats/yaml/entry.h"

/* An entry while it is built. */
typedef struct building {
    acl_yaml_reader *reader;
    acl_yaml_scope *scope;
    acl_yaml_entry entry;
    acl_location where;
    acl_yaml_ref names; /* its item is NULL if there are none */
    size_t result_count;
    acl_use *operands;
    size_t operand_count;
} building;

/* The `op` or the `name`, if one is on the line where the node starts. */
static acl_location locate(const acl_yaml_reader *reader, const acl_yaml_entry *entry)
{
    for (int key = ACL_KEY_OP; key >= ACL_KEY_NAME; key--) {
        const acl_yaml_field *field = &entry->fields[key];
        if (field->key.item && field->key.item->line == entry->mapping.item->line)
            return acl_yaml_field_where(reader, field);
    }
    return acl_yaml_where(reader, entry->mapping);
}

/* Its item is NULL if that result has no name. */
static acl_yaml_ref name_at(const building *b, size_t result)
{
    acl_yaml_ref name = acl_yaml_element(b->reader, b->names, result);
    return acl_yaml_is(name, ACL_YAML_TEXT) && *name.item->text ? name : (acl_yaml_ref){0};
}

/* The result that stands for the node: the first that has a name. */
static size_t main_result(const building *b)
{
    for (size_t i = 0; i < b->result_count; i++)
        if (name_at(b, i).item)
            return i;
    return 0;
}

static void read_names(building *b)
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

static void define_alias(const building *b, size_t result, int64_t index, acl_yaml_claim claim,
                         acl_value *value)
{
    acl_yaml_ref name = name_at(b, result);
    if (name.item && value)
        acl_yaml_define(b->reader, b->scope, name, acl_yaml_path(b->reader, b->scope, name, index),
                        claim, value);
}

static void set_previous(acl_yaml_scope *scope, acl_value *value, acl_yaml_values results)
{
    scope->previous = value;
    scope->results = results;
    scope->passed = NULL;
}

static acl_use read_operand(building *b, acl_yaml_ref ref, const char *key)
{
    if (acl_yaml_is(ref, ACL_YAML_MAPPING))
        return acl_yaml_read_literal(b->reader, b->scope, ref);
    if (acl_yaml_is(ref, ACL_YAML_NULL) && *ref.item->text && !b->entry.block)
        return (acl_use){.where = acl_yaml_where(b->reader, ref)};
    if (acl_yaml_is(ref, ACL_YAML_LIST))
        acl_yaml_mismatch(b->reader, ref, key, "names, or literals such as {value: [1, 2]}");
    return acl_yaml_use(b->reader, b->scope, ref, key);
}

static void read_operands(building *b)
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
        b->operands[i] = read_operand(b, acl_yaml_element(b->reader, in->value, i), "in");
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
static bool read_keyed_operands(building *b, acl_node *node)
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
        const acl_use use = read_operand(b, field->value, node->op->operands[i].name);
        ACL_PUSH(node->arena, node->inputs, use);
    }
    return true;
}

static const acl_yaml_field *pin_of(const building *b)
{
    const acl_yaml_field *own = &b->entry.fields[ACL_KEY_BACKEND];
    return acl_yaml_given(own) ? own : b->scope->pin;
}

static bool read_node_keys(const building *b, acl_node *node)
{
    acl_yaml_reader *reader = b->reader;
    const acl_yaml_field *fields = b->entry.fields;
    bool ok = acl_yaml_read_settings(reader, b->scope, node, fields + ACL_NODE_KEY_COUNT);
    if (acl_yaml_given(&fields[ACL_KEY_OUT])) {
        node->out = acl_yaml_read_out(reader, b->scope, &fields[ACL_KEY_OUT]);
        ok &= node->out != NULL;
    }
    const acl_yaml_field *pin = pin_of(b);
    const char *backend;
    if (!pin)
        return ok;
    if (!acl_yaml_text(reader, pin->value, "backend", &backend))
        return false;
    node->pin = acl_yaml_keep(reader, backend);
    node->pin_where = acl_yaml_field_where(reader, pin);
    return ok;
}

/* The prefix of the names in a use of a block, or NULL if its own name cannot be had. */
static const char *block_prefix(const building *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    acl_yaml_ref name = name_at(b, main_result(b));
    if (!name.item && index < 0)
        return b->scope->prefix;
    if (!name.item)
        return acl_format(reader->scratch, "%s%" PRId64 ".", b->scope->prefix, index);
    const char *path = acl_yaml_path(reader, b->scope, name, index);
    if (!path || !acl_yaml_is_free(reader, b->scope, name, path, ACL_YAML_FIRM))
        return NULL;
    return acl_format(reader->scratch, "%s.", path);
}

static bool read_branches(const building *b, int64_t index, acl_node *node)
{
    bool has_branches = false;
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
        has_branches |= node->op->attributes[i].kind == ACL_BRANCH;
    if (!has_branches)
        return true;
    const char *prefix = block_prefix(b, index);
    acl_yaml_scope around = *b->scope;
    around.pin = pin_of(b);
    return prefix && acl_yaml_read_branches(b->reader, &around, &b->entry, prefix, node);
}

/* `index` is the place in a repeat, or -1. */
static void add_node(building *b, int64_t index)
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
        acl_yaml_ref name = name_at(b, i);
        if (name.item)
            acl_yaml_name_value(reader, b->scope, name, index, result);
        else
            acl_yaml_name_later(reader, b->scope->prefix, node->op ? node->op->name : "unknown",
                                result);
    }
    acl_value *result = node->outputs.items[main_result(b)];
    node->name = result->name;
    if (b->scope->branch)
        ACL_PUSH(graph->arena, b->scope->branch->nodes, node);
    else
        acl_graph_append(graph, node);
    set_previous(b->scope, result, (acl_yaml_values){node->outputs.items, node->outputs.count});
}

/* What only a use of a block can get wrong. It leaves as many operands as the block has inputs. */
static void check_block_use(building *b)
{
    acl_yaml_reader *reader = b->reader;
    acl_yaml_entry *entry = &b->entry;
    const acl_yaml_field *out = &entry->fields[ACL_KEY_OUT];
    if (out->key.item) {
        acl_yaml_error(reader, out->key, "a block has no 'out'; put it on the block's last node");
        entry->broken = true;
    }

    size_t wanted = entry->block->input_count;
    if (b->operand_count == wanted)
        return;
    const acl_yaml_field *in = &entry->fields[ACL_KEY_IN];
    acl_yaml_error(reader, in->key.item ? in->key : entry->mapping,
                   "the block takes %zu input%s, but is given %zu; 'in' must match the block's "
                   "'inputs'",
                   wanted, wanted == 1 ? "" : "s", b->operand_count);
    entry->broken = true;
    b->operand_count = wanted;
    b->operands = ACL_NEW_ARRAY(reader->scratch, acl_use, wanted + 1);
    for (size_t i = 0; i < wanted; i++)
        b->operands[i].value = acl_yaml_broken(reader);
}

/* Expands a block, and gives its results the names of its use. */
static void expand_block(building *b, acl_yaml_scope *inner, int64_t index)
{
    acl_yaml_values results = acl_yaml_read_body(b->reader, inner);
    size_t available = results.count;
    bool ok = !inner->broken;
    if (ok && b->result_count > available)
        ok = acl_yaml_error(b->reader, b->entry.mapping, "%s gives %zu result%s, not %zu",
                            inner->block->outputs ? "the block" : "the block's last node",
                            available, available == 1 ? "" : "s", b->result_count);
    size_t chosen = main_result(b);
    for (size_t i = 0; i < b->result_count; i++) {
        acl_value *value = inner->previous;
        if (!ok)
            value = acl_yaml_broken(b->reader);
        else if (b->result_count > 1 || inner->block->outputs)
            value = results.items[i];
        define_alias(b, i, index, ACL_YAML_FIRM, value);
        if (i == chosen)
            set_previous(b->scope, value, ok ? results : (acl_yaml_values){0});
    }
}

static void add_block(building *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    const char *prefix = block_prefix(b, index);
    if (!prefix) {
        set_previous(b->scope, acl_yaml_broken(reader), (acl_yaml_values){0});
        return;
    }
    const acl_yaml_block *block = b->entry.block;
    acl_block_use *use = ACL_NEW(reader->graph->arena, acl_block_use);
    *use = (acl_block_use){block->name, b->where};

    acl_yaml_scope inner;
    acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS];
    acl_yaml_enter_block(reader, b->scope, &b->entry, &inner, arguments);
    inner.use = use;
    inner.prefix = prefix;
    inner.first_name = reader->name_list.count;
    inner.inputs = b->operands;
    inner.pin = pin_of(b);
    inner.previous = b->operand_count ? b->operands[0].value : NULL;
    expand_block(b, &inner, index);
}

/* A skipped node is not there, but its name stands for what it would have read first. */
static void skip(building *b)
{
    acl_yaml_scope *scope = b->scope;
    const acl_yaml_field *in = &b->entry.fields[ACL_KEY_IN];
    if (acl_yaml_given(in) && acl_yaml_length(in->value) > 0) {
        acl_yaml_ref first = acl_yaml_element(b->reader, in->value, 0);
        scope->passed =
            acl_yaml_is(first, ACL_YAML_NULL) ? NULL : read_operand(b, first, "in").value;
    } else if (!scope->passed) {
        scope->passed = scope->previous;
    }
    for (size_t i = 0; i < b->result_count; i++)
        define_alias(b, i, -1, ACL_YAML_STAND_IN, scope->passed);
}

/* After a mistake that leaves open what the entry expands to. */
static void give_up(building *b)
{
    acl_value *broken = acl_yaml_broken(b->reader);
    for (size_t i = 0; i < b->result_count; i++)
        define_alias(b, i, -1, ACL_YAML_STAND_IN, broken);
    set_previous(b->scope, broken, (acl_yaml_values){0});
}

static void add_repeats(building *b, void (*add)(building *b, int64_t index))
{
    if (b->entry.count == 0) {
        acl_value *first = b->operands[0].value;
        set_previous(b->scope, first ? first : b->scope->previous, (acl_yaml_values){0});
    }
    for (int64_t i = 0; i < b->entry.count; i++) {
        add(b, b->entry.first + i);
        b->operands[0] = (acl_use){b->scope->previous, b->where};
    }
    define_alias(b, 0, -1, ACL_YAML_SERIES, b->scope->previous);
}

/* Whether an entry that was not expanded may be a block that would have defined names here. */
static bool may_hide_names(const building *b)
{
    acl_yaml_ref op = b->entry.fields[ACL_KEY_OP].value;
    return !name_at(b, 0).item && acl_yaml_is(op, ACL_YAML_TEXT) && !b->entry.op &&
           acl_map_get(&b->reader->blocks, op.item->text);
}

static void build(building *b)
{
    const acl_yaml_entry *entry = &b->entry;
    read_names(b);
    if (entry->undecided || (!entry->skipped && !entry->block))
        b->reader->names_unsure |= may_hide_names(b);
    if (entry->undecided) {
        give_up(b);
        return;
    }
    if (entry->skipped) {
        skip(b);
        return;
    }
    read_operands(b);
    if (entry->block)
        check_block_use(b);
    void (*add)(building *, int64_t) = entry->block ? add_block : add_node;
    if (entry->repeats)
        add_repeats(b, add);
    else
        add(b, -1);
}

void acl_yaml_read_nodes(acl_yaml_reader *reader, acl_yaml_scope *scope)
{
    for (size_t i = 0; i < scope->nodes->count; i++) {
        acl_yaml_field fields[ACL_YAML_MAX_FIELDS];
        building b = {reader, scope, acl_yaml_read_entry(reader, scope, i, fields)};
        b.where = locate(reader, &b.entry);
        build(&b);
    }
}
