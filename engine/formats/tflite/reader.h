/* What the parts of the TFLite reader share. */

#ifndef ACL_FORMATS_TFLITE_READER_H
#define ACL_FORMATS_TFLITE_READER_H

#include "formats/edits.h"
#include "formats/tflite/flexbuffer.h"

typedef struct acl_tflite_variable acl_tflite_variable;

typedef struct acl_tflite_reader {
    acl_arena *arena;
    acl_report *report;
    acl_held *held;
    const acl_import_request *request;
    acl_graph *graph;
    acl_location where; /* the file as a whole */
    acl_flat_file file;
    acl_flat_vector codes, subgraphs, buffers;
    acl_names names, extents;
    acl_map variables;                        /* by their keys */
    ACL_LIST(acl_tflite_variable *) stateful; /* those that have a state, in its order */
    bool has_assignments;                     /* the file has the operator */
    bool variables_are_broken;                /* an operator that may assign any was refused */
    bool *was_opened;                         /* for each subgraph */
    size_t parts, repeated_parts; /* tensors or operators of subgraphs, and of those opened again */
    bool stopped;                 /* at a limit */
} acl_tflite_reader;

typedef struct acl_tflite_blocks acl_tflite_blocks;
typedef struct acl_tflite_tensor acl_tflite_tensor;
typedef ACL_LIST(acl_tflite_tensor *) acl_tflite_tensors;

/* A tensor of the file, or an intermediate one between two of them.
 *
 * A constant joins the graph only once it is an operand, so those that turn into attributes leave
 * no trace. A node joins it once its result is used; until then its attributes can be set. */
struct acl_tflite_tensor {
    const char *name;
    size_t subgraph, index; /* where the file lists it */
    /* As the file says, where a free extent has some size. Of an intermediate one it is unknown. */
    acl_desc desc;
    acl_quantisation wide_quant; /* of i32 or i64, such as a bias, whose `desc` is plain */
    acl_tflite_blocks *blocks;   /* the scales of a constant, if they are blockwise; likewise */
    const void *data;            /* of a constant */
    acl_value *value;
    acl_node *node; /* which is still to join the graph, with these operands */
    acl_tflite_tensors operands;
    acl_tflite_tensor *quantised; /* the quantised tensor that this is in f32 */
    acl_tflite_tensor *as_signed; /* these bytes as a hybrid layer reads them, once one has */
    unsigned free_axes;           /* a bit for each extent that the file leaves free */
    bool is_unblocked;            /* the floats of a constant with blockwise scales */
    bool is_narrow;               /* a constant of 2 or 4 bits, which `desc` has as bytes */
    bool is_resource;
    acl_tflite_variable *variable; /* what a resource is the handle of, once that is known */
    bool is_state;                 /* the variable of a recurrent layer */
    acl_tflite_tensor *imaginary;  /* of a complex tensor, which itself stands for the real part */
    const char *lack; /* why the engine cannot hold it, which refuses what uses it; or NULL */
    bool keeps_name;  /* an output of the model */
    bool broken;      /* why was reported */
};

struct acl_tflite_variable {
    const char *key, *name;
    acl_tflite_tensor *initial; /* the constant that CALL_ONCE gives it, or NULL */
    bool is_resource, is_described;
    acl_desc desc;
    unsigned free_axes; /* a bit for each extent that a read leaves free */
    bool follows_batch; /* its first extent is the inputs' `batch` */
    bool broken;        /* an assignment was refused */
};

typedef struct acl_tflite_binding {
    acl_tflite_variable *variable;
    acl_tflite_tensor *first; /* its state, or a body's parameter; otherwise NULL */
    acl_tflite_tensor *current;
} acl_tflite_binding;

/* The variables as the graph itself, an arm or a body has them. An arm binds those that it assigns;
 * the others bind those that they read too. */
typedef struct acl_tflite_frame {
    struct acl_tflite_frame *outer;
    bool is_loop;
    ACL_LIST(acl_tflite_binding *) bindings;
    acl_map by_key;
} acl_tflite_frame;

