/* Fused groups: nodes that their back end runs as one step, so that what passes between them is
 * never a whole tensor in memory. No graph can write one; acl_backend's `find_group` asks for them.
 *
 * A group's operands are those of its members, one member after another, with NULL for what another
 * member gives. Its results are those of theirs that anything else reads. It runs in the place of
 * the first member that has such a result, so later members must read nothing newer from outside.
 */

#ifndef ACL_BACKEND_FUSED_GROUP_H
#define ACL_BACKEND_FUSED_GROUP_H

#include "graph/uses.h"

enum { ACL_MOST_MEMBERS = 8 };

extern const acl_op acl_op_fused_group;

/* The `params` of a fused group. */
typedef struct acl_fused_group {
    size_t count;
    const acl_node *members[ACL_MOST_MEMBERS];
    size_t first_operands[ACL_MOST_MEMBERS]; /* where each one's operands are among the group's */
} acl_fused_group;

/* What `find_group` may look at. */
typedef struct acl_readers {
    const acl_users *of; /* by the id of a value */
    bool *is_taken;      /* by the id of a node: whether it is in a group already */
} acl_readers;

/* Reader `index` of a node's one result, if the two may be fused: they have the same back end and
 * pin, and it is in no group yet. Otherwise NULL. */
const acl_node *acl_fusable_reader(const acl_readers *readers, const acl_node *node, size_t index);
/* The same, if it reads that result as its first operand and nothing else reads it at all. */
const acl_node *acl_sole_reader(const acl_readers *readers, const acl_node *node);

#endif
