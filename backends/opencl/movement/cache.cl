/* update_cache, in the cells of copy.cl. */

/* Fills `columns` of each row of the result, from `first` on: with the cache, or if that is absent
 * with zeros. */
__kernel void fill_cache(READS(past), WRITES(present), divisor columns, int first, int row_cells,
                         int count)
{
    INPUT(cell, past);
    OUTPUT(cell, present);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int row = i;
    const int column = take_digit(&row, columns);
    present[row * row_cells + first + column] = past ? past[i] : (cell)0;
}

/* Positions always wrap around, which keeps a wrong one within the cache. `replaced` may be absent,
 * or lie on the tokens. */
__kernel void write_tokens(SHARES(tokens), READS(positions), int are_long, WRITES(present),
                           SHARES(replaced), divisor inner, divisor new_tokens, divisor item_span,
                           divisor items, int length, int count)
{
    SHARED(cell, tokens);
    INPUT(int, positions);
    OUTPUT(cell, present);
    SHARED(cell, replaced);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    int outer = i, spans = quotient(i, item_span);
    const int column = take_digit(&outer, inner), token = take_digit(&outer, new_tokens);
    const int item = take_digit(&spans, items);
    const long position = are_long ? ((__global const long *)positions)[item] : positions[item];
    const int first = position >= 0 && position < length ? position : position % length + length;
    const int at = (outer * length + ((uint)first + token) % length) * inner.x + column;
    const cell written = tokens[i];
    if (replaced)
        replaced[i] = present[at];
    present[at] = written;
}
