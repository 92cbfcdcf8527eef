/* Every kernel for bytes. An instruction set includes this file after its bytes.h, with
 * BYTE_KERNELS defined as the name of its table. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_ALL_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_ALL_H

#include "backends/cpu/ukernels/int8/blend.h"
#include "backends/cpu/ukernels/int8/convert.h"
#include "backends/cpu/ukernels/int8/elementwise.h"
#include "backends/cpu/ukernels/int8/reduce.h"
#include "backends/cpu/ukernels/int8/search.h"
#include "backends/cpu/ukernels/int8/transpose.h"

const acl_byte_kernels BYTE_KERNELS = {
    .combine = combine,
    .look_up = look_up,
    .quantise = quantise,
    .dequantise = dequantise,
    .widen_range = widen_range,
    .box_max = box_max,
    .box_sum = box_sum,
    .row_sum = row_sum,
    .least_in_rows = least_in_rows,
    .least_in_columns = least_in_columns,
    .blend_steps = blend_steps,
    .blend_to_bytes = blend_to_bytes,
    .transpose = transpose,
};

#endif
