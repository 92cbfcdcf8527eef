/* The transforms of Winograd's F(TILE, 3). A work-item takes one channel of one tile, POINTS
 * squared values, and what is between the transforms is f32, as [point][tile][channel]. Each
 * transform works on a line in place, first down the columns and then along the rows.
 *
 * The transforms give each output the rounding error of its tile's largest input, and its NaN or
 * infinity. So a work-item whose input dwarfs a whole window writes a NaN, which the GEMM takes to
 * every filter, and a work-item whose outputs are not all finite convolves its tile directly.
 * Windows of zeros, which are common, are only noted: `blanks` has a word for each tile, and in it
 * a bit for each output. */

#define POINTS (TILE + 2)
#define V(i) line[(i)*step]

/* The most that an input may be, over the largest in a window of its tile. */
#define MOST_CONTRAST 128
/* Every window holds one of this many pixels squared, from TILE / 2 on. */
#define CENTRES (TILE / 2)

#if TILE == 4
/* Beside 0 and infinity the points are ±A and ±B, which lose fewer bits than ±1 and ±2. */
#define A 0.625f
#define B 1.5f
#define A2 (A * A)
#define B2 (B * B)

static inline void transform_weights(float *line, int step)
{
    const float g0 = V(0), g1 = V(1), g2 = V(2);
    V(0) = g0 * (1 / (A2 * B2));
    V(1) = (g0 + A * g1 + A2 * g2) * (0.5f / (A2 * (A2 - B2)));
    V(2) = (g0 - A * g1 + A2 * g2) * (0.5f / (A2 * (A2 - B2)));
    V(3) = (g0 + B * g1 + B2 * g2) * (0.5f / (B2 * (B2 - A2)));
    V(4) = (g0 - B * g1 + B2 * g2) * (0.5f / (B2 * (B2 - A2)));
    V(5) = g2;
}

static inline void transform_input(float *line, int step)
{
    const float even_a = V(4) - B2 * V(2), odd_a = V(3) - B2 * V(1);
    const float even_b = V(4) - A2 * V(2), odd_b = V(3) - A2 * V(1);
    V(0) = A2 * B2 * V(0) + (V(4) - (A2 + B2) * V(2));
    V(5) = A2 * B2 * V(1) + (V(5) - (A2 + B2) * V(3));
    V(1) = even_a + A * odd_a;
    V(2) = even_a - A * odd_a;
    V(3) = even_b + B * odd_b;
    V(4) = even_b - B * odd_b;
}

static inline void transform_output(float *line, int step)
{
    const float even_a = V(1) + V(2), odd_a = V(1) - V(2);
    const float even_b = V(3) + V(4), odd_b = V(3) - V(4);
    V(0) += even_a + even_b;
    V(1) = A * odd_a + B * odd_b;
    V(2) = A2 * even_a + B2 * even_b;
    V(3) = A * A2 * odd_a + (B * B2 * odd_b + V(5));
}
#else
static inline void transform_weights(float *line, int step)
{
    const float ends = V(0) + V(2), middle = V(1);
    V(3) = V(2);
    V(1) = 0.5f * (ends + middle);
    V(2) = 0.5f * (ends - middle);
}

static inline void transform_input(float *line, int step)
{
    const float d1 = V(1), d2 = V(2);
    V(0) -= d2;
    V(1) = d2 + d1;
    V(2) = d2 - d1;
    V(3) -= d1;
}

static inline void transform_output(float *line, int step)
{
    V(0) += V(1) + V(2);
    V(1) += V(3) - V(2);
}
#endif

/* A half is widened outside the condition, so that one load does not wait for the one before. */
static inline float load_if(bool wanted, __global const element *from, uint at)
{
    const bits stored = wanted ? ((__global const bits *)from)[at] : 0;
#if ELEMENT_BYTES == 2
    return from_half(stored);
#else
    return as_float(stored);
#endif
}

/* Into the packed weights of a GEMM that has a group for each point. */
__kernel void winograd_weights(READS(weights), WRITES(packed), int count, int channels, int filters,
                               int4 strides, divisor group_pitch)
{
    INPUT(element, weights);
    OUTPUT(float, packed);
    int channel = get_global_id(0);
    if (channel >= count)
        return;
    const int pitch = group_pitch.x, filter = take_digit(&channel, group_pitch);
    const bool exists = channel < channels && filter < filters;
    float values[POINTS * POINTS];
    UNROLLED (int tap = 0; tap < 9; tap++)
        values[tap / 3 * POINTS + tap % 3] =
            exists ? LOAD(weights + (filter * strides.x + channel * strides.y + tap * strides.z))
                   : 0;
    UNROLLED (int j = 0; j < 3; j++)
        transform_weights(values + j, POINTS);
    UNROLLED (int i = 0; i < POINTS; i++)
        transform_weights(values + i * POINTS, 1);
    UNROLLED (int point = 0; point < POINTS * POINTS; point++)
        packed[(channel * POINTS * POINTS + point) * pitch + filter] = values[point];
}

