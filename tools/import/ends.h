/* Fills in a model's two ends: what the graph says, then a preset, then the other flags. */

#ifndef IMPORT_ENDS_H
#define IMPORT_ENDS_H

#include "graph/graph.h"
#include "tools/common/options.h"
#include "tools/import/presets.h"

/* A flag that sets the key of its own name. */
typedef struct import_key {
    const char *name;
    const char *argument, *help;
    const char *value; /* NULL if it was not given */
} import_key;

enum { IMPORT_IMAGE_KEYS = 11, IMPORT_RESULT_KEYS = 4 };

/* The flags. A text is NULL if it was not given. */
typedef struct import_ends {
    const char *preset;

    const char *input, *size;
    import_key image[IMPORT_IMAGE_KEYS];

    const char *from, *labels, *kind;
    bool softmax;
    import_key result[IMPORT_RESULT_KEYS];
    cli_words with;
} import_ends;

/* With nothing given. */
import_ends import_no_ends(void);

#define IMPORT_END_OPTIONS (8 + IMPORT_IMAGE_KEYS + IMPORT_RESULT_KEYS)
void import_list_end_options(import_ends *ends, cli_option options[IMPORT_END_OPTIONS]);

/* The work on one source graph. */
typedef struct import_filling {
    const import_ends *flags;
    const import_preset *preset; /* or NULL */
    acl_graph *graph;
    acl_report *report;
    bool misused; /* a flag would be wrong for any model */
} import_filling;

/* What the flag of that name was given; with no name, what the first that was given was. */
const char *import_key_value(const import_key *keys, size_t count, const char *name);
/* "KEY: VALUE", with brackets round a list. */
const char *import_key_text(acl_arena *arena, const char *name, const char *value);

/* These do nothing if no flag is about their end. */
bool import_fill_input(import_filling *filling);
bool import_fill_output(import_filling *filling);

#endif
