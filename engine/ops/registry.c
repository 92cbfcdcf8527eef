/* Finds operators by name. */

#include "ops/registry.h"

static const acl_op *const operators[] = {
#define ACL_OPERATOR(name) &acl_op_##name,
#include "ops/operators.def"
#undef ACL_OPERATOR
    NULL,
};

const acl_op *acl_op_find(const char *name)
{
    for (const acl_op *const *op = operators; *op; op++)
        if (acl_same_word((*op)->name, name))
            return *op;
    return NULL;
}

const acl_op *acl_op_at(size_t index)
{
    return index < ACL_COUNT(operators) ? operators[index] : NULL;
}
