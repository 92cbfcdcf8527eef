/* Short unique names and terse nodes, for the readers of other engines' formats. */

#include "formats/import.h"

#include <string.h>

enum { LONGEST_NAME = 56 };

bool acl_names_reserve(acl_arena *arena, acl_names *names, const char *name)
{
    if (acl_map_get(&names->taken, name))
        return false;
    *acl_map_counter(arena, &names->taken, name) = 1; /* the last suffix that it was given */
    return true;
}

const char *acl_names_take(acl_arena *arena, acl_names *names, const char *wish)
{
    size_t *last_suffix = acl_map_get(&names->taken, wish);
    const char *name = wish;
    while (!acl_names_reserve(arena, names, name))
        name = acl_format(arena, "%s_%zu", wish, ++*last_suffix);
    return name;
}

ptrdiff_t acl_name_match(const char *pattern, const char *name, const char **start)
{
    const size_t head = strcspn(pattern, "*"), length = strlen(name);
    *start = name + ACL_MIN(head, length);
    if (!pattern[head])
        return strcmp(pattern, name) == 0 ? 0 : -1;
    const size_t tail = strlen(pattern + head + 1);
    if (length < head + tail || strncmp(pattern, name, head) != 0 ||
        strcmp(pattern + head + 1, name + length - tail) != 0)
        return -1;
    return (ptrdiff_t)(length - head - tail);
}

bool acl_cut_keeps(const acl_cut *cut, const char *name)
{
    const char *start;
    for (size_t i = 0; i < cut->count; i++)
        if (strcmp(cut->names[i], name) == 0)
            return true;
    for (size_t i = 0; i < cut->pattern_count; i++)
        if (acl_name_match(cut->patterns[i], name, &start) >= 0)
            return true;
    return false;
}

const acl_custom_op *acl_import_registered(const acl_import_request *request, const char *name)
{
    for (size_t i = 0; i < request->custom_op_count; i++)
        if (strcmp(request->custom_ops[i].name, name) == 0)
            return &request->custom_ops[i];
    return NULL;
}

bool acl_import_choose_signature(acl_graph *graph, const acl_import_request *request,
                                 const char *const *names, size_t count, size_t usual,
                                 size_t *chosen, acl_report *report)
{
    enum { MOST_NAMED = 32 };
    acl_arena *arena = graph->arena;
    const char *wanted = request->signature, *known = count ? "" : "none";
    *chosen = wanted ? SIZE_MAX : usual;
    for (size_t i = count; wanted && i-- > 0;)
        *chosen = strcmp(names[i], wanted) == 0 ? i : *chosen;
    if (*chosen < count)
        ACL_PUSH(arena, graph->signatures, acl_format(arena, "%s", names[*chosen]));
    for (size_t i = 0; i < count; i++)
        if (i != *chosen)
            ACL_PUSH(arena, graph->signatures, acl_format(arena, "%s", names[i]));
    if (!wanted || *chosen < count)
        return true;
    for (size_t i = 0; i < count && i <= MOST_NAMED; i++)
        known = i < MOST_NAMED ? acl_format(arena, "%s%s'%.80s'", known, i ? ", " : "", names[i])
                               : acl_format(arena, "%s and %zu more", known, count - i);
    return acl_report_failure(report, ACL_BAD_ARGUMENT, (acl_location){.source = graph->source},
                              "there is no signature '%.200s'; the model has %s", wanted, known);
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool acl_name_is_plain(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!is_letter(*c) && !is_digit(*c) && *c != '_' && *c != '.')
            return false;
    return is_letter(name[0]) && strlen(name) <= LONGEST_NAME;
}

const char *acl_name_identifier(acl_arena *arena, const char *text)
{
    char *name = acl_allocate(arena, strlen(text) + 2, 1);
    size_t length = 0;
    bool has_letter = false;
    if (is_digit(*text))
        name[length++] = '_';
    for (const char *c = text; *c; c++) {
        has_letter |= is_letter(*c);
        if (is_letter(*c) || is_digit(*c) || *c == '_')
            name[length++] = *c;
        else if (length == 0 || name[length - 1] != '_')
            name[length++] = '_';
    }
    return has_letter ? name : "";
}

char *acl_name_in_lower_case(acl_arena *arena, const char *text)
{
    char *lower = acl_format(arena, "%s", text);
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
    return lower;
}

/* Appends one part of a path, with `_` for each run of odd characters. */
static size_t append_part(char *name, size_t length, const char *part, size_t size)
{
    char pending = length > 0 ? '.' : '\0';
    for (size_t i = 0; i < size; i++) {
        if (is_letter(part[i]) || (is_digit(part[i]) && length > 0)) {
            if (pending && length > 0)
                name[length++] = pending;
            name[length++] = part[i];
            pending = '\0';
        } else if (!pending) {
            pending = part[i] == '.' ? '.' : '_';
        }
    }
    return length;
}

const char *acl_name_from_path(acl_arena *arena, const char *path)
{
    char *name = acl_allocate(arena, strlen(path) + 1, 1);
    size_t length = 0;
    while (*path) {
        size_t size = strcspn(path, "/");
        const char *next = path + size + (path[size] == '/');
        bool repeated = strncmp(path, next, size) == 0 && next[size] == '.';
        if (!repeated)
            length = append_part(name, length, path, size);
        path = next;
    }
    /* The end of a path says the most. */
    while (length > LONGEST_NAME || (length > 0 && !is_letter(*name))) {
        const char *dot = strchr(name, '.');
        size_t dropped = dot ? (size_t)(dot - name) + 1 : 1;
        name += dropped;
        length -= dropped;
    }
    return name;
}

