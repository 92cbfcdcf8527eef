/* The activations that only bound their operand: relu, relu6 and clip. */

#ifndef ACL_OPS_CLAMP_H
#define ACL_OPS_CLAMP_H

#include "ops/activation.h"

enum { ACL_CLAMP_X, ACL_CLAMP_MIN, ACL_CLAMP_MAX };

/* acl_node_is_activation() for those three; false for any other operator. */
bool acl_clamp_is_activation(const acl_node *node, acl_activation *activation);

#endif
