/* Elementwise operators on quantised tensors, four elements to a work-item. */

/* `from` makes the operand's bits an index. */
__kernel void look_up(READS(x), encoding from, READS(table), encoding entries, int bytes, WRITES(y),
                      int count)
{
    INPUT(uchar, x);
    INPUT(uchar, table);
    OUTPUT(uchar, y);
    const int i = get_global_id(0) * 4;
    if (i < count)
        store_low(y, i, count - i, bytes,
                  gather_steps(entries, table, load_four_steps(from, x, i, count - i)));
}

__attribute__((always_inline)) static inline float4
broadcast_steps(encoding from, __global const uchar *x, walk w, int i, int count)
{
    const int first = place(w, i);
    if (w.in_fours)
        return convert_float4(load_four_steps(from, x, first, w.step ? count - i : 1));
    int4 at = four_indices(i, count);
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++)
        at = (int4)(at.yzw, place(w, at.x));
    return convert_float4(gather_steps(from, x, at));
}

__kernel void combine_quantised(READS(a), walk a_walk, encoding a_from, READS(b), walk b_walk,
                                encoding b_from, int kind, float2 multipliers, requantisation to,
                                WRITES(y), int count)
{
    INPUT(uchar, a);
    INPUT(uchar, b);
    OUTPUT(uchar, y);
    const int i = get_global_id(0) * 4;
    if (i >= count)
        return;
    const float4 a_steps = broadcast_steps(a_from, a, a_walk, i, count);
    const float4 b_steps = broadcast_steps(b_from, b, b_walk, i, count);
    const float4 left = a_steps * multipliers.x, right = b_steps * multipliers.y;
    const float4 steps = kind == ADD       ? left + right
                         : kind == SUB     ? left - right
                         : kind == MUL     ? a_steps * b_steps * multipliers.x
                         : kind == MINIMUM ? fmin(left, right)
                                           : fmax(left, right);
    store_low(y, i, count - i, to.bytes, round_four(to.rule, steps));
}

/* One part of a concat, whose rows of `width` start at `first` in rows of `pitch`. */
__kernel void requantise_part(READS(x), encoding from, requantisation to, WRITES(y), int items,
                              divisor fours, int width, int first, int pitch)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    int row = get_global_id(0);
    if (row >= items)
        return;
    const int column = 4 * take_digit(&row, fours), count = width - column;
    store_low(y, row * pitch + first + column, count, to.bytes,
              recoded_four(from, to, load_four_steps(from, x, row * width + column, count)));
}
