/* Resizing of quantised tensors. A work-item makes four neighbouring channels. */

typedef struct term {
    int position;
    float weight;
} term;

/* What a pass of resizing makes of its sums. */
enum { KEEP_FLOATS, ROUND, RECODE };

/* Two axes of [outer][rows][middle][columns][channels], the columns first. Between passes, steps
 * are floats. */
__kernel void interpolate_quantised(READS(x), encoding from, requantisation to, WRITES(y),
                                    int items, divisor fours, int channels, divisor middle,
                                    READS(row_terms), int row_taps, int x_rows, divisor rows,
                                    READS(column_terms), int column_taps, int x_columns,
                                    divisor columns, int reads_floats, int ending, float ratio)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    INPUT(term, row_terms);
    INPUT(term, column_terms);
    int rest = get_global_id(0);
    if (rest >= items)
        return;
    const int channel = 4 * take_digit(&rest, fours), count = channels - channel, pixel = rest;
    const int column = take_digit(&rest, columns), between = take_digit(&rest, middle);
    const int row = take_digit(&rest, rows);

    float4 sum = 0;
    for (int i = 0; i < row_taps; i++) {
        const term down = row_terms[row * row_taps + i];
        const int line = ((rest * x_rows + down.position) * (int)middle.x + between) * x_columns;
        float4 line_sum = 0;
        for (int j = 0; j < column_taps; j++) {
            const term across = column_terms[column * column_taps + j];
            const int at = (line + across.position) * channels + channel;
            const float4 steps =
                reads_floats ? gather_four((__global const float *)x + at, four_indices(0, count))
                             : convert_float4(load_four_steps(from, x, at, count));
            line_sum += across.weight * steps;
        }
        sum += down.weight * line_sum;
    }

    int4 stored = as_int4(sum);
    if (ending == ROUND)
        stored = round_four(to.rule, select(sum * ratio, (float4)0, isnan(sum)));
    else if (ending == RECODE)
        stored = recoded_four(from, to, convert_int4(sum));
    store_low(y, pixel * channels + channel, count, ending == KEEP_FLOATS ? 4 : to.bytes, stored);
}
