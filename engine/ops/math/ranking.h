/* arg_max, arg_min and top_k, as back ends see them. */

#ifndef ACL_OPS_MATH_RANKING_H
#define ACL_OPS_MATH_RANKING_H

#include "ops/common/lines.h"

/* The result has an index for each line. NaN beats every number, in both directions. */
typedef struct acl_arg_max_params {
    acl_lines lines;
    bool largest;
    bool last; /* which of equal elements wins */
} acl_arg_max_params;

enum { ACL_TOP_K_VALUES, ACL_TOP_K_INDICES };

/* NaN is larger than every number, and the first of equal elements comes first. */
typedef struct acl_top_k_params {
    acl_lines lines;
    int64_t k;
    bool largest;
} acl_top_k_params;

#endif
