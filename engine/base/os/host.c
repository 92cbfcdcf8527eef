/* Asks the system what it offers. */

#include "base/os/host.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "aclengine.h"
#include "base/os/cores.h"
#include "base/text.h"

/* The first line of a small system file; empty if there is none. */
static acl_phrase first_line(const char *folder, const char *name)
{
    acl_phrase line = {""};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line.text, sizeof line.text, file))
            line.text[0] = '\0';
        fclose(file);
    }
    return line;
}

/* The lower of two limits, where 0 is none. */
static int tighter(int a, int b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

/* Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file; version 1 has a file for each. */
static int quota_of(const char *folder)
{
    acl_phrase both = first_line(folder, "cpu.max");
    char *rest;
    long long quota = strtoll(both.text, &rest, 10), period = strtoll(rest, NULL, 10);
    if (both.text[0] == '\0') {
        quota = strtoll(first_line(folder, "cpu.cfs_quota_us").text, NULL, 10);
        period = strtoll(first_line(folder, "cpu.cfs_period_us").text, NULL, 10);
    }
    return quota > 0 && period > 0 ? (int)ACL_MIN((quota - 1) / period + 1, INT_MAX) : 0;
}

/* A group is held to the quota of each of its ancestors too. */
static int quota_along(const char *root, const char *controllers, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
    size_t top = strlen(root) + 1 + strlen(controllers);
    for (int limit = 0;;) {
        limit = tighter(limit, quota_of(folder));
        char *slash = strrchr(folder, '/');
        if (!slash || (size_t)(slash - folder) < top)
            return limit;
        *slash = '\0';
    }
}

int acl_cgroup_processors(const char *membership_file, const char *root)
{
    FILE *file = fopen(membership_file, "re");
    if (!file)
        return 0;
    int limit = 0;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:GROUP */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (controllers && group && (controllers[0] == '\0' || strstr(controllers, "cpu")))
            limit = tighter(limit, quota_along(root, controllers, group));
    }
    fclose(file);
    return limit;
}

int acl_host_processors(void)
{
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    return tighter(ACL_MAX(count, 1), acl_cgroup_processors("/proc/self/cgroup", "/sys/fs/cgroup"));
}

size_t acl_cache_bytes(const char *folder, int core, int level)
{
    for (int index = 0; index < 4; index++) {
        acl_phrase cache = acl_phrase_of("%s/cpu%d/cache/index%d", folder, core, index);
        if (first_line(cache.text, "level").text[0] != '0' + level ||
            first_line(cache.text, "type").text[0] == 'I')
            continue;
        long kibibytes = strtol(first_line(cache.text, "size").text, NULL, 10);
        if (kibibytes >= 8 && kibibytes <= 64 * 1024)
            return (size_t)kibibytes * 1024;
    }
    return level == 1 ? 32 * 1024 : 256 * 1024;
}

size_t acl_host_cache_bytes(int level)
{
    static const char folder[] = "/sys/devices/system/cpu";
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return acl_cache_bytes(folder, is_known ? acl_fastest_core(folder, &allowed) : 0, level);
}

double acl_host_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}