/* How the work-items of a transform count through channels or filters, and tiles. */
#define TILES int count, divisor pitch, divisor tiles_across, divisor tiles_down

/* A tile's place in the input. */
typedef struct patch {
    int image, top, left;
    int height, width, channels;
} patch;

/* The index of a pixel, counted from the tile's corner. It wraps around in the padding. */
static inline uint index_of(patch at, int row, int column)
{
    return (((uint)at.image * at.height + at.top + row) * at.width + at.left + column) *
           at.channels;
}

static inline bool is_inside(patch at, int row, int column)
{
    return is_within(at.top + row, at.height) & is_within(at.left + column, at.width);
}

/* The largest of a pixel's eight channels from `first` on. Past the end, the last ones repeat. */
static inline float largest_of_eight(__global const element *pixel, int first, int channels)
{
    float4 low, high;
    first = min(first, channels - 8);
    if (channels % 4 == 0) {
        low = load_quad(pixel + first);
        high = load_quad(pixel + first + 4);
    } else {
        low = LOAD_N(4, pixel + first);
        high = LOAD_N(4, pixel + first + 4);
    }
    low = fmax(fabs(low), fabs(high));
    return fmax(fmax(low.x, low.y), fmax(low.z, low.w));
}

/* The quick test, which ordinary data passes within a few channels: whether each centre has more
 * than `enough`. In place of a centre in the padding, its windows hold the nearest pixel. */
static inline bool centres_exceed(__global const element *x, patch at, float enough)
{
    float largest[CENTRES * CENTRES] = {0};
    for (int first = 0; first < at.channels; first += 8) {
        bool all_exceed = true;
        UNROLLED (int i = 0; i < CENTRES * CENTRES; i++) {
            const int row = clamp(TILE / 2 + i / CENTRES, -at.top, at.height - 1 - at.top);
            const int column = clamp(TILE / 2 + i % CENTRES, -at.left, at.width - 1 - at.left);
            largest[i] = fmax(largest[i],
                              largest_of_eight(x + index_of(at, row, column), first, at.channels));
            all_exceed &= largest[i] > enough;
        }
        if (all_exceed)
            return true;
    }
    return false;
}

/* Sets of outputs, a bit for each. */
typedef struct windows {
    uint blank;   /* they hold only zeros, or NaN */
    uint dwarfed; /* they hold more, but not `enough` */
} windows;

/* The exact test. */
static inline windows judge_windows(__global const element *x, patch at, float enough)
{
    const uint all = (1U << TILE * TILE) - 1;
    uint filled = 0, large = 0;
    for (int pixel = 0; pixel < POINTS * POINTS; pixel++) {
        const int row = pixel / POINTS, column = pixel % POINTS;
        float largest = 0;
        for (int first = 0; first < at.channels && largest <= enough && is_inside(at, row, column);
             first += 8)
            largest =
                fmax(largest, largest_of_eight(x + index_of(at, row, column), first, at.channels));
        const uint across = (7U << column >> 2) & ((1U << TILE) - 1);
        uint holders = 0;
        for (int i = max(row - 2, 0); i <= min(row, TILE - 1); i++)
            holders |= across << i * TILE;
        filled |= largest > 0 ? holders : 0;
        large |= largest > enough ? holders : 0;
    }
    return (windows){all & ~filled, filled & ~large};
}

