/* Arithmetic on quantised tensors, with the same bits as engine/ops/quant/quantised.h. Numbers are
 * counted in quantisation steps from their zero points. It needs types.cl. */

#pragma OPENCL FP_CONTRACT OFF

/* ---- Rounding and storing ---- */

/* `low` and `high` are in steps from the zero point. */
typedef struct rounding {
    int zero_point;
    float low, high;
} rounding;

static inline int round_steps(rounding rule, float steps)
{
    return (int)rint(clamp(steps, rule.low, rule.high)) + rule.zero_point;
}

static inline int4 round_four(rounding rule, float4 steps)
{
    return convert_int4(rint(clamp(steps, rule.low, rule.high))) + rule.zero_point;
}

/* Stores the first `count` of four values, at least one. All four go at once if they are aligned.
 */
#define STORE_SOME(type, y, index, count, values)                                                  \
    do {                                                                                           \
        __global type *to = (__global type *)(y) + (index);                                        \
        const type##4 stored = convert_##type##4(values);                                          \
        if ((count) >= 4 && ((index)&3) == 0) {                                                    \
            *(__global type##4 *)to = stored;                                                      \
            break;                                                                                 \
        }                                                                                          \
        to[0] = stored.x;                                                                          \
        if ((count) > 1)                                                                           \
            to[1] = stored.y;                                                                      \
        if ((count) > 2)                                                                           \
            to[2] = stored.z;                                                                      \
        if ((count) > 3)                                                                           \
            to[3] = stored.w;                                                                      \
    } while (0)

/* The low `bytes` of each value: 1, 2 or 4. */
static inline void store_low(__global uchar *y, int index, int count, int bytes, int4 values)
{
    if (bytes == 1)
        STORE_SOME(uchar, y, index, count, values & 0xff);
    else if (bytes == 2)
        STORE_SOME(ushort, y, index, count, values & 0xffff);
    else
        STORE_SOME(int, y, index, count, values);
}

/* The bits of four floats of 4 or 2 bytes. */
static inline int4 float_bits(float4 values, int bytes)
{
    if (bytes == 4)
        return as_int4(values);
    ushort4 halves;
    vstore_half4_rte(values, 0, (__private half *)&halves);
    return convert_int4(halves);
}

/* ---- Division that is correctly rounded, which OpenCL's need not be ---- */

/* A finite magnitude other than 0 is (.x / 2^23) * 2^(.y - 127), with .x from 2^23 to 2^24. */
static inline int2 normalised(int magnitude)
{
    if (magnitude >> 23)
        return (int2)((magnitude & 0x7fffff) | 0x800000, magnitude >> 23);
    const int shift = clz(magnitude) - 8;
    return (int2)(magnitude << shift, 1 - shift);
}

static inline float divide(float a, float b)
{
    const int infinity = 0x7f800000, sign = (as_int(a) ^ as_int(b)) & INT_MIN;
    const int top = as_int(a) & INT_MAX, bottom = as_int(b) & INT_MAX;
    if (top > infinity || bottom > infinity || (top == bottom && (top == 0 || top == infinity)))
        return NAN;
    if (top == infinity || bottom == 0)
        return as_float(sign | infinity);
    if (top == 0 || bottom == infinity)
        return as_float(sign);

    int2 n = normalised(top);
    const int2 d = normalised(bottom);
    if (n.x < d.x)
        n = (int2)(2 * n.x, n.y - 1);
    const int exponent = n.y - d.y + 127;
    if (exponent >= 255)
        return as_float(sign | infinity);

    /* The device's quotient is a few units off, so the low 32 bits hold the whole remainder. One
     * more step of division leaves it within one unit, and the rest is exact. */
    int digits = (int)((float)n.x / (float)d.x * 0x1p23f);
    int rest = as_int(((uint)n.x << 23) - (uint)digits * (uint)d.x);
    const int more = (int)rint((float)rest / (float)d.x);
    digits += more;
    rest -= more * d.x;
    if (rest < 0) {
        digits--;
        rest += d.x;
    }

    /* Two more bits: a half, and whether anything follows it. A subnormal drops further ones. */
    digits = 4 * digits + (2 * rest >= d.x ? 2 : 0) + (rest != 0 && 2 * rest != d.x);
    const int dropped = 2 + clamp(1 - exponent, 0, 26);
    const int kept = (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    return as_float(sign | ((max(exponent - 1, 0) << 23) + kept));
}

/* ---- Tensors of 8 or 16 bits with one scale ---- */

typedef struct encoding {
    int type, zero_point;
    float scale;
} encoding;

typedef struct requantisation {
    rounding rule;
    int bytes;
    float scale;
    int recodes; /* the operand has another encoding */
} requantisation;

static inline int load_steps(encoding from, __global const uchar *x, int i)
{
    if (from.type <= U8)
        return (from.type == U8 ? x[i] : as_char(x[i])) - from.zero_point;
    const ushort stored = AT(const ushort, x, i);
    return (from.type == U16 ? stored : as_short(stored)) - from.zero_point;
}

static inline int4 gather_steps(encoding from, __global const uchar *x, int4 at)
{
    return (int4)(load_steps(from, x, at.x), load_steps(from, x, at.y), load_steps(from, x, at.z),
                  load_steps(from, x, at.w));
}

/* From element i on. Lanes past `count` repeat the last. */
static inline int4 load_four_steps(encoding from, __global const uchar *x, int i, int count)
{
    if (from.type > U8 || count < 4 || (i & 3))
        return gather_steps(from, x, i + min((int4)(0, 1, 2, 3), (int4)(count - 1)));
    const uchar4 stored = *(__global const uchar4 *)(x + i);
    return (from.type == U8 ? convert_int4(stored) : convert_int4(as_char4(stored))) -
           from.zero_point;
}

/* As acl_store_recoded(). */
static inline int recoded(encoding from, requantisation to, int steps)
{
    if (!to.recodes)
        return steps + from.zero_point;
    return round_steps(to.rule, divide((float)steps * from.scale, to.scale));
}

static inline int4 recoded_four(encoding from, requantisation to, int4 steps)
{
    if (!to.recodes)
        return steps + from.zero_point;
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++)
        steps = (int4)(steps.yzw, recoded(from, to, steps.x));
    return steps;
}

static inline void store_one(requantisation to, __global uchar *y, int i, int stored)
{
    if (to.bytes == 1)
        y[i] = (uchar)stored;
    else
        AT(ushort, y, i) = (ushort)stored;
}
