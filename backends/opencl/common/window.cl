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
