/* Depthwise convolution. The weights are [tap][filter], and neighbouring work-items take
 * neighbouring vectors of filters, so every access of a work-group is dense. */

#define TENSORS READS(x), READS(weights), READS(bias), READS(residual), WRITES(y)
#define OPEN_TENSORS                                                                               \
    INPUT(element, x);                                                                             \
    INPUT(element, weights);                                                                       \
    INPUT(element, bias);                                                                          \
    INPUT(element, residual);                                                                      \
    OUTPUT(element, y)

#ifdef SIDE

enum { INPUT_ROWS = (ROWS - 1) * STRIDE + SIDE, INPUT_COLUMNS = (COLUMNS - 1) * STRIDE + SIDE };

/* A square window of SIDE taps. A work-item keeps ROWS by COLUMNS sums, and loads each input under
 * them once, row by row; up to ROWS rows of weights are live at a time. */
__kernel void depthwise_tiles(TENSORS, int count, divisor vectors, WINDOW_AXES, ACTIVATION,
                              divisor tiles_across, divisor tiles_down)
{
    OPEN_TENSORS;
    int rest = get_global_id(0);
    if (rest >= count)
        return;
    const int vector = take_digit(&rest, vectors), step = vectors.x;
    const int left = take_digit(&rest, tiles_across) * COLUMNS;
    const int top = take_digit(&rest, tiles_down) * ROWS, image = rest;
    const int first_row = top * STRIDE - height.pad_begin;
    const int first_column = left * STRIDE - width.pad_begin;

    const lanes start = bias ? LOAD_LANES(bias, vector) : (lanes)(0);
    lanes sums[ROWS][COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
        sums[i / COLUMNS][i % COLUMNS] = start;

#pragma unroll
    for (int r = 0; r < INPUT_ROWS; r++) {
        const bool row_is_inside = (uint)(first_row + r) < (uint)height.input;
        const int row = (image * height.input + (row_is_inside ? first_row + r : 0)) * width.input;
        lanes inputs[INPUT_COLUMNS];
#pragma unroll
        for (int c = 0; c < INPUT_COLUMNS; c++) {
            inputs[c] = 0;
            if (row_is_inside && (uint)(first_column + c) < (uint)width.input)
                inputs[c] = LOAD_LANES(x, (row + first_column + c) * step + vector);
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const int tap_row = r - i * STRIDE;
            if (tap_row < 0 || tap_row >= SIDE)
                continue;
#pragma unroll
            for (int tap = 0; tap < SIDE; tap++) {
                const lanes weight = LOAD_LANES(weights, (tap_row * SIDE + tap) * step + vector);
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] += inputs[j * STRIDE + tap] * weight;
            }
        }
    }

    const int rows = height.output.x, columns = width.output.x;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            if (top + i >= rows || left + j >= columns)
                continue;
            const int index = ((image * rows + top + i) * columns + left + j) * step + vector;
            const lanes sum = residual ? sums[i][j] + LOAD_LANES(residual, index) : sums[i][j];
            STORE_LANES(y, index, ACTIVATE_LANES(sum));
        }
    }
}

#else

/* Any window, with a work-item to each output vector. LANES is 1 unless the multiplier is. */
__kernel void depthwise_windows(TENSORS, int count, divisor vectors, WINDOW_AXES, ACTIVATION,
                                divisor multiplier)
{
    OPEN_TENSORS;
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int rest = index;
    const int vector = take_digit(&rest, vectors), step = vectors.x;
    const int x_vector = quotient(vector, multiplier), x_step = quotient(step, multiplier);
    const reach columns = take_reach(&rest, width), rows = take_reach(&rest, height);
    const reach planes = take_reach(&rest, depth);

    lanes sum = bias ? LOAD_LANES(bias, vector) : (lanes)(0);
    for (int d = planes.first; d < planes.end; d++) {
        const int plane = rest * depth.input + tap_position(depth, planes, d);
        for (int h = rows.first; h < rows.end; h++) {
            const int row = (plane * height.input + tap_position(height, rows, h)) * width.input;
            const int first_tap = (d * height.kernel_extent + h) * width.kernel_extent;
            for (int w = columns.first; w < columns.end; w++)
                sum += LOAD_LANES(x, (row + tap_position(width, columns, w)) * x_step + x_vector) *
                       LOAD_LANES(weights, (first_tap + w) * step + vector);
        }
    }
    if (residual)
        sum += LOAD_LANES(residual, index);
    STORE_LANES(y, index, ACTIVATE_LANES(sum));
}

#endif
