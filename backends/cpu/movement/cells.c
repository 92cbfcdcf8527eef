/* Moving cells. A memcpy of constant size compiles to a vector load and store, or a few, so short
 * cells get a loop for each size; long ones are best left to the C library. */

#include "backends/cpu/movement/cells.h"

#include <string.h>

#include "backends/cpu/dispatch.h"

enum { LONG_RUN = 256 };

typedef struct walk {
    char *y;
    const char *x;
    ptrdiff_t y_step, x_step, count;
} walk;

TEMPLATE void move_whole(walk cells, size_t bytes)
{
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < cells.count; i++)
        memcpy(cells.y + i * cells.y_step, cells.x + i * cells.x_step, bytes);
}

/* For cells of `half` to twice `half` bytes: a move from each end, and the two may overlap. */
TEMPLATE void move_ends(walk cells, size_t bytes, size_t half)
{
    if (bytes == half) {
        move_whole(cells, half);
        return;
    }
    for (ptrdiff_t i = 0; i < cells.count; i++) {
        char *y = cells.y + i * cells.y_step;
        const char *x = cells.x + i * cells.x_step;
        memcpy(y, x, half);
        memcpy(y + bytes - half, x + bytes - half, half);
    }
}

void acl_cpu_move_cells(char *y, ptrdiff_t y_step, const char *x, ptrdiff_t x_step,
                        size_t cell_bytes, size_t count)
{
    const walk cells = {y, x, y_step, x_step, (ptrdiff_t)count};
    const bool fills_y = y_step == (ptrdiff_t)cell_bytes;
    if (fills_y && x_step == y_step)
        memcpy(y, x, count * cell_bytes);
    else if (fills_y && x_step == 0)
        acl_cpu_fill_cells(y, x, cell_bytes, count);
    else if (cell_bytes > 128)
        move_whole(cells, cell_bytes);
    else if (cell_bytes >= 64)
        move_ends(cells, cell_bytes, 64);
    else if (cell_bytes >= 32)
        move_ends(cells, cell_bytes, 32);
    else if (cell_bytes >= 16)
        move_ends(cells, cell_bytes, 16);
    else if (cell_bytes >= 8)
        move_ends(cells, cell_bytes, 8);
    else if (cell_bytes >= 4)
        move_ends(cells, cell_bytes, 4);
    else if (cell_bytes >= 2)
        move_ends(cells, cell_bytes, 2);
    else if (cell_bytes == 1)
        move_whole(cells, 1);
}

/* For a cell whose size divides that of the pattern. */
TEMPLATE void fill_pattern(char *y, const void *cell, size_t cell_bytes, size_t bytes)
{
    char pattern[16];
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof pattern; i += cell_bytes)
        memcpy(pattern + i, cell, cell_bytes);
    size_t done = 0;
#pragma GCC unroll 4
    for (; done + sizeof pattern <= bytes; done += sizeof pattern)
        memcpy(y + done, pattern, sizeof pattern);
    for (; done < bytes; done += cell_bytes)
        memcpy(y + done, pattern, cell_bytes);
}

/* Copies what is written already, which doubles each time while it is short. */
static void fill_by_doubling(char *y, const void *cell, size_t cell_bytes, size_t bytes)
{
    memcpy(y, cell, ACL_MIN(cell_bytes, bytes));
    for (size_t done = cell_bytes, piece = cell_bytes; done < bytes; done += piece) {
        if (done < ACL_COPY_BYTES)
            piece = done;
        memcpy(y + done, y, ACL_MIN(piece, bytes - done));
    }
}

void acl_cpu_fill_cells(char *y, const void *cell, size_t cell_bytes, size_t count)
{
    static const char zeros[8];
    if (cell_bytes == 1 ||
        (count >= LONG_RUN && cell_bytes <= sizeof zeros && memcmp(cell, zeros, cell_bytes) == 0))
        memset(y, *(const unsigned char *)cell, count * cell_bytes);
    else if (cell_bytes == 2)
        fill_pattern(y, cell, 2, 2 * count);
    else if (cell_bytes == 4)
        fill_pattern(y, cell, 4, 4 * count);
    else if (cell_bytes == 8)
        fill_pattern(y, cell, 8, 8 * count);
    else
        fill_by_doubling(y, cell, cell_bytes, cell_bytes * count);
}
