/* The output stage of an int8 GEMM, for four neighbouring columns. */

/* In the order of acl_lowp_stage. */
enum { SUMS, REQUANTISE, DEQUANTISE };

typedef struct output_stage {
    int kind, result_bytes, bias_bytes;
    rounding rule; /* to dequantise, its bounds are real numbers */
    int shares_multiplier, activation;
    float alpha, beta;
} output_stage;

#define STAGE READS(multipliers), READS(bias), READS(addend), WRITES(y), output_stage stage
#define OPEN_STAGE()                                                                               \
    INPUT(float, multipliers);                                                                     \
    INPUT(int, bias);                                                                              \
    INPUT(int, addend);                                                                            \
    OUTPUT(uchar, y)

/* Lanes past `count` repeat the last. */
#define GATHER(type, x, first, count)                                                              \
    (type##4)((x)[first], (x)[(first) + min(1, (count)-1)], (x)[(first) + min(2, (count)-1)],      \
              (x)[(first) + min(3, (count)-1)])

typedef struct column_terms {
    float4 multipliers;
    total4 bias; /* an integer, or the bits of a float */
} column_terms;

static inline column_terms terms_of(output_stage stage, __global const float *multipliers,
                                    __global const int *bias, int column, int count)
{
    column_terms terms = {(float4)0, (total4)0};
    if (stage.shares_multiplier)
        terms.multipliers = multipliers[0];
    else if (stage.kind != SUMS)
        terms.multipliers = GATHER(float, multipliers, column, count);
    if (stage.bias_bytes == 4)
        terms.bias = TO_TOTAL4(GATHER(int, bias, column, count));
#if WIDE
    if (stage.bias_bytes == 8)
        terms.bias = GATHER(long, (__global const long *)bias, column, count);
#endif
    return terms;
}

#if WIDE
#define LOW_BITS(totals) as_int4(convert_uint4(as_ulong4(totals) & 0xffffffffUL))

static inline float4 float_of_sum(long4 a, long4 b)
{
    return convert_float4(as_long4(as_ulong4(a) + as_ulong4(b)));
}
#else
#define LOW_BITS as_int4

/* The sum may have 33 bits. Its two halves are exact as floats, so it is rounded only once. */
static inline float4 float_of_sum(uint4 a, uint4 b)
{
    const int4 upper = (as_int4(a) >> 16) + (as_int4(b) >> 16);
    const int4 lower = as_int4((a & 0xffffU) + (b & 0xffffU));
    return convert_float4(upper) * 65536.0f + convert_float4(lower);
}
#endif

/* Takes the first `count` sums to the result, from element `index` on. */
static inline void finish(output_stage stage, column_terms terms, __global const int *addend,
                          __global uchar *y, int index, int count, total4 sums)
{
    int4 stored = LOW_BITS(sums);
    if (stage.kind == REQUANTISE) {
        stored = round_four(stage.rule, float_of_sum(sums, terms.bias) * terms.multipliers);
    } else if (stage.kind == DEQUANTISE) {
        float4 scaled = float_of_sum(sums, (total4)0) * terms.multipliers;
        if (stage.bias_bytes)
            scaled += as_float4(LOW_BITS(terms.bias));
        if (addend)
            scaled += as_float4(GATHER(int, addend, index, count));
#ifdef ACTIVATION /* only a GEMM may end in one that is no clamp */
        if (stage.activation > LAST_CLAMP)
            scaled = activate4(scaled, stage.activation, stage.alpha, stage.beta);
#endif
        scaled = select(scaled, (float4)stage.rule.low, scaled < stage.rule.low);
        scaled = select(scaled, (float4)stage.rule.high, scaled > stage.rule.high);
        stored = float_bits(scaled, stage.result_bytes);
    } else if (addend) {
        stored = as_int4(as_uint4(stored) + as_uint4(GATHER(int, addend, index, count)));
    }
    store_low(y, index, count, stage.result_bytes, stored);
}
