/* What the kernels of a convolution share: the window, and the end of a sum. See conv.h. */

#define UNROLLED _Pragma("unroll") for

/* In these vectors x is along the width, y the height and z the depth. */
#define WINDOW                                                                                     \
    int4 extent, int4 taps, int4 stride, int4 dilation, int4 pad, divisor output_width,            \
        divisor output_height, divisor output_depth
#define CORNER_OF(row) corner_of(row, stride, pad, output_width, output_height, output_depth)

/* Where the first tap of an output pixel falls, with the image in w. */
static inline int4 corner_of(int row, int4 stride, int4 pad, divisor width, divisor height,
                             divisor depth)
{
    const int x = take_digit(&row, width), y = take_digit(&row, height);
    const int z = take_digit(&row, depth);
    return (int4)(x * stride.x - pad.x, y * stride.y - pad.y, z * stride.z - pad.z, row);
}

/* It wraps around for a place in the padding, and comes right when a tap's distance is added. */
static inline uint pixel_at(int4 place, int4 extent)
{
    const uint4 at = as_uint4(place);
    return ((at.w * extent.z + at.z) * extent.y + at.y) * extent.x + at.x;
}

static inline bool is_within(int at, int extent)
{
    return (uint)at < (uint)extent;
}

/* Stores the sums of the four filters from `filter` on, of which `count` exist, at y + at. */
static inline void finish(float4 sums, int count, bool is_aligned, __global const element *bias,
                          int filter, __global const element *residual, __global element *y, int at,
                          ACTIVATION)
{
    if (is_aligned) {
        if (bias)
            sums += LOAD_ALIGNED(4, bias + filter);
        if (residual)
            sums += LOAD_ALIGNED(4, residual + at);
        STORE_ALIGNED(4, y + at, ACTIVATE4(sums));
        return;
    }
    for (int i = 0; i < min(count, 4); i++, sums = sums.yzwx) {
        float sum = sums.x;
        if (bias)
            sum += LOAD(bias + filter + i);
        if (residual)
            sum += LOAD(residual + at + i);
        STORE(y + at + i, ACTIVATE(sum));
    }
}
#define FINISH(sums, count, is_aligned, filter, at)                                                \
    finish(sums, count, is_aligned, bias, filter, residual, y, at, activation_kind,                \
           activation_alpha, activation_beta)
