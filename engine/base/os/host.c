/* Asks Linux about the processors and the process, through /sys, /proc and the affinity mask. */

#include "base/os/host.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"

static const char cpu_folder[] = "/sys/devices/system/cpu";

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

/* ---- How many processors may be used --------------------------------------------------------- */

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

/* ---- Big and little cores -------------------------------------------------------------------- */

typedef struct core_info {
    int number, capacity;
} core_info;

/* 0 if the file does not hold one. */
static int capacity_in(const char *folder, int number, const char *name)
{
    const acl_phrase line = first_line(acl_phrase_of("%s/cpu%d", folder, number).text, name);
    const long long capacity = strtoll(line.text, NULL, 10);
    return capacity > 0 && capacity <= INT32_MAX ? (int)capacity : 0;
}

static bool read_capacities(const char *folder, const char *name, const cpu_set_t *allowed,
                            core_info *cores)
{
    for (int number = 0; number < CPU_SETSIZE; number++) {
        if (!CPU_ISSET(number, allowed))
            continue;
        *cores = (core_info){number, capacity_in(folder, number, name)};
        if (cores++->capacity == 0)
            return false;
    }
    return true;
}

static int fastest_first(const void *a, const void *b)
{
    const core_info *first = a, *second = b;
    return first->capacity != second->capacity ? second->capacity - first->capacity
                                               : first->number - second->number;
}

/* The allowed cores, the fastest first. If they do not all tell, false, with the first's number. */
static bool read_cores(const char *folder, const cpu_set_t *allowed, core_info *cores)
{
    if (!read_capacities(folder, "cpu_capacity", allowed, cores) &&
        !read_capacities(folder, "cpufreq/cpuinfo_max_freq", allowed, cores))
        return false;
    qsort(cores, (size_t)CPU_COUNT(allowed), sizeof *cores, fastest_first);
    return true;
}

int acl_fastest_core(const char *folder, const cpu_set_t *allowed)
{
    core_info cores[CPU_SETSIZE] = {{0}};
    read_cores(folder, allowed, cores);
    return cores[0].number;
}

/* Cores of one design are often clocked a few percent apart. */
static bool is_nearly(core_info slower, core_info faster)
{
    return slower.capacity >= faster.capacity - faster.capacity / 10;
}

const acl_affinity *acl_plan_affinities(acl_arena *arena, const char *folder,
                                        const cpu_set_t *allowed, int threads)
{
    const int count = CPU_COUNT(allowed);
    if (threads < 2 || threads > count)
        return NULL;
    core_info *cores = ACL_NEW_ARRAY(arena, core_info, (size_t)count);
    if (!read_cores(folder, allowed, cores) || is_nearly(cores[count - 1], cores[0]))
        return NULL;

    acl_affinity *affinities = ACL_NEW_ARRAY(arena, acl_affinity, (size_t)threads);
    for (int first = 0, end = 0; first < threads; first = end) {
        acl_affinity affinity = {cores[first].capacity};
        for (; end < count && is_nearly(cores[end], cores[first]); end++)
            CPU_SET(cores[end].number, &affinity.cores);
        for (int i = first; i < ACL_MIN(end, threads); i++)
            affinities[i] = affinity;
    }
    return affinities;
}

const acl_affinity *acl_host_affinities(acl_arena *arena, int threads)
{
#if defined(__aarch64__) || defined(__arm__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return acl_plan_affinities(arena, cpu_folder, &allowed, threads);
#endif
    (void)arena, (void)threads;
    return NULL;
}

void acl_affinity_apply(const acl_affinity *affinity)
{
    sched_setaffinity(0, sizeof affinity->cores, &affinity->cores);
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
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return acl_cache_bytes(cpu_folder, is_known ? acl_fastest_core(cpu_folder, &allowed) : 0,
                           level);
}

/* ---- The process ----------------------------------------------------------------------------- */

double acl_host_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static uint64_t hash_of_file(uint64_t hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtime};
    return acl_hash(hash, facts, sizeof facts);
}

uint64_t acl_host_drivers_hash(uint64_t hash, const char *const *prefixes, size_t count,
                               const char *folder)
{
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < count; i++)
            if (strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0)
                hash ^= acl_hash(ACL_HASH_SEED, *entry, strlen(*entry));
    return hash_of_file(hash_of_file(hash_of_file(hash, folder), "/etc/ld.so.cache"), "/dev");
}
