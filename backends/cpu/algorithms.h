/* The algorithms: each turns a node into a kernel. Spatial nodes come channels-last, and no node
 * comes whose results are all empty. */

#ifndef ACL_BACKENDS_CPU_ALGORITHMS_H
#define ACL_BACKENDS_CPU_ALGORITHMS_H

#include "backends/cpu/work.h"

/* `kernels` lasts as long as the context's arena. */
typedef acl_kernel acl_cpu_algorithm(const acl_prepare_context *context,
                                     const acl_cpu_kernels *kernels, const acl_node *node);

acl_cpu_algorithm acl_cpu_attention, acl_cpu_conv, acl_cpu_conv_transpose, acl_cpu_dense,
    acl_cpu_fft, acl_cpu_glu, acl_cpu_recurrent, acl_cpu_rotary;
acl_cpu_algorithm acl_cpu_activation, acl_cpu_batch_norm, acl_cpu_binary, acl_cpu_cast,
    acl_cpu_clamp, acl_cpu_not, acl_cpu_pow, acl_cpu_unary, acl_cpu_where;
acl_cpu_algorithm acl_cpu_arg_max, acl_cpu_group_norm, acl_cpu_layer_norm, acl_cpu_log_softmax,
    acl_cpu_lp_norm, acl_cpu_lrn, acl_cpu_reduce, acl_cpu_scan, acl_cpu_softmax, acl_cpu_top_k;
acl_cpu_algorithm acl_cpu_avg_pool, acl_cpu_grid_sample, acl_cpu_lp_pool, acl_cpu_max_pool,
    acl_cpu_resize, acl_cpu_roi_align;

/* Those that only move bytes. */
acl_cpu_algorithm acl_cpu_concat, acl_cpu_copy, acl_cpu_gather, acl_cpu_indexed, acl_cpu_pad,
    acl_cpu_space_batch, acl_cpu_split, acl_cpu_strided, acl_cpu_transpose, acl_cpu_trilu,
    acl_cpu_zip;

/* A gather from a table that stays narrow, or that a dense layer has packed. */
bool acl_cpu_gathers_from_strips(const acl_node *node);
acl_cpu_algorithm acl_cpu_gather_from_strips;

/* Those that call the operator's own code. The first does so on one thread. */
acl_cpu_algorithm acl_cpu_serial, acl_cpu_col2im, acl_cpu_random, acl_cpu_range, acl_cpu_roi_pool;

/* The algorithm for a node that the cpu takes. */
acl_cpu_algorithm *acl_cpu_algorithm_of(const acl_node *node);
/* Whether its kernel is an acl_cpu_loop over its result's elements, on the f32 table, that needs no
 * scratch and reads an operand of the result's shape only at those. */
bool acl_cpu_is_elementwise_loop(const acl_node *node);

/* How an operator runs on quantised tensors. */
typedef struct acl_cpu_quantised {
    const char *(*refusal)(const acl_node *node); /* NULL if every valid node will do */
    acl_cpu_algorithm *prepare;
    bool takes_plain_bytes; /* it also serves u8 and i8 that have no scale */
} acl_cpu_quantised;

extern const acl_cpu_quantised acl_cpu_int8_arg_max, acl_cpu_int8_binary, acl_cpu_int8_concat,
    acl_cpu_int8_convert, acl_cpu_int8_dynamic, acl_cpu_int8_pool, acl_cpu_int8_reduction,
    acl_cpu_int8_resize, acl_cpu_int8_softmax, acl_cpu_int8_table;

/* For a refusal: NULL if the first operand and the first result have 8 bits. */
static inline const char *acl_cpu_unless_int8(const acl_node *node)
{
    const bool will_do = acl_type_size(acl_node_input(node, 0)->type) == 1 &&
                         acl_type_size(acl_node_output(node, 0)->type) == 1;
    return will_do ? NULL : "its quantised kernel for this operator takes only 8 bits";
}

/* The same for all operands, which must be quantised too. */
static inline const char *acl_cpu_unless_all_int8(const acl_node *node)
{
    bool will_do = acl_is_quantised_byte(acl_node_output(node, 0));
    for (size_t i = 0; i < node->inputs.count; i++)
        will_do &= acl_is_quantised_byte(acl_node_input(node, i));
    return will_do ? NULL : "its quantised kernel for this operator takes only 8 bits";
}

#endif
