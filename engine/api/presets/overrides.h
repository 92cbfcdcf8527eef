/* Fills in how a model takes a picture and what it gives: what the graph says, then a preset, then
 * single keys. */

#ifndef ACL_API_PRESETS_OVERRIDES_H
#define ACL_API_PRESETS_OVERRIDES_H

#include "api/options.h"

/* For a graph that was just read; it keeps nothing of the options. Where an imported model's input
 * would need a guess at its range, that becomes unknown. A graph with errors is left as it is, for
 * validation to list the rest of them. The status is ACL_BAD_ARGUMENT if an option would be wrong
 * for any model. */
acl_status acl_apply_overrides(acl_graph *source, const acl_options *options, acl_report *report);

#endif
