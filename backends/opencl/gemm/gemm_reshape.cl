/* Reshapes either side of a GEMM, so that a multiplying work-item reads memory in order.
 *
 * A side is lines (rows of the LHS, columns of the RHS) by depth. It is cut into blocks, filled up
 * with zeros. A few neighbouring blocks of lines make a strip, which is one row of the result:
 * first its blocks at depth 0, then those at depth k0, and so on. A block is vectors that lie along
 * the depth or across the lines. With two blocks A and B to a strip, of two vectors each:
 *
 *     A0 A1 B0 B1, at the next depth A0 A1 B0 B1, ...     or interleaved:  A0 B0 A1 B1, ...
 */

#define bits4 JOIN(bits, 4)

/* A work-item writes a vector: x counts them end to end, y side by side, and z counts matrices. The
 * int2s of the source are in that order too. */
__kernel void gemm_reshape(READS(x), WRITES(y), int2 extents, int2 strides, int2 items,
                           int matrices, int along_depth, int width, divisor vectors_in_block,
                           divisor blocks_in_strip, int strips, int strip_step, int depth_step,
                           int block_step, int vector_step)
{
    const int along = get_global_id(0), z = get_global_id(2);
    int across = get_global_id(1);
    if (along >= items.x || across >= items.y || z >= matrices)
        return;
    INPUT(bits, x);
    OUTPUT(bits, y);
    const int count = across < extents.y ? extents.x - along * width : 0;
    if (count > 0)
        x += z * extents.x * extents.y + along * width * strides.x + across * strides.y;

    const int vector = take_digit(&across, vectors_in_block);
    int strip = along_depth ? across : along;
    const int block = take_digit(&strip, blocks_in_strip);
    y += (z * strips + strip) * strip_step + (along_depth ? along : across) * depth_step +
         block * block_step + vector * vector_step;

    if (strides.x == 1 && count >= width && width % 4 == 0) {
        for (int i = 0; i < width; i += 4)
            *(__global bits4 *)(y + i) = vload4(0, x + i);
    } else {
        for (int i = 0; i < width; i++)
            y[i] = i < count ? x[i * strides.x] : 0;
    }
}
