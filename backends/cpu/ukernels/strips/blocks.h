/* Strips of codes in int8 arithmetic. A step's products are summed as integers, and that sum is
 * scaled into a float one. Whoever includes this has defined:
 *
 *   BLOCK_INSTRUCTION          its name
 *   BLOCK_ROWS, BLOCK_VECTORS  the GEMM's tile, of whole strips
 *   VECTORS_AT_ONCE            how many of those have integer sums at one time
 *   TAKES_SIGNED_CODES         if 8-bit codes are to come less the middle one
 *   dots                       a vector of integer sums, in any form
 *   begin_dots(start), add_dots(bits, sums, codes, a, quad), end_dots(bits, sums, start)
 *                              each lane takes in its four codes times that quad of `a`
 *   QUADS_AT_ONCE              if add_dots() takes more than one vector of codes, and quad
 *   STARTS_LAST                if end_dots() adds the start, and not begin_dots()
 *
 * With SCALES_BY_FMA, a panel has signed codes, and a sum starts as the bits of the float MAGIC.
 * Those then stand for MAGIC plus the sum, and so need no conversion. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_STRIPS_BLOCKS_H
#define ACL_BACKENDS_CPU_UKERNELS_STRIPS_BLOCKS_H

#include "backends/cpu/ukernels/strips/common.h"

#define MAGIC 0x1.8p23F

#ifndef QUADS_AT_ONCE
#define QUADS_AT_ONCE 1
#endif
#ifndef STARTS_LAST
#define STARTS_LAST false
#endif

enum { BLOCK_COLUMNS = BLOCK_VECTORS * LANES };

TEMPLATE int32_t excess_of_codes(int bits)
{
#ifdef TAKES_SIGNED_CODES
    return bits == 4 ? 8 : 0;
#else
    return bits == 4 ? 8 : 128;
#endif
}

/* Of one row, in a tile's step. */
TEMPLATE const float *step_header(const int8_t *a, size_t step, size_t height, size_t which,
                                  size_t row)
{
    return (const float *)(a + height * step) + which * height + row;
}

TEMPLATE int32_t start_of(const int8_t *a, size_t step, size_t height, size_t row)
{
    int32_t start;
    memcpy(&start, step_header(a, step, height, ACL_STEP_STARTS, row), sizeof start);
    return start;
}

/* ---- Quantising A ---------------------------------------------------------------------------- */

/* Where an element goes among a step's bytes. An instruction that takes pairs of rows has its own.
 */
#ifndef CODE_PLACE
#define CODE_PLACE(step, height, row, k) ((row) * (step) + (k))
#endif

/* The greatest magnitude becomes 127. A NaN or an infinity reaches the results by way of the scale.
 */
TEMPLATE void quantise_step(size_t step, int32_t excess, const float *x, size_t height, size_t row,
                            int8_t *to)
{
    vec peak = vec_splat(0), total = vec_splat(0);
    UNROLLED (size_t k = 0; k < step; k += LANES)
        peak = vec_max_or_nan(magnitude(vec_load(x + k)), peak);
    UNROLLED (int level = 1; level < LANES; level *= 2)
        peak = vec_max_or_nan(peak, vec_permute(peak, lane_numbers() ^ level));
    const float largest = peak[0], scale = largest * (1.0F / 127);
    const float inverse = largest >= 0x1p-120F ? 127 / largest : 0;
    UNROLLED (size_t k = 0; k < step; k += LANES) {
        const vec shifted = scale_add(vec_load(x + k), inverse, vec_splat(MAGIC));
        vec_store_u8((uint8_t *)to + CODE_PLACE(step, height, row, k), (vec_bits)shifted & 0xff);
        total = vec_add(total, from_integers((vec_bits)((vec_unsigned)shifted << 24) >> 24));
    }
    UNROLLED (int level = 1; level < LANES; level *= 2)
        total = vec_add(total, vec_permute(total, lane_numbers() ^ level));
    float *header = (float *)(to + height * step) + row;
    const int32_t start = -excess * (int32_t)total[0];
    header[ACL_STEP_SCALES * height] = scale;
    header[ACL_STEP_TOTALS * height] = scale * total[0];
    memcpy(&header[ACL_STEP_STARTS * height], &start, sizeof start);
}

