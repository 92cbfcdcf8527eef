/* Packs: the weights that a program's steps have packed, which a derived program takes over.
 *
 * A pack is known by its step's constants and by its form: a hash of all else that decides its
 * bytes. A step is given the original's pack only if both are the same. Each pack counts its
 * owners, so that its memory goes with the last program that reads it. */

#ifndef ACL_BACKEND_WEIGHT_CACHE_H
#define ACL_BACKEND_WEIGHT_CACHE_H

#include "backend/backend.h"
#include "base/map.h"

/* A form, from the name of a layout and the integers that it depends on. */
#define ACL_FORM(name, ...)                                                                        \
    acl_hash(acl_hash(ACL_HASH_SEED, name, sizeof(name)), (const uint64_t[]){__VA_ARGS__},         \
             sizeof((const uint64_t[]){__VA_ARGS__}))

typedef struct acl_pack {
    uint64_t form;
    void *data;              /* host memory, or a driver's handle */
    struct acl_block *block; /* counts the owners of host memory */
} acl_pack;

typedef ACL_LIST(acl_pack) acl_pack_list;

/* The packs of a program that is being prepared. */
typedef struct acl_packs {
    acl_arena *arena;        /* the program's */
    struct acl_shared *home; /* holds the memory of new packs, and nothing else */
    uint64_t bytes;          /* on the host */
    uint64_t reused_bytes;   /* on the host or a device */

    /* Of the step at hand. */
    acl_pack_list made;
    acl_pack_list offered; /* by the original's step, if that had the same constants */
    uint64_t part;
} acl_packs;

/* About so many bytes will be packed. */
acl_packs acl_packs_open(acl_arena *arena, uint64_t expected_bytes);
void acl_packs_begin_step(acl_packs *packs, acl_pack_list offered);
void acl_packs_close(acl_packs *packs);

/* In the functions below, a workshop's `packs` may be NULL. Nothing is shared then. */

/* Says, as a form, which part of the step's constants the next packs are made from. */
void acl_packs_set_part(acl_packs *packs, uint64_t part);

typedef struct acl_claim {
    void *packed;
    bool is_new; /* it must be filled; otherwise it is full, and must not be written */
} acl_claim;

/* Host memory for a pack. Packs of one form within a step are told apart by their order. */
acl_claim acl_packs_claim(const acl_workshop *workshop, uint64_t form, uint64_t bytes);

/* For a driver, which counts the owners of its own handles: the original's handle, or NULL. */
void *acl_packs_find_handle(const acl_packs *packs, uint64_t form);
void acl_packs_add_handle(acl_packs *packs, uint64_t form, void *handle, uint64_t bytes);

#endif
