/* Moving cells: runs of bytes, of any length and alignment, that stay whole. */

#ifndef ACL_BACKENDS_CPU_MOVEMENT_CELLS_H
#define ACL_BACKENDS_CPU_MOVEMENT_CELLS_H

#include <stddef.h>

/* About as many bytes as a copy should take at a time, to find them still in L1. */
#define ACL_COPY_BYTES 16384

/* The steps from one cell to the next are in bytes. `x_step` may be 0, or negative. */
void acl_cpu_move_cells(char *y, ptrdiff_t y_step, const char *x, ptrdiff_t x_step,
                        size_t cell_bytes, size_t count);

/* Writes `count` copies of a cell, side by side. */
void acl_cpu_fill_cells(char *y, const void *cell, size_t cell_bytes, size_t count);

/* The work, for acl_cpu_share(), of reading and writing so many bytes. */
static inline double acl_copy_work(size_t bytes)
{
    return 2 * (double)bytes / sizeof(float);
}

#endif
