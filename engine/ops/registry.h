/* Every operator, by name. */

#ifndef ACL_OPS_REGISTRY_H
#define ACL_OPS_REGISTRY_H

#include "graph/op.h"

#define ACL_OPERATOR(name) extern const acl_op acl_op_##name;
#include "ops/operators.def"
#undef ACL_OPERATOR

/* In any letter case; NULL if there is none. */
const acl_op *acl_op_find(const char *name);
/* In alphabetical order; NULL past the last. */
const acl_op *acl_op_at(size_t index);

#endif
