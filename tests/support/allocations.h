/* Counts the engine's allocations, and makes one fail. The linker routes them here. */

#ifndef TESTS_SUPPORT_ALLOCATIONS_H
#define TESTS_SUPPORT_ALLOCATIONS_H

#include <stddef.h>

size_t allocations_so_far(void);
/* The allocation that comes after `count` more will fail, and only that one. */
void allocations_fail_after(size_t count);
void allocations_never_fail(void);

#endif
