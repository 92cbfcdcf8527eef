/* Works out what an entry of a `nodes` list asks for, and how much the entries would expand to. */

#include "formats/yaml/entry.h"

#include <string.h>

#include "ops/registry.h"

/* ---- One entry ------------------------------------------------------------------------------- */

const char *const acl_yaml_node_keys[] = {"name",   "op",    "in",   "out",    "backend",
                                          "repeat", "first", "when", "unless", NULL};

static const acl_op *find_operator(acl_yaml_reader *reader, const char *name)
{
    const acl_op *op = acl_map_get(&reader->operators, name);
    if (!op && (op = acl_same_word(name, acl_op_custom.name) ? &acl_op_custom : acl_op_find(name)))
        acl_map_put(reader->scratch, &reader->operators, name, (void *)op);
    return op;
}

static void report_unknown_operator(acl_yaml_reader *reader, acl_yaml_ref op)
{
    acl_phrase hint = {""};
    if (!op.item->reported && acl_yaml_may_suggest(reader, reader->block_list.count)) {
        ACL_LIST(const char *) words = {0};
        for (size_t i = 0; i < reader->block_list.count; i++)
            ACL_PUSH(reader->scratch, words, reader->block_list.items[i]->name);
        for (size_t i = 0; acl_op_at(i); i++)
            ACL_PUSH(reader->scratch, words, acl_op_at(i)->name);
        ACL_PUSH(reader->scratch, words, NULL);
        hint = acl_yaml_hint(reader, op.item->text, words.items, NULL);
        if (!*hint.text && strchr(op.item->text, '.'))
            hint = acl_phrase_of("; for one that a program registers, write 'op: custom' and "
                                 "'operator: %.80s'",
                                 op.item->text);
    }
    acl_yaml_error(reader, op, "unknown operator%s '%.80s'%s",
                   reader->block_list.count ? " or block" : "", op.item->text, hint.text);
}

static bool came_by_parameter(const acl_yaml_field *field)
{
    return field->value.item != field->key.item + 1;
}

/* A block may well meet itself again through an `op: $name`; the limit on depth ends that. */
static bool is_inside(const acl_yaml_scope *scope, const acl_yaml_block *block)
{
    for (; scope->block; scope = scope->outer) {
        if (scope->block == block)
            return true;
        if (scope->by_parameter)
            break;
    }
    return false;
}

/* A block hides an operator of its name, except from itself, so new operators break no graph. */
static void find_callee(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                        const acl_yaml_field *op, acl_yaml_entry *entry)
{
    const char *name;
    if (!acl_yaml_text(reader, op->value, "op", &name))
        return;
    acl_yaml_block *block = acl_map_get(&reader->blocks, name);
    if (block && (came_by_parameter(op) || !is_inside(scope, block))) {
        block->mentioned = true;
        entry->block = block->broken ? NULL : block;
        return;
    }
    entry->op = find_operator(reader, name);
    if (entry->op)
        return;
    if (!block)
        report_unknown_operator(reader, op->value);
    else if (block == scope->block)
        acl_yaml_error(reader, op->value, "block '%s' uses itself", name);
    else
        acl_yaml_error(reader, op->value, "block '%s' uses itself, by way of '%s'", name,
                       scope->block->name);
}

static bool sort_keys(acl_yaml_reader *reader, acl_yaml_entry *entry)
{
    const char *keys[ACL_YAML_MAX_FIELDS + 1];
    memcpy(keys, acl_yaml_node_keys, sizeof acl_yaml_node_keys);
    size_t own = entry->block ? entry->block->parameter_count : acl_op_attribute_count(entry->op);
    for (size_t i = 0; i < own; i++)
        keys[ACL_NODE_KEY_COUNT + i] =
            entry->block ? entry->block->parameters[i] : entry->op->attributes[i].name;
    for (size_t i = 0; entry->op && i < acl_op_operand_count(entry->op); i++)
        if (entry->op->operands[i].flags & ACL_KEYED)
            keys[ACL_NODE_KEY_COUNT + own++] = entry->op->operands[i].name;
    for (size_t i = 0; entry->op == &acl_op_custom && acl_yaml_custom_keys[i]; i++)
        keys[ACL_NODE_KEY_COUNT + own++] = acl_yaml_custom_keys[i];
    keys[ACL_NODE_KEY_COUNT + own] = NULL;
    bool ok = acl_yaml_fields(reader, entry->mapping, keys, entry->fields);

    /* A guess is good enough to keep a name defined, but not to act on. */
    for (size_t i = ACL_KEY_NAME + 1; !ok && keys[i]; i++)
        if (entry->fields[i].guessed)
            entry->fields[i].value = acl_yaml_lost(reader);
    return ok;
}

