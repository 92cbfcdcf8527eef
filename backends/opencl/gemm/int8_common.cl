/* The operands of an int8 GEMM as words of 32 bits, and the dot products of words.
 *
 * A word holds four int8s that follow each other in depth, and sums wrap around at 32 bits; or if
 * the GEMM is WIDE, two int16s, and sums have 64 bits. A u8 and its zero point both lose 128 on the
 * way, which leaves their difference as it was. */

#if WIDE
#define PER_WORD 2
#define ONES 0x00010001U
typedef long total;
typedef long4 total4;
#define TO_TOTAL4 convert_long4
#else
#define PER_WORD 4
#define ONES 0x01010101U
typedef uint total;
typedef uint4 total4;
#define TO_TOTAL4 as_uint4
#endif

#define LANE_BITS (32 / PER_WORD)

/* How the elements of an operand are stored. */
enum { STORED_I8, STORED_U8, STORED_I16 };

static inline int load_signed(__global const uchar *x, int index, int storage)
{
    if (storage == STORED_I16)
        return ((__global const short *)x)[index];
    return storage == STORED_U8 ? x[index] - 128 : as_char(x[index]);
}

static inline uint in_lane(int value, int lane)
{
    return (uint)value << (32 - LANE_BITS) >> (32 - LANE_BITS) << (lane * LANE_BITS);
}

static inline int4 lane_of(uint4 words, int lane)
{
    return as_int4(words << (uint)(32 - LANE_BITS - lane * LANE_BITS)) >> (32 - LANE_BITS);
}

#if WIDE
#elif HAS_DP4A
static inline uint dp4a(uint a, uint b, uint sum)
{
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#define ADD_DOT dp4a
#elif HAS_ARM_DOT_ACC
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#define ADD_DOT(a, b, sum) as_uint(arm_dot_acc(as_char4(a), as_char4(b), as_int(sum)))
#elif HAS_ARM_DOT
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define ADD_DOT(a, b, sum) (as_uint(arm_dot(as_char4(a), as_char4(b))) + (sum))
#elif HAS_KHR_DOT && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define ADD_DOT(a, b, sum) (as_uint(dot_4x8packed_ss_int(a, b)) + (sum))
#endif

/* Adds the dot product of a with each word of b to its sum. */
static inline total4 add_dots(uint a, uint4 b, total4 sums)
{
#ifdef ADD_DOT
    return (uint4)(ADD_DOT(a, b.x, sums.x), ADD_DOT(a, b.y, sums.y), ADD_DOT(a, b.z, sums.z),
                   ADD_DOT(a, b.w, sums.w));
#else
#pragma unroll
    for (int lane = 0; lane < PER_WORD; lane++)
        sums += TO_TOTAL4(lane_of((uint4)a, lane) * lane_of(b, lane));
    return sums;
#endif
}

/* ---- The output stage, for four neighbouring columns ---- */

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
