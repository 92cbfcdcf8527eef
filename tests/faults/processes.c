/* Executors that are inherited through fork(), left idle, or run for long. */

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/sweep.h"

static void begin(void)
{
    faults_begin();
    acl_options_set_threads(graphs_options, 3);
}

TestSuite(processes, .init = begin, .fini = faults_end, .timeout = 300);

/* ---- Forks ---------------------------------------------------------------------------------- */

static const acl_model *model;
static acl_executor *running;
static uint64_t wanted;
static atomic_bool stopping;
static atomic_uint rounds;

static bool gives_what_is_wanted(acl_executor *executor)
{
    network_feed(executor, 0);
    return acl_executor_run(executor, NULL) == ACL_OK && network_digest(executor) == wanted;
}

/* The number of the first thing that goes wrong. */
static int use_in_a_child(bool may_start_threads)
{
    alarm(120);
    if (!gives_what_is_wanted(running))
        return 1;
    acl_executor *made[3] = {0};
    if (may_start_threads) {
        acl_executor_clone(running, &made[0], NULL);
        acl_executor_derive(running, graphs_options, &made[1], NULL);
        acl_executor_create(model, graphs_options, &made[2], NULL);
    }
    acl_executor_destroy(running);
    for (int i = 0; may_start_threads && i < 3; i++) {
        if (!made[i] || !gives_what_is_wanted(made[i]))
            return 2 + i;
        acl_executor_destroy(made[i]);
    }
    return 0;
}

static void expect_a_child_to_work(bool may_start_threads)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(use_in_a_child(may_start_threads));
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0, "the child's status is %#x", status);
}

static void prepare(void)
{
    model = network_model(&networks[1]);
    running = network_executor(model);
    wanted = network_digest(running);
}

/* qemu-user aborts when the child of a process with threads starts one. */
Test(processes, a_child_runs_clones_derives_and_destroys_what_it_inherits)
{
    prepare();
    expect_a_child_to_work(!is_emulated());
    cr_expect(gives_what_is_wanted(running));
}

static void *keep_running(void *unused)
{
    for (; !stopping; rounds++)
        acl_executor_run(running, NULL);
    return unused;
}

static void *keep_deriving(void *unused)
{
    while (!stopping) {
        acl_executor *derived;
        acl_executor_derive(running, graphs_options, &derived, NULL);
        acl_executor_destroy(derived);
    }
    return unused;
}

Test(processes, a_child_does_so_though_other_threads_were_in_the_library)
{
    /* The locks of AddressSanitizer's allocator do not survive a fork, so there nothing derives. */
#ifdef __SANITIZE_ADDRESS__
    const size_t count = 1;
#else
    const size_t count = 2;
#endif
    void *(*const bodies[])(void *) = {keep_running, keep_deriving};
    pthread_t threads[ACL_COUNT(bodies)];
    prepare();
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, bodies[i], NULL), 0);
    for (int i = 0; i < (is_emulated() ? 3 : 20); i++) {
        for (const unsigned seen = rounds; rounds == seen;)
            usleep(100);
        expect_a_child_to_work(!is_emulated());
    }
    stopping = true;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* ---- Idling --------------------------------------------------------------------------------- */

enum { MOST_THREADS = 64 };

static size_t list_threads(long ids[MOST_THREADS])
{
    DIR *folder = opendir("/proc/self/task");
    cr_assert(folder);
    size_t count = 0;
    for (const struct dirent *entry; count < MOST_THREADS && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            ids[count++] = strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return count;
}

/* The number after `key` in a file of /proc, or its first letter if it is a word. */
static long field_of(const char *path, const char *key)
{
    char text[8192] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC); /* fopen() would allocate */
    cr_assert(file >= 0 && read(file, text, sizeof text - 1) > 0, "cannot read %s", path);
    close(file);
    const char *value = strstr(text, key);
    cr_assert(value, "no %s in %s", key, path);
    value += strlen(key) + strspn(value + strlen(key), " \t");
    return *value >= 'A' ? *value : strtol(value, NULL, 10);
}

/* How often a thread has left a processor, or -1 if it is not asleep. */
static long switches_if_asleep(long thread)
{
    const char *path = acl_format(files_arena, "/proc/self/task/%ld/status", thread);
    if (field_of(path, "State:") != 'S')
        return -1;
    return field_of(path, "\nvoluntary_ctxt_switches:") +
           field_of(path, "\nnonvoluntary_ctxt_switches:");
}

/* A thread that spins is never asleep, and one that polls is switched again and again. */
static bool comes_to_rest(long thread)
{
    for (int tries = 0; tries < 50; tries++) {
        const long before = switches_if_asleep(thread);
        usleep(200000);
        if (before >= 0 && switches_if_asleep(thread) == before)
            return true;
    }
    return false;
}

Test(processes, the_threads_of_an_idle_pool_sleep_and_are_never_woken)
{
    long before[MOST_THREADS], after[MOST_THREADS];
    const size_t others = list_threads(before);
    prepare();
    cr_assert_eq(list_threads(after), others + 2);
    for (size_t i = others; i < others + 2; i++) /* they are listed from the oldest on */
        cr_expect(comes_to_rest(after[i]), "thread %ld stays busy", after[i]);
    cr_expect(gives_what_is_wanted(running));
}

/* ---- Long runs ------------------------------------------------------------------------------ */

Test(processes, a_hundred_thousand_runs_take_no_more_memory)
{
    const int runs = is_emulated() ? 2000 : 100000;
    acl_options_set_threads(graphs_options, 2);
    acl_options_set_profile(graphs_options, true);
    acl_executor *executor =
        graphs_run("inputs: {x: {shape: [1, 4, 4, 4]}}\n"
                   "nodes: [{op: conv, filters: 4, kernel: 3}, {op: flatten},"
                   " {op: tanh, backend: reference}, {name: y, op: softmax}]\noutputs: [y]\n");
    /* A worker that is slow to start would map its own memory during the runs. */
    long threads[MOST_THREADS];
    const size_t count = list_threads(threads);
    cr_assert(count > 0 && comes_to_rest(threads[count - 1]));
    int failures = 0;
    const long kibibytes = field_of("/proc/self/status", "VmData:");
    mock_memory_watch(NEVER, NEVER);
    for (int i = 0; i < runs; i++)
        failures += acl_executor_run(executor, files_report) != ACL_OK;
    const long afterwards = field_of("/proc/self/status", "VmData:");
    cr_expect_eq(mock_memory_stop().requests, 0);
    cr_expect(failures == 0 && acl_report_count(files_report) == 0);
    if (!is_emulated()) /* or else it is the emulator's */
        cr_expect_leq(afterwards, kibibytes, "%ld KB grew to %ld", kibibytes, afterwards);
}
