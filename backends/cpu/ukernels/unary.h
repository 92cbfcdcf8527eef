/* The functions of ops/math/unary.h. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_UNARY_H
#define ACL_BACKENDS_CPU_UKERNELS_UNARY_H

#include "backends/cpu/ukernels/math.h"

/* Up to this angle, the products in sine_or_cosine() are exact. */
#define LARGEST_ANGLE 16384.0F

/* Either is plus or minus sin r, where x = r + n pi. n is whole for the sine, and a half more for
 * the cosine. Pi comes in parts of a few bits each. */
TEMPLATE vec sine_or_cosine(vec x, bool is_cosine)
{
    static const float pi[] = {0x1.92p1F, 0x1.fbp-11F, 0x1.51p-21F, 0x1.0b4612p-33F};
    static const float taylor[] = {1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880,
                                   -1.0F / 5040,         1.0F / 120,       -1.0F / 6};
    const vec shifter = vec_splat(0x1.8p23F), offset = vec_splat(is_cosine ? 0.5F : 0);
    const vec shifted = vec_add(scale_add(x, (float)M_1_PI, offset), shifter);
    const vec n = vec_sub(vec_sub(shifted, shifter), offset);
    vec r = x;
    UNROLLED (int i = 0; i < 4; i++)
        r = scale_add(n, -pi[i], r);

    const vec square = vec_mul(r, r);
    const vec sine = vec_fma(vec_mul(r, square), polynomial(square, taylor, ACL_COUNT(taylor)), r);
    return (vec)((vec_unsigned)clamp(sine, -1, 1) ^ (vec_unsigned)shifted << 31);
}

static bool has_large_angles(const float *x, size_t count)
{
    vec largest = vec_splat(0);
    for (size_t i = 0; i < count; i += LANES)
        largest = vec_max_or_nan(largest, magnitude(load_lanes(x + i, lanes_at(i, count))));
    for (int lane = 0; lane < LANES; lane++)
        if (!(largest[lane] <= LARGEST_ANGLE))
            return true;
    return false;
}

static void mend_large_angles(float (*function)(float), const float *x, float *y, size_t count)
{
    if (!has_large_angles(x, count))
        return;
    for (size_t i = 0; i < count; i++)
        if (fabsf(x[i]) > LARGEST_ANGLE)
            y[i] = function(x[i]);
}

/* On [0, 1], atan r = r + r^3 P(r^2), where P is a minimax fit with a relative error of 1.7e-8.
 * Beyond that, atan x = pi / 2 - atan(1 / x). */
TEMPLATE vec arctangent(vec x)
{
    static const float fit[] = {0.00292068766F, -0.0163679104F, 0.0432118326F, -0.0755221248F,
                                0.106660038F,   -0.142110556F,  0.199937731F,  -0.333331525F};
    const vec one = vec_splat(1), size = magnitude(x);
    const vec r = vec_if_less(one, size, vec_div(one, size), size), square = vec_mul(r, r);
    const vec angle = vec_fma(vec_mul(r, square), polynomial(square, fit, ACL_COUNT(fit)), r);
    const vec complement = vec_sub(vec_splat((float)M_PI_2), angle);
    return with_sign_of(vec_if_less(one, size, complement, angle), x);
}

/* tanh(log(1 + e)) is e (e + 2) / (e (e + 2) + 2), which is 1 from x = 20 on. Where e is subnormal
 * the result may not be, so x meets e as its two roots. */
TEMPLATE vec mish(vec x)
{
    const vec two = vec_splat(2), root = exponential(vec_mul(x, vec_splat(0.5F)));
    const vec e = vec_mul(root, root), more = vec_add(e, two);
    const vec result =
        vec_mul(vec_mul(x, root), vec_div(vec_mul(root, more), vec_fma(e, more, two)));
    return vec_if_less(vec_splat(20), x, x, result);
}

TEMPLATE vec exponential_linear(vec x, acl_unary_params unit)
{
    const vec result = exponential_minus_one(vec_mul(x, vec_splat(1 / unit.width)));
    const vec below = vec_mul(result, vec_splat(unit.alpha));
    return vec_mul(vec_if_less(vec_splat(0), x, x, below), vec_splat(unit.gamma));
}

