/* Parses the messages of an ONNX file. Each has its field numbers, from onnx.proto, above it. */

#include "formats/onnx/proto.h"

#include <string.h>

typedef struct parser {
    acl_arena *arena;
    int depth;
    bool too_deep;
} parser;

static const acl_onnx_graph *parse_graph(parser *self, acl_wire wire);

static void parse_integers(parser *self, const acl_wire_field *field, acl_onnx_integers *list)
{
    acl_wire numbers = acl_wire_numbers(field, ACL_WIRE_VARINT);
    for (uint64_t number; acl_wire_number(&numbers, ACL_WIRE_VARINT, &number);)
        ACL_PUSH(self->arena, *list, (int64_t)number);
}

static void parse_string(parser *self, const acl_wire_field *field, acl_onnx_strings *list)
{
    ACL_PUSH(self->arena, *list, acl_wire_string(self->arena, field));
}

static const char *parse_domain(parser *self, const acl_wire_field *field)
{
    const char *domain = acl_wire_string(self->arena, field);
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

static const char *find_string(parser *self, acl_wire wire, uint64_t number)
{
    acl_wire_field field;
    return find_field(wire, number, &field) ? acl_wire_string(self->arena, &field) : "";
}

static int64_t find_int(acl_wire wire, uint64_t number, int64_t fallback)
{
    acl_wire_field field;
    return find_field(wire, number, &field) ? acl_wire_int(&field) : fallback;
}

static void parse_external_entry(parser *self, acl_wire wire, acl_onnx_tensor *tensor)
{
    enum { KEY = 1, VALUE = 2 };
    const char *key = find_string(self, wire, KEY);
    const char *value = find_string(self, wire, VALUE);
    if (strcmp(key, "location") == 0)
        tensor->location = value;
    else if (strcmp(key, "offset") == 0)
        tensor->offset = value;
    else if (strcmp(key, "length") == 0)
        tensor->length = value;
}

static acl_onnx_tensor *parse_tensor(parser *self, acl_wire wire)
{
    enum { DIMS = 1, TYPE = 2, NAME = 8, RAW = 9, EXTERNAL_DATA = 13, DATA_LOCATION = 14 };
    acl_onnx_tensor *tensor = ACL_NEW(self->arena, acl_onnx_tensor);
    *tensor = (acl_onnx_tensor){.name = "", .message = wire.rest};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == DIMS)
            parse_integers(self, &field, &tensor->dims);
        else if (field.number == TYPE)
            tensor->type = acl_wire_int(&field);
        else if (field.number == NAME)
            tensor->name = acl_wire_string(self->arena, &field);
        else if (field.number == RAW)
            tensor->raw = acl_wire_message(&field).rest;
        else if (field.number == EXTERNAL_DATA)
            parse_external_entry(self, acl_wire_message(&field), tensor);
        else if (field.number == DATA_LOCATION)
            tensor->external = acl_wire_int(&field) != 0;
    }
    return tensor;
}

/* Only far enough to refuse it by name. */
static const acl_onnx_tensor *parse_sparse_tensor(parser *self, acl_wire wire)
{
    enum { VALUES = 1 };
    acl_wire_field values;
    acl_onnx_tensor *tensor =
        parse_tensor(self, find_field(wire, VALUES, &values) ? acl_wire_message(&values)
                                                             : (acl_wire){.fault = wire.fault});
    tensor->sparse = true;
    return tensor;
}

static void parse_floats(parser *self, const acl_wire_field *field, acl_onnx_attribute *attribute)
{
    acl_wire numbers = acl_wire_numbers(field, ACL_WIRE_FIXED32);
    for (uint64_t number; acl_wire_number(&numbers, ACL_WIRE_FIXED32, &number);) {
        uint32_t bits = (uint32_t)number;
        float real;
        memcpy(&real, &bits, sizeof real);
        ACL_PUSH(self->arena, attribute->floats, real);
    }
}

/* A writer that follows proto3 leaves out a lone zero, and gives only its type. */
static void restore_zero(parser *self, int64_t type, acl_onnx_attribute *attribute)
{
    enum { FLOAT = 1, INT = 2 };
    if (type == FLOAT && attribute->floats.count == 0)
        ACL_PUSH(self->arena, attribute->floats, 0);
    if (type == INT && attribute->ints.count == 0)
        ACL_PUSH(self->arena, attribute->ints, 0);
}

