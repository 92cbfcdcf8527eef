/* The ways in which operators follow a transposition: candidates for acl_op's `permute`. */

#ifndef ACL_OPS_COMMON_PERMUTE_H
#define ACL_OPS_COMMON_PERMUTE_H

#include "graph/setting.h"

/* For an operator that treats all elements alike. */
bool acl_permute_any(acl_node *node, const int *perm, int rank);
/* For one that works along `axis`, and treats the other axes alike. */
bool acl_permute_axis(acl_node *node, const int *perm, int rank);
/* For one with `layout`: it follows from channels-first to channels-last, and back. */
bool acl_permute_spatial(acl_node *node, const int *perm, int rank);

#endif
