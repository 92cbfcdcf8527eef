/* Twins. Networks repeat their layers, so in a reshape a node first looks among the few like it for
 * one that has had the same operands, and takes that one's results. */

#ifndef ACL_RUNTIME_TWINS_H
#define ACL_RUNTIME_TWINS_H

#include "graph/graph.h"

enum { ACL_MOST_TWINS = 4 };

/* The nodes of one kind that have been inferred in this reshape. */
typedef struct acl_twins {
    const acl_node *model; /* in the program */
    size_t count;
    const acl_node *nodes[ACL_MOST_TWINS];
} acl_twins;

typedef ACL_LIST(acl_twins *) acl_twins_list;

/* The kinds among the nodes of one graph. */
typedef struct acl_kinds {
    size_t capacity; /* more than there are nodes */
    uint64_t *hashes;
    acl_twins **twins;
} acl_kinds;

acl_kinds acl_kinds_create(acl_arena *arena, size_t nodes);
/* NULL if it can have none. A new kind is made in `arena`, and joins `all`. */
acl_twins *acl_twins_of(acl_arena *arena, const acl_kinds *table, const acl_node *compiled,
                        acl_twins_list *all);
/* False if none has had its operands. `twins` may be NULL. */
bool acl_copy_a_twin(const acl_twins *twins, acl_node *node);

bool acl_same_data(const acl_value *a, const acl_value *b);
/* For descriptors of one rank. */
bool acl_same_extents(const acl_desc *a, const acl_desc *b);
/* For nodes of one operator. */
bool acl_same_settings(const acl_node *a, const acl_node *b);

static inline bool acl_node_is_evaluated(const acl_node *node)
{
    return node->outputs.items[0]->is_evaluated;
}

#endif
