/* What the parts of the ONNX reader share. */

#ifndef ACL_FORMATS_ONNX_READER_H
#define ACL_FORMATS_ONNX_READER_H

#include "formats/folder.h"
#include "formats/import.h"
#include "formats/onnx/proto.h"
#include "formats/tensors/stored.h"

#define ACL_ONNX_NEWEST_OPSET 29

typedef struct acl_onnx_item acl_onnx_item;
typedef struct acl_onnx_call acl_onnx_call;

typedef struct acl_onnx_reader {
    acl_arena *arena;
    acl_report *report;
    acl_graph *graph;
    acl_location where;             /* the file as a whole */
    const acl_model_folder *folder; /* NULL for a model in memory */
    const acl_import_request *request;
    acl_onnx_model model;
    acl_onnx_call *call; /* the innermost that is being converted, or NULL */
    acl_names names;
    acl_map data_files;     /* from a location to its acl_bytes, with no data if it was refused */
    acl_map views;          /* the items that acl_onnx_view() has made */
    uint64_t file_bytes;    /* of the model, and of the data files that are open */
    uint64_t decoded_bytes; /* of the constants that were read from them */
    uint64_t listed_parts;  /* of the sequences that were resolved while reading */
    uint64_t node_count;    /* of ours, of which one of ONNX's may give many */
    ACL_LIST(acl_onnx_item *) made_sequences; /* which came to need a node after all */
    bool stopped;                             /* at a limit */
    bool has_scales;                          /* there is a quantize or a dequantize to fuse */
} acl_onnx_reader;

typedef struct acl_onnx_sequence acl_onnx_sequence;

/* What an ONNX name stands for. A constant is decoded when it is first looked at, and enters the
 * graph only once it is an operand, so those that turn into attributes leave no trace. */
struct acl_onnx_item {
    const char *name;
    const acl_onnx_tensor *tensor; /* until it is decoded */
    acl_desc desc;
    const void *data;              /* of a constant */
    const acl_lazy_constant *lazy; /* in its place, for a large matrix that must be converted */
    acl_value *value;
    const char *lacked_type; /* of a constant that the engine cannot hold; its value is broken */
    bool is_read_now;        /* it is never lazy */
    acl_onnx_item *widened;  /* of a constant of int4 or uint4: see acl_onnx_widened() */
    bool is_narrow;          /* its bytes each hold 4 bits at most */
    bool is_step; /* on the way to a result of the call that made it, and not itself one */
    bool is_sequence;
    const acl_onnx_sequence *sequence; /* what is known of one, which may have no value yet */
};

/* One reading of a graph. A function's body has one for each call. */
typedef struct acl_onnx_scope {
    struct acl_onnx_scope *parent; /* of a branch */
    const acl_onnx_graph *graph;
    acl_branch *branch; /* where nodes go, unless it is to the graph itself */
    const acl_map *opsets;
    acl_map arguments; /* the attributes of the function's call */
    acl_map items;
    acl_map shared;      /* the variables that acl_onnx_share() has computed */
    acl_map exact_names; /* for the results that are outputs of the model */
} acl_onnx_scope;

/* One ONNX node, on its way to becoming ours. */
struct acl_onnx_call {
    acl_onnx_reader *reader;
    acl_onnx_scope *scope;
    const acl_onnx_node *source;
    int64_t opset;
    acl_onnx_attributes attributes; /* with references resolved */
    acl_onnx_item **inputs;         /* NULL where one is skipped */
    bool *attribute_taken, *input_taken;
    const char *name; /* see acl_onnx_name() */
    acl_node *node;   /* the one being built; the last gives the call's results */
    bool refused;
    const char *reason;           /* NULL if it is only that the engine has no such operator */
    acl_map variables;            /* of its formulas */
    const char *const *functions; /* that they may call, beside the prelude; NULL or ends in NULL */
};

/* tensor.c */

