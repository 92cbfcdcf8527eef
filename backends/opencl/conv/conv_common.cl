/* What the kernels of a convolution share: quads of elements, the window, and the end of a sum. See
 * conv.h. */

/* Four elements as they are in memory. f16 values move as one vector and are converted in
 * registers, since NVIDIA's vloada_half4 and vstorea_half4 move them one at a time. */
#if ELEMENT_BYTES == 2
#define fetched uint2

static inline float from_half(ushort stored)
{
    return vload_half(0, (const half *)&stored);
}

static inline ushort to_half(float value)
{
    ushort stored;
    vstore_half(value, 0, (half *)&stored);
    return stored;
}

static inline float4 widen(fetched quad)
{
    const ushort4 halves = as_ushort4(quad);
    return (float4)(from_half(halves.x), from_half(halves.y), from_half(halves.z),
                    from_half(halves.w));
}

static inline fetched narrow(float4 quad)
{
    return as_uint2((ushort4)(to_half(quad.x), to_half(quad.y), to_half(quad.z), to_half(quad.w)));
}
#else
#define fetched uint4
#define widen as_float4
#define narrow as_uint4
#endif

static inline float4 load_quad(__global const element *at)
{
    return widen(*(__global const fetched *)at);
}

static inline void store_quad(__global element *at, float4 quad)
{
    *(__global fetched *)at = narrow(quad);
}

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
            sums += load_quad(bias + filter);
        if (residual)
            sums += load_quad(residual + at);
        store_quad(y + at, ACTIVATE4(sums));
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
