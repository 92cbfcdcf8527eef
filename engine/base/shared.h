/* Arenas that last until the last of their owners lets go. */

#ifndef ACL_BASE_SHARED_H
#define ACL_BASE_SHARED_H

#include <stdatomic.h>

#include "base/arena.h"

typedef struct acl_shared {
    acl_arena *arena;
    atomic_size_t owners;
} acl_shared;

/* The caller is its first owner. */
acl_shared *acl_shared_create(acl_arena *arena);
void acl_shared_release(acl_shared *shared);
/* A new arena, of which `owner` is the first owner. */
acl_shared *acl_shared_create_for(acl_arena *owner);
/* Makes `owner` one of its owners, until it is destroyed. */
void acl_shared_hold(acl_shared *shared, acl_arena *owner);

#endif
