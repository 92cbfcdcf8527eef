/* Opens an executor's device, grows its memory, and tells whether its run is to stop. */

#include "runtime/machine.h"

#include <string.h>

#include "base/os/host.h"
#include "base/os/pages.h"

/* Only within a context can buffers be shared. So the weight cache holds a device on which nothing
 * is prepared, for as long as an executor has opened its own from that. */
static acl_device *open_for_model(acl_arena *arena, const acl_machine *machine, const acl_gpu *gpu,
                                  const acl_device *original, const char *const *tuning,
                                  acl_report *report)
{
    const uint64_t key =
        acl_hash(ACL_PACK_KEY("context", (uint64_t)gpu->index), gpu->name, strlen(gpu->name));
    acl_packing packing = acl_packing_open(machine->cache, arena, 0);
    acl_device *common = acl_packing_find_handle(&packing, key);
    if (original || common)
        return machine->driver->share(arena, original ? original : common,
                                      original ? tuning : &machine->tuning, report);
    acl_arena *owner = acl_arena_child(arena);
    common = machine->driver->open(owner, gpu, machine->tuning, report);
    if (!common)
        return NULL;
    acl_packing_add_handle(&packing, key, common, 0, owner);
    acl_weight_cache_publish(machine->cache, packing.entries);
    return machine->driver->share(arena, common, NULL, report);
}

bool acl_machine_open_device(acl_machine *machine, const acl_gpu *gpu, const acl_machine *original,
                             const char *const *tuning, acl_report *report)
{
    if (machine->queue)
        return true;
    const bool shares = original && original->device && original->gpu.index == gpu->index &&
                        strcmp(original->gpu.name, gpu->name) == 0;
    acl_arena *holder = acl_arena_child(machine->arena);
    acl_shared *owner = acl_shared_create_for(holder);
    acl_device *device = open_for_model(owner->arena, machine, gpu,
                                        shares ? original->device : NULL, tuning, report);
    if (device)
        machine->queue =
            machine->driver->create_queue(machine->arena, device, machine->profile, report);
    if (!machine->queue) {
        acl_arena_destroy(holder);
        return false;
    }
    acl_lock_sharing();
    machine->device_owner = owner;
    machine->device = device;
    machine->gpu = *gpu;
    acl_unlock_sharing();
    return true;
}

bool acl_machine_has_device(const acl_machine *machine)
{
    acl_lock_sharing();
    const bool has = machine->device;
    acl_unlock_sharing();
    return has;
}

/* A large workspace that may grow gets far more addresses than it needs. Pages cost nothing
 * until they are touched, and it can then grow without faulting the ones that it has in again. */
static uint64_t room_to_grow(uint64_t bytes)
{
    enum { LEAST = 1 << 20, FACTOR = 7, MOST = sizeof(void *) * (32 << 20) };
    return bytes < LEAST ? 0 : ACL_MIN(FACTOR * bytes, MOST);
}

static void touch_page(const void *start, size_t page, int thread)
{
    (void)thread;
    ((volatile char *)start)[page * ACL_HUGE_PAGE_BYTES] = 0;
}

/* In a step, threads that meet the same new huge page would all wait while one has it cleared. */
static void take_into_use(acl_machine *machine, uint64_t bytes)
{
    const size_t first = acl_round_up_to((size_t)machine->workspace_bytes, ACL_HUGE_PAGE_BYTES);
    if (bytes > first)
        acl_pool_run(machine->pool, (size_t)(bytes - first - 1) / ACL_HUGE_PAGE_BYTES + 1,
                     touch_page, machine->workspace + first);
    machine->workspace_bytes = ACL_MAX(machine->workspace_bytes, bytes);
}

void acl_machine_reserve(acl_machine *machine, uint64_t bytes, bool may_grow_again)
{
    if (machine->workspace && bytes <= machine->workspace_capacity) {
        take_into_use(machine, bytes);
        return;
    }
    const uint64_t capacity = (machine->workspace ? acl_with_headroom(bytes) : bytes) +
                              (may_grow_again ? room_to_grow(bytes) : 0);
    acl_arena_destroy(machine->workspace_arena);
    machine->workspace_arena = NULL;
    machine->workspace = NULL;
    machine->tenant = NULL;
    machine->workspace_arena = acl_arena_child(machine->arena);
    acl_arena_expect(machine->workspace_arena, bytes);
    machine->workspace = acl_allocate_buffer(machine->workspace_arena, capacity);
    machine->workspace_capacity = capacity;
    machine->workspace_bytes = capacity > bytes ? 0 : bytes;
    take_into_use(machine, bytes);
}

bool acl_machine_reserve_on_device(acl_machine *machine, int64_t bytes, size_t scratch_bytes,
                                   bool grows_often, acl_report *report)
{
    /* The bytes are counted from 1, so that 0 says that there are no buffers. */
    if (bytes < machine->device_bytes && scratch_bytes <= machine->device_scratch_bytes)
        return true;
    if (machine->device_bytes > 0) {
        const uint64_t most = machine->gpu.max_buffer_bytes;
        const uint64_t wanted =
            grows_often ? (uint64_t)(bytes + bytes / 2) : acl_with_headroom((uint64_t)bytes);
        bytes = ACL_MAX(bytes, (int64_t)ACL_MIN(wanted, most));
        bytes = ACL_MAX(bytes, machine->device_bytes - 1);
        scratch_bytes = ACL_MAX(scratch_bytes, machine->device_scratch_bytes);
    }
    machine->device_bytes = 0;
    machine->device_epoch++;
    machine->tenant = NULL;
    if (!machine->driver->allocate(machine->queue, bytes, scratch_bytes, report))
        return false;
    machine->device_bytes = bytes + 1;
    machine->device_scratch_bytes = scratch_bytes;
    return true;
}

bool acl_machine_wait(acl_machine *machine, acl_report *report)
{
    machine->unawaited = 0;
    return machine->driver->wait(machine->queue, report);
}

bool acl_machine_ask_caller(acl_machine *machine)
{
    enum { PERIOD_MILLISECONDS = 20 };
    machine->unchecked_work = 0;
    if (!machine->interrupt_check)
        return false;
    const double now = acl_host_milliseconds();
    if (now - ACL_MAX(machine->last_interrupt_check, machine->start) < PERIOD_MILLISECONDS)
        return false;
    machine->last_interrupt_check = now;
    return machine->interrupt_check(machine->interrupt_context);
}

acl_status acl_report_cancelled(acl_report *report)
{
    acl_report_failure(report, ACL_CANCELLED, ACL_NOWHERE, "the run was cancelled");
    return ACL_CANCELLED;
}
