/* Dense layers and tables on the strips of engine/backend/strips.h.
 *
 * A work-item has four units, so four neighbours read a strip's lines whole. It takes STEP elements
 * of the depth at a time, for 1, 4 or 8 rows; with 8, that is 32 sums and 16 weights in registers.
 * `slices` work-items take turns along the depth, and add their sums in local memory. */

/* In the order of acl_weight_format. */
#define WEIGHTS_F32 0
#define WEIGHTS_BF16 1
#define WEIGHTS_F16 2
#define WEIGHTS_8BIT 3
#define WEIGHTS_4BIT 4

#define HAS_CODES (FORMAT >= WEIGHTS_8BIT)
#define MIDDLE_CODE (FORMAT == WEIGHTS_4BIT ? 8 : 128)
#define UNITS 16
#define LANES (UNITS / 4)
#define QUADS (STEP / 4)

typedef struct layout {
    divisor block_steps;
    int scale_format, has_zero_points, steps, zero_points_at, weights_at, strip_bytes, unused[2];
} layout;

/* Four neighbours of one of the lines of 16 floats that start at `lines`. */
INLINE float4 load_floats(int format, __global const uchar *lines, int line, int lane)
{
    const int four = line * LANES + lane;
    if (format == WEIGHTS_F32)
        return ((__global const float4 *)lines)[four];
    if (format == WEIGHTS_F16)
        return vloada_half4(four, (__global const half *)lines);
    return as_float4(convert_uint4(((__global const ushort4 *)lines)[four]) << 16);
}

/* What a step of four units has in common. */
typedef struct block {
    float4 scales;
    int4 zero_points;
} block;

INLINE block load_block(__global const uchar *strip, layout b, int step, int lane)
{
    block loaded = {(float4)1, (int4)MIDDLE_CODE};
    if (!HAS_CODES)
        return loaded;
    const int line = quotient(step, b.block_steps);
    loaded.scales = load_floats(b.scale_format, strip, line, lane);
    if (b.has_zero_points)
        loaded.zero_points +=
            convert_int4(((__global const char4 *)(strip + b.zero_points_at))[line * LANES + lane]);
    return loaded;
}

/* For each of four units, a word with the codes of four elements of the depth. */
INLINE uint4 load_codes(__global const uchar *weights, int step, int quad, int lane)
{
    __global const uint4 *words = (__global const uint4 *)weights + lane;
    if (FORMAT == WEIGHTS_8BIT)
        return words[(step * QUADS + quad) * LANES];
    return words[(step * (QUADS / 2) + quad / 2) * LANES] >> (uint)(quad % 2 * 4) & 0x0f0f0f0fU;
}

/* Element i of a quad. A code in the low bits of 2^23 is a float, with no conversion. */
INLINE float4 load_weights(__global const uchar *weights, block own, int step, int quad, int i,
                           int lane)
{
    if (!HAS_CODES)
        return load_floats(FORMAT, weights, step * STEP + quad * 4 + i, lane);
    const uint4 codes = load_codes(weights, step, quad, lane) >> (uint)(8 * i) & 0xffU;
    return (as_float4(codes | 0x4b000000U) - convert_float4(own.zero_points + 0x800000)) *
           own.scales;
}

INLINE float4 load_quad(__global const float *row, int k, int step, int quad)
{
    const int first = step * STEP + quad * 4;
    return WHOLE_STEPS ? LOAD_ALIGNED(4, row + first) : load_up_to(row + first, k - first, false);
}

/* ---- Rows in int8 ---- */

#if QUANTISES

/* A step of a row: its codes, and then its scale and the sum of its codes. */
typedef struct quantised {
    uint words[QUADS];
    uint2 header;
} quantised;

