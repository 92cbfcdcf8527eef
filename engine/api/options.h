/* The inside of the options. */

#ifndef ACL_API_OPTIONS_H
#define ACL_API_OPTIONS_H

#include "api/presets/presets.h"
#include "runtime/plan.h"

/* Keys of a graph's input or output, in the order in which they were set. */
typedef struct acl_override {
    const char *key, *value;
} acl_override;
typedef ACL_LIST(acl_override) acl_overrides;

/* Zeroed, it holds the defaults. */
struct acl_options {
    acl_arena *arena;
    const char *weights;
    bool random_weights;
    ACL_LIST(const char *) allowed_folders;
    const acl_preset *preset;
    acl_overrides image_keys, result_keys;
    const char *labels;

    const char *backend; /* NULL for auto */
    const char *device, *tuning;
    bool no_fallback, no_simplify, no_range_checks, half_precision, low_memory, profile;
    bool has_isa;
    acl_isa isa;
    int threads;
    const acl_target *target;
    acl_bindings bindings;
    ACL_LIST(const char *) added_outputs;

    bool has_threshold, has_iou;
    double threshold, iou;
};

/* The defaults, if it is NULL. */
const acl_options *acl_options_or_defaults(const acl_options *options);

#endif