__kernel void winograd_input(READS(x), WRITES(points), WRITES(blanks), TILES, int channels,
                             int2 extent, int2 pad, int has_empty_windows)
{
    INPUT(element, x);
    OUTPUT(float, points);
    OUTPUT(uint, blanks);
    const int id = get_global_id(0);
    if (id >= count)
        return;
    int image = id;
    const int channel = take_digit(&image, pitch), tile = image;
    const int left = take_digit(&image, tiles_across) * TILE - pad.x;
    const int top = take_digit(&image, tiles_down) * TILE - pad.y;
    const patch at = {image, top, left, extent.y, extent.x, channels};

    float values[POINTS * POINTS], peak = 0;
    UNROLLED (int i = 0; i < POINTS; i++)
        UNROLLED (int j = 0; j < POINTS; j++) {
            const bool meets = is_inside(at, i, j) & (channel < channels);
            values[i * POINTS + j] = load_if(meets, x, index_of(at, i, j) + channel);
            peak = fmax(peak, fabs(values[i * POINTS + j]));
        }
    UNROLLED (int j = 0; j < POINTS; j++)
        transform_input(values + j, POINTS);
    UNROLLED (int i = 0; i < POINTS; i++)
        transform_input(values + i * POINTS, 1);
    UNROLLED (int point = 0; point < POINTS * POINTS; point++)
        points[point * count + id] = values[point];

    const float enough = peak * (1.0f / MOST_CONTRAST);
    windows found = {0, 0};
    if ((peak > 0 || channel == 0) && isfinite(peak) &&
        (has_empty_windows || !centres_exceed(x, at, enough)))
        found = judge_windows(x, at, enough);
    if (found.dwarfed)
        points[id] = NAN;
    if (channel == 0)
        blanks[tile] = found.blank;
}

/* One filter's outputs, to where the transform leaves them. */
static inline void convolve_directly(float *values, __global const element *x, patch at,
                                     __global const element *filter, int4 strides)
{
    UNROLLED (int i = 0; i < TILE * TILE; i++)
        values[i / TILE * POINTS + i % TILE] = 0;
    for (int channel = 0; channel < at.channels; channel++) {
        float taps[9];
        UNROLLED (int tap = 0; tap < 9; tap++)
            taps[tap] = LOAD(filter + (channel * strides.y + tap * strides.z));
        UNROLLED (int pixel = 0; pixel < POINTS * POINTS; pixel++) {
            const int row = pixel / POINTS, column = pixel % POINTS;
            const float input =
                load_if(is_inside(at, row, column), x, index_of(at, row, column) + channel);
            UNROLLED (int tap = 0; tap < 9; tap++)
                if (is_within(row - tap / 3, TILE) && is_within(column - tap % 3, TILE))
                    values[pixel - tap / 3 * POINTS - tap % 3] += input * taps[tap];
        }
    }
}

__kernel void winograd_output(READS(points), WRITES(y), READS(blanks), TILES, int channels,
                              int2 extent, int2 pad, int filters, int width, int height,
                              READS(bias), READS(residual), ACTIVATION, READS(x), READS(weights),
                              int4 strides)
{
    INPUT(float, points);
    INPUT(uint, blanks);
    INPUT(element, x);
    INPUT(element, weights);
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    const int id = get_global_id(0);
    if (id >= count)
        return;
    int image = id;
    const int filter = take_digit(&image, pitch);
    const uint blank = blanks[image];
    const int left = take_digit(&image, tiles_across) * TILE;
    const int top = take_digit(&image, tiles_down) * TILE;
    if (filter >= filters)
        return;
    const int corner = ((image * height + top) * width + left) * filters + filter;

    float values[POINTS * POINTS], addends[TILE][TILE];
    UNROLLED (int point = 0; point < POINTS * POINTS; point++)
        values[point] = points[point * count + id];
    const float offset = bias ? LOAD(bias + filter) : 0;
    UNROLLED (int i = 0; i < TILE; i++)
        UNROLLED (int j = 0; j < TILE; j++) {
            const bool has_residual = residual && top + i < height && left + j < width;
            addends[i][j] =
                load_if(has_residual, residual, corner + ((uint)i * width + j) * filters);
        }
    UNROLLED (int j = 0; j < POINTS; j++)
        transform_output(values + j, POINTS);
    float total = 0;
    UNROLLED (int i = 0; i < TILE; i++) {
        transform_output(values + i * POINTS, 1);
        UNROLLED (int j = 0; j < TILE; j++)
            total += values[i * POINTS + j];
    }
    if (!isfinite(total)) {
        const patch at = {image, top - pad.y, left - pad.x, extent.y, extent.x, channels};
        convolve_directly(values, x, at, weights + filter * strides.x, strides);
    } else if (blank) {
        UNROLLED (int i = 0; i < TILE * TILE; i++)
            if (blank >> i & 1)
                values[i / TILE * POINTS + i % TILE] = 0;
    }
    UNROLLED (int i = 0; i < TILE; i++) {
        UNROLLED (int j = 0; j < TILE; j++)
            if (top + i < height && left + j < width)
                STORE(y + (corner + (i * width + j) * filters),
                      ACTIVATE(values[i * POINTS + j] + offset + addends[i][j]));
    }
}