/* With no table to hold the other keys against, only the common ones are looked at. */
static void find_common_keys(acl_yaml_reader *reader, acl_yaml_entry *entry)
{
    for (size_t i = 0; i < ACL_NODE_KEY_COUNT; i++)
        entry->fields[i] = acl_yaml_find(reader, entry->mapping, acl_yaml_node_keys[i]);
}

static void report_missing_op(acl_yaml_reader *reader, acl_yaml_ref node)
{
    static const char *const op_key[] = {"op", NULL};
    if (acl_yaml_is(node, ACL_YAML_TEXT) && find_operator(reader, node.item->text)) {
        acl_yaml_error(reader, node, "a node is a mapping; write {op: %s}", node.item->text);
        return;
    }
    if (!acl_yaml_is(node, ACL_YAML_MAPPING)) {
        acl_yaml_mismatch(reader, node, "nodes", "mappings such as {op: relu}");
        return;
    }
    acl_phrase hint = {""};
    for (size_t i = 0; i < node.item->count && !*hint.text && !node.item->reported; i += 2) {
        const char *key = node.item->children[i].text;
        if (strncmp(key, "op:", 3) == 0)
            hint = acl_phrase_of("; '%.80s' needs a space after the colon", key);
        else if (find_operator(reader, key))
            hint = acl_phrase_of("; write 'op: %s', with its attributes beside it", key);
        else if (strcmp(key, "in") != 0 && acl_yaml_closest(reader, key, op_key) == 0)
            hint = acl_phrase_of("; did you mean 'op' for '%.80s'?", key);
    }
    acl_yaml_error(reader, node, "'op' is missing%s", hint.text);
}

static bool read_conditions(acl_yaml_reader *reader, acl_yaml_entry *entry)
{
    bool ok = true;
    for (int key = ACL_KEY_WHEN; key <= ACL_KEY_UNLESS; key++) {
        const acl_yaml_field *field = &entry->fields[key];
        bool holds = false; /* as `~` does not */
        if (acl_yaml_given(field))
            ok &= acl_yaml_flag(reader, field->value, acl_yaml_node_keys[key], &holds);
        if (field->key.item && holds == (key == ACL_KEY_UNLESS))
            entry->skipped = true;
    }
    return ok;
}

static bool read_repeat(acl_yaml_reader *reader, acl_yaml_entry *entry)
{
    const acl_yaml_field *repeat = &entry->fields[ACL_KEY_REPEAT];
    const acl_yaml_field *first = &entry->fields[ACL_KEY_FIRST];
    entry->repeats = acl_yaml_given(repeat);
    if (!entry->repeats)
        return !acl_yaml_given(first) ||
               (!first->guessed &&
                acl_yaml_error(reader, first->key, "'first' needs a 'repeat' beside it"));
    bool ok = acl_yaml_int_within(reader, repeat->value, "repeat", 0, ACL_MAX_NODES, &entry->count);
    if (acl_yaml_given(first))
        ok &= acl_yaml_int_within(reader, first->value, "first", 0, INT32_MAX, &entry->first);
    if (acl_yaml_length(entry->fields[ACL_KEY_NAME].value) > 1)
        return acl_yaml_error(reader, repeat->key, "'repeat' chains one result, so give one name");
    return ok;
}

acl_yaml_entry acl_yaml_read_entry(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                   size_t index, acl_yaml_field fields[ACL_YAML_MAX_FIELDS])
{
    reader->subject = (acl_subject){0};
    acl_yaml_entry entry = {
        .mapping = acl_yaml_child(reader, (acl_yaml_ref){scope->nodes, scope}, index),
        .count = 1,
        .fields = fields,
    };
    acl_yaml_ref name = acl_yaml_find(reader, entry.mapping, "name").value;
    if (acl_yaml_length(name) > 0)
        name = acl_yaml_element(reader, name, 0);
    if (acl_yaml_is(name, ACL_YAML_TEXT) && *name.item->text)
        reader->subject = (acl_subject){"node", name.item->text};

    /* An operator that is a parameter may be `~` where the node is skipped. */
    acl_yaml_field op = acl_yaml_find(reader, entry.mapping, "op");
    if (!op.key.item)
        report_missing_op(reader, entry.mapping);
    else if (acl_yaml_given(&op))
        find_callee(reader, scope, &op, &entry);

    if (entry.op || entry.block) {
        reader->subject.kind = entry.op ? entry.op->name : entry.block->name;
        entry.broken = !sort_keys(reader, &entry);
    } else {
        entry.broken = true;
        find_common_keys(reader, &entry);
    }
    entry.undecided = !read_conditions(reader, &entry);
    entry.undecided |= !read_repeat(reader, &entry);
    if (op.key.item && !acl_yaml_given(&op) && !entry.skipped && !entry.undecided)
        acl_yaml_mismatch(reader, op.value, "op", "the name of an operator or a block");
    return entry;
}

