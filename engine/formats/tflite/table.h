/* How each TFLite operator becomes ours. */

#ifndef ACL_FORMATS_TFLITE_TABLE_H
#define ACL_FORMATS_TFLITE_TABLE_H

#include "formats/tflite/reader.h"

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
    acl_tflite_builder *build; /* NULL if the operator is refused */
    const char *op;            /* ours, for builders that serve several; or a remedy, if refused */
    size_t inputs;             /* how many must be there */
    acl_tflite_quant_mode quant_mode;
    int activation;        /* 1 more than the field of its options that has the fused one, or 0 */
    bool hybrid;           /* with a float result, it takes UINT8 weights as signed */
    bool has_state;        /* it takes variables, which it starts at zero */
    bool knows_complex;    /* of the others, only those that move data take complex tensors */
    const char *attribute; /* ours, that its second input sets in acl_tflite_with_attribute() */
} acl_tflite_row;

enum { ACL_TFLITE_CUSTOM = 32 };

/* NULL for a code that is newer than the table, and for an unknown name. */
const acl_tflite_row *acl_tflite_builtin(int32_t code);
const acl_tflite_row *acl_tflite_custom(const char *name);

/* layers.c */
acl_tflite_builder acl_tflite_conv, acl_tflite_depthwise, acl_tflite_conv_3d,
    acl_tflite_transpose_conv, acl_tflite_transpose_conv_3d, acl_tflite_transpose_conv_bias,
    acl_tflite_fully_connected, acl_tflite_matmul, acl_tflite_pool, acl_tflite_l2_pool,
    acl_tflite_l2_norm, acl_tflite_lrn, acl_tflite_softmax, acl_tflite_bilinear, acl_tflite_nearest,
    acl_tflite_detection;

/* arithmetic.c */
acl_tflite_builder acl_tflite_plain, acl_tflite_chain, acl_tflite_square,
    acl_tflite_squared_difference, acl_tflite_rsqrt, acl_tflite_not_equal, acl_tflite_floor_div,
    acl_tflite_right_shift, acl_tflite_relu_n1_to_1, acl_tflite_relu_0_to_1, acl_tflite_leaky_relu,
    acl_tflite_gelu, acl_tflite_select, acl_tflite_reduce, acl_tflite_arg, acl_tflite_top_k,
    acl_tflite_cumsum, acl_tflite_bucketize, acl_tflite_convert, acl_tflite_quantize,
    acl_tflite_dequantize, acl_tflite_fake_quant;

/* movers.c */
acl_tflite_builder acl_tflite_same, acl_tflite_new_shape, acl_tflite_drop_axes,
    acl_tflite_with_attribute, acl_tflite_permute, acl_tflite_concat, acl_tflite_pack,
    acl_tflite_unpack, acl_tflite_split, acl_tflite_split_v, acl_tflite_pad, acl_tflite_mirror_pad,
    acl_tflite_slice, acl_tflite_strided_slice, acl_tflite_reverse, acl_tflite_space_depth,
    acl_tflite_space_batch;

/* indexing.c */
acl_tflite_builder acl_tflite_shape, acl_tflite_rank, acl_tflite_broadcast_args, acl_tflite_fill,
    acl_tflite_zeros_like, acl_tflite_range, acl_tflite_one_hot, acl_tflite_gather,
    acl_tflite_gather_nd, acl_tflite_embedding, acl_tflite_scatter_nd, acl_tflite_sparse_to_dense,
    acl_tflite_segments, acl_tflite_diagonal, acl_tflite_set_diagonal, acl_tflite_reverse_sequence,
    acl_tflite_update_slice;

/* recurrent.c */
acl_tflite_builder acl_tflite_rnn, acl_tflite_sequence_rnn, acl_tflite_bidirectional_rnn,
    acl_tflite_lstm, acl_tflite_sequence_lstm, acl_tflite_bidirectional_lstm;

/* spectrum.c */
acl_tflite_builder acl_tflite_rfft, acl_tflite_imaginary, acl_tflite_magnitude;

/* read.c */
acl_tflite_builder acl_tflite_if, acl_tflite_composite;

#endif
