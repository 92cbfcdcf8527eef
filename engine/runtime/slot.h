/* Slots: the values that pass between segments, and from one run to the next. Slots that hold the
 * same value share its buffer, so branches, loops, sequences and states copy nothing.
 *
 * A buffer that a device has written stays there until the host asks for it. */

#ifndef ACL_RUNTIME_SLOT_H
#define ACL_RUNTIME_SLOT_H

#include "runtime/machine.h"

#define ACL_MOST_SEQUENCE_ITEMS 100000

typedef struct acl_buffer acl_buffer;

/* An executor's buffers. Those that no slot holds wait to be used again, so runs of the same sizes
 * allocate nothing. It is empty when zeroed, but for the arena and the machine. */
typedef struct acl_buffers {
    acl_arena *arena;
    acl_machine *machine;
    acl_buffer *idle;
    uint64_t bytes; /* of them all */
} acl_buffers;

typedef enum acl_growth {
    ACL_GROWS_SELDOM,
    ACL_GROWS_OFTEN, /* its capacity doubles */
} acl_growth;

/* It holds nothing when zeroed. */
typedef struct acl_slot {
    acl_desc desc;
    void *data;         /* to be read only after acl_slot_fetch() */
    acl_buffer *buffer; /* NULL if `data` is only lent, until the run ends */
    acl_buffer *scales; /* holds those of `desc` */

    bool is_sequence;
    ACL_LIST(struct acl_slot) items;

    struct acl_end *output; /* of the model, in whose memory it is to be made; or NULL */
    acl_growth growth;
    struct acl_slot *spare; /* of a loop's index: one for each value that the loop carries */
} acl_slot;

/* Makes it a tensor whose memory it shares with no other. What it held is lost. */
void acl_slot_reserve(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc,
                      acl_growth growth);
/* The same, but its bytes, which are on the host, stay where there is room for them. */
void acl_slot_grow(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc);
/* Ahead of acl_slot_extend() on the host: moves `start` to a buffer with room, if no other holds
 * its own. So caches change buffers one by one, and are not all held twice. */
void acl_slot_make_room(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc,
                        acl_slot *start);
/* As acl_slot_reserve(), for a value that begins with all the bytes of `start`. It lies over those
 * if their buffer has room, and no other value has been put after them. One that `overwrites` some
 * of them needs no other to hold them. They must be on the side that is to make it. */
void acl_slot_extend(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc,
                     const acl_slot *start, bool overwrites, bool on_device);
/* Makes it a tensor in memory that is not its own. */
void acl_slot_lend(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc, void *data);

/* For one that was just reserved: the memory in which the device is to make its value, in place of
 * `data`. NULL if the device fails. */
acl_device_memory *acl_slot_move_to_device(acl_buffers *buffers, const acl_slot *slot,
                                           acl_report *report);
/* NULL unless the device has its value. */
acl_device_memory *acl_slot_on_device(const acl_slot *slot);
/* Sees to it that `data` has its value, or that of each of its items. It fails only if the device
 * does. */
bool acl_slot_fetch(acl_buffers *buffers, const acl_slot *slot, acl_report *report);

/* Gives `to` the value of `from`, for as long as the run lasts. */
void acl_slot_share(acl_buffers *buffers, acl_slot *to, const acl_slot *from);
/* The same for longer: memory that is only lent is copied. */
void acl_slot_keep(acl_buffers *buffers, acl_slot *to, const acl_slot *from);
void acl_slot_clear(acl_buffers *buffers, acl_slot *slot);

/* Makes it an empty sequence. */
void acl_slot_begin_sequence(acl_buffers *buffers, acl_slot *slot);
/* A slot that holds nothing, at the end of a sequence. It is good until the next is added. */
acl_slot *acl_slot_append(acl_buffers *buffers, acl_slot *sequence);

#endif
