/* Reads what describes a tensor: an input, a constant, a literal or a node's `out`. */

#include <string.h>

#include "formats/yaml/reader.h"

enum {
    SHAPE,
    TYPE,
    SCALE,
    ZERO_POINT,
    AXIS,
    VALUE,
    IMAGE = VALUE,
    DEFAULTS,
    INDEPENDENT,
    MOST_KEYS
};

#define COMMON_KEYS "shape", "type", "scale", "zero_point", "axis"
static const char *const input_keys[] = {COMMON_KEYS, "image", "defaults", "independent", NULL};
static const char *const constant_keys[] = {COMMON_KEYS, "value", NULL};
static const char *const out_keys[] = {COMMON_KEYS, NULL};

/* Inputs introduce named extents, `out` may use them, and constants have none. */
static bool read_extent(acl_yaml_reader *reader, acl_yaml_ref ref, const char *const *keys,
                        int64_t *extent, const char **name)
{
    const char *text = acl_yaml_is(ref, ACL_YAML_TEXT) ? ref.item->text : "";
    bool is_anonymous = acl_yaml_is(ref, ACL_YAML_NULL) || acl_yaml_is(ref, ACL_YAML_MAPPING) ||
                        strcmp(text, "-1") == 0 || strcmp(text, "?") == 0 ||
                        strcmp(text, "None") == 0;
    if (keys == input_keys && is_anonymous)
        return acl_yaml_error(reader, ref,
                              "an extent is a number or a name; to leave it free, name it, as in "
                              "[batch, 3, 224, 224]");
    if (!ref.item->quoted && strchr(text, ' '))
        return acl_yaml_error(reader, ref, "'%.80s' is read as one extent; put commas between them",
                              text);
    if (keys == constant_keys || !acl_yaml_is_word(ref))
        return acl_yaml_int(reader, ref, "shape", extent) &&
               (*extent >= 0 ||
                acl_yaml_error(reader, ref, "an extent cannot be negative, as %.80s is", text));

    if (keys == input_keys && !acl_map_get(&reader->extents, text)) {
        const char *kept = acl_yaml_keep(reader, text);
        acl_map_put(reader->scratch, &reader->extents, kept, (void *)kept);
        ACL_PUSH(reader->scratch, reader->extent_list, kept);
        /* Leave a NULL after the last, so that it serves as a list of words. */
        ACL_PUSH(reader->scratch, reader->extent_list, NULL);
        reader->extent_list.count--;
    }
    return acl_yaml_extent(reader, ref, "shape", NULL, extent, name);
}

static bool read_shape(acl_yaml_reader *reader, acl_yaml_ref shape, const char *const *keys,
                       acl_declaration *declared)
{
    if (!acl_yaml_is(shape, ACL_YAML_LIST))
        return acl_yaml_mismatch(reader, shape, "shape", "a list such as [1, 3, 224, 224]");
    if (shape.item->count > ACL_MAX_RANK)
        return acl_yaml_error(reader, shape, "a rank of %d is past the limit of %d",
                              (int)shape.item->count, ACL_MAX_RANK);
    declared->has_shape = true;
    declared->desc.rank = (int)shape.item->count;
    bool ok = true;
    for (int axis = 0; axis < declared->desc.rank; axis++)
        ok &= read_extent(reader, acl_yaml_child(reader, shape, (size_t)axis), keys,
                          &declared->desc.shape[axis], &declared->extent_names[axis]);
    return ok;
}

static bool read_type(acl_yaml_reader *reader, acl_yaml_ref ref, acl_declaration *declared)
{
    const char *names[ACL_TYPE_COUNT + 1] = {0};
    for (int type = 0; type < ACL_TYPE_COUNT; type++)
        names[type] = acl_type_name((acl_type)type);
    int choice = ACL_F32;
    declared->has_type = acl_yaml_choice(reader, ref, "type", names, &choice);
    declared->desc.type = (acl_type)choice;
    return declared->has_type;
}