TEMPLATE vec log_of_any_plus_one(vec x)
{
    const vec one = vec_splat(1), sum = vec_add(one, x);
    const float_parts parts = take_apart(sum);
    const vec fraction =
        vec_if_less(magnitude(x), vec_splat(0.29F), x, vec_sub(parts.fraction, one));
    return vec_if_less(sum, vec_splat(0), vec_splat(NAN),
                       scale_add(parts.exponent, (float)M_LN2, log_of_one_plus(fraction)));
}

/* Half of e^|x| is made as such, since that overflows later. */
TEMPLATE vec hyperbolic_sine_or_cosine(vec x, bool is_cosine)
{
    static const float taylor[] = {1.0F / 362880, 1.0F / 5040, 1.0F / 120, 1.0F / 6, 1};
    static const float exp_taylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                       1.0F / 6,    0.5F,       1,          1};
    const vec size = vec_min(vec_splat(91), magnitude(x));
    const vec n = round_small(vec_mul(size, vec_splat((float)M_LOG2E)));
    const vec half = times_power_of_two(
        polynomial(add_ln2_times(n, -1, size), exp_taylor, ACL_COUNT(exp_taylor)),
        vec_sub(n, vec_splat(1)));
    const vec far = vec_add(half, vec_div(vec_splat(is_cosine ? 0.25F : -0.25F), half));
    const vec near = vec_mul(x, polynomial(vec_mul(x, x), taylor, ACL_COUNT(taylor)));
    return is_cosine ? far : vec_if_less(size, vec_splat(1), near, with_sign_of(far, x));
}

/* Either is log(x + sqrt(x^2 +- 1)), which is log(1 + `excess`). Far out it is log x + log 2. */
TEMPLATE vec inverse_hyperbolic(vec x, vec excess)
{
    const vec far = vec_splat(0x1p26F);
    return vec_add(log_of_any_plus_one(vec_if_less(far, x, x, excess)),
                   vec_if_less(far, x, vec_splat((float)M_LN2), vec_splat(0)));
}

TEMPLATE vec inverse_function(acl_unary_kind kind, vec x)
{
    const vec one = vec_splat(1), size = magnitude(x), square = vec_mul(x, x);
    const vec above = vec_add(x, one), below = vec_sub(x, one), short_of = vec_sub(one, x);
    if (kind == ACL_UNARY_ASIN)
        return arctangent(vec_div(x, vec_sqrt(vec_mul(short_of, above))));
    if (kind == ACL_UNARY_ACOS)
        return vec_mul(vec_splat(2), arctangent(vec_sqrt(vec_div(short_of, above))));
    if (kind == ACL_UNARY_ACOSH)
        return vec_if_less(x, one, vec_splat(NAN),
                           inverse_hyperbolic(x, vec_add(below, vec_sqrt(vec_mul(below, above)))));
    if (kind == ACL_UNARY_ASINH) {
        const vec more = vec_div(square, vec_add(one, vec_sqrt(vec_add(one, square))));
        return with_sign_of(inverse_hyperbolic(size, vec_add(size, more)), x);
    }
    const vec twice = log_of_any_plus_one(vec_div(vec_add(size, size), vec_sub(one, size)));
    return with_sign_of(vec_mul(twice, vec_splat(0.5F)), x);
}

TEMPLATE vec mapped(acl_unary_kind kind, acl_unary_params function, vec x)
{
    const vec zero = vec_splat(0), one = vec_splat(1), whole = round_any(x);
    switch (kind) {
    case ACL_UNARY_ABS:
        return magnitude(x);
    case ACL_UNARY_NEG:
        return negated(x);
    case ACL_UNARY_SIGN:
        return vec_if_less(zero, magnitude(x), with_sign_of(one, x), x);
    case ACL_UNARY_FLOOR:
        return vec_if_less(x, whole, vec_sub(whole, one), whole);
    case ACL_UNARY_CEIL:
        return with_sign_of(vec_if_less(whole, x, vec_add(whole, one), whole), x);
    case ACL_UNARY_ROUND:
        return whole;
    case ACL_UNARY_SQRT:
        return vec_sqrt(x);
    case ACL_UNARY_RECIPROCAL:
        return vec_div(one, x);
    case ACL_UNARY_EXP:
        return exponential(x);
    case ACL_UNARY_LOG:
        return logarithm(x);
    case ACL_UNARY_SIN:
    case ACL_UNARY_COS:
        return sine_or_cosine(x, kind == ACL_UNARY_COS);
    case ACL_UNARY_ATAN:
        return arctangent(x);
    case ACL_UNARY_ERF:
        return error_function(x);
    case ACL_UNARY_SOFTPLUS:
        return vec_add(vec_max(zero, x), log_of_one_plus(exp_of_negative(minus_magnitude(x))));
    case ACL_UNARY_SOFTSIGN:
        return vec_div(x, vec_add(one, magnitude(x)));
    case ACL_UNARY_MISH:
        return mish(x);
    case ACL_UNARY_ELU:
        return exponential_linear(x, function);
    case ACL_UNARY_TAN:
        return IF_LANES(x == zero, x, vec_div(sine_or_cosine(x, false), sine_or_cosine(x, true)));
    case ACL_UNARY_SINH:
    case ACL_UNARY_COSH:
        return hyperbolic_sine_or_cosine(x, kind == ACL_UNARY_COSH);
    case ACL_UNARY_EXPM1:
        return exponential_minus_one(x);
    case ACL_UNARY_LOG1P:
        return log_of_any_plus_one(x);
    default:
        return inverse_function(kind, x);
    }
}

