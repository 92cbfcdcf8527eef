/* What the machine at hand offers: instruction sets, processors, caches and a clock. */

#ifndef ACL_BASE_OS_HOST_H
#define ACL_BASE_OS_HOST_H

#include <stdbool.h>
#include <stddef.h>

/* In rising order within each family. */
typedef enum acl_isa {
    ACL_ISA_PORTABLE,
    ACL_ISA_AVX2, /* with FMA and F16C */
    ACL_ISA_AVXVNNI,
    ACL_ISA_AVX512, /* F, BW, DQ and VL */
    ACL_ISA_AVX512VNNI,
    ACL_ISA_NEON,
    ACL_ISA_DOTPROD, /* with ARMv8.2 half arithmetic */
    ACL_ISA_I8MM,
    ACL_ISA_COUNT
} acl_isa;

/* A set of instruction sets; it always holds the portable one. */
typedef unsigned acl_isas;
#define ACL_ISA_BIT(isa) (1U << (isa))

bool acl_isa_parse(const char *name, acl_isa *isa);
/* `most` and all below it in its family. */
acl_isas acl_isas_up_to(acl_isa most);
acl_isa acl_isas_best(acl_isas isas);

acl_isas acl_host_isas(void);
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
