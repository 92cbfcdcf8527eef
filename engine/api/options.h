/* The inside of the options. */

#ifndef ACL_API_OPTIONS_H
#define ACL_API_OPTIONS_H

#include "api/presets/presets.h"
#include "formats/edits.h"
#include "runtime/plan.h"

/* Zeroed, it holds the defaults. */
struct acl_options {
    acl_arena *arena;
    const char *weights;
    bool random_weights;
    acl_texts allowed_folders;
    const acl_preset *preset;
    acl_overrides image_keys, result_keys;
    const char *labels;
    acl_texts cuts, tied_outputs;
    ACL_LIST(acl_tie) ties;
    ACL_LIST(acl_named_tensor) fixed_inputs;

    const char *backend; /* NULL for auto */
    const char *device, *tuning;
    bool no_fallback, no_simplify, no_range_checks, half_precision, low_memory, profile;
    bool has_isa;
    acl_isa isa;
    int threads;
    uint64_t seed;
    const acl_target *target;
    acl_bindings bindings;
    acl_texts added_outputs;

    bool has_threshold, has_iou;
    double threshold, iou;
};

/* The defaults, if it is NULL. */
const acl_options *acl_options_or_defaults(const acl_options *options);

#endif
