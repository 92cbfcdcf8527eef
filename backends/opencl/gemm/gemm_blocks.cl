/* The GEMMs that work from registers: a work-item keeps M0 x N0 sums, and each step adds the
 * product of a block of each side, K0 deep.
 *
 * Both sides are seen alike, as lines that run along the depth: the rows of the LHS and the columns
 * of the RHS. In memory a block is a few vectors, which lie either along the depth or across the
 * lines. In registers it is always block[line][depth]. */

/* Puts elements `first` to `first + 3` of one of a block's vectors in their places. */
INLINE void place(float block[][K0], int lines, bool along_depth, int vector, int first, float4 x)
{
    const float parts[4] = {x.x, x.y, x.z, x.w};
    UNROLLED (int i = 0; i < 4; i++) {
        if (along_depth && first + i < K0)
            block[vector][first + i] = parts[i];
        else if (!along_depth && first + i < lines)
            block[first + i][vector] = parts[i];
    }
}

/* From a matrix as it was given. Past its depth come zeros, and past its lines anything. */
INLINE void load_plain(float block[][K0], int lines, bool along_depth,
                       __global const element *matrix, int line, int line_count, int depth, int k)
{
    const int vectors = along_depth ? lines : K0, width = along_depth ? K0 : lines;
    UNROLLED (int v = 0; v < vectors; v++) {
        const int at = along_depth ? min(line + v, line_count - 1) * k + depth
                                   : min(depth + v, k - 1) * line_count + line;
        const int left = along_depth ? k - depth : depth + v < k ? line_count - line : 0;
        UNROLLED (int i = 0; i < width; i += 4)
            place(block, lines, along_depth, v, i,
                  load_up_to(matrix + at + i, min(left, width) - i, ALIGNED && width % 4 == 0));
    }
}

/* The steps through a reshaped side, in elements; gemm_reshape.cl has the picture. */
typedef struct reshaped {
    int blocks_in_strip, strips, strip_step, depth_step, block_step, vector_step;
} reshaped;

INLINE void load_reshaped(float block[][K0], int lines, bool along_depth,
                          __global const element *at, int vector_step)
{
    const int vectors = along_depth ? lines : K0, width = along_depth ? K0 : lines;
    UNROLLED (int v = 0; v < vectors; v++) {
        UNROLLED (int i = 0; i < width; i += 4)
            place(block, lines, along_depth, v, i,
                  load_up_to(at + v * vector_step + i, width - i, width % 4 == 0));
    }
}

#if RHS_IMAGE
__constant sampler_t exactly = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

/* A strip is a row of the image, and a pixel is four elements. */
INLINE void load_image(float block[][K0], __read_only image2d_t image, int strip, int at,
                       int vector_step)
{
    UNROLLED (int v = 0; v < (RHS_ALONG_DEPTH ? N0 : K0); v++) {
        UNROLLED (int i = 0; i < (RHS_ALONG_DEPTH ? K0 : N0); i += 4)
            place(block, N0, RHS_ALONG_DEPTH, v, i,
                  read_imagef(image, exactly, (int2)((at + v * vector_step + i) >> 2, strip)));
    }
}
#define RHS_PARAMETER __read_only image2d_t rhs
#else
#define RHS_PARAMETER READS(rhs)
#endif

INLINE void multiply(float sums[M0][N0], float a[M0][K0], float b[N0][K0])
{
    UNROLLED (int d = 0; d < K0; d++) {
        UNROLLED (int i = 0; i < M0; i++) {
            UNROLLED (int j = 0; j < N0; j++)
                sums[i][j] += a[i][d] * b[j][d];
        }
    }
}

#ifndef V0

/* Where a block of lines starts: its strip, and its place within that. */
INLINE int2 start_of(reshaped side, int matrix, int block)
{
    return (int2)(matrix * side.strips + block / side.blocks_in_strip,
                  block % side.blocks_in_strip * side.block_step);
}

/* Native, reshaped and reshaped-only-RHS, according to which sides are reshaped. Work-items are
 * independent: x counts blocks of columns, y blocks of rows, and z GEMMs. */
