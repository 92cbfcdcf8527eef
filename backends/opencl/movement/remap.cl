/* Copies in which the source of a cell is a sum of offsets, one for its index on each axis. */

/* The table has the last axis first. An axis whose `list` is negative moves by its `step`; any
 * other has its offsets from that place in the lists, and a negative offset asks for the filler. */
typedef struct axis {
    divisor extent;
    int step, list, unused[2];
} axis;

__kernel void remap(READS(x), WRITES(y), READS(filler), READS(axes), READS(lists), int rank,
                    int count)
{
    INPUT(cell, x);
    OUTPUT(cell, y);
    INPUT(cell, filler);
    INPUT(axis, axes);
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
