/* Depthwise convolution of int8. A work-item has four filters at ROWS neighbouring pixels, which
 * share the weights. These are [taps][filters]. */

/* Four 8-bit values as unsigned numbers: `flip` adds 128 to signed ones. */
static inline int4 load_four_u8(__global const uchar *x, int first, int4 lanes, bool is_aligned,
                                uchar flip)
{
    x += first;
    const uchar4 loaded = is_aligned ? *(__global const uchar4 *)(x + lanes.x)
                                     : (uchar4)(x[lanes.x], x[lanes.y], x[lanes.z], x[lanes.w]);
    return convert_int4(loaded ^ flip);
}

__kernel void depthwise(READS(x), READS(x_zero), int x_storage, READS(weights), READS(weight_zeros),
                        int weight_storage, int zero_step, int tiles, int pixels, int channels,
                        int filters, divisor fours, divisor multiplier, WINDOW_AXES, STAGE)
{
    INPUT(uchar, x);
    INPUT(uchar, x_zero);
    INPUT(uchar, weights);
    INPUT(uchar, weight_zeros);
    OPEN_STAGE();
    int tile = get_global_id(0);
    if (tile >= tiles)
        return;
    const int first = 4 * take_digit(&tile, fours), count = filters - first;
    const int4 filter = min(first + (int4)(0, 1, 2, 3), (int4)(filters - 1));
    const int4 channel =
        IN_FOURS ? filter
                 : (int4)(quotient(filter.x, multiplier), quotient(filter.y, multiplier),
                          quotient(filter.z, multiplier), quotient(filter.w, multiplier));
    const uchar x_flip = x_storage == STORED_I8 ? 128 : 0;
    const uchar weight_flip = weight_storage == STORED_I8 ? 128 : 0;
    const int zero_point = x_zero[0] ^ x_flip;
    const int4 zero_points = load_four_u8(weight_zeros, 0, filter * zero_step, false, weight_flip);

    int4 origins[ROWS];
    uint4 sums[ROWS];
    UNROLLED (int r = 0; r < ROWS; r++) {
        origins[r] = origin_of(min(tile * ROWS + r, pixels - 1), depth, height, width);
        sums[r] = 0;
    }
    const int taps = depth.kernel_extent * height.kernel_extent * width.kernel_extent;
    int4 tap = 0;
    for (int t = 0; t < taps; t++, tap = next_tap(tap, depth, height, width)) {
        const int4 weight =
            load_four_u8(weights, t * filters, filter, IN_FOURS, weight_flip) - zero_points;
        UNROLLED (int r = 0; r < ROWS; r++) {
            const int pixel = pixel_at(origins[r] + tap, depth, height, width);
            if (pixel >= 0)
                sums[r] += as_uint4(
                    mul24(load_four_u8(x, pixel * channels, channel, IN_FOURS, x_flip) - zero_point,
                          weight));
        }
    }

    const column_terms terms = terms_of(stage, multipliers, bias, first, count);
    UNROLLED (int r = 0; r < ROWS; r++)
        if (tile * ROWS + r < pixels)
            finish(stage, terms, addend, y, (tile * ROWS + r) * filters + first, count, sums[r]);
}
