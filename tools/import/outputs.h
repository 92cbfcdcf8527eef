/* The output that the flags are about, and what the model itself tells of its outputs. */

#ifndef IMPORT_OUTPUTS_H
#define IMPORT_OUTPUTS_H

#include "passes/validate.h"
#include "tools/import/ends.h"
#include "vision/results/keys.h"

typedef struct import_output {
    import_filling *filling;
    acl_graph *graph;
    acl_bindings sizes;       /* at which the graph is valid, if any were found */
    const acl_graph *checked; /* for the outputs' shapes, where those are known */
    size_t index;
} import_output;

static inline acl_presentation *import_shown(const import_output *self)
{
    return &self->graph->outputs.items[self->index].presentation;
}

static inline const char *import_result_flag(const import_filling *filling, const char *name)
{
    return import_key_value(filling->flags->result, IMPORT_RESULT_KEYS, name);
}

/* The value whose numbers an output shows, before they were moved or converted. */
const acl_value *import_origin_of(const acl_graph *graph, size_t output);
bool import_holds_probabilities(const acl_graph *graph, size_t output);
/* The output that shows a result of `detection_postprocess`, or the count of outputs. */
size_t import_postprocessed(const acl_graph *graph, size_t result);
/* NULL if it is not known. */
const acl_desc *import_desc_of(const import_output *self, size_t output);
bool import_may_hold_classes(const import_output *self, size_t output);

/* These set `index`. */
bool import_find_named(import_output *self, const char *wanted);
void import_guess_output(import_output *self, bool wants_boxes, bool wants_classes);

/* Has a key name another output, unless the key is given or there is no such output. */
void import_name_output(const import_output *self, acl_key key, size_t output);
/* Of two outputs, the one that does not hold the boxes holds their scores, but for YOLO. */
void import_guess_scores(const import_output *self);

#endif
