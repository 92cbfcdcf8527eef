/* Elementary functions of doubles, without branches, so that their loops vectorise. Each is good to
 * a few units in the last place, and has C's values at zero, the infinities and NaN. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_TYPED_F64_H
#define ACL_BACKENDS_CPU_UKERNELS_TYPED_F64_H

#include <float.h>
#include <math.h>

#include "backends/cpu/typed_ukernels.h"

/* Adding it rounds a small number, and leaves that in the last bits. */
#define SHIFTER 0x1.8p52
/* ln 2, in a part whose products with exponents are exact, and the rest. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33

TEMPLATE uint64_t bits_of(double x)
{
    return (uint64_t)(acl_wide){.real = x}.whole;
}

TEMPLATE double double_of(uint64_t bits)
{
    return (acl_wide){(int64_t)bits}.real;
}

/* Rounded once, where that is quick. */
TEMPLATE double multiply_add(double a, double b, double c)
{
#ifdef FP_FAST_FMA
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

/* The coefficients run from the highest power down. */
TEMPLATE double series(double x, const double *coefficients, int count)
{
    double sum = coefficients[0];
    UNROLLED (int i = 1; i < count; i++)
        sum = multiply_add(sum, x, coefficients[i]);
    return sum;
}

/* e^x = (1 + fraction) * low * high, where the last two are powers of two. */
typedef struct exp_parts {
    double fraction, low, high;
} exp_parts;

TEMPLATE exp_parts exp_in_parts(double x)
{
    static const double taylor[] = {
        1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
        1.0 / 5040,       1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6,      0.5};
    const double raised = x < -750 ? -750 : x, bounded = raised > 750 ? 750 : raised;
    const double shifted = multiply_add(bounded, M_LOG2E, SHIFTER), n = shifted - SHIFTER;
    const double r = multiply_add(n, -LN2_LOW, multiply_add(n, -LN2_HIGH, bounded));
    const uint64_t biased = bits_of(shifted) - bits_of(SHIFTER) + 2046, half = biased >> 1;
    return (exp_parts){multiply_add(r * r, series(r, taylor, ACL_COUNT(taylor)), r),
                       double_of(half << 52), double_of((biased - half) << 52)};
}

TEMPLATE double exp_f64(double x)
{
    const exp_parts e = exp_in_parts(x);
    return (1 + e.fraction) * e.low * e.high;
}

TEMPLATE double sigmoid_f64(double x)
{
    const double e = exp_f64(-fabs(x));
    return (x < 0 ? e : 1) / (1 + e);
}

/* -m / (2 + m), where m = e^-2|x| - 1. */
TEMPLATE double tanh_f64(double x)
{
    const exp_parts e = exp_in_parts(-2 * fabs(x));
    const double power = e.low * e.high, m = multiply_add(e.fraction, power, power - 1);
    return copysign(m / (2 + m), x);
}

/* x = m * 2^n, with m from sqrt(1/2) to sqrt(2); and ln m = 2 atanh((m - 1) / (m + 1)). */
TEMPLATE double log_f64(double x)
{
    static const double taylor[] = {2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11,
                                    2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3,  2};
    const uint64_t root = bits_of(M_SQRT1_2), fraction_bits = (UINT64_C(1) << 52) - 1;
    const bool is_subnormal = x < DBL_MIN;
    const uint64_t above = bits_of(x * (is_subnormal ? 0x1p54 : 1)) - root + bits_of(1);
    const double m = double_of((above & fraction_bits) + root), s = (m - 1) / (m + 1);
    const double n =
        double_of(bits_of(SHIFTER) + (above >> 52)) - SHIFTER - (is_subnormal ? 1077 : 1023);
    const double of_m = s * series(s * s, taylor, ACL_COUNT(taylor));
    const double result = multiply_add(n, LN2_HIGH, multiply_add(n, LN2_LOW, of_m));
    const double special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return (x > 0) & (x < INFINITY) ? result : special;
}

/* Either is plus or minus sin r, where x = r + n pi. n is whole for the sine, and a half more for
 * the cosine. False, having done nothing, if an angle is so large that n times a part of pi would
 * round. */
static bool waves_f64(const double *x, double *y, size_t count, bool is_cosine)
{
    static const double pi[] = {0x1.921fb544p1, 0x1.0b4611a6p-33, 0x1.3198a2ep-68,
                                0x1.b839a252049c1p-103};
    static const double taylor[] = {1 / 51090942171709440000.0,
                                    -1 / 121645100408832000.0,
                                    1 / 355687428096000.0,
                                    -1 / 1307674368000.0,
                                    1 / 6227020800.0,
                                    -1 / 39916800.0,
                                    1 / 362880.0,
                                    -1 / 5040.0,
                                    1 / 120.0,
                                    -1 / 6.0};
    int64_t has_large = 0;
    EACH_INTO(| : has_large)
    for (size_t i = 0; i < count; i++)
        has_large |= fabs(x[i]) > 0x1p19;
    if (has_large)
        return false;
    const double offset = is_cosine ? 0.5 : 0;
    EACH (size_t i = 0; i < count; i++) {
        const double shifted = multiply_add(x[i], M_1_PI, offset) + SHIFTER;
        const double n = shifted - SHIFTER - offset;
        double r = x[i];
        UNROLLED (int part = 0; part < 4; part++)
            r = multiply_add(n, -pi[part], r);
        const double sine = r * multiply_add(r * r, series(r * r, taylor, ACL_COUNT(taylor)), 1);
        y[i] =
            double_of(bits_of(fabs(sine) > 1 ? copysign(1, sine) : sine) ^ bits_of(shifted) << 63);
    }
    return true;
}

static bool activate_f64(acl_activation_kind kind, const double *x, double *y, size_t count)
{
    switch (kind) {
        /* NOLINTNEXTLINE(bugprone-branch-clone): it takes all simd loops to be alike */
        LOOP_FOR(ACL_ACTIVATION_SIGMOID, sigmoid_f64(x[i]));
        LOOP_FOR(ACL_ACTIVATION_TANH, tanh_f64(x[i]));
    default:
        return false;
    }
    return true;
}

#endif
