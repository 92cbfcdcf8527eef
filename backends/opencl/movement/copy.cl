/* Kernels that only move data. A `cell` is what one moves at once, whatever its elements are. */

#if CELL_BYTES == 1
typedef uchar cell;
#elif CELL_BYTES == 2
typedef ushort cell;
#elif CELL_BYTES == 4
typedef uint cell;
#elif CELL_BYTES == 8
typedef uint2 cell;
#else
typedef uint4 cell;
#endif

/* ---- Strided copies, into a dense result ---- */

enum { CELLS_PER_ITEM = 4, TILE_SIDE = 32 };

/* Tables of these have the last axis first. Steps are in cells. */
typedef struct axis {
    divisor extent;
    int x_step, y_step, unused[2];
} axis;

/* A work-item's cells are a work-group apart, so that neighbouring work-items write neighbouring
 * cells. */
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

/* A work-group transposes a tile in local memory, so that its reads are as dense as its writes. The
 * result is dense along the first axis of the table, and the operand along the second. */
__kernel void copy_transposed(READS(x), WRITES(y), READS(axes), int rank, int start,
                              divisor row_tiles, divisor column_tiles)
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

/* ---- Concatenating and splitting up to eight parts, with a work-item to each cell ---- */

#define EACH_PART(what) what(a), what(b), what(c), what(d), what(e), what(f), what(g), what(h)
#define ADDRESS(name) name##_base + (size_t)name##_offset * 64

enum { PARTS = 8 };

/* A row of the whole has `row_cells`, and these parts take `columns` of them from `first` on. Part
 * k ends at column `ends[k]` of those. */
typedef struct layout {
    divisor columns;
    int ends[PARTS];
    int count, row_cells, first, unused;
} layout;

typedef struct location {
    int part, in_part, in_whole;
} location;

static inline location location_of(int index, layout parts)
{
    int row = index, part = 0, begin = 0, end = parts.ends[0];
    const int column = take_digit(&row, parts.columns);
#pragma unroll
    for (int k = 1; k < PARTS; k++) {
        if (column >= end) {
            part = k;
            begin = end;
            end = parts.ends[k];
        }
    }
    const location found = {part, row * (end - begin) + column - begin,
                            row * parts.row_cells + parts.first + column};
    return found;
}

/* Indexing the array by a variable would put it in memory on most GPUs. */
#define CHOOSE(array, k)                                                                           \
    ((k) < 4 ? ((k) < 2 ? ((k) < 1 ? array[0] : array[1]) : ((k) < 3 ? array[2] : array[3]))       \
             : ((k) < 6 ? ((k) < 5 ? array[4] : array[5]) : ((k) < 7 ? array[6] : array[7])))

__kernel void concat_parts(WRITES(whole), EACH_PART(READS), layout parts)
{
    OUTPUT(cell, whole);
    __global const uchar *const starts[PARTS] = {EACH_PART(ADDRESS)};
    const int index = get_global_id(0);
    if (index >= parts.count)
        return;
    const location at = location_of(index, parts);
    whole[at.in_whole] = ((__global const cell *)CHOOSE(starts, at.part))[at.in_part];
}

__kernel void split_parts(READS(whole), EACH_PART(WRITES), layout parts)
{
    INPUT(cell, whole);
    __global uchar *const starts[PARTS] = {EACH_PART(ADDRESS)};
    const int index = get_global_id(0);
    if (index >= parts.count)
        return;
    const location at = location_of(index, parts);
    ((__global cell *)CHOOSE(starts, at.part))[at.in_part] = whole[at.in_whole];
}

/* ---- Gathers and triangles, with a work-item to each cell ---- */

/* The result is [picks][cells]. */
__kernel void gather(READS(x), INDEXING, WRITES(y), int count, divisor cells)
{
    INPUT(cell, x);
    INPUT(int, indices);
    OUTPUT(cell, y);
    const int target = get_global_id(0);
    if (target >= count)
        return;
    int pick = target;
    bool in_range;
    const int within = take_digit(&pick, cells);
    y[target] = x[FIND_SLICE(pick, &in_range) * (int)cells.x + within];
}

/* A cell is an element. `kept` are the first and last diagonals that stay. */
__kernel void trilu(READS(x), WRITES(y), int count, divisor columns, divisor rows, int2 kept,
                    READS(zero))
{
    INPUT(cell, x);
    INPUT(cell, zero);
    OUTPUT(cell, y);
    const int target = get_global_id(0);
    if (target >= count)
        return;
    int rest = target;
    const int column = take_digit(&rest, columns), diagonal = column - take_digit(&rest, rows);
    y[target] = diagonal >= kept.x && diagonal <= kept.y ? x[target] : *zero;
}

/* ---- Remapping: the source of a cell is a sum of offsets, one for each axis ---- */

/* The table has the last axis first. An axis whose `list` is negative moves by its `step`; any
 * other has its offsets from that place in the lists, and a negative offset asks for the filler. */
typedef struct remap_axis {
    divisor extent;
    int step, list, unused[2];
} remap_axis;

__kernel void remap(READS(x), WRITES(y), READS(filler), READS(axes), READS(lists), int rank,
                    int count)
{
    INPUT(cell, x);
    OUTPUT(cell, y);
    INPUT(cell, filler);
    INPUT(remap_axis, axes);
    INPUT(int, lists);
    const int target = get_global_id(0);
    if (target >= count)
        return;
    int rest = target, source = 0;
    bool is_filled = false;
    for (int k = 0; k < rank; k++) {
        const int index = take_digit(&rest, axes[k].extent);
        const int offset = axes[k].list < 0 ? index * axes[k].step : lists[axes[k].list + index];
        is_filled |= offset < 0;
        source += offset;
    }
    y[target] = is_filled ? *filler : x[source];
}
