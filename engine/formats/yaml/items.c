/* Reads items of the tree: replaces parameters, matches keys, types scalars by the schema, and
 * reports errors at items. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/yaml/reader.h"

/* ---- Items and mappings ---------------------------------------------------------------------- */

acl_location acl_yaml_where(const acl_yaml_reader *reader, acl_yaml_ref ref)
{
    acl_location where = acl_yaml_item_where(reader->graph->source, ref.item);
    where.use = ref.scope ? ref.scope->use : NULL;
    return where;
}

acl_location acl_yaml_field_where(const acl_yaml_reader *reader, const acl_yaml_field *field)
{
    acl_location where = acl_yaml_where(reader, field->key);
    const acl_yaml_item *written = field->key.item + 1;
    if (written->line == where.line && written->column > where.column)
        where.length = written->column + written->length - where.column;
    return where;
}

static bool would_report(const acl_yaml_reader *reader, acl_yaml_ref ref)
{
    return !reader->quiet && !ref.item->reported;
}

bool acl_yaml_error(acl_yaml_reader *reader, acl_yaml_ref ref, const char *format, ...)
{
    if (!would_report(reader, ref))
        return false;
    ref.item->reported = true;
    reader->has_errors = true;
    va_list arguments;
    va_start(arguments, format);
    acl_report_add(reader->report, ACL_INVALID, acl_yaml_where(reader, ref), reader->subject,
                   format, arguments);
    va_end(arguments);
    return false;
}

bool acl_yaml_mismatch(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                       const char *wanted)
{
    if (!would_report(reader, ref))
        return false;
    const acl_yaml_item *item = ref.item;
    if (item->kind == ACL_YAML_LIST || item->kind == ACL_YAML_MAPPING)
        return acl_yaml_error(reader, ref, "'%s' takes %s, not a %s", key, wanted,
                              item->kind == ACL_YAML_LIST ? "list" : "mapping");
    if (!*item->text)
        return acl_yaml_error(reader, ref, "'%s' has no value; it takes %s", key, wanted);

    const char *advice = "";
    if (acl_yaml_is_name_of_use(ref))
        advice = "; that is a node's name";
    else if (item->text[0] == '$')
        advice = "; only a block has parameters";
    else if (strchr(item->text, '$') && strpbrk(item->text, "*/"))
        advice = "; a product starts with a parameter, as in $width*4";
    else if (item->text[0] == '(')
        advice = "; a list goes in square brackets";
    else if (item->kind == ACL_YAML_NULL && item->text[0] != '~')
        advice = "; quote it if it is a name";
    return acl_yaml_error(reader, ref, "'%s' takes %s, not '%.80s'%s", key, wanted, item->text,
                          advice);
}

bool acl_yaml_is_name_of_use(acl_yaml_ref ref)
{
    return acl_yaml_is(ref, ACL_YAML_TEXT) && ref.scope->block && !ref.scope->is_branch &&
           strcmp(ref.item->text, "$name") == 0;
}

/* The argument of a parameter that `ref` mentions. */
static acl_yaml_ref argument_for(acl_yaml_reader *reader, acl_yaml_ref ref, const char *name)
{
    const acl_yaml_block *block = ref.scope->block;
    const int index = acl_yaml_index_of(block->parameters, name);
    if (index >= 0 && ref.scope->arguments[index].item)
        return ref.scope->arguments[index];
    if (index >= 0) {
        acl_yaml_error(reader, ref, "a default can use only the parameters before it, not '$%s'",
                       name);
    } else if (would_report(reader, ref)) {
        acl_phrase hint = strpbrk(name, "+() ")
                              ? acl_phrase_of("; the only arithmetic is * and /")
                              : acl_yaml_hint(reader, name, block->parameters, "it has");
        acl_yaml_error(reader, ref, "block '%s' has no parameter '%.80s'%s", block->name, name,
                       hint.text);
    }
    return acl_yaml_lost(reader);
}

