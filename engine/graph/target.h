/* Capability records: all that a back end may know of the hardware when it judges a node. */

#ifndef ACL_GRAPH_TARGET_H
#define ACL_GRAPH_TARGET_H

#include "base/host.h"

typedef struct acl_target {
    const char *name;
    acl_isas isas;
    bool is_32_bit;
    int threads;
    double core_flops;       /* one core's f32 operations a second, roughly */
    double memory_bandwidth; /* bytes a second, roughly */
    size_t l1_bytes, l2_bytes;
} acl_target;

/* The machine at hand. */
acl_target acl_target_host(void);
/* Well-known hardware by name, or NULL. */
const acl_target *acl_target_find(const char *name);

#endif
