/* Pooling, for the maximum if IS_MAX and otherwise for the mean. */

enum { TAPS_AT_ONCE = 3, LARGEST_GROUP = 256 };

#if IS_MAX
#define NOTHING ((lanes)(-INFINITY))
#else
#define NOTHING ((lanes)(0))
#endif

static inline lanes pooled(lanes a, lanes b)
{
#if IS_MAX
    return select(a, b, isgreater(b, a) | isnan(b));
#else
    return a + b;
#endif
}

static inline lanes finished(lanes total, float count)
{
    return IS_MAX ? total : total / fmax(count, 1);
}

/* A work-item to each vector of the result. */
__kernel void pool_windows(READS(x), WRITES(y), int count, divisor vectors, WINDOW_AXES,
                           int counts_pad)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int index = get_global_id(0), pixel_step = vectors.x;
    if (index >= count)
        return;
    int rest = index;
    const int vector = take_digit(&rest, vectors);
    const reach columns = take_reach(&rest, width), rows = take_reach(&rest, height);
    const reach planes = take_reach(&rest, depth);

    lanes total = NOTHING;
    for (int d = planes.first; d < planes.end; d++) {
        const int plane = rest * depth.input + tap_position(depth, planes, d);
        for (int h = rows.first; h < rows.end; h++) {
            const int row = (plane * height.input + tap_position(height, rows, h)) * width.input;
            for (int w = columns.first; w < columns.end; w += TAPS_AT_ONCE) {
                lanes taps[TAPS_AT_ONCE];
#pragma unroll
                for (int i = 0; i < TAPS_AT_ONCE; i++) {
                    const int column = tap_position(width, columns, min(w + i, columns.end - 1));
                    taps[i] = LOAD_LANES(x, (row + column) * pixel_step + vector);
                }
#pragma unroll
                for (int i = 0; i < TAPS_AT_ONCE; i++)
                    total = pooled(total, IS_MAX || w + i < columns.end ? taps[i] : NOTHING);
            }
        }
    }
    const float taps = (float)counted_taps(depth, planes, counts_pad) *
                       counted_taps(height, rows, counts_pad) *
                       counted_taps(width, columns, counts_pad);
    STORE_LANES(y, index, finished(total, taps));
}

/* Global pooling of [images][pixels][vectors]. A work-group, whose size is a power of two, takes
 * 2^shift vectors through one of the `slices` of an image's pixels. With several slices the result
 * is their totals in f32, as [images][slices][vectors], which a second launch takes as its input.
 */
__kernel void pool_images(READS(x), WRITES(y), int pixels, int vectors, int shift, divisor bands,
                          divisor slices, int reads_totals, float count)
{
    INPUT(element, x);
    OUTPUT(element, y);
    __local lanes totals[LARGEST_GROUP];
    const int item = get_local_id(0), across = 1 << shift, down = get_local_size(0) >> shift;
    int rest = get_group_id(0);
    const int vector = (take_digit(&rest, bands) << shift) + (item & (across - 1));
    const int target = rest * vectors + vector;
    const int first = take_digit(&rest, slices) * down + (item >> shift);

    lanes total = NOTHING;
    for (int pixel = vector < vectors ? first : pixels; pixel < pixels; pixel += down * slices.x) {
        const int source = (rest * pixels + pixel) * vectors + vector;
        total = pooled(total,
                       reads_totals ? ((__global const lanes *)x)[source] : LOAD_LANES(x, source));
    }
    totals[item] = total;
    for (int kept = get_local_size(0) / 2; kept >= across; kept /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < kept)
            totals[item] = pooled(totals[item], totals[item + kept]);
    }

    if (item >= across || vector >= vectors)
        return;
    if (slices.x > 1)
        ((__global lanes *)y)[target] = totals[item];
    else
        STORE_LANES(y, target, finished(totals[item], count));
}
