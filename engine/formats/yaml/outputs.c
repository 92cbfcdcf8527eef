/* Reads the graph's outputs, and how each is to be shown. */

#include <string.h>

#include "formats/yaml/reader.h"
#include "graph/result_keys.h"

/* ---- `boxes`, `mask` and `picture`, typed by the table of their keys ------------------------- */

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

/* `boxes`, `mask` or `picture`, on top of `base` if that is of the same kind. NULL if it is
 * `false`, or after a mistake. It may add outputs to the graph. */
static const acl_result_spec *read_result(acl_yaml_reader *reader, acl_output_kind kind,
                                          const acl_yaml_field *field, const acl_result_spec *base)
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

/* ---- Outputs --------------------------------------------------------------------------------- */

enum { FROM, LABELS, SOFTMAX, BOXES, MASK, PICTURE, ALIASES };
static const char *const keys[] = {"from", "labels",  "softmax", "boxes",
                                   "mask", "picture", "aliases", NULL};

static void read_labels(acl_yaml_reader *reader, const acl_yaml_field *field,
                        acl_presentation *presentation)
{
    acl_yaml_ref ref = field->value;
    presentation->labels_where = acl_yaml_field_where(reader, field);
    if (acl_yaml_is(ref, ACL_YAML_TEXT) && *ref.item->text) {
        presentation->labels_file = acl_yaml_keep(reader, ref.item->text);
        return;
    }
    if (!acl_yaml_is(ref, ACL_YAML_LIST)) {
        acl_yaml_mismatch(reader, ref, "labels", "the name of a file, or a list");
        return;
    }
    const char **labels = ACL_NEW_ARRAY(reader->graph->arena, const char *, ref.item->count + 1);
    for (size_t i = 0; i < ref.item->count; i++) {
        acl_yaml_ref label = acl_yaml_child(reader, ref, i);
        if (!acl_yaml_is(label, ACL_YAML_TEXT) && !acl_yaml_is(label, ACL_YAML_NULL)) {
            acl_yaml_error(reader, label, "a label is text; quote one that holds ': ' or brackets");
            return;
        }
        labels[i] = acl_yaml_keep(reader, label.item->text);
    }
    presentation->labels = labels;
    presentation->label_count = ref.item->count;
}

static void read_kind(acl_yaml_reader *reader, const acl_yaml_field *fields,
                      acl_presentation *presentation)
{
    const acl_result_spec *base = presentation->spec;
    const char *chosen = NULL;
    for (int key = BOXES; key <= PICTURE; key++) {
        if (!acl_yaml_given(&fields[key]))
            continue;
        acl_output_kind kind = (acl_output_kind)(ACL_OUTPUT_BOXES + key - BOXES);
        const acl_result_spec *spec = read_result(reader, kind, &fields[key], base);
        if (!spec)
            continue;
        if (chosen)
            acl_yaml_error(reader, fields[key].key,
                           "it has both '%s' and '%s'; keep one, or give the other an output of "
                           "its own with the same 'from'",
                           chosen, keys[key]);
        else if (presentation->softmax)
            acl_yaml_error(reader, fields[key].key,
                           "'softmax' is for a classifier, not for '%s'; %s", keys[key],
                           key == BOXES ? "say 'activation: softmax' inside it" : "remove it");
        chosen = keys[key];
        presentation->spec = spec;
    }
}

void acl_yaml_read_presentation(acl_yaml_reader *reader, acl_yaml_ref mapping, size_t output)
{
    /* A copy, because the list of outputs may grow. */
    acl_presentation presentation = reader->graph->outputs.items[output].presentation;
    acl_yaml_field fields[ACL_COUNT(keys)];
    acl_yaml_fields(reader, mapping, keys, fields);
    if (acl_yaml_given(&fields[LABELS]))
        read_labels(reader, &fields[LABELS], &presentation);
    if (acl_yaml_given(&fields[SOFTMAX]))
        acl_yaml_flag(reader, fields[SOFTMAX].value, "softmax", &presentation.softmax);
    read_kind(reader, fields, &presentation);
    acl_yaml_read_aliases(reader, &fields[ALIASES], &reader->output_aliases,
                          &reader->graph->outputs.items[output].aliases);
    reader->graph->outputs.items[output].presentation = presentation;
}

/* The name of the value that an output shows. */
static acl_yaml_ref source_of(acl_yaml_reader *reader, acl_yaml_field pair)
{
    if (!pair.value.item || acl_yaml_is(pair.value, ACL_YAML_NULL))
        return pair.key;
    if (!acl_yaml_is(pair.value, ACL_YAML_MAPPING))
        return pair.value;
    acl_yaml_field fields[ACL_COUNT(keys)];
    bool ok = acl_yaml_fields(reader, pair.value, keys, fields);
    if (acl_yaml_given(&fields[FROM]))
        return fields[FROM].value;
    return ok ? pair.key : acl_yaml_lost(reader);
}

typedef struct listing {
    acl_map seen;
    ACL_LIST(acl_yaml_ref) details; /* what follows the name of each output */
} listing;

/* The pair of an output that is only a name has no value. */
static void read_output(acl_yaml_reader *reader, acl_yaml_field pair, listing *outputs)
{
    const char *name;
    reader->subject = (acl_subject){0};
    if (!acl_yaml_text(reader, pair.key, "outputs", &name))
        return;
    const acl_yaml_item *first = acl_map_get(&outputs->seen, name);
    if (first) {
        acl_yaml_error(reader, pair.key, "the output '%.80s' is given twice, first on line %d",
                       name, first->line);
        return;
    }
    acl_map_put(reader->scratch, &outputs->seen, name, pair.key.item);

    reader->subject = (acl_subject){"output", pair.value.item ? name : NULL};
    acl_output output = {acl_yaml_keep(reader, name), .where = acl_yaml_where(reader, pair.key)};
    output.value = acl_yaml_use(reader, pair.key.scope, source_of(reader, pair), "from").value;
    ACL_PUSH(reader->scratch, outputs->details, pair.value);
    ACL_PUSH(reader->graph->arena, reader->graph->outputs, output);
}

void acl_yaml_read_outputs(acl_yaml_reader *reader, acl_yaml_ref outputs)
{
    listing listed = {0};
    reader->subject = (acl_subject){0};
    if (outputs.item->count == 0)
        acl_yaml_error(reader, outputs, "'outputs' is empty; name at least 1 value");
    for (size_t i = 0; i < acl_yaml_length(outputs); i++) {
        acl_yaml_ref element = acl_yaml_element(reader, outputs, i);
        if (!acl_yaml_is(element, ACL_YAML_MAPPING))
            read_output(reader, (acl_yaml_field){element}, &listed);
        else
            for (size_t j = 0; j < element.item->count / 2; j++)
                read_output(reader, acl_yaml_pair(reader, element, j), &listed);
    }
    /* Only now, because one output may name a later one. */
    for (size_t i = 0; i < listed.details.count; i++) {
        reader->subject = (acl_subject){"output", reader->graph->outputs.items[i].name};
        if (acl_yaml_is(listed.details.items[i], ACL_YAML_MAPPING))
            acl_yaml_read_presentation(reader, listed.details.items[i], i);
    }
}
