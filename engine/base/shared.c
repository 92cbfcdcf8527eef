/* Counts the owners of an arena. */

#include "base/shared.h"

acl_shared *acl_shared_create(acl_arena *arena)
{
    acl_shared *shared = ACL_NEW(arena, acl_shared);
    shared->arena = arena;
    atomic_init(&shared->owners, 1);
    return shared;
}

void acl_shared_release(acl_shared *shared)
{
    if (atomic_fetch_sub(&shared->owners, 1) == 1)
        acl_arena_destroy(shared->arena);
}

static void let_go(void *shared)
{
    acl_shared_release(shared);
}

acl_shared *acl_shared_create_for(acl_arena *owner)
{
    acl_shared *shared = acl_shared_create(acl_arena_child(owner));
    acl_arena_detach(shared->arena);
    acl_arena_defer(owner, let_go, shared);
    return shared;
}

void acl_shared_hold(acl_shared *shared, acl_arena *owner)
{
    atomic_fetch_add(&shared->owners, 1);
    acl_arena_defer(owner, let_go, shared);
}
