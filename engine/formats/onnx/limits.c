/* Holds an ONNX file against the limits: what it contains, and what its functions expand to. */

#include "formats/onnx/proto.h"

enum { MOST_ENTRIES = 20000000 };

/* A large node in a function counts as several, or calls could multiply what it holds. */
enum { PARTS_PER_NODE = 16, BYTES_PER_PART = 32 };

typedef enum message {
    NO_MESSAGE,
    MODEL,
    FUNCTION,
    GRAPH,
    NODE,
    ATTRIBUTE,
    SPARSE_TENSOR,
    TENSOR,
    VALUE_INFO,
    TYPE,
    OPTIONAL_TYPE,
    INNER_TYPE, /* of an optional value, which holds no other */
    TENSOR_TYPE,
    SHAPE,
    INTEGERS, /* these two are packed lists */
    FLOATS,
} message;

enum { LAST_FIELD = 25 };

/* What the parser finds in each field of a message, by its number in onnx.proto. */
static const unsigned char inner[INTEGERS][LAST_FIELD + 1] = {
    [MODEL] = {[7] = GRAPH, [25] = FUNCTION},
    [FUNCTION] = {[7] = NODE, [11] = ATTRIBUTE},
    [GRAPH] =
        {[1] = NODE, [5] = TENSOR, [11] = VALUE_INFO, [12] = VALUE_INFO, [15] = SPARSE_TENSOR},
    [NODE] = {[5] = ATTRIBUTE},
    [ATTRIBUTE] = {[2] = FLOATS,
                   [3] = INTEGERS,
                   [5] = TENSOR,
                   [6] = GRAPH,
                   [7] = FLOATS,
                   [8] = INTEGERS,
                   [22] = SPARSE_TENSOR},
    [SPARSE_TENSOR] = {[1] = TENSOR, [2] = TENSOR, [3] = INTEGERS},
    [TENSOR] = {[1] = INTEGERS},
    [VALUE_INFO] = {[2] = TYPE},
    [TYPE] = {[1] = TENSOR_TYPE, [9] = OPTIONAL_TYPE},
    [OPTIONAL_TYPE] = {[1] = INNER_TYPE},
    [INNER_TYPE] = {[1] = TENSOR_TYPE},
    [TENSOR_TYPE] = {[2] = SHAPE},
};

typedef struct census {
    uint64_t nodes, entries;
    bool too_deep;
} census;

static bool is_within(const census *found)
{
    return !found->too_deep && found->nodes <= ACL_MAX_NODES && found->entries <= MOST_ENTRIES;
}

static void count_integers(census *found, acl_bytes packed)
{
    for (size_t i = 0; i < packed.size && is_within(found); i++)
        found->entries += packed.data[i] < 0x80; /* the last byte of a number */
}

static void count_message(census *found, acl_wire wire, message kind, int depth)
{
    depth += kind == GRAPH;
    found->too_deep |= depth > ACL_ONNX_MAX_DEPTH;
    found->nodes += kind == NODE;
    for (acl_wire_field field; is_within(found) && acl_wire_next(&wire, &field);) {
        const message held = field.number <= LAST_FIELD ? inner[kind][field.number] : NO_MESSAGE;
        const bool is_packed = field.kind == ACL_WIRE_BYTES;
        found->entries += kind != TENSOR || held || is_packed; /* a tensor's data is not counted */
        if (is_packed && held == INTEGERS)
            count_integers(found, field.bytes);
        else if (is_packed && held == FLOATS)
            found->entries += field.bytes.size / sizeof(float);
        else if (is_packed && held)
            count_message(found, acl_wire_message(&field), held, depth);
    }
}

bool acl_onnx_file_fits(acl_bytes contents, acl_location where, acl_report *report)
{
    census found = {0};
    count_message(&found, (acl_wire){contents, &(acl_wire_fault){0}}, MODEL, 0);
    if (found.too_deep)
        return acl_report_error(report, where, "the model's graphs nest more than %d deep",
                                ACL_ONNX_MAX_DEPTH);
    if (found.nodes > ACL_MAX_NODES)
        return acl_report_error(report, where, "the model is over the limit of %d nodes",
                                ACL_MAX_NODES);
    return is_within(&found) ||
           acl_report_error(report, where,
                            "the model is over the limit of %d names, numbers and attributes; "
                            "large lists belong in tensors",
                            MOST_ENTRIES);
}

