/* Channels-last tensors as vectors of LANES neighbouring channels, and windows over their pixels.
 * Indices count vectors. */

#if LANES == 1
typedef float lanes;
#define LOAD_LANES(tensor, index) LOAD((tensor) + (index))
#define STORE_LANES(tensor, index, value) STORE((tensor) + (index), value)
#else
typedef JOIN(float, LANES) lanes;
#define LOAD_LANES(tensor, index) LOAD_ALIGNED(LANES, (tensor) + (index)*LANES)
#define STORE_LANES(tensor, index, value) STORE_ALIGNED(LANES, (tensor) + (index)*LANES, value)
#endif

/* For programs that have activation.cl. */
#if LANES == 1
#define ACTIVATE_LANES(x) ACTIVATE(x)
#elif LANES == 2
#define ACTIVATE_LANES(v) (float2)(ACTIVATE((v).x), ACTIVATE((v).y))
#else
#define ACTIVATE_LANES(x) ACTIVATE4(x)
#endif

typedef struct window_axis {
    divisor output;
    int input, kernel_extent, stride, dilation, pad_begin, pad_end, unused[2];
} window_axis;

#define WINDOW_AXES window_axis depth, window_axis height, window_axis width

/* The taps of one output along one axis. Tap k is at origin + k * dilation. */
typedef struct reach {
    int origin;
    int first, end; /* those that meet the input */
} reach;

static inline int taps_before(window_axis axis, int origin, int position)
{
    const int gap = max(position - origin, 0);
    const int taps = axis.dilation == 1 ? gap : (gap + axis.dilation - 1) / axis.dilation;
    return min(taps, axis.kernel_extent);
}

/* Takes the output's position on the axis off `*pixel`. */
static inline reach take_reach(int *pixel, window_axis axis)
{
    reach taps;
    taps.origin = take_digit(pixel, axis.output) * axis.stride - axis.pad_begin;
    taps.first = taps_before(axis, taps.origin, 0);
    taps.end = taps_before(axis, taps.origin, axis.input);
    return taps;
}

static inline int tap_position(window_axis axis, reach taps, int tap)
{
    return taps.origin + tap * axis.dilation;
}

/* The taps that a mean divides by. */
static inline int counted_taps(window_axis axis, reach taps, int counts_pad)
{
    return counts_pad ? taps_before(axis, taps.origin, axis.input + axis.pad_end)
                      : taps.end - taps.first;
}

/* ---- Every tap of a window, those in the padding too. A place is (x, y, z, image) ---- */

/* Where the first tap is, for a pixel of the result. */
static inline int4 origin_of(int pixel, WINDOW_AXES)
{
    int4 origin;
    origin.x = take_digit(&pixel, width.output) * width.stride - width.pad_begin;
    origin.y = take_digit(&pixel, height.output) * height.stride - height.pad_begin;
    origin.z = take_digit(&pixel, depth.output) * depth.stride - depth.pad_begin;
    origin.w = pixel;
    return origin;
}

/* -1 in the padding. */
static inline int pixel_at(int4 at, WINDOW_AXES)
{
    if ((uint)at.x >= (uint)width.input || (uint)at.y >= (uint)height.input ||
        (uint)at.z >= (uint)depth.input)
        return -1;
    return ((at.w * depth.input + at.z) * height.input + at.y) * width.input + at.x;
}

static inline int4 next_tap(int4 tap, WINDOW_AXES)
{
    tap.x += width.dilation;
    if (tap.x == width.kernel_extent * width.dilation)
        tap = (int4)(0, tap.y + height.dilation, tap.z, 0);
    if (tap.y == height.kernel_extent * height.dilation)
        tap = (int4)(0, 0, tap.z + depth.dilation, 0);
    return tap;
}
