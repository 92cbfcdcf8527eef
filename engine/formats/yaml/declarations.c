/* Reads what describes a tensor: an input, a state, a constant, a literal or a node's `out`. */

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/yaml/reader.h"

/* ---- `scale`, `zero_point` and `axis` -------------------------------------------------------- */

static bool read_constant_name(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                               acl_yaml_ref ref, const char *key, acl_value **constant)
{
    *constant = acl_yaml_use(reader, scope, ref, key).value;
    if ((*constant)->broken)
        return false;
    return (*constant)->kind == ACL_CONSTANT ||
           acl_yaml_error(reader, ref,
                          "'%s' takes numbers or the name of a constant, and '%s' is known only at "
                          "run time",
                          key, ref.item->text);
}

/* Each of these fills all `count` places, from a list of as many or from one number. */

static bool read_scales(acl_yaml_reader *reader, acl_yaml_ref ref, float *scales, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = acl_yaml_element(reader, ref, i % acl_yaml_length(ref));
        double scale;
        if (!acl_yaml_float(reader, element, "scale", &scale))
            return false;
        scales[i] = fabs(scale) > FLT_MAX ? INFINITY : (float)scale;
    }
    return true;
}

static bool read_zero_points(acl_yaml_reader *reader, acl_yaml_ref ref, int32_t *zero_points,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        acl_yaml_ref element = acl_yaml_element(reader, ref, i % acl_yaml_length(ref));
        int64_t zero_point;
        if (!acl_yaml_int_within(reader, element, "zero_point", INT32_MIN, INT32_MAX, &zero_point))
            return false;
        zero_points[i] = (int32_t)zero_point;
    }
    return true;
}

static bool read_axis(acl_yaml_reader *reader, acl_yaml_ref ref, acl_declaration *declared)
{
    int64_t axis;
    if (!acl_yaml_int_within(reader, ref, "axis", -ACL_MAX_RANK, ACL_MAX_RANK - 1, &axis))
        return false;
    if (axis < 0 && axis >= -declared->desc.rank)
        axis += declared->desc.rank;
    declared->desc.quant.axis = (int)axis;
    return true;
}

/* From the fields `scale`, `zero_point` and `axis`, in that order. */
static bool read_quantisation(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              const acl_yaml_field fields[3], acl_declaration *declared)
{
    const acl_yaml_field *scale = &fields[0], *zero_point = &fields[1], *axis = &fields[2];
    bool has_zero_point = acl_yaml_given(zero_point);
    if (!acl_yaml_given(scale)) {
        const acl_yaml_field *stray = has_zero_point ? zero_point : axis;
        return !acl_yaml_given(stray) ||
               acl_yaml_error(reader, stray->key, "'%s' needs a 'scale' beside it",
                              stray->key.item->text);
    }

    size_t scale_count = acl_yaml_length(scale->value);
    size_t zero_count = acl_yaml_length(zero_point->value);
    size_t count = ACL_MAX(scale_count, zero_count);
    if (scale_count == 0 || zero_count == 0)
        return acl_yaml_error(reader, (scale_count ? zero_point : scale)->value,
                              "the list is empty; give one number, or one for each channel");
    if (scale_count > 1 && zero_count > 1 && scale_count != zero_count)
        return acl_yaml_error(reader, zero_point->value,
                              "there are %zu zero points for %zu scales; give as many, or 1",
                              zero_count, scale_count);

    float *scales = ACL_NEW_ARRAY(reader->graph->arena, float, count);
    int32_t *zero_points = ACL_NEW_ARRAY(reader->graph->arena, int32_t, count);
    declared->desc.quant = (acl_quantisation){count, scales, zero_points};
    for (size_t i = 0; i < count; i++)
        scales[i] = 1;

    bool ok = acl_yaml_is_word(scale->value)
                  ? read_constant_name(reader, scope, scale->value, "scale", &declared->scales)
                  : read_scales(reader, scale->value, scales, count);
    if (acl_yaml_is_word(zero_point->value))
        ok &= read_constant_name(reader, scope, zero_point->value, "zero_point",
                                 &declared->zero_points);
    else if (has_zero_point)
        ok &= read_zero_points(reader, zero_point->value, zero_points, count);

    if (acl_yaml_given(axis))
        return read_axis(reader, axis->value, declared) && ok;
    if (ok && count > 1)
        return acl_yaml_error(reader, scale->key,
                              "%zu scales need an 'axis', to say which extent they follow", count);
    return ok;
}

/* ---- Declarations ---------------------------------------------------------------------------- */

enum {
    SHAPE,
    TYPE,
    SCALE,
    ZERO_POINT,
    AXIS,
    VALUE,
    IMAGE = VALUE,
    DEFAULTS,
    NEXT = DEFAULTS,
    INDEPENDENT,
    ALIASES,
    MOST_KEYS
};

