/* The weight cache: a model's packed weights, which all its executors share.
 *
 * An entry's key is made of the keys of its step's constants, which name the tensors that they come
 * from and what was done to those, and of a pack key: a hash of all else that decides its bytes.
 * Each entry counts its owners, so that its memory goes with the last program that reads it. */

#ifndef ACL_BACKEND_WEIGHT_CACHE_H
#define ACL_BACKEND_WEIGHT_CACHE_H

#include "backend/backend.h"
#include "base/map.h"

/* A pack key, from the name of a layout and the integers that it depends on. */
#define ACL_PACK_KEY(name, ...)                                                                    \
    ACL_HASH_WORDS(acl_hash(ACL_HASH_SEED, name, sizeof(name)), __VA_ARGS__)

/* The lock on what executors share: the cache's table, and what a clone reads of an executor that
 * is running. Nothing may be allocated or freed under it. */
void acl_lock_sharing(void);
void acl_unlock_sharing(void);

/* Any thread may use it. It must outlive the programs that do. */
typedef struct acl_weight_cache acl_weight_cache;
typedef ACL_LIST(struct acl_weight_entry *) acl_weight_entries;

acl_weight_cache *acl_weight_cache_create(acl_arena *arena);
/* Offers a step's new entries, which are full now, to other programs. */
void acl_weight_cache_publish(acl_weight_cache *cache, acl_weight_entries entries);

/* The use that a program makes of the cache while its steps are prepared. */
typedef struct acl_packing {
    acl_weight_cache *cache; /* NULL at a reshape, where a step has its `entries` and no others */
    acl_arena *arena;        /* the program's, which owns the entries */
    struct acl_shared *storage; /* holds the memory of new entries, and nothing else */
    bool *has_lent;
    uint64_t bytes;        /* on the host */
    uint64_t reused_bytes; /* that another program had packed, on either side */
    /* Makes a lazy constant's data, which lasts until its step is prepared. */
    const void *(*fetch)(void *store, acl_value *constant);
    void *store;

    acl_weight_entries common; /* that are of one constant, and may serve several steps */

    /* Of the step at hand. */
    acl_weight_entries entries;
    uint64_t source, part;
    bool is_common;
    bool has_missed; /* at a reshape, it asked for an entry that it does not have */
} acl_packing;

/* About so many bytes will be packed. */
acl_packing acl_packing_open(acl_weight_cache *cache, acl_arena *arena, uint64_t expected_bytes);
void acl_packing_close(const acl_packing *packing);

/* In the functions below, a context's `packing` may be NULL. Nothing is shared then. */

/* Says whose constants the next entries are made from: a step's own, or a member's of its group. */
void acl_packing_set_source(acl_packing *packing, const acl_node *node);
/* The same for entries that are made from one constant alone. Any step that says so shares them. */
void acl_packing_set_constant(acl_packing *packing, const acl_value *constant, uint64_t part);
/* Says, as a pack key, which part of those constants they are made from. */
void acl_packing_set_part(acl_packing *packing, uint64_t part);

/* The data of a constant, which may have to be read from its file. Weights that a kernel has packed
 * are gone by the time of a reshape, so ask for those only to fill a new entry. */
const void *acl_packing_read(acl_packing *packing, acl_value *constant);

typedef struct acl_reservation {
    void *packed;
    bool is_new; /* it must be filled; otherwise it must not be written, nor read before a run */
} acl_reservation;

/* Host memory for an entry. */
acl_reservation acl_packing_reserve(const acl_prepare_context *context, uint64_t key,
                                    uint64_t bytes);

/* For a driver: the handle of an entry, or NULL. */
void *acl_packing_find_handle(acl_packing *packing, uint64_t key);
/* Makes an entry of a handle. It takes `owner`, an arena that holds nothing else. */
void acl_packing_add_handle(acl_packing *packing, uint64_t key, void *handle, uint64_t bytes,
                            acl_arena *owner);

#endif
