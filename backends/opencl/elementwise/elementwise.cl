/* Elementwise operators on floats, four elements to a work-item. */

__kernel void activate_each(READS(x), ACTIVATION, WRITES(y), int count)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4;
    if (i < count)
        store_four(y, i, count, ACTIVATE4(load_four(x, i, count)));
}

static inline real softplus(real x)
{
    return fmax(x, (real)0) + log1p(exp(-fabs(x)));
}

/* `kind` is an acl_unary_kind, from engine/ops/math/unary.h. */
static inline real function_of(real x, int kind, real alpha, real gamma, real width)
{
    switch (kind) {
    case ACL_UNARY_ABS:
        return fabs(x);
    case ACL_UNARY_NEG:
        return -x;
    case ACL_UNARY_SIGN:
        return x == 0 || isnan(x) ? x : copysign((real)1, x);
    case ACL_UNARY_FLOOR:
        return floor(x);
    case ACL_UNARY_CEIL:
        return ceil(x);
    case ACL_UNARY_ROUND:
        return rint(x);
    case ACL_UNARY_SQRT:
        return sqrt(x);
    case ACL_UNARY_RECIPROCAL:
        return 1 / x;
    case ACL_UNARY_EXP:
        return exp(x);
    case ACL_UNARY_LOG:
        return log(x);
    case ACL_UNARY_SIN:
        return sin(x);
    case ACL_UNARY_COS:
        return cos(x);
    case ACL_UNARY_ATAN:
        return atan(x);
    case ACL_UNARY_ERF:
        return erf(x);
    case ACL_UNARY_SOFTPLUS:
        return softplus(x);
    case ACL_UNARY_SOFTSIGN:
        return x / (1 + fabs(x));
    case ACL_UNARY_MISH:
        return x * tanh(softplus(x));
    case ACL_UNARY_ACOS:
        return acos(x);
    case ACL_UNARY_ACOSH:
        return acosh(x);
    case ACL_UNARY_ASIN:
        return asin(x);
    case ACL_UNARY_ASINH:
        return asinh(x);
    case ACL_UNARY_ATANH:
        return atanh(x);
    case ACL_UNARY_COSH:
        return cosh(x);
    case ACL_UNARY_EXPM1:
        return expm1(x);
    case ACL_UNARY_LOG1P:
        return log1p(x);
    case ACL_UNARY_SINH:
        return sinh(x);
    case ACL_UNARY_TAN:
        return tan(x);
    default:
        return gamma * (x > 0 ? x : alpha * expm1(x / width));
    }
}

__kernel void function_of_each(READS(x), int kind, real alpha, real gamma, real width, WRITES(y),
                               int count)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4;
    if (i >= count)
        return;
    real4 values = load_four(x, i, count);
    /* The lanes take turns, so that the code of the functions is there once. */
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++)
        values = (real4)(values.yzw, function_of(values.x, kind, alpha, gamma, width));
    store_four(y, i, count, values);
}

static inline real4 combined(real4 a, real4 b, int kind)
{
    switch (kind) {
    case ADD:
        return a + b;
    case MUL:
        return a * b;
    case SUB:
        return a - b;
    case DIV:
        return a / b;
    case MINIMUM:
        return select(b, a, isless(a, b) | isnan(a));
    case MAXIMUM:
        return select(b, a, isgreater(a, b) | isnan(a));
    default:
        return select(a, a * b, a < (real)0);
    }
}

#define TWO_OPERANDS READS(a), walk a_walk, READS(b), walk b_walk

/* All arithmetic but the powers, remainders and angles, which need many more registers. */
__kernel void combine(TWO_OPERANDS, int kind, ACTIVATION, WRITES(y), int count)
{
    INPUT(element, a);
    INPUT(element, b);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4;
    if (i >= count)
        return;
    const real4 left = broadcast_four(a, a_walk, i, count);
    const real4 right = broadcast_four(b, b_walk, i, count);
    store_four(y, i, count, ACTIVATE4(combined(left, right, kind)));
}

