/* Goes through the entries of a `nodes` list, expanding blocks and repeats. */

#include "formats/yaml/building.h"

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

static void define_alias(const acl_yaml_building *b, size_t result, int64_t index,
                         acl_yaml_claim claim, acl_value *value)
{
    acl_yaml_ref name = acl_yaml_result_name(b, result);
    if (name.item && value)
        acl_yaml_define(b->reader, b->scope, name, acl_yaml_path(b->reader, b->scope, name, index),
                        claim, value);
}

/* What only a use of a block can get wrong. It leaves as many operands as the block has inputs. */
static void check_block_use(acl_yaml_building *b)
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
static void expand_block(acl_yaml_building *b, acl_yaml_scope *inner, int64_t index)
{
    acl_yaml_values results = acl_yaml_read_body(b->reader, inner);
    size_t available = results.count;
    bool ok = !inner->broken;
    if (ok && b->result_count > available)
        ok = acl_yaml_error(b->reader, b->entry.mapping, "%s gives %zu result%s, not %zu",
                            inner->block->outputs ? "the block" : "the block's last node",
                            available, available == 1 ? "" : "s", b->result_count);
    size_t chosen = acl_yaml_main_result(b);
    for (size_t i = 0; i < b->result_count; i++) {
        acl_value *value = inner->previous;
        if (!ok)
            value = acl_yaml_broken(b->reader);
        else if (b->result_count > 1 || inner->block->outputs)
            value = results.items[i];
        define_alias(b, i, index, ACL_YAML_FIRM, value);
        if (i == chosen)
            acl_yaml_set_previous(b->scope, value, ok ? results : (acl_yaml_values){0});
    }
}

static void add_block(acl_yaml_building *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    const char *prefix = acl_yaml_block_prefix(b, index);
    if (!prefix) {
        acl_yaml_set_previous(b->scope, acl_yaml_broken(reader), (acl_yaml_values){0});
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
    inner.pin = acl_yaml_pin_of(b);
    inner.previous = b->operand_count ? b->operands[0].value : NULL;
    expand_block(b, &inner, index);
}

/* A skipped node is not there, but its name stands for what it would have read first. */
static void skip(acl_yaml_building *b)
{
    acl_yaml_scope *scope = b->scope;
    const acl_yaml_field *in = &b->entry.fields[ACL_KEY_IN];
    if (acl_yaml_given(in) && acl_yaml_length(in->value) > 0) {
        acl_yaml_ref first = acl_yaml_element(b->reader, in->value, 0);
        scope->passed =
            acl_yaml_is(first, ACL_YAML_NULL) ? NULL : acl_yaml_read_operand(b, first, "in").value;
    } else if (!scope->passed) {
        scope->passed = scope->previous;
    }
    for (size_t i = 0; i < b->result_count; i++)
        define_alias(b, i, -1, ACL_YAML_STAND_IN, scope->passed);
}

/* After a mistake that leaves open what the entry expands to. */
static void give_up(acl_yaml_building *b)
{
    acl_value *broken = acl_yaml_broken(b->reader);
    for (size_t i = 0; i < b->result_count; i++)
        define_alias(b, i, -1, ACL_YAML_STAND_IN, broken);
    acl_yaml_set_previous(b->scope, broken, (acl_yaml_values){0});
}

static void add_repeats(acl_yaml_building *b, void (*add)(acl_yaml_building *b, int64_t index))
{
    if (b->entry.count == 0) {
        acl_value *first = b->operands[0].value;
        acl_yaml_set_previous(b->scope, first ? first : b->scope->previous, (acl_yaml_values){0});
    }
    for (int64_t i = 0; i < b->entry.count; i++) {
        add(b, b->entry.first + i);
        b->operands[0] = (acl_use){b->scope->previous, b->where};
    }
    define_alias(b, 0, -1, ACL_YAML_SERIES, b->scope->previous);
}

/* Whether an entry that was not expanded may be a block that would have defined names here. */
static bool may_hide_names(const acl_yaml_building *b)
{
    acl_yaml_ref op = b->entry.fields[ACL_KEY_OP].value;
    return !acl_yaml_result_name(b, 0).item && acl_yaml_is(op, ACL_YAML_TEXT) && !b->entry.op &&
           acl_map_get(&b->reader->blocks, op.item->text);
}

static void build(acl_yaml_building *b)
{
    const acl_yaml_entry *entry = &b->entry;
    acl_yaml_read_result_names(b);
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
    acl_yaml_read_operands(b);
    if (entry->block)
        check_block_use(b);
    void (*add)(acl_yaml_building *, int64_t) = entry->block ? add_block : acl_yaml_add_node;
    if (entry->repeats)
        add_repeats(b, add);
    else
        add(b, -1);
}

void acl_yaml_read_nodes(acl_yaml_reader *reader, acl_yaml_scope *scope)
{
    for (size_t i = 0; i < scope->nodes->count; i++) {
        acl_yaml_field fields[ACL_YAML_MAX_FIELDS];
        acl_yaml_building b = {reader, scope, acl_yaml_read_entry(reader, scope, i, fields)};
        b.where = locate(reader, &b.entry);
        build(&b);
    }
}
