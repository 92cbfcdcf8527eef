/* The f32 micro-kernels, written once over a vector layer. Each instruction set includes this file
 * after its vector.h and its tile sizes:
 *
 *   TILE_ROWS, TILE_VECTORS   the sums that the GEMM keeps in registers
 *   TILE_PREFETCHES           cache lines of the next panels to ask for in every four steps */

#ifndef ACL_BACKENDS_CPU_UKERNELS_F32_H
#define ACL_BACKENDS_CPU_UKERNELS_F32_H

#include "backends/cpu/ukernels/activation.h"
#include "backends/cpu/ukernels/attention.h"
#include "backends/cpu/ukernels/binary.h"
#include "backends/cpu/ukernels/blend.h"
#include "backends/cpu/ukernels/convert.h"
#include "backends/cpu/ukernels/depthwise.h"
#include "backends/cpu/ukernels/gemm.h"
#include "backends/cpu/ukernels/move.h"
#include "backends/cpu/ukernels/pool.h"
#include "backends/cpu/ukernels/reduce.h"
#include "backends/cpu/ukernels/softmax.h"
#include "backends/cpu/ukernels/unary.h"
#include "backends/cpu/ukernels/winograd.h"

static const acl_cpu_kernels f32_kernels = {
    .type = ACL_F32,
    .element_bytes = sizeof(scalar),
    .lanes = LANES,
    .gemm = &float_gemm,
    .slide = {{slide_3_by_1, slide_3_by_2},
              {slide_5_by_1, slide_5_by_2},
              {slide_7_by_1, slide_7_by_2}},
    .lanewise = lanewise,
    .winograd = winograd_sizes,
    .blend_runs = blend_runs,
    .blend_lanes = blend_lanes,
    .window_max = window_max,
    .window_mean = window_mean,
    .binary = binary,
    .activate = activate,
    .unary = unary,
    .power = raise_to_power,
    .spread = spread,
    .to_f32 = to_f32,
    .from_f32 = from_f32,
    .softmax_row = softmax_row,
    .softmax_columns = softmax_columns,
    .statistics = {reduce_row, reduce_columns, rescale_row, rescale_columns, find_peaks,
                   exponentiate},
    .score_keys = score_keys,
    .mix_values = mix_values,
    .copy_rows = copy_rows,
    .transpose = transpose,
};

#endif