/* Magnitudes are compared as integers, so that a NaN is the largest. */
INLINE void quantise_step(quantised *made, __global const float *row, int k, int step)
{
    float4 quads[QUADS];
    uint4 peaks = 0;
    UNROLLED (int quad = 0; quad < QUADS; quad++) {
        quads[quad] = load_quad(row, k, step, quad);
        peaks = max(peaks, as_uint4(quads[quad]) & 0x7fffffffU);
    }
    const float peak = as_float(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)));
    const float inverse = peak >= 0x1p-120f ? 127 / peak : 0;
    int4 totals = 0;
    UNROLLED (int quad = 0; quad < QUADS; quad++) {
        const char4 codes = convert_char4(as_int4(quads[quad] * inverse + 0x1.8p23f));
        made->words[quad] = as_uint(codes);
        totals += convert_int4(codes);
    }
    made->header = (uint2)(as_uint(peak * (1.0f / 127)), totals.x + totals.y + totals.z + totals.w);
}

/* A work-item takes a step. All the codes come first, and then all the headers. */
__kernel void quantise_rows(READS(x), WRITES(bytes), int m, int k, int steps)
{
    INPUT(float, x);
    OUTPUT(uint4, bytes);
    const int step = get_global_id(0), row = get_global_id(1), at = row * steps + step;
    if (step >= steps || row >= m)
        return;
    quantised made;
    quantise_step(&made, x + row * k, k, step);
    UNROLLED (int i = 0; i < QUADS / 4; i++)
        bytes[at * (QUADS / 4) + i] = (uint4)(made.words[4 * i], made.words[4 * i + 1],
                                              made.words[4 * i + 2], made.words[4 * i + 3]);
    ((__global uint2 *)(bytes + m * steps * (QUADS / 4)))[at] = made.header;
}

INLINE void load_step(quantised *loaded, __global const uint4 *bytes, int all_steps, int at)
{
    UNROLLED (int i = 0; i < QUADS; i += 4) {
        const uint4 words = bytes[at * (QUADS / 4) + i / 4];
        loaded->words[i] = words.x;
        loaded->words[i + 1] = words.y;
        loaded->words[i + 2] = words.z;
        loaded->words[i + 3] = words.w;
    }
    loaded->header = ((__global const uint2 *)(bytes + all_steps * (QUADS / 4)))[at];
}

#endif

/* ---- Products ---- */

/* `bytes` are the rows in int8. A GEMV may lack them, and then quantises each step itself. */
#define STRIP_PARAMETERS                                                                           \
    READS(x), READS(bytes), READS(strips), layout b, int m, int n, int k, int slices, READS(bias), \
        READS(residual), WRITES(y), ACTIVATION

/* Rows past the last repeat it. */
INLINE void add_step(const int rows, float4 *sums, __global const float *x,
                     __global const uint4 *bytes, __global const uchar *strip, layout b, int m,
                     int k, int first_row, int step, int lane)
{
    __global const uchar *weights = strip + b.weights_at;
    const block own = load_block(strip, b, step, lane);
#if QUANTISES
    const uint sign =
        FORMAT == WEIGHTS_8BIT ? 0x80808080U : 0; /* the products are of signed bytes */
    const int4 zero_points = own.zero_points - (int)(sign & 0xff);
    uint4 codes[QUADS];
    UNROLLED (int quad = 0; quad < QUADS; quad++)
        codes[quad] = load_codes(weights, step, quad, lane) ^ sign;
    UNROLLED (int r = 0; r < rows; r++) {
        const int row = min(first_row + r, m - 1);
        quantised a;
        if (rows == 1 && !bytes)
            quantise_step(&a, x + row * k, k, step);
        else
            load_step(&a, bytes, m * b.steps, row * b.steps + step);
        uint4 dots = as_uint4(zero_points * -as_int(a.header.y));
        UNROLLED (int quad = 0; quad < QUADS; quad++)
            dots = add_dots(a.words[quad], codes[quad], dots);
        sums[r] += convert_float4(as_int4(dots)) * (own.scales * as_float(a.header.x));
    }
#else
    UNROLLED (int quad = 0; quad < QUADS; quad++) {
        float4 w[4];
        UNROLLED (int i = 0; i < 4; i++)
            w[i] = load_weights(weights, own, step, quad, i, lane);
        UNROLLED (int r = 0; r < rows; r++) {
            const float4 a = load_quad(x + min(first_row + r, m - 1) * k, k, step, quad);
            sums[r] = sums[r] + a.x * w[0] + a.y * w[1] + a.z * w[2] + a.w * w[3];
        }
    }
#endif
}

