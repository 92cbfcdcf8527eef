/* The GEMM for devices with fast local memory.
 *
 * A work-group of V0 x H0 work-items makes a tile of the result, and each work-item M0 x N0 of it,
 * in squares of 4 x 4 that are spread over the tile. Slabs of both sides, K0 deep, pass through
 * local memory. There are two of each, so that the next is fetched while this one is multiplied,
 * with one barrier a step. A work-item of 8 x 8 needs about 128 registers. */

#define GROUP (V0 * H0)
#define TILE_M (M0 * V0)
#define TILE_N (N0 * H0)
/* The float4s in a slab, and a work-item's share of them. */
#define LHS_FOURS (TILE_M * K0 / 4)
#define RHS_FOURS (TILE_N * K0 / 4)
#define LHS_SHARE ((LHS_FOURS + GROUP - 1) / GROUP)
#define RHS_SHARE ((RHS_FOURS + GROUP - 1) / GROUP)
/* Tiles are taken down bands of this many, so that those which run together share the cache. */
#define BAND 8

/* Both are [depth][line]. The LHS is transposed on its way in, and padded to spread that over
 * banks. */
typedef struct slab {
    float4 lhs[K0][TILE_M / 4 + 1], rhs[K0][TILE_N / 4];
} slab;

typedef struct fetched {
    float4 lhs[LHS_SHARE], rhs[RHS_SHARE];
} fetched;

/* Where a work-item fetches from next. Past the last row or column it takes others, or zeros. */
typedef struct sources {
    __global const element *lhs[LHS_SHARE], *rhs[RHS_SHARE];
    int columns_left[RHS_SHARE];
} sources;

INLINE void fetch(fetched *to, sources *from, int item, int depth_left, int rhs_stride)
{
    UNROLLED (int s = 0; s < LHS_SHARE; s++) {
        const int depth = (item + s * GROUP) % (K0 / 4) * 4;
        to->lhs[s] = load_up_to(from->lhs[s], depth_left - depth, ALIGNED);
        from->lhs[s] += K0;
    }
    UNROLLED (int s = 0; s < RHS_SHARE; s++) {
        const int depth = (item + s * GROUP) / (TILE_N / 4);
        const int count = ALIGNED ? 4 : from->columns_left[s];
        to->rhs[s] = load_up_to(from->rhs[s], depth < depth_left ? count : 0, ALIGNED);
        from->rhs[s] += (size_t)K0 * rhs_stride;
    }
}

INLINE void stash(__local slab *to, const fetched *from, int item)
{
    UNROLLED (int s = 0; s < LHS_SHARE; s++) {
        const int four = item + s * GROUP, row = four / (K0 / 4), depth = four % (K0 / 4) * 4;
        if (LHS_FOURS % GROUP == 0 || four < LHS_FOURS) {
            ((__local float *)to->lhs[depth])[row] = from->lhs[s].x;
            ((__local float *)to->lhs[depth + 1])[row] = from->lhs[s].y;
            ((__local float *)to->lhs[depth + 2])[row] = from->lhs[s].z;
            ((__local float *)to->lhs[depth + 3])[row] = from->lhs[s].w;
        }
    }
    UNROLLED (int s = 0; s < RHS_SHARE; s++) {
        const int four = item + s * GROUP;
        if (RHS_FOURS % GROUP == 0 || four < RHS_FOURS)
            to->rhs[four / (TILE_N / 4)][four % (TILE_N / 4)] = from->rhs[s];
    }
}

INLINE void multiply(float4 sums[M0][N0 / 4], __local const slab *from, int2 seat)
{
    UNROLLED (int depth = 0; depth < K0; depth++) {
        float4 b[N0 / 4];
        UNROLLED (int j = 0; j < N0 / 4; j++)
            b[j] = from->rhs[depth][j * H0 + seat.x];
        UNROLLED (int i = 0; i < M0; i += 4) {
            const float4 a = from->lhs[depth][i / 4 * V0 + seat.y];
            UNROLLED (int j = 0; j < N0 / 4; j++) {
                sums[i][j] += a.x * b[j];
                sums[i + 1][j] += a.y * b[j];
                sums[i + 2][j] += a.z * b[j];
                sums[i + 3][j] += a.w * b[j];
            }
        }
    }
}

