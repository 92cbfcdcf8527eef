/* Counts the slots that hold each buffer, and finds the idle one that fits best. */

#include "runtime/slot.h"

#include <string.h>

enum { LEAST_FREED_BYTES = 64 * 1024 };

struct acl_buffer {
    acl_arena *arena; /* holds its memory, or is NULL if it has none */
    void *data;
    uint64_t capacity;
    uint64_t used; /* by the longest value that it holds */
    size_t holders;
    acl_device_memory *twin; /* as large, once the device has needed it */
    bool twin_is_valid, data_is_stale;
    bool is_outgrown; /* so its memory goes with its last holder */
    acl_buffer *next; /* among the idle ones */
};

static acl_buffer *hold(acl_buffer *buffer)
{
    if (buffer)
        buffer->holders++;
    return buffer;
}

static void empty(acl_buffers *buffers, acl_buffer *buffer)
{
    buffers->bytes -= buffer->capacity;
    acl_arena_destroy(buffer->arena);
    *buffer = (acl_buffer){.next = buffer->next};
}

static void let_go(acl_buffers *buffers, acl_buffer **held)
{
    acl_buffer *buffer = *held;
    *held = NULL;
    if (!buffer || --buffer->holders > 0)
        return;
    if (buffer->is_outgrown && buffer->capacity >= LEAST_FREED_BYTES)
        empty(buffers, buffer);
    buffer->is_outgrown = false;
    buffer->next = buffers->idle;
    buffers->idle = buffer;
}

/* The link to the smallest idle buffer that is large enough, or else to the largest; or NULL. A far
 * larger one is left for a larger value. */
static acl_buffer **best_idle(acl_buffers *buffers, uint64_t bytes)
{
    enum { MOST_SEARCHED = 256, MOST_WASTE = 4, SMALL_BYTES = 4096 };
    acl_buffer **best = NULL, **link = &buffers->idle;
    for (int searched = 0; *link && searched < MOST_SEARCHED; searched++, link = &(*link)->next) {
        const uint64_t own = (*link)->capacity, least = best ? (*best)->capacity : 0;
        if (own == bytes)
            return link;
        if (own / MOST_WASTE <= ACL_MAX(bytes, SMALL_BYTES) &&
            (!best || (least < bytes ? own > least : own >= bytes && own < least)))
            best = link;
    }
    return best;
}

/* One that is too small gives its memory back, so buffers do not pile up as sizes grow. */
static acl_buffer *take(acl_buffers *buffers, uint64_t bytes, acl_growth growth)
{
    acl_buffer **link = best_idle(buffers, bytes);
    if (!link) {
        buffers->idle = acl_duplicate(buffers->arena, &(acl_buffer){.next = buffers->idle}, 1,
                                      sizeof(acl_buffer));
        link = &buffers->idle;
    }
    acl_buffer *buffer = *link;
    if (!buffer->data || buffer->capacity < bytes) {
        const uint64_t capacity = growth == ACL_GROWS_OFTEN ? ACL_MAX(bytes, 2 * buffer->capacity)
                                  : buffer->data            ? acl_with_headroom(bytes)
                                                            : bytes;
        empty(buffers, buffer);
        buffer->arena = acl_arena_child(buffers->arena);
        buffer->data = acl_allocate_buffer(buffer->arena, capacity);
        buffer->capacity = capacity;
        buffers->bytes += capacity;
    }
    *link = buffer->next;
    return hold(buffer);
}

static void drop_items(acl_buffers *buffers, acl_slot *slot)
{
    for (; slot->items.count > 0; slot->items.count--)
        acl_slot_clear(buffers, &slot->items.items[slot->items.count - 1]);
    slot->is_sequence = false;
}

void acl_slot_clear(acl_buffers *buffers, acl_slot *slot)
{
    drop_items(buffers, slot);
    let_go(buffers, &slot->buffer);
    let_go(buffers, &slot->scales);
    slot->desc = (acl_desc){.rank = 1};
    slot->data = NULL;
}

