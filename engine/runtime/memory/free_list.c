/* Keeps each free block in two treaps: one for the best fit, and one for its neighbours. */

#include "runtime/memory/free_list.h"

#include "base/map.h"

/* A tree is in the order of `key` and then `offset`, and is a heap by `priority`. */
typedef struct acl_free_block {
    struct acl_free_block *before, *after;
    int64_t key; /* the block's size, or its end */
    int64_t offset, bytes;
    uint64_t priority;
} acl_free_block;

static bool precedes(const acl_free_block *a, const acl_free_block *b)
{
    return a->key != b->key ? a->key < b->key : a->offset < b->offset;
}

/* The first with at least this key, or NULL. */
static const acl_free_block *first_from(const acl_free_block *tree, int64_t key)
{
    const acl_free_block *found = NULL;
    while (tree) {
        found = tree->key >= key ? tree : found;
        tree = tree->key >= key ? tree->before : tree->after;
    }
    return found;
}

static void insert(acl_free_block **place, acl_free_block *block)
{
    while (*place && (*place)->priority > block->priority)
        place = precedes(block, *place) ? &(*place)->before : &(*place)->after;
    acl_free_block *rest = *place, **before = &block->before, **after = &block->after;
    *place = block;
    while (rest) {
        if (precedes(rest, block)) {
            *before = rest;
            before = &rest->after;
            rest = rest->after;
        } else {
            *after = rest;
            after = &rest->before;
            rest = rest->before;
        }
    }
    *before = *after = NULL;
}

static void erase(acl_free_block **place, const acl_free_block *like)
{
    while (*place && (*place)->offset != like->offset)
        place = precedes(like, *place) ? &(*place)->before : &(*place)->after;
    if (!*place)
        return;
    acl_free_block *before = (*place)->before, *after = (*place)->after;
    while (before && after) {
        if (before->priority > after->priority) {
            *place = before;
            place = &before->after;
            before = before->after;
        } else {
            *place = after;
            place = &after->before;
            after = after->before;
        }
    }
    *place = before ? before : after;
}

static void add_block(acl_arena *arena, acl_free_list *list, int64_t offset, int64_t bytes)
{
    if (bytes == 0)
        return;
    acl_free_block *pair = ACL_NEW_ARRAY(arena, acl_free_block, 2);
    pair[0] = pair[1] = (acl_free_block){.key = bytes,
                                         .offset = offset,
                                         .bytes = bytes,
                                         .priority = ACL_HASH_WORDS(0, (uint64_t)offset)};
    pair[1].key += offset;
    insert(&list->by_size, &pair[0]);
    insert(&list->by_end, &pair[1]);
}

static void remove_block(acl_free_list *list, const acl_free_block *block)
{
    erase(&list->by_size, &(acl_free_block){.key = block->bytes, .offset = block->offset});
    erase(&list->by_end,
          &(acl_free_block){.key = block->offset + block->bytes, .offset = block->offset});
}

int64_t acl_free_list_take(acl_arena *arena, acl_free_list *list, int64_t bytes)
{
    const acl_free_block *block = first_from(list->by_size, bytes);
    if (!block)
        block = first_from(list->by_end, list->bytes);
    const int64_t offset = block ? block->offset : list->bytes;
    if (block) {
        remove_block(list, block);
        add_block(arena, list, offset + bytes, ACL_MAX(block->bytes - bytes, 0));
    }
    list->bytes = ACL_MAX(list->bytes, offset + bytes);
    return offset;
}

void acl_free_list_release(acl_arena *arena, acl_free_list *list, int64_t offset, int64_t bytes)
{
    int64_t end = offset + bytes;
    const acl_free_block *previous = first_from(list->by_end, offset);
    const acl_free_block *next = first_from(list->by_end, end);
    if (previous && previous->key == offset) {
        offset = previous->offset;
        remove_block(list, previous);
    }
    if (next && next->offset == end) {
        end = next->key;
        remove_block(list, next);
    }
    add_block(arena, list, offset, end - offset);
}

acl_gap acl_free_list_largest(const acl_free_list *list)
{
    const acl_free_block *largest = list->by_size, *last = first_from(list->by_end, list->bytes);
    while (largest && largest->after)
        largest = largest->after;
    return (acl_gap){largest ? largest->offset : 0, largest ? largest->bytes : 0,
                     last ? last->offset : list->bytes};
}