/* Reads the common keys, and leaves the others in `fields`, which starts zeroed. */
static bool read_declaration(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref ref,
                             const char *key, const char *const *keys, acl_yaml_field *fields,
                             acl_declaration *declared)
{
    if (!acl_yaml_is(ref, ACL_YAML_MAPPING))
        return acl_yaml_mismatch(reader, ref, key, "a mapping such as {shape: [1, 8], type: f32}");
    bool ok = acl_yaml_fields(reader, ref, keys, fields);
    if (acl_yaml_given(&fields[SHAPE]))
        ok &= read_shape(reader, fields[SHAPE].value, keys, declared);
    if (acl_yaml_given(&fields[TYPE]))
        ok &= read_type(reader, fields[TYPE].value, declared);
    return acl_yaml_read_quantisation(reader, scope, &fields[SCALE], declared) && ok;
}

static bool read_default(acl_yaml_reader *reader, acl_yaml_field pair, acl_input *input)
{
    const char *name = pair.key.item->text;
    const char *names[ACL_MAX_RANK + 1] = {0};
    acl_dim dim = {.where = acl_yaml_field_where(reader, &pair)};
    for (int axis = 0, count = 0; axis < ACL_MAX_RANK; axis++) {
        const char *extent = input->value->declared->extent_names[axis];
        if (extent)
            names[count++] = extent;
        if (extent && strcmp(extent, name) == 0)
            dim.name = extent;
    }
    if (!dim.name)
        return acl_yaml_error(reader, pair.key, "its shape has no extent named '%.80s'%s", name,
                              acl_yaml_hint(reader, name, names, "expected").text);
    for (size_t i = 0; i < input->defaults.count; i++)
        if (input->defaults.items[i].name == dim.name)
            return acl_yaml_error(reader, pair.key, "the key '%s' is given twice; keep one", name);
    if (!acl_yaml_int_within(reader, pair.value, name, 0, ACL_MAX_TENSOR_BYTES, &dim.extent))
        return false;
    ACL_PUSH(reader->graph->arena, input->defaults, dim);
    return true;
}

static bool read_defaults(acl_yaml_reader *reader, acl_yaml_ref defaults, acl_input *input)
{
    if (!acl_yaml_is(defaults, ACL_YAML_MAPPING))
        return acl_yaml_mismatch(reader, defaults, "defaults", "a mapping such as {batch: 1}");
    bool ok = true;
    for (size_t i = 0; i < defaults.item->count / 2; i++)
        ok &= read_default(reader, acl_yaml_pair(reader, defaults, i), input);
    return ok;
}

static void name_declared(acl_yaml_reader *reader, acl_yaml_ref key, acl_value *value)
{
    if (!*key.item->text) {
        acl_yaml_error(reader, key, "a name cannot be empty");
        value->broken = true;
    }
    acl_yaml_name_value(reader, key.scope, key, -1, value);
}

static void read_input(acl_yaml_reader *reader, acl_yaml_field pair)
{
    const char *name = pair.key.item->text;
    reader->subject = (acl_subject){"input", name};
    acl_yaml_field fields[MOST_KEYS] = {0};
    acl_declaration declared = {acl_yaml_field_where(reader, &pair)};
    bool ok =
        read_declaration(reader, pair.key.scope, pair.value, name, input_keys, fields, &declared);
    if (ok && !declared.has_shape)
        ok = acl_yaml_error(reader, pair.key, "'shape' is missing; write shape: [1, 3, 224, 224]");
    if (ok && acl_yaml_given(&fields[INDEPENDENT]))
        ok = acl_yaml_flag(reader, fields[INDEPENDENT].value, "independent", &declared.independent);
    reader->extents_unsure |= !ok;

    acl_input *input = acl_graph_add_input(reader->graph, "", &declared);
    if (acl_yaml_given(&fields[IMAGE]))
        input->image = acl_yaml_read_image(reader, &fields[IMAGE]);
    if (ok && acl_yaml_given(&fields[DEFAULTS]))
        ok = read_defaults(reader, fields[DEFAULTS].value, input);
    input->value->broken = !ok;
    name_declared(reader, pair.key, input->value);
}

