/* Builds the nodes of a `nodes` list, expanding blocks, repeats and branches. */

#include <inttypes.h>

#include "formats/yaml/entry.h"

/* ---- Attributes, typed by the operator's table ----------------------------------------------- */

static bool read_ints(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                      acl_setting *setting)
{
    acl_arena *arena = reader->graph->arena;
    bool takes_list = attribute->kind != ACL_INT;
    size_t count = takes_list ? acl_yaml_length(ref) : 1;
    int64_t *ints = ACL_NEW_ARRAY(arena, int64_t, count);
    const char **names = NULL;
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = takes_list ? acl_yaml_element(reader, ref, i) : ref;
        const char *name;
        if (!acl_yaml_extent(reader, element, attribute->name, attribute->words, &ints[i], &name))
            return false;
        if (name && !names)
            names = ACL_NEW_ARRAY(arena, const char *, count);
        if (name)
            names[i] = name;
    }
    setting->count = count;
    setting->ints = ints;
    setting->extent_names = names;
    return true;
}

static bool read_floats(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                        acl_setting *setting)
{
    bool takes_list = attribute->kind == ACL_FLOATS;
    setting->count = takes_list ? acl_yaml_length(ref) : 1;
    double *floats = ACL_NEW_ARRAY(reader->graph->arena, double, setting->count);
    setting->floats = floats;
    for (size_t i = 0; i < setting->count; i++)
        if (!acl_yaml_float(reader, takes_list ? acl_yaml_element(reader, ref, i) : ref,
                            attribute->name, &floats[i]))
            return false;
    return true;
}

static bool read_flag(acl_yaml_reader *reader, const acl_attribute *attribute, acl_yaml_ref ref,
                      acl_setting *setting)
{
    static const int64_t flags[] = {0, 1};
    bool flag;
    if (!acl_yaml_flag(reader, ref, attribute->name, &flag))
        return false;
    setting->count = 1;
    setting->ints = &flags[flag];
    return true;
}

static bool read_from(acl_yaml_reader *reader, const acl_yaml_scope *scope, const char *key,
                      acl_yaml_ref ref, acl_setting *setting)
{
    static const char *const keys[] = {"from", NULL};
    acl_yaml_field from;
    if (!acl_yaml_fields(reader, ref, keys, &from))
        return false;
    if (!from.key.item)
        return acl_yaml_error(reader, ref, "'%s' is empty; give a value, or {from: NAME}", key);
    setting->from = acl_yaml_use(reader, scope, from.value, "from").value;
    return !setting->from->broken;
}

static bool read_setting(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                         const acl_attribute *attribute, acl_yaml_ref ref, acl_setting *setting)
{
    if (acl_yaml_is(ref, ACL_YAML_MAPPING))
        return read_from(reader, scope, attribute->name, ref, setting);
    switch (attribute->kind) {
    case ACL_INTS_OR_CHOICE:
        if (acl_yaml_is_word(ref))
            setting->choice = acl_attribute_choice(attribute, ref.item->text);
        return setting->choice != ACL_NO_CHOICE || read_ints(reader, attribute, ref, setting);
    case ACL_INT:
    case ACL_INTS:
        return read_ints(reader, attribute, ref, setting);
    case ACL_FLOAT:
    case ACL_FLOATS:
        return read_floats(reader, attribute, ref, setting);
    case ACL_FLAG:
        return read_flag(reader, attribute, ref, setting);
    default:
        return acl_yaml_choice(reader, ref, attribute->name, attribute->words, &setting->choice);
    }
}

/* From one field for each of the operator's attributes. */
static bool read_settings(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_node *node,
                          const acl_yaml_field *fields)
{
    bool ok = true;
    size_t count = acl_op_attribute_count(node->op);
    for (size_t i = 0; i < count; i++) {
        if (!acl_yaml_given(&fields[i]) || node->op->attributes[i].kind == ACL_BRANCH)
            continue;
        acl_setting setting = {.given = true,
                               .where = acl_yaml_field_where(reader, &fields[i]),
                               .choice = ACL_NO_CHOICE};
        if (read_setting(reader, scope, &node->op->attributes[i], fields[i].value, &setting))
            node->settings[i] = setting;
        else
            ok = false;
    }
    return ok;
}

/* ---- The body of a block, for a use of it or as a branch ------------------------------------- */

