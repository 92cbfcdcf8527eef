/* Presets: how well-known families of models take a picture, and what they give. */

#ifndef ACL_API_PRESETS_PRESETS_H
#define ACL_API_PRESETS_PRESETS_H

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

#endif
