/* Tuning files: for each device and driver, the configuration that was fastest for each node. */

#ifndef ACL_BACKENDS_OPENCL_TUNING_TUNING_H
#define ACL_BACKENDS_OPENCL_TUNING_TUNING_H

#include "backend/backend.h"
#include "base/map.h"

/* The usual file's name in the cache folder. */
#define ACL_CL_TUNING_NAME "tuning.yaml"

/* A node's operator, descriptors and settings, without any name. */
const char *acl_cl_signature(acl_arena *arena, const acl_node *node);

/* Fills `tuned` with a configuration for each signature that the file has for this device. `path`
 * is NULL for the file in the cache folder, which may be absent, and whose faults are warnings. */
bool acl_cl_tuning_read(acl_arena *arena, const char *path, const acl_gpu *gpu, acl_map *tuned,
                        acl_report *report);

typedef struct acl_cl_tuning_entry {
    const char *signature, *configuration;
    double milliseconds;
} acl_cl_tuning_entry;

/* Adds or replaces entries, and keeps all others. It creates a file that is absent, and refuses to
 * touch one that it cannot read. Writers of one folder take turns. */
bool acl_cl_tuning_update(acl_arena *arena, const char *path, const acl_gpu *gpu,
                          const acl_cl_tuning_entry *entries, size_t count, acl_report *report);

#endif
