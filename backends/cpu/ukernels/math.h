/* Elementary functions of vectors of f32: signs and rounding, the exponential and what is built on
 * it, the logarithm, and powers. Each is good to about 1e-6, keeps NaN, and has C's values at zero
 * and the infinities. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_MATH_H
#define ACL_BACKENDS_CPU_UKERNELS_MATH_H

#include "backends/cpu/ukernels/common.h"
#include <float.h>

typedef uint32_t vec_unsigned __attribute__((vector_size(sizeof(vec))));

#define SIGN_BIT 0x80000000U

/* Each lane of a comparison of vectors is all ones or all zeros. */
#define IF_LANES(comparison, yes, no) blend((vec_unsigned)(comparison), yes, no)

TEMPLATE vec blend(vec_unsigned mask, vec yes, vec no)
{
    return (vec)((mask & (vec_unsigned)yes) | (~mask & (vec_unsigned)no));
}

TEMPLATE vec magnitude(vec x)
{
    return (vec)((vec_unsigned)x & ~SIGN_BIT);
}

TEMPLATE vec minus_magnitude(vec x)
{
    return (vec)((vec_unsigned)x | SIGN_BIT);
}

TEMPLATE vec_bits lane_numbers(void)
{
    vec_bits numbers = {0};
    UNROLLED (int i = 0; i < LANES; i++)
        numbers[i] = i;
    return numbers;
}

TEMPLATE vec from_integers(vec_bits x)
{
    return __builtin_convertvector(x, vec);
}

TEMPLATE vec negated(vec x)
{
    return (vec)((vec_unsigned)x ^ SIGN_BIT);
}

/* For an x that is not negative, or has that sign already. */
TEMPLATE vec with_sign_of(vec x, vec model)
{
    return (vec)((vec_unsigned)x | ((vec_unsigned)model & SIGN_BIT));
}

/* For |x| < 2^22. The sum has no bits left for a fraction. */
TEMPLATE vec round_small(vec x)
{
    const vec shifter = vec_splat(0x1.8p23F);
    return vec_sub(vec_add(x, shifter), shifter);
}

/* Ties go to even. From 2^23 on, every float is whole. */
TEMPLATE vec round_any(vec x)
{
    const vec shifter = vec_splat(0x1p23F), size = magnitude(x);
    const vec rounded = vec_sub(vec_add(size, shifter), shifter);
    return vec_if_less(size, shifter, with_sign_of(rounded, x), x);
}

