/* Brings the operands of the 8-bit product into the forms that its tiles read. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_PACK_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_GEMM_PACK_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "backends/cpu/ukernels/int8/gemm_tile.h"

/* Compilers vectorise a loop of this fixed length. */
enum { STRETCH = sizeof(vec) };

TEMPLATE a_element recoded(uint8_t byte, acl_recoding recoding)
{
    return (a_element)((uint8_t)(byte ^ recoding.flip) - recoding.shift);
}

static void recode(const uint8_t *restrict from, acl_recoding recoding, void *restrict to,
                   size_t count)
{
    a_element *a = to;
    for (; count >= STRETCH; count -= STRETCH, from += STRETCH, a += STRETCH)
        for (size_t i = 0; i < STRETCH; i++)
            a[i] = recoded(from[i], recoding);
    for (size_t i = 0; i < count; i++)
        a[i] = recoded(from[i], recoding);
}

/* Rows are summed in pieces of 16 bytes, so that shallow ones gain too. */
typedef uint32_t row_piece __attribute__((vector_size(16)));
enum { PIECE_ELEMENTS = sizeof(row_piece) / sizeof(a_element) };

/* In a piece, signed elements are made unsigned by adding this. */
#define PIECE_OFFSET (A_FORM == ACL_AS_UNSIGNED ? 0 : 1U << (A_BITS - 1))

TEMPLATE row_piece load_piece(const a_element *from)
{
    row_piece piece;
    memcpy(&piece, from, sizeof piece);
    return piece ^ (PIECE_OFFSET * (A_BITS == 8 ? 0x01010101 : 0x00010001));
}

/* Its four lanes have the same total as the elements. */
TEMPLATE row_piece fold_piece(row_piece piece)
{
#if A_BITS == 8 && defined(__SSE2__)
    return (row_piece)_mm_sad_epu8((__m128i)piece, _mm_setzero_si128());
#else
    if (A_BITS == 8)
        piece = (piece & 0x00ff00ff) + (piece >> 8 & 0x00ff00ff);
    return (piece & 0xffff) + (piece >> 16);
#endif
}

static void sum_rows(const void *a, size_t stride, size_t rows, size_t depth, int32_t *sums)
{
    const a_element *from = a;
    if (depth < PIECE_ELEMENTS) {
        for (size_t row = 0; row < rows; row++, from += stride) {
            sums[row] = 0;
            for (size_t k = 0; k < depth; k++)
                sums[row] += from[k];
        }
        return;
    }

    /* The last piece ends with the row, and is masked where it overlaps the one before. */
    const size_t last = depth - PIECE_ELEMENTS;
    const size_t overlap = acl_pieces(depth, PIECE_ELEMENTS) * PIECE_ELEMENTS - depth;
    row_piece mask = {~0U, ~0U, ~0U, ~0U};
    memset(&mask, 0, overlap * sizeof(a_element));
    for (size_t row = 0; row < rows; row++, from += stride) {
        row_piece sum = fold_piece(load_piece(from + last) & mask);
        for (size_t k = 0; k < last; k += PIECE_ELEMENTS)
            sum += fold_piece(load_piece(from + k));
        sums[row] = (int32_t)(sum[0] + sum[1] + sum[2] + sum[3] - (uint32_t)depth * PIECE_OFFSET);
    }
}

/* One element of each of `count` columns. */
TEMPLATE vec_sums load_across(const uint8_t *b, size_t stride, size_t count)
{
    if (stride == 1 && count == LANES)
        return (vec_sums)vec_load_u8(b);
    vec_sums v = {0};
    UNROLLED (size_t lane = 0; lane < LANES; lane++)
        v[lane] = b[ACL_MIN(lane, count - 1) * stride];
    return v;
}

/* Writes [LANES][DEPTH_GROUP]. The processor is little-endian. */
TEMPLATE void store_group(b_element *to, const vec_sums group[DEPTH_GROUP])
{
    enum { PER_LANE = 32 / B_BITS, PARTS = (DEPTH_GROUP + PER_LANE - 1) / PER_LANE };
    vec_sums parts[PARTS] = {{0}};
    UNROLLED (int k = 0; k < DEPTH_GROUP; k++)
        parts[k / PER_LANE] |= (group[k] & ((1U << B_BITS) - 1)) << (k % PER_LANE * B_BITS);
#if DEPTH_GROUP * B_BITS == 16
    vec_store_u16((uint16_t *)to, (vec_bits)parts[0]);
#elif DEPTH_GROUP * B_BITS == 32
    store_sums(to, parts[0]);
#else
    UNROLLED (int lane = 0; lane < LANES; lane++)
        UNROLLED (int part = 0; part < PARTS; part++, to += PER_LANE)
            memcpy(to, &(uint32_t){parts[part][lane]}, sizeof(uint32_t));
#endif
}

/* Packs the vector of columns that starts at `first`, in a panel that is `width` columns wide. */
static void pack_vector(const acl_lowp_columns *columns, size_t first, size_t width, void *panel)
{
    const acl_weight_layout layout = *columns->layout;
    const size_t count = lanes_at(first, columns->count), depth = layout.taps * layout.channels;
    const uint32_t flip = acl_recoding_of(columns->type, 0, B_FORM).flip;
    vec_sums shifts = {0}, zero_points = {0}, sums = {0};
    vec multipliers = {0};
    for (size_t lane = 0; lane < count; lane++) {
        const acl_recoding recoding =
            acl_recoding_of(columns->type, columns->zero_points[first + lane], B_FORM);
        shifts[lane] = recoding.shift;
        zero_points[lane] = (uint32_t)recoding.zero_point;
        multipliers[lane] = columns->multipliers ? columns->multipliers[first + lane] : 0;
    }

    uint32_t *header = panel;
    b_element *to = (b_element *)(header + ACL_PANEL_HEADER_ROWS * width) + first * DEPTH_GROUP;
    const size_t start = first * layout.column_stride;
    size_t tap = 0, channel = 0;
    for (size_t k = 0; k < depth; k += DEPTH_GROUP, to += width * DEPTH_GROUP) {
        vec_sums group[DEPTH_GROUP] = {{0}};
        UNROLLED (size_t i = 0; i < DEPTH_GROUP; i++) {
            if (k + i >= depth)
                continue;
            const uint8_t *row =
                columns->b + start + tap * layout.tap_stride + channel * layout.channel_stride;
            group[i] = (load_across(row, layout.column_stride, count) ^ flip) - shifts;
            sums += group[i] - zero_points;
            if (++channel == layout.channels) {
                channel = 0;
                tap++;
            }
        }
        store_group(to, group);
    }
    store_sums(header + ACL_PANEL_SUMS * width + first, sums);
    store_sums(header + ACL_PANEL_ZERO_POINTS * width + first, zero_points);
    store_sums(header + ACL_PANEL_MULTIPLIERS * width + first, (vec_sums)multipliers);
}

static void pack(const acl_lowp_columns *columns, void *panel)
{
    const size_t width = acl_pieces(columns->count, LANES) * LANES;
    for (size_t first = 0; first < width; first += LANES)
        pack_vector(columns, first, width, panel);
}

#endif
