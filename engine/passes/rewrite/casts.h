/* What the passes that change precision share. */

#ifndef ACL_PASSES_REWRITE_CASTS_H
#define ACL_PASSES_REWRITE_CASTS_H

#include "graph/graph.h"

/* A value in each precision that it has been needed in. Both are NULL if it has only been itself.
 */
typedef struct acl_precisions {
    acl_value *single, *half;
} acl_precisions;

/* In a dry run, a large one gets no data. */
acl_value *acl_converted_constant(acl_graph *graph, const acl_value *constant, acl_type type,
                                  bool dry);

/* A checked cast that serves another node, and has no back end yet. */
acl_node *acl_append_cast(acl_graph *graph, acl_value *value, acl_type type, const acl_node *served,
                          acl_report *report);

/* A value without data and in no list, for trying a node on another type. */
acl_value *acl_retyped_stand_in(acl_graph *graph, const acl_value *value, acl_type type);

/* Whether a trial of the node on other types is valid, and gives results of the same shapes. */
bool acl_trial_works(acl_node *trial, const acl_node *node);

#endif
