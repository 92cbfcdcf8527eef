/* Rotary embedding, as back ends see it. */

#ifndef ACL_OPS_NN_ROTARY_H
#define ACL_OPS_NN_ROTARY_H

#include "ops/common/broadcast.h"

enum { ACL_ROTARY_X, ACL_ROTARY_COSINES, ACL_ROTARY_SINES };

/* A row of x has `size` elements. Pair i is its elements i and i + pairs, or if they are
 * interleaved 2i and 2i + 1. */
typedef struct acl_rotary_params {
    acl_broadcast rows; /* of x and of the cosines, whose strides count rows */
    int64_t size, pairs;
    bool interleaved;
} acl_rotary_params;

#endif
