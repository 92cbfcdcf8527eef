/* trilu, as back ends see it. */

#ifndef ACL_OPS_TENSOR_TRILU_H
#define ACL_OPS_TENSOR_TRILU_H

#include "ops/common/movement.h"

typedef struct acl_trilu_params {
    int64_t diagonal;
    bool upper;
    acl_filler zero;
} acl_trilu_params;

#endif
