/* Machines: what all the segments of one executor run on, one after another. */

#ifndef ACL_RUNTIME_MACHINE_H
#define ACL_RUNTIME_MACHINE_H

#include "runtime/program.h"

typedef struct acl_machine {
    acl_arena *arena;
    acl_pool *pool;
    acl_weight_cache *cache; /* the model's */
    acl_shared *model;

    /* The values and the scratch memory of whichever runner is running. It only grows. */
    acl_arena *workspace_arena;
    unsigned char *workspace;
    uint64_t workspace_capacity;
    uint64_t workspace_bytes;        /* the most of that which has been in use */
    const struct acl_runner *tenant; /* whose values it holds */
    struct acl_runner *undo; /* whose run may have overwritten a state, and has not succeeded */

    const acl_driver *driver;
    const char *tuning;
    acl_shared *device_owner; /* each program that was prepared on the device holds this too */
    acl_device *device;       /* NULL until a step runs on one */
    acl_gpu gpu;
    acl_queue *queue;
    int64_t device_bytes;
    size_t device_scratch_bytes;
    uint64_t device_epoch; /* counts the times that the queue's buffers were replaced */
    /* Runners that have left it work since the last wait. That work uses no memory of the host's.
     */
    int unawaited;

    bool profile, times_transfers;
    uint64_t runs;                       /* that have succeeded */
    double start, transfer_milliseconds; /* of the run at hand */
    uint64_t seed, draws;                /* each run of a segment takes a seed from these */

    atomic_bool is_cancelled;
    acl_interrupt_check *interrupt_check;
    void *interrupt_context;
    double last_interrupt_check;
    int64_t unchecked_work; /* since the clock was last read for that */
} acl_machine;

/* Opens the device, unless it is open, in the context that the model's other executors have. With
 * `original`, which may be NULL, it has that one's programs too, if its device is the same;
 * `tuning` is then as the driver's `share` takes it. */
bool acl_machine_open_device(acl_machine *machine, const acl_gpu *gpu, const acl_machine *original,
                             const char *const *tuning, acl_report *report);
/* Any thread may ask, even while a run opens one. It then keeps that device. */
bool acl_machine_has_device(const acl_machine *machine);

/* These grow the memory on either side, if need be. What it held is then lost. */
void acl_machine_reserve(acl_machine *machine, uint64_t bytes, bool may_grow_again);
bool acl_machine_reserve_on_device(acl_machine *machine, int64_t bytes, size_t scratch_bytes,
                                   bool grows_often, acl_report *report);

/* Until the device has done all that it was given. */
bool acl_machine_wait(acl_machine *machine, acl_report *report);

bool acl_machine_ask_caller(acl_machine *machine);

/* Whether the run is to stop, before work on so many elements or multiply-adds. Reading the clock
 * would take longer than a small step does. */
static inline bool acl_machine_is_cancelled(acl_machine *machine, int64_t work)
{
    enum { LEAST_WORK = 1 << 10, WORK_BETWEEN_CHECKS = 1 << 18 };
    machine->unchecked_work += ACL_MIN(work, WORK_BETWEEN_CHECKS) + LEAST_WORK;
    return atomic_load_explicit(&machine->is_cancelled, memory_order_relaxed) ||
           (machine->unchecked_work > WORK_BETWEEN_CHECKS && acl_machine_ask_caller(machine));
}

/* Reports that, and returns ACL_CANCELLED. */
acl_status acl_report_cancelled(acl_report *report);

/* What to allocate in place of memory that has turned out too small: a little more than is needed,
 * so that shapes which creep upward do not allocate each time. */
static inline uint64_t acl_with_headroom(uint64_t bytes)
{
    return bytes + bytes / 16;
}

#endif
