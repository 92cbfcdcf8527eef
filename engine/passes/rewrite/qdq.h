/* QDQ fusion: turns dequantize, float operator, quantize into one operator on quantised tensors.
 *
 * An importer first writes every node as its format defines it, on plain integers and floats. The
 * fusion walks those nodes in order, and gives a value a twin where it can: a quantised tensor with
 * the same numbers. No value changes its meaning, so whatever cannot use a twin reads the value
 * itself. What nothing reads in the end is removed.
 *
 * It rewrites the source graph and needs no shapes, so free extents stay free, and acl-import can
 * write the result. */

#ifndef ACL_PASSES_REWRITE_QDQ_H
#define ACL_PASSES_REWRITE_QDQ_H

#include "formats/import.h"

#ifdef ACL_WITHOUT_IMPORTERS
#define acl_fuse_qdq NULL
#else
acl_qdq_fusion acl_fuse_qdq;
#endif

/* ---- What qdq.c takes from qdq_operators.c --------------------------------------------------- */

/* A conv, fully_connected or matmul whose factors have twins. */
typedef struct acl_qdq_gemm {
    const acl_node *model; /* has the operator and its attributes */
    acl_value *x, *weight; /* the twins */
    acl_value *bias;       /* floats, or NULL */
    acl_type real_type;
} acl_qdq_gemm;

typedef struct acl_qdq_note {
    size_t readers; /* its use count before the fusion */
    bool live;      /* after it */

    /* Of a value that the importer made. Its `producer` stays the importer's node until the end. */
    acl_value *twin;
    bool is_real; /* it is its twin dequantised, and not its twin's stored integers */
    acl_type real_type;
    const acl_qdq_gemm *gemm;

    /* Of one that the fusion made. It takes the namesake's name if that is removed. */
    acl_desc encoding; /* with a shape only if it is a constant */
    const acl_value *namesake;
    const char *part; /* if set, it is named NAMESAKE.part */
    bool name_is_taken;
} acl_qdq_note;

typedef struct acl_qdq {
    acl_graph *graph;
    acl_arena *scratch;
    ACL_LIST(acl_qdq_note *) notes; /* by the value's id */
} acl_qdq;

acl_qdq_note *acl_qdq_note_of(acl_qdq *self, const acl_value *value);
const acl_desc *acl_qdq_encoding(acl_qdq *self, const acl_value *twin);

/* Appends a new node that reads `x`, and has no results yet. */
acl_node *acl_qdq_emit(acl_qdq *self, const acl_op *op, acl_value *x);
/* The same, with the operator and the attributes of `model`. */
acl_node *acl_qdq_emit_like(acl_qdq *self, const acl_node *model, acl_value *x);
/* The same for a node that only selects elements of `x`. It keeps its other operands. */
acl_node *acl_qdq_emit_selection(acl_qdq *self, const acl_node *model, acl_value *x);
acl_value *acl_qdq_new_result(acl_qdq *self, acl_node *node, const acl_desc *encoding,
                              const acl_value *namesake);
/* The same for a node's only result, whose encoding goes into `out`. */
acl_value *acl_qdq_encoded_result(acl_qdq *self, acl_node *node, const acl_desc *encoding,
                                  const acl_value *namesake);
acl_value *acl_qdq_new_constant(acl_qdq *self, const acl_desc *desc, const void *data,
                                const acl_value *namesake);
/* The integers of a constant, lazy or not, under the scales of `desc`. */
acl_value *acl_qdq_encoded_constant(acl_qdq *self, const acl_value *constant, const acl_desc *desc,
                                    const acl_value *namesake);

/* Notes a GEMM, or the addition of its bias. True if a new node now gives its float result. */
bool acl_qdq_fuse_gemm(acl_qdq *self, const acl_node *node);
/* Makes a layer of a float matmul by the transpose of dequantised weights, as folding the transpose
 * would widen them. True if it has. */
bool acl_qdq_fuse_transposed_weights(acl_qdq *self, const acl_node *node);
/* The floats `value` in `encoding`, which has one scale: straight from integers where it can be.
 * The quantize has moved back by `distance` nodes so far. */
acl_value *acl_qdq_quantised(acl_qdq *self, acl_value *value, const acl_desc *encoding,
                             int distance);

#endif