/* A number or a parameter: the `length` bytes at `start`, which lie in the text of `product`. */
static bool read_factor(acl_yaml_reader *reader, acl_yaml_ref product, const char *start,
                        size_t length, double *value)
{
    for (; length > 0 && *start == ' '; length--)
        start++;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    const acl_phrase factor = acl_phrase_of("%.*s", (int)length, start);
    if (factor.text[0] != '$')
        return acl_parse_float(factor.text, value) ||
               acl_yaml_error(reader, product,
                              "'%.80s' is no factor; * and / stand between numbers and parameters",
                              factor.text);
    const acl_yaml_ref argument = argument_for(reader, product, factor.text + 1);
    return acl_yaml_float(reader, argument, factor.text + 1, value);
}

/* `$width * 4 / 3`, from left to right. */
static acl_yaml_ref evaluate_product(acl_yaml_reader *reader, acl_yaml_ref ref)
{
    double product = 1;
    char sign = '*';
    for (const char *at = ref.item->text; sign;) {
        const size_t length = strcspn(at, "*/");
        double factor;
        if (!read_factor(reader, ref, at, length, &factor))
            return acl_yaml_lost(reader);
        product = sign == '*' ? product * factor : product / factor;
        sign = at[length];
        at += length + 1;
    }
    /* With 15 digits, 30 * 0.1 is whole. */
    if (!(fabs(product) < 1e15)) {
        acl_yaml_error(reader, ref, "'%.80s' divides by zero, or is past the limit of 1e15",
                       ref.item->text);
        return acl_yaml_lost(reader);
    }
    const acl_phrase key = acl_phrase_of("%d,%d:%.15g", ref.item->line, ref.item->column, product);
    acl_yaml_item *item = acl_map_get(&reader->products, key.text);
    if (!item) {
        const char *kept = acl_format(reader->scratch, "%s", key.text);
        item = acl_duplicate(reader->scratch, ref.item, 1, sizeof *item);
        item->text = strchr(kept, ':') + 1;
        item->count = (uint32_t)strlen(item->text);
        acl_map_put(reader->scratch, &reader->products, kept, item);
    }
    return (acl_yaml_ref){item, ref.scope};
}

acl_yaml_ref acl_yaml_resolve(acl_yaml_reader *reader, acl_yaml_ref ref)
{
    if (ref.item->kind != ACL_YAML_TEXT || ref.item->text[0] != '$' || !ref.scope->block ||
        acl_yaml_is_name_of_use(ref))
        return ref;
    const acl_yaml_block *block = ref.scope->block;
    if (ref.scope->is_branch && block->parameter_count == 0) /* it can only be a value's name */
        return ref;
    const char *name = ref.item->text + 1;
    if (!strpbrk(name, "*/") || acl_yaml_index_of(block->parameters, name) >= 0)
        return argument_for(reader, ref, name);
    if (ref.item->count <= ACL_YAML_MAX_PRODUCT)
        return evaluate_product(reader, ref);
    acl_yaml_error(reader, ref, "a product is past the limit of %d bytes", ACL_YAML_MAX_PRODUCT);
    return acl_yaml_lost(reader);
}

acl_yaml_ref acl_yaml_child(acl_yaml_reader *reader, acl_yaml_ref ref, size_t index)
{
    return acl_yaml_resolve(reader, (acl_yaml_ref){&ref.item->children[index], ref.scope});
}

size_t acl_yaml_length(acl_yaml_ref ref)
{
    return acl_yaml_is(ref, ACL_YAML_LIST) ? ref.item->count : 1;
}

acl_yaml_ref acl_yaml_element(acl_yaml_reader *reader, acl_yaml_ref ref, size_t index)
{
    return acl_yaml_is(ref, ACL_YAML_LIST) ? acl_yaml_child(reader, ref, index) : ref;
}

acl_yaml_field acl_yaml_pair(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t index)
{
    return (acl_yaml_field){.key = {&mapping.item->children[2 * index], mapping.scope},
                            .value = acl_yaml_child(reader, mapping, 2 * index + 1)};
}

/* Most keys differ in their first letter, and this spares the call. */
static bool same_key(const char *a, const char *b)
{
    return a[0] == b[0] && strcmp(a, b) == 0;
}

acl_yaml_field acl_yaml_find(acl_yaml_reader *reader, acl_yaml_ref mapping, const char *key)
{
    if (acl_yaml_is(mapping, ACL_YAML_MAPPING))
        for (size_t i = 0; i < mapping.item->count; i += 2)
            if (same_key(mapping.item->children[i].text, key))
                return acl_yaml_pair(reader, mapping, i / 2);
    return (acl_yaml_field){0};
}

