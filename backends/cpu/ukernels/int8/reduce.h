/* Maxima and sums of bytes. A box is taken a vector of channels at a time. A last vector that is
 * not full reads on into the next pixel, unless that would pass the end of the tensor. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_INT8_REDUCE_H
#define ACL_BACKENDS_CPU_UKERNELS_INT8_REDUCE_H

#include "backends/cpu/ukernels/int8/common.h"

/* So many bytes can be summed in a short. */
enum { SHORT_SUM = 256 };

TEMPLATE const uint8_t *box_row(const uint8_t *x, const acl_box_place *box, size_t plane,
                                size_t row)
{
    return x + plane * box->strides[0] + row * box->strides[1];
}

static void box_max(acl_byte_source source, const acl_box_place *box, uint8_t *y)
{
    for (size_t channel = 0; channel < box->channels; channel += BYTES) {
        vec_bytes most = {0};
        for (size_t plane = 0; plane < box->extents[0]; plane++) {
            for (size_t row = 0; row < box->extents[1]; row++) {
                for (size_t tap = 0; tap < box->extents[2]; tap++) {
                    const uint8_t *x = box_row(source.x + box->from + channel, box, plane, row) +
                                       tap * box->strides[2];
                    uint8_t spare[BYTES];
                    most =
                        bytes_max(most, bytes_load(readable(x, (size_t)(source.end - x), spare)) ^
                                            source.flip);
                }
            }
        }
        bytes_store(y + channel, most ^ source.flip, box->channels - channel);
    }
}

/* Adds `count` vectors that lie `stride` apart to the sums. */
TEMPLATE void sum_vectors(acl_byte_source source, size_t count, size_t stride, vec_bits sums[4])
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

static void box_sum(acl_byte_source source, const acl_box_place *box, int32_t offset,
                    float multiplier, acl_coding coding, uint8_t *y)
{
    for (size_t channel = 0; channel < box->channels; channel += BYTES) {
        vec_bits sums[4] = {{0}};
        for (size_t plane = 0; plane < box->extents[0]; plane++) {
            for (size_t row = 0; row < box->extents[1]; row++) {
                acl_byte_source taps = source;
                taps.x = box_row(source.x + box->from + channel, box, plane, row);
                sum_vectors(taps, box->extents[2], box->strides[2], sums);
            }
        }
        vec steps[4];
        UNROLLED (size_t i = 0; i < 4; i++)
            steps[i] = vec_mul(vec_from_integers(sums[i] - offset), vec_splat(multiplier));
        bytes_store(y + channel, encode(steps, coding), box->channels - channel);
    }
}

static int32_t row_sum(acl_byte_source source, size_t count)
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

#endif
