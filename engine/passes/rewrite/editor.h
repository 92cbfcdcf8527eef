/* A working copy of a checked graph, and the edits from which the simplifying rules are made. */

#ifndef ACL_PASSES_REWRITE_EDITOR_H
#define ACL_PASSES_REWRITE_EDITOR_H

#include "graph/graph.h"

typedef struct acl_editor {
    acl_graph *graph;      /* a node that was removed leaves NULL in its place */
    ACL_LIST(size_t) uses; /* the use count of each value, by id */
    bool dry;    /* only the shape of the outcome matters, so large constants get no data */
    double work; /* spent on folding in a dry run */
    acl_report *report;
    const acl_graph *checked;     /* of which it is a copy, or NULL */
    const acl_map *known_to_vary; /* as validation has it */
} acl_editor;

/* Each node of the copy has its original as its origin. Results that validation evaluated become
 * constants, or inputs if a reshape evaluates them again, and their nodes are left out. States
 * become the last inputs and outputs. */
acl_editor acl_editor_open(acl_arena *arena, const acl_graph *checked, bool dry,
                           acl_report *report);
/* Edits a graph in place: one that an earlier pass made, or a source graph. */
acl_editor acl_editor_resume(acl_graph *graph, bool dry, acl_report *report);
/* Compacts the node list, closing the gaps that removed nodes left. */
acl_graph *acl_editor_close(acl_editor *editor);

size_t acl_editor_uses(const acl_editor *editor, const acl_value *value);
/* The node that gives an operand, if both have the same pin and back end; or NULL. */
acl_node *acl_editor_source(const acl_node *node, size_t operand);
/* The same, if it has no other result and nothing else reads this one. */
acl_node *acl_editor_sole_source(const acl_editor *editor, const acl_node *node, size_t operand);

/* `value` may be NULL. */
void acl_editor_set_operand(acl_editor *editor, acl_node *node, size_t operand, acl_value *value);
void acl_editor_set_output(acl_editor *editor, size_t output, acl_value *value);
void acl_editor_remove(acl_editor *editor, acl_node *node);
/* Removes every node that no output depends on. */
void acl_editor_remove_dead_nodes(acl_editor *editor);
/* `survivor`, whose result only `follower` reads, takes over its results, origins and place.
 * It is then checked again. */
void acl_editor_absorb(acl_editor *editor, acl_node *survivor, acl_node *follower);
/* A node of another operator takes the place, name, pin, origins and results of `old`. The caller
 * gives it operands and settings, and then calls acl_editor_check(). */
acl_node *acl_editor_replace(acl_editor *editor, acl_node *old, const acl_op *op);
/* The same with these operands. What led up to `old` and is no longer read becomes part of it. */
acl_node *acl_editor_collapse(acl_editor *editor, acl_node *old, const acl_op *op,
                              acl_value *const *operands, size_t count);
/* Removes the nodes that led up to a value, as far as nothing reads them, and credits `successor`.
 */
void acl_editor_release(acl_editor *editor, const acl_value *value, acl_node *successor);
/* A node with one result, just before `next`, whose name, pin and origins it shares. The caller
 * gives it settings, and then calls acl_editor_check(). */
acl_node *acl_editor_insert(acl_editor *editor, acl_node *next, const acl_op *op,
                            acl_value *const *operands, size_t count);
/* A value in another shape or order, by a node that is inserted so, if one is needed. `rule` renews
 * the shape at a reshape; with none, it stays as it is. */
acl_value *acl_editor_reshaped(acl_editor *editor, acl_node *next, acl_value *value,
                               const int64_t *shape, size_t rank, const acl_extent_rule *rule);
acl_value *acl_editor_transposed(acl_editor *editor, acl_node *next, acl_value *value,
                                 const int64_t *perm);
/* Adds the origins of a node that `node` now stands for. */
void acl_editor_credit(acl_node *node, const acl_node *replaced);
/* Checks a node again after an edit, which renews its params. */
void acl_editor_check(const acl_editor *editor, acl_node *node);

/* A rule must hold for every size of the free extents, or rely on one of these. If it is false, the
 * rule does not apply. Each rewritten node is also checked again at a reshape, and its results are
 * held against the checked graph's. */

/* That a fact about the checked graph holds, now and after each reshape. The context is copied. */
bool acl_editor_rely_on(acl_editor *editor, bool (*holds)(const void *, const acl_graph *),
                        const void *context, size_t bytes);
/* That the attributes which size a node's results stay as they are. */
bool acl_editor_assume_sizes(const acl_editor *editor, const acl_node *node);
/* That the last extent of a value does. */
bool acl_editor_assume_width(acl_editor *editor, const acl_value *value);

/* A new constant. If `wanted`, *data is its memory to fill; otherwise it has none. */
acl_value *acl_editor_constant(acl_editor *editor, const char *name, const acl_desc *desc,
                               bool wanted, void **data);

#endif
