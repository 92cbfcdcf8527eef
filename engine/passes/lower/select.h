/* Selection: a back end for each node, and the reason for it. */

#ifndef ACL_PASSES_LOWER_SELECT_H
#define ACL_PASSES_LOWER_SELECT_H

#include "backend/backend.h"

typedef struct acl_selection {
    const acl_backend *cpu, *device;
    const acl_backend *reference; /* runs whatever those refuse */
    const char *named; /* the back end that is to get all it supports; NULL to go by cost */
    bool fallback;
    const acl_target *target;
    const char *why_no_device; /* if the target has none */
} acl_selection;

/* Whether its pin, or else the caller, asks for the reference back end. */
bool acl_is_left_to_reference(const acl_node *node, const acl_selection *selection);

/* Sets each node's `backend` and `reason`. Views get none. */
bool acl_select(acl_graph *graph, const acl_selection *selection, acl_report *report);

/* For a node that a later pass adds: `preferred` if that is tuned and can run it, or else the host.
 */
const acl_backend *acl_select_for(const acl_node *node, const acl_backend *preferred,
                                  const acl_selection *selection);

#endif