/* Along the first axis come the lanes, then the slices, and then the strips. */
#define ADD_PRODUCTS(rows)                                                                         \
    INPUT(float, x);                                                                               \
    INPUT(uint4, bytes);                                                                           \
    INPUT(uchar, strips);                                                                          \
    const float alpha = 1, beta = 1;                                                               \
    EPILOGUE(end);                                                                                 \
    const uint place = get_global_id(0) / LANES, index = place / slices;                           \
    const int lane = get_global_id(0) % LANES, slice = place - index * slices;                     \
    const int column = index * UNITS + lane * 4, first_row = get_global_id(1) * rows;              \
    const bool has_work = column < n && first_row < m;                                             \
    float4 sums[rows] = {0};                                                                       \
    for (int step = slice; has_work && step < b.steps; step += slices)                             \
    add_step(rows, sums, x, bytes, strips + (size_t)index * b.strip_bytes, b, m, k, first_row,     \
             step, lane)

/* The slices share the rows to finish. */
#define DEFINE_SLICED(name, rows, largest_group)                                                   \
    __kernel void name(STRIP_PARAMETERS)                                                           \
    {                                                                                              \
        __local float4 exchange[rows][largest_group];                                              \
        ADD_PRODUCTS(rows);                                                                        \
        const int id = get_local_id(1) * get_local_size(0) + get_local_id(0);                      \
        UNROLLED (int r = 0; r < rows; r++)                                                        \
            exchange[r][id] = sums[r];                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        for (int r = slice; has_work && r < min(rows, m - first_row); r += slices) {               \
            float4 total = 0;                                                                      \
            for (int i = 0; i < slices; i++)                                                       \
                total += exchange[r][id + (i - slice) * LANES];                                    \
            finish4(&end, first_row + r, column, total, 4);                                        \
        }                                                                                          \
    }

DEFINE_SLICED(strips_by_1, 1, 256)
DEFINE_SLICED(strips_by_4, 4, 128)

/* It has one slice. */
__kernel void strips_by_8(STRIP_PARAMETERS)
{
    ADD_PRODUCTS(8);
    UNROLLED (int r = 0; r < 8; r++)
        if (has_work && first_row + r < m)
            finish4(&end, first_row + r, column, sums[r], 4);
}

/* ---- Tables ---- */

/* A work-item makes four elements of a row. An index out of range is taken as the nearer end. */
__kernel void look_up_rows(READS(indices), int are_long, READS(strips), layout b, int picks, int n,
                           int k, WRITES(y))
{
    INPUT(int, indices);
    INPUT(uchar, strips);
    OUTPUT(float, y);
    const int quad = get_global_id(0), pick = get_global_id(1);
    if (quad * 4 >= k || pick >= picks)
        return;
    const long index = are_long ? ((__global const long *)indices)[pick] : indices[pick];
    const int unit = (int)clamp(index + (index < 0 ? n : 0), 0L, (long)n - 1);
    const int lane = unit % UNITS / 4, step = quad / QUADS;
    __global const uchar *strip = strips + (size_t)(unit / UNITS) * b.strip_bytes;
    const block own = load_block(strip, b, step, lane);
    for (int i = 0; i < min(k - quad * 4, 4); i++) {
        const float4 w = load_weights(strip + b.weights_at, own, step, quad % QUADS, i, lane);
        const float2 pair = unit & 2 ? w.zw : w.xy;
        y[pick * k + quad * 4 + i] = unit & 1 ? pair.y : pair.x;
    }
}
