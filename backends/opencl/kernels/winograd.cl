/* The transforms of Winograd's F(TILE, 3). An item takes one channel of one tile, POINTS squared
 * values, and what is between the transforms is f32, as [point][tile][channel]. Each transform
 * works on a line in place, first down the columns and then along the rows. */

#define POINTS (TILE + 2)
#define V(i) line[(i)*step]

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

/* Into the packed weights of a product that has a group for each point. */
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

__kernel void winograd_input(READS(x), WRITES(points), int count, int channels, int width,
                             int height, divisor pitch, divisor tiles_across, divisor tiles_down,
                             int pad_left, int pad_top)
{
    INPUT(element, x);
    OUTPUT(float, points);
    const int id = get_global_id(0);
    if (id >= count)
        return;
    int image = id;
    const int channel = take_digit(&image, pitch);
    const int left = take_digit(&image, tiles_across) * TILE - pad_left;
    const int top = take_digit(&image, tiles_down) * TILE - pad_top;
    const uint corner = (((uint)image * height + top) * width + left) * channels + channel;

    float values[POINTS * POINTS];
    UNROLLED (int i = 0; i < POINTS; i++)
        UNROLLED (int j = 0; j < POINTS; j++) {
            const bool meets =
                is_within(top + i, height) & is_within(left + j, width) & (channel < channels);
            values[i * POINTS + j] = load_if(meets, x, corner + ((uint)i * width + j) * channels);
        }
    UNROLLED (int j = 0; j < POINTS; j++)
        transform_input(values + j, POINTS);
    UNROLLED (int i = 0; i < POINTS; i++)
        transform_input(values + i * POINTS, 1);
    UNROLLED (int point = 0; point < POINTS * POINTS; point++)
        points[point * count + id] = values[point];
}

__kernel void winograd_output(READS(points), WRITES(y), int count, int filters, int width,
                              int height, divisor pitch, divisor tiles_across, divisor tiles_down,
                              READS(bias), READS(residual), ACTIVATION)
{
    INPUT(float, points);
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    const int id = get_global_id(0);
    if (id >= count)
        return;
    int image = id;
    const int filter = take_digit(&image, pitch);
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
    UNROLLED (int i = 0; i < TILE; i++) {
        transform_output(values + i * POINTS, 1);
        UNROLLED (int j = 0; j < TILE; j++)
            if (top + i < height && left + j < width)
                STORE(y + (corner + (i * width + j) * filters),
                      ACTIVATE(values[i * POINTS + j] + offset + addends[i][j]));
    }
}
