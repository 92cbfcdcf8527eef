/* Walks the windows of a pool, for elements of any type. */

#ifndef ACL_BACKENDS_CPU_POOL_WINDOWS_H
#define ACL_BACKENDS_CPU_POOL_WINDOWS_H

#include "backends/cpu/work.h"
#include "ops/nn/pool.h"

/* Some channels of the part of a window that is inside the input. All is in elements. */
typedef struct acl_pool_place {
    size_t from, to; /* where it starts in the operand, and where its results go */
    size_t extents[3], strides[3];
    size_t channels;
    double counted; /* the taps by which an average is divided */
} acl_pool_place;

typedef void acl_pool_window_task(const void *state, const acl_data *data,
                                  const acl_pool_place *place);

/* A kernel that shares a pool's windows among the threads. */
acl_kernel acl_cpu_pool_windows(const acl_prepare_context *context, const acl_node *node,
                                const char *algorithm, acl_pool_window_task *task,
                                const void *state);

#endif
