/* The wrappers that the linker's --wrap puts in front of the allocator. */

#include "tests/support/allocations.h"

#include <stdatomic.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size);

static atomic_size_t made;

size_t allocations_so_far(void)
{
    return made;
}

void *__wrap_malloc(size_t size)
{
    made++;
    return __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    made++;
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    made++;
    return __real_realloc(memory, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    made++;
    return __real_posix_memalign(memory, alignment, size);
}
