/* Steps through every tap of a window, those in the padding too. A place is (x, y, z, image). */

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
