/* grid_sample of a channels-first tensor, over AXES axes with TAPS taps on each: 1 for the nearest,
 * 2 for linear and 4 for cubic. Neighbouring work-items take neighbouring points. */

enum { CHANNELS_PER_ITEM = 4 };
enum { ZEROS, BORDER, REFLECTION };

/* The element that stands at a position, or -1 for a zero. */
static inline int padded(long position, int extent, int padding, int align_corners)
{
    if (position >= 0 && position < extent)
        return (int)position;
    if (padding == ZEROS || extent == 0)
        return -1;
    if (padding == BORDER || extent == 1)
        return position < 0 ? 0 : extent - 1;
    const int period = 2 * (extent - align_corners), rest = (int)(position % period);
    const int phase = rest < 0 ? rest + period : rest;
    return phase < extent ? phase : period - phase - !align_corners;
}

/* For a cubic, Keys's kernel with a = -0.75. */
static inline real weight_at(real distance)
{
    const real d = fabs(distance);
    if (TAPS < 4)
        return TAPS == 1 ? 1 : 1 - d;
    return d <= 1 ? (1.25f * d - 2.25f) * d * d + 1 : -0.75f * (d - 1) * (d - 2) * (d - 2);
}

/* The point is kept as a whole number and a fraction, so that it loses no digits to a long axis. */
__attribute__((always_inline)) static inline void find_taps(real coordinate, int extent,
                                                            int padding, int align_corners,
                                                            int *positions, real *weights)
{
    const real from_edge = clamp(coordinate + 1, (real)-0x1p40f, (real)0x1p40f);
    const real scale = (real)(extent - align_corners) / 2, shift = align_corners ? 0 : -0.5f;
    const real point = clamp(fma(from_edge, scale, shift), (real)-0x1p52f, (real)0x1p52f);
    const real whole = TAPS == 1 ? rint(point) : floor(point);
    const real rest =
        TAPS == 1 || fabs(point) == 0x1p52f ? 0 : fma(from_edge, scale, -whole) + shift;
    const long first = (long)whole + (long)floor(rest) - (TAPS - 1) / 2;
    UNROLLED (int tap = 0; tap < TAPS; tap++) {
        positions[tap] =
            isnan(coordinate) ? -1 : padded(first + tap, extent, padding, align_corners);
        weights[tap] = weight_at(rest - floor(rest) - (tap - (TAPS - 1) / 2));
    }
}

/* `sizes` are the spatial extents, last first, and then the channels. */
__kernel void grid_sample(READS(x), READS(grid), WRITES(y), int count, divisor points,
                          divisor bundles, int4 sizes, int padding, int align_corners)
{
    INPUT(element, x);
    INPUT(element, grid);
    OUTPUT(element, y);
    int image = get_global_id(0);
    if (image >= count)
        return;
    const int point = take_digit(&image, points);
    const int channel = take_digit(&image, bundles) * CHANNELS_PER_ITEM;
    const int plane = image * sizes.w + channel, pixels = sizes.x * sizes.y * sizes.z;
    const int extents[] = {sizes.x, sizes.y, sizes.z};

    int positions[3][TAPS] = {{0}};
    real weights[3][TAPS] = {{1}, {1}, {1}};
    UNROLLED (int axis = 0; axis < AXES; axis++) {
        find_taps(LOAD(grid + (image * (int)points.x + point) * AXES + axis), extents[axis],
                  padding, align_corners, positions[axis], weights[axis]);
    }

    real sums[CHANNELS_PER_ITEM] = {0};
    for (int d = 0; d < (AXES > 2 ? TAPS : 1); d++) {
        UNROLLED (int tap = 0; tap < (AXES > 1 ? TAPS * TAPS : TAPS); tap++) {
            const int w = tap % TAPS, h = tap / TAPS;
            if ((positions[0][w] | positions[1][h] | positions[2][d]) < 0)
                continue;
            const int at =
                (positions[2][d] * sizes.y + positions[1][h]) * sizes.x + positions[0][w];
            const real weight = weights[0][w] * weights[1][h] * weights[2][d];
            UNROLLED (int i = 0; i < CHANNELS_PER_ITEM; i++) {
                sums[i] += weight * LOAD(x + (plane + min(i, sizes.w - 1 - channel)) * pixels + at);
            }
        }
    }
    UNROLLED (int i = 0; i < CHANNELS_PER_ITEM; i++) {
        if (channel + i < sizes.w)
            STORE(y + (plane + i) * (int)points.x + point, sums[i]);
    }
}
