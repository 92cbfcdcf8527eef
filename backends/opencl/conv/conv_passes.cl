/* The passes around a convolution's GEMM: weight packing, and the reduction after a split-K. */

/* Lays weights out as conv.h says. `strides` are those of a filter, a channel and a tap. */
__kernel void conv_pack(READS(weights), WRITES(packed), int count, int depth, int filters,
                        int4 strides, divisor group_pitch, divisor groups, divisor channels)
{
    INPUT(bits, weights);
    OUTPUT(bits, packed);
    int rest = get_global_id(0);
    if (rest >= count)
        return;
    const int filter = take_digit(&rest, group_pitch), group = take_digit(&rest, groups);
    bits weight = 0;
    if (filter < filters && rest < depth) {
        const int channel = take_digit(&rest, channels);
        weight = weights[(group * filters + filter) * strides.x + channel * strides.y +
                         rest * strides.z];
    }
    packed[get_global_id(0)] = weight;
}

/* Adds up partial sums, [part][row][group][quad], always in the same order. */
__kernel void conv_reduce(READS(partial), READS(bias), READS(residual), WRITES(y), int count,
                          int parts, int filters, int2 y_strides, divisor quads, divisor groups,
                          ACTIVATION)
{
    INPUT(float4, partial);
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    int row = get_global_id(0);
    if (row >= count)
        return;
    float4 sums = 0;
#pragma unroll 4
    for (int part = 0; part < parts; part++)
        sums += partial[part * count + row];
    const int filter = 4 * take_digit(&row, quads), group = take_digit(&row, groups);
    FINISH(sums, filters - filter, filters % 4 == 0, group * filters + filter,
           row * y_strides.x + group * y_strides.y + filter);
}
