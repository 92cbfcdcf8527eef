/* An ONNX file as it is written, with nothing interpreted. No string is NULL unless it says so. */

#ifndef ACL_FORMATS_ONNX_PROTO_H
#define ACL_FORMATS_ONNX_PROTO_H

#include "base/map.h"
#include "formats/import.h"
#include "formats/onnx/wire.h"
#include "graph/setting.h"

/* Of graphs within graphs, and of calls within functions. */
#define ACL_ONNX_MAX_DEPTH 64

typedef ACL_LIST(const char *) acl_onnx_strings;
typedef ACL_LIST(int64_t) acl_onnx_integers;
typedef struct acl_onnx_graph acl_onnx_graph;

typedef struct acl_onnx_tensor {
    const char *name;
    int64_t type;
    acl_onnx_integers dims;
    acl_bytes message; /* its typed fields are decoded only if it is used */
    acl_bytes raw;     /* no data if there is no such field */
    bool external;
    const char *location, *offset, *length; /* of external data; or NULL */
    /* A sparse one has only a name, a type, `dims` and these two. */
    const struct acl_onnx_tensor *values, *indices;
} acl_onnx_tensor;

/* A lone number or string is a list of one. */
typedef struct acl_onnx_attribute {
    const char *name;
    const char *reference; /* to an attribute of the enclosing function; or NULL */
    bool is_list;          /* of numbers, and not a lone one */
    acl_onnx_integers ints;
    ACL_LIST(double) floats;
    acl_onnx_strings strings;
    const acl_onnx_tensor *tensor;
    const acl_onnx_graph *graph;
} acl_onnx_attribute;

typedef ACL_LIST(const acl_onnx_attribute *) acl_onnx_attributes;

typedef struct acl_onnx_node {
    const char *name, *op_type, *domain, *overload; /* ONNX's own domain is empty */
    acl_onnx_strings inputs, outputs;               /* an empty name skips one */
    acl_onnx_attributes attributes;
} acl_onnx_node;

typedef struct acl_onnx_extent {
    int64_t size; /* negative if it is free */
    const char *name;
} acl_onnx_extent;

typedef struct acl_onnx_input {
    const char *name;
    int64_t type; /* 0 unless it is a tensor */
    bool has_shape;
    ACL_LIST(acl_onnx_extent) shape;
} acl_onnx_input;

/* A model's graph, a branch, or the body of a function. */
struct acl_onnx_graph {
    ACL_LIST(const acl_onnx_node *) nodes;
    ACL_LIST(const acl_onnx_tensor *) initialisers;
    ACL_LIST(acl_onnx_input) inputs;
    acl_onnx_strings outputs;

    /* Set by acl_onnx_order(). */
    acl_map needed;         /* the names that the outputs depend on */
    acl_onnx_strings outer; /* those of them that it does not define */
};

typedef struct acl_onnx_function {
    acl_onnx_graph body;
    acl_onnx_strings parameters; /* its attributes that have no default */
    acl_onnx_attributes defaults;
    acl_map opsets;
    size_t size; /* in the file */
} acl_onnx_function;

typedef struct acl_onnx_model {
    const acl_onnx_graph *graph;
    acl_map opsets;    /* from a domain to an int64_t */
    acl_map functions; /* by acl_onnx_function_key() */
} acl_onnx_model;

/* It keeps pointers into `contents`. What it accepts is within the limits, with functions inlined.
 */
bool acl_onnx_parse(acl_arena *arena, acl_bytes contents, const acl_cut *cut, acl_location where,
                    acl_onnx_model *model, acl_report *report);
const char *acl_onnx_function_key(acl_arena *arena, const char *domain, const char *name,
                                  const char *overload);

/* limits.c: a model is held against the limits before it is built, so that a refusal costs little.
 */

/* The file as it is written. It allocates nothing, and leaves damage for the parser to report. */
bool acl_onnx_file_fits(acl_bytes contents, acl_location where, acl_report *report);
/* The parsed model, as it will be once its functions are inlined. */
bool acl_onnx_calls_fit(acl_arena *arena, const acl_onnx_model *model, acl_location where,
                        acl_report *report);

/* order.c */

/* Drops the nodes that no output needs, and moves each of the others after those that it reads,
 * as far as cycles allow. The graphs within it must be in order already. `cut` is NULL but for
 * the model's own graph, whose outputs it changes first. */
void acl_onnx_order(acl_arena *arena, acl_onnx_graph *graph, const acl_cut *cut);

#endif
