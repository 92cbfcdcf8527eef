/* Finds out which types of an operator a back end runs, by asking it about real nodes. */

#ifndef OPERATORS_PROBE_H
#define OPERATORS_PROBE_H

#include "backend/backend.h"

/* Seeds from which valid nodes of an operator grow. */
typedef struct probe_examples {
    const acl_op *op;
    size_t count;
    uint64_t seeds[64];
} probe_examples;

/* Always the same ones. There are none if the search finds no valid node. */
probe_examples probe_find_examples(acl_arena *arena, const acl_op *op);

/* The types of the main operand with which the back end takes an example, on any named target. */
unsigned probe_types(acl_arena *arena, const probe_examples *examples, const acl_backend *backend);

#endif
