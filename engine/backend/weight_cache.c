/* Finds a step's packs among the original's, and counts their owners. */

#include "backend/weight_cache.h"

#include "base/os/pages.h"
#include "base/shared.h"

typedef struct acl_block {
    acl_shared *home;
    atomic_size_t owners; /* each is an owner of the home too */
    void *data;
    size_t bytes;
} acl_block;

acl_weight_cache acl_weight_cache_open(acl_arena *arena, uint64_t expected_bytes)
{
    acl_weight_cache packs = {arena, acl_shared_create_for(arena)};
    acl_arena_expect(packs.home->arena, expected_bytes);
    return packs;
}

void acl_weight_cache_begin_step(acl_weight_cache *packs, acl_weight_entries offered)
{
    packs->made = (acl_weight_entries){0};
    packs->offered = offered;
    packs->part = 0;
}

void acl_weight_cache_close(acl_weight_cache *packs)
{
    acl_arena_trim(packs->home->arena);
}

void acl_weight_cache_set_part(acl_weight_cache *packs, uint64_t part)
{
    if (packs)
        packs->part = part;
}

/* The original's counterpart of the next pack of this form, or NULL. */
static const acl_weight_entry *find(const acl_weight_cache *packs, uint64_t form)
{
    size_t earlier = 0;
    for (size_t i = 0; i < packs->made.count; i++)
        earlier += packs->made.items[i].form == form;
    for (size_t i = 0; i < packs->offered.count; i++)
        if (packs->offered.items[i].form == form && earlier-- == 0)
            return &packs->offered.items[i];
    return NULL;
}

/* Blocks share their home's huge pages. One that dies before its home gives its own share back. */
static void release(void *resource)
{
    acl_block *block = resource;
    if (atomic_fetch_sub(&block->owners, 1) == 1 && atomic_load(&block->home->owners) > 1)
        acl_pages_discard(block->data, block->bytes);
}

static acl_block *create_block(acl_shared *home, uint64_t bytes)
{
    acl_block *block = ACL_NEW(home->arena, acl_block);
    block->home = home;
    atomic_init(&block->owners, 0);
    block->data = acl_allocate_buffer(home->arena, bytes);
    block->bytes = (size_t)bytes;
    return block;
}

acl_reservation acl_weight_cache_reserve(const acl_prepare_context *context, uint64_t form,
                                         uint64_t bytes)
{
    acl_weight_cache *packs = context->weight_cache;
    if (!packs)
        return (acl_reservation){acl_allocate_buffer(context->arena, bytes), true};
    form = ACL_PACK_KEY("host", form, packs->part, bytes, context->target->features);
    const acl_weight_entry *found = find(packs, form);
    acl_block *block = found ? found->block : create_block(packs->home, bytes);
    if (found) {
        acl_shared_hold(block->home, packs->arena);
        packs->reused_bytes += bytes;
    }
    atomic_fetch_add(&block->owners, 1);
    acl_arena_defer(packs->arena, release, block);
    packs->bytes += bytes;
    ACL_PUSH(packs->arena, packs->made, (acl_weight_entry){form, block->data, block});
    return (acl_reservation){block->data, !found};
}

void *acl_weight_cache_find_handle(const acl_weight_cache *packs, uint64_t form)
{
    const acl_weight_entry *found = packs ? find(packs, form) : NULL;
    return found ? found->data : NULL;
}

void acl_weight_cache_add_handle(acl_weight_cache *packs, uint64_t form, void *handle,
                                 uint64_t bytes)
{
    if (!packs)
        return;
    if (acl_weight_cache_find_handle(packs, form) == handle)
        packs->reused_bytes += bytes;
    ACL_PUSH(packs->arena, packs->made, (acl_weight_entry){form, handle});
}
