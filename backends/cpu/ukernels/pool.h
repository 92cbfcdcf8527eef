/* Pooling: the maximum or mean of a window, POOL_VECTORS vectors of channels at a time.
 */

#ifndef ACL_BACKENDS_CPU_UKERNELS_POOL_H
#define ACL_BACKENDS_CPU_UKERNELS_POOL_H

#include "backends/cpu/ukernels/common.h"

/* A sum takes in this many pixels before it joins the total, so that a large window loses few bits.
 */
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

TEMPLATE void pool_vectors(bool is_max, int vectors, const acl_pool_window *window, float divisor,
                           scalar *y, size_t channel, size_t lanes)
{
    vec totals[POOL_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        totals[v] = vec_splat(is_max ? -INFINITY : 0);
    for (size_t plane = 0; plane < window->extents[0]; plane++) {
        for (size_t row = 0; row < window->extents[1]; row++) {
            const scalar *x = (const scalar *)window->x + plane * window->strides[0] +
                              row * window->strides[1] + channel;
            pool_line(is_max, vectors, x, window->extents[2], window->strides[2], lanes, totals);
        }
    }
    UNROLLED (int v = 0; v < vectors; v++)
        store_lanes(y + channel + v * LANES,
                    is_max ? totals[v] : vec_div(totals[v], vec_splat(divisor)), lanes);
}

TEMPLATE void pool_window(bool is_max, acl_pool_window window, float divisor, scalar *y)
{
    size_t channel = 0;
    for (; channel + POOL_VECTORS * LANES <= window.channels; channel += POOL_VECTORS * LANES)
        pool_vectors(is_max, POOL_VECTORS, &window, divisor, y, channel, LANES);
    for (; channel < window.channels; channel += LANES)
        pool_vectors(is_max, 1, &window, divisor, y, channel, lanes_at(channel, window.channels));
}

static void window_max(const acl_pool_window *window, void *y)
{
    pool_window(true, *window, 1, y);
}

static inline void window_mean(const acl_pool_window *window, float divisor, void *y)
{
    pool_window(false, *window, divisor, y);
}

#endif