int acl_yaml_index_of(const char *const *keys, const char *key)
{
    for (int i = 0; keys[i]; i++)
        if (same_key(keys[i], key))
            return i;
    return -1;
}

static void report_unknown_key(acl_yaml_reader *reader, acl_yaml_field pair,
                               const char *const *keys)
{
    const char *key = pair.key.item->text;
    bool bare = acl_yaml_is(pair.value, ACL_YAML_NULL) && !*pair.value.item->text;
    size_t split = strcspn(key, ":=");
    if (bare && key[split]) {
        acl_yaml_error(reader, pair.key, "'%.80s' is read as one key; write '%.*s: %.80s', with %s",
                       key, (int)ACL_MIN(split, 80), key, key + split + 1,
                       key[split] == ':' ? "a space after the colon" : "a colon and a space");
        pair.key.item->guess =
            (uint8_t)(acl_yaml_index_of(keys, acl_copy_string(reader->scratch, key, split)) + 1);
    } else if (bare && !acl_yaml_is_word(pair.key)) {
        acl_yaml_error(reader, pair.key,
                       "'%.80s' stands where a key should; several numbers go in square brackets, "
                       "and a decimal takes a point",
                       key);
    } else if (acl_yaml_is_needless_key(key)) {
        acl_yaml_error(reader, pair.key, "unknown key '%s'; a graph does not need it: leave it out",
                       key);
    } else {
        pair.key.item->guess = (uint8_t)(acl_yaml_closest(reader, key, keys) + 1);
        acl_yaml_error(reader, pair.key, "unknown key '%.80s'%s", key,
                       acl_yaml_hint(reader, key, keys, "expected").text);
    }
}

/* Misspelt keys fill the fields that they probably mean, lest those be reported as missing. */
static void guess_fields(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t count,
                         acl_yaml_field *fields)
{
    for (size_t i = 0; i < mapping.item->count / 2; i++) {
        size_t guess = mapping.item->children[2 * i].guess;
        if (guess == 0 || guess > count || fields[guess - 1].key.item)
            continue;
        acl_yaml_field *field = &fields[guess - 1];
        *field = acl_yaml_pair(reader, mapping, i);
        field->guessed = true;
        if (acl_yaml_is(field->value, ACL_YAML_NULL))
            field->value = acl_yaml_lost(reader);
    }
}

bool acl_yaml_fields(acl_yaml_reader *reader, acl_yaml_ref mapping, const char *const *keys,
                     acl_yaml_field *fields)
{
    size_t count = 0;
    while (keys[count])
        fields[count++] = (acl_yaml_field){0};

    bool ok = true;
    for (size_t i = 0; i < mapping.item->count / 2; i++) {
        acl_yaml_field pair = acl_yaml_pair(reader, mapping, i);
        int index = acl_yaml_index_of(keys, pair.key.item->text);
        if (index < 0) {
            ok = false;
            if (would_report(reader, pair.key))
                report_unknown_key(reader, pair, keys);
        } else if (fields[index].key.item) {
            ok = acl_yaml_error(reader, pair.key,
                                "the key '%s' is given twice, first on line %d; keep one",
                                keys[index], fields[index].key.item->line);
        } else {
            fields[index] = pair;
        }
    }
    if (!ok)
        guess_fields(reader, mapping, count, fields);
    return ok;
}

/* ---- Scalars. Quotes make no difference. ----------------------------------------------------- */

const char *acl_yaml_keep(acl_yaml_reader *reader, const char *text)
{
    return acl_copy_string(reader->graph->arena, text, strlen(text));
}

bool acl_yaml_text(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, const char **text)
{
    bool ok = acl_yaml_is(ref, ACL_YAML_TEXT) && *ref.item->text;
    *text = ok ? ref.item->text : "";
    if (!ok)
        acl_yaml_mismatch(reader, ref, key, "a name");
    return ok;
}

bool acl_yaml_int(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, int64_t *value)
{
    *value = 0;
    if (!acl_yaml_is(ref, ACL_YAML_TEXT))
        return acl_yaml_mismatch(reader, ref, key, "a whole number");
    const char *text = ref.item->text;
    if (acl_parse_int(text, value))
        return true;

    double real;
    if (!acl_parse_float(text, &real) || real != floor(real))
        return acl_yaml_mismatch(reader, ref, key, "a whole number");
    if (fabs(real) > 0x1p53)
        return acl_yaml_error(reader, ref, "%.80s is past the limit of a whole number, for '%s'",
                              text, key);
    *value = (int64_t)real;
    return true;
}

