/* Joining and splitting up to eight neighbouring parts, with an item to each of their cells. */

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

typedef struct place {
    int part, in_part, in_whole;
} place;

static inline place place_of(int index, layout parts)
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
    const place found = {part, row * (end - begin) + column - begin,
                         row * parts.row_cells + parts.first + column};
    return found;
}

/* Indexing the array by a variable would put it in memory on most GPUs. */
#define CHOOSE(array, k)                                                                           \
    ((k) < 4 ? ((k) < 2 ? ((k) < 1 ? array[0] : array[1]) : ((k) < 3 ? array[2] : array[3]))       \
             : ((k) < 6 ? ((k) < 5 ? array[4] : array[5]) : ((k) < 7 ? array[6] : array[7])))

__kernel void join_parts(WRITES(whole), EACH_PART(READS), layout parts)
{
    OUTPUT(cell, whole);
    __global const uchar *const starts[PARTS] = {EACH_PART(ADDRESS)};
    const int index = get_global_id(0);
    if (index >= parts.count)
        return;
    const place at = place_of(index, parts);
    whole[at.in_whole] = ((__global const cell *)CHOOSE(starts, at.part))[at.in_part];
}

__kernel void split_parts(READS(whole), EACH_PART(WRITES), layout parts)
{
    INPUT(cell, whole);
    __global uchar *const starts[PARTS] = {EACH_PART(ADDRESS)};
    const int index = get_global_id(0);
    if (index >= parts.count)
        return;
    const place at = place_of(index, parts);
    ((__global cell *)CHOOSE(starts, at.part))[at.in_part] = whole[at.in_whole];
}
