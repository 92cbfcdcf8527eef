/* The thread pool, and what sizes it. */

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/host.h"
#include "base/pool.h"
#include "base/text.h"
#include "tests/support/files.h"

TestSuite(pool, .init = files_begin, .fini = files_end);

static atomic_int visits[64], threads_seen;

static void visit(const void *context, size_t task, int thread)
{
    (void)context;
    visits[task]++;
    threads_seen |= 1 << thread;
}

Test(pool, each_task_runs_once_whatever_the_count)
{
    acl_pool *pool = acl_pool_create(files_arena, 5);
    for (size_t job = 0; job < 3000; job++) {
        size_t count = job % ACL_COUNT(visits);
        acl_pool_run(pool, count, visit, NULL);
        for (size_t i = 0; i < ACL_COUNT(visits); i++)
            if (atomic_exchange(&visits[i], 0) != (i < count))
                cr_assert_fail("task %zu of %zu", i, count);
    }
    cr_expect_lt(threads_seen, 1 << 5);
}

static void meet(const void *context, size_t task, int thread)
{
    visit(context, task, thread);
    while (threads_seen != 7)
        sched_yield();
}

Test(pool, sleeping_workers_wake_for_a_job, .timeout = 60)
{
    acl_pool *pool = acl_pool_create_pinned(files_arena, 3, NULL);
    usleep(50000);
    acl_pool_run(pool, 3, meet, NULL);
    cr_expect_eq(threads_seen, 7);
}

static int count_threads(void)
{
    DIR *folder = opendir("/proc/self/task");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

Test(pool, the_caller_is_one_of_the_threads)
{
    int before = count_threads();
    acl_pool_create(files_arena, 1);
    cr_expect_eq(count_threads(), before);
    acl_pool_create(files_arena, 3);
    cr_expect_geq(count_threads(), before + 2);
}

Test(pool, the_affinity_mask_limits_the_processors)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_expect_eq(acl_host_processors(), 1);
}

static void remove_path(void *path)
{
    remove(path);
}

/* A file with that text, or a folder. */
static const char *put(const char *root, const char *name, const char *text)
{
    char *path = acl_format(files_arena, "%s/%s", root, name);
    if (text)
        acl_file_write(files_arena, path, &(acl_bytes){(const void *)text, strlen(text)}, 1, NULL);
    else
        mkdir(path, 0700);
    acl_arena_defer(files_arena, remove_path, path);
    return path;
}

