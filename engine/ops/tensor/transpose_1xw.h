/* The 1xW transposition, as back ends see it. */

#ifndef ACL_OPS_TENSOR_TRANSPOSE_1XW_H
#define ACL_OPS_TENSOR_TRANSPOSE_1XW_H

#include "base/desc.h"

enum { ACL_1XW_BYTES = 16 };

/* The elements in a block. */
static inline int acl_1xw_block(acl_type type)
{
    return ACL_1XW_BYTES / (int)acl_type_size(type);
}

#endif
