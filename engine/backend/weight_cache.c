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

acl_packs acl_packs_open(acl_arena *arena, uint64_t expected_bytes)
{
    acl_packs packs = {arena, acl_shared_create_for(arena)};
    acl_arena_expect(packs.home->arena, expected_bytes);
    return packs;
}

void acl_packs_begin_step(acl_packs *packs, acl_pack_list offered)
{
    packs->made = (acl_pack_list){0};
    packs->offered = offered;
    packs->part = 0;
}

void acl_packs_close(acl_packs *packs)
{
    acl_arena_trim(packs->home->arena);
}

void acl_packs_set_part(acl_packs *packs, uint64_t part)
{
    if (packs)
        packs->part = part;
}

/* The original's counterpart of the next pack of this form, or NULL. */
static const acl_pack *find(const acl_packs *packs, uint64_t form)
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

acl_claim acl_packs_claim(const acl_workshop *workshop, uint64_t form, uint64_t bytes)
{
    acl_packs *packs = workshop->packs;
    if (!packs)
        return (acl_claim){acl_allocate_buffer(workshop->arena, bytes), true};
    form = ACL_FORM("host", form, packs->part, bytes, workshop->target->isas);
    const acl_pack *found = find(packs, form);
    acl_block *block = found ? found->block : create_block(packs->home, bytes);
    if (found) {
        acl_shared_hold(block->home, packs->arena);
        packs->reused_bytes += bytes;
    }
    atomic_fetch_add(&block->owners, 1);
    acl_arena_defer(packs->arena, release, block);
    packs->bytes += bytes;
    ACL_PUSH(packs->arena, packs->made, (acl_pack){form, block->data, block});
    return (acl_claim){block->data, !found};
}

void *acl_packs_find_handle(const acl_packs *packs, uint64_t form)
{
    const acl_pack *found = packs ? find(packs, form) : NULL;
    return found ? found->data : NULL;
}

void acl_packs_add_handle(acl_packs *packs, uint64_t form, void *handle, uint64_t bytes)
{
    if (!packs)
        return;
    if (acl_packs_find_handle(packs, form) == handle)
        packs->reused_bytes += bytes;
    ACL_PUSH(packs->arena, packs->made, (acl_pack){form, handle});
}