bool acl_yaml_int_within(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, int64_t lowest,
                         int64_t highest, int64_t *value)
{
    if (!acl_yaml_int(reader, ref, key, value))
        return false;
    return (*value >= lowest && *value <= highest) ||
           acl_yaml_error(reader, ref,
                          "'%s' is %" PRId64 ", outside its limits of %" PRId64 " to %" PRId64, key,
                          *value, lowest, highest);
}

bool acl_yaml_float(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, double *value)
{
    *value = 0;
    return (acl_yaml_is(ref, ACL_YAML_TEXT) && acl_parse_float(ref.item->text, value)) ||
           acl_yaml_mismatch(reader, ref, key, "a number");
}

bool acl_yaml_flag(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key, bool *value)
{
    const char *text = acl_yaml_is(ref, ACL_YAML_TEXT) ? ref.item->text : "";
    *value = strcmp(text, "1") == 0;
    return *value || strcmp(text, "0") == 0 || acl_parse_bool(text, value) ||
           acl_yaml_mismatch(reader, ref, key, "true or false");
}

bool acl_yaml_choice(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                     const char *const *words, int *choice)
{
    if (!acl_yaml_is(ref, ACL_YAML_TEXT))
        return acl_yaml_mismatch(reader, ref, key, acl_phrase_choices(words).text);
    for (int i = 0; words[i]; i++) {
        if (acl_same_word(words[i], ref.item->text)) {
            *choice = i;
            return true;
        }
    }
    return !ref.item->reported &&
           acl_yaml_error(reader, ref, "'%s' takes %s, not '%.80s'%s", key,
                          acl_phrase_choices(words).text, ref.item->text,
                          acl_yaml_hint(reader, ref.item->text, words, NULL).text);
}

bool acl_yaml_is_word(acl_yaml_ref ref)
{
    return acl_yaml_is(ref, ACL_YAML_TEXT) && *ref.item->text &&
           !strchr("0123456789+-.($", *ref.item->text);
}

const char *acl_yaml_find_extent(const acl_yaml_reader *reader, acl_yaml_ref name)
{
    char path[ACL_YAML_MAX_NAME + 32]; /* with room for the index of a repeat */
    const size_t size = strlen(name.item->text) + 1;
    for (const acl_yaml_scope *scope = name.scope; scope && scope->outer; scope = scope->outer) {
        const size_t prefix = strlen(scope->prefix);
        if (prefix + size > sizeof path)
            continue;
        memcpy(mempcpy(path, scope->prefix, prefix), name.item->text, size);
        const char *found = acl_map_get(&reader->extents, path);
        if (found)
            return found;
    }
    return acl_map_get(&reader->extents, name.item->text);
}

bool acl_yaml_extent(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                     const char *const *words, int64_t *value, const char **name)
{
    *name = NULL;
    if (!acl_yaml_is_word(ref))
        return acl_yaml_int(reader, ref, key, value);
    const char *text = ref.item->text;
    *value = ACL_FREE_EXTENT;
    *name = acl_yaml_find_extent(reader, ref);
    if (*name)
        return true;
    if (reader->extents_unsure || ref.item->reported)
        return false;

    acl_phrase hint = {""};
    if (words)
        hint = acl_yaml_hint(reader, text, words, NULL);
    if (!*hint.text && reader->extent_list.count)
        hint = acl_yaml_hint(reader, text, reader->extent_list.items, NULL);
    if (!*hint.text && ref.scope->block) {
        int parameter = acl_yaml_closest(reader, text, ref.scope->block->parameters);
        if (parameter >= 0)
            hint = acl_phrase_of("; did you mean '$%s'?", ref.scope->block->parameters[parameter]);
    }
    return acl_yaml_error(reader, ref, "'%s' takes whole numbers%s%s, not '%.80s'%s", key,
                          words ? ", " : " or the name of an input's extent",
                          words ? acl_phrase_choices(words).text : "", text, hint.text);
}
