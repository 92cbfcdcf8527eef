/* Finds a step's entries among those of the original program, and counts their owners. */

#include "backend/weight_cache.h"

#include "base/arena.h"
#include "base/os/pages.h"

typedef struct acl_block {
    acl_shared *storage;
    atomic_size_t owners; /* each is an owner of the storage too */
    void *data;
    size_t bytes;
} acl_block;

acl_weight_cache acl_weight_cache_open(acl_arena *arena, uint64_t expected_bytes)
{
    acl_weight_cache cache = {arena, acl_shared_create_for(arena)};
    acl_arena_expect(cache.storage->arena, expected_bytes);
    return cache;
}

void acl_weight_cache_begin_step(acl_weight_cache *cache, acl_weight_entries offered)
{
    cache->made = (acl_weight_entries){0};
    cache->offered = offered;
    cache->part = 0;
}

void acl_weight_cache_close(acl_weight_cache *cache)
{
    acl_arena_trim(cache->storage->arena);
}

void acl_weight_cache_set_part(acl_weight_cache *cache, uint64_t part)
{
    if (cache)
        cache->part = part;
}

/* The original's counterpart of the next entry with this key, or NULL. */
static const acl_weight_entry *find(const acl_weight_cache *cache, uint64_t key)
{
    size_t earlier = 0;
    for (size_t i = 0; i < cache->made.count; i++)
        earlier += cache->made.items[i].key == key;
    for (size_t i = 0; i < cache->offered.count; i++)
        if (cache->offered.items[i].key == key && earlier-- == 0)
            return &cache->offered.items[i];
    return NULL;
}

/* Blocks share the huge pages of their storage. One that dies before that gives its own share back.
 */
static void release(void *resource)
{
    acl_block *block = resource;
    if (atomic_fetch_sub(&block->owners, 1) == 1 && atomic_load(&block->storage->owners) > 1)
        acl_pages_discard(block->data, block->bytes);
}

static acl_block *create_block(acl_shared *storage, uint64_t bytes)
{
    acl_block *block = ACL_NEW(storage->arena, acl_block);
    block->storage = storage;
    atomic_init(&block->owners, 0);
    block->data = acl_allocate_buffer(storage->arena, bytes);
    block->bytes = (size_t)bytes;
    return block;
}

acl_reservation acl_weight_cache_reserve(const acl_prepare_context *context, uint64_t key,
                                         uint64_t bytes)
{
    acl_weight_cache *cache = context->weight_cache;
    if (!cache)
        return (acl_reservation){acl_allocate_buffer(context->arena, bytes), true};
    key = ACL_PACK_KEY("host", key, cache->part, bytes, context->target->features);
    const acl_weight_entry *found = find(cache, key);
    acl_block *block = found ? found->block : create_block(cache->storage, bytes);
    if (found) {
        acl_shared_hold(block->storage, cache->arena);
        cache->reused_bytes += bytes;
    }
    atomic_fetch_add(&block->owners, 1);
    acl_arena_defer(cache->arena, release, block);
    cache->bytes += bytes;
    ACL_PUSH(cache->arena, cache->made, (acl_weight_entry){key, block->data, block});
    return (acl_reservation){block->data, !found};
}

void *acl_weight_cache_find_handle(const acl_weight_cache *cache, uint64_t key)
{
    const acl_weight_entry *found = cache ? find(cache, key) : NULL;
    return found ? found->data : NULL;
}

void acl_weight_cache_add_handle(acl_weight_cache *cache, uint64_t key, void *handle,
                                 uint64_t bytes)
{
    if (!cache)
        return;
    if (acl_weight_cache_find_handle(cache, key) == handle)
        cache->reused_bytes += bytes;
    ACL_PUSH(cache->arena, cache->made, (acl_weight_entry){key, handle});
}