__kernel void gemm_blocks(GEMM_PARAMETERS, READS(lhs), RHS_PARAMETER, reshaped left, reshaped right)
{
    const int column = get_global_id(0) * N0, row = get_global_id(1) * M0, z = get_global_id(2);
    if (column >= n || row >= m)
        return;
    const int2 pair = PAIR_OF(z);
    int2 a_at = start_of(left, pair.x, get_global_id(1));
    int2 b_at = start_of(right, pair.y, get_global_id(0));
    INPUT(element, lhs);
    lhs += LHS_RESHAPED ? a_at.x * left.strip_step : pair.x * m * k;
#if !RHS_IMAGE
    INPUT(element, rhs);
    rhs += RHS_RESHAPED ? b_at.x * right.strip_step : pair.y * k * n;
#endif

    float sums[M0][N0] = {{0}}, a[M0][K0], b[N0][K0];
    for (int depth = 0; depth < k; depth += K0) {
#if LHS_RESHAPED
        load_reshaped(a, M0, LHS_ALONG_DEPTH, lhs + a_at.y, left.vector_step);
#else
        load_plain(a, M0, true, lhs, row, m, depth, k);
#endif
#if RHS_IMAGE
        load_image(b, rhs, b_at.x, b_at.y, right.vector_step);
#elif RHS_RESHAPED
        load_reshaped(b, N0, RHS_ALONG_DEPTH, rhs + b_at.y, right.vector_step);
#else
        load_plain(b, N0, RHS_ALONG_DEPTH, rhs, column, n, depth, k);
#endif
        multiply(sums, a, b);
        a_at.y += left.depth_step;
        b_at.y += right.depth_step;
    }

    EPILOGUE(end);
    UNROLLED (int i = 0; i < M0; i++) {
        UNROLLED (int j = 0; j < N0; j += 4) {
            const float4 four =
                (float4)(sums[i][j], sums[i][j + 1], sums[i][(j + 2) % N0], sums[i][(j + 3) % N0]);
            if (row + i < m)
                finish4(&end, z * m + row + i, column + j, four, N0 < 4 ? N0 : 4);
        }
    }
}

#else

#define GROUP_SUMS (M0 * N0 * H0)

/* For few rows, where the RHS is read once and there are too few sums to keep a device busy. V0
 * work-items share out the depth of each of a work-group's H0 blocks, with neighbours reading
 * neighbouring memory, and their sums meet in local memory. */
__kernel __attribute__((reqd_work_group_size(V0 * H0, 1, 1))) void
gemm_vector(GEMM_PARAMETERS, READS(lhs), READS(rhs))
{
    __local float shares[V0][GROUP_SUMS + 1];
    const int item = get_local_id(0), z = get_group_id(2);
    const int share = RHS_ALONG_DEPTH ? item % V0 : item / H0;
    const int block = RHS_ALONG_DEPTH ? item / V0 : item % H0;
    const int first_column = get_group_id(0) * (N0 * H0), row = get_group_id(1) * M0;
    const int2 pair = PAIR_OF(z);
    INPUT(element, lhs);
    INPUT(element, rhs);
    lhs += pair.x * m * k;
    rhs += pair.y * k * n;

    float sums[M0][N0] = {{0}}, a[M0][K0], b[N0][K0];
    for (int depth = share * K0; depth < k; depth += V0 * K0) {
        load_plain(a, M0, true, lhs, row, m, depth, k);
        load_plain(b, N0, RHS_ALONG_DEPTH, rhs, first_column + block * N0, n, depth, k);
        multiply(sums, a, b);
    }
    UNROLLED (int i = 0; i < M0; i++) {
        UNROLLED (int j = 0; j < N0; j++)
            shares[share][(i * H0 + block) * N0 + j] = sums[i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EPILOGUE(end);
    for (int at = item; at < GROUP_SUMS; at += V0 * H0) {
        const int i = row + at / (N0 * H0), j = first_column + at % (N0 * H0);
        float sum = 0;
        for (int s = 0; s < V0; s++)
            sum += shares[s][at];
        if (i < m && j < n)
            finish(&end, z * m + i, j, sum);
    }
}

#endif
