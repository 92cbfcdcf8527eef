/* Parses the messages of an ONNX file. Each has its field numbers, from onnx.proto, above it. */

#include "formats/onnx/proto.h"

#include <string.h>

static const acl_onnx_graph *parse_graph(acl_arena *arena, acl_wire wire, const acl_cut *cut);

static void parse_integers(acl_arena *arena, const acl_wire_field *field, acl_onnx_integers *list)
{
    acl_wire numbers = acl_wire_numbers(field, ACL_WIRE_VARINT);
    for (uint64_t number; acl_wire_number(&numbers, ACL_WIRE_VARINT, &number);)
        ACL_PUSH(arena, *list, (int64_t)number);
}

static void parse_string(acl_arena *arena, const acl_wire_field *field, acl_onnx_strings *list)
{
    ACL_PUSH(arena, *list, acl_wire_string(arena, field));
}

static const char *parse_domain(acl_arena *arena, const acl_wire_field *field)
{
    const char *domain = acl_wire_string(arena, field);
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

/* Finds the last field with this number. */
static bool find_field(acl_wire wire, uint64_t number, acl_wire_field *found)
{
    bool present = false;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == number) {
            *found = field;
            present = true;
        }
    }
    return present;
}

static const char *find_string(acl_arena *arena, acl_wire wire, uint64_t number)
{
    acl_wire_field field;
    return find_field(wire, number, &field) ? acl_wire_string(arena, &field) : "";
}

static int64_t find_int(acl_wire wire, uint64_t number, int64_t fallback)
{
    acl_wire_field field;
    return find_field(wire, number, &field) ? acl_wire_int(&field) : fallback;
}

static void parse_external_entry(acl_arena *arena, acl_wire wire, acl_onnx_tensor *tensor)
{
    enum { KEY = 1, VALUE = 2 };
    const char *key = find_string(arena, wire, KEY);
    const char *value = find_string(arena, wire, VALUE);
    if (strcmp(key, "location") == 0)
        tensor->location = value;
    else if (strcmp(key, "offset") == 0)
        tensor->offset = value;
    else if (strcmp(key, "length") == 0)
        tensor->length = value;
}

static acl_onnx_tensor *parse_tensor(acl_arena *arena, acl_wire wire)
{
    enum { DIMS = 1, TYPE = 2, NAME = 8, RAW = 9, EXTERNAL_DATA = 13, DATA_LOCATION = 14 };
    acl_onnx_tensor *tensor = ACL_NEW(arena, acl_onnx_tensor);
    *tensor = (acl_onnx_tensor){.name = "", .message = wire.rest};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == DIMS)
            parse_integers(arena, &field, &tensor->dims);
        else if (field.number == TYPE)
            tensor->type = acl_wire_int(&field);
        else if (field.number == NAME)
            tensor->name = acl_wire_string(arena, &field);
        else if (field.number == RAW)
            tensor->raw = acl_wire_message(&field).rest;
        else if (field.number == EXTERNAL_DATA)
            parse_external_entry(arena, acl_wire_message(&field), tensor);
        else if (field.number == DATA_LOCATION)
            tensor->external = acl_wire_int(&field) != 0;
    }
    return tensor;
}

/* That of an empty message, if the field is not there. */
static acl_wire find_message(acl_wire wire, uint64_t number)
{
    acl_wire_field field;
    return find_field(wire, number, &field) ? acl_wire_message(&field)
                                            : (acl_wire){.fault = wire.fault};
}

static const acl_onnx_tensor *parse_sparse_tensor(acl_arena *arena, acl_wire wire)
{
    enum { VALUES = 1, INDICES, DIMS };
    const acl_onnx_tensor *values = parse_tensor(arena, find_message(wire, VALUES));
    acl_onnx_tensor *tensor = ACL_NEW(arena, acl_onnx_tensor);
    *tensor = (acl_onnx_tensor){values->name, values->type, .values = values,
                                .indices = parse_tensor(arena, find_message(wire, INDICES))};
    for (acl_wire_field field; acl_wire_next(&wire, &field);)
        if (field.number == DIMS)
            parse_integers(arena, &field, &tensor->dims);
    return tensor;
}

static void parse_floats(acl_arena *arena, const acl_wire_field *field,
                         acl_onnx_attribute *attribute)
{
    acl_wire numbers = acl_wire_numbers(field, ACL_WIRE_FIXED32);
    for (uint64_t number; acl_wire_number(&numbers, ACL_WIRE_FIXED32, &number);) {
        uint32_t bits = (uint32_t)number;
        float real;
        memcpy(&real, &bits, sizeof real);
        ACL_PUSH(arena, attribute->floats, real);
    }
}

