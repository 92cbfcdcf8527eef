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

/* ---- What its two halves share -------------------------------------------------------------- */

typedef struct acl_filling {
    const acl_options *options;
    const acl_preset *preset; /* or NULL */
    acl_graph *graph;
    acl_report *report;
    bool misused; /* an option would be wrong for any model */
} acl_filling;

/* The last value that the key was given, or NULL. */
const char *acl_override_value(const acl_overrides *overrides, const char *key);
/* "KEY: VALUE", with brackets round a list. */
const char *acl_override_text(acl_arena *arena, const char *name, const char *value);
/* Reports an option that would be wrong for any model, and returns false. */
bool acl_misuse(acl_filling *filling, const char *message);

/* These do nothing if no option is about their end. */
bool acl_fill_inputs(acl_filling *filling);
bool acl_fill_output(acl_filling *filling);

#endif
