/* Quantised tensors of 8 or 16 bits with one scale, as steps from their zero points. */

typedef struct encoding {
    int type, zero_point;
    float scale;
} encoding;

typedef struct outcome {
    rounding rule;
    int bytes;
    float scale;
    int recodes; /* the operand has another encoding */
} outcome;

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
static inline int recoded(encoding from, outcome to, int steps)
{
    if (!to.recodes)
        return steps + from.zero_point;
    return round_steps(to.rule, divide((float)steps * from.scale, to.scale));
}

static inline int4 recoded_four(encoding from, outcome to, int4 steps)
{
    if (!to.recodes)
        return steps + from.zero_point;
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++)
        steps = (int4)(steps.yzw, recoded(from, to, steps.x));
    return steps;
}

static inline void store_one(outcome to, __global uchar *y, int i, int stored)
{
    if (to.bytes == 1)
        y[i] = (uchar)stored;
    else
        AT(ushort, y, i) = (ushort)stored;
}