static acl_yaml_values read_results(acl_yaml_reader *reader, const acl_yaml_scope *inner)
{
    acl_yaml_ref outputs = acl_yaml_resolve(reader, (acl_yaml_ref){inner->block->outputs, inner});
    acl_yaml_values results = {.count = acl_yaml_length(outputs)};
    results.items = ACL_NEW_ARRAY(reader->scratch, acl_value *, results.count);
    reader->subject = (acl_subject){"block", inner->block->name};
    for (size_t i = 0; i < results.count; i++)
        results.items[i] =
            acl_yaml_use(reader, inner, acl_yaml_element(reader, outputs, i), "outputs").value;
    return results;
}

/* Reads the constants, state and nodes of a scope that is set up. Its results are the block's
 * `outputs`, or else those of its last node. */
static acl_yaml_values read_body(acl_yaml_reader *reader, acl_yaml_scope *inner)
{
    acl_subject subject = reader->subject;
    if (inner->block->constants)
        acl_yaml_read_constants(reader, (acl_yaml_ref){inner->block->constants, inner});
    const acl_yaml_ref state = {inner->block->state, inner};
    const size_t first_state = state.item ? acl_yaml_read_state(reader, state) : 0;
    acl_yaml_read_nodes(reader, inner);
    if (state.item)
        acl_yaml_read_next(reader, state, first_state);

    acl_yaml_values results = inner->results;
    if (inner->block->outputs)
        results = read_results(reader, inner);
    else if (results.count == 0 && inner->previous)
        results = (acl_yaml_values){
            acl_duplicate(reader->scratch, &inner->previous, 1, sizeof(acl_value *)), 1};
    reader->subject = subject;
    return results;
}

/* A body's `inputs`: the index, and then the carried values, of which its first node reads the
 * first. */
static void read_parameters(acl_yaml_reader *reader, acl_yaml_scope *inner)
{
    const acl_yaml_ref names = {inner->block->named_inputs, inner};
    for (size_t i = 0; names.item && i < inner->block->input_count; i++) {
        const acl_yaml_ref name = {
            acl_yaml_is(names, ACL_YAML_LIST) ? &names.item->children[i] : names.item, inner};
        acl_value *value =
            acl_graph_add_value(reader->graph, ACL_RESULT, "", acl_yaml_where(reader, name));
        acl_yaml_name_value(reader, inner, name, -1, value);
        ACL_PUSH(reader->graph->arena, inner->branch->parameters, value);
        inner->broken |= value->broken;
        if (i == 1)
            inner->previous = value;
    }
}

static const acl_branch *read_branch(acl_yaml_reader *reader, acl_yaml_scope *inner,
                                     acl_location where)
{
    acl_arena *arena = reader->graph->arena;
    acl_branch *branch = ACL_NEW(arena, acl_branch);
    branch->name = inner->block->name;
    inner->branch = branch;
    inner->use = acl_duplicate(arena, &(acl_block_use){branch->name, where}, 1, sizeof *inner->use);
    inner->first_name = reader->name_list.count;
    inner->pin = inner->outer->pin;
    inner->previous = inner->outer->previous;
    read_parameters(reader, inner);

    acl_yaml_values results = read_body(reader, inner);
    for (size_t i = 0; i < results.count; i++)
        ACL_PUSH(arena, branch->results, results.items[i]);
    for (size_t i = inner->first_name; i < reader->name_list.count; i++)
        reader->name_list.items[i]->sealed = true;
    return branch;
}

/* Reads the branches of a node, if it has any. `prefix` is what their names start with. */
static bool read_branches(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                          const acl_yaml_entry *entry, const char *prefix, acl_node *node)
{
    const acl_yaml_field *out = &entry->fields[ACL_KEY_OUT];
    bool ok =
        !acl_yaml_given(out) ||
        acl_yaml_error(reader, out->key, "it has no 'out'; put that on the nodes of its blocks");
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_attribute *attribute = &node->op->attributes[i];
        const acl_yaml_field *field = &entry->fields[ACL_NODE_KEY_COUNT + i];
        acl_yaml_scope inner;
        acl_yaml_ref arguments[ACL_YAML_MAX_PARAMETERS];
        if (!acl_yaml_enter_branch(reader, scope, entry, i, &inner, arguments)) {
            ok &= attribute->kind != ACL_BRANCH || !acl_yaml_given(field);
            continue;
        }
        inner.prefix = acl_format(reader->scratch, "%s%s.", prefix, attribute->name);
        acl_location where = acl_yaml_field_where(reader, field);
        node->settings[i] = (acl_setting){.given = true,
                                          .where = where,
                                          .choice = ACL_NO_CHOICE,
                                          .branch = read_branch(reader, &inner, where)};
        ok &= !inner.broken;
    }
    return ok;
}

