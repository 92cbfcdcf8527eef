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
