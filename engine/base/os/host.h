/* What the machine at hand offers: processors, caches and a clock. */

#ifndef ACL_BASE_OS_HOST_H
#define ACL_BASE_OS_HOST_H

#include <stdbool.h>
#include <stddef.h>

/* How many processors the affinity mask and the cgroup quota allow. */
int acl_host_processors(void);
/* How many processors' worth of time the cgroups in a /proc/self/cgroup file allow, under the
 * mount point `root`; 0 if they set no limit. */
int acl_cgroup_processors(const char *membership_file, const char *root);
/* The data cache of a core at level 1 or 2, from a folder like /sys/devices/system/cpu; a modest
 * guess where that does not say. */
size_t acl_cache_bytes(const char *folder, int core, int level);
/* That of the fastest core in the affinity mask, where threads go first. */
size_t acl_host_cache_bytes(int level);

/* A monotonic clock. */
double acl_host_milliseconds(void);

#endif
