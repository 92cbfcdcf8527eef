/* What a driver is: the way to a device, whose steps are queued and not called.
 *
 * Whatever fails is reported, and gives false or NULL. All that is made belongs to the arena. */

#ifndef ACL_BACKEND_DRIVER_H
#define ACL_BACKEND_DRIVER_H

#include "backend/backend.h"

/* Of values in a device's arena: a whole memory transaction. */
#define ACL_DEVICE_ALIGNMENT 256

typedef struct acl_device acl_device;   /* open, with its programs; one thread prepares on it */
typedef struct acl_queue acl_queue;     /* one executor's arena, scratch and commands */
typedef struct acl_command acl_command; /* a step with all its arguments in place */
typedef struct acl_device_memory acl_device_memory; /* beside a queue's arena, for one value */

typedef struct acl_device_place {
    acl_device_memory *memory; /* NULL for the queue's arena */
    int64_t offset;
} acl_device_place;

typedef ACL_LIST(acl_gpu) acl_gpus;

typedef struct acl_driver {
    /* Asks the system. If there is no device, `why` says what to install. */
    acl_gpus (*list)(acl_arena *arena, acl_phrase *why);
    /* What `list` last gave with these drivers, if that is known. It loads none of them. */
    bool (*recall)(acl_arena *arena, acl_gpus *gpus);

    /* `tuning` is a file's path, or NULL for the usual one. */
    acl_device *(*open)(acl_arena *arena, const acl_gpu *gpu, const char *tuning,
                        acl_report *report);
    /* Opens a device again, with the original's context and programs. Either may be closed first.
     * It has the original's tuning too, unless `tuning` points to a path as `open` takes it. */
    acl_device *(*share)(acl_arena *arena, const acl_device *original, const char *const *tuning,
                         acl_report *report);
    acl_queue *(*create_queue)(acl_arena *arena, acl_device *device, bool profile,
                               acl_report *report);
    /* Gives a queue a new arena and scratch. Its steps must then be recorded again. */
    bool (*allocate)(acl_queue *queue, int64_t arena_bytes, size_t scratch_bytes,
                     acl_report *report);

    /* Offsets are in the queue's arena, for each operand and result. Those of constants, which the
     * kernel has taken in, and of absent operands are not read. A node with a run-time domain has
     * one more result: an acl_violation, which is zero beforehand and is written if there is one.
     */
    acl_command *(*record)(acl_arena *arena, acl_queue *queue, const acl_kernel *kernel,
                           const int64_t *inputs, const int64_t *outputs, acl_report *report);
    /* A number that no other kernel has, ever. While a reshape keeps it, the command holds too. */
    uint64_t (*identify)(const acl_kernel *kernel);
    /* Gives the next runs of a step other places for its operands and results, and allocates
     * nothing. A concat or an update_cache whose first result then lies on its first operand leaves
     * those bytes alone. */
    bool (*aim)(acl_command *command, const acl_device_place *inputs,
                const acl_device_place *outputs, acl_report *report);
    /* Gives the step of an ACL_OP_RANDOM node the seed of its next runs. */
    bool (*set_seed)(acl_command *command, uint64_t seed, acl_report *report);
    acl_command *(*record_copy)(acl_arena *arena, acl_queue *queue, void *host, int64_t offset,
                                size_t bytes, bool to_device);
    /* Gives a copy that is not running other ends. It keeps its direction. */
    void (*aim_copy)(acl_command *copy, void *host, int64_t offset, size_t bytes);

    /* For values that outlast a segment. Commands that use it may still be running when it goes. */
    acl_device_memory *(*create_memory)(acl_arena *arena, acl_queue *queue, uint64_t bytes,
                                        acl_report *report);
    /* Gives a copy another end on the device; and `other` in place of the host's, unless its memory
     * is NULL. If those are one, it does nothing. */
    void (*divert_copy)(acl_command *copy, acl_device_place own, acl_device_place other);
    /* Downloads its first bytes after all that has been submitted, and waits. */
    bool (*download)(acl_queue *queue, acl_device_memory *memory, void *host, size_t bytes,
                     acl_report *report);

    /* Commands run in order. After a failure nothing is left running. */
    bool (*submit)(acl_command *command, acl_report *report);
    bool (*wait)(acl_queue *queue, acl_report *report);
    /* After a wait on a queue with `profile`, the device's own timing of a command. */
    double (*milliseconds)(const acl_command *command);
    /* Likewise, the milliseconds from its submission to its start. */
    double (*delay)(const acl_command *command);
} acl_driver;

#endif
