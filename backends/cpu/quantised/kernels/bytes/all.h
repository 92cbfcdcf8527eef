/* Every kernel for bytes. An instruction set includes this file after its bytes.h, with
 * BYTE_KERNELS defined as the name of its table. */

#ifndef ACL_CPU_QUANTISED_KERNELS_BYTES_ALL_H
#define ACL_CPU_QUANTISED_KERNELS_BYTES_ALL_H

#include "backends/cpu/quantised/kernels/bytes/blend.h"
#include "backends/cpu/quantised/kernels/bytes/convert.h"
#include "backends/cpu/quantised/kernels/bytes/elementwise.h"
#include "backends/cpu/quantised/kernels/bytes/fold.h"
#include "backends/cpu/quantised/kernels/bytes/search.h"
#include "backends/cpu/quantised/kernels/bytes/transpose.h"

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