/* One reading of a subgraph. */
typedef struct acl_tflite_scope {
    size_t subgraph;
    acl_flat_vector listed, inputs, outputs, operators;
    acl_tflite_tensor **tensors; /* each is decoded when it is first named */
    acl_branch *branch;          /* where nodes go, unless it is to the graph itself */
    const char *caller;          /* the name of the IF or WHILE that it belongs to, or NULL */
    acl_tflite_frame *frame;
    bool initialises; /* CALL_ONCE calls it, so what it computes is folded */
    int depth;
} acl_tflite_scope;

/* A call's `in` has at least so many entries, which are NULL where an input is absent. */
enum { ACL_TFLITE_INPUTS = 48 };

/* The fused activations, by TFLite's numbers. */
enum {
    ACL_TFLITE_NO_ACTIVATION,
    ACL_TFLITE_RELU,
    ACL_TFLITE_RELU_N1_TO_1,
    ACL_TFLITE_RELU6,
    ACL_TFLITE_TANH
};
extern const char *const acl_tflite_activations[]; /* our names for them */

/* One TFLite operator, while it is imported. */
typedef struct acl_tflite_call {
    acl_tflite_reader *reader;
    acl_tflite_scope *scope;
    const struct acl_tflite_row *row;
    acl_flat_table options;
    acl_bytes custom_options;
    int32_t version;
    acl_tflite_tensor **in, **out;
    size_t input_count, output_count;
    const char *name;      /* of its first result, from which those of its parts are made */
    int activation;        /* the one that is fused */
    bool on_integers;      /* quantised inputs are left so; otherwise they arrive dequantised */
    const acl_desc *moved; /* the encoding of the quantised data that it moves, or NULL */
    bool refused;
    const char **reason; /* the first that was given, to this call or a copy of it */
} acl_tflite_call;

/* read.c */

/* Reports what is wrong with the file, unless it is damaged, which says it all. Returns false. */
bool acl_tflite_error(acl_tflite_reader *reader, const char *format, ...) ACL_PRINTF(2, 3);
bool acl_tflite_may_go_on(const acl_tflite_reader *reader);
/* Begins to read a subgraph that `outer` calls. False at a limit. */
bool acl_tflite_open(acl_tflite_reader *reader, const acl_tflite_scope *outer, size_t subgraph,
                     acl_tflite_scope *scope);
/* Reads those that are `live`, or with NULL all. */
void acl_tflite_read_operators(acl_tflite_reader *reader, acl_tflite_scope *scope,
                               const bool *live);
/* Whether a subgraph's output is a tensor that is written. If not, that is reported. */
bool acl_tflite_check_output(acl_tflite_reader *reader, acl_tflite_tensor *output);

/* tensor.c */

/* It is broken, once that is reported, if there is no such tensor or it is malformed. */
acl_tflite_tensor *acl_tflite_tensor_at(acl_tflite_reader *reader, acl_tflite_scope *scope,
                                        int64_t index);
/* The same, but NULL in silence if there is none, or if its scales lie in further tensors. */
acl_tflite_tensor *acl_tflite_plain_tensor_at(acl_tflite_reader *reader, acl_tflite_scope *scope,
                                              int64_t index);

/* Marks a tensor as broken, and gives its value. If it has none, that is a new one: a result of
 * `node`, which may be NULL. */
acl_value *acl_tflite_break(acl_tflite_reader *reader, acl_tflite_tensor *tensor, acl_node *node);
/* The name that the file gives to a tensor that it lists. */
const char *acl_tflite_name_at(acl_tflite_reader *reader, const acl_tflite_scope *scope,
                               size_t index);

/* blockwise.c */

/* For a tensor whose data was read. False once it is reported what is wrong. */
bool acl_tflite_read_blocks(acl_tflite_reader *reader, acl_tflite_scope *scope,
                            acl_flat_table details, acl_tflite_tensor *tensor);
/* A constant with blockwise scales, in floats: all of it, or the rows that a vector lists. */
acl_tflite_tensor *acl_tflite_unblock(acl_tflite_call *call, acl_tflite_tensor *x,
                                      acl_tflite_tensor *rows);

/* call.c */

