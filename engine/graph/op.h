/* What an operator is: its tables, its rules and its reference code.
 *
 * Validation takes a node through these in order, and stops at the first that fails:
 *   the tables   required attributes, their ranges, the operands' number and types
 *   imply        for each weight that was left out
 *   validate     the operator's own rules
 *   infer        the results' descriptors, and the node's `params`
 * and then checks the results against the limits and against what `out` says. */

#ifndef ACL_GRAPH_OP_H
#define ACL_GRAPH_OP_H

#include "base/desc.h"
#include "base/diagnostics/report.h"

typedef struct acl_node acl_node;

typedef enum acl_attribute_kind {
    ACL_INT,
    ACL_INTS, /* a lone number is a list of one */
    ACL_FLOAT,
    ACL_FLOATS, /* likewise */
    ACL_FLAG,
    ACL_CHOICE,         /* one of `words` */
    ACL_INTS_OR_CHOICE, /* as `pad` is */
    ACL_BRANCH,         /* the name of a block */
} acl_attribute_kind;

/* Flags of attributes. */
enum {
    ACL_REQUIRED = 1 << 0,
    ACL_POSITIVE = 1 << 1,     /* each number is above 0, and below 2^31 if it is an integer */
    ACL_NOT_NEGATIVE = 1 << 2, /* likewise, but 0 will do */
    /* It sizes the result, so a reshape may change it. A change of any other fails a guard. */
    ACL_SIZES = 1 << 3,
    ACL_STARTS = 1 << 4, /* a check takes it as 0 where it comes from data, and not as a size */
};

/* Tables of attributes and of operands end in {0}. */
typedef struct acl_attribute {
    const char *name;
    acl_attribute_kind kind;
    unsigned flags;
    const char *fallback; /* the default, as a graph would write one number or word; or NULL */
    const char *doc;
    const char *const *words; /* ends in NULL */
} acl_attribute;

/* Flags of operands. */
enum {
    ACL_OPTIONAL = 1 << 0,
    ACL_REPEATED = 1 << 1, /* the last operand may be given any number of times */
    ACL_WEIGHT = 1 << 2, /* if it is left out, `imply` describes it and it is found as NODE.name */
    ACL_LAID_OUT = 1 << 3,    /* it is transposed along with the results; see `permute` */
    ACL_STORED_FLAT = 1 << 4, /* the weights file holds it as a vector, whatever `imply` says */
    ACL_KEYED = 1 << 5, /* a graph gives it under its own name, as `accumulate: sum`, not in `in` */
    ACL_SEQUENCE = 1 << 6, /* it is a sequence of tensors, and no tensor */
};

typedef struct acl_operand {
    const char *name;
    unsigned types; /* a set, such as ACL_FLOAT_TYPES */
    unsigned flags;
    const char *doc;
} acl_operand;

/* The traits of operators. Passes, importers and tools ask for these, and keep no lists of names.
 */
enum {
    ACL_OP_VIEW = 1 << 0,       /* the result is the first operand's bytes, so it needs no step */
    ACL_OP_SPATIAL = 1 << 1,    /* it has `layout`, and tuned back ends get it channels-last */
    ACL_OP_SHAPE_ONLY = 1 << 2, /* it reads its operands' descriptors, and never their data */
    ACL_OP_QUANTISED = 1 << 3,  /* it is about quantised numbers, even if no tensor has a scale */
    /* A result element depends only on the operand elements at its own (broadcast) position, so a
     * kernel may work in place. */
    ACL_OP_ELEMENTWISE = 1 << 4,
    /* A matrix product. With quantised operands it accumulates in i32, and then requantises. */
    ACL_OP_GEMM = 1 << 5,
    ACL_OP_LAYER = 1 << 6, /* a GEMM whose operands are those of ops/nn/layer.h */

    /* Each result element is a copy of an element of the first operand, so the operator commutes
     * with quantisation. Ask acl_node_selects(), since that may depend on the attributes. */
    ACL_OP_SELECTS = 1 << 7,
    /* Its results stay within the first operand's range, and keep its scale and zero point. */
    ACL_OP_KEEPS_SCALE = 1 << 8,
    ACL_OP_MOVES_DATA = ACL_OP_SELECTS | ACL_OP_KEEPS_SCALE,
    /* Any operand may be quantised in any way, and `out` chooses the result's scale. */
    ACL_OP_REQUANTISES = 1 << 9,
    /* It has an int8 form, but one that loses too much to be chosen automatically: its numbers span
     * many orders of magnitude, or one step of error in the operand makes many in the result. */
    ACL_OP_LOSSY_IN_INT8 = 1 << 10,

