/* Finds the least byte of a line. Each byte becomes a short with its place in a block of 256 below
 * it, so that one minimum gives the byte and the place, and settles ties. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_SEARCH_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_SEARCH_H

#include "backends/cpu/ukernels/int8/common.h"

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

static void least_in_rows(acl_byte_source source, size_t rows, size_t extent, bool last_wins,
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

static void least_in_columns(acl_byte_source source, size_t columns, size_t extent, size_t stride,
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
