/* Strided copies, into a result that is dense. */

enum { CELLS_PER_ITEM = 4, TILE_SIDE = 32 };

/* Tables of these have the last axis first. Steps are in cells. */
typedef struct axis {
    divisor extent;
    int x_step, y_step, unused[2];
} axis;

/* An item's cells are a group apart, so that neighbouring items write neighbouring cells. */
__kernel void copy_strided(READS(x), WRITES(y), READS(axes), int rank, int start, int count)
{
    INPUT(cell, x);
    OUTPUT(cell, y);
    INPUT(axis, axes);
    const int spacing = get_local_size(0);
    const int first = get_group_id(0) * spacing * CELLS_PER_ITEM + get_local_id(0);

    int rest[CELLS_PER_ITEM], source[CELLS_PER_ITEM];
#pragma unroll
    for (int i = 0; i < CELLS_PER_ITEM; i++) {
        rest[i] = min(first + i * spacing, count - 1);
        source[i] = start;
    }
    for (int k = 0; k < rank; k++) {
        const divisor extent = axes[k].extent;
        const int step = axes[k].x_step;
#pragma unroll
        for (int i = 0; i < CELLS_PER_ITEM; i++)
            source[i] += take_digit(&rest[i], extent) * step;
    }

    cell cells[CELLS_PER_ITEM];
#pragma unroll
    for (int i = 0; i < CELLS_PER_ITEM; i++)
        cells[i] = x[source[i]];
#pragma unroll
    for (int i = 0; i < CELLS_PER_ITEM; i++)
        if (first + i * spacing < count)
            y[first + i * spacing] = cells[i];
}

/* A group turns a tile over in local memory, so that its reads are as dense as its writes. The
 * result is dense along the first axis of the table, and the operand along the second. */
__kernel void copy_turned(READS(x), WRITES(y), READS(axes), int rank, int start, divisor row_tiles,
                          divisor column_tiles)
{
    INPUT(cell, x);
    OUTPUT(cell, y);
    INPUT(axis, axes);
    __local cell tile[TILE_SIDE][TILE_SIDE + 1]; /* the odd length spreads a column over banks */

    int rest = get_group_id(0);
    const int top = take_digit(&rest, row_tiles) * TILE_SIDE;
    const int left = take_digit(&rest, column_tiles) * TILE_SIDE;
    const int rows = (int)axes[0].extent.x - top, columns = (int)axes[1].extent.x - left;
    const int x_step = axes[0].x_step, y_step = axes[1].y_step;
    int source = start + top * x_step + left, target = left * y_step + top;
    for (int k = 2; k < rank; k++) {
        const int index = take_digit(&rest, axes[k].extent);
        source += index * axes[k].x_step;
        target += index * axes[k].y_step;
    }

    const int along = get_local_id(0) % TILE_SIDE, first = get_local_id(0) / TILE_SIDE;
    const int lines = get_local_size(0) / TILE_SIDE;
    if (along < columns)
        for (int row = first; row < min(rows, (int)TILE_SIDE); row += lines)
            tile[row][along] = x[source + row * x_step + along];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (along < rows)
        for (int column = first; column < min(columns, (int)TILE_SIDE); column += lines)
            y[target + column * y_step + along] = tile[along][column];
}
