/* What the micro-kernels share on top of a vector layer. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_COMMON_H
#define ACL_BACKENDS_CPU_UKERNELS_COMMON_H

#include <math.h>

#include "backends/cpu/dispatch.h"

/* What a lane holds. Those that say `scalar` are compiled for f16 too. */
#ifndef VEC_HOLDS_F16
typedef float scalar;
#define SCALAR_TYPE ACL_F32
#endif

/* `count` is from 1 to LANES. */
TEMPLATE vec load_lanes(const scalar *from, size_t count)
{
    return __builtin_expect(count == LANES, 1) ? vec_load(from) : vec_load_part(from, count);
}

TEMPLATE void store_lanes(scalar *to, vec v, size_t count)
{
    if (__builtin_expect(count == LANES, 1))
        vec_store(to, v);
    else
        vec_store_part(to, v, count);
}

/* How many of `count` elements the vector at `index` holds. */
TEMPLATE size_t lanes_at(size_t index, size_t count)
{
    return ACL_MIN(count - index, LANES);
}

/* Keeps NaN. */
TEMPLATE vec clamp(vec x, float low, float high)
{
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}

/* a * factor + b */
TEMPLATE vec scale_add(vec a, scalar factor, vec b)
{
    return vec_fma(a, vec_splat(factor), b);
}

TEMPLATE vec load_bias(const acl_epilogue *epilogue, size_t channel, size_t count)
{
    const scalar *bias = epilogue->bias;
    return bias ? load_lanes(bias + channel, count) : vec_splat(0);
}

/* Takes a sum that has its bias through the rest of the epilogue, to y[index]. */
TEMPLATE void finish(const acl_epilogue *epilogue, vec sum, scalar *y, size_t index, size_t count)
{
    if (epilogue->residual)
        sum = vec_add(sum, load_lanes((const scalar *)epilogue->residual + index, count));
    store_lanes(y + index, clamp(sum, epilogue->low, epilogue->high), count);
}

#endif
