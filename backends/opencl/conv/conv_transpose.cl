/* Transposed convolution. A work-item keeps a vector of filters for PIXELS outputs of one row. They
 * are a stride apart, so the same taps reach them all, from neighbouring inputs, and no inserted
 * zero is multiplied. It takes RUN channels at a time. The weights are [tap][channel of a
 * group][filter]. */

/* Whether a tap lands on `output` from any whole position, inside the input or not, and which. */
static inline bool lands(window_axis axis, int output, int tap, int *input)
{
    const int distance = output + axis.pad_begin - tap * axis.dilation;
    *input = distance / axis.stride;
    return *input * axis.stride == distance;
}

static inline bool is_inside(window_axis axis, int input)
{
    return input >= 0 && input < axis.input;
}

/* `sources` are in elements, and negative for pixels that the tap does not reach. */
static inline void add_tap(lanes sums[PIXELS], __global const element *x, const int sources[PIXELS],
                           __global const element *weights, int channels, int step)
{
    for (int channel = 0; channel < channels; channel += RUN) {
        lanes factors[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++)
            factors[k] = LOAD_LANES(weights, (channel + k) * step);
#pragma unroll
        for (int i = 0; i < PIXELS; i++) {
            if (sources[i] < 0)
                continue;
#if RUN == 4
            const float4 inputs = LOAD_ALIGNED(4, x + sources[i] + channel);
            sums[i] += inputs.x * factors[0];
            sums[i] += inputs.y * factors[1];
            sums[i] += inputs.z * factors[2];
            sums[i] += inputs.w * factors[3];
#else
            sums[i] += LOAD(x + sources[i] + channel) * factors[0];
#endif
        }
    }
}

__kernel void conv_transpose(READS(x), READS(weights), READS(bias), READS(residual), WRITES(y),
                             int count, divisor vectors, divisor tiles, divisor phases, WINDOW_AXES,
                             divisor group_vectors, int group_channels, int channels, ACTIVATION)
{
    INPUT(element, x);
    INPUT(element, weights);
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    int rest = get_global_id(0);
    if (rest >= count)
        return;
    const int vector = take_digit(&rest, vectors), step = vectors.x;
    const int tile = take_digit(&rest, tiles);
    const int left = tile * PIXELS * width.stride + take_digit(&rest, phases);
    const int line = rest * (int)width.output.x;
    const int top = take_digit(&rest, height.output), front = take_digit(&rest, depth.output);
    const int first_channel = quotient(vector, group_vectors) * group_channels;

    lanes sums[PIXELS];
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        sums[i] = bias ? LOAD_LANES(bias, vector) : (lanes)(0);

    int plane, row, column, sources[PIXELS];
    for (int d = 0; d < depth.kernel_extent; d++) {
        if (!lands(depth, front, d, &plane) || !is_inside(depth, plane))
            continue;
        for (int h = 0; h < height.kernel_extent; h++) {
            if (!lands(height, top, h, &row) || !is_inside(height, row))
                continue;
            const int start = ((rest * depth.input + plane) * height.input + row) * width.input;
            for (int w = 0; w < width.kernel_extent; w++) {
                if (!lands(width, left, w, &column))
                    continue;
#pragma unroll
                for (int i = 0; i < PIXELS; i++)
                    sources[i] = is_inside(width, column + i)
                                     ? (start + column + i) * channels + first_channel
                                     : -1;
                const int tap = (d * height.kernel_extent + h) * width.kernel_extent + w;
                add_tap(sums, x, sources, weights + (tap * group_channels * step + vector) * LANES,
                        group_channels, step);
            }
        }
    }

#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
        if (left + i * width.stride >= (int)width.output.x)
            continue;
        const int index = (line + left + i * width.stride) * step + vector;
        const lanes sum = residual ? sums[i] + LOAD_LANES(residual, index) : sums[i];
        STORE_LANES(y, index, ACTIVATE_LANES(sum));
    }
}
