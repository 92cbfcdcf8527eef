/* Gathers [outer][picks][cells] from [outer][extent][cells], with an item to each cell. */

__kernel void gather(READS(x), READS(indices), WRITES(y), int count, divisor cells, divisor picks,
                     int extent, int indices_are_long)
{
    INPUT(cell, x);
    INPUT(int, indices);
    OUTPUT(cell, y);
    const int target = get_global_id(0);
    if (target >= count)
        return;
    int rest = target;
    const int within = take_digit(&rest, cells), pick = take_digit(&rest, picks);
    const long index = indices_are_long ? ((__global const long *)indices)[pick] : indices[pick];
    /* A negative index counts from the end, and one out of range is taken as the nearer end. */
    const int place = (int)clamp(index < 0 ? index + extent : index, 0L, (long)extent - 1);
    y[target] = x[(rest * extent + place) * (int)cells.x + within];
}
