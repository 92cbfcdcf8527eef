/* Named tensors with their data, as a weights file holds them. */

#ifndef ACL_GRAPH_WEIGHTS_H
#define ACL_GRAPH_WEIGHTS_H

#include "base/desc.h"
#include "base/map.h"

/* Tensors of at most this many elements are made as they are met; others, when needed. */
#define ACL_SMALL_TENSOR 4096

typedef struct acl_lazy_constant acl_lazy_constant;

/* How to make a large constant's data; see passes/lazy_constant.h. It always gives the same, and
 * what it reads lasts as long as the graph. */
struct acl_lazy_constant {
    /* Writes `count` elements, from `first` on. It may be called on any thread. */
    void (*write)(const acl_lazy_constant *self, size_t first, size_t count, void *to);
    acl_type type;
    int depth; /* how many lazy constants lie under it */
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