/* An operator of the file, at a glance. */
typedef struct acl_tflite_operator {
    const struct acl_tflite_row *row; /* NULL if it is unknown */
    acl_flat_vector inputs, outputs;
    acl_flat_table options;
} acl_tflite_operator;

acl_tflite_operator acl_tflite_operator_at(acl_tflite_reader *reader, const acl_tflite_scope *scope,
                                           size_t index);
bool acl_tflite_has_assignments(acl_tflite_reader *reader);
void acl_tflite_read_operator(acl_tflite_reader *reader, acl_tflite_scope *scope, size_t index);
/* Says why the operator cannot be imported, and returns NULL. */
acl_tflite_tensor *acl_tflite_refuse(acl_tflite_call *call, const char *format, ...)
    ACL_PRINTF(2, 3);
/* A custom operator's options, and a number that they must have. Otherwise the call is refused. */
acl_flex_map acl_tflite_flex(acl_tflite_call *call);
double acl_tflite_option(acl_tflite_call *call, acl_flex_map options, const char *key,
                         size_t index);
/* Makes `result` an output, after the fused activation and in the output's encoding. */
void acl_tflite_give(acl_tflite_call *call, size_t output, acl_tflite_tensor *result);

/* Makes each result of the node of `first` an output, and returns NULL. */
acl_tflite_tensor *acl_tflite_give_all(acl_tflite_call *call, acl_tflite_tensor *first);

/* custom.c */

/* Gives the call's outputs that are still to be given. `reason` is NULL unless it was refused. */
void acl_tflite_custom_node(acl_tflite_call *call, const char *reason);

/* build.c */

/* The result of a new node. An operand may be NULL, to skip one that is optional; so may `op`, for
 * the caller to make it custom. */
acl_tflite_tensor *acl_tflite_apply(acl_tflite_call *call, const char *op,
                                    acl_tflite_tensor *const *operands, size_t count);
#define ACL_TFLITE_OP(call, op, ...)                                                               \
    acl_tflite_apply(call, op, (acl_tflite_tensor *[]){__VA_ARGS__},                               \
                     sizeof((acl_tflite_tensor *[]){__VA_ARGS__}) / sizeof(acl_tflite_tensor *))

/* These set an attribute of the node that makes `result`, and return `result`. */
acl_tflite_tensor *acl_tflite_with(acl_tflite_tensor *result, const char *key, int64_t number);
/* The numbers that `source` holds or will hold. */
acl_tflite_tensor *acl_tflite_with_from(acl_tflite_call *call, acl_tflite_tensor *result,
                                        const char *key, acl_tflite_tensor *source);
/* `out`: the type and the quantisation of `encoding`. */
acl_tflite_tensor *acl_tflite_with_encoding(acl_tflite_tensor *result, const acl_desc *encoding);

/* Adds the node that makes `first` to the graph, with `count` results. With `are_outputs` they are
 * named as the call's outputs. */
acl_tflite_tensor **acl_tflite_results(acl_tflite_call *call, acl_tflite_tensor *first,
                                       size_t count, bool are_outputs);
/* Adds the node that makes the tensor, if it has one; or folds it, if it is a few integers. */
void acl_tflite_settle(acl_tflite_call *call, acl_tflite_tensor *tensor);
/* The value of a settled tensor. A constant that has none yet gets a name like `wish`. */
acl_value *acl_tflite_value(acl_tflite_reader *reader, acl_tflite_tensor *tensor, const char *wish);

/* Constants that the file does not hold. The first does not copy its data. */
acl_tflite_tensor *acl_tflite_constant(acl_tflite_call *call, acl_desc desc, const void *data);
acl_tflite_tensor *acl_tflite_scalar(acl_tflite_call *call, acl_type type, double number);
acl_tflite_tensor *acl_tflite_vector(acl_tflite_call *call, acl_type type, const int64_t *items,
                                     size_t count);

/* Steps that many operators take. */
acl_tflite_tensor *acl_tflite_cast(acl_tflite_call *call, acl_tflite_tensor *x, acl_type to);
/* The same stored integers, under the quantisation of `wanted`. */
acl_tflite_tensor *acl_tflite_recode(acl_tflite_call *call, acl_tflite_tensor *x,
                                     const acl_desc *wanted);