/* NULL if the engine has no such type. */
const acl_stored_type *acl_onnx_type(int64_t type);
acl_phrase acl_onnx_type_phrase(int64_t type);
/* Whether the item is a constant; then it has its `desc` and `data`. It may be NULL. */
bool acl_onnx_is_constant(acl_onnx_reader *reader, acl_onnx_item *item);
/* The descriptor of a constant or an input; NULL for a result. The item may be NULL. */
const acl_desc *acl_onnx_known_desc(acl_onnx_reader *reader, acl_onnx_item *item);
/* A constant of int4 or uint4 as one of i8 or u8. Any other item, or NULL, stays as it is. */
acl_onnx_item *acl_onnx_widened(acl_onnx_reader *reader, acl_onnx_item *item);
/* A constant's elements under another shape; or with `packed`, the integers that its bytes hold.
 * Equal views are one item, so weights that several nodes read are held once. */
acl_onnx_item *acl_onnx_view(acl_onnx_reader *reader, acl_onnx_item *constant, acl_desc desc,
                             const acl_stored_type *packed);
/* Counts a tensor that is about to be made against the limit. False once that is reported. */
bool acl_onnx_may_decode(acl_onnx_reader *reader, const acl_desc *desc);
void acl_onnx_report_lacked_type(acl_onnx_reader *reader, const acl_onnx_item *item);
/* The item's value. A constant that has none yet gets a name like `wish`, and one of a type that
 * the engine lacks refuses the reader's call. */
acl_value *acl_onnx_value(acl_onnx_reader *reader, acl_onnx_item *item, const char *wish);

/* operators/sequences.c */

/* Adds the node that makes the item's `sequence` at run time. */
acl_value *acl_onnx_sequence_value(acl_onnx_reader *reader, const acl_onnx_item *item);
/* Steps, where they are needed. */
acl_onnx_item *acl_onnx_length_of(acl_onnx_call *call, acl_onnx_item *sequence);
acl_onnx_item *acl_onnx_part_of(acl_onnx_call *call, acl_onnx_item *sequence,
                                acl_onnx_item *position);

/* scope.c */

acl_onnx_item *acl_onnx_define(acl_onnx_reader *reader, acl_onnx_scope *scope, const char *name,
                               acl_onnx_item item);
void acl_onnx_define_initialisers(acl_onnx_reader *reader, acl_onnx_scope *scope);
void acl_onnx_read_nodes(acl_onnx_reader *reader, acl_onnx_scope *scope);
/* Makes an output an optional value that is empty. What reads it lacks that input. */
void acl_onnx_give_nothing(acl_onnx_call *call, size_t output);
/* What the scope's graph gives as an output. It is broken, once reported, if nothing defines it. */
acl_onnx_item *acl_onnx_output(acl_onnx_reader *reader, acl_onnx_scope *scope, size_t index);

/* call.c: taking what the ONNX node has. Whatever is never taken is refused. */

/* The node's own, or else that of its first output. */
const char *acl_onnx_name_in_file(const acl_onnx_node *node);
/* Notes why the node cannot be imported, unless there is a reason already. Returns false. */
bool acl_onnx_refuse(acl_onnx_call *call, const char *format, ...) ACL_PRINTF(2, 3);
void acl_onnx_warn(acl_onnx_call *call, const char *format, ...) ACL_PRINTF(2, 3);
/* These two give NULL for what is absent. */
acl_onnx_item *acl_onnx_take_input(acl_onnx_call *call, size_t index);
const acl_onnx_attribute *acl_onnx_take(acl_onnx_call *call, const char *name);
acl_ints acl_onnx_take_ints(acl_onnx_call *call, const char *name);
int64_t acl_onnx_take_int(acl_onnx_call *call, const char *name, int64_t fallback);
double acl_onnx_take_float(acl_onnx_call *call, const char *name, double fallback);
const char *acl_onnx_take_word(acl_onnx_call *call, const char *name, const char *fallback);
/* NULL, once refused, if the engine lacks it. */
const acl_stored_type *acl_onnx_take_type(acl_onnx_call *call, const char *name);
acl_type acl_onnx_take_type_or(acl_onnx_call *call, const char *name, acl_type fallback);
void acl_onnx_refuse_the_untaken(acl_onnx_call *call);
/* Whether anything reads that output. */
bool acl_onnx_is_needed(const acl_onnx_call *call, size_t output);

/* call.c: making our nodes. */

