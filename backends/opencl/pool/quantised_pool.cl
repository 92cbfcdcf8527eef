/* Pooling of quantised tensors. A work-item makes four neighbouring channels. */

/* `lowest` is the maximum of no elements, in quantisation steps. */
__kernel void pool_quantised(READS(x), encoding from, requantisation to, WRITES(y), int items,
                             divisor fours, int channels, WINDOW_AXES, int is_max, int lowest,
                             int counts_padding)
{
    INPUT(uchar, x);
    OUTPUT(uchar, y);
    int rest = get_global_id(0);
    if (rest >= items)
        return;
    const int channel = 4 * take_digit(&rest, fours), count = channels - channel, pixel = rest;
    const reach across = take_reach(&rest, width), down = take_reach(&rest, height);
    const reach deep = take_reach(&rest, depth);

    int4 total = is_max ? lowest : 0;
    for (int i = deep.first; i < deep.end; i++) {
        const int plane = rest * depth.input + tap_position(depth, deep, i);
        for (int j = down.first; j < down.end; j++) {
            const int row = plane * height.input + tap_position(height, down, j);
            for (int k = across.first; k < across.end; k++) {
                const int at = row * width.input + tap_position(width, across, k);
                const int4 steps = load_four_steps(from, x, at * channels + channel, count);
                total = is_max ? max(total, steps) : total + steps;
            }
        }
    }

    if (is_max) {
        total = recoded_four(from, to, total);
    } else {
        const int taps = counted_taps(depth, deep, counts_padding) *
                         counted_taps(height, down, counts_padding) *
                         counted_taps(width, across, counts_padding);
        const float multiplier = divide(from.scale, to.scale * (float)taps);
        total = round_four(to.rule, convert_float4(total) * clamp(multiplier, 0x1p-100f, 0x1p60f));
    }
    store_low(y, pixel * channels + channel, count, to.bytes, total);
}