TEMPLATE void map_as(acl_unary_kind kind, acl_unary_params function, const float *x, float *y,
                     size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        vec_store(y + i, mapped(kind, function, vec_load(x + i)));
}

#define UNARY_INSTANCE(kind)                                                                       \
    case kind:                                                                                     \
        map_as(kind, function, x, y, count);                                                       \
        break

/* `count` is a multiple of LANES. */
static __attribute__((noinline)) void map_vectors(acl_unary_params function, const float *x,
                                                  float *y, size_t count)
{
    switch (function.kind) {
        UNARY_INSTANCE(ACL_UNARY_ABS);
        UNARY_INSTANCE(ACL_UNARY_NEG);
        UNARY_INSTANCE(ACL_UNARY_SIGN);
        UNARY_INSTANCE(ACL_UNARY_FLOOR);
        UNARY_INSTANCE(ACL_UNARY_CEIL);
        UNARY_INSTANCE(ACL_UNARY_ROUND);
        UNARY_INSTANCE(ACL_UNARY_SQRT);
        UNARY_INSTANCE(ACL_UNARY_RECIPROCAL);
        UNARY_INSTANCE(ACL_UNARY_EXP);
        UNARY_INSTANCE(ACL_UNARY_LOG);
        UNARY_INSTANCE(ACL_UNARY_SIN);
        UNARY_INSTANCE(ACL_UNARY_COS);
        UNARY_INSTANCE(ACL_UNARY_ATAN);
        UNARY_INSTANCE(ACL_UNARY_ERF);
        UNARY_INSTANCE(ACL_UNARY_SOFTPLUS);
        UNARY_INSTANCE(ACL_UNARY_SOFTSIGN);
        UNARY_INSTANCE(ACL_UNARY_MISH);
        UNARY_INSTANCE(ACL_UNARY_ELU);
        UNARY_INSTANCE(ACL_UNARY_ACOS);
        UNARY_INSTANCE(ACL_UNARY_ACOSH);
        UNARY_INSTANCE(ACL_UNARY_ASIN);
        UNARY_INSTANCE(ACL_UNARY_ASINH);
        UNARY_INSTANCE(ACL_UNARY_ATANH);
        UNARY_INSTANCE(ACL_UNARY_COSH);
        UNARY_INSTANCE(ACL_UNARY_EXPM1);
        UNARY_INSTANCE(ACL_UNARY_LOG1P);
        UNARY_INSTANCE(ACL_UNARY_SINH);
        UNARY_INSTANCE(ACL_UNARY_TAN);
    }
}

static void unary(acl_unary_params function, const float *x, float *y, size_t count)
{
    const size_t rest = count % LANES, whole = count - rest;
    map_vectors(function, x, y, whole);
    if (rest > 0) {
        float last[LANES];
        vec_store(last, vec_load_part(x + whole, rest));
        map_vectors(function, last, last, LANES);
        vec_store_part(y + whole, vec_load(last), rest);
    }
    if (function.kind == ACL_UNARY_SIN || function.kind == ACL_UNARY_COS)
        mend_large_angles(function.kind == ACL_UNARY_SIN ? sinf : cosf, x, y, count);
    if (function.kind == ACL_UNARY_TAN)
        mend_large_angles(tanf, x, y, count);
}

#endif
