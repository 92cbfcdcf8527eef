/* The table that says what each ONNX operator becomes, and the functions that its rows name. */

#ifndef ACL_FORMATS_ONNX_TABLE_H
#define ACL_FORMATS_ONNX_TABLE_H

#include "formats/onnx/formula.h"

/* Where one of our attributes comes from. */
typedef struct acl_onnx_rule {
    const char *theirs; /* ONNX's attribute, if it ever had one */
    const char *ours;   /* NULL if theirs cannot change the result */
    int input;          /* the input that holds the numbers instead... */
    int input_since;    /* ...from this opset on; 0 if none does */
} acl_onnx_rule;

#define ACL_ONNX_ALL_INPUTS (-1)

typedef struct acl_onnx_row {
    const char *name;
    const char *op;             /* ours; NULL if `function` chooses */
    int operands;               /* how many of the first inputs are its operands */
    const acl_onnx_rule *rules; /* ends in {0}; or NULL */
    /* Does what rules cannot, after them. */
    void (*function)(acl_onnx_call *call);
    int since; /* the oldest opset in which it means this */
    /* In place of all that: the names of its inputs and attributes, and its one result. */
    const char *signature, *formula;
} acl_onnx_row;

/* NULL if there is none. */
const acl_onnx_row *acl_onnx_row_find(const acl_onnx_node *node);

/* operators/attention.c */
void acl_onnx_attention(acl_onnx_call *call);
void acl_onnx_rotary_embedding(acl_onnx_call *call);
void acl_onnx_microsoft_rotary_embedding(acl_onnx_call *call);
void acl_onnx_causal_conv(acl_onnx_call *call);
void acl_onnx_linear_attention(acl_onnx_call *call);
void acl_onnx_grouped_matmul(acl_onnx_call *call);
/* The functions that its formulas call. */
extern const char *const acl_onnx_attention_functions[];

/* operators/blocks.c */
void acl_onnx_matmul_nbits(acl_onnx_call *call);
void acl_onnx_gather_block_quantized(acl_onnx_call *call);

/* operators/composites.c */
void acl_onnx_is_inf(acl_onnx_call *call);
void acl_onnx_bit_shift(acl_onnx_call *call);
void acl_onnx_bit_cast(acl_onnx_call *call);
void acl_onnx_swish(acl_onnx_call *call);
void acl_onnx_log_of_sum(acl_onnx_call *call);
void acl_onnx_log_sum_exp(acl_onnx_call *call);
void acl_onnx_global_lp_pool(acl_onnx_call *call);
void acl_onnx_mean_variance_norm(acl_onnx_call *call);
void acl_onnx_loss(acl_onnx_call *call);
void acl_onnx_image_scaler(acl_onnx_call *call);

/* operators/control.c */
void acl_onnx_if(acl_onnx_call *call);
void acl_onnx_loop(acl_onnx_call *call);
void acl_onnx_scan(acl_onnx_call *call);
void acl_onnx_sequence_map(acl_onnx_call *call);

/* operators/einsum.c */
void acl_onnx_einsum(acl_onnx_call *call);

/* operators/fused.c */
void acl_onnx_skip_norm(acl_onnx_call *call);
void acl_onnx_embed_norm(acl_onnx_call *call);
void acl_onnx_quantised_embed_norm(acl_onnx_call *call);
void acl_onnx_fast_gelu(acl_onnx_call *call);

/* operators/fused_attention.c */
void acl_onnx_group_query_attention(acl_onnx_call *call);
void acl_onnx_multi_head_attention(acl_onnx_call *call);
void acl_onnx_projected_attention(acl_onnx_call *call);
void acl_onnx_quantised_attention(acl_onnx_call *call);

/* operators/indexing.c */
void acl_onnx_one_hot(acl_onnx_call *call);
void acl_onnx_hardmax(acl_onnx_call *call);
void acl_onnx_compress(acl_onnx_call *call);
void acl_onnx_eye_like(acl_onnx_call *call);
void acl_onnx_center_crop_pad(acl_onnx_call *call);
void acl_onnx_reverse_sequence(acl_onnx_call *call);
void acl_onnx_tensor_scatter(acl_onnx_call *call);

/* operators/integer.c */
void acl_onnx_conv_integer(acl_onnx_call *call);
void acl_onnx_matmul_integer(acl_onnx_call *call);
void acl_onnx_matmul_integer_to_float(acl_onnx_call *call);
void acl_onnx_dynamic_quantize_matmul(acl_onnx_call *call);
/* Sets the variable `qkv` from x, weights, bias, x_scale, weight_scale, x_zero and weight_zero. */
void acl_onnx_quantised_projection(acl_onnx_call *call);

