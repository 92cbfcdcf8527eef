/* The names of values. All live in one table, under their full dotted paths. */

#include <inttypes.h>
#include <string.h>

#include "formats/yaml/reader.h"

/* How far back a misspelt name is looked for. */
#define MAX_CANDIDATES 20000

const char *acl_yaml_path(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                          int64_t index)
{
    const char *text = name.item->text;
    size_t prefix = strlen(scope->prefix);
    size_t size = prefix + name.item->count;
    if (size <= ACL_YAML_MAX_NAME && index < 0) {
        char *path = acl_allocate(reader->graph->arena, size + 1, 1);
        memcpy(mempcpy(path, scope->prefix, prefix), text, name.item->count);
        return path;
    }
    if (size <= ACL_YAML_MAX_NAME)
        return acl_format(reader->graph->arena, "%s%s.%" PRId64, scope->prefix, text, index);
    reader->names_unsure = true;
    acl_yaml_error(reader, name, "the name '%.20s%.20s...' is past the limit of %d bytes",
                   scope->prefix, text, ACL_YAML_MAX_NAME);
    return NULL;
}

void acl_yaml_name_after_use(acl_yaml_reader *reader, acl_yaml_ref name, int64_t index,
                             acl_node *node)
{
    if (!acl_yaml_is_name_of_use(name))
        return;
    const char *prefix = name.scope->prefix;
    if (index >= 0) {
        node->name = acl_format(reader->graph->arena, "%s%" PRId64, prefix, index);
    } else if (*prefix) {
        node->name = acl_copy_string(reader->graph->arena, prefix, strlen(prefix) - 1);
    } else {
        acl_yaml_error(reader, name, "'$name' is the name of the block's use, and that has none");
        node->broken = true;
    }
}

void acl_yaml_name_later(acl_yaml_reader *reader, const char *prefix, const char *stem,
                         acl_value *value)
{
    ACL_PUSH(reader->scratch, reader->nameless, (acl_yaml_nameless){value, prefix, stem});
}

acl_value *acl_yaml_broken(acl_yaml_reader *reader)
{
    acl_value *value = acl_graph_add_broken(reader->graph, "");
    acl_yaml_name_later(reader, "", "unknown", value);
    return value;
}

static const acl_use *block_input(const acl_yaml_scope *scope, const char *name)
{
    const size_t *index = scope->inputs ? acl_map_get(&scope->block->input_indices, name) : NULL;
    return index ? &scope->inputs[*index] : NULL;
}

bool acl_yaml_is_free(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                      const char *path, acl_yaml_binding binding)
{
    if (block_input(scope, path + strlen(scope->prefix)))
        return acl_yaml_error(reader, name, "'%s' is the block's input; choose another name",
                              name.item->text);
    acl_yaml_name *old = acl_map_get(&reader->names, path);
    if (!old || old->binding == ACL_YAML_PLACEHOLDER ||
        (old->binding == binding && binding != ACL_YAML_UNIQUE))
        return true;
    if (!old->value->broken)
        old->value = acl_yaml_broken(reader);

    /* If the other came before this use of a block, the use is at fault, and not the block. */
    const acl_yaml_scope *culprit = NULL;
    for (; scope->block && old->index < scope->first_name; scope = scope->outer)
        culprit = scope;
    if (!culprit)
        return acl_yaml_error(reader, name, "the name '%s' is already defined, on line %d", path,
                              old->line);
    acl_subject subject = reader->subject;
    reader->subject = (acl_subject){0};
    acl_yaml_error(reader, culprit->site,
                   "block '%s' defines '%s', which is already defined on line %d; give this use "
                   "a name of its own",
                   culprit->block->name, path, old->line);
    reader->subject = subject;
    return false;
}

bool acl_yaml_define(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                     const char *path, acl_yaml_binding binding, acl_value *value)
{
    if (!path)
        return false;
    if (binding == ACL_YAML_PLACEHOLDER ? acl_map_get(&reader->names, path) != NULL
                                        : !acl_yaml_is_free(reader, scope, name, path, binding))
        return false;
    acl_yaml_name *entry = ACL_NEW(reader->scratch, acl_yaml_name);
    *entry = (acl_yaml_name){path, value, binding, name.item->line, reader->name_list.count};
    acl_map_put(reader->scratch, &reader->names, path, entry);
    ACL_PUSH(reader->scratch, reader->name_list, entry);
    return true;
}

