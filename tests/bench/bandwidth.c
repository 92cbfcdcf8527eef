/* usage: bandwidth THREADS BYTES
 *
 * Prints the GB/s at which so many threads read so many bytes again and again, in the best of the
 * ways that it tries. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/host.h"
#include "base/pool.h"

enum { LINE = 64, AHEAD = 4096, PASSES = 9, MOST_STREAMS = 4 };
enum { NO_PREFETCH, PREFETCH_TO_KEEP, PREFETCH_ONCE, HINTS };

typedef struct reading {
    const volatile char *bytes;
    size_t stream_bytes, streams;
    int hint;
} reading;

/* One load brings a whole line. */
static void read_share(const void *context, size_t task, int thread)
{
    (void)thread;
    const reading job = *(const reading *)context;
    const volatile char *first = job.bytes + task * job.streams * job.stream_bytes;
    for (size_t at = 0; at < job.stream_bytes; at += LINE) {
        for (size_t stream = 0; stream < job.streams; stream++) {
            const volatile char *line = first + stream * job.stream_bytes + at;
            if (job.hint == PREFETCH_TO_KEEP)
                __builtin_prefetch((const char *)line + AHEAD, 0, 2);
            else if (job.hint == PREFETCH_ONCE)
                __builtin_prefetch((const char *)line + AHEAD, 0, 0);
            (void)*line;
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments)
{
    const int threads = count == 3 ? (int)strtol(arguments[1], NULL, 10) : 0;
    const size_t bytes = count == 3 ? (size_t)strtoull(arguments[2], NULL, 10) : 0;
    acl_arena *arena = acl_arena_create();
    if (threads < 1 || !arena) {
        fputs("usage: bandwidth THREADS BYTES\n", stderr);
        return 2;
    }
    acl_pool *pool = acl_pool_create(arena, threads);
    const char *data = memset(acl_allocate_buffer(arena, bytes + AHEAD), 1, bytes);
    double best = 0;
    for (size_t streams = 1; streams <= MOST_STREAMS; streams *= 2) {
        for (int hint = 0; hint < HINTS; hint++) {
            const reading job = {data, bytes / (size_t)threads / streams / LINE * LINE, streams,
                                 hint};
            double times[PASSES];
            for (int pass = 0; pass < PASSES; pass++) {
                const double start = acl_host_milliseconds();
                acl_pool_run(pool, (size_t)threads, read_share, &job);
                times[pass] = acl_host_milliseconds() - start;
            }
            qsort(times, PASSES, sizeof *times, ascending);
            best = ACL_MAX(best, (double)bytes / times[PASSES / 2] / 1e6);
        }
    }
    printf("%.1f\n", best);
    acl_arena_destroy(arena);
    return 0;
}
