/* The reductions, the scans, arg_max, arg_min and top_k, as back ends see them. */

#ifndef ACL_OPS_MATH_REDUCE_H
#define ACL_OPS_MATH_REDUCE_H

#include "ops/common/broadcast.h"
#include "ops/common/lines.h"

typedef enum acl_reduce_kind {
    ACL_REDUCE_SUM,
    ACL_REDUCE_MEAN,
    ACL_REDUCE_MAX,
    ACL_REDUCE_MIN,
    ACL_REDUCE_PROD,
    ACL_REDUCE_L1,
    ACL_REDUCE_L2,
    ACL_REDUCE_SUM_SQUARE,
} acl_reduce_kind;

/* Some of the operand's axes, outermost first. Those of extent 1 are dropped, and neighbours are
 * merged, so there may be none. */
typedef struct acl_reduce_axes {
    int rank;
    int64_t count; /* the product of `shape` */
    int64_t shape[ACL_MAX_RANK], strides[ACL_MAX_RANK];
} acl_reduce_axes;

/* Result i takes in the elements at acl_reduce_offset(kept, i) + acl_reduce_offset(reduced, j).
 * Quantised sums and means follow acl_mean_multiplier(); quantised extremes are those of the stored
 * integers, through acl_store_recoded(). */
typedef struct acl_reduce_params {
    acl_reduce_kind kind;
    acl_reduce_axes kept, reduced;
} acl_reduce_params;

static inline int64_t acl_reduce_offset(const acl_reduce_axes *axes, int64_t index)
{
    return acl_strided_offset(axes->rank, axes->shape, axes->strides, index);
}

typedef enum acl_scan_kind { ACL_SCAN_SUM, ACL_SCAN_PROD, ACL_SCAN_LOG_SUM_EXP } acl_scan_kind;

/* cumsum, cumprod and log_cumsum_exp. */
typedef struct acl_scan_params {
    acl_scan_kind kind;
    acl_lines lines;
    bool exclusive, reverse;
} acl_scan_params;

/* arg_max and arg_min give an index for each line. NaN beats every number, in both directions. */
typedef struct acl_arg_max_params {
    acl_lines lines;
    bool largest;
    bool last; /* which of equal elements wins */
} acl_arg_max_params;

enum { ACL_TOP_K_VALUES, ACL_TOP_K_INDICES };

/* In top_k, NaN is larger than every number, and the first of equal elements comes first. */
typedef struct acl_top_k_params {
    acl_lines lines;
    int64_t k;
    bool largest;
} acl_top_k_params;

#endif