void acl_yaml_name_value(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                         int64_t index, acl_value *value)
{
    const char *path = acl_yaml_path(reader, scope, name, index);
    if (acl_yaml_define(reader, scope, name, path, ACL_YAML_UNIQUE, value)) {
        value->name = path;
        return;
    }
    acl_yaml_name_later(reader, "", "unknown", value);
    *(value->producer ? &value->producer->broken : &value->broken) = true;
}

void acl_yaml_name_the_rest(acl_yaml_reader *reader)
{
    /* Outputs may have names of their own, which should not turn up on other values. */
    acl_graph *graph = reader->graph;
    acl_map outputs = {0};
    for (size_t i = 0; i < graph->outputs.count; i++)
        acl_map_put(reader->scratch, &outputs, graph->outputs.items[i].name, graph);

    /* A made name is a stem, "_" and a count, so those of different stems differ. */
    acl_map counts = {0};
    for (size_t i = 0; i < reader->nameless.count; i++) {
        const acl_yaml_nameless *nameless = &reader->nameless.items[i];
        const char *stem = *nameless->prefix ? acl_format(reader->scratch, "%s%s", nameless->prefix,
                                                          nameless->stem)
                                             : nameless->stem;
        size_t *count = acl_map_counter(reader->scratch, &counts, stem);
        const char *name;
        do
            name = acl_format(graph->arena, "%s_%zu", stem, ++*count);
        while (acl_map_get(&reader->names, name) || acl_map_get(&outputs, name));

        nameless->value->name = name;
        acl_node *node = nameless->value->producer;
        if (node && !*node->name)
            node->name = name;
    }
}

void acl_yaml_list_aliases(acl_yaml_reader *reader)
{
    acl_graph *graph = reader->graph;
    for (size_t i = 0; i < reader->name_list.count; i++) {
        const acl_yaml_name *entry = reader->name_list.items[i];
        if (entry->path != entry->value->name && entry == acl_map_get(&reader->names, entry->path))
            ACL_PUSH(graph->arena, graph->aliases, (acl_alias){entry->path, entry->value});
    }
}

/* Looks in the scope, then outward. The value is NULL if there is none. */
static acl_use look_up(acl_yaml_reader *reader, const acl_yaml_scope *scope, const char *name)
{
    char path[ACL_YAML_MAX_NAME + 32]; /* with room for the index of a repeat */
    size_t size = strlen(name) + 1;
    for (; scope; scope = scope->outer) {
        const acl_use *input = block_input(scope, name);
        if (input)
            return *input;
        size_t prefix = strlen(scope->prefix);
        if (prefix + size > sizeof path)
            continue;
        memcpy(mempcpy(path, scope->prefix, prefix), name, size);
        const acl_yaml_name *entry = acl_map_get(&reader->names, path);
        if (entry && !entry->sealed)
            return (acl_use){entry->value};
    }
    return (acl_use){0};
}

/* Whether the name leads into something, such as "layer1" of "layer1.0.conv", that an error kept
 * from being expanded. */
static bool is_hidden_by_error(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                               const char *name)
{
    char head[ACL_YAML_MAX_NAME];
    for (size_t i = 0; name[i] && i < sizeof head; i++) {
        head[i] = '\0';
        const acl_value *value = name[i] == '.' ? look_up(reader, scope, head).value : NULL;
        if (value && (value->broken || (value->producer && !value->producer->op)))
            return true;
        head[i] = name[i];
    }
    return false;
}