void acl_yaml_enter_block(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                          const acl_yaml_entry *entry, acl_yaml_scope *inner,
                          acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS])
{
    const acl_yaml_block *block = entry->block;
    const acl_yaml_field *op = &entry->fields[ACL_KEY_OP];
    *inner = (acl_yaml_scope){
        .outer = scope,
        .block = block,
        .depth = scope->depth + 1,
        .nodes = block->nodes,
        .arguments = arguments,
        .branch = scope->branch,
        .site = op->value,
        .by_parameter = came_by_parameter(op),
        .broken = entry->broken || scope->broken,
    };
    memset(arguments, 0, block->parameter_count * sizeof *arguments);

    acl_phrase missing;
    missing.text[0] = '\0';
    for (size_t i = 0; i < block->parameter_count; i++) {
        const acl_yaml_field *field = &entry->fields[ACL_NODE_KEY_COUNT + i];
        if (field->key.item) {
            arguments[i] = field->value;
        } else if (block->defaults[i]) {
            arguments[i] = acl_yaml_resolve(reader, (acl_yaml_ref){block->defaults[i], inner});
        } else {
            arguments[i] = acl_yaml_lost(reader);
            inner->broken = true;
            if (!reader->quiet && !op->key.item->reported)
                acl_phrase_append(&missing, "%s'%s'", *missing.text ? ", " : "",
                                  block->parameters[i]);
        }
    }
    /* An unknown key may well be the one that is missing. */
    if (*missing.text && !entry->broken)
        acl_yaml_error(reader, op->key, "the block needs a value for %s", missing.text);
}

static const acl_yaml_block *find_branch(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                         const acl_yaml_field *field, const char *key, bool is_body)
{
    acl_yaml_ref ref = field->value;
    if (!acl_yaml_is(ref, ACL_YAML_TEXT)) {
        acl_yaml_mismatch(reader, ref, key, "the name of a block");
        return NULL;
    }
    const char *name = ref.item->text;
    acl_yaml_block *block = acl_map_get(&reader->blocks, name);
    if (!block) {
        acl_speller speller = {name};
        if (!ref.item->reported && acl_yaml_may_suggest(reader, reader->block_list.count))
            for (size_t i = 0; i < reader->block_list.count; i++)
                acl_speller_offer(&speller, reader->block_list.items[i]->name);
        acl_yaml_error(reader, ref, "'%s' takes the name of a block, and there is no '%.80s'%s",
                       key, name, acl_speller_hint(&speller).text);
        return NULL;
    }
    block->mentioned = true;
    if (!came_by_parameter(field) && is_inside(scope, block))
        acl_yaml_error(reader, ref, "block '%s' uses itself", name);
    else if (!is_body && block->named_inputs && block->input_count > 0)
        acl_yaml_error(reader, ref,
                       "block '%s' has 'inputs', but a branch is given none; it reads the values "
                       "around it by their names",
                       name);
    else if (!block->broken)
        return block;
    return NULL;
}

bool acl_yaml_enter_branch(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                           const acl_yaml_entry *entry, size_t index, acl_yaml_scope *inner,
                           acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS])
{
    const acl_attribute *attribute = &entry->op->attributes[index];
    const acl_yaml_field *field = &entry->fields[ACL_NODE_KEY_COUNT + index];
    if (attribute->kind != ACL_BRANCH || !acl_yaml_given(field))
        return false;
    const acl_yaml_block *block =
        find_branch(reader, scope, field, attribute->name, entry->op == &acl_op_loop);
    if (!block)
        return false;

    /* It is a use of the block with no arguments. */
    acl_yaml_field fields[ACL_YAML_MAX_FIELDS] = {[ACL_KEY_OP] = *field};
    acl_yaml_entry use = {.block = block, .broken = entry->broken, .fields = fields};
    acl_yaml_enter_block(reader, scope, &use, inner, arguments);
    inner->is_branch = true;
    return true;
}

/* ---- Limits on expansion --------------------------------------------------------------------- */

/* What aliases, blocks and repeats would expand to is held against the limits before anything is
 * built. Work is counted in items. The body of a repeat is walked once, and counts many times. */

/* What a node costs beyond its items, and how many bytes of text cost as much as an item. */
#define ENTRY_WORK 4
#define BYTES_PER_ITEM 16
/* What it costs to walk a node of a block here, which a repeat does only once. */
#define WALK_WORK 32

typedef enum excess { NONE, WORK, NESTING, NODES, BLOCK_DEPTH } excess;

typedef struct tally {
    acl_yaml_reader *reader;
    int64_t work, nodes;
} tally;

