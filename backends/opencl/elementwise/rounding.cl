/* The rounding rule of engine/ops/quant/quantised.h. */

#pragma OPENCL FP_CONTRACT OFF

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
