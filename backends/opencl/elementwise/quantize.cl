/* quantize, dequantize, requantize and dynamic_quantize, as the reference defines them. */

/* One end of a conversion: floats, or integers with the way in which their scales lie. */
typedef struct side {
    divisor inner, extent, block;
    int type, scale_type, zero_point_type;
    int blocks; /* along the axis; or 0 */
} side;

static inline int scale_index(side of, int i)
{
    const int within = take_digit(&i, of.inner), along = take_digit(&i, of.extent);
    if (!of.blocks)
        return along;
    return (i * of.blocks + quotient(along, of.block)) * (int)of.inner.x + within;
}

static inline float real_at(int type, __global const uchar *x, int i)
{
    return type == F32 ? AT(const float, x, i) : vload_half(i, (__global const half *)x);
}

static inline long zero_point_at(side of, __global const uchar *zero_points, int index)
{
    return zero_points ? load_integer(of.zero_point_type, zero_points, index) : 0;
}

static inline long quantised(float x, float scale, long zero_point, long lowest, long highest)
{
    const float steps = divide(x, scale);
    const long whole = isnan(steps) ? 0 : (long)rint(clamp(steps, -0x1p33f, 0x1p33f));
    return clamp(whole + zero_point, lowest, highest);
}

__kernel void convert(READS(x), READS(x_scales), READS(x_zero_points), side from, READS(y_scales),
                      READS(y_zero_points), side to, long lowest, long highest, WRITES(y),
                      int count)
{
    INPUT(uchar, x);
    INPUT(uchar, x_scales);
    INPUT(uchar, x_zero_points);
    INPUT(uchar, y_scales);
    INPUT(uchar, y_zero_points);
    OUTPUT(uchar, y);
    const int i = get_global_id(0);
    if (i >= count)
        return;
    float value;
    if (from.type <= F16) {
        value = real_at(from.type, x, i);
    } else {
        const int own = scale_index(from, i);
        const long steps = load_integer(from.type, x, i) - zero_point_at(from, x_zero_points, own);
        value = convert_float(steps) * real_at(from.scale_type, x_scales, own);
    }
    if (to.type == F32) {
        AT(float, y, i) = value;
    } else if (to.type == F16) {
        vstore_half_rte(value, i, (__global half *)y);
    } else {
        const int own = scale_index(to, i);
        store_integer(to.type, y, i,
                      quantised(value, real_at(to.scale_type, y_scales, own),
                                zero_point_at(to, y_zero_points, own), lowest, highest));
    }
}

/* Each of `items` finds the least and the greatest of 0 and its share of x. If there are several,
 * they write those, for another pass; the last pass has one, and writes the encoding. */
__kernel void find_range(READS(x), int count, int items, WRITES(found), WRITES(zero_point))
{
    INPUT(float, x);
    OUTPUT(float, found);
    OUTPUT(uchar, zero_point);
    const int item = get_global_id(0);
    if (item >= items)
        return;
    float least = 0, greatest = 0;
    for (int i = item; i < count; i += items) {
        least = x[i] < least ? x[i] : least;
        greatest = x[i] > greatest ? x[i] : greatest;
    }
    if (items > 1) {
        vstore2((float2)(least, greatest), item, found);
        return;
    }
    const float step = divide(greatest - least, 255), scale = as_int(step) > 0 ? step : 1;
    found[0] = scale;
    zero_point[0] = (uchar)quantised(-least, scale, 0, 0, 255);
}
