/* Writes constants, literals and the parts of a declaration. */

#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "base/unicode.h"
#include "formats/tensors/stored.h"
#include "formats/yaml/write/writer.h"

/* The most numbers that are spelt out. Longer lists go into the weights file. */
#define MOST_NUMBERS 8

acl_named_tensor acl_yaml_contents(const acl_graph *graph, const acl_value *constant)
{
    static const int64_t nothing;
    const acl_named_tensor *stored = !constant->data && graph->weights
                                         ? acl_map_get(&graph->weights->by_name, constant->name)
                                         : NULL;
    if (stored)
        return *stored;
    const void *data = acl_desc_count(&constant->desc) == 0 ? &nothing : constant->data;
    return (acl_named_tensor){constant->name, constant->desc, data};
}

static acl_declaration declaration_of(const acl_value *constant)
{
    return constant->declared ? *constant->declared : (acl_declaration){.desc = constant->desc};
}

static bool is_small(const acl_value *constant)
{
    return constant->data && acl_desc_count(&constant->desc) <= MOST_NUMBERS;
}

void acl_yaml_put_shape(const acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                        const acl_declaration *declared)
{
    acl_yaml_put(buffer, "[");
    for (int axis = 0; axis < declared->desc.rank; axis++) {
        acl_yaml_put(buffer, "%s", axis ? ", " : "");
        if (declared->extent_names[axis])
            acl_yaml_put_name(buffer, acl_map_get(&writer->extents, declared->extent_names[axis]));
        else
            acl_yaml_put(buffer, "%" PRId64, declared->desc.shape[axis]);
    }
    acl_yaml_put(buffer, "]");
}

/* A float has a point or an exponent, because that gives a literal its type. */
static acl_phrase element_phrase(acl_type type, const void *data, int64_t index)
{
    if (type == ACL_BOOL)
        return acl_phrase_of("%s", acl_load_integer(type, data, index) ? "true" : "false");
    if (!acl_type_is_float(type))
        return acl_phrase_of("%" PRId64, acl_load_integer(type, data, index));
    acl_phrase phrase = acl_yaml_float_phrase(acl_load(&(acl_desc){type}, data, index), type);
    if (!strpbrk(phrase.text, ".e"))
        acl_phrase_append(&phrase, ".0");
    return phrase;
}

static void put_elements(acl_yaml_buffer *buffer, const acl_desc *desc, const void *data)
{
    acl_yaml_put(buffer, "%s", desc->rank > 0 ? "[" : "");
    for (int64_t i = 0; i < acl_desc_count(desc); i++)
        acl_yaml_put(buffer, "%s%s", i ? ", " : "", element_phrase(desc->type, data, i).text);
    acl_yaml_put(buffer, "%s", desc->rank > 0 ? "]" : "");
}

static void put_tensor(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_value *constant,
                       const char *name, bool with_type)
{
    acl_declaration declared = declaration_of(constant);
    acl_yaml_put(buffer, "{");
    if (is_small(constant)) {
        acl_yaml_put_key(buffer, "value");
        put_elements(buffer, &constant->desc, constant->data);
    }
    if (!is_small(constant) || constant->desc.rank > 1) {
        acl_yaml_put_key(buffer, "shape");
        acl_yaml_put_shape(writer, buffer, &declared);
    }
    if (with_type)
        acl_yaml_put(buffer, ", type: %s",
                     declared.bits ? acl_range_of(constant->desc.type, declared.bits).name
                                   : acl_type_name(constant->desc.type));
    acl_yaml_put_quantisation(writer, buffer, &declared, name, ", ");
    acl_yaml_put(buffer, "}");
}

static const char *declare(acl_yaml_writer *writer, const acl_value *constant)
{
    const char *name = acl_yaml_name_constant(writer, constant->name);
    acl_yaml_buffer line = {
        writer->arena}; /* of its own, as its scales may be declared meanwhile */
    acl_yaml_put(&line, "  ");
    acl_yaml_put_name(&line, name);
    acl_yaml_put(&line, ": ");
    put_tensor(writer, &line, constant, name, constant->desc.type != ACL_F32);
    acl_yaml_put(&line, "\n");
    acl_yaml_put_buffer(&writer->constants, &line);
    if (is_small(constant))
        return name;

    acl_named_tensor tensor = acl_yaml_contents(writer->graph, constant);
    tensor.name = name;
    if (constant->data && declaration_of(constant).bits)
        tensor = acl_pack_rows(writer->arena, &tensor);
    if (tensor.data)
        ACL_PUSH(writer->arena, writer->stored, tensor);
    else
        acl_report_error(writer->report, constant->where, "the weights have no tensor '%s'",
                         constant->name);
    return name;
}

void acl_yaml_put_value(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_value *value)
{
    acl_yaml_value_info *note = &writer->notes[value->id];
    if (!note->name)
        note->name = declare(writer, value);
    acl_yaml_put_name(buffer, note->name);
}

void acl_yaml_put_initial(acl_yaml_writer *writer, acl_yaml_buffer *buffer, const acl_state *state)
{
    const acl_value *initial = state->initial;
    if (initial->data && acl_desc_count(&initial->desc) == 1 &&
        (initial->desc.rank == 0 || acl_same_shape(&initial->desc, &state->value->desc)))
        put_elements(buffer, &(acl_desc){initial->desc.type}, initial->data);
    else if (is_small(initial) && acl_same_shape(&initial->desc, &state->value->desc))
        put_elements(buffer, &initial->desc, initial->data);
    else
        acl_yaml_put_value(writer, buffer, initial);
}

