/* What every algorithm needs: its share of the threads, its scratch memory and its epilogue. */

#ifndef ACL_CPU_WORK_H
#define ACL_CPU_WORK_H

#include "backend/backend.h"
#include "backends/cpu/dispatch.h"

/* Work is counted in elements loaded or stored. This many multiply-adds take as long as one. */
#define ACL_MULTIPLY_ADDS_PER_ELEMENT 8
/* The work of making one element from another: by a step or two, and by way of an exponential. */
enum { ACL_LIGHT_WORK = 2, ACL_CURVE_WORK = 5 };

typedef struct acl_range {
    size_t begin, end;
} acl_range;

/* How many pieces of at most `most` items it takes to hold `count`. */
static inline size_t acl_pieces(size_t count, size_t most)
{
    return (count + most - 1) / most;
}

/* One of `parts` nearly equal parts of `count` items. */
static inline acl_range acl_range_part(size_t count, size_t parts, size_t part)
{
    const size_t each = count / parts, longer = count % parts;
    const size_t begin = part * each + ACL_MIN(part, longer);
    return (acl_range){begin, begin + each + (part < longer)};
}

/* A few tasks for each thread, or fewer if they would be too short to be worth handing over. */
size_t acl_cpu_task_count(int threads, double work);

typedef void acl_range_task(const void *context, acl_range items, int thread);

/* Shares `count` items among the threads. No item's result may depend on the range it comes in. */
void acl_cpu_share(acl_pool *pool, size_t count, double work_each, acl_range_task *task,
                   const void *context);

/* The context of most tasks. */
typedef struct acl_cpu_call {
    const void *state;
    const acl_data *data;
} acl_cpu_call;

/* Adds room for count * size bytes to a block of `*bytes`, and returns where it starts, which is on
 * a cache line. A size beyond the address space counts as running out of memory. */
size_t acl_cpu_reserve(size_t *bytes, size_t count, size_t size);

static inline void *acl_cpu_at(void *block, size_t offset)
{
    return (char *)block + offset;
}

/* `count` elements further on, in a tensor of the kernels' type. */
static inline const void *acl_cpu_source(const acl_cpu_kernels *kernels, const void *x,
                                         size_t count)
{
    return (const char *)x + count * kernels->element_bytes;
}

static inline void *acl_cpu_result(const acl_cpu_kernels *kernels, void *y, size_t count)
{
    return acl_cpu_at(y, count * kernels->element_bytes);
}

/* A buffer of count * size bytes, checked likewise. */
void *acl_cpu_buffer(acl_arena *arena, size_t count, size_t size);

/* The data of an operand that is a constant, and otherwise NULL. */
const void *acl_cpu_constant(const acl_node *node, size_t operand);

/* It clamps if the activation is a clamp. Any other is left to acl_cpu_finish(). */
acl_epilogue acl_cpu_epilogue(acl_activation activation, const void *bias, const void *residual);

/* The same epilogue for the results from element `index`, which is in `channel`. */
static inline acl_epilogue acl_epilogue_at(const acl_cpu_kernels *kernels, acl_epilogue epilogue,
                                           size_t index, size_t channel)
{
    epilogue.bias = epilogue.bias ? acl_cpu_source(kernels, epilogue.bias, channel) : NULL;
    epilogue.residual =
        epilogue.residual ? acl_cpu_source(kernels, epilogue.residual, index) : NULL;
    return epilogue;
}

/* Any activation, in either precision. y may be x. */
void acl_cpu_activate(const acl_cpu_kernels *kernels, acl_activation activation, const void *x,
                      void *y, size_t count);

/* Applies an activation that is no clamp, to results that are still in the cache. */
void acl_cpu_finish(const acl_cpu_kernels *kernels, acl_activation activation, void *y, size_t rows,
                    size_t columns, size_t stride);

#endif
