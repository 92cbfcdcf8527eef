/* Named tensors with their data, as a weights file holds them. */

#ifndef ACL_GRAPH_WEIGHTS_H
#define ACL_GRAPH_WEIGHTS_H

#include "base/desc.h"
#include "base/map.h"

typedef struct acl_named_tensor {
    const char *name;
    acl_desc desc;    /* within the limits */
    const void *data; /* aligned to its type, and never NULL */
} acl_named_tensor;

typedef struct acl_weights {
    const char *file; /* for messages */
    size_t count;
    acl_named_tensor *tensors;
    acl_map by_name; /* to entries of `tensors` */
} acl_weights;

#endif