static const acl_onnx_attribute *parse_attribute(parser *self, acl_wire wire)
{
    enum { NAME = 1, FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS };
    enum { TYPE = 20, REFERENCE, SPARSE_TENSOR };
    acl_onnx_attribute *attribute = ACL_NEW(self->arena, acl_onnx_attribute);
    attribute->name = "";
    int64_t type = 0;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == NAME)
            attribute->name = acl_wire_string(self->arena, &field);
        else if (field.number == FLOAT || field.number == FLOATS)
            parse_floats(self, &field, attribute);
        else if (field.number == INT || field.number == INTS)
            parse_integers(self, &field, &attribute->ints);
        else if (field.number == STRING || field.number == STRINGS)
            parse_string(self, &field, &attribute->strings);
        else if (field.number == TENSOR)
            attribute->tensor = parse_tensor(self, acl_wire_message(&field));
        else if (field.number == SPARSE_TENSOR)
            attribute->tensor = parse_sparse_tensor(self, acl_wire_message(&field));
        else if (field.number == GRAPH)
            attribute->graph = parse_graph(self, acl_wire_message(&field));
        else if (field.number == TYPE)
            type = acl_wire_int(&field);
        else if (field.number == REFERENCE && field.bytes.size > 0)
            attribute->reference = acl_wire_string(self->arena, &field);
    }
    restore_zero(self, type, attribute);
    return attribute;
}

static const acl_onnx_node *parse_node(parser *self, acl_wire wire)
{
    enum { INPUT = 1, OUTPUT, NAME, OP_TYPE, ATTRIBUTE, DOMAIN = 7, OVERLOAD };
    acl_onnx_node *node = ACL_NEW(self->arena, acl_onnx_node);
    *node = (acl_onnx_node){.name = "", .op_type = "", .domain = "", .overload = ""};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == INPUT)
            parse_string(self, &field, &node->inputs);
        else if (field.number == OUTPUT)
            parse_string(self, &field, &node->outputs);
        else if (field.number == NAME)
            node->name = acl_wire_string(self->arena, &field);
        else if (field.number == OP_TYPE)
            node->op_type = acl_wire_string(self->arena, &field);
        else if (field.number == ATTRIBUTE)
            ACL_PUSH(self->arena, node->attributes,
                     parse_attribute(self, acl_wire_message(&field)));
        else if (field.number == DOMAIN)
            node->domain = parse_domain(self, &field);
        else if (field.number == OVERLOAD)
            node->overload = acl_wire_string(self->arena, &field);
    }
    return node;
}

static void parse_shape(parser *self, acl_wire wire, acl_onnx_input *input)
{
    enum { DIM = 1 };
    enum { DIM_VALUE = 1, DIM_PARAM };
    input->has_shape = true;
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number != DIM)
            continue;
        acl_wire dim = acl_wire_message(&field);
        acl_onnx_extent extent = {find_int(dim, DIM_VALUE, -1), find_string(self, dim, DIM_PARAM)};
        ACL_PUSH(self->arena, input->shape, extent);
    }
}

static acl_onnx_input parse_value_info(parser *self, acl_wire wire)
{
    enum { NAME = 1, TYPE };
    enum { TENSOR_TYPE = 1 };
    enum { ELEMENT_TYPE = 1, SHAPE };
    acl_onnx_input input = {.name = find_string(self, wire, NAME)};
    acl_wire_field field;
    if (!find_field(wire, TYPE, &field) ||
        !find_field(acl_wire_message(&field), TENSOR_TYPE, &field))
        return input;
    acl_wire tensor_type = acl_wire_message(&field);
    input.type = find_int(tensor_type, ELEMENT_TYPE, 0);
    if (find_field(tensor_type, SHAPE, &field))
        parse_shape(self, acl_wire_message(&field), &input);
    return input;
}