/* An i32 tensor of the file, which is kept plain, under its scales; any other as it is. */
acl_tflite_tensor *acl_tflite_scaled(acl_tflite_call *call, acl_tflite_tensor *x);
/* A quantised tensor of the file in f32; any other as it is. */
acl_tflite_tensor *acl_tflite_real(acl_tflite_call *call, acl_tflite_tensor *x);
acl_tflite_tensor *acl_tflite_clip(acl_tflite_call *call, acl_tflite_tensor *x, double low,
                                   double high);
acl_tflite_tensor *acl_tflite_unsqueeze(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis);
acl_tflite_tensor *acl_tflite_squeeze(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis);
acl_tflite_tensor *acl_tflite_reshape(acl_tflite_call *call, acl_tflite_tensor *x,
                                      const int64_t *shape, size_t rank);
acl_tflite_tensor *acl_tflite_reshape_to(acl_tflite_call *call, acl_tflite_tensor *x,
                                         acl_tflite_tensor *shape);
acl_tflite_tensor *acl_tflite_transpose(acl_tflite_call *call, acl_tflite_tensor *x,
                                        const int64_t *perm, size_t rank);
acl_tflite_tensor *acl_tflite_cut(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                  int64_t start, int64_t end);
acl_tflite_tensor *acl_tflite_cut_every(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                        int64_t start, int64_t end, int64_t step);
/* What lies at one index of an axis, without that axis. */
acl_tflite_tensor *acl_tflite_item(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                   int64_t index);
acl_tflite_tensor *acl_tflite_join(acl_tflite_call *call, acl_tflite_tensor *a,
                                   acl_tflite_tensor *b, int64_t axis);
/* With zeros at the end of an axis. */
acl_tflite_tensor *acl_tflite_lengthen(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis,
                                       int64_t added);
/* A reduction of one axis. */
acl_tflite_tensor *acl_tflite_along(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                    int64_t axis, bool keeps_axis);
/* A fused activation, by TFLite's number, as a node of its own. */
acl_tflite_tensor *acl_tflite_activate(acl_tflite_call *call, acl_tflite_tensor *x, int kind);
acl_tflite_tensor *acl_tflite_expand(acl_tflite_call *call, acl_tflite_tensor *x,
                                     acl_tflite_tensor *shape);
/* An extent of x, as an i64 of rank 0. */
acl_tflite_tensor *acl_tflite_extent(acl_tflite_call *call, acl_tflite_tensor *x, int64_t axis);
/* 0, 1... up to `count`, followed by `trailing` axes of extent 1. */
acl_tflite_tensor *acl_tflite_count(acl_tflite_call *call, acl_type type, acl_tflite_tensor *count,
                                    int trailing);

/* layers.c */

/* A convolution or a dense layer, with the file's bias, which may be NULL, as it needs it. */
acl_tflite_tensor *acl_tflite_layer(acl_tflite_call *call, const char *op, acl_tflite_tensor *x,
                                    acl_tflite_tensor *weight, acl_tflite_tensor *bias);

/* control.c */

/* Our binary operator that a subgraph consists of, or "none" if it `may_replace` and is empty. NULL
 * once the call is refused. */
const char *acl_tflite_reducer(acl_tflite_call *call, int field, bool may_replace);
/* Builds one iteration through `inside`: it replaces each of the `carried` with its next value. */
typedef void acl_tflite_iteration(acl_tflite_call *inside, acl_tflite_tensor *index,
                                  acl_tflite_tensor **carried, const void *context);
/* A loop of `count` iterations. The results are the last carried values, and then the first of them
 * from all iterations. What the iteration reads from outside must be settled. */
acl_tflite_tensor **acl_tflite_scan(acl_tflite_call *call, acl_tflite_tensor *count,
                                    acl_tflite_tensor *const *first, size_t carried,
                                    acl_tflite_iteration *iterate, const void *context);

/* variables.c */

/* The one of that key, which is made if there is none yet. `name` is as the file has it. */
acl_tflite_variable *acl_tflite_variable_of(acl_tflite_reader *reader, const char *key,
                                            const char *name);
