/* Groups that are too narrow to fill a tile are bundled into wider ones, in which a filter weighs
 * the channels of its neighbours by nothing. */

#include <string.h>

#include "backends/cpu/gemm/gemm_int8.h"

enum { MOST_COLUMNS = 16, MOST_CHANNELS = 64 };

static size_t groups_in_bundle(const acl_gemm *gemm)
{
    for (size_t size = MOST_COLUMNS / gemm->columns; size > 1; size--)
        if (gemm->groups % size == 0 && gemm->weights.channels <= MOST_CHANNELS / size)
            return size;
    return 1;
}

const void *acl_product_bundle(acl_product *product, acl_arena *arena, const void *b,
                               const void *zero_points)
{
    acl_gemm *gemm = &product->gemm;
    const size_t size = groups_in_bundle(gemm);
    if (size == 1 || product->depth == 0)
        return b;

    const acl_weight_layout from = gemm->weights;
    const size_t filters = gemm->groups * gemm->columns;
    const size_t channels = size * from.channels, depth = size * product->depth;
    uint8_t *bundled = acl_cpu_buffer(arena, filters, depth);
    for (size_t filter = 0; filter < filters; filter++) {
        const uint8_t *weights = (const uint8_t *)b + filter * from.column_stride;
        uint8_t *to = bundled + filter * depth;
        memset(to, acl_product_b_zero_point(product, zero_points, filter), depth);
        to += filter / gemm->columns % size * from.channels;
        for (size_t tap = 0; tap < from.taps; tap++)
            for (size_t i = 0; i < from.channels; i++)
                to[tap * channels + i] = weights[tap * from.tap_stride + i * from.channel_stride];
    }

    gemm->weights = (acl_weight_layout){
        .taps = from.taps,
        .channels = channels,
        .tap_stride = channels,
        .channel_stride = 1,
        .column_stride = depth,
    };
    gemm->groups /= size;
    gemm->columns *= size;
    product->count = gemm->groups;
    product->depth = depth;
    return bundled;
}
