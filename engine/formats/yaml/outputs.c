/* Reads the graph's outputs, and how each is to be shown. */

#include "formats/yaml/reader.h"
#include "graph/result_keys.h"

enum { FROM, LABELS, SOFTMAX, BOXES, MASK, PICTURE };
static const char *const keys[] = {"from", "labels", "softmax", "boxes", "mask", "picture", NULL};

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
        const acl_result_spec *spec = acl_yaml_read_result(reader, kind, &fields[key], base);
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
