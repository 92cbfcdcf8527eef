/* A hash table by open addressing with linear probing, never more than half full. */

#include "base/map.h"

#include <string.h>

uint64_t acl_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* The entry that holds the key, or the free one where it belongs. */
static acl_map_entry *find(const acl_map *map, const char *key)
{
    uint64_t hash = acl_hash(ACL_HASH_SEED, key, strlen(key));
    for (size_t i = (size_t)(hash ^ (hash >> 32));; i++) {
        acl_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || strcmp(entry->key, key) == 0)
            return entry;
    }
}

void *acl_map_get(const acl_map *map, const char *key)
{
    return map->capacity ? find(map, key)->value : NULL;
}

static void grow(acl_arena *arena, acl_map *map)
{
    acl_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};
    larger.entries = ACL_NEW_ARRAY(arena, acl_map_entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *find(&larger, map->entries[i].key) = map->entries[i];
    *map = larger;
}

void acl_map_put(acl_arena *arena, acl_map *map, const char *key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(arena, map);
    acl_map_entry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (acl_map_entry){key, value};
}

size_t *acl_map_counter(acl_arena *arena, acl_map *map, const char *key)
{
    if (!acl_map_get(map, key))
        acl_map_put(arena, map, key, ACL_NEW(arena, size_t));
    return acl_map_get(map, key);
}
