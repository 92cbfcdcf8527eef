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
    const char *labels, *signature;
    ACL_LIST(acl_custom_op) custom_ops;
    acl_texts cuts, tied_outputs;
    ACL_LIST(acl_tie) ties;
    ACL_LIST(acl_named_tensor) fixed_inputs;

    const char *backend; /* NULL for auto */
    const char *device, *tuning;
    bool no_fallback, no_simplify, no_range_checks, half_precision, low_memory, profile;
    bool has_precision, has_isa;
    acl_isa isa;
    int threads;
    uint64_t seed;
    const acl_target *target;
    acl_bindings bindings;
    acl_texts added_outputs;

    bool has_threshold, has_iou;
    double threshold, iou;
};

/* NULL past the last. */
static inline const char *acl_text_at(const acl_texts *texts, size_t index)
{
    return index < texts->count ? texts->items[index] : NULL;
}

/* The defaults, if it is NULL. */
const acl_options *acl_options_or_defaults(const acl_options *options);

#endif
