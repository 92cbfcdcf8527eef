/* col2im, with a work-item to each element of the image, which sums the taps that meet it. */

/* The window in which a tap meets a position, or -1. */
static inline int window_meeting(window_axis axis, int position, int tap)
{
    const int origin = position + axis.pad_begin - tap * axis.dilation;
    const int window = origin / axis.stride;
    return origin >= 0 && window * axis.stride == origin && window < (int)axis.output.x ? window
                                                                                        : -1;
}

/* x is [planes, taps, windows], and the axes' inputs are those of the image. */
__kernel void col2im(READS(x), WRITES(y), int has_windows, int count, WINDOW_AXES)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    const int column = index % width.input, row = index / width.input % height.input;
    const int slab = index / (width.input * height.input), plane = slab / depth.input;
    const int windows = depth.output.x * height.output.x * width.output.x;

    real sum = 0;
    for (int d = 0; d < depth.kernel_extent && has_windows; d++) {
        const int deep = window_meeting(depth, slab % depth.input, d);
        for (int h = 0; h < height.kernel_extent && deep >= 0; h++) {
            const int down = window_meeting(height, row, h);
            const int taps = ((plane * depth.kernel_extent + d) * height.kernel_extent + h) *
                             width.kernel_extent;
            const int first = (deep * (int)height.output.x + down) * (int)width.output.x;
            for (int w = 0; w < width.kernel_extent && down >= 0; w++) {
                const int across = window_meeting(width, column, w);
                sum += across >= 0 ? LOAD(x + (taps + w) * windows + first + across) : 0;
            }
        }
    }
    STORE(y + index, sum);
}
