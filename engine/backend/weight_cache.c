/* Finds a step's entries among its own and then in the model's table, and counts their owners. */

#include "backend/weight_cache.h"

#include <pthread.h>

#include "base/arena.h"
#include "base/os/pages.h"

enum { BUCKETS = 512 };

typedef struct acl_weight_entry {
    uint64_t key, bytes;
    void *data;          /* host memory, or a driver's handle */
    acl_arena *owner;    /* of a handle */
    acl_shared *storage; /* holds this entry; each of its owners owns that too */
    bool *has_lent;      /* whether another program has had an entry of that storage */

    /* Under the lock. */
    size_t owners;
    struct acl_weight_entry *next, **link; /* in its bucket; `link` is NULL until it is published */
} acl_weight_entry;

struct acl_weight_cache {
    acl_weight_entry *buckets[BUCKETS];
};

/* One for all models, as it is held only to follow a few pointers. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void acl_lock_sharing(void)
{
    pthread_mutex_lock(&mutex);
}

void acl_unlock_sharing(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Or a child could inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void hold_lock_across_fork(void)
{
    pthread_atfork(acl_lock_sharing, acl_unlock_sharing, acl_unlock_sharing);
}

acl_weight_cache *acl_weight_cache_create(acl_arena *arena)
{
    return ACL_NEW(arena, acl_weight_cache);
}

acl_packing acl_packing_open(acl_weight_cache *cache, acl_arena *arena, uint64_t expected_bytes)
{
    acl_shared *storage = acl_shared_create_for(arena);
    const acl_packing packing = {cache, arena, storage, ACL_NEW(storage->arena, bool)};
    acl_arena_expect(packing.storage->arena, expected_bytes);
    return packing;
}

void acl_weight_cache_publish(acl_weight_cache *cache, acl_weight_entries entries)
{
    acl_lock_sharing();
    for (size_t i = 0; i < entries.count; i++) {
        acl_weight_entry *entry = entries.items[i];
        if (entry->link)
            continue;
        entry->link = &cache->buckets[entry->key % BUCKETS];
        entry->next = *entry->link;
        if (entry->next)
            entry->next->link = &entry->next;
        *entry->link = entry;
    }
    acl_unlock_sharing();
}

void acl_packing_close(const acl_packing *packing)
{
    acl_arena_trim(packing->storage->arena);
}

void acl_packing_set_source(acl_packing *packing, const acl_node *node)
{
    if (!packing)
        return;
    packing->source = packing->part = 0;
    packing->is_common = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (value && acl_value_is_constant(value))
            packing->source = ACL_HASH_WORDS(packing->source + i, value->key);
    }
}

void acl_packing_set_constant(acl_packing *packing, const acl_value *constant, uint64_t part)
{
    if (!packing)
        return;
    packing->source = constant->key;
    packing->part = part;
    packing->is_common = true;
}

void acl_packing_set_part(acl_packing *packing, uint64_t part)
{
    if (packing)
        packing->part = part;
}

const void *acl_packing_read(acl_packing *packing, acl_value *constant)
{
    const bool may_fetch = !constant->data && packing && packing->fetch;
    return may_fetch ? packing->fetch(packing->store, constant) : constant->data;
}

/* Entries share the huge pages of their storage. One that dies before that gives its own share
 * back. */
static void release(void *resource)
{
    acl_weight_entry *entry = resource;
    acl_lock_sharing();
    const bool is_last = --entry->owners == 0, storage_lasts = *entry->has_lent;
    if (is_last && entry->link) {
        *entry->link = entry->next;
        if (entry->next)
            entry->next->link = entry->link;
    }
    acl_unlock_sharing();
    if (is_last && entry->owner)
        acl_arena_destroy(entry->owner);
    else if (is_last && storage_lasts)
        acl_pages_discard(entry->data, (size_t)entry->bytes);
    acl_shared_release(entry->storage);
}

/* The entry has been counted as the program's already. */
static acl_weight_entry *own(acl_packing *packing, acl_weight_entry *entry)
{
    acl_arena_defer(packing->arena, release, entry);
    ACL_PUSH(packing->arena, packing->entries, entry);
    if (packing->is_common)
        ACL_PUSH(packing->arena, packing->common, entry);
    packing->bytes += entry->owner ? 0 : entry->bytes;
    return entry;
}

static acl_weight_entry *find(acl_packing *packing, uint64_t key)
{
    for (size_t i = 0; i < packing->entries.count; i++)
        if (packing->entries.items[i]->key == key)
            return packing->entries.items[i];
    for (size_t i = 0; packing->is_common && i < packing->common.count; i++) {
        if (packing->common.items[i]->key != key)
            continue;
        ACL_PUSH(packing->arena, packing->entries, packing->common.items[i]);
        return packing->common.items[i];
    }
    packing->has_missed |= !packing->cache;
    if (!packing->cache)
        return NULL;

    acl_lock_sharing();
    acl_weight_entry *entry = packing->cache->buckets[key % BUCKETS];
    while (entry && entry->key != key)
        entry = entry->next;
    if (entry) {
        entry->owners++;
        *entry->has_lent = true;
        atomic_fetch_add(&entry->storage->owners, 1);
    }
    acl_unlock_sharing();
    packing->reused_bytes += entry ? entry->bytes : 0;
    return entry ? own(packing, entry) : NULL;
}

static acl_weight_entry *add(acl_packing *packing, acl_weight_entry made)
{
    made.storage = packing->storage;
    made.owners = 1;
    made.has_lent = packing->has_lent;
    acl_weight_entry *entry = acl_duplicate(made.storage->arena, &made, 1, sizeof made);
    if (made.owner)
        acl_arena_detach(made.owner);
    atomic_fetch_add(&made.storage->owners, 1);
    return own(packing, entry);
}

static uint64_t whole_key(const acl_packing *packing, uint64_t key)
{
    return ACL_HASH_WORDS(key, packing->source, packing->part);
}

acl_reservation acl_packing_reserve(const acl_prepare_context *context, uint64_t key,
                                    uint64_t bytes)
{
    acl_packing *packing = context->packing;
    if (!packing)
        return (acl_reservation){acl_allocate_buffer(context->arena, bytes), true};
    key = whole_key(packing, ACL_HASH_WORDS(key, bytes, context->target->features));
    const acl_weight_entry *found = find(packing, key);
    if (found || !packing->cache)
        return (acl_reservation){found ? found->data : packing};
    void *packed = acl_allocate_buffer(packing->storage->arena, bytes);
    return (acl_reservation){add(packing, (acl_weight_entry){key, bytes, packed})->data, true};
}

void *acl_packing_find_handle(acl_packing *packing, uint64_t key)
{
    const acl_weight_entry *found = packing ? find(packing, whole_key(packing, key)) : NULL;
    return found ? found->data : NULL;
}

void acl_packing_add_handle(acl_packing *packing, uint64_t key, void *handle, uint64_t bytes,
                            acl_arena *owner)
{
    if (packing)
        add(packing, (acl_weight_entry){whole_key(packing, key), bytes, handle, owner});
}