TEMPLATE void quantise_as(size_t step, const acl_strip_layout *layout, const float *x, size_t rows,
                          size_t height, int8_t *tile)
{
    const int32_t excess = excess_of_codes(acl_format_bits(layout->format));
    const size_t depth = layout->depth;
    for (size_t row = 0; row < height; row++) {
        int8_t *to = tile;
        for (size_t k = 0; k < depth; k += step, to += acl_step_bytes(step, height)) {
            float padded[ACL_LONGEST_STEP];
            const bool is_whole = row < rows && k + step <= depth;
            if (!is_whole)
                memset(padded, 0, sizeof padded);
            if (!is_whole && row < rows)
                memcpy(padded, x + row * depth + k, (depth - k) * sizeof *x);
            quantise_step(step, excess, is_whole ? x + row * depth + k : padded, height, row, to);
        }
    }
}

static void quantise_tile(const acl_strip_layout *layout, const float *x, size_t rows,
                          size_t height, void *tile)
{
    if (layout->step == ACL_LONGEST_STEP)
        quantise_as(ACL_LONGEST_STEP, layout, x, rows, height, tile);
    else
        quantise_as(ACL_LONGEST_STEP / 2, layout, x, rows, height, tile);
}

/* ---- The GEMV -------------------------------------------------------------------------------- */

/* A quad of the step at `codes`, for one vector of its units. */
TEMPLATE vec_bytes load_quad(int bits, const char *codes, size_t quad, int vector)
{
    vec_bytes bytes;
    memcpy(&bytes, codes + quad * (size_t)bits / 8 * LINE + (size_t)vector * sizeof bytes,
           sizeof bytes);
    if (bits == 8)
        return excess_of_codes(bits) ? bytes : bytes ^ 128;
#ifdef __ARM_NEON
    return quad % 2 ? bytes >> 4 : bytes & 15;
#else
    return (quad % 2 ? (vec_bytes)((vec_unsigned)bytes >> 4) : bytes) & 15;
#endif
}

TEMPLATE size_t code_bytes(int bits, size_t step)
{
    return step * ACL_STRIP_UNITS * (size_t)bits / 8;
}

TEMPLATE void add_gemv_step(int bits, size_t step, const int8_t *a, const char *codes,
                            const float *scales, vec sums[STRIP_VECTORS])
{
    const vec_bits start = (vec_bits){0} + start_of(a, step, 1, 0);
    dots parts[STRIP_VECTORS];
    UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
        parts[v] = begin_dots(start);
    UNROLLED (size_t quad = 0; quad < step / QUAD; quad += QUADS_AT_ONCE) {
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++) {
            vec_bytes held[QUADS_AT_ONCE];
            UNROLLED (size_t i = 0; i < QUADS_AT_ONCE; i++)
                held[i] = load_quad(bits, codes, quad + i, v);
            parts[v] = add_dots(bits, parts[v], held, a, quad);
        }
    }
    UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
        sums[v] = scale_add(
            vec_mul(from_integers(end_dots(bits, parts[v], start)), vec_load(scales + v * LANES)),
            *step_header(a, step, 1, ACL_STEP_SCALES, 0), sums[v]);
}

TEMPLATE void gemv_blocks_as(int bits, size_t step, const acl_strip_product *job)
{
    const acl_strip_layout *layout = job->layout;
    const size_t a_bytes = acl_step_bytes(step, 1);
    const int8_t *const end = (const int8_t *)job->a + layout->steps * a_bytes;
    const char *strip = job->strips;
    for (size_t column = 0; column < job->columns;
         column += ACL_STRIP_UNITS, strip += layout->strip_bytes) {
        vec sums[STRIP_VECTORS];
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            sums[v] = vec_splat(0);
        start_strip(job, strip, (const char *)step_header(job->a, step, 1, ACL_STEP_TOTALS, 0),
                    a_bytes, sums);
        const float *scales = job->room;
        const char *codes = strip + layout->weights_at;
        for (const int8_t *a = job->a; a != end;
             a += a_bytes, codes += code_bytes(bits, step), scales += ACL_STRIP_UNITS) {
            UNROLLED (size_t at = 0; at < code_bytes(bits, step); at += LINE)
                prefetch_stream(codes + at);
            add_gemv_step(bits, step, a, codes, scales, sums);
        }
        UNROLLED (int v = 0; v < STRIP_VECTORS; v++)
            finish_vector(job, 0, column + (size_t)v * LANES, sums[v]);
    }
}

