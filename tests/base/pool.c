/* The thread pool, and what sizes it. */

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"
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
    acl_pool *pool = acl_pool_create(files_arena, 3);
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