Test(pool, the_tightest_cgroup_quota_is_rounded_up)
{
    const char *root = put("/tmp", acl_phrase_of("acl-cgroup-%d", (int)getpid()).text, NULL);
    put(root, "a", NULL);
    put(root, "a/b", NULL);
    put(root, "a/b/cpu.max", "max 100000\n");
    const char *version_2 = put(root, "two", "0::/a/b\n");
    cr_expect_eq(acl_cgroup_processors(version_2, root), 0);
    put(root, "a/cpu.max", "250000 100000\n");
    cr_expect_eq(acl_cgroup_processors(version_2, root), 3);

    put(root, "cpu,cpuacct", NULL);
    put(root, "cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
    put(root, "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    cr_expect_eq(acl_cgroup_processors(put(root, "one", "4:cpu,cpuacct:/docker/x\n"), root), 2);
}

/* A folder that gives eight cores these numbers, under that name. */
static const char *put_cores(const char *name, const int numbers[8])
{
    const char *root = put("/tmp", acl_phrase_of("acl-cores-%d", (int)getpid()).text, NULL);
    for (int i = 0; i < 8; i++) {
        const char *core = put(root, acl_phrase_of("cpu%d", i).text, NULL);
        put(core, "cpufreq", NULL);
        if (numbers[i])
            put(core, name, acl_phrase_of("%d\n", numbers[i]).text);
    }
    return root;
}

static cpu_set_t set_of(unsigned mask)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (int i = 0; i < 8; i++)
        if (mask >> i & 1)
            CPU_SET(i, &allowed);
    return allowed;
}

static const acl_affinity *plan(const char *root, unsigned mask, int threads)
{
    const cpu_set_t allowed = set_of(mask);
    return acl_plan_affinities(files_arena, root, &allowed, threads);
}

static unsigned mask_of(const acl_affinity *affinity)
{
    unsigned mask = 0;
    for (int i = 0; i < 8; i++)
        mask |= (unsigned)CPU_ISSET(i, &affinity->cores) << i;
    return mask;
}

Test(pool, big_cores_come_first_within_the_affinity_mask)
{
    const char *root =
        put_cores("cpu_capacity", (int[]){414, 414, 414, 414, 1024, 1024, 1002, 1002});
    const acl_affinity *affinities = plan(root, 0xFF, 5);
    cr_expect(mask_of(&affinities[0]) == 0xF0 && mask_of(&affinities[3]) == 0xF0);
    cr_expect(mask_of(&affinities[4]) == 0x0F && affinities[4].capacity == 414);
    affinities = plan(root, 0x13, 2);
    cr_expect(mask_of(&affinities[0]) == 0x10 && mask_of(&affinities[1]) == 0x03);
    cr_expect_null(plan(root, 0xF0, 2), "those cores are alike");
    cr_expect_null(plan(root, 0x11, 3), "there are more threads than cores");
}

Test(pool, clock_rates_stand_in_for_capacities)
{
    const char *root = put_cores("cpufreq/cpuinfo_max_freq",
                                 (int[]){1400000, 1400000, 1800000, 1800000, 2800000, 0, 0, 0});
    const acl_affinity *affinities = plan(root, 0x1F, 4);
    cr_expect(mask_of(&affinities[0]) == 0x10 && mask_of(&affinities[2]) == 0x0C &&
              mask_of(&affinities[3]) == 3);
    cr_expect_null(plan(root, 0x3F, 4), "one core does not tell");
}

static void put_caches(const char *root, int core, int l1_kibibytes, int l2_kibibytes)
{
    const char *caches = put(root, acl_phrase_of("cpu%d/cache", core).text, NULL);
    const char *const types[] = {"Instruction\n", "Data\n", "Unified\n"};
    const int sizes[] = {16, l1_kibibytes, l2_kibibytes};
    for (int i = 0; i < 3; i++) {
        const char *cache = put(caches, acl_phrase_of("index%d", i).text, NULL);
        put(cache, "level", i < 2 ? "1\n" : "2\n");
        put(cache, "type", types[i]);
        put(cache, "size", acl_phrase_of("%dK\n", sizes[i]).text);
    }
}

static size_t cache_kibibytes(const char *root, unsigned mask, int level)
{
    const cpu_set_t allowed = set_of(mask);
    return acl_cache_bytes(root, acl_fastest_core(root, &allowed), level) / 1024;
}

Test(pool, caches_are_those_of_the_biggest_allowed_core)
{
    const char *root = put_cores("cpu_capacity", (int[]){414, 414, 414, 414, 1002, 1024, 1024, 0});
    for (int core = 0; core < 8; core++)
        put_caches(root, core, core < 4 ? 24 : 64, core < 4 ? 128 : 512);
    cr_expect(cache_kibibytes(root, 0x7F, 1) == 64 && cache_kibibytes(root, 0x7F, 2) == 512);
    cr_expect(cache_kibibytes(root, 0x0E, 1) == 24 && cache_kibibytes(root, 0x0E, 2) == 128);
    cr_expect_eq(cache_kibibytes(root, 0x11, 2), 512);
    cr_expect_eq(cache_kibibytes(root, 0xC0, 2), 512, "without capacities, the first allowed");
    cr_expect_eq(acl_cache_bytes(root, 8, 2), 256 * 1024, "a guess, for a core that does not say");
}

Test(pool, tasks_are_shared_by_capacity)
{
    const acl_affinity affinities[] = {{900}, {900}, {300}, {300}};
    size_t shares[4];
    acl_apportion(affinities, 4, 16, shares);
    cr_expect_arr_eq(shares, ((size_t[]){6, 6, 2, 2}), sizeof shares);
    acl_apportion(affinities, 4, 4, shares);
    cr_expect_arr_eq(shares, ((size_t[]){2, 2, 0, 0}), sizeof shares);
}

static void note_affinity(const void *context, size_t task, int thread)
{
    visit(NULL, task, thread);
    sched_getaffinity(0, sizeof(cpu_set_t), (cpu_set_t *)context + thread);
    while (threads_seen != 3)
        sched_yield();
}

Test(pool, workers_are_pinned_and_the_caller_stays_free, .timeout = 60)
{
    cpu_set_t before, seen[2];
    cr_assert_eq(sched_getaffinity(0, sizeof before, &before), 0);
    acl_affinity affinities[2] = {{900}, {300}};
    CPU_SET(sched_getcpu(), &affinities[0].cores);
    affinities[1].cores = affinities[0].cores;
    acl_arena *brief = acl_arena_child(files_arena);
    acl_pool_run(acl_pool_create_pinned(brief, 2, affinities), 8, note_affinity, seen);
    acl_arena_destroy(brief);
    cr_expect(CPU_EQUAL(&seen[0], &before) && CPU_EQUAL(&seen[1], &affinities[1].cores));
    for (size_t i = 0; i < 8; i++)
        cr_expect_eq(visits[i], 1);
}