static const acl_onnx_graph *parse_graph(parser *self, acl_wire wire)
{
    enum { NODE = 1, INITIALISER = 5, INPUT = 11, OUTPUT, SPARSE_INITIALISER = 15 };
    acl_arena *arena = self->arena;
    acl_onnx_graph *graph = ACL_NEW(arena, acl_onnx_graph);
    self->too_deep |= ++self->depth > ACL_ONNX_MAX_DEPTH;
    for (acl_wire_field field; !self->too_deep && acl_wire_next(&wire, &field);) {
        if (field.number == NODE)
            ACL_PUSH(arena, graph->nodes, parse_node(self, acl_wire_message(&field)));
        else if (field.number == INITIALISER)
            ACL_PUSH(arena, graph->initialisers, parse_tensor(self, acl_wire_message(&field)));
        else if (field.number == SPARSE_INITIALISER)
            ACL_PUSH(arena, graph->initialisers,
                     parse_sparse_tensor(self, acl_wire_message(&field)));
        else if (field.number == INPUT)
            ACL_PUSH(arena, graph->inputs, parse_value_info(self, acl_wire_message(&field)));
        else if (field.number == OUTPUT)
            ACL_PUSH(arena, graph->outputs, parse_value_info(self, acl_wire_message(&field)).name);
    }
    self->depth--;
    acl_onnx_order(arena, graph);
    return graph;
}

static void parse_opset(parser *self, acl_wire wire, acl_map *opsets)
{
    enum { DOMAIN = 1, VERSION };
    acl_wire_field field;
    const char *domain = find_field(wire, DOMAIN, &field) ? parse_domain(self, &field) : "";
    int64_t version = find_int(wire, VERSION, 0);
    acl_map_put(self->arena, opsets, domain,
                acl_duplicate(self->arena, &version, 1, sizeof version));
}

const char *acl_onnx_function_key(acl_arena *arena, const char *domain, const char *name,
                                  const char *overload)
{
    return acl_format(arena, "%s\n%s\n%s", domain, name, overload);
}

static void parse_function(parser *self, acl_wire wire, acl_map *functions)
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
    acl_arena *arena = self->arena;
    acl_onnx_function *function = ACL_NEW(arena, acl_onnx_function);
    acl_onnx_graph *body = &function->body;
    const char *name = find_string(self, wire, NAME);
    const char *overload = find_string(self, wire, OVERLOAD);
    const char *domain = "";
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == INPUT)
            ACL_PUSH(arena, body->inputs, (acl_onnx_input){acl_wire_string(arena, &field)});
        else if (field.number == OUTPUT)
            parse_string(self, &field, &body->outputs);
        else if (field.number == PARAMETER)
            parse_string(self, &field, &function->parameters);
        else if (field.number == NODE)
            ACL_PUSH(arena, body->nodes, parse_node(self, acl_wire_message(&field)));
        else if (field.number == OPSET)
            parse_opset(self, acl_wire_message(&field), &function->opsets);
        else if (field.number == DOMAIN)
            domain = parse_domain(self, &field);
        else if (field.number == DEFAULT)
            ACL_PUSH(arena, function->defaults, parse_attribute(self, acl_wire_message(&field)));
    }
    acl_onnx_order(arena, body);
    acl_map_put(arena, functions, acl_onnx_function_key(arena, domain, name, overload), function);
}

bool acl_onnx_parse(acl_arena *arena, acl_bytes contents, acl_location where, acl_onnx_model *model,
                    acl_report *report)
{
    enum { GRAPH = 7, OPSET, FUNCTION = 25 };
    parser self = {.arena = arena};
    acl_wire_fault fault = {0};
    acl_wire wire = {contents, &fault};
    *model = (acl_onnx_model){0};
    for (acl_wire_field field; acl_wire_next(&wire, &field);) {
        if (field.number == GRAPH)
            model->graph = parse_graph(&self, acl_wire_message(&field));
        else if (field.number == OPSET)
            parse_opset(&self, acl_wire_message(&field), &model->opsets);
        else if (field.number == FUNCTION)
            parse_function(&self, acl_wire_message(&field), &model->functions);
    }

    if (self.too_deep)
        return acl_report_error(report, where, "the model's graphs nest more than %d deep",
                                ACL_ONNX_MAX_DEPTH);
    if (fault.at && fault.end != contents.data + contents.size)
        return acl_report_error(report, where,
                                "the ONNX file is damaged at byte %zu; download or export it again",
                                (size_t)(fault.at - contents.data));
    /* The graph and the opsets are written last, so a file that ends between fields lacks one. */
    if (fault.at || !model->graph || model->opsets.count == 0)
        return acl_report_error(report, where,
                                "the ONNX file is cut off after %zu bytes%s; download or export it "
                                "again",
                                contents.size,
                                fault.at       ? ""
                                : model->graph ? ", or names no opset"
                                               : ", or holds no graph");
    return true;
}
