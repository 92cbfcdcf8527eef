/* Transposition, as back ends and passes see it. */

#ifndef ACL_OPS_TENSOR_TRANSPOSE_H
#define ACL_OPS_TENSOR_TRANSPOSE_H

#include "base/desc.h"

typedef struct acl_transpose_params {
    int perm[ACL_MAX_RANK]; /* axis i of the result is axis perm[i] of the operand */

    /* The copy, with axes of extent 1 dropped and those that stay neighbours merged. Channels-first
     * to channels-last has rank 2 for one picture, and rank 1 means that no element moves. */
    int rank;
    int64_t shape[ACL_MAX_RANK];   /* of the result, which is written densely */
    int64_t strides[ACL_MAX_RANK]; /* of the operand along each of those axes, in elements */
} acl_transpose_params;

/* The block of transpose_1xw, in bytes and in elements. */
enum { ACL_1XW_BYTES = 16 };

static inline int acl_1xw_block(acl_type type)
{
    return ACL_1XW_BYTES / (int)acl_type_size(type);
}

#endif
