/* The memory plan: a place for every value in the arena of its side, reused once the value is dead.
 */

#ifndef ACL_RUNTIME_MEMORY_MEMORY_H
#define ACL_RUNTIME_MEMORY_MEMORY_H

#include "graph/graph.h"
#include "runtime/memory/free_list.h"

/* Less memory than this stays in a core's cache, and is not worth time to save. */
enum { ACL_CACHED_BYTES = 1 << 20 };

typedef struct acl_place {
    const acl_value *root; /* whose bytes it is: itself, or what it lies inside */
    int64_t offset;        /* in the arena; nothing for a constant, which has its own data */
    int64_t row_stride;    /* elements from one row of its last axis to the next; 0 if dense */
} acl_place;

typedef struct acl_memory {
    int64_t host_bytes, device_bytes;
    int64_t input_bytes; /* the start of the host's arena, which the inputs and states take */
    acl_place *places;   /* by the value's id */
    /* Each output has bytes of its own. Where its value is an input, a constant or another output,
     * that is not the value's place, and a run ends by copying it. */
    int64_t *output_offsets;
    acl_gap *gaps; /* in the host's arena, by the id of the node that runs; NULL if that is small */
} acl_memory;

/* Inputs are never reused, so they keep their contents from run to run; nor is a value that follows
 * from shapes, if each run reads it. `uses` are the graph's, from acl_count_uses(). Its last
 * outputs are what so many states take next. */
acl_memory acl_plan_memory(acl_arena *arena, const acl_graph *graph, const size_t *uses,
                           size_t states);

/* The place of a step's scratch, which may reach past the host's arena. Small ones all follow the
 * arena, and so find each other's cache lines. A large one lies where no value is live. */
int64_t acl_scratch_offset(const acl_memory *memory, const acl_node *step, size_t bytes);

/* Aliasing: values that lie inside others need no step to copy them. Gives each value its root, and
 * its offset within that. A node that is left with nothing to move `is_aliased`. */
acl_place *acl_alias_values(acl_arena *arena, const acl_graph *graph, const size_t *uses);

#endif