/* Before each read or assignment. False, once the call is refused, if it holds something else. */
bool acl_tflite_describe(acl_tflite_call *call, acl_tflite_variable *variable,
                         const acl_desc *desc);
/* NULL if that frame itself has none. */
acl_tflite_binding *acl_tflite_binding_in(const acl_tflite_frame *frame,
                                          const acl_tflite_variable *variable);
acl_tflite_tensor *acl_tflite_current(acl_tflite_reader *reader, acl_tflite_frame *frame,
                                      acl_tflite_variable *variable);
void acl_tflite_assign(acl_tflite_call *call, acl_tflite_variable *variable, acl_tflite_tensor *x);
/* Gives each state its `next`, from the graph's own frame. */
void acl_tflite_close_states(acl_tflite_reader *reader, const acl_tflite_frame *frame);

/* loops.c */

/* What becomes of an input of a WHILE. */
typedef enum acl_tflite_role {
    ACL_TFLITE_CARRIED,
    ACL_TFLITE_UNCHANGED, /* the body reads the outer value */
    ACL_TFLITE_COUNTER,   /* it is the loop's index */
    ACL_TFLITE_STACKED,   /* a list, whose items the loop stacks */
} acl_tflite_role;

typedef struct acl_tflite_loop_plan {
    acl_tflite_role *roles;
    int64_t *results; /* for each input, the body's tensor with its next value or its item */
    acl_tflite_tensors limits; /* the least is the count; with none, the loop has a condition */
    bool *needed, *live;       /* for each of the body's tensors, and each of its operators */
} acl_tflite_loop_plan;

/* For a call whose subgraphs have as many inputs and outputs as they should. */
acl_tflite_loop_plan acl_tflite_plan_loop(const acl_tflite_call *call, acl_tflite_scope *condition,
                                          acl_tflite_scope *scope);

/* ---- How each TFLite operator becomes ours --------------------------------------------------- */

/* What an operator does with quantised tensors. Where it cannot, it is ACL_TFLITE_IN_FLOAT. */
typedef enum acl_tflite_quant_mode {
    ACL_TFLITE_IN_FLOAT,    /* its inputs are dequantised, and its results quantised */
    ACL_TFLITE_REQUANTISES, /* its last node gives the output's encoding */
    ACL_TFLITE_GEMM,        /* likewise, and its weights may have a scale for each channel */
    ACL_TFLITE_MOVES,       /* the stored integers stay as they are, whatever the output's scale */
    ACL_TFLITE_AS_GIVEN,    /* its builder sees to them */
} acl_tflite_quant_mode;

/* Gives the result for the first output. It gives NULL if it has refused the call, or has given
 * the outputs itself. */
typedef acl_tflite_tensor *acl_tflite_builder(acl_tflite_call *call);

typedef struct acl_tflite_row {
    const char *name;
    acl_tflite_builder *build; /* NULL if the engine lacks the operator */
    const char *op;            /* ours, for builders that serve several */
    size_t inputs;             /* how many must be there */
    acl_tflite_quant_mode quant_mode;
    int activation;       /* 1 more than the field of its options that has the fused one, or 0 */
    bool hybrid;          /* with a float result, it takes UINT8 weights as signed */
    bool has_state;       /* it takes variable tensors, which start at zero */
    bool takes_variables; /* by their handles, and may assign them; it needs no outputs */
    bool calls; /* a subgraph, whose operators answer for the types of what they are passed */
    bool knows_blocks; /* its second input keeps blockwise scales, and is not made f32 */
    /* In place of `build` where a tensor is complex. Without it, only data movement takes those. */
    acl_tflite_builder *on_complex;
    const char *attribute; /* ours, that its second input sets in acl_tflite_with_attribute() */
} acl_tflite_row;

enum { ACL_TFLITE_CUSTOM = 32 };

/* NULL for a code that is newer than the table, and for an unknown name. */
const acl_tflite_row *acl_tflite_builtin(int32_t code);
const acl_tflite_row *acl_tflite_custom(const char *name);

