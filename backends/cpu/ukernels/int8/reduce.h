/* Pooling, reductions and arg max in int8. A window is taken a vector of channels at a time. A last
 * vector that is not full reads on into the next pixel, unless that would pass the end of the
 * tensor. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_REDUCE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_REDUCE_H

#include "backends/cpu/ukernels/int8/common.h"

/* So many bytes can be summed in a short. */
enum { SHORT_SUM = 256 };

TEMPLATE const uint8_t *window_row(const uint8_t *x, const acl_pool_place *window, size_t plane,
                                   size_t row)
{
    return x + plane * window->strides[0] + row * window->strides[1];
}

static void window_max_int8(acl_int8_source source, const acl_pool_place *window, uint8_t *y)
{
    for (size_t channel = 0; channel < window->channels; channel += BYTES) {
        vec_bytes most = {0};
        for (size_t plane = 0; plane < window->extents[0]; plane++) {
            for (size_t row = 0; row < window->extents[1]; row++) {
                for (size_t tap = 0; tap < window->extents[2]; tap++) {
                    const uint8_t *x =
                        window_row(source.x + window->from + channel, window, plane, row) +
                        tap * window->strides[2];
                    uint8_t spare[BYTES];
                    most =
                        bytes_max(most, bytes_load(readable(x, (size_t)(source.end - x), spare)) ^
                                            source.flip);
                }
            }
        }
        bytes_store(y + channel, most ^ source.flip, window->channels - channel);
    }
}

/* Adds `count` vectors that lie `stride` apart to the sums. */
TEMPLATE void sum_vectors(acl_int8_source source, size_t count, size_t stride, vec_bits sums[4])
{
    for (size_t first = 0; first < count; first += SHORT_SUM) {
        vec_shorts low = {0}, high = {0};
        for (size_t i = first; i < ACL_MIN(first + SHORT_SUM, count); i++) {
            uint8_t spare[BYTES];
            const uint8_t *x = source.x + i * stride;
            x = readable(x, (size_t)(source.end - x), spare);
            low += shorts_load_bytes(x) ^ source.flip;
            high += shorts_load_bytes(x + SHORTS) ^ source.flip;
        }
        vec_bits widened[4];
        shorts_widen(low, widened);
        shorts_widen(high, widened + 2);
        UNROLLED (size_t i = 0; i < 4; i++)
            sums[i] += widened[i];
    }
}

static void window_sum(acl_int8_source source, const acl_pool_place *window, int32_t offset,
                       float multiplier, acl_coding coding, uint8_t *y)
{
    for (size_t channel = 0; channel < window->channels; channel += BYTES) {
        vec_bits sums[4] = {{0}};
        for (size_t plane = 0; plane < window->extents[0]; plane++) {
            for (size_t row = 0; row < window->extents[1]; row++) {
                acl_int8_source taps = source;
                taps.x = window_row(source.x + window->from + channel, window, plane, row);
                sum_vectors(taps, window->extents[2], window->strides[2], sums);
            }
        }
        vec steps[4];
        UNROLLED (size_t i = 0; i < 4; i++)
            steps[i] = vec_mul(vec_from_integers(sums[i] - offset), vec_splat(multiplier));
        bytes_store(y + channel, encode(steps, coding), window->channels - channel);
    }
}

static int32_t row_sum(acl_int8_source source, size_t count)
{
    vec_bits sums[4] = {{0}};
    sum_vectors(source, count / BYTES, BYTES, sums);
    const vec_bits lanes = sums[0] + sums[1] + sums[2] + sums[3];
    int32_t sum = 0;
    UNROLLED (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    for (size_t i = count / BYTES * BYTES; i < count; i++)
        sum += source.x[i] ^ source.flip;
    return sum;
}

/* Finds the least byte of a line. Each byte becomes a short with its place in a block of 256 below
 * it, so that one minimum gives the byte and the place, and settles ties. */

enum { SEARCH_BLOCK = 256 };

/* `places` holds the flip in its high bytes. */
TEMPLATE vec_shorts load_keys(const uint8_t *x, const uint8_t *end, vec_shorts places)
{
    uint8_t spare[BYTES];
    return (shorts_load_bytes(readable(x, (size_t)(end - x), spare)) << 8) ^ places;
}

/* The best of a line so far. */
typedef struct leader {
    unsigned byte;
    size_t position;
} leader;

/* `turn` is 255 if the last of equals wins, which reverses the places; otherwise it is 0. */
TEMPLATE void challenge(leader *best, unsigned key, size_t block, unsigned turn)
{
    if (block == 0 || key >> 8 < best->byte + (turn & 1))
        *best = (leader){key >> 8, block + ((key & 0xff) ^ turn)};
}

static void least_in_rows(acl_int8_source source, size_t rows, size_t extent, bool last_wins,
                          int32_t *winners)
{
    const unsigned turn = last_wins ? 0xff : 0;
    vec_shorts lanes = {0};
    UNROLLED (size_t lane = 0; lane < SHORTS; lane++)
        lanes[lane] = (uint16_t)lane;
    const vec_shorts places = lanes ^ (uint16_t)((unsigned)source.flip << 8 | turn);
    /* In the last vector, the lanes beyond the row get the highest key. */
    const size_t last = (extent - 1) / SHORTS * SHORTS,
                 last_block = last / SEARCH_BLOCK * SEARCH_BLOCK;
    const vec_shorts beyond = (vec_shorts)(lanes >= shorts_splat((uint16_t)(extent - last)));
    const vec_shorts last_places = places ^ (uint16_t)(last - last_block);

    for (size_t row = 0; row < rows; row++) {
        const uint8_t *x = source.x + row * extent;
        leader best = {0};
        for (size_t block = 0; block <= last_block; block += SEARCH_BLOCK) {
            vec_shorts least = shorts_splat(UINT16_MAX);
            if (block == last_block)
                least = load_keys(x + last, source.end, last_places) | beyond;
            for (size_t i = 0; i < ACL_MIN(last - block, SEARCH_BLOCK); i += SHORTS)
                least = shorts_min(least,
                                   (shorts_load_bytes(x + block + i) << 8) ^ places ^ (uint16_t)i);
            challenge(&best, shorts_least(least), block, turn);
        }
        winners[row] = (int32_t)best.position;
    }
}

static void least_in_columns(acl_int8_source source, size_t columns, size_t extent, size_t stride,
                             bool last_wins, int32_t *winners)
{
    const unsigned turn = last_wins ? 0xff : 0;
    const vec_shorts places = shorts_splat((uint16_t)((unsigned)source.flip << 8 | turn));
    for (size_t column = 0; column < columns; column += SHORTS) {
        leader best[SHORTS] = {{0}};
        for (size_t block = 0; block < extent; block += SEARCH_BLOCK) {
            const uint8_t *x = source.x + block * stride + column;
            vec_shorts least = shorts_splat(UINT16_MAX);
            for (size_t i = 0; i < ACL_MIN(extent - block, SEARCH_BLOCK); i++)
                least =
                    shorts_min(least, load_keys(x + i * stride, source.end, places ^ (uint16_t)i));
            for (size_t lane = 0; lane < SHORTS; lane++)
                challenge(&best[lane], least[lane], block, turn);
        }
        for (size_t lane = 0; lane < ACL_MIN(columns - column, SHORTS); lane++)
            winners[column + lane] = (int32_t)best[lane].position;
    }
}

#endif
