/* The free stretches of an arena that is being planned. A graph may leave as many as it has values,
 * so each operation takes logarithmic time. */

#ifndef ACL_RUNTIME_MEMORY_FREE_LIST_H
#define ACL_RUNTIME_MEMORY_FREE_LIST_H

#include "base/arena.h"

/* Empty when zeroed. Gaps are never adjacent. */
typedef struct acl_gaps {
    struct acl_gap *by_size, *by_end;
    int64_t bytes; /* of the whole arena, so far */
} acl_gaps;

/* The offset of the first of the smallest gaps that are large enough. Failing that, the arena grows
 * at its end, from the gap that lies there. */
int64_t acl_gaps_take(acl_arena *arena, acl_gaps *gaps, int64_t bytes);
void acl_gaps_give_back(acl_arena *arena, acl_gaps *gaps, int64_t offset, int64_t bytes);

#endif
