/* Presets: how well-known families of models take a picture, and what they give. */

#ifndef IMPORT_PRESETS_H
#define IMPORT_PRESETS_H

#include <stddef.h>

/* The texts are keys, as a graph file has them. */
typedef struct import_preset {
    const char *name;
    const char *image;  /* of `image`, but for the levels */
    const char *levels; /* `range`, `mean` and `std`, which an input of bytes may do without */
    int width, height;  /* for an input that leaves them free */
    double crop;        /* the share of the shorter side that `fit: crop` keeps, or 0 */
    const char *output;
    const char *for_logits; /* more keys of the output, unless the model ends in probabilities */
} import_preset;

/* NULL past the last. */
const char *import_preset_name(size_t index);
/* NULL if the name is NULL, or is no preset's. */
const import_preset *import_find_preset(const char *name);

#endif