/* ---- The names, operands and node of an entry ------------------------------------------------ */

/* An entry of a `nodes` list while it is built. */
typedef struct node_builder {
    acl_yaml_reader *reader;
    acl_yaml_scope *scope;
    acl_yaml_entry entry;
    acl_location where;
    acl_yaml_ref names; /* its item is NULL if there are none */
    size_t result_count;
    acl_use *operands;
    size_t operand_count;
} node_builder;

/* Its item is NULL if that result has no name. */
static acl_yaml_ref result_name(const node_builder *b, size_t result)
{
    acl_yaml_ref name = acl_yaml_element(b->reader, b->names, result);
    return acl_yaml_is(name, ACL_YAML_TEXT) && *name.item->text ? name : (acl_yaml_ref){0};
}

/* The result that stands for the node: the first that has a name. */
static size_t main_result(const node_builder *b)
{
    for (size_t i = 0; i < b->result_count; i++)
        if (result_name(b, i).item)
            return i;
    return 0;
}

static void read_result_names(node_builder *b)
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

/* What the next entry reads if it has no `in`. */
static void set_previous(acl_yaml_scope *scope, acl_value *value, acl_yaml_values results)
{
    scope->previous = value;
    scope->results = results;
    scope->passed = NULL;
}

static acl_use read_operand(node_builder *b, acl_yaml_ref ref, const char *key)
{
    if (acl_yaml_is(ref, ACL_YAML_MAPPING))
        return acl_yaml_read_literal(b->reader, b->scope, ref);
    if (acl_yaml_is(ref, ACL_YAML_NULL) && *ref.item->text && !b->entry.block)
        return (acl_use){.where = acl_yaml_where(b->reader, ref)};
    if (acl_yaml_is(ref, ACL_YAML_LIST))
        acl_yaml_mismatch(b->reader, ref, key, "names, or literals such as {value: [1, 2]}");
    return acl_yaml_use(b->reader, b->scope, ref, key);
}

/* Those of `in`, or else the previous value. */
static void read_operands(node_builder *b)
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
static bool read_keyed_operands(node_builder *b, acl_node *node)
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

/* Its own `backend`, or that of a block around it; or NULL. */
static const acl_yaml_field *pin_of(const node_builder *b)
{
    const acl_yaml_field *own = &b->entry.fields[ACL_KEY_BACKEND];
    return acl_yaml_given(own) ? own : b->scope->pin;
}

