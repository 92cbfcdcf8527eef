/* Gives scalars the types that the schema asks for. Quotes make no difference. */

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/yaml/reader.h"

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

bool acl_yaml_extent(acl_yaml_reader *reader, acl_yaml_ref ref, const char *key,
                     const char *const *words, int64_t *value, const char **name)
{
    *name = NULL;
    if (!acl_yaml_is_word(ref))
        return acl_yaml_int(reader, ref, key, value);
    const char *text = ref.item->text;
    *value = ACL_FREE_EXTENT;
    *name = acl_map_get(&reader->extents, text);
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