/* layers.c */
acl_tflite_builder acl_tflite_conv, acl_tflite_depthwise, acl_tflite_conv_3d,
    acl_tflite_transpose_conv, acl_tflite_transpose_conv_3d, acl_tflite_fully_connected,
    acl_tflite_matmul, acl_tflite_pool, acl_tflite_l2_pool, acl_tflite_l2_norm, acl_tflite_lrn,
    acl_tflite_softmax, acl_tflite_bilinear, acl_tflite_nearest, acl_tflite_detection;

/* arithmetic.c */
acl_tflite_builder acl_tflite_plain, acl_tflite_chain, acl_tflite_square,
    acl_tflite_squared_difference, acl_tflite_rsqrt, acl_tflite_floor_div, acl_tflite_right_shift,
    acl_tflite_relu_n1_to_1, acl_tflite_relu_0_to_1, acl_tflite_leaky_relu, acl_tflite_gelu,
    acl_tflite_select, acl_tflite_reduce, acl_tflite_arg, acl_tflite_top_k, acl_tflite_cumsum,
    acl_tflite_bucketize, acl_tflite_convert, acl_tflite_quantize, acl_tflite_dequantize,
    acl_tflite_fake_quant;

/* movement.c */
acl_tflite_builder acl_tflite_same, acl_tflite_new_shape, acl_tflite_drop_axes,
    acl_tflite_with_attribute, acl_tflite_permute, acl_tflite_concat, acl_tflite_pack,
    acl_tflite_unpack, acl_tflite_split, acl_tflite_split_v, acl_tflite_pad, acl_tflite_mirror_pad,
    acl_tflite_slice, acl_tflite_strided_slice, acl_tflite_reverse, acl_tflite_space_depth,
    acl_tflite_space_batch;

/* indexing.c */
acl_tflite_builder acl_tflite_shape, acl_tflite_rank, acl_tflite_broadcast_args, acl_tflite_fill,
    acl_tflite_zeros_like, acl_tflite_range, acl_tflite_one_hot, acl_tflite_gather,
    acl_tflite_gather_nd, acl_tflite_embedding, acl_tflite_sparse_embedding, acl_tflite_look_up,
    acl_tflite_scatter_nd, acl_tflite_sparse_to_dense, acl_tflite_segments, acl_tflite_diagonal,
    acl_tflite_set_diagonal, acl_tflite_reverse_sequence, acl_tflite_update_slice;

/* recurrent.c */
acl_tflite_builder acl_tflite_rnn, acl_tflite_sequence_rnn, acl_tflite_bidirectional_rnn,
    acl_tflite_lstm, acl_tflite_sequence_lstm, acl_tflite_bidirectional_lstm, acl_tflite_svdf;

/* windows.c */
acl_tflite_builder acl_tflite_dilate, acl_tflite_stablehlo_pad, acl_tflite_reduce_window,
    acl_tflite_stablehlo_reduce_window;

/* slices.c */
acl_tflite_builder acl_tflite_stablehlo_gather, acl_tflite_stablehlo_scatter;

/* mediapipe.c */
acl_tflite_builder acl_tflite_transpose_conv_bias, acl_tflite_pool_with_places, acl_tflite_unpool,
    acl_tflite_resample, acl_tflite_transform_tensor, acl_tflite_transform_landmarks,
    acl_tflite_landmarks_to_matrix;

/* spectrum.c */
acl_tflite_builder acl_tflite_rfft, acl_tflite_real_part, acl_tflite_imaginary_part,
    acl_tflite_magnitude, acl_tflite_complex_sum, acl_tflite_complex_product,
    acl_tflite_complex_cast;

/* dynamic.c */
acl_tflite_builder acl_tflite_where, acl_tflite_unique, acl_tflite_suppress, acl_tflite_random,
    acl_tflite_multinomial;

/* variables.c */
acl_tflite_builder acl_tflite_var_handle, acl_tflite_read_variable, acl_tflite_assign_variable;

/* control.c */
acl_tflite_builder acl_tflite_composite, acl_tflite_call_once, acl_tflite_if, acl_tflite_case,
    acl_tflite_while;

#endif
