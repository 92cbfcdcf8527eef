/* Seeded weights for a graph that has none, so that it can be timed. */

#ifndef ACL_PASSES_VALIDATE_RANDOM_WEIGHTS_H
#define ACL_PASSES_VALIDATE_RANDOM_WEIGHTS_H

#include "graph/graph.h"

#define ACL_RANDOM_WEIGHT_SCALE 0.01F

/* The same for the same name and descriptor, and of a size that keeps activations near 1: neither
 * infinities nor denormals, which would change the timings. */
void acl_random_weights(const acl_graph *graph, acl_value *constant);

#endif