#define COMMON_KEYS "shape", "type", "scale", "zero_point", "axis"
static const char *const input_keys[] = {COMMON_KEYS,   "image",   "defaults",
                                         "independent", "aliases", NULL};
static const char *const constant_keys[] = {COMMON_KEYS, "value", NULL};
static const char *const state_keys[] = {COMMON_KEYS, "value", "next", NULL};
static const char *const out_keys[] = {COMMON_KEYS, NULL};

/* Inputs and states introduce named extents, `out` may use them, and constants have none. */
static bool read_extent(acl_yaml_reader *reader, acl_yaml_ref ref, const char *const *keys,
                        int64_t *extent, const char **name)
{
    const char *text = acl_yaml_is(ref, ACL_YAML_TEXT) ? ref.item->text : "";
    bool is_anonymous = acl_yaml_is(ref, ACL_YAML_NULL) || acl_yaml_is(ref, ACL_YAML_MAPPING) ||
                        strcmp(text, "-1") == 0 || strcmp(text, "?") == 0 ||
                        strcmp(text, "None") == 0;
    const bool introduces = keys == input_keys || keys == state_keys;
    if (introduces && is_anonymous)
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

    if (introduces && !acl_yaml_find_extent(reader, ref)) {
        const char *kept = *ref.scope->prefix ? acl_yaml_path(reader, ref.scope, ref, -1)
                                              : acl_yaml_keep(reader, text);
        if (!kept)
            return false;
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

static bool read_type(acl_yaml_reader *reader, acl_yaml_ref ref, bool is_constant,
                      acl_declaration *declared)
{
    enum { I4 = ACL_TYPE_COUNT, U4, CHOICES };
    const char *names[CHOICES + 1] = {[I4] = "i4", [U4] = "u4"};
    for (int type = 0; type < ACL_TYPE_COUNT; type++)
        names[type] = acl_type_name((acl_type)type);
    for (int i = I4; !is_constant && acl_yaml_is(ref, ACL_YAML_TEXT) && i < CHOICES; i++)
        if (strcmp(ref.item->text, names[i]) == 0)
            return acl_yaml_error(reader, ref,
                                  "only a constant can be %s; at run time such numbers are %s",
                                  names[i], i == I4 ? "i8" : "u8");
    if (!is_constant)
        names[I4] = NULL;
    int choice = ACL_F32;
    declared->has_type = acl_yaml_choice(reader, ref, "type", names, &choice);
    declared->desc.type = choice == I4 ? ACL_I8 : choice == U4 ? ACL_U8 : (acl_type)choice;
    declared->bits = choice >= I4 ? 4 : 0;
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
        ok &= read_type(reader, fields[TYPE].value, keys == constant_keys, declared);
    return read_quantisation(reader, scope, &fields[SCALE], declared) && ok;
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
    const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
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
    acl_yaml_read_aliases(reader, &fields[ALIASES], &reader->input_aliases, &input->aliases);
    input->value->broken = !ok;
    name_declared(reader, pair.key, input->value);
    acl_end_hold(reader->held, reader->graph, part, &reader->report);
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
    const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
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
    acl_end_hold(reader->held, reader->graph, part, &reader->report);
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

/* ---- State ----------------------------------------------------------------------------------- */

static bool names_a_constant(acl_yaml_ref value, acl_type type)
{
    double number;
    bool flag;
    return acl_yaml_is_word(value) && !acl_parse_float(value.item->text, &number) &&
           !(type == ACL_BOOL && acl_parse_bool(value.item->text, &flag));
}

/* One number stays one, whatever the shape. Lists give the state its shape, if it has none, and its
 * free extents their first sizes. */
static bool read_initial(acl_yaml_reader *reader, const acl_yaml_scope *scope, acl_yaml_ref value,
                         acl_declaration *declared, acl_value **initial)
{
    if (names_a_constant(value, declared->desc.type)) {
        *initial = acl_yaml_use(reader, scope, value, "value").value;
        return !(*initial)->broken &&
               ((*initial)->kind == ACL_CONSTANT ||
                acl_yaml_error(reader, value,
                               "'value' takes numbers or the name of a constant, and '%.80s' is "
                               "known only at run time",
                               value.item->text));
    }
    acl_declaration own = *declared;
    own.where = acl_yaml_where(reader, value);
    memset(own.extent_names, 0, sizeof own.extent_names);
    const bool is_free =
        memcmp(own.extent_names, declared->extent_names, sizeof own.extent_names) != 0;
    own.has_shape &= !is_free && acl_yaml_is(value, ACL_YAML_LIST);
    const void *data = acl_yaml_read_tensor(reader, value, &own);
    if (!data)
        return false;
    if (is_free && own.desc.rank > 0 && own.desc.rank != declared->desc.rank)
        return acl_yaml_error(
            reader, value,
            "its shape has a free extent, so 'value' is one number, or lists that nest %d deep",
            declared->desc.rank);
    if (!declared->has_shape)
        declared->desc = own.desc;
    declared->has_shape = true;
    *initial = acl_graph_declare_constant(reader->graph, "", &own, data);
    acl_yaml_name_later(reader, scope->prefix, "literal", *initial);
    return true;
}

static void read_state(acl_yaml_reader *reader, acl_yaml_field pair)
{
    const char *name = pair.key.item->text;
    const acl_yaml_scope *scope = pair.key.scope;
    reader->subject = (acl_subject){"state", name};
    const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
    acl_yaml_field fields[MOST_KEYS] = {0};
    acl_declaration declared = {acl_yaml_field_where(reader, &pair)};
    acl_value *initial = NULL;
    bool ok = read_declaration(reader, scope, pair.value, name, state_keys, fields, &declared);
    if (ok && acl_yaml_given(&fields[VALUE]))
        ok = read_initial(reader, scope, fields[VALUE].value, &declared, &initial);
    if (ok && !declared.has_shape)
        ok = acl_yaml_error(reader, pair.key, "'shape' is missing; write shape: [1, 8]");
    reader->extents_unsure |= !ok;
    if (ok && !acl_yaml_given(&fields[NEXT]))
        ok = acl_yaml_error(reader, pair.key,
                            "'next' is missing; it names the value that the next run reads here");
    if (ok && scope->branch)
        ok =
            acl_yaml_error(reader, pair.key,
                           "a branch or a loop cannot have state; declare it outside, and take its "
                           "'next' from that node's results");

    acl_state *state = acl_graph_add_state(reader->graph, "", &declared);
    state->initial = ok ? initial : NULL;
    state->value->broken = !ok;
    name_declared(reader, pair.key, state->value);
    acl_end_hold(reader->held, reader->graph, part, &reader->report);
}

size_t acl_yaml_read_state(acl_yaml_reader *reader, acl_yaml_ref state)
{
    const size_t first = reader->graph->states.count;
    for (size_t i = 0; i < state.item->count / 2; i++)
        read_state(reader, acl_yaml_pair(reader, state, i));
    return first;
}

void acl_yaml_read_next(acl_yaml_reader *reader, acl_yaml_ref state, size_t first)
{
    for (size_t i = 0; i < state.item->count / 2; i++) {
        const acl_yaml_field pair = acl_yaml_pair(reader, state, i);
        const acl_yaml_field next = acl_yaml_find(reader, pair.value, "next");
        acl_state *own = &reader->graph->states.items[first + i];
        reader->subject = (acl_subject){"state", pair.key.item->text};
        const acl_held_part part = acl_hold(reader->held, reader->graph, &reader->report);
        if (own->value->broken) {
            own->next = acl_yaml_broken(reader);
        } else {
            own->next = acl_yaml_use(reader, state.scope, next.value, "next").value;
            own->where = acl_yaml_field_where(reader, &next);
        }
        acl_end_hold(reader->held, reader->graph, part, &reader->report);
    }
}

/* ---- Literals and results -------------------------------------------------------------------- */

/* A mapping with a `value`. `*is_typed` says whether it names a type. */
static const void *read_value(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              acl_yaml_ref mapping, const char *key, acl_declaration *declared,
                              bool *is_typed)
{
    acl_yaml_field fields[MOST_KEYS] = {0};
    if (!read_declaration(reader, scope, mapping, key, constant_keys, fields, declared))
        return NULL;
    if (!acl_yaml_given(&fields[VALUE])) {
        acl_yaml_error(reader, mapping, "a literal needs a 'value', as in {value: 0.5}");
        return NULL;
    }
    *is_typed = declared->has_type;
    return (*is_typed ? acl_yaml_read_tensor : acl_yaml_read_untyped)(reader, fields[VALUE].value,
                                                                      declared);
}

const void *acl_yaml_read_numbers(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                                  acl_yaml_ref ref, const char *key, acl_declaration *declared)
{
    bool is_typed;
    if (!acl_yaml_is(ref, ACL_YAML_MAPPING))
        return acl_yaml_read_untyped(reader, ref, declared);
    const void *data = read_value(reader, scope, ref, key, declared, &is_typed);
    if (!data || declared->desc.quant.count == 0)
        return data;
    acl_yaml_error(reader, ref, "'%.80s' takes no scale", key);
    return NULL;
}

acl_use acl_yaml_read_literal(acl_yaml_reader *reader, const acl_yaml_scope *scope,
                              acl_yaml_ref literal)
{
    acl_declaration declared = {acl_yaml_where(reader, literal)};
    bool is_typed = true;
    const void *data = read_value(reader, scope, literal, "in", &declared, &is_typed);
    acl_use use = {.where = declared.where, .adapts = !is_typed};
    if (use.adapts)
        data = acl_yaml_round_literal(reader->graph->arena, &declared, data);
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