/* The coefficients run from the highest power down. */
TEMPLATE vec polynomial(vec x, const float *coefficients, int count)
{
    vec sum = vec_splat(coefficients[0]);
    UNROLLED (int i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* e^r, for |r| <= ln 2 / 2. */
TEMPLATE vec exp_near_zero(vec r)
{
    static const float taylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    return polynomial(r, taylor, ACL_COUNT(taylor));
}

/* x + n ln 2, for a whole n. The first product is exact. */
TEMPLATE vec add_ln2_times(vec n, float sign, vec x)
{
    return scale_add(n, sign * -2.12194440e-4F, scale_add(n, sign * 0.693359375F, x));
}

/* For x <= 0, which cannot overflow: 2^n * e^r, where x = n ln 2 + r and |r| <= ln 2 / 2. What
 * would be subnormal is 0. */
TEMPLATE vec exp_of_negative(vec x)
{
    const vec lowest = vec_splat(-86.9F);
    /* Adding this rounds to a whole number, and leaves that plus the exponent's bias in the last
     * bits. */
    const vec shifter = vec_splat(0x1.8p23F + 127);

    const vec bounded = vec_max(lowest, x);
    const vec shifted = scale_add(bounded, (float)M_LOG2E, shifter);
    const vec n = vec_sub(shifted, shifter);
    const vec r = add_ln2_times(n, -1, bounded);
#ifdef VEC_HAS_SCALE
    return vec_if_less(x, lowest, vec_splat(0), vec_scale(exp_near_zero(r), n));
#else
    const vec power = vec_if_less(x, lowest, vec_splat(0), (vec)((vec_unsigned)shifted << 23));
    return vec_mul(exp_near_zero(r), power);
#endif
}

/* Beyond this power of two, any factor near 1 gives infinity, and below its inverse 0. */
#define FAR_EXPONENT 160.0F

/* x * 2^n for a whole n up to FAR_EXPONENT, in two steps that are each within range. */
TEMPLATE vec times_power_of_two(vec x, vec n)
{
#ifdef VEC_HAS_SCALE
    return vec_scale(x, n);
#else
    const vec shifter = vec_splat(0x1.8p23F);
    const vec_unsigned biased = (vec_unsigned)vec_add(n, shifter) - (vec_unsigned)shifter + 2 * 127;
    const vec_unsigned half = biased >> 1;
    return vec_mul(vec_mul(x, (vec)(half << 23)), (vec)((biased - half) << 23));
#endif
}

TEMPLATE vec exponential(vec x)
{
    const vec bounded = clamp(x, -105, 89);
    const vec n = round_small(vec_mul(bounded, vec_splat((float)M_LOG2E)));
    return times_power_of_two(exp_near_zero(add_ln2_times(n, -1, bounded)), n);
}

/* Near zero, where the difference would cancel, the series takes over. */
TEMPLATE vec exponential_minus_one(vec x)
{
    static const float taylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                   1.0F / 6,    0.5F,       1};
    return vec_if_less(magnitude(x), vec_splat(0.5F),
                       vec_mul(x, polynomial(x, taylor, ACL_COUNT(taylor))),
                       vec_sub(exponential(x), vec_splat(1)));
}

TEMPLATE vec logistic(vec x)
{
    const vec one = vec_splat(1), e = exp_of_negative(minus_magnitude(x));
    return vec_div(vec_if_less(x, vec_splat(0), e, one), vec_add(one, e));
}

/* 2^r for |r| <= 1/2: the polynomial with the least relative error, which is 1e-7. */
TEMPLATE vec exp2_near_zero(vec r)
{
    static const float minimax[] = {0.00132647271F, 0.00967151286F, 0.0555073375F,
                                    0.240222421F,   0.693146978F,   1};
    return polynomial(r, minimax, ACL_COUNT(minimax));
}

/* e^(sign * x) is the product of these. That takes fewer steps than exp_of_negative(), but its
 * relative error grows with |x|. The power is 0 at -88 and infinity at 88.7, which x may not pass.
 */
typedef struct exp_factors {
    vec fraction, power;
} exp_factors;

TEMPLATE exp_factors quick_exp(float sign, vec x)
{
    const vec shifter = vec_splat(0x1.8p23F + 127);
    const vec shifted = scale_add(x, sign * (float)M_LOG2E, shifter);
    const vec r = scale_add(x, sign * (float)M_LOG2E, vec_sub(shifter, shifted));
    return (exp_factors){exp2_near_zero(r), (vec)((vec_unsigned)shifted << 23)};
}

/* For x <= 0, where an error matters only beside 1. */
TEMPLATE vec quick_exp_of_negative(vec x)
{
    const exp_factors e = quick_exp(1, vec_max(vec_splat(-88), x));
    return vec_mul(e.fraction, e.power);
}

/* factor / (1 + e^-x) */
TEMPLATE vec times_logistic(vec factor, vec x)
{
    const exp_factors e = quick_exp(-1, clamp(x, -88.7F, 80));
    return vec_div(factor, vec_fma(e.fraction, e.power, vec_splat(1)));
}

/* Near zero, where 1 - e would cancel, the series takes over. */
TEMPLATE vec hyperbolic_tangent(vec x)
{
    static const float taylor[] = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    const vec one = vec_splat(1), square = vec_mul(x, x);
    const vec e = exp_of_negative(minus_magnitude(vec_add(x, x)));
    const vec size = vec_div(vec_sub(one, e), vec_add(one, e));
    const vec far = with_sign_of(size, x);
    const vec near = vec_mul(x, polynomial(square, taylor, ACL_COUNT(taylor)));
    return vec_if_less(square, vec_splat(0.09F), near, far);
}

/* erfc(|x| / sqrt 2) / 2, by formula 26.2.17 of Abramowitz and Stegun: within 7.5e-8. */
TEMPLATE vec normal_tail(vec x)
{
    static const float series[] = {1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F,
                                   0.319381530F};
    const vec one = vec_splat(1);
    const vec t = vec_div(one, scale_add(minus_magnitude(x), -0.2316419F, one));
    const vec bell = exp_of_negative(vec_mul(vec_mul(x, x), vec_splat(-0.5F)));
    const vec density = vec_mul(bell, vec_splat(0.39894228F));
    return vec_mul(vec_mul(density, t), polynomial(t, series, ACL_COUNT(series)));
}

/* (1 + erf(x / sqrt 2)) / 2, to an absolute error near 1e-7. The tail is 1 / (2 p(|x|)^8), which
 * takes no exponential. The polynomial is the one with the least error in x times the tail. */
TEMPLATE vec normal_distribution(vec x)
{
    static const float minimax[] = {2.77883804e-06F, -1.47640659e-05F, 8.72862991e-05F,
                                    0.000138999937F, 0.000939615501F,  0.00862484132F,
                                    0.044775522F,    0.0997344528F,    1};
    vec power = polynomial(magnitude(x), minimax, ACL_COUNT(minimax));
    UNROLLED (int squarings = 0; squarings < 3; squarings++)
        power = vec_mul(power, power);
    const vec tail = vec_div(vec_splat(0.5F), power);
    return vec_if_less(x, vec_splat(0), tail, vec_sub(vec_splat(1), tail));
}

TEMPLATE vec error_function(vec x)
{
    static const float taylor[] = {-1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1};
    const vec square = vec_mul(x, x);
    const vec near = vec_mul(vec_mul(x, vec_splat((float)M_2_SQRTPI)),
                             polynomial(square, taylor, ACL_COUNT(taylor)));
    const vec tail = normal_tail(vec_mul(x, vec_splat((float)M_SQRT2)));
    const vec far = with_sign_of(scale_add(tail, -2, vec_splat(1)), x);
    return vec_if_less(square, vec_splat(0.25F), near, far);
}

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
