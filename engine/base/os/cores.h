/* Big and little cores: which of them a pool's threads run on, and how they share a job. */

#ifndef ACL_BASE_OS_CORES_H
#define ACL_BASE_OS_CORES_H

#include <sched.h>

#include "base/os/pool.h"

/* Where a thread runs. */
typedef struct acl_seat {
    int capacity;   /* in proportion to its speed */
    cpu_set_t kind; /* all the allowed cores of about that capacity */
} acl_seat;

/* A seat for each thread, the fastest first, from a folder like /sys/devices/system/cpu. NULL if
 * the allowed cores are alike, are fewer than the threads, or do not all tell their capacity. */
const acl_seat *acl_seat_threads(acl_arena *arena, const char *folder, const cpu_set_t *allowed,
                                 int threads);

/* The number of the fastest allowed core, or of the first if they do not all tell. */
int acl_fastest_core(const char *folder, const cpu_set_t *allowed);

/* Gives each thread a number of tasks, so that the last to finish does so as soon as can be. */
void acl_apportion(const acl_seat *seats, size_t threads, size_t tasks, size_t *shares);

/* A pool whose workers keep to these seats, if there are any. The first is for the caller, whose
 * affinity is left alone. */
acl_pool *acl_pool_create_seated(acl_arena *arena, int threads, const acl_seat *seats);

#endif
