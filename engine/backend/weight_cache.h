/* The weight cache: the weights that a program's steps have packed, which a derived program reuses.
 *
 * An entry is found by its step's constants and by its pack key: a hash of all else that decides
 * its bytes. A step is given the original's entry only if both are the same. Each entry counts its
 * owners, so that its memory goes with the last program that reads it. */

#ifndef ACL_BACKEND_WEIGHT_CACHE_H
#define ACL_BACKEND_WEIGHT_CACHE_H

#include "backend/backend.h"
#include "base/map.h"

/* A pack key, from the name of a layout and the integers that it depends on. */
#define ACL_PACK_KEY(name, ...)                                                                    \
    acl_hash(acl_hash(ACL_HASH_SEED, name, sizeof(name)), (const uint64_t[]){__VA_ARGS__},         \
             sizeof((const uint64_t[]){__VA_ARGS__}))

typedef struct acl_weight_entry {
    uint64_t key;
    void *data;              /* host memory, or a driver's handle */
    struct acl_block *block; /* counts the owners of host memory */
} acl_weight_entry;

typedef ACL_LIST(acl_weight_entry) acl_weight_entries;

/* The cache of a program that is being prepared. */
typedef struct acl_weight_cache {
    acl_arena *arena;           /* the program's */
    struct acl_shared *storage; /* holds the memory of new entries, and nothing else */
    uint64_t bytes;             /* on the host */
    uint64_t reused_bytes;      /* on the host or a device */

    /* Of the step at hand. */
    acl_weight_entries made;
    acl_weight_entries offered; /* by the original's step, if that had the same constants */
    uint64_t part;
} acl_weight_cache;

/* About so many bytes will be packed. */
acl_weight_cache acl_weight_cache_open(acl_arena *arena, uint64_t expected_bytes);
void acl_weight_cache_begin_step(acl_weight_cache *cache, acl_weight_entries offered);
void acl_weight_cache_close(acl_weight_cache *cache);

/* In the functions below, a context's `weight_cache` may be NULL. Nothing is shared then. */

/* Says, as a pack key, which part of the step's constants the next entries are made from. */
void acl_weight_cache_set_part(acl_weight_cache *cache, uint64_t part);

typedef struct acl_reservation {
    void *packed;
    bool is_new; /* it must be filled; otherwise it is full, and must not be written */
} acl_reservation;

/* Host memory for an entry. Entries with one key within a step are told apart by their order. */
acl_reservation acl_weight_cache_reserve(const acl_prepare_context *context, uint64_t key,
                                         uint64_t bytes);

/* For a driver, which counts the owners of its own handles: the original's handle, or NULL. */
void *acl_weight_cache_find_handle(const acl_weight_cache *cache, uint64_t key);
void acl_weight_cache_add_handle(acl_weight_cache *cache, uint64_t key, void *handle,
                                 uint64_t bytes);

#endif
