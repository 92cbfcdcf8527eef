/* Reads an output's `boxes`, `mask` or `picture`, as the table of their keys types them. */

#include <string.h>

#include "formats/yaml/reader.h"
#include "graph/result_keys.h"

static bool read_number(acl_yaml_reader *reader, const acl_key_row *row, acl_yaml_ref ref,
                        double *number)
{
    if (row->form == ACL_FORM_INTEGERS) {
        int64_t whole;
        bool ok = acl_yaml_int_within(reader, ref, row->name, (int64_t)row->lowest,
                                      (int64_t)row->highest, &whole);
        *number = (double)whole;
        return ok;
    }
    return acl_yaml_float(reader, ref, row->name, number) &&
           ((*number >= row->lowest && *number <= row->highest) ||
            acl_yaml_error(reader, ref, "'%s' is %g, outside its limits of %g to %g", row->name,
                           *number, row->lowest, row->highest));
}

static bool read_numbers(acl_yaml_reader *reader, const acl_key_row *row, acl_yaml_ref ref,
                         acl_key_value *value)
{
    size_t count = acl_yaml_length(ref);
    if (count < row->fewest || count > row->most)
        return acl_yaml_error(reader, ref, "'%s' takes %s%d number%s, not %zu", row->name,
                              row->fewest == row->most ? "" : "from 1 to ", row->most,
                              row->most == 1 ? "" : "s", count);
    double *numbers = ACL_NEW_ARRAY(reader->graph->arena, double, count);
    value->numbers = numbers;
    value->count = count;
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        ok &= read_number(reader, row, acl_yaml_element(reader, ref, i), &numbers[i]);
    return ok;
}

/* A value that no output shows becomes one, so that every pass keeps it. */
static bool read_output_name(acl_yaml_reader *reader, const char *key, acl_yaml_ref ref,
                             size_t *index)
{
    acl_graph *graph = reader->graph;
    const char *name;
    if (!acl_yaml_text(reader, ref, key, &name))
        return false;
    for (*index = 0; *index < graph->outputs.count; ++*index)
        if (strcmp(graph->outputs.items[*index].name, name) == 0)
            return true;
    acl_value *value = acl_yaml_use(reader, ref.scope, ref, key).value;
    if (value->broken)
        return false;
    for (*index = 0; *index < graph->outputs.count; ++*index)
        if (graph->outputs.items[*index].value == value)
            return true;
    ACL_PUSH(graph->arena, graph->outputs,
             (acl_output){acl_yaml_keep(reader, name), value, acl_yaml_where(reader, ref)});
    return true;
}

static bool read_constant_name(acl_yaml_reader *reader, const char *key, acl_yaml_ref ref,
                               const acl_value **constant)
{
    *constant = acl_yaml_use(reader, ref.scope, ref, key).value;
    return !(*constant)->broken &&
           ((*constant)->kind == ACL_CONSTANT ||
            acl_yaml_error(reader, ref, "'%s' takes the name of a constant, which '%.80s' is not",
                           key, ref.item->text));
}

static bool read_key(acl_yaml_reader *reader, const acl_key_row *row, acl_yaml_ref ref,
                     acl_key_value *value)
{
    if (row->form == ACL_FORM_OUTPUT)
        return read_output_name(reader, row->name, ref, &value->choice);
    if (row->form == ACL_FORM_CONSTANT)
        return read_constant_name(reader, row->name, ref, &value->constant);
    if (row->form == ACL_FORM_FLAG) {
        bool flag, ok = acl_yaml_flag(reader, ref, row->name, &flag);
        value->choice = flag;
        return ok;
    }
    if (row->form == ACL_FORM_WORD || (row->words && acl_yaml_is_word(ref))) {
        int choice = 0;
        bool ok = acl_yaml_choice(reader, ref, row->name, row->words, &choice);
        value->choice = (size_t)choice;
        return ok;
    }
    return read_numbers(reader, row, ref, value);
}

static bool read_keys(acl_yaml_reader *reader, acl_yaml_ref mapping, acl_result_spec *spec)
{
    const acl_key_row *rows = acl_result_keys(spec->kind);
    const char *names[ACL_KEY_TOTAL + 1] = {0};
    for (size_t i = 0; rows[i].name; i++)
        names[i] = rows[i].name;
    acl_yaml_field fields[ACL_KEY_TOTAL];
    bool ok = acl_yaml_fields(reader, mapping, names, fields);
    for (size_t i = 0; rows[i].name; i++) {
        if (!fields[i].key.item)
            continue;
        acl_key_value *value = &spec->keys[rows[i].key];
        *value =
            (acl_key_value){acl_yaml_given(&fields[i]), acl_yaml_field_where(reader, &fields[i])};
        ok &= !value->given || read_key(reader, &rows[i], fields[i].value, value);
    }
    return ok;
}

const acl_result_spec *acl_yaml_read_result(acl_yaml_reader *reader, acl_output_kind kind,
                                            const acl_yaml_field *field,
                                            const acl_result_spec *base)
{
    acl_result_spec *spec = ACL_NEW(reader->graph->arena, acl_result_spec);
    *spec = base && base->kind == kind
                ? *base
                : (acl_result_spec){kind, acl_yaml_field_where(reader, field)};
    if (acl_yaml_is(field->value, ACL_YAML_MAPPING))
        return read_keys(reader, field->value, spec) ? spec : NULL;
    bool wanted;
    if (acl_yaml_is(field->value, ACL_YAML_TEXT) &&
        acl_parse_bool(field->value.item->text, &wanted))
        return wanted ? spec : NULL;
    const acl_key_row *first = acl_result_keys(kind);
    acl_yaml_mismatch(
        reader, field->value, acl_result_word(kind),
        acl_phrase_of("true, or a mapping such as {%s: %s}", first->name, first->words[0]).text);
    return NULL;
}
