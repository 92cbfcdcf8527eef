/* RoI align and RoI pool of [images][height][width][vectors], with a work-item to each vector of
 * the result. */

/* Of quantised.cl it takes only the exact division. */
#pragma OPENCL FP_CONTRACT ON

/* As acl_roi_samples: of a bin's `count` samples along an axis, those that can be near the input.
 */
typedef struct bin_samples {
    float first, step, count;
    int visited;
} bin_samples;

static inline bin_samples samples_of(float begin, float end, int extent, int bins, int bin,
                                     int samples, int half_pixel)
{
    bin_samples along = {0, 0, 1, 0};
    float span = end - begin;
    if (!(fabs(span) < 0x1p100f) || extent == 0)
        return along;
    span = half_pixel ? span : fmax(span, 1);
    /* A device's division may be off by a little, and must not make a whole length one more. */
    float count = samples > 0 ? samples : rint(span / bins);
    count += samples == 0 && count * bins < span;
    if (count < 1)
        return along;
    span /= bins;
    along.count = count;
    along.step = span / count;
    along.first = begin - 0.5f * half_pixel + bin * span + along.step / 2;
    if (samples == 0 && count > 1) {
        const float skipped = clamp(floor((-1 - along.first) / along.step), 0.0f, count);
        along.first += skipped * along.step;
        count = fmin(count - skipped, 2.0f * extent + 8);
    }
    along.visited = convert_int_sat(count);
    return along;
}

/* The two positions around a sample, and the second's weight; false if it is too far outside. */
static inline bool locate(bin_samples along, int sample, int extent, int2 *pair, float *weight)
{
    const float point = along.first + sample * along.step;
    if (!(point >= -1 && point <= extent))
        return false;
    const float inside = clamp(point, 0.0f, (float)(extent - 1));
    const int low = min((int)inside, extent - 1);
    *pair = (int2)(low, min(low + 1, extent - 1));
    *weight = inside - low;
    return true;
}

static inline lanes larger(lanes a, lanes b)
{
    return select(a, b, isgreater(b, a) | isnan(b));
}

/* The mean of a bin's samples or, with IS_MAX, the largest weighted element in any of them. */
static inline lanes aligned_bin(__global const element *x, int first, int step, int height,
                                int width, bin_samples down, bin_samples across)
{
    lanes sum = 0, largest = -INFINITY;
    int inside = 0;
    for (int i = 0; i < down.visited; i++) {
        int2 lines, places;
        float lower, right;
        if (!locate(down, i, height, &lines, &lower))
            continue;
        lines = first + lines * width * step;
        for (int k = 0; k < across.visited; k++) {
            if (!locate(across, k, width, &places, &right))
                continue;
            places *= step;
            const lanes a = (1 - right) * LOAD_LANES(x, lines.x + places.x);
            const lanes b = right * LOAD_LANES(x, lines.x + places.y);
            const lanes c = (1 - right) * LOAD_LANES(x, lines.y + places.x);
            const lanes d = right * LOAD_LANES(x, lines.y + places.y);
            sum += (1 - lower) * (a + b) + lower * (c + d);
            largest = larger(larger(largest, larger((1 - lower) * a, (1 - lower) * b)),
                             larger(lower * c, lower * d));
            inside++;
        }
    }
    if (!IS_MAX)
        return sum / down.count / across.count;
    return inside < down.count * across.count ? larger(largest, (lanes)0) : largest;
}

/* The first element of a bin of roi_pool along one axis, and the end of them. */
static inline int2 stretch_of(float begin, float end, int extent, int bins, int bin)
{
    const float length = round(end) - round(begin) + 1, step = divide(fmax(length, 1), bins);
    if (!(fabs(length) < 0x1p100f))
        return 0;
    const float2 ends = round(begin) + (float2)(floor(bin * step), ceil((bin + 1) * step));
    return convert_int2(clamp(ends, 0.0f, (float)extent));
}

static inline lanes pooled_bin(__global const element *x, int first, int step, int width, int2 down,
                               int2 across)
{
    lanes largest = down.x < down.y && across.x < across.y ? -INFINITY : 0;
    for (int row = down.x; row < down.y; row++)
        for (int column = across.x; column < across.y; column++)
            largest = larger(largest, LOAD_LANES(x, first + (row * width + column) * step));
    return largest;
}

__kernel void pool_regions(READS(x), READS(boxes), READS(images), WRITES(y), int count,
                           divisor vectors, int height, divisor rows, int width, divisor columns,
                           int batch, int images_are_long, int samples, float scale, int half_pixel)
{
    INPUT(element, x);
    INPUT(element, boxes);
    INPUT(int, images);
    OUTPUT(element, y);
    const int index = get_global_id(0), step = vectors.x;
    if (index >= count)
        return;
    int region = index;
    const int vector = take_digit(&region, vectors), column = take_digit(&region, columns);
    const int row = take_digit(&region, rows);
    const long image = images_are_long ? ((__global const long *)images)[region] : images[region];
    if (image < 0 || image >= batch) {
        STORE_LANES(y, index, (lanes)0);
        return;
    }
    const float4 box = LOAD_N(4, boxes + 4 * region) * scale;
    const int first = (int)image * height * width * step + vector;
    const lanes pooled =
        IS_ALIGNED
            ? aligned_bin(x, first, step, height, width,
                          samples_of(box.y, box.w, height, rows.x, row, samples, half_pixel),
                          samples_of(box.x, box.z, width, columns.x, column, samples, half_pixel))
            : pooled_bin(x, first, step, width, stretch_of(box.y, box.w, height, rows.x, row),
                         stretch_of(box.x, box.z, width, columns.x, column));
    STORE_LANES(y, index, pooled);
}
