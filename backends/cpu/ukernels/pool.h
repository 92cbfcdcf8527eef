/* Pooling: the maximum or mean of a box of pixels, POOL_VECTORS vectors of channels at a time. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_POOL_H
#define ACL_BACKENDS_CPU_UKERNELS_POOL_H

#include "backends/cpu/ukernels/common.h"

/* A sum takes in this many pixels before it joins the total, so that a large box loses few bits. */
enum { POOL_VECTORS = 4, POOL_RUN = 256 };

TEMPLATE vec pool_join(bool is_max, vec so_far, vec x)
{
    return is_max ? vec_max_or_nan(x, so_far) : vec_add(so_far, x);
}

TEMPLATE void pool_line(bool is_max, int vectors, const scalar *x, size_t count, size_t stride,
                        size_t lanes, vec *totals)
{
    for (size_t first = 0; first < count; first += POOL_RUN) {
        vec run[POOL_VECTORS];
        UNROLLED (int v = 0; v < vectors; v++)
            run[v] = is_max ? totals[v] : vec_splat(0);
        for (size_t i = first; i < ACL_MIN(first + POOL_RUN, count); i++)
            UNROLLED (int v = 0; v < vectors; v++)
                run[v] = pool_join(is_max, run[v], load_lanes(x + i * stride + v * LANES, lanes));
        UNROLLED (int v = 0; v < vectors; v++)
            totals[v] = is_max ? run[v] : vec_add(totals[v], run[v]);
    }
}

TEMPLATE void pool_vectors(bool is_max, int vectors, const acl_box *box, float divisor, scalar *y,
                           size_t channel, size_t lanes)
{
    vec totals[POOL_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        totals[v] = vec_splat(is_max ? -INFINITY : 0);
    for (size_t plane = 0; plane < box->extents[0]; plane++) {
        for (size_t row = 0; row < box->extents[1]; row++) {
            const scalar *x =
                (const scalar *)box->x + plane * box->strides[0] + row * box->strides[1] + channel;
            pool_line(is_max, vectors, x, box->extents[2], box->strides[2], lanes, totals);
        }
    }
    UNROLLED (int v = 0; v < vectors; v++)
        store_lanes(y + channel + v * LANES,
                    is_max ? totals[v] : vec_div(totals[v], vec_splat(divisor)), lanes);
}

TEMPLATE void pool_box(bool is_max, acl_box box, float divisor, scalar *y)
{
    size_t channel = 0;
    for (; channel + POOL_VECTORS * LANES <= box.channels; channel += POOL_VECTORS * LANES)
        pool_vectors(is_max, POOL_VECTORS, &box, divisor, y, channel, LANES);
    for (; channel < box.channels; channel += LANES)
        pool_vectors(is_max, 1, &box, divisor, y, channel, lanes_at(channel, box.channels));
}

static void box_max(const acl_box *box, void *y)
{
    pool_box(true, *box, 1, y);
}

static inline void box_mean(const acl_box *box, float divisor, void *y)
{
    pool_box(false, *box, divisor, y);
}

#endif
