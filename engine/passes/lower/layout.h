/* Layout: channels-last inside the tuned back ends, with transposes only where they cannot cancel.
 */

#ifndef ACL_PASSES_LOWER_LAYOUT_H
#define ACL_PASSES_LOWER_LAYOUT_H

#include "passes/lower/select.h"
#include "passes/lower/value_map.h"

/* Rewrites a graph whose nodes have their back ends. Its inputs and outputs keep their layouts.
 * `dry` is as for an editor. */
void acl_lay_out(acl_graph *graph, const acl_selection *selection, bool dry,
                 acl_value_map value_map, acl_report *report);

#endif
