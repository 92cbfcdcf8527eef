/* The int8 part of the dispatch table, other than the GEMM and depthwise convolution.
 *
 * They compute on unsigned bytes. An i8 becomes one, in the same order, when its top bit is
 * flipped; and flipping all the other bits as well reverses the order. */

#ifndef ACL_BACKENDS_CPU_INT8_UKERNELS_H
#define ACL_BACKENDS_CPU_INT8_UKERNELS_H

#include "backends/cpu/pool/windows.h"
#include "ops/common/lines.h"
#include "ops/math/binary.h"
#include "ops/quant/quantised.h"

/* The most floats that a kernel touches beyond the end of a buffer that is said to have slack. */
#define ACL_SLACK 64
/* The most bytes whose sum is sure to fit an i32. */
#define ACL_MOST_SUMMED (1 << 23)

/* How to read or write the bytes of a tensor. The last three are flipped already. */
typedef struct acl_coding {
    uint8_t flip, zero_point, low, high;
} acl_coding;

static inline uint8_t acl_flip_of(acl_type type)
{
    return type == ACL_I8 ? 0x80 : 0;
}

static inline acl_coding acl_coding_with(acl_type type, acl_rounding rounding)
{
    const uint8_t flip = acl_flip_of(type);
    return (acl_coding){flip, (uint8_t)(rounding.zero_point + flip), (uint8_t)(rounding.low + flip),
                        (uint8_t)(rounding.high + flip)};
}

/* Of u8 or i8 with one scale, over its whole range. */
static inline acl_coding acl_coding_of(const acl_desc *desc)
{
    return acl_coding_with(desc->type, acl_plain_rounding(desc));
}

typedef struct acl_int8_arithmetic {
    acl_binary_kind kind;
    acl_coding a, b, y;
    float multipliers[2];
} acl_int8_arithmetic;

/* Kernels may read anything from `x` up to `end`. */
typedef struct acl_int8_source {
    const uint8_t *x, *end;
    uint8_t flip;
} acl_int8_source;

/* Scales and zero points: one of each, or one for each element and then slack. */
typedef struct acl_scaling {
    const float *scales, *zero_points; /* the latter are flipped */
    bool varies;
    uint8_t flip;
} acl_scaling;

typedef struct acl_int8_kernels {
    void (*combine)(const acl_int8_arithmetic *how, const uint8_t *a, const uint8_t *b, uint8_t *y,
                    size_t count);
    /* Takes a dense [rows][columns] through a table. `y` may be `x`. */
    void (*look_up)(const uint8_t *table, const uint8_t *x, uint8_t *y, size_t y_stride,
                    size_t rows, size_t columns);

    void (*quantise)(acl_scaling scaling, const float *x, uint8_t *y, size_t count);
    /* No scale is subnormal. */
    void (*dequantise)(acl_scaling scaling, const uint8_t *x, float *y, size_t count);
    /* Widens `range`, which holds 0, to take in each element that is not NaN. */
    void (*widen_range)(const float *x, size_t count, float range[2]);

    /* These two start at the window's `from`. The maximum is flipped back. The sum, less `offset`,
     * is converted and multiplied to make the result's steps. */
    void (*window_max)(acl_int8_source source, const acl_pool_place *place, uint8_t *y);
    void (*window_sum)(acl_int8_source source, const acl_pool_place *place, int32_t offset,
                       float multiplier, acl_coding coding, uint8_t *y);
    int32_t (*row_sum)(acl_int8_source source, size_t count);
    /* Where the least flipped byte is, in each of `rows` dense rows of at most INT32_MAX. */
    void (*least_in_rows)(acl_int8_source source, size_t rows, size_t extent, bool last_wins,
                          int32_t *winners);
    /* The same for each of some columns, whose elements lie `stride` apart. */
    void (*least_in_columns)(acl_int8_source source, size_t columns, size_t extent, size_t stride,
                             bool last_wins, int32_t *winners);

    /* Weighted sums, tap by tap with nothing fused, of floats that have slack. The first makes
     * floats, with slack too; the second makes the one row of `blend` into bytes. */
    void (*blend_steps)(const acl_blend *blend, const float *x, float *y);
    void (*blend_to_bytes)(const acl_blend *blend, const float *x, float multiplier,
                           acl_coding coding, uint8_t *y);

    /* x is [rows][columns]. Returns false, having done nothing, for a shape that fills no vectors.
     */
    bool (*transpose)(const uint8_t *x, size_t x_stride, uint8_t *y, size_t y_stride, size_t rows,
                      size_t columns);
} acl_int8_kernels;

#endif
