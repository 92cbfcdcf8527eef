/* The kernels, compiled for ARMv8.2's half arithmetic. */

/* Scheduling before registers are allocated hoists so many loads that the sums spill. */
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "backends/cpu/arch/arm/f16/vector.h"
#include "backends/cpu/f16.h"

/* 6 by 32: 24 sums, 6 vectors of A and 2 of B at a time, in 32 registers. */
#define TILE_ROWS 6
#define TILE_VECTORS 4
#define TILE_PREFETCHES 1

#include "backends/cpu/ukernels/combine.h"
#include "backends/cpu/ukernels/depthwise.h"
#include "backends/cpu/ukernels/gemm.h"
#include "backends/cpu/ukernels/lanewise.h"
#include "backends/cpu/ukernels/pool.h"
#include "backends/cpu/ukernels/winograd.h"

TEMPLATE vec combined(acl_binary_kind kind, vec a, vec b)
{
    switch (kind) {
    case ACL_BINARY_ADD:
        return vec_add(a, b);
    case ACL_BINARY_MUL:
        return vmulq_f16(a, b);
    case ACL_BINARY_SUB:
        return vsubq_f16(a, b);
    case ACL_BINARY_DIV:
        return vec_div(a, b);
    case ACL_BINARY_MIN:
        return vec_min(a, b);
    case ACL_BINARY_MAX:
        return vec_max(a, b);
    default:
        return vec_if_less(a, vec_splat(0), vmulq_f16(a, b), a);
    }
}

static void binary(acl_binary_kind kind, acl_strided a, acl_strided b, void *y, size_t rows,
                   size_t columns)
{
    switch (kind) {
        BINARY_INSTANCE(ACL_BINARY_ADD);
        BINARY_INSTANCE(ACL_BINARY_MUL);
        BINARY_INSTANCE(ACL_BINARY_SUB);
        BINARY_INSTANCE(ACL_BINARY_DIV);
        BINARY_INSTANCE(ACL_BINARY_MIN);
        BINARY_INSTANCE(ACL_BINARY_MAX);
        BINARY_INSTANCE(ACL_BINARY_PRELU);
    default:
        break;
    }
}

static void clamp_rows(acl_activation activation, const void *x, void *y, size_t rows,
                       size_t columns, size_t stride)
{
    for (size_t row = 0; row < rows; row++) {
        const scalar *from = (const scalar *)x + row * stride;
        scalar *to = (scalar *)y + row * stride;
        for (size_t i = 0; i < columns; i += LANES) {
            const size_t lanes = lanes_at(i, columns);
            const vec v = load_lanes(from + i, lanes);
            store_lanes(to + i, clamp(v, activation.alpha, activation.beta), lanes);
        }
    }
}

/* The sum is in f32, and so is the divisor, which a half may not hold. */
static void wide_box_mean(const acl_box *box, float divisor, void *y)
{
    for (size_t channel = 0; channel < box->channels; channel += LANES) {
        const size_t lanes = lanes_at(channel, box->channels);
        wide_vec total = {0};
        for (size_t plane = 0; plane < box->extents[0]; plane++) {
            for (size_t row = 0; row < box->extents[1]; row++) {
                const scalar *x = (const scalar *)box->x + plane * box->strides[0] +
                                  row * box->strides[1] + channel;
                for (size_t i = 0; i < box->extents[2]; i++)
                    total = wide_add(total, load_lanes(x + i * box->strides[2], lanes));
            }
        }
        const wide_vec mean = {total.low / divisor, total.high / divisor};
        store_lanes((scalar *)y + channel, wide_round(mean), lanes);
    }
}

void acl_cpu_install_neon_half(acl_cpu_kernels *kernels)
{
    *kernels = (acl_cpu_kernels){
        .element_bytes = sizeof(scalar),
        .lanes = LANES,
        .tile_rows = TILE_ROWS,
        .tile_columns = TILE_COLUMNS,
        .multiply = multiply,
        .slide = {{slide_3_by_1, slide_3_by_2},
                  {slide_5_by_1, slide_5_by_2},
                  {slide_7_by_1, slide_7_by_2}},
        .lanewise = lanewise,
        .winograd = winograd_sizes,
        .box_max = box_max,
        .box_mean = wide_box_mean,
        .binary = binary,
        .activate = clamp_rows,
        .spread = spread,
        .copy_rows = copy_rows,
        .transpose = transpose,
    };
}
