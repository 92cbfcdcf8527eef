/* The exponential, and the functions that are built on it. Each is good to about 1e-6, reaches its
 * limits at the infinities, and keeps NaN. */

#ifndef ACL_CPU_KERNELS_EXPONENTIAL_H
#define ACL_CPU_KERNELS_EXPONENTIAL_H

#include "backends/cpu/kernels/common.h"

typedef uint32_t vec_unsigned __attribute__((vector_size(sizeof(vec))));

#define SIGN_BIT 0x80000000U

TEMPLATE vec minus_magnitude(vec x)
{
    return (vec)((vec_unsigned)x | SIGN_BIT);
}

/* The coefficients run from the highest power down. */
TEMPLATE vec polynomial(vec x, const float *coefficients, int count)
{
    vec sum = vec_splat(coefficients[0]);
    UNROLLED (int i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* For x <= 0, which cannot overflow: 2^n * e^r, where x = n ln 2 + r and |r| <= ln 2 / 2. What
 * would be subnormal is 0. */
TEMPLATE vec exp_of_negative(vec x)
{
    static const float taylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    const float log2_e = 1.44269504F, ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;
    const vec lowest = vec_splat(-86.9F);
    /* Adding this rounds to a whole number, and leaves that plus the exponent's bias in the last
     * bits. */
    const vec shifter = vec_splat(0x1.8p23F + 127);

    const vec bounded = vec_max(lowest, x);
    const vec shifted = scale_add(bounded, log2_e, shifter);
    const vec n = vec_sub(shifted, shifter);
    const vec r = scale_add(n, -ln2_low, scale_add(n, -ln2_high, bounded));
    const vec power = vec_if_less(x, lowest, vec_splat(0), (vec)((vec_unsigned)shifted << 23));
    return vec_mul(polynomial(r, taylor, ACL_COUNT(taylor)), power);
}

TEMPLATE vec logistic(vec x)
{
    const vec one = vec_splat(1), e = exp_of_negative(minus_magnitude(x));
    return vec_div(vec_if_less(x, vec_splat(0), e, one), vec_add(one, e));
}

/* Near zero, where 1 - e would cancel, the series takes over. */
TEMPLATE vec hyperbolic_tangent(vec x)
{
    static const float taylor[] = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    const vec one = vec_splat(1), square = vec_mul(x, x);
    const vec e = exp_of_negative(minus_magnitude(vec_add(x, x)));
    const vec magnitude = vec_div(vec_sub(one, e), vec_add(one, e));
    const vec far = (vec)((vec_unsigned)magnitude | ((vec_unsigned)x & SIGN_BIT));
    const vec near = vec_mul(x, polynomial(square, taylor, ACL_COUNT(taylor)));
    return vec_if_less(square, vec_splat(0.09F), near, far);
}

/* (1 + erf(x / sqrt 2)) / 2, by formula 26.2.17 of Abramowitz and Stegun: within 7.5e-8. */
TEMPLATE vec normal_distribution(vec x)
{
    static const float series[] = {1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F,
                                   0.319381530F};
    const vec one = vec_splat(1);
    const vec t = vec_div(one, scale_add(minus_magnitude(x), -0.2316419F, one));
    const vec bell = exp_of_negative(vec_mul(vec_mul(x, x), vec_splat(-0.5F)));
    const vec density = vec_mul(bell, vec_splat(0.39894228F));
    const vec tail = vec_mul(vec_mul(density, t), polynomial(t, series, ACL_COUNT(series)));
    return vec_if_less(x, vec_splat(0), tail, vec_sub(one, tail));
}

#endif
