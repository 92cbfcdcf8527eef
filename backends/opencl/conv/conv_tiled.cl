/* Implicit-GEMM convolution in local memory. A work-group computes M pixels by N filters, K terms
 * at a step, and fetches the next step's operands into registers while it does. A work-item holds
 * M0 by N0 sums as 4 by 4 blocks spread over the tile; 8 by 8 takes about 128 registers. Where
 * there are few tiles, SLICES sets of work-items share out the terms of each step.
 *
 * GATHER says how the input is read. With a window, a table gives each term its distance from the
 * first tap and a bit for its tap on each axis, and each pixel has the bits of the taps that meet
 * the input. Terms past the last have a bit that no pixel has. */

#define POINTWISE 0
#define QUADS_IN_WINDOW 1
#define SINGLES_IN_WINDOW 2

#define ITEMS_ACROSS (N / N0)
#define SLICE_ITEMS (M / M0 * ITEMS_ACROSS)
#define SLICE_TERMS (K / SLICES)
#define ITEMS (SLICES * SLICE_ITEMS)
#define TERM_QUADS (K / 4)
#define X_LOADS (M * TERM_QUADS / ITEMS)
#define WEIGHT_QUADS (K * N / 4)
#define WEIGHT_LOADS ((WEIGHT_QUADS + ITEMS - 1) / ITEMS)

/* The input is kept as [term][pixel]. Skewing each four terms spreads the writes over 32 banks. */
#define X_ROW(term) ((term)*M + (term) / 4 * (K < 32 ? 32 / TERM_QUADS : 4))
#define X_QUADS (X_ROW(K) / 4)

/* A pixel's first element and its bits, or a term's distance and its bits. */
typedef uint2 reach;

#if GATHER == SINGLES_IN_WINDOW
#define four_terms uint8
#else
#define four_terms reach
#endif

static inline uint taps_within(int corner, int taps, int dilation, int extent)
{
    uint found = 0;
#pragma unroll 1
    for (int tap = 0; tap < taps; tap++)
        found |= (uint)is_within(corner + tap * dilation, extent) << tap;
    return found;
}

static inline reach reach_of(int4 corner, int4 extent, int4 taps, int4 dilation)
{
    uint found = 0;
#if GATHER != POINTWISE
    found = taps_within(corner.z, taps.z, dilation.z, extent.z);
    found = found << taps.y | taps_within(corner.y, taps.y, dilation.y, extent.y);
    found = found << taps.x | taps_within(corner.x, taps.x, dilation.x, extent.x);
#endif
    return (reach)(pixel_at(corner, extent), found);
}

static inline four_terms look_up(__global const four_terms *table, int quad, int channels)
{
#if GATHER == POINTWISE
    return (reach)(4 * quad, 4 * quad >= channels);
#else
    return table[quad];
#endif
}

static inline bits fetch_single(__global const bits *x, reach pixel, reach term)
{
    return term.y & ~pixel.y ? 0 : x[pixel.x + term.x];
}

static inline fetched fetch_input(__global const bits *x, reach pixel, four_terms terms)
{
#if GATHER == SINGLES_IN_WINDOW
    return JOIN(as_, fetched)(
        (JOIN(bits, 4))(fetch_single(x, pixel, terms.s01), fetch_single(x, pixel, terms.s23),
                        fetch_single(x, pixel, terms.s45), fetch_single(x, pixel, terms.s67)));
#else
    return terms.y & ~pixel.y ? (fetched)0 : *(__global const fetched *)(x + (pixel.x + terms.x));
#endif
}

#define SUMS float4 sums[M0][N0 / 4]