/* `times` is at most ACL_YAML_MAX_WORK * ACL_MAX_NODES, so the product is taken with care. */
static excess spend(tally *t, int64_t work, int64_t times)
{
    if (times > ACL_YAML_MAX_WORK)
        return WORK;
    t->work += work * times;
    return t->work > ACL_YAML_MAX_WORK ? WORK : NONE;
}

static excess weigh(tally *t, acl_yaml_ref ref, int64_t times, int depth)
{
    const acl_yaml_item *item = ref.item;
    if (item->kind != ACL_YAML_LIST && item->kind != ACL_YAML_MAPPING)
        return spend(t, 1 + item->count / BYTES_PER_ITEM, times);
    if (depth == ACL_YAML_MAX_NESTING)
        return NESTING;
    excess found = spend(t, 1, times);
    for (size_t i = 0; !found && i < item->count; i++)
        found = weigh(t, acl_yaml_child(t->reader, ref, i), times, depth + 1);
    return found;
}

static excess weigh_entry(tally *t, const acl_yaml_scope *scope, size_t index, int64_t times);

static excess weigh_body(tally *t, const acl_yaml_scope *inner, int64_t times)
{
    const acl_yaml_block *block = inner->block;
    if (inner->depth > ACL_YAML_MAX_BLOCK_DEPTH)
        return BLOCK_DEPTH;
    excess found = spend(t, (int64_t)block->parameter_count, times);
    if (!found)
        found = spend(t, WALK_WORK * (int64_t)inner->nodes->count, 1);
    if (!found && block->constants)
        found = weigh(t, (acl_yaml_ref){block->constants, inner}, times, 0);
    if (!found && block->state)
        found = weigh(t, (acl_yaml_ref){block->state, inner}, times, 0);
    if (!found && block->outputs)
        found =
            weigh(t, acl_yaml_resolve(t->reader, (acl_yaml_ref){block->outputs, inner}), times, 0);
    for (size_t i = 0; !found && i < inner->nodes->count; i++)
        found = weigh_entry(t, inner, i, times);
    return found;
}

static excess weigh_entry(tally *t, const acl_yaml_scope *scope, size_t index, int64_t times)
{
    acl_yaml_field fields[ACL_YAML_MAX_FIELDS];
    acl_yaml_entry entry = acl_yaml_read_entry(t->reader, scope, index, fields);
    bool is_there = !entry.undecided && !entry.skipped && entry.count > 0;
    if (is_there)
        times *= entry.count;
    if (is_there && !entry.block && (t->nodes += times) > ACL_MAX_NODES)
        return NODES;
    excess found = spend(t, ENTRY_WORK, times);
    if (!found)
        found = weigh(t, entry.mapping, times, 0);
    if (found || !is_there)
        return found;

    acl_yaml_scope inner;
    acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS];
    if (entry.block) {
        acl_yaml_enter_block(t->reader, scope, &entry, &inner, arguments);
        return weigh_body(t, &inner, times);
    }
    for (size_t i = 0; !found && entry.op && i < acl_op_attribute_count(entry.op); i++)
        if (acl_yaml_enter_branch(t->reader, scope, &entry, i, &inner, arguments))
            found = weigh_body(t, &inner, times);
    return found;
}

static bool refuse(acl_yaml_reader *reader, acl_yaml_item *item, excess found)
{
    static const struct {
        const char *what;
        int limit;
        const char *unit;
    } limits[] = {
        [WORK] = {"aliases, blocks and repeats expand", ACL_YAML_MAX_WORK, "keys and values"},
        [NESTING] = {"aliases and parameters nest", ACL_YAML_MAX_NESTING, "levels"},
        [NODES] = {"the graph grows", ACL_MAX_NODES, "nodes"},
        [BLOCK_DEPTH] = {"blocks nest", ACL_YAML_MAX_BLOCK_DEPTH, "levels"},
    };
    return acl_report_error(reader->report, acl_yaml_item_where(reader->graph->source, item),
                            "%s past the limit of %d %s here", limits[found].what,
                            limits[found].limit, limits[found].unit);
}

bool acl_yaml_document_fits(acl_yaml_reader *reader, acl_yaml_ref root)
{
    tally t = {reader};
    for (size_t i = 0; i < root.item->count; i++) {
        excess found = weigh(&t, acl_yaml_child(reader, root, i), 1, 1);
        if (found)
            return refuse(reader, &root.item->children[i - i % 2], found);
    }
    return true;
}

bool acl_yaml_nodes_fit(acl_yaml_reader *reader, const acl_yaml_scope *top)
{
    tally t = {reader};
    excess found = NONE;
    size_t next = 0;
    reader->quiet = true;
    while (!found && next < top->nodes->count)
        found = weigh_entry(&t, top, next++, 1);
    reader->quiet = false;
    return !found || refuse(reader, &top->nodes->children[next - 1], found);
}