/* Of a graph or a body, with all that it calls. */
typedef struct expansion {
    int64_t nodes; /* it stops growing once it is past the limit */
    int levels;    /* of the functions and branches within it */
} expansion;

typedef struct expander {
    acl_arena *arena;
    const acl_onnx_model *model;
    acl_map known; /* from a function's key to its expansion */
} expander;

static expansion expand_graph(expander *self, const acl_onnx_graph *graph, int depth);

static void include(expansion *whole, expansion part)
{
    whole->nodes = ACL_MIN(whole->nodes + part.nodes, ACL_MAX_NODES + 1);
    whole->levels = ACL_MAX(whole->levels, part.levels + 1);
}

/* A body is walked once, however often it is called. */
static void include_call(expander *self, expansion *whole, const acl_onnx_node *node, int depth)
{
    const char *key =
        acl_onnx_function_key(self->arena, node->domain, node->op_type, node->overload);
    const acl_onnx_function *function = acl_map_get(&self->model->functions, key);
    if (!function)
        return;
    expansion *body = acl_map_get(&self->known, key);
    if (!body) {
        body = ACL_NEW(self->arena, expansion);
        body->levels = ACL_ONNX_MAX_DEPTH; /* which is what a call from within it finds */
        acl_map_put(self->arena, &self->known, key, body);
        *body = expand_graph(self, &function->body, depth + 1);
        body->nodes += (int64_t)function->size / BYTES_PER_PART / PARTS_PER_NODE;
    }
    include(whole, *body);
    /* Each parameter is looked for among the call's attributes. */
    const int64_t parameters = (int64_t)(function->parameters.count + function->defaults.count);
    whole->nodes += parameters * (1 + (int64_t)node->attributes.count) / PARTS_PER_NODE;
}

static expansion expand_graph(expander *self, const acl_onnx_graph *graph, int depth)
{
    if (depth > ACL_ONNX_MAX_DEPTH)
        return (expansion){0};
    const size_t ends = graph->inputs.count + graph->outputs.count + graph->initialisers.count;
    expansion whole = {depth > 0 ? (int64_t)ends / PARTS_PER_NODE : 0};
    for (size_t i = 0; i < graph->nodes.count && whole.nodes <= ACL_MAX_NODES; i++) {
        const acl_onnx_node *node = graph->nodes.items[i];
        size_t parts = node->inputs.count + node->outputs.count + node->attributes.count;
        for (size_t k = 0; k < node->attributes.count; k++) {
            const acl_onnx_attribute *attribute = node->attributes.items[k];
            parts += attribute->ints.count + attribute->floats.count;
            if (attribute->graph)
                include(&whole, expand_graph(self, attribute->graph, depth + 1));
        }
        whole.nodes += 1 + (depth > 0 ? (int64_t)parts / PARTS_PER_NODE : 0);
        include_call(self, &whole, node, depth);
    }
    return whole;
}

bool acl_onnx_calls_fit(acl_arena *arena, const acl_onnx_model *model, acl_location where,
                        acl_report *report)
{
    if (model->functions.count == 0)
        return true;
    expander self = {acl_arena_child(arena), model};
    const expansion whole = expand_graph(&self, model->graph, 0);
    acl_arena_destroy(self.arena);
    if (whole.levels > ACL_ONNX_MAX_DEPTH)
        return acl_report_error(report, where,
                                "the model is over the limit of %d functions and branches within "
                                "one another; a function may not call itself",
                                ACL_ONNX_MAX_DEPTH);
    return whole.nodes <= ACL_MAX_NODES ||
           acl_report_error(
               report, where,
               "the model is over the limit of %d nodes, once its functions are inlined",
               ACL_MAX_NODES);
}
