/* Half precision: f32 tensors are kept as f16 between the nodes of back ends that gain by it. */

#ifndef ACL_PASSES_LOWER_PRECISION_H
#define ACL_PASSES_LOWER_PRECISION_H

#include "passes/lower/select.h"
#include "passes/lower/value_map.h"

/* Rewrites a graph that is laid out. Inputs and outputs keep their types, and a node stays as it is
 * if its back end refuses it in f16, or if a half cannot hold one of its small constants.
 * Unless halves are `asked` for, only what was written in f16 and is on the device returns to it.
 * Asking changes nothing that is quantised further on. */
void acl_narrow_to_f16(acl_graph *graph, const acl_selection *selection, bool asked, bool dry,
                       acl_value_map value_map, acl_report *report);

#endif