static inline void multiply(SUMS, __local const float4 *inputs, __local const float4 *weights)
{
    UNROLLED (int term = 0; term < SLICE_TERMS; term++) {
        UNROLLED (int i = 0; i < M0; i += 4) {
            const float4 input = inputs[X_ROW(term) / 4 + i / 4 * (M / M0)];
            UNROLLED (int j = 0; j < N0 / 4; j++) {
                const float4 weight = weights[term * (N / 4) + j * ITEMS_ACROSS];
                sums[i][j] += input.x * weight;
                sums[i + 1][j] += input.y * weight;
                sums[i + 2][j] += input.z * weight;
                sums[i + 3][j] += input.w * weight;
            }
        }
    }
}

/* A work-item's sums are numbered, and each is of four filters. */
#define SUM_COUNT (M0 * N0 / 4)
#define SUM(s) sums[(s) % M0][(s) / M0]
#define ROW(s) (first_row + 4 * down + (s) % M0 / 4 * (4 * M / M0) + (s) % 4)
#define FILTER(s) (first_filter + 4 * across + (s) / M0 * 4 * ITEMS_ACROSS)

/* Leaves the totals with the first slice. `room` takes (SLICES - 1) M N floats. */
static inline void join_slices(SUMS, __local float4 *room, int slice)
{
    if (slice > 0)
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            room[((slice - 1) * SUM_COUNT + s) * SLICE_ITEMS] = SUM(s);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice == 0)
        UNROLLED (int s = 0; s < (SLICES - 1) * SUM_COUNT; s++)
            SUM(s % SUM_COUNT) += room[s * SLICE_ITEMS];
}

/* The kind is tested once, and the activations that whole networks are made of are not calls. */
static inline void activate_sums(SUMS, ACTIVATION)
{
    if (activation_kind == SILU) {
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            SUM(s) /= 1 + exp(-SUM(s));
    } else if (activation_kind == HARD_SWISH) {
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            SUM(s) *= clamp(SUM(s) * (1.0f / 6) + 0.5f, 0.0f, 1.0f);
    } else if (activation_kind > LAST_CLAMP) {
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            SUM(s) = ACTIVATE4(SUM(s));
    } else {
        if (activation_alpha > -INFINITY)
            UNROLLED (int s = 0; s < SUM_COUNT; s++)
                SUM(s) = SUM(s) < activation_alpha ? (float4)activation_alpha : SUM(s);
        if (activation_beta < INFINITY)
            UNROLLED (int s = 0; s < SUM_COUNT; s++)
                SUM(s) = SUM(s) > activation_beta ? (float4)activation_beta : SUM(s);
    }
}