/* operators/layers.c */
void acl_onnx_note_bias(acl_onnx_call *call);
void acl_onnx_conv(acl_onnx_call *call);
void acl_onnx_conv_transpose(acl_onnx_call *call);
void acl_onnx_pool(acl_onnx_call *call);
void acl_onnx_average_pool(acl_onnx_call *call);
void acl_onnx_batch_norm(acl_onnx_call *call);
void acl_onnx_upsample(acl_onnx_call *call);
void acl_onnx_resize(acl_onnx_call *call);
void acl_onnx_roi_align(acl_onnx_call *call);
void acl_onnx_non_max_suppression(acl_onnx_call *call);

/* operators/matmul.c */
void acl_onnx_matmul(acl_onnx_call *call);
void acl_onnx_gemm(acl_onnx_call *call);
void acl_onnx_fused_matmul(acl_onnx_call *call);

/* operators/packed.c */
void acl_onnx_pack(acl_onnx_call *call);
void acl_onnx_unpack(acl_onnx_call *call);
void acl_onnx_dequantize_packed(acl_onnx_call *call);

/* operators/quantised.c */
void acl_onnx_quantize(acl_onnx_call *call);
void acl_onnx_dequantize(acl_onnx_call *call);
void acl_onnx_qlinear_conv(acl_onnx_call *call);
void acl_onnx_qlinear_binary(acl_onnx_call *call);
void acl_onnx_qlinear_unary(acl_onnx_call *call);
void acl_onnx_qlinear_average_pool(acl_onnx_call *call);
void acl_onnx_qlinear_softmax(acl_onnx_call *call);
void acl_onnx_qlinear_concat(acl_onnx_call *call);
void acl_onnx_qgemm(acl_onnx_call *call);

/* operators/random.c */
void acl_onnx_random(acl_onnx_call *call);
void acl_onnx_bernoulli(acl_onnx_call *call);
void acl_onnx_multinomial(acl_onnx_call *call);

/* operators/recurrent.c */
void acl_onnx_recurrent(acl_onnx_call *call);

/* operators/sequences.c */
void acl_onnx_sequence_of(acl_onnx_call *call);
void acl_onnx_sequence_insert(acl_onnx_call *call);
void acl_onnx_sequence_erase(acl_onnx_call *call);
void acl_onnx_sequence_at(acl_onnx_call *call);
void acl_onnx_sequence_length(acl_onnx_call *call);
void acl_onnx_split_to_sequence(acl_onnx_call *call);
void acl_onnx_concat_sequence(acl_onnx_call *call);

/* operators/signal.c */
void acl_onnx_dft(acl_onnx_call *call);
void acl_onnx_stft(acl_onnx_call *call);
void acl_onnx_cosine_window(acl_onnx_call *call);
void acl_onnx_mel_weight_matrix(acl_onnx_call *call);

/* operators/simple.c */
void acl_onnx_constant_node(acl_onnx_call *call);
void acl_onnx_constant_of_shape(acl_onnx_call *call);
void acl_onnx_identity(acl_onnx_call *call);
void acl_onnx_dropout(acl_onnx_call *call);
void acl_onnx_optional(acl_onnx_call *call);
void acl_onnx_cast(acl_onnx_call *call);
void acl_onnx_clip(acl_onnx_call *call);
void acl_onnx_pad(acl_onnx_call *call);
void acl_onnx_softmax(acl_onnx_call *call);
void acl_onnx_split(acl_onnx_call *call);
void acl_onnx_chain(acl_onnx_call *call);
void acl_onnx_mean(acl_onnx_call *call);

/* operators/spatial.c */
void acl_onnx_affine_grid(acl_onnx_call *call);
void acl_onnx_col2im(acl_onnx_call *call);
void acl_onnx_crop(acl_onnx_call *call);
void acl_onnx_max_roi_pool(acl_onnx_call *call);
void acl_onnx_max_unpool(acl_onnx_call *call);
void acl_onnx_deform_conv(acl_onnx_call *call);
/* An attribute as a constant of f32 or i64, of rank 0 or 1; or NULL if it does not suit. */
acl_onnx_item *acl_onnx_numbers(acl_onnx_call *call, const acl_onnx_attribute *attribute,
                                acl_type type, int rank);

#endif