#define BY_CODES(layout, function, ...)                                                            \
    if ((layout)->step < ACL_LONGEST_STEP && (layout)->format == ACL_WEIGHTS_4BIT)                 \
        function(4, ACL_LONGEST_STEP / 2, __VA_ARGS__);                                            \
    else if ((layout)->step < ACL_LONGEST_STEP)                                                    \
        function(8, ACL_LONGEST_STEP / 2, __VA_ARGS__);                                            \
    else if ((layout)->format == ACL_WEIGHTS_4BIT)                                                 \
        function(4, ACL_LONGEST_STEP, __VA_ARGS__);                                                \
    else                                                                                           \
        function(8, ACL_LONGEST_STEP, __VA_ARGS__)

static void gemv_blocks(const acl_strip_product *job)
{
    BY_CODES(job->layout, gemv_blocks_as, job);
}

/* ---- The GEMM -------------------------------------------------------------------------------- */

/* A panel has, for each step, these rows of floats and then [step / 4][columns][4] codes. The
 * offsets are what the zero points take off for each unit of a step's total. */
enum {
    PANEL_SCALES,
    PANEL_OFFSETS,
#ifdef SCALES_BY_FMA
    PANEL_BIASES, /* -MAGIC * scale */
#endif
#ifdef HAS_OWN_TILE
    PANEL_HIGH_SCALES,
    PANEL_HIGH_BIASES,
#endif
    PANEL_HEADERS
};
enum { PANEL_HEADER_BYTES = PANEL_HEADERS * BLOCK_COLUMNS * sizeof(float) };

TEMPLATE size_t panel_step_bytes(size_t step)
{
    return PANEL_HEADER_BYTES + step * BLOCK_COLUMNS;
}

TEMPLATE vec load_header(const char *b, size_t which, int vector)
{
    return vec_load((const float *)b + which * BLOCK_COLUMNS + vector * LANES);
}

TEMPLATE char *quad_in_panel(const char *b, size_t quad, int vector)
{
    return (char *)b + PANEL_HEADER_BYTES + (quad * BLOCK_VECTORS + (size_t)vector) * sizeof(vec);
}

/* Its tile, and its turn on each step of a panel once that is unpacked. */
typedef vec block_sums[BLOCK_ROWS][BLOCK_VECTORS];
#ifdef HAS_OWN_TILE
TEMPLATE void arrange_step(size_t step, char *b);
TEMPLATE void add_step(int bits, size_t step, block_sums sums, const int8_t *a, const char *b);
TEMPLATE void arrange_sums(block_sums sums);
#else

#define arrange_step(step, b) ((void)0)
#define arrange_sums(sums) ((void)0)

#ifdef SCALES_BY_FMA
#define START(a, step, r) ((vec_bits)load_afresh(magic))
#else
#define START(a, step, r) ((vec_bits){0} + start_of(a, step, BLOCK_ROWS, (size_t)(r)))
#endif

