/* Running sums, as back ends see them. */

#ifndef ACL_OPS_MATH_CUMSUM_H
#define ACL_OPS_MATH_CUMSUM_H

#include "ops/common/lines.h"

typedef struct acl_cumsum_params {
    acl_lines lines;
    bool exclusive, reverse;
} acl_cumsum_params;

#endif
