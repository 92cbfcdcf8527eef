/* The free blocks of an arena that is being planned. A graph may leave as many as it has values,
 * so each operation takes logarithmic time. */

#ifndef ACL_RUNTIME_MEMORY_FREE_LIST_H
#define ACL_RUNTIME_MEMORY_FREE_LIST_H

#include "base/arena.h"

/* Empty when zeroed. Blocks are never adjacent. */
typedef struct acl_free_list {
    struct acl_free_block *by_size, *by_end;
    int64_t bytes; /* of the whole arena, so far */
} acl_free_list;

/* The offset of the first of the smallest blocks that are large enough. Failing that, the arena
 * grows at its end, from the block that lies there. */
int64_t acl_free_list_take(acl_arena *arena, acl_free_list *list, int64_t bytes);
void acl_free_list_release(acl_arena *arena, acl_free_list *list, int64_t offset, int64_t bytes);

/* The largest free block, and the offset from which all is free. */
typedef struct acl_gap {
    int64_t offset, bytes, top;
} acl_gap;

acl_gap acl_free_list_largest(const acl_free_list *list);

#endif
