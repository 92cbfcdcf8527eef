/* Values in place. A segment's inputs and outputs stay on the device unless the host needs them.
 * And an output that is one of its inputs with more at its end, or with some tokens of a cache
 * replaced, is made in that input's buffer. */

#ifndef ACL_RUNTIME_IN_PLACE_H
#define ACL_RUNTIME_IN_PLACE_H

#include "runtime/runner.h"

/* Gives a runner on a machine with a device its `ports`, and its steps theirs. */
void acl_find_ports(acl_runner *runner);

typedef struct acl_update {
    const acl_node *step; /* NULL if the output is no such thing */
    size_t input;
    bool overwrites;
} acl_update;

/* A step on the device counts only if its result `may_stay` there. */
acl_update acl_update_behind(const acl_runner *runner, size_t output, bool may_stay);

/* For a lowered graph whose last inputs are so many states. Has each step that may overwrite one
 * keep what it replaces, to the end of the run. Returns the use counts. */
size_t *acl_count_uses_with_undo(acl_graph *graph, size_t states);
/* Puts back what the machine's last run overwrote, unless that run succeeded. It fails only if the
 * device does. */
bool acl_undo_updates(acl_machine *machine, acl_report *report);

#endif