/* A writer that follows proto3 leaves out a lone zero, and gives only its type. */
static void restore_zero(acl_arena *arena, int64_t type, acl_onnx_attribute *attribute)
{
    enum { FLOAT = 1, INT = 2 };
    if (type == FLOAT && attribute->floats.count == 0)
        ACL_PUSH(arena, attribute->floats, 0);
    if (type == INT && attribute->ints.count == 0)
        ACL_PUSH(arena, attribute->ints, 0);
}

static const acl_onnx_attribute *parse_attribute(acl_arena *arena, acl_wire wire)
{
    enum { NAME = 1, FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS };
    enum { TYPE = 20, REFERENCE, SPARSE_TENSOR };
    enum { FLOATS_TYPE = 6, INTS_TYPE };
    acl_onnx_attribute *attribute = ACL_NEW(arena, acl_onnx_attribute);
    attribute->name = "";
    int64_t type = 0;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == NAME)
            attribute->name = acl_wire_string(arena, &field);
        else if (field.number == FLOAT || field.number == FLOATS)
            parse_floats(arena, &field, attribute);
        else if (field.number == INT || field.number == INTS)
            parse_integers(arena, &field, &attribute->ints);
        else if (field.number == STRING || field.number == STRINGS)
            parse_string(arena, &field, &attribute->strings);
        else if (field.number == TENSOR)
            attribute->tensor = parse_tensor(arena, acl_wire_message(&field));
        else if (field.number == SPARSE_TENSOR)
            attribute->tensor = parse_sparse_tensor(arena, acl_wire_message(&field));
        else if (field.number == GRAPH)
            attribute->graph = parse_graph(arena, acl_wire_message(&field), NULL);
        else if (field.number == TYPE)
            type = acl_wire_int(&field);
        else if (field.number == REFERENCE && field.bytes.size > 0)
            attribute->reference = acl_wire_string(arena, &field);
    }
    restore_zero(arena, type, attribute);
    attribute->is_list = type == FLOATS_TYPE || type == INTS_TYPE || attribute->ints.count > 1 ||
                         attribute->floats.count > 1;
    return attribute;
}

static const acl_onnx_node *parse_node(acl_arena *arena, acl_wire wire)
{
    enum { INPUT = 1, OUTPUT, NAME, OP_TYPE, ATTRIBUTE, DOMAIN = 7, OVERLOAD };
    acl_onnx_node *node = ACL_NEW(arena, acl_onnx_node);
    *node = (acl_onnx_node){.name = "", .op_type = "", .domain = "", .overload = ""};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == INPUT)
            parse_string(arena, &field, &node->inputs);
        else if (field.number == OUTPUT)
            parse_string(arena, &field, &node->outputs);
        else if (field.number == NAME)
            node->name = acl_wire_string(arena, &field);
        else if (field.number == OP_TYPE)
            node->op_type = acl_wire_string(arena, &field);
        else if (field.number == ATTRIBUTE)
            ACL_PUSH(arena, node->attributes, parse_attribute(arena, acl_wire_message(&field)));
        else if (field.number == DOMAIN)
            node->domain = parse_domain(arena, &field);
        else if (field.number == OVERLOAD)
            node->overload = acl_wire_string(arena, &field);
    }
    return node;
}

static void parse_shape(acl_arena *arena, acl_wire wire, acl_onnx_input *input)
{
    enum { DIM = 1 };
    enum { DIM_VALUE = 1, DIM_PARAM };
    input->has_shape = true;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number != DIM)
            continue;
        acl_wire dim = acl_wire_message(&field);
        acl_onnx_extent extent = {find_int(dim, DIM_VALUE, -1), find_string(arena, dim, DIM_PARAM)};
        ACL_PUSH(arena, input->shape, extent);
    }
}

/* An optional tensor is taken as a tensor, which must then be given. */
static acl_onnx_input parse_value_info(acl_arena *arena, acl_wire wire)
{
    enum { NAME = 1, TYPE };
    enum { TENSOR_TYPE = 1, OPTIONAL_TYPE = 9 };
    enum { ELEMENT_TYPE = 1, SHAPE };
    acl_onnx_input input = {.name = find_string(arena, wire, NAME)};
    acl_wire type = find_message(wire, TYPE);
    acl_wire_field field;
    if (find_field(type, OPTIONAL_TYPE, &field))
        type = find_message(acl_wire_message(&field), ELEMENT_TYPE);
    acl_wire tensor_type = find_message(type, TENSOR_TYPE);
    input.type = find_int(tensor_type, ELEMENT_TYPE, 0);
    if (find_field(tensor_type, SHAPE, &field))
        parse_shape(arena, acl_wire_message(&field), &input);
    return input;
}

