/* Tuning files: for each device and driver, the configuration that was fastest for each node. */

#ifndef ACL_BACKENDS_OPENCL_TUNING_H
#define ACL_BACKENDS_OPENCL_TUNING_H

#include "base/map.h"
#include "graph/backend.h"

/* A node's operator, descriptors and settings, without any name. */
const char *acl_cl_signature(acl_arena *arena, const acl_node *node);

/* Fills `tuned` with a configuration for each signature that the file has for this device. `path`
 * is NULL for the file in the cache folder, which may be absent. */
bool acl_cl_tuning_read(acl_arena *arena, const char *path, const acl_gpu *gpu, acl_map *tuned,
                        acl_report *report);

#endif
