/* Turns dequantize, float operator, quantize into operators on quantised tensors.
 *
 * The reader first writes every node as ONNX defines it, on plain integers and floats. The fold
 * walks those nodes in order, and gives a value a twin where it can: a quantised tensor with the
 * same numbers. No value changes its meaning, so whatever cannot use a twin reads the value itself.
 * What nothing reads in the end is swept away. */

#ifndef ACL_PASSES_REWRITE_QDQ_H
#define ACL_PASSES_REWRITE_QDQ_H

#include "formats/onnx/reader.h"

/* A conv, fully_connected or matmul whose factors have twins. */
typedef struct acl_onnx_product {
    const acl_node *model; /* has the operator and its attributes */
    acl_value *x, *weight; /* the twins */
    acl_value *bias;       /* floats, or NULL */
    acl_type real_type;
} acl_onnx_product;

/* What the fold knows of a value. */
typedef struct acl_onnx_note {
    size_t readers;
    bool live;

    /* Of one that the reader made. Its `producer` stays the reader's node until the sweep. */
    acl_value *twin;
    bool is_real; /* it is its twin dequantised, and not its twin's stored integers */
    acl_type real_type;
    const acl_onnx_product *product;

    /* Of one that the fold made. It takes the namesake's name if that is swept away. */
    acl_desc encoding; /* with a shape only if it is a constant */
    const acl_value *namesake;
    const char *part; /* if set, it is named NAMESAKE.part */
    bool name_is_taken;
} acl_onnx_note;

typedef struct acl_onnx_folder {
    acl_onnx_reader *reader;
    acl_arena *scratch;
    ACL_LIST(acl_onnx_note *) notes; /* by the value's id */
    acl_node_list nodes;             /* the new list */
} acl_onnx_folder;

/* fold_graph.c */

acl_onnx_note *acl_onnx_note_of(acl_onnx_folder *folder, const acl_value *value);
const acl_desc *acl_onnx_encoding(acl_onnx_folder *folder, const acl_value *twin);
void acl_onnx_count_readers(acl_onnx_folder *folder);
/* Lists a new node that reads `x`. */
acl_node *acl_onnx_emit(acl_onnx_folder *folder, const acl_op *op, acl_value *x);
/* The same, with the operator and the attributes of `model`. */
acl_node *acl_onnx_emit_like(acl_onnx_folder *folder, const acl_node *model, acl_value *x);
/* Adds a result to a new node. */
acl_value *acl_onnx_new_result(acl_onnx_folder *folder, acl_node *node, const acl_desc *encoding,
                               const acl_value *namesake);
/* The same for its only result, whose encoding goes into `out`. */
acl_value *acl_onnx_encoded_result(acl_onnx_folder *folder, acl_node *node,
                                   const acl_desc *encoding, const acl_value *namesake);
acl_value *acl_onnx_new_constant(acl_onnx_folder *folder, const acl_desc *desc, const void *data,
                                 const acl_value *namesake);
/* Makes what is live of the new list the graph's, and names the new values. */
void acl_onnx_sweep(acl_onnx_folder *folder);

/* fold.c */

/* The twin of a float, if it is u8 or i8 with one scale; or else NULL. `value` may be NULL. */
acl_value *acl_onnx_byte_twin(acl_onnx_folder *folder, const acl_value *value);
/* Whether each result of the node is an element of its first operand, or for floats zero. */
bool acl_onnx_is_mover(const acl_node *node);
/* Lists a copy of a mover that reads the quantised `x`. It has no results yet. */
acl_node *acl_onnx_emit_mover(acl_onnx_folder *folder, const acl_node *mover, acl_value *x);

/* fold_results.c */

/* The floats `value` in `encoding`, which has one scale: straight from integers where it can be. */
acl_value *acl_onnx_quantised(acl_onnx_folder *folder, acl_value *value, const acl_desc *encoding);

/* fold_products.c */

/* Notes a product, or the addition of its bias. True if a new node now gives its float result. */
bool acl_onnx_fold_product(acl_onnx_folder *folder, const acl_node *node);
/* The node, with no result yet, that gives a product in `encoding`; NULL if its bias forbids. */
acl_node *acl_onnx_emit_requantising(acl_onnx_folder *folder, const acl_value *value,
                                     const acl_desc *encoding);

#endif
