/* The int8 micro-kernels other than the GEMM and depthwise convolution. An instruction set includes
 * this after the functions on bytes that arch/portable/portable.c describes. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_ALL_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_ALL_H

#include "backends/cpu/ukernels/int8/blend.h"
#include "backends/cpu/ukernels/int8/elementwise.h"
#include "backends/cpu/ukernels/int8/reduce.h"
#include "backends/cpu/ukernels/int8/transpose.h"

static const acl_int8_kernels int8_kernels = {
    .combine = combine_int8,
    .look_up = look_up,
    .quantise = quantise,
    .dequantise = dequantise,
    .widen_range = widen_range,
    .window_max = window_max_int8,
    .window_sum = window_sum,
    .row_sum = row_sum,
    .least_in_rows = least_in_rows,
    .least_in_columns = least_in_columns,
    .blend_steps = blend_steps,
    .blend_to_bytes = blend_to_bytes,
    .transpose = transpose_int8,
};

#endif