/* The scales are copied, as the program that has them may be reshaped or dropped. */
static void describe(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc)
{
    acl_desc own = *desc;
    const size_t count = own.quant.count;
    drop_items(buffers, slot);
    if (count > 0 && slot->scales && acl_same_quantisation(&slot->desc.quant, &own.quant)) {
        own.quant = slot->desc.quant;
    } else if (count > 0) {
        acl_buffer *scales =
            take(buffers, count * (sizeof(float) + sizeof(int32_t)), ACL_GROWS_SELDOM);
        own.quant.scales = memcpy(scales->data, desc->quant.scales, count * sizeof(float));
        own.quant.zero_points =
            memcpy((float *)scales->data + count, desc->quant.zero_points, count * sizeof(int32_t));
        let_go(buffers, &slot->scales);
        slot->scales = scales;
    }
    slot->desc = own;
}

static bool has_room(const acl_slot *slot, uint64_t bytes)
{
    return slot->buffer && slot->buffer->holders == 1 && slot->buffer->capacity >= bytes;
}

void acl_slot_reserve(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc, acl_growth growth)
{
    const uint64_t bytes = (uint64_t)acl_desc_bytes(desc);
    if (!has_room(slot, bytes)) {
        const acl_desc wanted = *desc;
        let_go(buffers, &slot->buffer);
        slot->data = NULL;
        slot->buffer = take(buffers, bytes, growth);
        describe(buffers, slot, &wanted);
    } else {
        describe(buffers, slot, desc);
    }
    slot->data = slot->buffer->data;
    slot->buffer->used = bytes;
    slot->buffer->twin_is_valid = slot->buffer->data_is_stale = false;
}

/* Takes its first `kept` bytes, which are on the host, to another buffer. */
static void move_to(acl_buffers *buffers, acl_slot *slot, acl_buffer *larger, uint64_t kept)
{
    if (kept > 0)
        memcpy(larger->data, slot->data, (size_t)kept);
    let_go(buffers, &slot->buffer);
    slot->buffer = larger;
    slot->data = larger->data;
    larger->used = kept;
    larger->twin_is_valid = larger->data_is_stale = false;
}

void acl_slot_grow(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc)
{
    const uint64_t bytes = (uint64_t)acl_desc_bytes(desc);
    if (!has_room(slot, bytes)) {
        const uint64_t kept =
            slot->data ? ACL_MIN((uint64_t)acl_desc_bytes(&slot->desc), bytes) : 0;
        move_to(buffers, slot, take(buffers, ACL_MAX(bytes, 2 * kept), ACL_GROWS_OFTEN), kept);
    }
    slot->buffer->used = bytes;
    slot->buffer->twin_is_valid = slot->buffer->data_is_stale = false;
    describe(buffers, slot, desc);
}

void acl_slot_make_room(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc, acl_slot *start)
{
    const uint64_t bytes = (uint64_t)acl_desc_bytes(desc);
    acl_buffer *buffer = start->buffer;
    if (!buffer || buffer->capacity >= bytes || buffer->twin ||
        buffer->holders != 1U + (slot->buffer == buffer))
        return;
    acl_slot_clear(buffers, slot);
    acl_buffer *larger = take(buffers, 2 * bytes, ACL_GROWS_SELDOM);
    buffer->is_outgrown = true;
    move_to(buffers, start, larger, (uint64_t)acl_desc_bytes(&start->desc));
}

