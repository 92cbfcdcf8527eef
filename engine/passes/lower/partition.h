/* Splits a graph between the host and a device, for the least time with transfers included. */

#ifndef ACL_PASSES_LOWER_PARTITION_H
#define ACL_PASSES_LOWER_PARTITION_H

#include "backend/backend.h"

/* What each visit to the device must save, beyond its transfers. */
#define ACL_LEAST_SAVING_SECONDS 200e-6

enum { ACL_HOST_SIDE, ACL_DEVICE_SIDE, ACL_SIDES };

/* Seconds on each side; INFINITY where the node may not run, which is never both. */
typedef struct acl_costs {
    double seconds[ACL_SIDES];
} acl_costs;

/* For each node, whether it goes to the device. */
const bool *acl_partition(acl_arena *arena, const acl_graph *graph, const acl_costs *costs,
                          const acl_gpu *gpu);

#endif