TEMPLATE void add_step(int bits, size_t step, block_sums sums, const int8_t *a, const char *b)
{
    const float *a_scales = step_header(a, step, BLOCK_ROWS, ACL_STEP_SCALES, 0);
    UNROLLED (int first = 0; first < BLOCK_VECTORS; first += VECTORS_AT_ONCE) {
        dots parts[BLOCK_ROWS][VECTORS_AT_ONCE];
        if (STARTS_LAST && first > 0) /* or the compiler would keep all of A from the last turn */
            __asm__ volatile("" : "+r"(a));
        UNROLLED (int r = 0; r < BLOCK_ROWS; r++)
            UNROLLED (int v = 0; v < VECTORS_AT_ONCE; v++)
                parts[r][v] = begin_dots(STARTS_LAST ? (vec_bits){0} : START(a, step, r));
        UNROLLED (size_t quad = 0; quad < step / QUAD; quad += QUADS_AT_ONCE) {
            vec_bytes held[VECTORS_AT_ONCE][QUADS_AT_ONCE];
            UNROLLED (int v = 0; v < VECTORS_AT_ONCE; v++)
                UNROLLED (size_t i = 0; i < QUADS_AT_ONCE; i++)
                    held[v][i] = *(const vec_bytes *)quad_in_panel(b, quad + i, first + v);
            UNROLLED (int r = 0; r < BLOCK_ROWS; r++)
                UNROLLED (int v = 0; v < VECTORS_AT_ONCE; v++)
                    parts[r][v] = add_dots(bits, parts[r][v], held[v], a + (size_t)r * step, quad);
        }
        UNROLLED (int v = 0; v < VECTORS_AT_ONCE; v++) {
            const vec scales = load_header(b, PANEL_SCALES, first + v);
            UNROLLED (int r = 0; r < BLOCK_ROWS; r++) {
                const vec_bits whole =
                    end_dots(bits, parts[r][v], STARTS_LAST ? START(a, step, r) : (vec_bits){0});
#ifdef SCALES_BY_FMA
                const float *biases = (const float *)b + PANEL_BIASES * BLOCK_COLUMNS;
                const vec scaled =
                    vec_fma_in_order((vec)whole, scales, load_afresh(biases + (first + v) * LANES));
                sums[r][first + v] =
                    vec_fma_lane(scaled, vec_load(a_scales), r, sums[r][first + v]);
#else
                sums[r][first + v] = scale_add(vec_mul(from_integers(whole), scales), a_scales[r],
                                               sums[r][first + v]);
#endif
            }
        }
    }
}

#endif

/* One strip becomes the panel's vectors from `first` on. */
TEMPLATE void unpack_as(int bits, size_t step, const acl_strip_layout *layout, const char *strip,
                        int first, char *panel)
{
    const char *codes = strip + layout->weights_at;
    widen_scales(layout, strip, (float *)panel + first * LANES,
                 panel_step_bytes(step) / sizeof(float));
    for (size_t i = 0; i < layout->steps;
         i++, codes += code_bytes(bits, step), panel += panel_step_bytes(step)) {
        UNROLLED (size_t at = 0; at < code_bytes(bits, step); at += LINE)
            prefetch_stream(codes + at);
        for (int v = 0; v < STRIP_VECTORS; v++) {
            float *header = (float *)panel + (first + v) * LANES;
            vec scales = vec_load(header);
#ifdef SCALES_BY_FMA
            scales = (vec)((vec_bits)scales & ~3); /* so that the bias is exact */
            vec_store(header, scales);
            vec_store(header + PANEL_BIASES * BLOCK_COLUMNS, vec_mul(scales, vec_splat(-MAGIC)));
#endif
            if (layout->has_zero_points)
                vec_store(header + PANEL_OFFSETS * BLOCK_COLUMNS,
                          vec_mul(negated(scales),
                                  load_zero_points(layout, strip,
                                                   i / layout->block_steps * ACL_STRIP_UNITS +
                                                       (size_t)v * LANES)));
            UNROLLED (size_t quad = 0; quad < step / QUAD; quad++) {
                vec_bytes bytes = load_quad(bits, codes, quad, v);
#ifdef SCALES_BY_FMA
                bytes -= (uint8_t)excess_of_codes(bits);
#endif
                memcpy(quad_in_panel(panel, quad, first + v), &bytes, sizeof bytes);
            }
        }
        arrange_step(step, panel);
    }
}

static void unpack_strip(const acl_strip_layout *layout, const char *strip, int first, char *panel)
{
    BY_CODES(layout, unpack_as, layout, strip, first, panel);
}

TEMPLATE void multiply_tile_as(int bits, size_t step, size_t steps, const int8_t *a, const char *b,
                               block_sums result)
{
    block_sums sums;
    UNROLLED (int r = 0; r < BLOCK_ROWS; r++)
        UNROLLED (int v = 0; v < BLOCK_VECTORS; v++)
            sums[r][v] = vec_splat(0);
    do {
        add_step(bits, step, sums, a, b);
        a += acl_step_bytes(step, BLOCK_ROWS);
        b += panel_step_bytes(step);
    } while (--steps > 0);
    arrange_sums(sums);
    UNROLLED (int r = 0; r < BLOCK_ROWS; r++)
        UNROLLED (int v = 0; v < BLOCK_VECTORS; v++)
            result[r][v] = sums[r][v];
}