static inline real combined_slowly(real a, real b, int kind)
{
    if (kind == POW)
        return b == 2 ? a * a : pow(a, b);
    if (kind == ATAN2)
        return atan2(a, b);
    const real rest = fmod(a, b);
    if (kind == FMOD)
        return rest;
    if (rest == 0)
        return copysign((real)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

__kernel void combine_slowly(TWO_OPERANDS, int kind, ACTIVATION, WRITES(y), int count)
{
    INPUT(element, a);
    INPUT(element, b);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4;
    if (i >= count)
        return;
    real4 left = broadcast_four(a, a_walk, i, count), right = broadcast_four(b, b_walk, i, count);
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++) {
        left = (real4)(left.yzw, combined_slowly(left.x, right.x, kind));
        right = right.yzwx;
    }
    store_four(y, i, count, ACTIVATE4(left));
}

__kernel void compare(TWO_OPERANDS, int kind, WRITES(y), int count)
{
    INPUT(element, a);
    INPUT(element, b);
    OUTPUT(uchar, y);
    const int first = get_global_id(0) * 4;
    for (int i = first; i < min(first + 4, count); i++) {
        const real left = LOAD(a + place(a_walk, i)), right = LOAD(b + place(b_walk, i));
        y[i] = holds(kind, left<right, left == right, left> right);
    }
}

__kernel void batch_norm(READS(x), READS(weight), READS(bias), READS(mean), READS(variance),
                         walk channel, real epsilon, ACTIVATION, WRITES(y), int count)
{
    INPUT(element, x);
    INPUT(element, weight);
    INPUT(element, bias);
    INPUT(element, mean);
    INPUT(element, variance);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4;
    if (i >= count)
        return;
    const real4 scale = broadcast_four(weight, channel, i, count) *
                        rsqrt(broadcast_four(variance, channel, i, count) + epsilon);
    const real4 centred = load_four(x, i, count) - broadcast_four(mean, channel, i, count);
    const real4 shifted = centred * scale + broadcast_four(bias, channel, i, count);
    store_four(y, i, count, ACTIVATE4(shifted));
}

/* Casts between f32 and f16. Both are built with f16 as their `element`. */
#if !IS_F64

__kernel void widen(READS(x), WRITES(y), int count)
{
    INPUT(element, x);
    OUTPUT(float, y);
    const int first = get_global_id(0) * 4;
    if (first + 4 <= count)
        *(__global float4 *)(y + first) = LOAD_ALIGNED(4, x + first);
    else
        for (int i = first; i < count; i++)
            y[i] = LOAD(x + i);
}

__kernel void narrow(READS(x), WRITES(y), int count)
{
    INPUT(float, x);
    OUTPUT(element, y);
    const int first = get_global_id(0) * 4;
    if (first + 4 <= count)
        STORE_ALIGNED(4, y + first, *(__global const float4 *)(x + first));
    else
        for (int i = first; i < count; i++)
            STORE(y + i, x[i]);
}
#endif

/* Each row of x is `units` gates and then as many values. */
__kernel void gate_each(READS(x), divisor units, ACTIVATION, WRITES(y), int count)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int i = get_global_id(0) * 4, width = units.x;
    if (i >= count)
        return;
    const int4 at = four_indices(i, count);
    const int4 gates = at + width * (int4)(quotient(at.x, units), quotient(at.y, units),
                                           quotient(at.z, units), quotient(at.w, units));
    const bool in_fours = width % 4 == 0;
    const real4 gate = in_fours ? LOAD_ALIGNED(4, x + gates.x) : gather_four(x, gates);
    const real4 value =
        in_fours ? LOAD_ALIGNED(4, x + gates.x + width) : gather_four(x + width, gates);
    store_four(y, i, count, ACTIVATE4(gate) * value);
}