/* A work-item's column and row in the work-group. Where they can, 32 neighbours sit 8 by 4 and in
 * squares of four, as then their reads of local memory merge. */
INLINE int2 seat_of(int item)
{
#if H0 % 8 != 0 || V0 % 4 != 0
    return (int2)(item % H0, item / H0);
#else
    const int lane = item % 32, across = item / 32 * 8;
    return (int2)(across % H0 + lane / 2 % 8, across / H0 * 4 + lane / 16 * 2 + lane % 2);
#endif
}

/* Work-groups count tiles in x, parts of the depth in y, and GEMMs in z. With several parts the
 * sums go to `partial`, as [part][row of the batch][n rounded up to 4], for gemm_reduce. */
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
gemm_tiled(GEMM_PARAMETERS, READS(lhs), READS(rhs), int rhs_stride, int rhs_step, int part_depth,
           WRITES(partial))
{
    __local slab slabs[2];
    const int item = get_local_id(0), part = get_group_id(1), z = get_group_id(2);
    const int tiles_down = (m + TILE_M - 1) / TILE_M, in_band = BAND * ((n + TILE_N - 1) / TILE_N);
    const int band = (int)get_group_id(0) / in_band, tile = (int)get_group_id(0) % in_band;
    const int height = min(BAND, tiles_down - band * BAND);
    const int top = (band * BAND + tile % height) * TILE_M, left = tile / height * TILE_N;
    const int first = part * part_depth;
    const int2 pair = PAIR_OF(z), seat = seat_of(item);
    INPUT(element, lhs);
    INPUT(element, rhs);

    sources from;
    UNROLLED (int s = 0; s < LHS_SHARE; s++) {
        const int four = item + s * GROUP, row = min(top + four / (K0 / 4), m - 1);
        from.lhs[s] = lhs + (pair.x * m + row) * k + first + four % (K0 / 4) * 4;
    }
    UNROLLED (int s = 0; s < RHS_SHARE; s++) {
        const int four = item + s * GROUP, depth = first + four / (TILE_N / 4);
        const int column = min(left + four % (TILE_N / 4) * 4, (n - 1) & ~3);
        from.rhs[s] = rhs + pair.y * rhs_step + (size_t)depth * rhs_stride + column;
        from.columns_left[s] = n - column;
    }

    float4 sums[M0][N0 / 4] = {{0}};
    fetched next;
    int depth_left = min(part_depth, k - first);
    fetch(&next, &from, item, depth_left, rhs_stride);
    for (int turn = 0; depth_left > 0; turn ^= 1) {
        stash(&slabs[turn], &next, item);
        barrier(CLK_LOCAL_MEM_FENCE);
        depth_left -= K0;
        fetch(&next, &from, item, depth_left, rhs_stride);
        multiply(sums, &slabs[turn], seat);
    }

    EPILOGUE(end);
    OUTPUT(float4, partial);
    UNROLLED (int i = 0; i < M0; i++) {
        UNROLLED (int j = 0; j < N0 / 4; j++) {
            const int row = top + (i / 4 * V0 + seat.y) * 4 + i % 4;
            const int column = left + (j * H0 + seat.x) * 4;
            if (row >= m || column >= n)
                continue;
            if (partial)
                partial[((part * (int)get_num_groups(2) + z) * m + row) * ((n + 3) / 4) +
                        column / 4] = sums[i][j];
            else
                finish4(&end, z * m + row, column, sums[i][j], 4);
        }
    }
}

/* Split-K: adds up the partial sums, four to a work-item. */
__kernel void gemm_reduce(GEMM_PARAMETERS, READS(partial), int parts, int fours,
                          divisor fours_in_row)
{
    int at = get_global_id(0);
    if (at >= fours)
        return;
    INPUT(float4, partial);
    float4 sums = 0;
    for (int part = 0; part < parts; part++)
        sums += partial[part * fours + at];
    EPILOGUE(end);
    const int column = take_digit(&at, fours_in_row) * 4;
    finish4(&end, at, column, sums, 4);
}
