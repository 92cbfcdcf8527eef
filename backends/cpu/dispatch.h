/* The table of micro-kernels: all that the algorithms know of an instruction set.
 *
 * Micro-kernels hold no state, allocate nothing and start no threads. They read and write only the
 * elements that they are given. Strides count elements. Behind a pointer to void they are of the
 * table's own type: f32, or f16 in the table of half/half.h, which has only such entries. */

#ifndef ACL_BACKENDS_CPU_DISPATCH_H
#define ACL_BACKENDS_CPU_DISPATCH_H

#include "backend/target.h"
#include "backends/cpu/norm/statistics.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"

/* What follows a sum of products: clamp(sum + bias + residual). Either pointer may be NULL. The
 * residual is laid out as the result is. */
typedef struct acl_epilogue {
    const void *bias, *residual;
    float low, high;
} acl_epilogue;

/* Some rows of A times some panels of B. A is never packed: each row is `runs` runs of `run_length`
 * elements, and run j of row i starts at a[i * a_stride + j] + a_offset. */
typedef struct acl_panel_product {
    size_t rows, columns;
    const void *const *a;
    size_t a_stride, a_offset, runs, run_length;
    /* [panels][runs * run_length][tile_columns]. The last panel has the columns that are left,
     * padded to whole vectors. */
    const void *b;
    const void *next_b; /* as much again, to fetch into the cache meanwhile */
    void *c;
    size_t c_stride;
    bool resumes; /* the sums start from what c holds, in place of the bias; not in f16 */
    acl_epilogue epilogue;
    const acl_activation *curve; /* follows the epilogue, unless it is NULL; not in f16 */
} acl_panel_product;

/* Rows of the result of a depthwise convolution whose window is square, or flat. */
typedef struct acl_sliding_rows {
    const void *const *x; /* each row of the input under them; one of padding holds zeros */
    size_t rows;
    size_t channels; /* at least a vector of them */
    size_t input_width, output_width;
    ptrdiff_t pad; /* negative, to start within the input */
    bool is_flat;  /* the window is one row high, and so is the result */
    /* [vectors][taps][lanes], where the last vector ends at the last channel. */
    const void *weights;
    const void *bias; /* or NULL */
    float low, high;
    void *y;
    size_t x_stride, y_stride, y_row_stride; /* the first two from pixel to pixel */
} acl_sliding_rows;

/* Output pixels of a convolution in which no group reaches beyond one vector. */
typedef struct acl_lanewise_pixels {
    size_t pixels, taps, channels;
    size_t group;         /* channels in each group, and filters too */
    const void *const *x; /* [pixels][taps] */
    /* [channels / lanes][group][taps][lanes]. At turn t, the lane of a group's channel i holds its
     * weight in that group's filter (i - t) mod group. */
    const void *weights;
    void *y;
    acl_epilogue epilogue;
} acl_lanewise_pixels;

/* Makes a dense [rows][columns], each row of which is a weighted sum of `taps` runs of the input.
 */
typedef struct acl_blend {
    size_t rows, columns, taps;
    const size_t *offsets; /* [rows][taps] */
    const float *weights;  /* likewise */
} acl_blend;

/* Makes `count` elements, each a weighted sum of `taps` elements of the input. */
typedef struct acl_lane_blend {
    size_t count, taps;
    int window;            /* 1 or 2 if all places are within so many vectors, and otherwise 0 */
    const int32_t *starts; /* [vectors][taps] */
    const int32_t *places; /* [vectors][taps][lanes], counted from the start */
    const float *weights;  /* likewise */
} acl_lane_blend;

/* The pixels under a pooling window: a box of up to three axes, outermost first. */
typedef struct acl_box {
    const void *x;
    size_t extents[3], strides[3];
    size_t channels;
} acl_box;

/* An operand of an elementwise kernel, which makes a dense [rows][columns]. */
typedef struct acl_strided {
    const void *data;
    size_t row_stride;
    bool repeats; /* one element serves the whole row */
} acl_strided;

/* The sliding depthwise kernels: widths 3, 5 and 7, at strides 1 and 2. */
enum { ACL_SLIDING_WIDTHS = 3, ACL_SLIDING_STRIDES = 2 };

typedef struct acl_cpu_kernels {
    /* In a table for f16, the one for f32; and otherwise NULL. */
    const struct acl_cpu_kernels *single;
    size_t element_bytes, lanes;
    size_t tile_rows, tile_columns; /* of the matrix product */

    void (*multiply)(const acl_panel_product *product);
    void (*slide[ACL_SLIDING_WIDTHS][ACL_SLIDING_STRIDES])(const acl_sliding_rows *rows);
    void (*lanewise)(const acl_lanewise_pixels *pixels); /* for groups of 1, 4, 8 or 16 */
    const struct acl_winograd_kernels *winograd;         /* up to one of no points */

    void (*blend_runs)(const acl_blend *blend, const float *x, float *y);
    void (*blend_lanes)(const acl_lane_blend *blend, const float *x, float *y);

    void (*box_max)(const acl_box *box, void *y);
    void (*box_mean)(const acl_box *box, float divisor, void *y);

    /* For these two, y may be an operand. The first takes arithmetic other than the remainders, and
     * the comparisons, which give 1 or 0. In f16 there are no powers, comparisons or activations
     * but clamps. */
    void (*binary)(acl_binary_kind kind, acl_strided a, acl_strided b, void *y, size_t rows,
                   size_t columns);
    void (*activate)(acl_activation activation, const void *x, void *y, size_t rows, size_t columns,
                     size_t stride);

    void (*unary)(acl_unary_params function, const float *x, float *y, size_t count);
    void (*power)(const float *x, float exponent, float *y, size_t count);
    /* a where the condition is not 0, and else b. It keeps every bit. */
    void (*choose)(acl_strided condition, acl_strided a, acl_strided b, float *y, size_t rows,
                   size_t columns);
    /* Writes out an operand that has one row, or that repeats. y has a vector's room to spare. */
    void (*spread)(acl_strided x, void *y, size_t rows, size_t columns);
    /* Between f32 and any other type, as `cast` has it. */
    void (*to_f32)(acl_type type, const void *x, float *y, size_t count);
    void (*from_f32)(acl_type type, const float *x, void *y, size_t count);

    void (*softmax_row)(const float *x, float *y, size_t count);
    void (*softmax_columns)(const float *x, float *y, size_t rows, size_t columns, size_t stride);
    acl_statistics_kernels statistics;

    /* Both read [rows][columns]. They keep every bit, and so serve all types of their size. */
    void (*copy_rows)(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns);
    void (*transpose)(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns);
} acl_cpu_kernels;

/* The best kernels that this build has for the instruction sets. */
acl_cpu_kernels acl_cpu_kernels_for(acl_features features);

/* Each overwrites the entries that its instruction set improves on. */
void acl_cpu_install_portable(acl_cpu_kernels *kernels);
void acl_cpu_install_avx2(acl_cpu_kernels *kernels);
void acl_cpu_install_avx512(acl_cpu_kernels *kernels);
void acl_cpu_install_neon(acl_cpu_kernels *kernels);

#endif
