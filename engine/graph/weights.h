/* Named tensors with their data, as a weights file holds them. */

#ifndef ACL_GRAPH_WEIGHTS_H
#define ACL_GRAPH_WEIGHTS_H

#include "base/desc.h"
#include "base/map.h"

/* Tensors of at most this many elements are made as they are met; others, when needed. */
#define ACL_SMALL_TENSOR 4096

typedef struct acl_lazy_constant acl_lazy_constant;

/* A matrix of floats that are (code - zero point) * scale, with one of each of those for a block of
 * elements. A kernel may keep it so. */
typedef struct acl_weight_blocks {
    int64_t shape[2], block[2];
    const acl_lazy_constant *codes; /* of i8 or u8 */
    /* These are [shape / block], rounded up. The zero points are integers, or NULL. */
    const acl_lazy_constant *scales, *zero_points;
} acl_weight_blocks;

/* How to make a large constant's data; see passes/lazy_constant.h. It always gives the same, and
 * what it reads lasts as long as the graph. */
struct acl_lazy_constant {
    /* Writes `count` elements, from `first` on. It may be called on any thread. */
    void (*write)(const acl_lazy_constant *self, size_t first, size_t count, void *to);
    acl_type type;
    int depth;                       /* how many lazy constants lie under it */
    int bits;                        /* of integers that are stored in less than a byte; or 0 */
    const acl_weight_blocks *blocks; /* that its floats are made from, or NULL */
};

typedef struct acl_named_tensor {
    const char *name;
    acl_desc desc;    /* within the limits */
    const void *data; /* aligned to its type; NULL only if it is lazy */
    const acl_lazy_constant *lazy;
} acl_named_tensor;

typedef struct acl_weights {
    const char *file; /* for messages */
    size_t count;
    acl_named_tensor *tensors;
    acl_map by_name; /* to entries of `tensors` */
} acl_weights;

#endif
