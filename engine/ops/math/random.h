/* random_normal and random_uniform, as back ends see them. */

#ifndef ACL_OPS_MATH_RANDOM_H
#define ACL_OPS_MATH_RANDOM_H

#include "graph/graph.h"

/* A run's generator (base/random.h) starts from a mix of its seed and acl_random_stream(). Draw i
 * gives a fraction u[i] in [0, 1), of its first 24 bits, or 53 for f64. Element i is then
 *   uniform   low + (high - low) * u[i], or `low` if that rounds up to `high`
 *   normal    mean + deviation * r * cos(a) for an even i, and with sin(a) for the next, where
 *             r = sqrt(-2 log(1 - u[i])) and a = 2 pi u[i + 1] (Box and Muller's transform) */
typedef struct acl_random_params {
    uint64_t seed;
    double mean, deviation, low, high;
} acl_random_params;

uint64_t acl_random_stream(const acl_node *node);
/* Draws the result's elements from `first`, which is even, up to but not including `end`. */
void acl_random_fill(const acl_node *node, const acl_data *data, int64_t first, int64_t end);

/* A node's numbers follow from its `seed` XOR this, which is not negative. So a node that is
 * renamed can be given a seed with which it draws the same. */
int64_t acl_random_key_of_name(const char *name);

#endif
