/* Programs: a plan with a kernel for each step. One never changes, so executors share it. */

#ifndef ACL_RUNTIME_PROGRAM_H
#define ACL_RUNTIME_PROGRAM_H

#include "backend/driver.h"
#include "runtime/plan.h"
#include "runtime/weight_reuse.h"

typedef struct acl_program {
    const acl_plan *plan;
    acl_kernel *kernels;                             /* one for each of the plan's steps */
    size_t host_scratch_bytes, device_scratch_bytes; /* the most that one of them needs */
    uint64_t weight_bytes;                           /* on the host: packed, or read as they are */
    const acl_driver *driver;
    acl_device *device; /* NULL if no step runs on one */
    acl_packed_steps packed_steps;
    uint64_t reused_bytes; /* of packed weights, on either side, that were the original's */
} acl_program;

/* For a plan that was built for running. It lives in the plan's arena. NULL after an error.
 * It shares what it can with `original`, which may be NULL, and is not needed afterwards. */
const acl_program *acl_program_prepare(acl_plan *plan, const acl_program *original, acl_pool *pool,
                                       const acl_driver *driver, const char *tuning,
                                       acl_report *report);

static inline uint64_t acl_program_arena_bytes(const acl_program *program)
{
    return (uint64_t)program->plan->memory.host_bytes + program->host_scratch_bytes;
}

#endif