/* The line of a node that has the name and is not read yet, or 0. */
static int line_of_definition(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              const char *name)
{
    for (; scope; scope = scope->outer) {
        size_t count = scope->nodes ? scope->nodes->count : 0;
        if (!acl_yaml_may_suggest(reader, count / 4))
            break;
        for (size_t i = 0; i < count; i++) {
            acl_yaml_ref node = {&scope->nodes->children[i], scope};
            acl_yaml_ref names = acl_yaml_find(reader, node, "name").value;
            for (size_t j = 0; names.item && j < acl_yaml_length(names); j++) {
                acl_yaml_ref other = acl_yaml_element(reader, names, j);
                if (acl_yaml_is(other, ACL_YAML_TEXT) && strcmp(other.item->text, name) == 0)
                    return node.item->line;
            }
        }
    }
    return 0;
}

static acl_phrase suggest_name(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                               const char *name)
{
    acl_speller speller = {name};
    size_t count = reader->name_list.count;
    size_t candidates = ACL_MIN(count, MAX_CANDIDATES);
    for (; scope && acl_yaml_may_suggest(reader, candidates); scope = scope->outer) {
        for (size_t i = 0; scope->inputs && i < scope->block->input_count; i++)
            acl_speller_offer(&speller, scope->block->inputs[i]);
        size_t prefix = strlen(scope->prefix);
        for (size_t i = 1; i <= candidates; i++) {
            const char *path = reader->name_list.items[count - i]->path;
            if (strncmp(path, scope->prefix, prefix) == 0)
                acl_speller_offer(&speller, path + prefix);
        }
    }
    return acl_speller_hint(&speller);
}

static void report_unknown(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref ref,
                           const char *key)
{
    const char *name = ref.item->text;
    int line = line_of_definition(reader, scope, name);
    double number;
    bool flag;
    if (acl_map_get(&reader->names, name))
        acl_yaml_error(reader, ref,
                       "'%.80s' is inside a branch or a loop, which may not run; add it to the "
                       "'outputs' of both branches, or of the body",
                       name);
    else if (line)
        acl_yaml_error(reader, ref,
                       "'%.80s' is used before it is defined, on line %d; a node can read only "
                       "what comes before it",
                       name, line);
    else if (strcmp(key, "in") == 0 && acl_parse_float(name, &number))
        acl_yaml_error(reader, ref, "unknown value '%.80s'; for a number, write {value: %.80s}",
                       name, name);
    else if (strcmp(key, "accumulate") == 0 && acl_parse_bool(name, &flag))
        acl_yaml_error(reader, ref,
                       "'accumulate' is not a flag: it names the i32 tensor that the product is "
                       "added to; %s",
                       flag ? "declare that as an input, and write 'accumulate: NAME'"
                            : "to add to none, remove the key");
    else if (strchr(name, ','))
        acl_yaml_error(reader, ref, "unknown value '%.80s'; several names go in square brackets",
                       name);
    else
        acl_yaml_error(reader, ref, "unknown value '%.80s'%s", name,
                       suggest_name(reader, scope, name).text);
}

acl_use acl_yaml_use(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref name,
                     const char *key)
{
    acl_use use = {0};
    const char *text;
    if (acl_yaml_text(reader, name, key, &text)) {
        use = look_up(reader, scope, text);
        if (!use.value && !name.item->reported && !reader->names_unsure &&
            !is_hidden_by_error(reader, scope, text))
            report_unknown(reader, scope, name, key);
    }
    if (!use.value)
        use.value = acl_yaml_broken(reader);
    use.where = acl_yaml_where(reader, name);
    return use;
}

void acl_yaml_read_aliases(acl_yaml_reader *reader, const acl_yaml_field *field, acl_map *taken,
                           acl_texts *aliases)
{
    for (size_t i = 0; acl_yaml_given(field) && i < acl_yaml_length(field->value); i++) {
        const acl_yaml_ref element = acl_yaml_element(reader, field->value, i);
        const char *alias;
        if (!acl_yaml_text(reader, element, "aliases", &alias))
            continue;
        if ((*acl_map_counter(reader->scratch, taken, alias))++ > 0)
            acl_yaml_error(reader, element, "the alias '%.80s' is given twice; keep one", alias);
        else
            ACL_PUSH(reader->graph->arena, *aliases, acl_yaml_keep(reader, alias));
    }
}