static bool is_required(const acl_node *node, const char *key)
{
    return node->op->attributes[acl_op_attribute(node->op, key)].flags & ACL_REQUIRED;
}

void acl_import_ints(acl_node *node, const char *key, acl_ints numbers)
{
    acl_node_unset(node, key);
    acl_ints usual = acl_node_ints(node, key);
    bool same = numbers.count == 1 && usual.count == 1 && numbers.items[0] == usual.items[0];
    if (numbers.count > 0 ? !same : is_required(node, key))
        acl_node_set_ints(node, key, numbers.items, numbers.count);
}

void acl_import_int(acl_node *node, const char *key, int64_t number)
{
    acl_import_ints(node, key, (acl_ints){&number, 1});
}

void acl_import_floats(acl_node *node, const char *key, acl_floats numbers)
{
    acl_node_unset(node, key);
    acl_floats usual = acl_node_floats(node, key);
    bool same = numbers.count == 1 && usual.count == 1 && numbers.items[0] == (float)usual.items[0];
    if (numbers.count > 0 ? !same : is_required(node, key))
        acl_node_set_floats(node, key, numbers.items, numbers.count);
}

void acl_import_float(acl_node *node, const char *key, double number)
{
    acl_import_floats(node, key, (acl_floats){&number, 1});
}

static bool same_but_for_style(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if (*a != *b && !(is_letter(*a) && (*a ^ *b) == ('a' ^ 'A')))
            return false;
        if (!*a)
            return true;
    }
}

bool acl_import_word(acl_node *node, const char *key, const char *word)
{
    const char *const *words = node->op->attributes[acl_op_attribute(node->op, key)].words;
    for (int i = 0; words && words[i]; i++) {
        if (!same_but_for_style(words[i], word))
            continue;
        acl_node_unset(node, key);
        if (acl_node_choice(node, key) != i)
            acl_node_set_choice(node, key, i);
        return true;
    }
    return false;
}

acl_ints acl_import_shortened(acl_ints numbers)
{
    for (size_t i = 1; i < numbers.count; i++)
        if (numbers.items[i] != numbers.items[0])
            return numbers;
    return (acl_ints){numbers.items, ACL_MIN(numbers.count, 1)};
}

acl_ints acl_import_shortened_pads(acl_ints pads)
{
    size_t half = pads.count / 2;
    if (half == 0 || pads.count % 2 != 0 ||
        memcmp(pads.items, pads.items + half, half * sizeof *pads.items) != 0)
        return pads;
    return acl_import_shortened((acl_ints){pads.items, half});
}

void acl_import_out(acl_node *node, const acl_desc *encoding)
{
    acl_declaration out = {.where = node->where,
                           .has_type = true,
                           .desc = {.type = encoding->type, .quant = encoding->quant}};
    node->out = acl_duplicate(node->arena, &out, 1, sizeof out);
}

bool acl_setting_names_f64(const acl_node *node, size_t index)
{
    const int choice = node->settings[index].choice;
    return choice != ACL_NO_CHOICE &&
           choice == acl_attribute_choice(&node->op->attributes[index], acl_type_name(ACL_F64));
}

bool acl_has_doubles(const acl_graph *source)
{
    bool has = false;
    for (size_t i = 0; !has && i < source->values.count; i++) {
        const acl_value *value = source->values.items[i];
        const acl_node *node = value->producer;
        has = value->desc.type == ACL_F64 || (node && node->out && node->out->desc.type == ACL_F64);
        for (size_t k = 0; node && node->op && k < acl_op_attribute_count(node->op); k++)
            has |= acl_setting_names_f64(node, k);
    }
    return has;
}

acl_graph *acl_import_graph(acl_arena *arena, const char *path)
{
    acl_source *source = ACL_NEW(arena, acl_source);
    source->name = acl_format(arena, "%s", path ? path : "<memory>");
    return acl_graph_create(arena, source);
}

void acl_import_append(acl_graph *graph, acl_branch *branch, acl_node *node)
{
    if (branch)
        ACL_PUSH(graph->arena, branch->nodes, node);
    else
        acl_graph_append(graph, node);
}

acl_value *acl_import_weights(acl_graph *graph, const char *name, const acl_desc *desc,
                              const void *data, const acl_lazy_constant *lazy, int bits)
{
    const acl_declaration declared = {.where = {.source = graph->source},
                                      .has_type = true,
                                      .has_shape = true,
                                      .desc = *desc,
                                      .bits = bits};
    acl_value *value = acl_graph_declare_constant(graph, name, &declared, data);
    value->lazy = lazy;
    return value;
}

acl_value *acl_import_constant(acl_graph *graph, const char *name, const acl_desc *desc,
                               const void *data)
{
    return acl_import_weights(graph, name, desc, data, NULL, 0);
}

void acl_import_literal(acl_graph *graph, acl_node *node, const char *name, double number)
{
    const float rounded = (float)number;
    const acl_declaration declared = {
        .where = {.source = graph->source},
        .has_type = true,
        .has_shape = true,
        .desc = {ACL_F32},
        .unrounded = acl_duplicate(graph->arena, &number, 1, sizeof number),
    };
    acl_value *value = acl_graph_declare_constant(
        graph, name, &declared, acl_duplicate(graph->arena, &rounded, 1, sizeof rounded));
    ACL_PUSH(node->arena, node->inputs, (acl_use){.value = value, .adapts = true});
}