void acl_slot_extend(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc,
                     const acl_slot *start, bool overwrites, bool on_device)
{
    const uint64_t bytes = (uint64_t)acl_desc_bytes(desc),
                   kept = (uint64_t)acl_desc_bytes(&start->desc);
    acl_buffer *buffer = start->buffer;
    const bool is_free =
        buffer && (on_device ? buffer->twin_is_valid : !buffer->twin) &&
        (buffer->holders == 1U + (slot->buffer == buffer) || (!overwrites && buffer->used == kept));
    if (!is_free || buffer->capacity < bytes) {
        if (is_free)
            buffer->is_outgrown = true;
        if (!has_room(slot, bytes)) {
            let_go(buffers, &slot->buffer);
            slot->data = NULL;
            slot->buffer = take(buffers, bytes > kept ? 2 * bytes : bytes, ACL_GROWS_SELDOM);
        }
        acl_slot_reserve(buffers, slot, desc, ACL_GROWS_OFTEN);
        return;
    }
    acl_slot_lend(buffers, slot, desc, buffer->data);
    slot->buffer = hold(buffer);
    buffer->used = bytes;
}

void acl_slot_lend(acl_buffers *buffers, acl_slot *slot, const acl_desc *desc, void *data)
{
    describe(buffers, slot, desc);
    let_go(buffers, &slot->buffer);
    slot->data = data;
}

acl_device_memory *acl_slot_move_to_device(acl_buffers *buffers, const acl_slot *slot,
                                           acl_report *report)
{
    const acl_machine *machine = buffers->machine;
    acl_buffer *buffer = slot->buffer;
    if (!buffer->twin) {
        acl_arena *arena = acl_arena_child(buffer->arena);
        const uint64_t bytes = ACL_MIN(buffer->capacity, machine->gpu.max_buffer_bytes);
        buffer->twin = machine->driver->create_memory(arena, machine->queue, bytes, report);
        if (!buffer->twin)
            acl_arena_destroy(arena);
    }
    buffer->twin_is_valid = buffer->data_is_stale = buffer->twin;
    return buffer->twin;
}

acl_device_memory *acl_slot_on_device(const acl_slot *slot)
{
    return slot->buffer && slot->buffer->twin_is_valid ? slot->buffer->twin : NULL;
}

bool acl_slot_fetch(acl_buffers *buffers, const acl_slot *slot, acl_report *report)
{
    acl_machine *machine = buffers->machine;
    acl_buffer *buffer = slot->buffer;
    for (size_t i = 0; i < slot->items.count; i++)
        if (!acl_slot_fetch(buffers, &slot->items.items[i], report))
            return false;
    if (!buffer || !buffer->data_is_stale)
        return true;
    machine->unawaited = 0;
    buffer->data_is_stale = !machine->driver->download(machine->queue, buffer->twin, buffer->data,
                                                       (size_t)buffer->used, report);
    return !buffer->data_is_stale;
}

void acl_slot_share(acl_buffers *buffers, acl_slot *to, const acl_slot *from)
{
    if (to == from)
        return;
    acl_slot_clear(buffers, to);
    to->desc = from->desc;
    to->data = from->data;
    to->buffer = hold(from->buffer);
    to->scales = hold(from->scales);
    to->is_sequence = from->is_sequence;
    for (size_t i = 0; i < from->items.count; i++)
        acl_slot_share(buffers, acl_slot_append(buffers, to), &from->items.items[i]);
}

void acl_slot_keep(acl_buffers *buffers, acl_slot *to, const acl_slot *from)
{
    if (from->buffer) {
        acl_slot_share(buffers, to, from);
        return;
    }
    acl_slot_reserve(buffers, to, &from->desc, ACL_GROWS_OFTEN);
    memcpy(to->data, from->data, (size_t)acl_desc_bytes(&from->desc));
}

void acl_slot_begin_sequence(acl_buffers *buffers, acl_slot *slot)
{
    acl_slot_clear(buffers, slot);
    slot->is_sequence = true;
}

acl_slot *acl_slot_append(acl_buffers *buffers, acl_slot *sequence)
{
    ACL_PUSH(buffers->arena, sequence->items, (acl_slot){0});
    return &sequence->items.items[sequence->items.count - 1];
}