/* `filters` is a multiple of 4. With `partial`, the bare sums go there, for conv_reduce. */
__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
conv_tiled(READS(x), READS(weights), READS(bias), READS(residual), WRITES(y), WINDOW, int rows,
           int channels, int filters, int2 x_strides, int2 y_strides, int weight_pitch, ACTIVATION,
           READS(table), WRITES(partial), int steps, int steps_in_part, divisor tiles_across,
           divisor tiles_down, divisor groups)
{
    INPUT(bits, x);
    INPUT(bits, weights);
    INPUT(four_terms, table);
    __local float4 x_tiles[2 * X_QUADS], weight_tiles[2 * WEIGHT_QUADS];

    int part = get_group_id(0);
    const int first_filter = take_digit(&part, tiles_across) * N;
    const int first_row = take_digit(&part, tiles_down) * M, group = take_digit(&part, groups);
    const int first_step = part * steps_in_part, end = min(first_step + steps_in_part, steps);

    /* Four neighbours make a square, so that each local read serves two of them. */
    const uint item = get_local_id(0), place = SLICES > 1 ? item % SLICE_ITEMS : item;
    const int slice = SLICES > 1 ? item / SLICE_ITEMS : 0;
    const int across = place / 2 % ITEMS_ACROSS, down = place / (2 * ITEMS_ACROSS) * 2 + place % 2;
    const int my_quad = item % TERM_QUADS, my_row = item / TERM_QUADS;

    four_terms terms = look_up(table, first_step * TERM_QUADS + my_quad, channels);
    const bool is_dense = GATHER == POINTWISE && (stride.x | stride.y | stride.z) == 1;
    reach pixels[X_LOADS];
    UNROLLED (int i = 0; i < X_LOADS; i++) {
        const int row = min(first_row + my_row + i * (M / X_LOADS), rows - 1);
        pixels[i] = is_dense ? (reach)(row, 0) : reach_of(CORNER_OF(row), extent, taps, dilation);
        pixels[i].x = pixels[i].x * x_strides.x + group * x_strides.y;
    }
    weights += item / (N / 4) * weight_pitch + group * tiles_across.x * N + first_filter +
               item % (N / 4) * 4;

    SUMS;
    UNROLLED (int s = 0; s < SUM_COUNT; s++)
        SUM(s) = 0;

    /* Each iteration fetches one step's operands, and multiplies those of the step before. They are
     * widened only after that: to widen them is to wait for them. */
    for (int step = first_step; step <= end; step++) {
        const int filling = step & 1, full = filling ^ 1;
        const bool fetches_weights = step < end && (WEIGHT_QUADS >= ITEMS || item < WEIGHT_QUADS);
        fetched next_x[X_LOADS], next_weights[WEIGHT_LOADS];
        if (step < end) {
            UNROLLED (int i = 0; i < X_LOADS; i++)
                next_x[i] = fetch_input(x, pixels[i], terms);
            terms = look_up(table, (step + 1) * TERM_QUADS + my_quad, channels);
        }
        if (fetches_weights) {
            UNROLLED (int i = 0; i < WEIGHT_LOADS; i++) {
                const int term = step * K + i * (4 * ITEMS / N);
                next_weights[i] = *(__global const fetched *)(weights + term * weight_pitch);
            }
        }
        if (step > first_step)
            multiply(sums, x_tiles + full * X_QUADS + slice * (X_QUADS / SLICES) + down,
                     weight_tiles + full * WEIGHT_QUADS + slice * (WEIGHT_QUADS / SLICES) + across);
        if (step < end) {
            __local float *to =
                (__local float *)(x_tiles + filling * X_QUADS) + X_ROW(4 * my_quad) + my_row;
            UNROLLED (int i = 0; i < X_LOADS; i++, to += M / X_LOADS) {
                const float4 quad = widen(next_x[i]);
                to[0] = quad.x;
                to[M] = quad.y;
                to[2 * M] = quad.z;
                to[3 * M] = quad.w;
            }
        }
        if (fetches_weights)
            UNROLLED (int i = 0; i < WEIGHT_LOADS; i++)
                weight_tiles[filling * WEIGHT_QUADS + item + i * ITEMS] = widen(next_weights[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#if SLICES > 1
    join_slices(sums, x_tiles + place, slice);
    if (slice > 0)
        return;
#endif

    OUTPUT(float, partial);
    if (partial) {
        const int pitch = groups.x * filters;
        partial += part * rows * pitch + group * filters;
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            if (ROW(s) < rows && FILTER(s) < filters)
                *(__global float4 *)(partial + (ROW(s) * pitch + FILTER(s))) = SUM(s);
        return;
    }

    /* A pass for each stage, without branches, so that its loads are all in flight together. */
    INPUT(element, bias);
    INPUT(element, residual);
    OUTPUT(element, y);
    if (bias)
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            SUM(s) += load_quad(bias + group * filters + min(FILTER(s), filters - 4));
    if (residual) {
        residual += group * y_strides.y;
        UNROLLED (int s = 0; s < SUM_COUNT; s++)
            SUM(s) += load_quad(
                residual + (min(ROW(s), rows - 1) * y_strides.x + min(FILTER(s), filters - 4)));
    }
    activate_sums(sums, activation_kind, activation_alpha, activation_beta);
    y += group * y_strides.y;
    UNROLLED (int s = 0; s < SUM_COUNT; s++)
        if (ROW(s) < rows && FILTER(s) < filters)
            store_quad(y + (ROW(s) * y_strides.x + FILTER(s)), SUM(s));
}