    /* The result holds all its operands' numbers and no others, rearranged or converted. */
    ACL_OP_KEEPS_VALUES = 1 << 11,
    ACL_OP_PROBABILITIES = 1 << 12, /* its results are probabilities */
    ACL_OP_TAKES_MASK = 1 << 13,    /* minus infinity in an operand is a mask, and no fault */

    /* Its results' extents depend on its operands' elements, so `infer` reads their data. It runs
     * on the host, while the nodes after it are reshaped. A check has no data; see `trial_extent`.
     */
    ACL_OP_SIZED_BY_DATA = 1 << 14,
    ACL_OP_RANDOM = 1 << 15, /* each run gives other results, drawn from acl_data's `seed` */
    /* The executor runs it between segments, on whole values: it has blocks, or sequences. */
    ACL_OP_CONTROL = 1 << 16,
    /* It is not one of the engine's: a program registers it, or it is refused. See custom.h. */
    ACL_OP_CUSTOM = 1 << 30,
};

/* The data that a node reads and writes, in the order of its operands and results. An input that
 * is absent is NULL. Outputs overlap inputs only where their back end allows it (backend.h). */
typedef struct acl_data {
    const void *const *inputs;
    void *const *outputs;
    void *scratch; /* aligned to ACL_ALIGNMENT */
    uint64_t seed; /* follows from the executor's seed, and differs from each run to the next */
} acl_data;

typedef enum acl_implied { ACL_IMPLIED, ACL_NOT_NEEDED, ACL_CANNOT_IMPLY } acl_implied;

#define ACL_ANY_RESULTS (-1)

typedef struct acl_op {
    const char *name;
    const char *doc;
    const acl_operand *operands;
    const acl_attribute *attributes; /* or NULL */
    int results; /* the most that a node may name: 0 means 1; or ACL_ANY_RESULTS */
    unsigned flags;
    const void *variant; /* tells apart the members of a family that share their functions */

    /* Describes a weight that was left out, from the attributes and the earlier operands. It
     * reports why before it answers ACL_CANNOT_IMPLY. */
    acl_implied (*imply)(const acl_node *node, size_t operand, acl_desc *desc, acl_report *report);

    /* Optional. Looks only at descriptors and attributes, never at data. */
    bool (*validate)(const acl_node *node, acl_report *report);

    /* Sets each result's descriptor. Puts what running needs into node->params, so that no back end
     * looks up an attribute or works out a rule again, and sets node->multiply_adds,
     * node->scratch_bytes and node->domain where they apply. */
    bool (*infer)(acl_node *node, acl_report *report);

    /* Plain loops with wide accumulators. It is not called when every result is empty. */
    void (*reference)(const acl_node *node, const acl_data *data);

    /* Optional. Rewrites the attributes of a checked node so that, given its ACL_LAID_OUT operands
     * transposed by `perm` (first widened to `rank`), it gives its results transposed by `perm`.
     * Returns false, having changed nothing, if it cannot. */
    bool (*permute)(acl_node *node, const int *perm, int rank);

    /* Optional, with ACL_OP_SELECTS: whether this node does. It need not have been checked. */
    bool (*selects)(const acl_node *node);

    /* Optional. A bound on how many elements the reference code reads for one element of the
     * result, where that is many and node->multiply_adds does not say. */
    double (*reads_per_result)(const acl_node *node);
} acl_op;

/* See ACL_OP_SELECTS. */
bool acl_node_selects(const acl_node *node);

/* The index of an attribute in the operator's table, or -1. */
int acl_op_attribute(const acl_op *op, const char *name);
size_t acl_op_attribute_count(const acl_op *op);
size_t acl_op_operand_count(const acl_op *op);
/* How many stand in `in`; the keyed ones follow them. */
size_t acl_op_listed_operands(const acl_op *op);
/* The row for a node's operand `index`, which may be a repeat of the last; NULL if there is none.
 */
const acl_operand *acl_op_operand(const acl_op *op, size_t index);

#endif
