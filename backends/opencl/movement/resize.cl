/* Linear and cubic resizing of two axes of [outer][rows][middle][columns][vectors]. */

typedef struct term {
    int position;
    float weight;
} term;

/* Each output position on an axis has that axis's number of taps in its table of terms. */
__kernel void interpolate(READS(x), WRITES(y), int count, divisor vectors, divisor middle,
                          READS(row_terms), int row_taps, int x_rows, divisor rows,
                          READS(column_terms), int column_taps, int x_columns, divisor columns)
{
    INPUT(element, x);
    OUTPUT(element, y);
    INPUT(term, row_terms);
    INPUT(term, column_terms);
    const int index = get_global_id(0), step = vectors.x;
    if (index >= count)
        return;
    int rest = index;
    const int vector = take_digit(&rest, vectors), column = take_digit(&rest, columns);
    const int between = take_digit(&rest, middle), row = take_digit(&rest, rows);

    lanes sum = 0;
    for (int i = 0; i < row_taps; i++) {
        const term down = row_terms[row * row_taps + i];
        const int line = ((rest * x_rows + down.position) * (int)middle.x + between) * x_columns;
        lanes line_sum = 0;
        for (int j = 0; j < column_taps; j++) {
            const term across = column_terms[column * column_taps + j];
            line_sum += across.weight * LOAD_LANES(x, (line + across.position) * step + vector);
        }
        sum += down.weight * line_sum;
    }
    STORE_LANES(y, index, sum);
}
