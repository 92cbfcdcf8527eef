/* What every algorithm needs: its share of the threads, its scratch memory and its epilogue. */

#include "backends/cpu/work.h"

#include <math.h>

/* The least work takes two or three microseconds, against one for handing it over. */
enum { TASKS_PER_THREAD = 4, LEAST_WORK = 16384 };

size_t acl_cpu_task_count(int threads, double work)
{
    const size_t most = threads > 1 ? (size_t)threads * TASKS_PER_THREAD : 1;
    const size_t tasks = (size_t)ACL_MAX(1, ACL_MIN(work / LEAST_WORK, (double)most));
    return tasks > (size_t)threads ? tasks - tasks % (size_t)threads : tasks;
}

typedef struct sharing {
    acl_range_task *task;
    const void *context;
    size_t count, parts;
} sharing;

static void run_part(const void *context, size_t part, int thread)
{
    const sharing *job = context;
    job->task(job->context, acl_range_part(job->count, job->parts, part), thread);
}

void acl_cpu_share(acl_pool *pool, size_t count, double work_each, acl_range_task *task,
                   const void *context)
{
    const size_t wanted = acl_cpu_task_count(acl_pool_threads(pool), (double)count * work_each);
    const sharing job = {task, context, count, ACL_MIN(wanted, count)};
    if (job.parts > 0)
        acl_pool_run(pool, job.parts, run_part, &job);
}

size_t acl_cpu_reserve(size_t *bytes, size_t count, size_t size)
{
    const size_t start = *bytes;
    size_t end;
    if (__builtin_mul_overflow(count, size, &end) || __builtin_add_overflow(end, start, &end) ||
        end > PTRDIFF_MAX)
        acl_out_of_memory();
    *bytes = (end + ACL_ALIGNMENT - 1) / ACL_ALIGNMENT * ACL_ALIGNMENT;
    return start;
}

void *acl_cpu_buffer(acl_arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    acl_cpu_reserve(&bytes, count, size);
    return acl_allocate_buffer(arena, bytes);
}

const void *acl_cpu_constant(const acl_node *node, size_t operand)
{
    const acl_value *value = acl_node_value(node, operand);
    return value && acl_value_is_constant(value) ? value->data : NULL;
}

acl_epilogue acl_cpu_epilogue(acl_activation activation, const void *bias, const void *residual)
{
    if (acl_activation_is_clamp(activation))
        return (acl_epilogue){bias, residual, activation.alpha, activation.beta};
    return (acl_epilogue){bias, residual, -INFINITY, INFINITY};
}

/* Halves take a curve in f32, a piece at a time. */
void acl_cpu_activate(const acl_cpu_kernels *kernels, acl_activation activation, const void *x,
                      void *y, size_t count)
{
    enum { PIECE = 512 };
    const acl_cpu_kernels *single = kernels->single;
    if (!single || acl_activation_is_clamp(activation)) {
        kernels->activate(activation, x, y, 1, count, 0);
        return;
    }
    float piece[PIECE];
    for (size_t begin = 0; begin < count; begin += PIECE) {
        const size_t length = ACL_MIN(count - begin, PIECE);
        single->to_f32(ACL_F16, acl_cpu_source(kernels, x, begin), piece, length);
        single->activate(activation, piece, piece, 1, length, 0);
        single->from_f32(ACL_F16, piece, acl_cpu_result(kernels, y, begin), length);
    }
}

void acl_cpu_finish(const acl_cpu_kernels *kernels, acl_activation activation, void *y, size_t rows,
                    size_t columns, size_t stride)
{
    if (acl_activation_is_clamp(activation))
        return;
    if (columns == stride) {
        acl_cpu_activate(kernels, activation, y, y, rows * columns);
    } else if (!kernels->single) {
        kernels->activate(activation, y, y, rows, columns, stride);
    } else {
        for (size_t row = 0; row < rows; row++) {
            void *line = acl_cpu_result(kernels, y, row * stride);
            acl_cpu_activate(kernels, activation, line, line, columns);
        }
    }
}
