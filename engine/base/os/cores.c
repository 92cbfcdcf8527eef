/* Reads the capacities of the cores, and seats threads on the fastest. */

#include "base/os/cores.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

typedef struct core {
    int number, capacity;
} core;

/* 0 if the file does not hold one. */
static int capacity_in(const char *folder, int number, const char *name)
{
    char line[32] = "";
    FILE *file = fopen(acl_phrase_of("%s/cpu%d/%s", folder, number, name).text, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    const long long capacity = strtoll(line, NULL, 10);
    return capacity > 0 && capacity <= INT32_MAX ? (int)capacity : 0;
}

static bool read_capacities(const char *folder, const char *name, const cpu_set_t *allowed,
                            core *cores)
{
    for (int number = 0; number < CPU_SETSIZE; number++) {
        if (!CPU_ISSET(number, allowed))
            continue;
        *cores = (core){number, capacity_in(folder, number, name)};
        if (cores++->capacity == 0)
            return false;
    }
    return true;
}

static int fastest_first(const void *a, const void *b)
{
    const core *first = a, *second = b;
    return first->capacity != second->capacity ? second->capacity - first->capacity
                                               : first->number - second->number;
}

/* The allowed cores, the fastest first. If they do not all tell, false, with the first's number. */
static bool read_cores(const char *folder, const cpu_set_t *allowed, core *cores)
{
    if (!read_capacities(folder, "cpu_capacity", allowed, cores) &&
        !read_capacities(folder, "cpufreq/cpuinfo_max_freq", allowed, cores))
        return false;
    qsort(cores, (size_t)CPU_COUNT(allowed), sizeof *cores, fastest_first);
    return true;
}

int acl_fastest_core(const char *folder, const cpu_set_t *allowed)
{
    core cores[CPU_SETSIZE] = {{0}};
    read_cores(folder, allowed, cores);
    return cores[0].number;
}

/* Cores of one design are often clocked a few percent apart. */
static bool is_nearly(core slower, core faster)
{
    return slower.capacity >= faster.capacity - faster.capacity / 10;
}

const acl_seat *acl_seat_threads(acl_arena *arena, const char *folder, const cpu_set_t *allowed,
                                 int threads)
{
    const int count = CPU_COUNT(allowed);
    if (threads < 2 || threads > count)
        return NULL;
    core *cores = ACL_NEW_ARRAY(arena, core, (size_t)count);
    if (!read_cores(folder, allowed, cores) || is_nearly(cores[count - 1], cores[0]))
        return NULL;

    acl_seat *seats = ACL_NEW_ARRAY(arena, acl_seat, (size_t)threads);
    for (int first = 0, end = 0; first < threads; first = end) {
        acl_seat seat = {cores[first].capacity};
        for (; end < count && is_nearly(cores[end], cores[first]); end++)
            CPU_SET(cores[end].number, &seat.kind);
        for (int i = first; i < ACL_MIN(end, threads); i++)
            seats[i] = seat;
    }
    return seats;
}

void acl_apportion(const acl_seat *seats, size_t threads, size_t tasks, size_t *shares)
{
    uint64_t total = 0;
    for (size_t i = 0; i < threads; i++)
        total += (uint64_t)seats[i].capacity;
    size_t left = tasks;
    for (size_t i = 0; i < threads; i++) {
        const uint64_t capacity = (uint64_t)seats[i].capacity;
        shares[i] = (size_t)(tasks / total * capacity + tasks % total * capacity / total);
        left -= shares[i];
    }
    for (; left > 0; left--) {
        size_t soonest = 0;
        for (size_t i = 1; i < threads; i++)
            if ((double)(shares[i] + 1) * seats[soonest].capacity <
                (double)(shares[soonest] + 1) * seats[i].capacity)
                soonest = i;
        shares[soonest]++;
    }
}
