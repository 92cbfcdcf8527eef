/* The rarer pools, with a work-item to each element of the result: the maximum of plain integers or
 * with its index, and the p-norm. */

/* A `power` of 0 asks for the maximum, and `lowest` is that of an empty window. */
__kernel void pool_numbers(int type, READS(x), WRITES(y), WRITES(indices), int count,
                           divisor channels, WINDOW_AXES, int power, number lowest,
                           int column_major)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    OUTPUT(long, indices);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int image = index;
    const int channel = take_digit(&image, channels);
    const reach columns = take_reach(&image, width), rows = take_reach(&image, height);
    const reach planes = take_reach(&image, depth);
    const int pixels = depth.input * height.input * width.input;

    number total = power ? 0 : lowest;
    int found = -1;
    for (int d = planes.first; d < planes.end; d++) {
        for (int h = rows.first; h < rows.end; h++) {
            for (int w = columns.first; w < columns.end; w++) {
                const int plane = tap_position(depth, planes, d);
                const int row = tap_position(height, rows, h);
                const int column = tap_position(width, columns, w);
                const int pixel = (plane * height.input + row) * width.input + column;
                const number value =
                    LOAD_NUMBER(x, (image * pixels + pixel) * (int)channels.x + channel);
#if !IS_INTEGER
                if (power)
                    total += pown(fabs(value), power);
#endif
                if (!power && !IS_NAN(total) && (found < 0 || value > total || IS_NAN(value))) {
                    total = value;
                    found =
                        column_major ? (column * height.input + row) * depth.input + plane : pixel;
                }
            }
        }
    }
#if !IS_INTEGER
    total = power ? rootn(total, power) : total;
#endif
    STORE_NUMBER(y, index, total);
    if (indices)
        indices[index] = found < 0 ? -1 : (image * (int)channels.x + channel) * pixels + found;
}
