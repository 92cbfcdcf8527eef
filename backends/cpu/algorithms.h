/* The algorithms: each turns a node into a kernel. Spatial nodes come channels-last, and no node
 * comes whose results are all empty. */

#ifndef ACL_CPU_ALGORITHMS_H
#define ACL_CPU_ALGORITHMS_H

#include "backends/cpu/work.h"

/* `kernels` lasts as long as the context's arena. */
typedef acl_kernel acl_cpu_algorithm(const acl_prepare_context *context,
                                     const acl_cpu_kernels *kernels, const acl_node *node);

acl_cpu_algorithm acl_cpu_arg_max, acl_cpu_attention, acl_cpu_group_norm, acl_cpu_layer_norm,
    acl_cpu_log_softmax, acl_cpu_lp_norm, acl_cpu_lrn, acl_cpu_reduce;
acl_cpu_algorithm acl_cpu_conv_transpose, acl_cpu_recurrent, acl_cpu_resize;

/* The operator's own code, where that is mostly sorting and branching. */
acl_cpu_algorithm acl_cpu_serial;

/* Those that only move bytes. */
acl_cpu_algorithm acl_cpu_gather, acl_cpu_pad, acl_cpu_space_batch, acl_cpu_strided, acl_cpu_zip;

acl_cpu_algorithm acl_cpu_activation, acl_cpu_avg_pool, acl_cpu_batch_norm, acl_cpu_binary,
    acl_cpu_concat, acl_cpu_conv, acl_cpu_copy, acl_cpu_fully_connected, acl_cpu_matmul,
    acl_cpu_max_pool, acl_cpu_softmax, acl_cpu_split, acl_cpu_transpose;
acl_cpu_algorithm acl_cpu_cast, acl_cpu_pow, acl_cpu_unary, acl_cpu_where;

/* For a max pool whose windows slide over a picture without gaps. */
bool acl_cpu_max_rows_suits(const acl_node *node);
acl_cpu_algorithm acl_cpu_max_rows;

#endif
