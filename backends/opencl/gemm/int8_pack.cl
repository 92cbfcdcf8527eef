/* Packs an int8 GEMM's operands into 32-bit words, and sums b's columns for the zero points. */

/* From runs of `channels` elements to runs of whole words. */
__kernel void pack_rows(READS(a), WRITES(packed), int count, int storage, int channels,
                        divisor words)
{
    INPUT(uchar, a);
    OUTPUT(uint, packed);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int run = index;
    const int first = take_digit(&run, words) * PER_WORD;
    uint word = 0;
    for (int lane = 0; lane < min(PER_WORD, channels - first); lane++)
        word |= in_lane(load_signed(a, run * channels + first + lane, storage), lane);
    packed[index] = word;
}

/* Where b's elements and zero points are, for each step of a matrix, tap, channel or column. */
typedef struct source {
    int storage, channels, columns;
    int matrix_step, tap_step, channel_step, column_step;
    int zero_matrix_step, zero_column_step;
} source;

static inline int zero_point_of(__global const uchar *zeros, source from, int matrix, int column)
{
    const int index = matrix * from.zero_matrix_step + column * from.zero_column_step;
    return column < from.columns ? load_signed(zeros, index, from.storage) : 0;
}

/* To [matrices][taps][words][pitch]. Lanes past the last channel hold the zero point, so they add
 * nothing to a sum, whatever they meet in a. */
__kernel void pack_columns(READS(b), READS(zeros), WRITES(packed), int count, source from,
                           divisor pitch, divisor words, divisor taps)
{
    INPUT(uchar, b);
    INPUT(uchar, zeros);
    OUTPUT(uint, packed);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int matrix = index;
    const int column = take_digit(&matrix, pitch), first = take_digit(&matrix, words) * PER_WORD;
    const int tap = take_digit(&matrix, taps);
    uint word = 0;
    for (int lane = 0; lane < PER_WORD; lane++) {
        const int channel = first + lane;
        int value = zero_point_of(zeros, from, matrix, column);
        if (column < from.columns && channel < from.channels)
            value = load_signed(b,
                                matrix * from.matrix_step + tap * from.tap_step +
                                    channel * from.channel_step + column * from.column_step,
                                from.storage);
        word |= in_lane(value, lane);
    }
    packed[index] = word;
}

/* For each four columns, two vectors: the sums of b less its zero point, and the zero points. */
__kernel void sum_columns(READS(packed), READS(zeros), WRITES(terms), int count, source from,
                          divisor fours, int depth_words)
{
    INPUT(uint4, packed);
    INPUT(uchar, zeros);
    OUTPUT(total4, terms);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int matrix = index;
    const int four = take_digit(&matrix, fours);
    total4 sums = 0;
    for (int k = 0; k < depth_words; k++)
        sums = add_dots(ONES, packed[(matrix * depth_words + k) * (int)fours.x + four], sums);
    const total4 zero_points = TO_TOTAL4((int4)(zero_point_of(zeros, from, matrix, 4 * four),
                                                zero_point_of(zeros, from, matrix, 4 * four + 1),
                                                zero_point_of(zeros, from, matrix, 4 * four + 2),
                                                zero_point_of(zeros, from, matrix, 4 * four + 3)));
    terms[2 * index] = sums - zero_points * ((total)depth_words * PER_WORD);
    terms[2 * index + 1] = zero_points;
}
