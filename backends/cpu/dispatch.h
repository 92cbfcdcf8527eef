/* The dispatch table: all that the algorithms know of an instruction set.
 *
 * Micro-kernels hold no state, allocate nothing and start no threads. They read and write only the
 * elements that they are given. Strides count elements. Behind a pointer to void they are of the
 * table's `type`. */

#ifndef ACL_BACKENDS_CPU_DISPATCH_H
#define ACL_BACKENDS_CPU_DISPATCH_H

#include "backend/target.h"
#include "backends/cpu/gemm/config.h"
#include "backends/cpu/norm/statistics.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"

/* A micro-kernel is a TEMPLATE whose sizes are constants at each call. The compiler makes an
 * instance for each, unrolls its UNROLLED loops, and so keeps its arrays of vectors in registers.
 */
#if defined(__OPTIMIZE_SIZE__) && defined(ACL_PORTABLE_KERNELS)
#define TEMPLATE static inline
#define UNROLLED for
#elif defined(__clang__)
#define TEMPLATE static inline __attribute__((always_inline))
/* Under a sanitizer or at -O1 some loops stay rolled, which costs only speed. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define TEMPLATE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32") for
#endif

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
typedef struct acl_pool_window {
    const void *x;
    size_t extents[3], strides[3];
    size_t channels;
} acl_pool_window;

/* A few queries against keys or values that lie as they are. */
enum { ACL_MOST_HEAD_ROWS = 4 };
typedef struct acl_head_rows {
    size_t rows, size;
    float *heads; /* the queries, or the results */
    size_t head_stride;
    const float *tokens;
    size_t count, token_stride;
    float *scores; /* [rows][score_stride], with room for whole vectors */
    size_t score_stride;
    uintptr_t ahead; /* the address of as many bytes as the tokens have, to be prefetched */
} acl_head_rows;

/* An operand of an elementwise kernel, which makes a dense [rows][columns]. */
typedef struct acl_strided {
    const void *data;
    size_t row_stride;
    bool repeats; /* one element serves the whole row */
} acl_strided;

/* The sliding depthwise kernels: widths 3, 5 and 7, at strides 1 and 2. */
enum { ACL_SLIDING_WIDTHS = 3, ACL_SLIDING_STRIDES = 2 };
enum { ACL_MOST_DEPTHWISE_KERNELS = 14 };

/* In f16: the most products that are added one after another, and the most whose short sums are
 * added together. A longer sum is carried on in f32. */
enum { ACL_SHORT_SUM = 64, ACL_MIDDLE_SUM = 256 };

typedef struct acl_cpu_kernels {
    /* The parts that acl_cpu_kernels_for() takes each from the best instruction set that has it. */
    const struct acl_cpu_kernels *f32; /* whatever the `type` */
    const struct acl_int8_kernels *int8;
    const struct acl_typed_table *typed;
    const acl_gemm_config *gemm_int8, *gemv_int8;
    const struct acl_strip_kernels *strips;
    const struct acl_block_kernels *blocks;
    /* Each instruction set's, or NULL, the best last: few channels do not fill the widest. */
    const struct acl_depthwise_kernels *depthwise_int8[ACL_MOST_DEPTHWISE_KERNELS];

    /* The floats. In f16 there are only the entries that take pointers to void. */
    acl_type type;
    size_t element_bytes, lanes;
    const acl_gemm_config *gemm;
    void (*slide[ACL_SLIDING_WIDTHS][ACL_SLIDING_STRIDES])(const acl_sliding_rows *rows);
    void (*lanewise)(const acl_lanewise_pixels *pixels); /* for groups of 1, 4, 8 or 16 */
    const struct acl_winograd_kernels *winograd;         /* up to one of no points */

    void (*blend_runs)(const acl_blend *blend, const float *x, float *y);
    void (*blend_lanes)(const acl_lane_blend *blend, const float *x, float *y);

    void (*window_max)(const acl_pool_window *window, void *y);
    void (*window_mean)(const acl_pool_window *window, float divisor, void *y);

    /* For these two, y may be an operand. The first takes the kinds up to ACL_BINARY_PRELU. In f16
     * there are no powers, and no activations but clamps. */
    void (*binary)(acl_binary_kind kind, acl_strided a, acl_strided b, void *y, size_t rows,
                   size_t columns);
    void (*activate)(acl_activation activation, const void *x, void *y, size_t rows, size_t columns,
                     size_t stride);

    void (*unary)(acl_unary_params function, const float *x, float *y, size_t count);
    void (*power)(const float *x, float exponent, float *y, size_t count);
    /* Writes out an operand that has one row, or that repeats. y has a vector's room to spare. */
    void (*spread)(acl_strided x, void *y, size_t rows, size_t columns);
    /* Between f32 and any other type, as `cast` has it; quickly for those of up to 16 bits and i32.
     */
    void (*to_f32)(acl_type type, const void *x, float *y, size_t count);
    void (*from_f32)(acl_type type, const float *x, void *y, size_t count);

    void (*softmax_row)(const float *x, float *y, size_t count);
    void (*softmax_columns)(const float *x, float *y, size_t rows, size_t columns, size_t stride);
    acl_statistics_kernels statistics;
    /* The first writes scale * query * key, and the second writes or adds the values' weighted sum.
     */
    void (*score_keys)(const acl_head_rows *job, float scale),
        (*mix_values)(const acl_head_rows *job, bool adds);

    /* Both read [rows][columns]. They keep every bit, and so serve all types of their size. */
    void (*copy_rows)(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns);
    void (*transpose)(const void *x, size_t x_stride, void *y, size_t y_stride, size_t rows,
                      size_t columns);
} acl_cpu_kernels;

/* The best that this build has for the features, with floats of `type`. If it has none of that
 * type, the table is that of f32. For f64, i32 and i64 only `gemm` is of that type. */
acl_cpu_kernels acl_cpu_kernels_for(acl_features features, acl_type type);

/* What one file of arch/ adds. What it leaves NULL stays as the instruction sets below have it. */
typedef struct acl_cpu_isa {
    const acl_cpu_kernels *floats;
    const struct acl_int8_kernels *int8;
    const acl_gemm_config *gemm_int8; /* it serves GEMVs too */
    const struct acl_depthwise_kernels *depthwise_int8;
    const acl_gemm_config *gemv_int8;
    const struct acl_typed_table *typed;
    const struct acl_strip_kernels *strips;
    const struct acl_block_kernels *blocks;
} acl_cpu_isa;

extern const acl_cpu_isa acl_cpu_portable, acl_cpu_portable_typed;
extern const acl_cpu_isa acl_cpu_avx2, acl_cpu_avx2_gemv, acl_cpu_avx2_typed, acl_cpu_avxvnni,
    acl_cpu_avx512, acl_cpu_avx512_typed, acl_cpu_avx512vnni;
extern const acl_cpu_isa acl_cpu_neon, acl_cpu_neon_int8, acl_cpu_neon_typed, acl_cpu_fp16,
    acl_cpu_dotprod, acl_cpu_i8mm;
extern const acl_cpu_isa acl_cpu_portable_strips, acl_cpu_avx2_strips, acl_cpu_avxvnni_strips,
    acl_cpu_avx512vnni_strips, acl_cpu_neon_strips, acl_cpu_dotprod_strips, acl_cpu_i8mm_strips;

#endif
