/* Presets: how well-known families of models take a picture, and what they give; and the
 * single keys that override them. */

#ifndef ACL_API_PRESETS_PRESETS_H
#define ACL_API_PRESETS_PRESETS_H

#include "graph/graph.h"

/* The texts are keys, as a graph file has them. */
typedef struct acl_preset {
    const char *name;
    const char *image;  /* of `image`, but for the levels */
    const char *levels; /* `range`, `mean` and `std`, which an input of bytes may do without */
    int width, height;  /* for an input that leaves them free */
    double crop;        /* the share of the shorter side that `fit: crop` keeps, or 0 */
    const char *output;
    const char *for_logits; /* more keys of the output, unless the model ends in probabilities */
} acl_preset;

/* NULL if the name is NULL, or is no preset's. */
const acl_preset *acl_preset_find(const char *name);

/* Keys of a graph's input or output, in the order in which they were set. */
typedef struct acl_override {
    const char *key, *value;
} acl_override;
typedef ACL_LIST(acl_override) acl_overrides;

/* A preset and keys, as they are being applied to a graph. */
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

/* It does nothing if no option is about the output. */
bool acl_fill_output(acl_filling *filling);

#endif
