/* The logarithm, and powers. Each keeps NaN, and has C's values at zero and the infinities. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_LOGARITHM_H
#define ACL_BACKENDS_CPU_UKERNELS_LOGARITHM_H

#include <float.h>

#include "backends/cpu/ukernels/math.h"

/* |x| = fraction * 2^exponent, with the fraction from sqrt(1/2) to sqrt(2). For zero, infinity and
 * NaN, the exponent alone is the logarithm. */
typedef struct float_parts {
    vec fraction, exponent;
} float_parts;

TEMPLATE float_parts take_apart(vec x)
{
    const uint32_t root_of_half = 0x3f3504f3;
    const vec size = magnitude(x), least = vec_splat(FLT_MIN), zero = vec_splat(0);
    const vec normal = vec_if_less(size, least, vec_mul(size, vec_splat(0x1p24F)), size);
    const vec_unsigned above = (vec_unsigned)normal - root_of_half;

    vec exponent = __builtin_convertvector((vec_bits)above >> 23, vec);
    exponent = vec_sub(exponent, vec_if_less(size, least, vec_splat(24), zero));
    exponent = vec_if_less(zero, size, exponent, vec_splat(-INFINITY));
    return (float_parts){
        .fraction = (vec)((above & 0x7fffff) + root_of_half),
        .exponent = vec_if_less(size, vec_splat(INFINITY), exponent, size),
    };
}

/* For x from -1/2 to 1: twice the inverse hyperbolic tangent of s = x / (2 + x). */
TEMPLATE vec log_of_one_plus(vec x)
{
    static const float taylor[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
    const vec s = vec_div(x, vec_add(x, vec_splat(2)));
    return vec_mul(s, polynomial(vec_mul(s, s), taylor, ACL_COUNT(taylor)));
}

TEMPLATE vec logarithm(vec x)
{
    const float_parts parts = take_apart(x);
    const vec of_fraction = log_of_one_plus(vec_sub(parts.fraction, vec_splat(1)));
    return vec_if_less(x, vec_splat(0), vec_splat(NAN),
                       scale_add(parts.exponent, (float)M_LN2, of_fraction));
}

typedef double vec_doubles __attribute__((vector_size(2 * sizeof(vec))));

#define AS_DOUBLES(v) __builtin_convertvector(v, vec_doubles)

/* |a|^b, as 2^(b log2 |a|). The exponential magnifies the logarithm's error, so both are worked out
 * in double. That also keeps powers such as 2^10 exact. */
TEMPLATE vec power_of_magnitude(vec a, vec b)
{
    const float_parts parts = take_apart(a);
    const vec_doubles fraction = AS_DOUBLES(parts.fraction);
    const vec_doubles s = (fraction - 1) / (fraction + 1), q = s * s, qq = q * q;
    const vec_doubles series =
        1 + q * (1.0 / 3) + qq * (1.0 / 5 + q * (1.0 / 7) + qq * (1.0 / 9 + q * (1.0 / 11)));
    const vec_doubles t = AS_DOUBLES(b) * (s * (2 * M_LOG2E) * series + AS_DOUBLES(parts.exponent));

    const vec rough = __builtin_convertvector(t, vec);
    const vec n = round_small(clamp(rough, -FAR_EXPONENT, FAR_EXPONENT));
    const vec_doubles r = (t - AS_DOUBLES(n)) * M_LN2, rr = r * r;
    const vec_doubles high = 1.0 / 720 + r * (1.0 / 5040) + rr * (1.0 / 40320);
    const vec_doubles e =
        1 + r + rr * (0.5 + r * (1.0 / 6) + rr * (1.0 / 24 + r * (1.0 / 120) + rr * high));
    const vec factor = vec_if_less(vec_splat(FAR_EXPONENT), magnitude(rough), vec_splat(1),
                                   __builtin_convertvector(e, vec));
    return times_power_of_two(factor, n);
}

TEMPLATE vec power_of(vec a, vec b)
{
    const vec zero = vec_splat(0), one = vec_splat(1), half = vec_mul(b, vec_splat(0.5F));
    const vec size = IF_LANES((magnitude(a) == one) | (b == zero), one, power_of_magnitude(a, b));
    const vec if_whole = IF_LANES(round_any(half) == half, size, with_sign_of(size, a));
    const vec if_not = IF_LANES((a < zero) & (a > vec_splat(-INFINITY)), vec_splat(NAN), size);
    return IF_LANES(round_any(b) == b, if_whole, if_not);
}

#endif
