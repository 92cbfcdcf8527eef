/* The micro-kernels of the plain types: integers without a scale, bool and f64; and those of f32
 * that have other types around them. They are plain loops, which the compiler vectorises.
 *
 * All operands are dense, and a result may lie on one of its own type. */

#ifndef ACL_BACKENDS_CPU_TYPED_UKERNELS_H
#define ACL_BACKENDS_CPU_TYPED_UKERNELS_H

#include "backends/cpu/dispatch.h"
#include "ops/math/reduce.h"

/* An element at its widest: a float is real, and all else whole. */
typedef union acl_wide {
    int64_t whole;
    double real;
} acl_wide;

/* Some lines that lie side by side, each of which is to be summed or multiplied as it goes. */
typedef struct acl_scan_strip {
    const void *x;
    void *y;
    size_t lines, extent;
    ptrdiff_t stride; /* along a line */
    bool multiplies, exclusive;
    acl_wide *totals; /* one for each line, which start as the identity */
} acl_scan_strip;

/* Rows for rotary_embedding. */
typedef struct acl_rotation {
    const void *x, *cosines, *sines;
    void *y;
    size_t rows, size, pairs, angle_stride;
    bool interleaved;
} acl_rotation;

typedef struct acl_typed_kernels {
    /* A comparison gives bools. */
    void (*binary)(acl_binary_kind kind, const void *a, const void *b, void *y, size_t count);
    /* The same for comparisons, sums, differences and products with one number. */
    void (*with_number)(acl_binary_kind kind, const void *a, const void *number, void *y,
                        size_t count);
    /* False, having done nothing, where doubles are left to the C library. Not for f32. */
    bool (*unary)(acl_unary_kind kind, const void *x, void *y, size_t count);
    /* `bounds` are two elements. Where they cross, the second wins. */
    void (*clamp)(const void *x, const void *bounds, void *y, size_t count);
    /* Only u8, u16, u32 and i64 have these, for all types of their sizes. The second gives x where
     * the condition is `keeps`, and the number elsewhere. */
    void (*choose)(const uint8_t *conditions, const void *a, const void *b, void *y, size_t count);
    void (*keep_or_replace)(const uint8_t *conditions, bool keeps, const void *x,
                            const void *number, void *y, size_t count);

    /* These convert as `cast` does. */
    void (*widen)(const void *x, acl_wide *y, size_t count);
    void (*from_wholes)(const acl_wide *x, void *y, size_t count);
    void (*from_reals)(const acl_wide *x, void *y, size_t count);
    void (*to_bools)(const void *x, uint8_t *y, size_t count);

    /* Sums, products and extremes, which take elements into totals: all into one, and each into its
     * own. Not for f32. */
    void (*reduce_row)(acl_reduce_kind kind, const void *x, size_t count, acl_wide *total);
    void (*reduce_columns)(acl_reduce_kind kind, const void *x, size_t count, acl_wide *totals);
    void (*scan)(const acl_scan_strip *strip);
    void (*rotate)(const acl_rotation *rows); /* only for f32 and f64 */
} acl_typed_kernels;

/* By type. bool has those of u8. f16 has only what can be read off its bits: magnitudes, and
 * whether elements are equal. */
typedef struct acl_typed_table {
    const acl_typed_kernels *of[ACL_TYPE_COUNT];
    const acl_gemm_config *gemm[ACL_TYPE_COUNT]; /* of f64, i32 and i64 */
    /* False for a kind that is left to the C library. */
    bool (*activate_f64)(acl_activation_kind kind, const double *x, double *y, size_t count);
} acl_typed_table;

#endif
