/* Updates in place: a segment's output that is one of its inputs with more at its end, or with some
 * tokens of a cache replaced, is made in that input's buffer. */

#ifndef ACL_RUNTIME_IN_PLACE_H
#define ACL_RUNTIME_IN_PLACE_H

#include "runtime/runner.h"

typedef struct acl_update {
    const acl_node *step; /* NULL if the output is no such thing */
    size_t input;
    bool overwrites;
} acl_update;

acl_update acl_update_behind(const acl_plan *plan, const acl_value *output);

/* For a lowered graph whose last inputs are so many states. Has each step that may overwrite one
 * keep what it replaces, to the end of the run. Returns the use counts. */
size_t *acl_count_uses_with_undo(acl_graph *graph, size_t states);
/* Puts back what the machine's last run overwrote, unless that run succeeded. */
void acl_undo_updates(acl_machine *machine);

#endif
