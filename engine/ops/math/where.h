/* `where`, as back ends see it. Its `params` is the acl_broadcast of its three operands. */

#ifndef ACL_OPS_MATH_WHERE_H
#define ACL_OPS_MATH_WHERE_H

#include "ops/common/broadcast.h"

enum { ACL_WHERE_CONDITION, ACL_WHERE_A, ACL_WHERE_B };

#endif