static const acl_onnx_graph *parse_graph(acl_arena *arena, acl_wire wire, const acl_cut *cut)
{
    enum { NODE = 1, INITIALISER = 5, INPUT = 11, OUTPUT, SPARSE_INITIALISER = 15 };
    acl_onnx_graph *graph = ACL_NEW(arena, acl_onnx_graph);
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == NODE)
            ACL_PUSH(arena, graph->nodes, parse_node(arena, acl_wire_message(&field)));
        else if (field.number == INITIALISER)
            ACL_PUSH(arena, graph->initialisers, parse_tensor(arena, acl_wire_message(&field)));
        else if (field.number == SPARSE_INITIALISER)
            ACL_PUSH(arena, graph->initialisers,
                     parse_sparse_tensor(arena, acl_wire_message(&field)));
        else if (field.number == INPUT)
            ACL_PUSH(arena, graph->inputs, parse_value_info(arena, acl_wire_message(&field)));
        else if (field.number == OUTPUT)
            ACL_PUSH(arena, graph->outputs, parse_value_info(arena, acl_wire_message(&field)).name);
    }
    acl_onnx_order(arena, graph, cut);
    return graph;
}

static void parse_opset(acl_arena *arena, acl_wire wire, acl_map *opsets)
{
    enum { DOMAIN = 1, VERSION };
    acl_wire_field field;
    const char *domain = find_field(wire, DOMAIN, &field) ? parse_domain(arena, &field) : "";
    int64_t version = find_int(wire, VERSION, 0);
    acl_map_put(arena, opsets, domain, acl_duplicate(arena, &version, 1, sizeof version));
}

const char *acl_onnx_function_key(acl_arena *arena, const char *domain, const char *name,
                                  const char *overload)
{
    return acl_format(arena, "%s\n%s\n%s", domain, name, overload);
}

static void parse_function(acl_arena *arena, acl_wire wire, acl_map *functions)
{
    enum {
        NAME = 1,
        INPUT = 4,
        OUTPUT,
        PARAMETER,
        NODE,
        OPSET = 9,
        DOMAIN,
        DEFAULT,
        OVERLOAD = 13
    };
    acl_onnx_function *function = ACL_NEW(arena, acl_onnx_function);
    function->size = wire.rest.size;
    acl_onnx_graph *body = &function->body;
    const char *name = find_string(arena, wire, NAME);
    const char *overload = find_string(arena, wire, OVERLOAD);
    const char *domain = "";
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == INPUT)
            ACL_PUSH(arena, body->inputs, (acl_onnx_input){acl_wire_string(arena, &field)});
        else if (field.number == OUTPUT)
            parse_string(arena, &field, &body->outputs);
        else if (field.number == PARAMETER)
            parse_string(arena, &field, &function->parameters);
        else if (field.number == NODE)
            ACL_PUSH(arena, body->nodes, parse_node(arena, acl_wire_message(&field)));
        else if (field.number == OPSET)
            parse_opset(arena, acl_wire_message(&field), &function->opsets);
        else if (field.number == DOMAIN)
            domain = parse_domain(arena, &field);
        else if (field.number == DEFAULT)
            ACL_PUSH(arena, function->defaults, parse_attribute(arena, acl_wire_message(&field)));
    }
    acl_onnx_order(arena, body, NULL);
    acl_map_put(arena, functions, acl_onnx_function_key(arena, domain, name, overload), function);
}

bool acl_onnx_parse(acl_arena *arena, acl_bytes contents, const acl_cut *cut, acl_location where,
                    acl_onnx_model *model, acl_report *report)
{
    enum { GRAPH = 7, OPSET, FUNCTION = 25 };
    if (!acl_onnx_file_fits(contents, where, report))
        return false;
    acl_wire_fault fault = {0};
    acl_wire wire = {contents, &fault};
    *model = (acl_onnx_model){0};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == GRAPH)
            model->graph = parse_graph(arena, acl_wire_message(&field), cut);
        else if (field.number == OPSET)
            parse_opset(arena, acl_wire_message(&field), &model->opsets);
        else if (field.number == FUNCTION)
            parse_function(arena, acl_wire_message(&field), &model->functions);
    }

    if (fault.at && fault.end != contents.data + contents.size)
        return acl_report_error(report, where,
                                "the ONNX file is damaged at byte %zu; download it again",
                                (size_t)(fault.at - contents.data));
    /* The graph and the opsets are written last, so a file that ends between fields lacks one. */
    if (fault.at || !model->graph || model->opsets.count == 0)
        return acl_report_error(report, where,
                                "the ONNX file is cut off after %zu bytes%s; download it "
                                "again",
                                contents.size,
                                fault.at       ? ""
                                : model->graph ? ", or names no opset"
                                               : ", or holds no graph");
    return acl_onnx_calls_fit(arena, model, where, report);
}
