/* Convolution without local memory. A work-item holds M0 pixels by a strip of N0 filters, and with
 * four channels of input and weights needs M0 N0 + 4 M0 + 4 N0 registers. Work-items that are
 * neighbours take `panel` strips of the same pixels, and then those strips of the next pixels. */

#define QUADS (N0 / 4)

__kernel void conv_direct(READS(x), READS(weights), READS(bias), READS(residual), WRITES(y), WINDOW,
                          int rows, int channels, int filters, int2 x_strides, int2 y_strides,
                          int weight_pitch, ACTIVATION, divisor panel, divisor blocks,
                          divisor strips_in_group)
{
    INPUT(element, x);
    INPUT(element, weights);
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    int id = get_global_id(0);
    const int lane = take_digit(&id, panel), first_row = take_digit(&id, blocks) * M0;
    const int strip = id * (int)panel.x + lane;
    if (strip >= weight_pitch / N0)
        return;
    int group = strip;
    const int first_filter = take_digit(&group, strips_in_group) * N0;
    x += group * x_strides.y;

    int4 corners[M0];
    float4 sums[M0][QUADS];
    UNROLLED (int i = 0; i < M0; i++) {
        corners[i] = CORNER_OF(min(first_row + i, rows - 1));
        corners[i].w = as_int(pixel_at(corners[i], extent));
        UNROLLED (int j = 0; j < QUADS; j++)
            sums[i][j] = 0;
    }

    int weight_at = strip * N0;
    int4 tap = 0;
    while (tap.z < taps.z) {
        const int4 shift = tap * dilation;
        const uint distance = pixel_at(shift, extent);
        int at[M0]; /* or -1, in the padding */
        UNROLLED (int i = 0; i < M0; i++) {
            const bool meets = is_within(corners[i].x + shift.x, extent.x) &
                               is_within(corners[i].y + shift.y, extent.y) &
                               is_within(corners[i].z + shift.z, extent.z);
            at[i] = meets ? (int)(as_uint(corners[i].w) + distance) * x_strides.x : -1;
        }

        int c = 0;
        for (; c < channels && channels % 4 == 0; c += 4, weight_at += 4 * weight_pitch) {
            float4 inputs[M0];
            UNROLLED (int i = 0; i < M0; i++)
                inputs[i] = at[i] < 0 ? (float4)0 : load_quad(x + at[i] + c);
            UNROLLED (int j = 0; j < QUADS; j++) {
                __global const element *from = weights + weight_at + 4 * j;
                const float4 w0 = load_quad(from), w1 = load_quad(from + weight_pitch);
                const float4 w2 = load_quad(from + 2 * weight_pitch);
                const float4 w3 = load_quad(from + 3 * weight_pitch);
                UNROLLED (int i = 0; i < M0; i++) {
                    sums[i][j] += inputs[i].x * w0;
                    sums[i][j] += inputs[i].y * w1;
                    sums[i][j] += inputs[i].z * w2;
                    sums[i][j] += inputs[i].w * w3;
                }
            }
        }
        for (; c < channels; c++, weight_at += weight_pitch) {
            UNROLLED (int i = 0; i < M0; i++) {
                const float input = at[i] < 0 ? 0 : LOAD(x + at[i] + c);
                UNROLLED (int j = 0; j < QUADS; j++)
                    sums[i][j] += input * load_quad(weights + weight_at + 4 * j);
            }
        }

        if (++tap.x == taps.x)
            tap.xy = (int2)(0, tap.y + 1);
        if (tap.y == taps.y)
            tap.yz = (int2)(0, tap.z + 1);
    }

    UNROLLED (int i = 0; i < M0; i++) {
        UNROLLED (int j = 0; j < QUADS; j++) {
            const int filter = first_filter + 4 * j;
            if (first_row + i < rows && filter < filters)
                FINISH(sums[i][j], filters - filter, filters % 4 == 0, group * filters + filter,
                       (first_row + i) * y_strides.x + group * y_strides.y + filter);
        }
    }
}
