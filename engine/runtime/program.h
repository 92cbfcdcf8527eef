/* Programs: a plan with a kernel for each step. One never changes, so executors share it; each
 * reshapes a copy of its own. */

#ifndef ACL_RUNTIME_PROGRAM_H
#define ACL_RUNTIME_PROGRAM_H

#include "backend/driver.h"
#include "backend/weight_cache.h"
#include "runtime/plan.h"

/* The kernels of a plan's steps, at one set of shapes. */
typedef struct acl_kernels {
    acl_kernel *of;                                  /* by the id of a node */
    size_t host_scratch_bytes, device_scratch_bytes; /* the most that one needs beyond the arena */
} acl_kernels;

typedef struct acl_program {
    const acl_plan *plan;
    acl_kernels kernels;
    acl_weight_entries *entries; /* by the id of a node: what its kernel has in the weight cache */
    uint64_t weight_bytes;       /* on the host: packed, or read as they are */
    uint64_t reused_bytes;       /* of packed weights, on either side, that the cache had */
    /* Its shape program searches the data of its inputs. That seldom repeats, so it is neither kept
     * nor compared: each run reshapes, and reads those inputs where they lie. */
    bool searches;
} acl_program;

/* For a plan that was built for running. It lives in the plan's arena. `device` is open if the plan
 * uses one. NULL after an error. */
const acl_program *acl_program_prepare(acl_plan *plan, acl_weight_cache *cache, acl_pool *pool,
                                       acl_device *device, acl_report *report);

/* Has its back end prepare one step. */
bool acl_prepare_step(const acl_prepare_context *context, const acl_memory *memory,
                      const acl_node *step, acl_kernels *kernels);
/* Counts the scratch of one that is prepared already. */
void acl_count_scratch(const acl_memory *memory, const acl_node *step, acl_kernels *kernels);

/* ---- reshape.c ------------------------------------------------------------------------------- */

/* A copy of a program's graphs, whose shapes can change. */
typedef struct acl_reshaper acl_reshaper;

acl_reshaper *acl_reshaper_create(acl_arena *arena, const acl_program *program);

typedef struct acl_reshaping {
    const acl_given_value *given; /* for each of the plan's inputs */
    const acl_map *extents;
    acl_pool *pool;
    acl_device *device;
    /* Receives the name of each value that the passes took for a constant, and that has changed. */
    void (*learn)(void *context, const char *name);
    void *context;
} acl_reshaping;

/* Gives the plan and the kernels for other inputs. They lie in `arena`, and last until the next
 * call. False if the program cannot take those: they are invalid, or a guard fails. Which of the
 * two it is shows when the graph is compiled again. */
bool acl_reshape(acl_arena *arena, acl_reshaper *reshaper, const acl_reshaping *reshaping,
                 acl_plan *plan, acl_kernels *kernels);

#endif
