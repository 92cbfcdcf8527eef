/* What the machine at hand offers: processors, big and little cores, caches and a clock. */

#ifndef ACL_BASE_OS_HOST_H
#define ACL_BASE_OS_HOST_H

#include <sched.h>

#include "base/arena.h"

/* How many processors the affinity mask and the cgroup quota allow. */
int acl_host_processors(void);
/* How many processors' worth of time the cgroups in a /proc/self/cgroup file allow, under the
 * mount point `root`; 0 if they set no limit. */
int acl_cgroup_processors(const char *membership_file, const char *root);

/* Where a thread runs, on a processor with big and little cores. */
typedef struct acl_affinity {
    int capacity;    /* in proportion to its speed */
    cpu_set_t cores; /* all the allowed cores of about that capacity */
} acl_affinity;

/* One for each thread, the fastest first, from a folder like /sys/devices/system/cpu. NULL if the
 * allowed cores are alike, are fewer than the threads, or do not all tell their capacity. */
const acl_affinity *acl_plan_affinities(acl_arena *arena, const char *folder,
                                        const cpu_set_t *allowed, int threads);
/* The same for this machine and the caller's affinity mask. NULL except on Arm. */
const acl_affinity *acl_host_affinities(acl_arena *arena, int threads);
/* To the calling thread. If that is refused, the system places the thread. */
void acl_affinity_apply(const acl_affinity *affinity);
/* The number of the fastest allowed core, or of the first if they do not all tell. */
int acl_fastest_core(const char *folder, const cpu_set_t *allowed);

/* The data cache of a core at level 1 or 2, from a folder like /sys/devices/system/cpu; a modest
 * guess where that does not say. */
size_t acl_cache_bytes(const char *folder, int core, int level);
/* That of the fastest core in the affinity mask, where threads go first. */
size_t acl_host_cache_bytes(int level);

/* Continues a hash over what changes when drivers or devices come and go: the environment variables
 * with these prefixes, the drivers' folder, the installed libraries and the device files. */
uint64_t acl_host_drivers_hash(uint64_t hash, const char *const *prefixes, size_t count,
                               const char *folder);

/* A monotonic clock. */
double acl_host_milliseconds(void);

#endif