/* The short unique name of the call's result, from which those of its parts are made. */
const char *acl_onnx_name(acl_onnx_call *call);
/* Starts call->node. */
void acl_onnx_begin(acl_onnx_call *call, const char *op);
/* The same, with `x` as its first operand. */
void acl_onnx_begin_on(acl_onnx_call *call, const char *op, acl_onnx_item *x);
/* Ends call->node as a step on the way, and gives its result. */
acl_onnx_item *acl_onnx_end_step(acl_onnx_call *call);
/* The same for the step that takes the call's name; what follows is named NAME.rest. */
acl_onnx_item *acl_onnx_end_named_step(acl_onnx_call *call, const char *rest);
/* Gives one more result of a step. */
acl_onnx_item *acl_onnx_add_step_result(acl_onnx_call *call, acl_node *step, const char *part);
/* Whole steps. `b` is NULL for an operator with one operand. */
acl_onnx_item *acl_onnx_cast_step(acl_onnx_call *call, acl_onnx_item *x, acl_type type);
acl_onnx_item *acl_onnx_step(acl_onnx_call *call, const char *op, acl_onnx_item *a,
                             acl_onnx_item *b);
/* Along the first axis. */
acl_onnx_item *acl_onnx_sliced(acl_onnx_call *call, acl_onnx_item *x, int64_t start, int64_t end,
                               int64_t step);
acl_onnx_item *acl_onnx_gathered(acl_onnx_call *call, acl_onnx_item *x, acl_onnx_item *indices,
                                 int64_t axis);
acl_onnx_item *acl_onnx_unsqueezed(acl_onnx_call *call, acl_onnx_item *x, int64_t axis);
/* Extents are not known here, so this scalar is a step too. */
acl_onnx_item *acl_onnx_extent_of(acl_onnx_call *call, acl_onnx_item *x, int64_t axis);
/* Ends call->node as a step, and starts another with that as its first operand. */
void acl_onnx_then(acl_onnx_call *call, const char *op);
/* `item` may be NULL, to skip an optional operand. */
void acl_onnx_add_operand(acl_onnx_call *call, acl_onnx_item *item);
void acl_onnx_add_literal(acl_onnx_call *call, double number);
/* A constant that the file does not hold as such. The data is not copied. */
acl_onnx_item *acl_onnx_constant(acl_onnx_call *call, acl_desc desc, const void *data);
/* An i64 constant of one element, with rank 0 or 1. */
acl_onnx_item *acl_onnx_integer(acl_onnx_call *call, int64_t number, int rank);
/* Makes an output another name for `item`. */
void acl_onnx_give(acl_onnx_call *call, size_t output, acl_onnx_item *item);
/* The same, but a step of this call takes the output's name, so that no copy need have it.
 * `item` is NULL once the call is refused. */
void acl_onnx_give_step(acl_onnx_call *call, size_t output, acl_onnx_item *item);
/* Makes an output the next result of call->node. */
acl_onnx_item *acl_onnx_add_output(acl_onnx_call *call, size_t output);
/* Ends call->node, which has its results. */
void acl_onnx_end(acl_onnx_call *call);
/* Ends call->node, if there is one, with the outputs as its results. */
void acl_onnx_finish(acl_onnx_call *call);

/* custom.c */

/* How much had been built when a call began. */
typedef struct acl_onnx_mark {
    size_t nodes, sequences;
} acl_onnx_mark;

/* As a program registers it: "Relu" or "com.microsoft.QGemm". */
const char *acl_onnx_operator_name(acl_arena *arena, const acl_onnx_node *node);
acl_onnx_mark acl_onnx_mark_of(const acl_onnx_call *call);
/* Puts one custom node in the place of all that the call has built. */
void acl_onnx_make_custom(acl_onnx_call *call, acl_onnx_mark mark);

/* mapping.c */

/* Builds the call's nodes as the table says, or refuses it. */
void acl_onnx_map(acl_onnx_call *call);
/* Sets the attributes of call->node by the rules of the call's row. */
void acl_onnx_apply_rules(acl_onnx_call *call);
/* Gives an attribute of call->node the numbers that `item` holds or will hold, if it is there. */
void acl_onnx_set_from(acl_onnx_call *call, const char *key, acl_onnx_item *item);
/* Refuses the call, naming ONNX's attribute `theirs`, if ours has no such word. */
void acl_onnx_set_word(acl_onnx_call *call, const char *key, const char *theirs, const char *word);

#endif
