/* Options, and what they mean for planning. */

#ifndef ACL_API_OPTIONS_H
#define ACL_API_OPTIONS_H

#include "runtime/plan.h"

/* Zeroed, it holds the defaults. */
struct acl_options {
    acl_arena *arena;
    const char *weights;
    bool random_weights;

    const char *backend; /* NULL for auto */
    bool no_fallback, no_simplify, profile;
    bool has_isa;
    acl_isa isa;
    int threads;
    const acl_target *target;
    acl_bindings bindings;
};

/* The defaults, if it is NULL. */
const acl_options *acl_options_or_defaults(const acl_options *options);

/* What a node's `backend` may say; ends in NULL. */
extern const char *const acl_backend_names[];

/* It points into the options. False after an error. */
bool acl_options_planning(acl_arena *arena, const acl_options *options, acl_purpose purpose,
                          acl_planning *planning, acl_report *report);

#endif