static bool read_node_keys(const node_builder *b, acl_node *node)
{
    acl_yaml_reader *reader = b->reader;
    const acl_yaml_field *fields = b->entry.fields;
    bool ok = read_settings(reader, b->scope, node, fields + ACL_NODE_KEY_COUNT);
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

/* The prefix of the names in a use of a block, or NULL if its own name cannot be had. Here and
 * below, `index` is the place in a repeat, or -1. */
static const char *block_prefix(const node_builder *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    acl_yaml_ref name = result_name(b, main_result(b));
    if (!name.item && index < 0)
        return b->scope->prefix;
    if (!name.item)
        return acl_format(reader->scratch, "%s%" PRId64 ".", b->scope->prefix, index);
    const char *path = acl_yaml_path(reader, b->scope, name, index);
    if (!path || !acl_yaml_is_free(reader, b->scope, name, path, ACL_YAML_UNIQUE))
        return NULL;
    return acl_format(reader->scratch, "%s.", path);
}

static bool add_branches(const node_builder *b, int64_t index, acl_node *node)
{
    bool has_branches = false;
    for (size_t i = 0, count = acl_op_attribute_count(node->op); i < count; i++)
        has_branches |= node->op->attributes[i].kind == ACL_BRANCH;
    if (!has_branches)
        return true;
    const char *prefix = block_prefix(b, index);
    acl_yaml_scope around = *b->scope;
    around.pin = pin_of(b);
    return prefix && read_branches(b->reader, &around, &b->entry, prefix, node);
}

static void add_node(node_builder *b, int64_t index)
{
    acl_yaml_reader *reader = b->reader;
    acl_graph *graph = reader->graph;
    acl_node *node = acl_node_create(graph, b->entry.op, "", b->where);
    node->broken = b->entry.broken || b->scope->broken;
    for (size_t i = 0; i < b->operand_count; i++)
        ACL_PUSH(graph->arena, node->inputs, b->operands[i]);
    if (node->op == &acl_op_custom && !acl_yaml_read_custom(reader, b->scope, &b->entry, node))
        node->broken = true;
    if (node->op && !read_keyed_operands(b, node))
        node->broken = true;
    if (node->op && !read_node_keys(b, node))
        node->broken = true;
    if (node->op && !add_branches(b, index, node))
        node->broken = true;

    for (size_t i = 0; i < b->result_count; i++) {
        acl_value *result = acl_node_add_result(graph, node, "");
        acl_yaml_ref name = result_name(b, i);
        if (name.item)
            acl_yaml_name_value(reader, b->scope, name, index, result);
        else
            acl_yaml_name_later(reader, b->scope->prefix,
                                b->entry.op ? b->entry.op->name : "unknown", result);
    }
    acl_value *result = node->outputs.items[main_result(b)];
    node->name = result->name;
    acl_yaml_name_after_use(reader, result_name(b, main_result(b)), index, node);
    if (b->scope->branch)
        ACL_PUSH(graph->arena, b->scope->branch->nodes, node);
    else
        acl_graph_append(graph, node);
    set_previous(b->scope, result, (acl_yaml_values){node->outputs.items, node->outputs.count});
}

/* ---- Blocks, repeats and conditions ---------------------------------------------------------- */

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

static void define_alias(const node_builder *b, size_t result, int64_t index,
                         acl_yaml_binding binding, acl_value *value)
{
    acl_yaml_ref name = result_name(b, result);
    if (name.item && value)
        acl_yaml_define(b->reader, b->scope, name, acl_yaml_path(b->reader, b->scope, name, index),
                        binding, value);
}

/* What only a use of a block can get wrong. It leaves as many operands as the block has inputs. */
static void check_block_use(node_builder *b)
{
    acl_yaml_reader *reader = b->reader;
    acl_yaml_entry *entry = &b->entry;
    const acl_yaml_field *out = &entry->fields[ACL_KEY_OUT];
    if (out->key.item) {
        acl_yaml_error(reader, out->key, "a block has no 'out'; put it on the block's last node");
        entry->broken = true;
    }

    const acl_yaml_ref name = result_name(b, main_result(b));
    if (acl_yaml_is_name_of_use(name)) {
        acl_yaml_error(
            reader, name,
            "'$name' is for an operator; leave it out, and the inner block adds no prefix");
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
static void expand_block(node_builder *b, acl_yaml_scope *inner, int64_t index)
{
    acl_yaml_values results = read_body(b->reader, inner);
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
        define_alias(b, i, index, ACL_YAML_UNIQUE, value);
        if (i == chosen)
            set_previous(b->scope, value, ok ? results : (acl_yaml_values){0});
    }
}

static void add_block(node_builder *b, int64_t index)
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
static void skip(node_builder *b)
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
        define_alias(b, i, -1, ACL_YAML_PLACEHOLDER, scope->passed);
}

/* After a mistake that leaves open what the entry expands to. */
static void give_up(node_builder *b)
{
    acl_value *broken = acl_yaml_broken(b->reader);
    for (size_t i = 0; i < b->result_count; i++)
        define_alias(b, i, -1, ACL_YAML_PLACEHOLDER, broken);
    set_previous(b->scope, broken, (acl_yaml_values){0});
}

static void add_repeats(node_builder *b, void (*add)(node_builder *b, int64_t index))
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
static bool may_hide_names(const node_builder *b)
{
    acl_yaml_ref op = b->entry.fields[ACL_KEY_OP].value;
    return !result_name(b, 0).item && acl_yaml_is(op, ACL_YAML_TEXT) && !b->entry.op &&
           acl_map_get(&b->reader->blocks, op.item->text);
}

static void build(node_builder *b)
{
    const acl_yaml_entry *entry = &b->entry;
    read_result_names(b);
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
    void (*add)(node_builder *, int64_t) = entry->block ? add_block : add_node;
    if (entry->repeats)
        add_repeats(b, add);
    else
        add(b, -1);
}

void acl_yaml_read_nodes(acl_yaml_reader *reader, acl_yaml_scope *scope)
{
    for (size_t i = 0; i < scope->nodes->count; i++) {
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        acl_yaml_field fields[ACL_YAML_MAX_FIELDS];
        node_builder b = {reader, scope, acl_yaml_read_entry(reader, scope, i, fields)};
        b.where = locate(reader, &b.entry);
        build(&b);
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
    }
}
