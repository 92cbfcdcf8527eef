/* The activations that only bound their operand: relu, relu6 and clip. */

#ifndef ACL_OPS_MATH_CLAMP_H
#define ACL_OPS_MATH_CLAMP_H

#include "ops/common/activation.h"

enum { ACL_CLAMP_X, ACL_CLAMP_MIN, ACL_CLAMP_MAX };

/* The bounds of one of those three, if they are known before running; false for any other node. */
bool acl_clamp_bounds(const acl_node *node, acl_activation *activation);

#endif
