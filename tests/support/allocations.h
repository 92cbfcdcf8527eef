/* Counts the engine's allocations. The linker routes them here. */

#ifndef TESTS_SUPPORT_ALLOCATIONS_H
#define TESTS_SUPPORT_ALLOCATIONS_H

#include <stddef.h>

size_t allocations_so_far(void);

#endif