static bool is_text(const acl_tensor *tensor)
{
    return tensor->type == ACL_U8 && tensor->rank == 1 && strlen(tensor->data) == tensor->count &&
           acl_utf8_valid_length(tensor->data, tensor->count) == tensor->count;
}

void acl_yaml_put_custom_attribute(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                                   const acl_tensor *attribute)
{
    const acl_declaration declared = {.desc = acl_desc_of(attribute)};
    const acl_type type = attribute->type;
    if (is_text(attribute)) {
        acl_yaml_put_quoted(buffer, attribute->data);
    } else if (attribute->rank <= 1 && attribute->count > 0 &&
               (type == ACL_I64 || type == ACL_F64 || type == ACL_BOOL)) {
        put_elements(buffer, &declared.desc, attribute->data);
    } else {
        acl_yaml_put(buffer, "{value: ");
        put_elements(buffer, &declared.desc, attribute->data);
        acl_yaml_put_key(buffer, "shape");
        acl_yaml_put_shape(writer, buffer, &declared);
        acl_yaml_put(buffer, ", type: %s}", acl_type_name(type));
    }
}

/* Whether a literal with no `type` would get the one that it has. */
static bool type_goes_without_saying(const acl_yaml_draft *draft, size_t operand)
{
    const acl_desc *desc = acl_node_input(draft->source, operand);
    if (draft->source->inputs.items[operand].adapts)
        return true;
    if (!draft->checked || desc->quant.count > 0 || acl_desc_count(desc) == 0 ||
        (desc->type != ACL_F32 && desc->type != ACL_I64 && desc->type != ACL_BOOL))
        return false;
    const acl_op *op = draft->source->op;
    for (size_t i = 0; i < draft->checked->inputs.count; i++) {
        const acl_desc *other = acl_node_input(draft->checked, i);
        if (other && acl_op_operand(op, i)->types == acl_op_operand(op, operand)->types &&
            !acl_same_encoding(other, desc))
            return false;
    }
    return true;
}

void acl_yaml_put_operand(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                          const acl_yaml_draft *draft, size_t operand)
{
    const acl_use *use = &draft->source->inputs.items[operand];
    const acl_value *value = use->value;
    const bool may_be_double =
        value && use->adapts && writer->has_doubles &&
        (!draft->checked || acl_node_input(draft->checked, operand)->type == ACL_F64);
    const void *unrounded = may_be_double ? value->declared->unrounded : NULL;
    if (!value) {
        acl_yaml_put(buffer, "~");
    } else if (use->adapts && (unrounded || !is_small(value))) { /* a declaration fixes a type */
        acl_desc desc = value->desc;
        desc.type = unrounded ? ACL_F64 : desc.type;
        acl_yaml_put(buffer, "{value: ");
        put_elements(buffer, &desc, unrounded ? unrounded : value->data);
        acl_yaml_put_key(buffer, "shape");
        acl_yaml_put_shape(writer, buffer, value->declared);
        acl_yaml_put(buffer, "}");
    } else if (value->kind == ACL_CONSTANT && is_small(value)) {
        put_tensor(writer, buffer, value, value->name, !type_goes_without_saying(draft, operand));
    } else {
        acl_yaml_put_value(writer, buffer, value);
    }
}

/* Scales or zero points: one number if `may_shrink` and all are equal, a list, or a constant. */
static void put_numbers(acl_yaml_writer *writer, acl_yaml_buffer *buffer, acl_value numbers,
                        bool may_shrink)
{
    size_t size = acl_type_size(numbers.desc.type);
    size_t rest = (size_t)acl_desc_bytes(&numbers.desc) - size;
    if (rest == 0 ||
        (may_shrink && memcmp(numbers.data, (const char *)numbers.data + size, rest) == 0))
        numbers.desc.rank = 0;
    if (is_small(&numbers))
        put_elements(buffer, &numbers.desc, numbers.data);
    else
        acl_yaml_put_name(buffer, declare(writer, &numbers));
}

void acl_yaml_put_quantisation(acl_yaml_writer *writer, acl_yaml_buffer *buffer,
                               const acl_declaration *declared, const char *owner, const char *lead)
{
    const acl_quantisation *quant = &declared->desc.quant;
    if (quant->count == 0)
        return;
    acl_value scales = {.name = acl_format(writer->arena, "%s.scales", owner),
                        .desc = {ACL_F32, 1, {(int64_t)quant->count}},
                        .data = quant->scales};
    acl_value zero_points = {.name = acl_format(writer->arena, "%s.zero_points", owner),
                             .desc = {ACL_I32, 1, {(int64_t)quant->count}},
                             .data = quant->zero_points};
    acl_yaml_put(buffer, "%sscale: ", lead);
    if (declared->scales)
        acl_yaml_put_value(writer, buffer, declared->scales);
    else
        put_numbers(writer, buffer, scales, false);

    bool has_zero_point = declared->zero_points;
    for (size_t i = 0; i < quant->count; i++)
        has_zero_point |= quant->zero_points[i] != 0;
    if (has_zero_point)
        acl_yaml_put(buffer, "%szero_point: ", lead);
    if (declared->zero_points)
        acl_yaml_put_value(writer, buffer, declared->zero_points);
    else if (has_zero_point)
        put_numbers(writer, buffer, zero_points, true);

    if (quant->count > 1 || (declared->scales && quant->axis != 0))
        acl_yaml_put(buffer, "%saxis: %d", lead, quant->axis);
}