void acl_yaml_read_inputs(acl_yaml_reader *reader, acl_yaml_ref inputs)
{
    for (size_t i = 0; i < inputs.item->count / 2; i++)
        read_input(reader, acl_yaml_pair(reader, inputs, i));
}

static void read_constant(acl_yaml_reader *reader, acl_yaml_field pair)
{
    const char *name = pair.key.item->text;
    reader->subject = (acl_subject){"constant", name};
    acl_yaml_field fields[MOST_KEYS] = {0};
    acl_declaration declared = {acl_yaml_field_where(reader, &pair)};
    bool ok = read_declaration(reader, pair.key.scope, pair.value, name, constant_keys, fields,
                               &declared);
    const void *data = NULL;
    if (ok && acl_yaml_given(&fields[VALUE])) {
        data = acl_yaml_read_tensor(reader, fields[VALUE].value, &declared);
        ok = data != NULL;
    } else if (ok && !declared.has_shape) {
        ok = acl_yaml_error(reader, pair.key,
                            "it needs a 'value', or the 'shape' that it has in the weights file");
    }
    acl_value *value = acl_graph_declare_constant(reader->graph, "", &declared, data);
    value->broken = !ok;
    name_declared(reader, pair.key, value);
}

void acl_yaml_read_constants(acl_yaml_reader *reader, acl_yaml_ref constants)
{
    /* Those whose scales are other constants come last, so that the order in the file is free. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < constants.item->count / 2; i++) {
            acl_yaml_field pair = acl_yaml_pair(reader, constants, i);
            bool refers = acl_yaml_is_word(acl_yaml_find(reader, pair.value, "scale").value) ||
                          acl_yaml_is_word(acl_yaml_find(reader, pair.value, "zero_point").value);
            if (refers == (round == 1))
                read_constant(reader, pair);
        }
    }
}

acl_use acl_yaml_read_literal(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              acl_yaml_ref literal)
{
    acl_yaml_field fields[MOST_KEYS] = {0};
    acl_declaration declared = {acl_yaml_where(reader, literal)};
    acl_use use = {.where = declared.where};
    bool ok = read_declaration(reader, scope, literal, "in", constant_keys, fields, &declared);
    const void *data = NULL;
    if (ok && acl_yaml_given(&fields[VALUE])) {
        use.adapts = !declared.has_type;
        if (use.adapts)
            declared.desc.type = acl_yaml_natural_type(reader, fields[VALUE].value);
        data = acl_yaml_read_tensor(reader, fields[VALUE].value, &declared);
    } else if (ok) {
        acl_yaml_error(reader, literal, "a literal needs a 'value', as in {value: 0.5}");
    }
    use.value = acl_graph_declare_constant(reader->graph, "", &declared, data);
    use.value->broken = !data;
    acl_yaml_name_later(reader, scope->prefix, "literal", use.value);
    return use;
}

const acl_declaration *acl_yaml_read_out(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                         const acl_yaml_field *out)
{
    if (acl_yaml_is(out->value, ACL_YAML_TEXT)) {
        acl_yaml_error(reader, out->value,
                       "'out' describes the result, as in {type: f16}; it is 'name' that names it");
        return NULL;
    }
    acl_yaml_field fields[MOST_KEYS] = {0};
    acl_declaration *declared = ACL_NEW(reader->graph->arena, acl_declaration);
    declared->where = acl_yaml_field_where(reader, out);
    bool ok = read_declaration(reader, scope, out->value, "out", out_keys, fields, declared);
    return ok ? declared : NULL;
}