/* Where both widths have the same instructions, they share an instance. */
__attribute__((noinline)) static void
gemm_blocks_tile(const acl_strip_layout *layout, const int8_t *a, const char *b, block_sums result)
{
#ifdef DOTS_DEPEND_ON_BITS
    BY_CODES(layout, multiply_tile_as, layout->steps, a, b, result);
#else
    if (layout->step == ACL_LONGEST_STEP)
        multiply_tile_as(8, ACL_LONGEST_STEP, layout->steps, a, b, result);
    else
        multiply_tile_as(8, ACL_LONGEST_STEP / 2, layout->steps, a, b, result);
#endif
}

static void add_offsets(const acl_strip_layout *layout, const int8_t *a, const char *b,
                        block_sums result)
{
    const size_t step = layout->step;
    block_sums sums;
    memcpy(sums, result, sizeof sums);
    for (size_t i = 0; i < layout->steps;
         i++, a += acl_step_bytes(step, BLOCK_ROWS), b += panel_step_bytes(step))
        UNROLLED (int r = 0; r < BLOCK_ROWS; r++)
            UNROLLED (int v = 0; v < BLOCK_VECTORS; v++)
                sums[r][v] = scale_add(
                    load_header(b, PANEL_OFFSETS, v),
                    *step_header(a, step, BLOCK_ROWS, ACL_STEP_TOTALS, (size_t)r), sums[r][v]);
    memcpy(result, sums, sizeof sums);
}

/* A strip that the last panel lacks is stood in for by its first. */
static void gemm_blocks(const acl_strip_product *given)
{
    const acl_strip_product job = *given;
    const acl_strip_layout *layout = job.layout;
    for (size_t i = 0; i < BLOCK_COLUMNS / ACL_STRIP_UNITS; i++)
        unpack_strip(layout,
                     job.strips + (i * ACL_STRIP_UNITS < job.columns ? i : 0) * layout->strip_bytes,
                     (int)i * STRIP_VECTORS, job.room);
    const size_t tile_bytes = (size_t)acl_round_up(
        (int64_t)(layout->steps * acl_step_bytes(layout->step, BLOCK_ROWS)), LINE);
    const size_t panel_bytes = BLOCK_COLUMNS / ACL_STRIP_UNITS * layout->strip_bytes;
    const size_t pace = panel_bytes / ((job.rows + BLOCK_ROWS - 1) / BLOCK_ROWS) + 1;
    const int8_t *a = job.a;
    for (size_t row = 0, ahead = 0, wanted = pace; row < job.rows;
         row += BLOCK_ROWS, a += tile_bytes, wanted += pace) {
        const size_t rows = ACL_MIN(job.rows - row, BLOCK_ROWS);
        /* NOLINTBEGIN(performance-no-int-to-ptr): the next panel, if there is one. */
        for (; ahead < wanted; ahead += LINE)
            __builtin_prefetch((const void *)((uintptr_t)job.strips + panel_bytes + ahead), 0, 2);
        /* NOLINTEND(performance-no-int-to-ptr) */
        for (size_t r = 0; r < rows; r++)
            for (size_t column = 0; column < job.columns; column += LINE / sizeof(float))
                __builtin_prefetch(job.c + (row + r) * job.c_stride + column);
        block_sums sums;
        gemm_blocks_tile(layout, a, job.room, sums);
        if (layout->has_zero_points)
            add_offsets(layout, a, job.room, sums);
        for (size_t r = 0; r < rows; r++)
            UNROLLED (int v = 0; v < BLOCK_VECTORS; v++)
                finish_vector(&job, row + r, (size_t)v * LANES, sums[r][v]);
    }
}

static const acl_block_kernels block_kernels = {BLOCK_INSTRUCTION, BLOCK_ROWS,  BLOCK_COLUMNS,
                                                quantise_tile,     gemv_blocks, gemm_blocks};

#endif
